"""The body text of a detail page: all its paragraphs, and nothing around them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from wndl_scrapy.heuristics.page_regions import is_boilerplate_name
from wndl_scrapy.language.write import Attributes, is_writable
from wndl_scrapy.learn.details.content import PageContent
from wndl_scrapy.learn.discover.outline import HEADINGS, TEXT, Part
from wndl_scrapy.learn.selectors.paths import Path, inside
from wndl_scrapy.learn.selectors.steps import name_conditions

# The elements that running text is made of.
_PROSE_TAGS = frozenset({"p", "ul", "ol", "li", "pre", "blockquote", "figure", "figcaption", *HEADINGS}) - {
    "h1"
}
_TABLE_TAGS = frozenset({"table", "thead", "tbody", "tr", "td", "th", "dl", "dt", "dd"})
# Beside the heading, a list with a class is the template's, such as one of related goods.
_PARAGRAPHS = (
    "*[self::p or self::pre or self::blockquote"
    " or (self::ul or self::ol or self::h2 or self::h3) and not(@class)]"
)
# These may stand among a body's paragraphs, and are no part of its text.
_FURNITURE_TAGS = ("header", "footer", "nav", "form")
_NO_TEXT = ("self::comment()", "self::script", "self::style")
# Some sites put their whole page in one form, so only a form that takes a text is left out.
_IN_A_FORM = "label, button, form:has(textarea):not(:has(h1))"
# A text that stands in no paragraph is prose from this length on.
_SHORTEST_BARE_TEXT = 60
# The longest body among the pages has at least this many characters.
_SHORTEST_BODY = 30
# The first text that is this share of the longest is the body. A longer one further down is a comment on it.
_LEAST_SHARE = 0.3
_PATHS_TRIED = 40
_MODEL_PAGES = 3
_UNNAMED_COST = 1.5


class _Body(NamedTuple):
    content: PageContent
    holder: Part
    # How much prose it has.
    length: int


def body_selector(contents: Sequence[PageContent], furniture: Collection[str]) -> Attributes | None:
    """`furniture` are the texts that belong to the site, and not to one record."""
    bodies = list(filter(None, (_body(content, furniture) for content in contents)))
    if all(body.length < _SHORTEST_BODY for body in bodies):
        return None
    paths = sorted(chain.from_iterable(map(_paths, bodies[:_MODEL_PAGES])), key=_cost)
    if not paths:
        return None
    best = max(paths, key=lambda path: _agreement(path, bodies))
    if 2 * sum(map(_holds_more_than_prose, bodies)) > len(bodies):
        return (("XPath", f"string-join(({best.xpath})[1]/{_PARAGRAPHS}, ' ')"),)
    if tests := sorted({test for body in bodies for test in _furniture_tests(body)}):
        unwanted = " or ".join([*tests, *_NO_TEXT])
        return (("XPath", f"string-join(({best.xpath})[1]/node()[not({unwanted})], ' ')"),)
    return best.query(in_record=False).attributes


def _furniture_tests(body: _Body) -> Iterator[str]:
    """An XPath test for each byline, table of contents, form or the like that stands among the paragraphs."""
    for child in body.holder.children:
        if child.tag == TEXT or not child.first_text or not child.is_block:
            continue
        if child.tag in _FURNITURE_TAGS:
            yield f"self::{child.tag}"
        elif child.attr("role") == "navigation":
            yield "@role = 'navigation'"
        else:
            conditions = name_conditions(child.element)
            yield from (f"self::*{xpath}" for css, xpath in conditions if is_boilerplate_name(css))


def _body(content: PageContent, furniture: Collection[str]) -> _Body | None:
    lengths = _prose_lengths(content, furniture)
    own = [part for part in lengths if not content.is_in_a_discussion(part)] or list(lengths)
    if not own:
        return None
    own = [part for part in own if not _wraps_another(part, own, lengths, content)]
    least = _LEAST_SHARE * max(map(lengths.__getitem__, own))
    first = min((part for part in own if lengths[part] >= least), key=lambda part: part.start)
    return _Body(content, _widened(_first_of_its_kind(first, content), lengths, content), lengths[first])


def _wraps_another(
    holder: Part, holders: Sequence[Part], lengths: Counter[Part], content: PageContent
) -> bool:
    """Whether it is a box of other things with a line of its own, and one of those things has the text."""
    is_mostly_other = 2 * lengths[holder] < len(content.outline.text_of(holder))
    inner = (other for other in holders if other is not holder and holder.contains(other))
    return is_mostly_other and any(lengths[other] >= lengths[holder] for other in inner)


def _first_of_its_kind(holder: Part, content: PageContent) -> Part:
    """In a thread, the opening post is marked up as the answers are, and may be shorter than they."""
    if not holder.names:
        return holder
    return next(
        (part for part in content.parts if part.tag == holder.tag and part.names == holder.names), holder
    )


def _prose_lengths(content: PageContent, furniture: Collection[str]) -> Counter[Part]:
    """For each element that holds paragraphs or a long text, how much text that is."""
    lengths: Counter[Part] = Counter()
    for text in _running_texts(content, furniture):
        block = _block_of(text)
        holder = next((part for part in block.lineage() if part.tag not in _PROSE_TAGS), block)
        if block.tag in ("p", "pre") or holder in lengths or len(text.text) >= _SHORTEST_BARE_TEXT:
            lengths[holder] += len(text.text)
    return Counter({holder: length for holder, length in lengths.items() if not _is_a_frame(holder)})


def _is_a_frame(holder: Part) -> bool:
    """Whether it holds a form and no paragraphs, as a cell of the page's layout may."""
    return _holds_a_form(holder) and not any(child.tag == "p" for child in holder.children)


