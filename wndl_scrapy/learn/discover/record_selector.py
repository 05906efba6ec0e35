"""The element that stands for each record in a rule, and a selector for those elements."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.css import xpath_string
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.discover.record_similarity import sampled
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.learn.rule_text import Query, is_writable
from wndl_scrapy.learn.selectors.paths import Path, inside
from wndl_scrapy.learn.selectors.steps import is_heading_row, steps, tag_step
from wndl_scrapy.web.dom import Element

_PATHS_TRIED = 60
_PATHS_REFINED = 4
_MOST_CONDITIONS = 4
_PARTS_NAMED = 25
# Other pages hold other things, so a little more context is safer than the least that works on this one.
_UNNAMED_COST = 1.5
_STRANGER_COST = 10.0
_STARTS_LINE = "not(preceding-sibling::node()[1][normalize-space()][self::text()])"
_ENDS_GAP = "following-sibling::node()[1][normalize-space()]"


class _Condition(NamedTuple):
    # None if CSS cannot say it.
    css: str | None
    xpath: str
    cost: float

    def holds(self, element: Element) -> bool:
        return element.matches(self.css) if self.css else bool(element.xpath(f"self::*[{self.xpath}]"))


def anchors_of(spans: Sequence[SiblingSpan]) -> list[Part]:
    """Its first element, or the line break before a record that begins with bare text."""
    firsts = [span.first for span in spans]
    if all(first.tag != TEXT for first in firsts):
        return firsts
    links = [next((part for part in span.parts[:2] if part.is_link), None) for span in spans]
    if all(links):
        return [link for link in links if link]
    anchors = []
    for first in firsts:
        assert first.parent
        before = (
            part for n in range(first.index - 1, -1, -1) if (part := first.parent.children[n]).tag != TEXT
        )
        # Nothing precedes the first line, so its parent stands in.
        anchors.append(next(before, first.parent))
    return anchors


def unwrapped(spans: list[SiblingSpan]) -> list[SiblingSpan]:
    """Of a wrapper and the one element in it, such as a grid's cell and its card, the better named."""
    best = heads = [span.first for span in spans]
    if any(span.first is not span.last or span.first.tag in (TEXT, "tr") for span in spans):
        return spans
    while all(len(head.children) == 1 and head.children[0].tag == heads[0].children[0].tag for head in heads):
        heads = [head.children[0] for head in heads]
        if not heads[0].is_block:
            break
        best = min(best, heads, key=_name_cost)
    return [SiblingSpan(head, head) for head in best]


def _name_cost(heads: Sequence[Part]) -> float:
    shared = (s for s in steps(heads[0].element) if all(h.element.matches(s.css) for h in sampled(heads)))
    return min((step.cost for step in shared if step.is_named), default=math.inf)


def records_query(anchors: Sequence[Part], outline: Outline, *, is_whole: bool) -> Query:
    """It selects all the anchors, and as little else as it can.

    `is_whole`: each anchor is a whole record, so an empty element gives no record and may be selected.
    """
    kinds = Counter(anchor.tag for anchor in anchors)
    paths = [_path([a for a in anchors if a.tag == tag], outline, is_whole) for tag in kinds]
    if all(path.css for path in paths):
        return Query("CSS", ", ".join(path.css or "" for path in paths))
    return Query("XPath", " | ".join(path.xpath for path in paths))


def _path(anchors: Sequence[Part], outline: Outline, is_whole: bool) -> Path:
    document = outline.page.document
    wanted = {anchor.element for anchor in anchors}
    sample = [anchor.element for anchor in sampled(anchors)]
    harmless = {p.node for p in outline.parts if is_whole and p.tag == anchors[0].tag and not p.has_content}
    harmless -= {
        part.node for part in outline.parts if part.tag == "img" for part in islice(part.lineage(), 6)
    }
    tag = tag_step(sample[0])
    paths = [Path(tag.css, f"//{tag.xpath}", 3.0), *inside(sample[0], document, frozenset())]
    fitting = (
        path
        for path in sorted(map(_with_risk, paths), key=lambda path: path.cost)
        if path.css and all(element.matches(path.css) for element in reversed(sample))
    )
    # Of the paths that select the same elements, only the cheapest matters.
    options: dict[tuple[Element, ...], Path] = {}
    for path in islice(fitting, _PATHS_TRIED):
        selected = document.select(path.css or "")
        if wanted.issubset(selected):
            strangers = tuple(e for e in selected if e not in wanted and e not in harmless)
            options.setdefault(strangers, path)
            if not strangers:
                break
    if not options:
        return Path(None, f"//{tag.xpath}", 0.0)
    likely = sorted(options.items(), key=lambda pair: (len(pair[0]), pair[1].cost))[:_PATHS_REFINED]
    refined = (_refined(path, list(strangers), anchors, outline) for strangers, path in likely)
    return min(refined, key=lambda path: path.cost)


def _with_risk(path: Path) -> Path:
    is_bare = " " not in (path.css or "")
    return path._replace(
        cost=path.cost + _UNNAMED_COST * (not path.is_named) * (1 + is_bare) + 2 * path.is_positional
    )


