"""The categories, tags and authors that a detail page names only by the addresses of its links."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wndl_scrapy.extract.quoting import css_name, css_string
from wndl_scrapy.heuristics.column_words import index_in_address
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.details.content import PageContent
from wndl_scrapy.learn.discover.outline import Part
from wndl_scrapy.learn.selectors.steps import name_conditions

# A line with more words beside its links is prose.
_MOST_OTHER_WORDS = 3


def filed_under(content: PageContent) -> Iterator[FieldSpec]:
    """Each is a list, since another record may be filed under several."""
    links: defaultdict[tuple[str, str], list[Part]] = defaultdict(list)
    for part in content.parts:
        index = index_in_address(part.attr("href")) if part.is_link else None
        if index and not content.is_in_a_discussion(part):
            links[index].append(part)
    for (name, piece), own in links.items():
        css = f"a[href*={css_string(piece)}]"
        if _are_a_line(own, content) and (scope := _scope(css, own, content)):
            yield FieldSpec(name, (("CSS", f"{scope} {css}"), ("Many", "true")))


def _are_a_line(links: Sequence[Part], content: PageContent) -> bool:
    """Whether they stand together, with at most a caption. Those of other records' teasers do not."""
    line = next(part for part in links[0].lineage() if part is not links[0] and part.contains(links[-1]))
    inside = content.outline.parts[line.start : line.end]
    others = [part.text for part in inside if not any(link.contains(part) for link in links)]
    return sum(any(map(str.isalnum, word)) for word in " ".join(others).split()) <= _MOST_OTHER_WORDS


def _scope(css: str, links: Sequence[Part], content: PageContent) -> str | None:
    """The nearest named element in which the selector finds these links, and not those of a menu."""
    wanted = [link.element for link in links]
    for above in links[0].lineage():
        for condition, _ in name_conditions(above.element):
            scope = css_name(above.tag) + condition
            if content.page.document.select(f"{scope} {css}") == wanted:
                return scope
    return None