def _holds_a_form(part: Part) -> bool:
    """A text may have a list of check boxes in it, but nothing to type or choose."""
    return part.element.select_one("select, textarea, input[type=text], input[type=submit]") is not None


def _running_texts(content: PageContent, furniture: Collection[str]) -> Iterator[Part]:
    """The record's own texts after its heading, but for those of links, headings and forms."""
    shown = set(content.parts)
    for text in content.outline.parts[content.heading.start if content.heading else 0 :]:
        if text.tag != TEXT or text.in_link or text.parent not in shown or text.text in furniture:
            continue
        block = _block_of(text)
        if block.tag not in HEADINGS and not block.element.closest(_IN_A_FORM):
            yield text


def _block_of(text: Part) -> Part:
    return next(part for part in text.lineage() if part.is_block or part.parent is None)


def _widened(body: Part, holders: Collection[Part], content: PageContent) -> Part:
    """A long text may be in several sections. The element around them has nothing but prose besides."""
    widest = body
    for above in islice(body.lineage(), 1, None):
        if not _adds_only_prose(above, widest, content):
            break
        if any(above.contains(other) and not widest.contains(other) for other in holders):
            widest = above
    return widest


def _adds_only_prose(outer: Part, inner: Part, content: PageContent) -> bool:
    if (
        outer.tag in ("body", "tr")
        or _holds_a_form(outer)
        or (content.heading and outer.contains(content.heading))
    ):
        return False
    parts = content.outline.parts
    added = chain(parts[outer.start : inner.start], parts[inner.end : outer.end])
    return all(_is_prose(part, outer, content) for part in added if part.text)


def _is_prose(text: Part, holder: Part, content: PageContent) -> bool:
    assert text.parent
    if content.outline.in_boilerplate(text) or content.is_in_a_discussion(text.parent):
        return False
    return any(part.tag in _PROSE_TAGS | _TABLE_TAGS for part in text.lineage() if part.start > holder.start)


def _holds_more_than_prose(body: _Body) -> bool:
    """Whether the paragraphs stand beside the page's heading or a form, with no element of their own."""
    heading = body.content.heading
    # A form of its own among the paragraphs can be left out, and all the rest kept.
    has_controls = any(
        _holds_a_form(child) for child in body.holder.children if child.tag not in (TEXT, "form")
    )
    return has_controls or (heading is not None and body.holder.contains(heading))


def _paths(body: _Body) -> Iterator[Path]:
    paths = inside(body.holder.node, body.content.page.document, frozenset())
    usable = (path for path in paths if path.css and is_writable(path.xpath))
    return islice(sorted(usable, key=_cost), _PATHS_TRIED)


def _cost(path: Path) -> float:
    return path.cost + (0 if path.is_named else _UNNAMED_COST)


def _agreement(path: Path, bodies: Sequence[_Body]) -> int:
    return sum(body.content.page.document.select_one(path.css or "") == body.holder.node for body in bodies)
