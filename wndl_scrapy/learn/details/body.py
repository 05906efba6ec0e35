"""The body text of a detail page: all its paragraphs, and nothing around them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from wndl_scrapy.language.write import Attributes, is_writable
from wndl_scrapy.learn.details.content import PageContent
from wndl_scrapy.learn.discover.outline import HEADINGS, TEXT, Part
from wndl_scrapy.learn.selectors.paths import Path, inside

# The elements that running text is made of.
_PROSE_TAGS = frozenset({"p", "ul", "ol", "li", "pre", "blockquote", "figure", "figcaption", *HEADINGS}) - {
    "h1"
}
_TABLE_TAGS = frozenset({"table", "thead", "tbody", "tr", "td", "th", "dl", "dt", "dd"})
_PARAGRAPHS = "*[self::p or self::ul or self::ol or self::pre or self::blockquote or self::h2 or self::h3]"
# A text that stands in no paragraph is prose from this length on.
_SHORTEST_BARE_TEXT = 60
# The longest body among the pages has at least this many characters.
_SHORTEST_BODY = 30
# The first text that is this share of the longest is the body. A longer one further down is a comment on it.
_LEAST_SHARE = 0.3
_PATHS_TRIED = 40
_MODEL_PAGES = 3
_UNNAMED_COST = 1.5


def body_selector(contents: Sequence[PageContent], furniture: Collection[str]) -> Attributes | None:
    """`furniture` are the texts that belong to the site, and not to one record."""
    found = [(content, *body) for content in contents if (body := _body(content, furniture))]
    if not found or max(length for _, _, length in found) < _SHORTEST_BODY:
        return None
    bodies = [(content, part) for content, part, _ in found]
    paths = [path for content, part in bodies[:_MODEL_PAGES] for path in _paths(content, part)]
    if not paths:
        return None
    best = max(sorted(paths, key=_cost), key=lambda path: _agreement(path, bodies))
    if 2 * sum(_holds_more_than_prose(content, part) for content, part in bodies) > len(bodies):
        return (("XPath", f"string-join(({best.xpath})[1]/{_PARAGRAPHS}, ' ')"),)
    return best.query(in_record=False).attributes


def _body(content: PageContent, furniture: Collection[str]) -> tuple[Part, int] | None:
    """The element that holds the page's body, and the length of the prose in it."""
    lengths = _prose_lengths(content, furniture)
    own = {
        part: length for part, length in lengths.items() if not content.is_in_a_discussion(part)
    } or lengths
    if not own:
        return None
    least = _LEAST_SHARE * max(own.values())
    first = min((part for part, length in own.items() if length >= least), key=lambda part: part.start)
    # In a thread, the opening post is marked up as the answers are.
    alike = (
        part for part in content.parts if first.names and (part.tag, part.names) == (first.tag, first.names)
    )
    return _widened(next(alike, first), lengths, content), own[first]


def _prose_lengths(content: PageContent, furniture: Collection[str]) -> Counter[Part]:
    """For each element that holds paragraphs or a long text, how much text that is. Links do not count."""
    lengths: Counter[Part] = Counter()
    shown = set(content.parts)
    start = content.heading.start if content.heading else 0
    for text in content.outline.parts[start:]:
        if text.tag != TEXT or text.in_link or text.parent not in shown or text.text in furniture:
            continue
        block = next(part for part in text.lineage() if part.is_block or part.parent is None)
        if block.tag in HEADINGS or block.element.closest("form p, label, button"):
            continue
        holder = next((part for part in block.lineage() if part.tag not in _PROSE_TAGS), block)
        if block.tag in ("p", "pre") or holder in lengths or len(text.text) >= _SHORTEST_BARE_TEXT:
            lengths[holder] += len(text.text)
    return lengths


def _widened(body: Part, lengths: Collection[Part], content: PageContent) -> Part:
    """A long text may be in several sections. The element around them has nothing but prose besides."""
    widest = body
    for above in islice(body.lineage(), 1, None):
        if above.tag == "body" or (content.heading and above.contains(content.heading)):
            break
        added = [
            part
            for part in content.outline.parts[above.start : above.end]
            if part.text and not widest.contains(part)
        ]
        if not all(_is_prose(text, above, content) for text in added):
            break
        if any(above.contains(other) and not widest.contains(other) for other in lengths):
            widest = above
    return widest


def _is_prose(text: Part, holder: Part, content: PageContent) -> bool:
    assert text.parent
    if content.outline.in_boilerplate(text) or content.is_in_a_discussion(text.parent):
        return False
    return any(part.tag in _PROSE_TAGS | _TABLE_TAGS for part in text.lineage() if part.start > holder.start)


def _holds_more_than_prose(content: PageContent, body: Part) -> bool:
    """Whether the paragraphs stand beside the page's heading, with no element of their own."""
    return content.heading is not None and body.contains(content.heading)


def _paths(content: PageContent, body: Part) -> Iterator[Path]:
    paths = inside(body.node, content.page.document, frozenset())
    usable = (path for path in paths if path.css and is_writable(path.xpath))
    return islice(sorted(usable, key=_cost), _PATHS_TRIED)


def _cost(path: Path) -> float:
    return path.cost + (0 if path.is_named else _UNNAMED_COST)


def _agreement(path: Path, bodies: Sequence[tuple[PageContent, Part]]) -> int:
    return sum(content.page.document.select_one(path.css or "") == part.node for content, part in bodies)