def _refined(path: Path, strangers: list[Element], anchors: Sequence[Part], outline: Outline) -> Path:
    """Adds conditions, the most telling first, until no stranger is left."""
    elements = [anchor.element for anchor in anchors]
    for _ in range(_MOST_CONDITIONS):
        if not strangers:
            break
        suspects, sample = sampled(strangers), sampled(elements)
        gains = []
        for condition in dict.fromkeys(_conditions(anchors, suspects, outline)):
            if is_writable(condition.xpath) and all(map(condition.holds, sample)):
                shut_out = sum(not condition.holds(stranger) for stranger in suspects)
                gains += [(shut_out / condition.cost**2, condition)] * bool(shut_out)
        ranked = (condition for _, condition in sorted(gains, key=lambda pair: -pair[0]))
        best = next((condition for condition in ranked if all(map(condition.holds, elements))), None)
        if best is None:
            break
        strangers = list(filter(best.holds, strangers))
        css = path.css and best.css and path.css + best.css
        path = Path(css, f"{path.xpath}[{best.xpath}]", path.cost + best.cost)
    if strangers:
        return _by_position(path, elements, outline) or path._replace(
            cost=path.cost + _STRANGER_COST + len(strangers)
        )
    return path


def _by_position(path: Path, elements: Sequence[Element], outline: Outline) -> Path | None:
    """Counts the strangers at either end, since another page will have another number of records."""
    selected = outline.page.document.xpath(path.xpath)
    if not isinstance(selected, list) or elements[0] not in selected:
        return None
    before = selected.index(elements[0])
    if selected[before : before + len(elements)] != list(elements):
        return None
    after = len(selected) - before - len(elements)
    tests = [f"position() > {before}"] * bool(before) + [f"last() - position() >= {after}"] * bool(after)
    xpath = f"({path.xpath})[{' and '.join(tests)}]" if tests else path.xpath
    return Path(None, xpath, path.cost + _STRANGER_COST)


def _conditions(
    anchors: Sequence[Part], strangers: Sequence[Element], outline: Outline
) -> Iterator[_Condition]:
    model = anchors[len(anchors) > 1]
    if all(is_heading_row(stranger, model.element) for stranger in strangers):
        yield _Condition(":not(:first-child)", "preceding-sibling::*[1]", 0.8)
    for part in outline.parts[model.start + 1 : min(model.end, model.start + 4 * _PARTS_NAMED)]:
        if part.tag != TEXT:
            for step in steps(part.element)[:4]:
                # What a record could do without is a poor sign of one.
                cost = 0.7 + 0.5 * step.cost + 0.5 * (not part.first_text)
                yield _Condition(f":has({step.css})", f".//{step.xpath}", cost)
            chain = [tag_step(p.element) for p in part.lineage() if p.start > model.start][::-1]
            if len(chain) <= 5:
                css, xpath = " > ".join(step.css for step in chain), "/".join(step.xpath for step in chain)
                yield _Condition(
                    f":has(> {css})", xpath, 1.0 + 0.15 * len(chain) + 0.5 * (not part.first_text)
                )
        elif part.is_label:
            yield _Condition(None, f"contains(., {xpath_string(part.text)})", 1.8)
    if len(cells := [child for child in model.children if child.tag == "td"]) > 1:
        yield _Condition(f":has(> :nth-child({len(cells)}))", f"*[{len(cells)}]", 1.3)
    for step in steps(model.element)[1:6]:
        yield _Condition(_bare(step.css, model.element), f"self::{step.xpath}", 0.3 + 0.5 * step.cost)
    yield from _by_neighbours(model.element)
    for stranger in spread(strangers, 4):
        for step in steps(stranger)[1:6]:
            yield _Condition(
                f":not({_bare(step.css, stranger)})", f"not(self::{step.xpath})", 0.5 + 0.5 * step.cost
            )
        for inner in islice(stranger.iter_elements(), 8):
            for step in steps(inner)[:3] if inner != stranger else ():
                cost = 0.8 if inner.tag == "th" else 1.3 + 0.5 * step.cost
                yield _Condition(f":not(:has({step.css}))", f"not(.//{step.xpath})", cost)
        if isinstance(stranger.parent, Element):
            for step in steps(stranger.parent)[:3]:
                yield _Condition(f":not({step.css} > *)", f"not(parent::{step.xpath})", 1.5 + 0.5 * step.cost)
    yield from _by_place(anchors)


def _bare(css: str, element: Element) -> str:
    return css.removeprefix(tag_step(element).css) or css


def _by_neighbours(model: Element) -> Iterator[_Condition]:
    for axis, siblings in (("following", model.next_siblings), ("preceding", model.previous_siblings)):
        near = list(islice((node for node in siblings if isinstance(node, Element)), 2))
        for count in range(1, len(near) + 1):
            for step in steps(near[count - 1])[:3]:
                row = [*map(tag_step, near[: count - 1]), step]
                xpath = " and ".join(f"{axis}-sibling::*[{n}][self::{s.xpath}]" for n, s in enumerate(row, 1))
                names = [s.css for s in row]
                css = (
                    f":has(+ {' + '.join(names)})"
                    if axis == "following"
                    else f":is({' + '.join(names[::-1])} + *)"
                )
                yield _Condition(css, xpath, 1.2 + 0.3 * count + 0.5 * step.cost)
    yield _Condition(None, _STARTS_LINE, 2.0)
    yield _Condition(None, _ENDS_GAP, 2.0)


def _by_place(anchors: Sequence[Part]) -> Iterator[_Condition]:
    yield _Condition(":not(:first-child)", "preceding-sibling::*[1]", 2.2)
    yield _Condition(":not(:last-child)", "following-sibling::*[1]", 2.4)
    first = anchors[0]
    if first.parent and len(anchors) > 2:
        ranks = [sum(p.tag == first.tag for p in first.parent.children[: a.index]) for a in anchors[:3]]
        (period, *others) = {b - a for a, b in pairwise(ranks)}
        if period > 1 and not others:
            phase, tag = ranks[0] % period, tag_step(first.element).xpath
            xpath = f"count(preceding-sibling::{tag}) mod {period} = {phase}"
            yield _Condition(f":nth-of-type({period}n+{phase + 1})", xpath, 3.0)
