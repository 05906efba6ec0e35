"""A selector for each column: the cheapest that gives the column's values and no other record's."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import Selector
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.learn.css import xpath_string
from wndl_scrapy.learn.discover.columns import ColumnValues, Run
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.examples.fields import compiled
from wndl_scrapy.learn.rule_text import Query, is_writable
from wndl_scrapy.learn.selectors.paths import HERE, Path, cheapest, hops, inside
from wndl_scrapy.learn.selectors.steps import tag_step
from wndl_scrapy.learn.verify import squash

_NO_HINTS: frozenset[str] = frozenset()
_NEXT_TEXT = Path(None, "/following-sibling::node()[1][self::text()]", 0.2)
_MODELS = 4
_TRIES = 150
_COMBINED = 8
# A bare tag finds something else as soon as another page has one more of its kind.
_UNNAMED_COST = 1.5
_CHILD_COST = 0.3
_IN_A_HEADING = re.compile(r"h[1-6]\b")


class FieldSelector(NamedTuple):
    query: Query
    # Whether it gives the column's value in every record tried.
    is_exact: bool


@dataclass(frozen=True, slots=True)
class _Case:
    anchor: Part
    run: Run | None
    # Without white space, and empty for none.
    wanted: str
    # The whole record, likewise.
    record: str


class _Way(NamedTuple):
    """From the anchor to a value."""

    css: str | None
    xpath: str
    cost: float
    # If the XPath gives several nodes, the call that makes one text of them.
    join: str = ""


class FieldChooser:
    def __init__(self, anchors: Sequence[Part], texts: Sequence[str], outline: Outline) -> None:
        """`texts` are the whole texts of the anchors' records."""
        self._anchors, self._texts, self._outline = anchors, list(map(squash, texts)), outline
        self._values = PageValues(outline.page)

    def choose(self, slot: ColumnValues, values: Sequence[str | None]) -> FieldSelector | None:
        cases = [
            _Case(anchor, run, squash(value), text)
            for anchor, run, value, text in zip(self._anchors, slot.runs, values, self._texts, strict=True)
        ]
        tags = list(dict.fromkeys(case.anchor.tag for case in cases))
        # Each kind of anchor has its own way to the value.
        found = [self._best(slot, [c for c in cases if c.anchor.tag == tag], len(tags) > 1) for tag in tags]
        arms = [way for way, _ in found if way]
        return FieldSelector(_query(arms), all(is_exact for _, is_exact in found)) if arms else None

    def _best(self, slot: ColumnValues, cases: list[_Case], is_guarded: bool) -> tuple[_Way | None, bool]:
        given = [case for case in cases if case.run and case.wanted]
        kinds = {tuple(part.path for part in case.run or ())[:3]: case for case in reversed(given)}
        models = {case.anchor: case for case in [*given[:1], *given[-1:], *kinds.values()]}
        best, best_merit = None, 0
        tried: set[Query] = set()
        # The first record nearly always suggests the answer. Others help if it is an odd one.
        for model in islice(models.values(), _MODELS):
            guard = f"self::{tag_step(model.anchor.element).xpath}/" if is_guarded else ""
            ways = sorted(self._ways(model, slot, guard), key=lambda way: way.cost)
            for way in ways[:_TRIES] + ways[_TRIES:][-_COMBINED:]:
                query = _query([way])
                if query in tried or not is_writable(query.source):
                    continue
                tried.add(query)
                selector = compiled(query, True)
                merit = self._merit(selector, slot, cases, len(given), best_merit) if selector else 0
                if merit == len(given):
                    return way, True
                if merit > best_merit:
                    best, best_merit = way, merit
        return best, not given

    def _merit(
        self, selector: Selector, slot: ColumnValues, cases: list[_Case], most: int, to_beat: int
    ) -> int:
        """The values that it gives, less those that it gets wrong. One from another record rules it out."""
        merit = most
        for case in cases:
            got = self._read(selector, slot, case.anchor)
            if got != case.wanted:
                if got and not slot.attribute and not slot.is_list and got not in case.record:
                    return 0
                merit -= bool(case.wanted) + 2 * bool(got)
                if merit <= to_beat:
                    return 0
        return merit

    def _read(self, selector: Selector, slot: ColumnValues, anchor: Part) -> str:
        page = self._outline.page
        try:
            matches = selector.all(anchor.node, page) if slot.is_list else [selector.first(anchor.node, page)]
        except PageError:
            return ""
        texts = (self._values.text(match, TagFilter.NO_TAG) for match in matches if match is not None)
        return squash("".join(str(text) for text in texts if text is not None))

    def _ways(self, case: _Case, slot: ColumnValues, guard: str) -> Iterator[_Way]:
        """`guard` begins each XPath, and keeps it to one kind of anchor."""
        assert case.run
        first = case.run[0]
        if len(case.run) == 1 or slot.is_list:
            for path in self._to(first, case.anchor):
                way = path.to_attribute(slot.attribute) if slot.attribute else path
                yield _Way(None if guard else way.css, guard + _relative(way), _cost(way))
        is_uneven = any(len(run) > 1 or run[0].tag != first.tag for run in slot.present)
        if is_uneven and not slot.attribute and not slot.is_list:
            has_lines = any(part.tag == "br" for run in slot.present for part in run)
            join = "string-join({}, ' ')" if has_lines else "str:concat({})"
            yield from (_Way(None, *way, join) for way in self._between(case.run, case.anchor, guard))

    def _to(self, target: Part, anchor: Part) -> Iterator[Path]:
        yield from self._by_structure(target, anchor)
        yield from self._after_label(target, anchor)
        before = _element_beside(target, -1) if target.text else None
        if before and before.start >= anchor.start:
            # A line is better found from the break before it than by counting texts.
            ways = heapq.nsmallest(_COMBINED, self._by_structure(before, anchor), key=_cost)
            yield from (way.joined(_NEXT_TEXT) for way in ways)

    def _by_structure(self, target: Part, anchor: Part) -> Iterator[Path]:
        if anchor.start <= target.start < anchor.end:
            yield from inside(target.node, anchor.node, _NO_HINTS)
            return
        sibling = next(part for part in target.lineage() if part.parent is anchor.parent)
        is_after = sibling.start > anchor.start
        ways = list(hops(anchor.node, sibling.node, is_after, _NO_HINTS, is_guarded=True))
        if sibling.tag == TEXT:
            yield from ways
            return
        ends = (
            [HERE]
            if target is sibling
            else cheapest(inside(target.node, sibling.node, _NO_HINTS), 4 * _COMBINED)
        )
        yield from (way.joined(end) for way in ways for end in ends)

    def _after_label(self, target: Part, anchor: Part) -> Iterator[Path]:
        """Such as the `dd` after `<dt>ISBN</dt>`, wherever in the record that stands."""
        for holder in islice(target.lineage(), 4):
            if not (holder.parent and anchor.start < holder.start < anchor.end):
                return
            label = holder.parent.children[holder.index - 1] if holder.index else None
            if label and label.first_text and (label.is_label or label.tag in ("dt", "th")):
                test = "text()" if label.tag == TEXT else tag_step(label.element).xpath
                step = "node()[1]" if holder.tag == TEXT else f"*[1][self::{tag_step(holder.element).xpath}]"
                words = xpath_string(str(label.node.xpath("normalize-space()")))
                way = Path(
                    None, f"//{test}[normalize-space() = {words}]/following-sibling::{step}", 1.4, True
                )
                ends = (
                    [HERE] if target is holder else cheapest(inside(target.node, holder.node, _NO_HINTS), 3)
                )
                yield from map(way.joined, ends)

    def _between(self, run: Run, anchor: Part, guard: str) -> Iterator[tuple[str, float]]:
        """XPaths, with their costs, for the nodes from the element before a run up to the one after it."""
        holder, before, after = run[0].parent, _element_beside(run[0], -1), _element_beside(run[-1], 1)
        ends = [tag_step(part.element).xpath for part in (after, after and _element_beside(after, 1)) if part]
        start, axis = (before, "following-sibling::") if before else (holder, "")
        for origin, cost in self._origins(start, anchor, guard):
            nodes = f"{origin}{axis}node()"
            for end in dict.fromkeys([*ends, "", "br"]):
                xpath = f"set:leading({nodes}, {origin}{axis}{end}[1])" if end else nodes
                yield from _with_filter(xpath, cost + 2.0 + (not end and bool(after)))
        if before and before.tag == "br":
            # A break has no text, so the line under a title can start at the title.
            for origin, cost in self._origins(_element_beside(before, -1), anchor, guard):
                yield from _with_filter(f"set:leading({origin}{axis}node(), {origin}{axis}br[2])", cost + 1.5)

    def _origins(self, start: Part | None, anchor: Part, guard: str) -> Iterator[tuple[str, float]]:
        """XPaths to the one element, ready for a further step."""
        if start is None or start.start < anchor.start:
            return
        for path in cheapest(self._to(start, anchor), _COMBINED):
            matches = anchor.node.xpath(_relative(path))
            is_single = isinstance(matches, list) and len(matches) == 1
            origin = f"{guard}{_relative(path)}/" if is_single else f"({guard}{_relative(path)})[1]/"
            yield origin if path.xpath else guard, _cost(path)


def _with_filter(xpath: str, cost: float) -> Iterator[tuple[str, float]]:
    yield xpath, cost
    yield f"{xpath}[not(self::comment() or self::script)]", cost + 1


def _cost(path: Path) -> float:
    is_named = path.is_named or bool(_IN_A_HEADING.match(path.css or ""))
    return path.cost + _UNNAMED_COST * (not is_named) + _CHILD_COST * (path.css or "").count(">")


def _relative(path: Path) -> str:
    return path.xpath_query(True).source


def _query(arms: Sequence[_Way]) -> Query:
    if arms[0].css:
        return Query("CSS", arms[0].css)
    union = " | ".join(arm.xpath for arm in arms)
    return Query("XPath", (max(arm.join for arm in arms) or "{}").format(union))


def _element_beside(part: Part, step: int) -> Part | None:
    """The sibling before or after it that a reader would see, if that is an element."""
    siblings = part.parent.children if part.parent else []
    for index in range(part.index + step, len(siblings) if step > 0 else -1, step):
        sibling = siblings[index]
        if sibling.has_content or sibling.is_block or sibling.tag == "img":
            return None if sibling.text else sibling
    return None
