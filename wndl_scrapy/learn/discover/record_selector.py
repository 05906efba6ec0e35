"""A selector for a list's records.

A record may be several siblings, but a rule selects one element for each. That element is the record's anchor.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence, Set
from itertools import islice

from wndl_scrapy.language.write import Query, is_writable
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.discover.record_conditions import RecordCondition, conditions
from wndl_scrapy.learn.discover.record_similarity import sampled
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.learn.selectors.paths import Path, inside
from wndl_scrapy.learn.selectors.steps import steps, tag_step
from wndl_scrapy.web.dom import Element, Node

_PATHS_TRIED = 60
_PATHS_REFINED = 4
_MOST_CONDITIONS = 4
# An element counts as holding a picture if it is one, or has one fewer than this many levels below it.
_PICTURE_DEPTH = 6


def anchors_of(spans: Sequence[SiblingSpan]) -> list[Part]:
    """Each record's first element. Records that begin with bare text take their link or the element before."""
    firsts = [span.first for span in spans]
    if all(first.tag != TEXT for first in firsts):
        return firsts
    links = list(filter(None, map(_opening_link, spans)))
    return links if len(links) == len(spans) else list(map(_element_before, firsts))


def _opening_link(span: SiblingSpan) -> Part | None:
    return next((part for part in span.parts[:2] if part.is_link), None)


def _element_before(part: Part) -> Part:
    """It is mostly a line break. Nothing precedes the first line, so that takes its parent."""
    assert part.parent
    siblings = part.parent.children
    for index in reversed(range(part.index)):
        if siblings[index].tag != TEXT:
            return siblings[index]
    return part.parent


def are_whole_records(anchors: Sequence[Part], spans: Sequence[SiblingSpan]) -> bool:
    return all(span == (anchor, anchor) for span, anchor in zip(spans, anchors, strict=True))


def unwrapped(spans: list[SiblingSpan]) -> list[SiblingSpan]:
    """Of a wrapper and the one element in it, such as a grid's cell and its card, takes the better named."""
    if any(not span.is_one_part or span.first.tag in (TEXT, "tr") for span in spans):
        return spans
    best = records = [span.first for span in spans]
    while records := _only_children(records):
        best = min(best, records, key=_name_cost)
    return [SiblingSpan(record, record) for record in best]


def _only_children(wrappers: Sequence[Part]) -> list[Part]:
    """The one child of each, if those are blocks of one tag. Otherwise the list is empty."""
    if any(len(wrapper.children) != 1 for wrapper in wrappers):
        return []
    children = [wrapper.children[0] for wrapper in wrappers]
    is_one_tag = all(child.tag == children[0].tag for child in children)
    return children if is_one_tag and children[0].is_block else []


def _name_cost(records: Sequence[Part]) -> float:
    """The cost of the cheapest name that all the records have."""
    sample = [record.element for record in sampled(records)]
    costs = [
        step.cost for step in steps(records[0].element) if step.is_named and _all_match(sample, step.css)
    ]
    return min(costs, default=math.inf)


def _all_match(elements: Sequence[Element], css: str) -> bool:
    # Selectors are made from the first element, so the last is the likeliest to fail.
    return all(element.matches(css) for element in reversed(elements))


def records_query(anchors: Sequence[Part], outline: Outline, *, is_whole: bool) -> Query:
    """It selects all the anchors, and as little else as it can.

    `is_whole`: each anchor is a whole record, so an empty element gives no record and may be selected.
    """
    anchors_by_tag: dict[str, list[Part]] = {}
    for anchor in anchors:
        anchors_by_tag.setdefault(anchor.tag, []).append(anchor)
    paths = [_best_path(own, outline, is_whole) for own in anchors_by_tag.values()]
    if all(path.css for path in paths):
        return Query("CSS", ", ".join(path.css or "" for path in paths))
    return Query("XPath", " | ".join(path.xpath for path in paths))


def _best_path(anchors: Sequence[Part], outline: Outline, is_whole: bool) -> Path:
    """`anchors` all have one tag."""
    harmless = _empty_elements(anchors[0].tag, outline) if is_whole else set()
    paths = _paths_by_false_matches(anchors, harmless, outline)
    if not paths:
        return Path(None, f"//{tag_step(anchors[0].element).xpath}", 0.0)
    likeliest = sorted(paths, key=lambda matches: (len(matches), paths[matches].cost))[:_PATHS_REFINED]
    refined = (_refined(paths[matches], list(matches), anchors, outline) for matches in likeliest)
    return min(refined, key=lambda path: path.cost)


def _empty_elements(tag: str, outline: Outline) -> set[Node]:
    """The elements of a tag that hold neither text nor a picture."""
    empty: set[Node] = {part.node for part in outline.parts if part.tag == tag and not part.has_content}
    for part in outline.parts:
        if part.tag == "img":
            empty.difference_update(above.node for above in islice(part.lineage(), _PICTURE_DEPTH))
    return empty


def _paths_by_false_matches(
    anchors: Sequence[Part], harmless: Set[Node], outline: Outline
) -> dict[tuple[Element, ...], Path]:
    """The paths that select every anchor, each under what else it selects. Of equal ones the cheapest is kept."""
    wanted = {anchor.element for anchor in anchors}
    paths: dict[tuple[Element, ...], Path] = {}
    documents = _documents(anchors, outline)
    for path in islice(_fitting_paths(anchors, outline), _PATHS_TRIED):
        selected = _selected(path, documents)
        if wanted.issubset(selected):
            false_matches = tuple(each for each in selected if each not in wanted and each not in harmless)
            paths.setdefault(false_matches, path)
            if not false_matches:
                break
    return paths


def _selected(path: Path, documents: Sequence[Node]) -> list[Element]:
    return [element for document in documents for element in document.select(path.css or "")]


def _documents(anchors: Sequence[Part], outline: Outline) -> list[Node]:
    """The documents of the pages that the anchors are on."""
    roots = dict.fromkeys(map(outline.root_of, anchors))
    return list(filter(None, (root.node.parent for root in roots)))


def _fitting_paths(anchors: Sequence[Part], outline: Outline) -> Iterator[Path]:
    """The CSS paths that match a sample of the anchors, the cheapest first."""
    sample = [anchor.element for anchor in sampled(anchors)]
    tag = tag_step(sample[0])
    tag_alone = Path(tag.css, f"//{tag.xpath}", weights.TAG_ALONE_COST)
    paths = map(_with_risk, [tag_alone, *inside(sample[0], _documents(anchors[:1], outline)[0], frozenset())])
    for path in sorted(paths, key=lambda path: path.cost):
        if path.css and _all_match(sample, path.css):
            yield path


def _with_risk(path: Path) -> Path:
    """Other pages hold other things, so a little more context is safer than the least that works on this one."""
    cost = path.cost
    if not path.is_named:
        is_one_step = " " not in (path.css or "")
        cost += 2 * weights.UNNAMED_COST if is_one_step else weights.UNNAMED_COST
    if path.is_positional:
        cost += weights.POSITIONAL_COST
    return path._replace(cost=cost)


def _refined(path: Path, false_matches: list[Element], anchors: Sequence[Part], outline: Outline) -> Path:
    """Adds conditions to the path, the most useful first, until no false match is left."""
    for _ in range(_MOST_CONDITIONS):
        condition = _best_condition(false_matches, anchors, outline) if false_matches else None
        if condition is None:
            break
        false_matches = list(filter(condition.holds, false_matches))
        css = path.css + condition.css if path.css and condition.css else None
        path = Path(css, f"{path.xpath}[{condition.xpath}]", path.cost + condition.cost)
    if not false_matches:
        return path
    if by_position := _by_position(path, anchors, outline):
        return by_position
    return path._replace(cost=path.cost + weights.FALSE_MATCH_COST + len(false_matches))


def _best_condition(
    false_matches: Sequence[Element], anchors: Sequence[Part], outline: Outline
) -> RecordCondition | None:
    """The one that every anchor meets, and that excludes the most false matches for its cost."""
    elements = [anchor.element for anchor in anchors]
    wanted, unwanted = sampled(elements), sampled(false_matches)
    gains = {}
    for condition in dict.fromkeys(conditions(anchors, unwanted, outline)):
        if is_writable(condition.xpath) and all(map(condition.holds, wanted)):
            excluded = len(unwanted) - sum(map(condition.holds, unwanted))
            if excluded:
                gains[condition] = excluded / condition.cost**2
    for condition in sorted(gains, key=lambda condition: -gains[condition]):
        if all(map(condition.holds, elements)):
            return condition
    return None


def _by_position(path: Path, anchors: Sequence[Part], outline: Outline) -> Path | None:
    """Counts the false matches at either end, since another page will have another number of records."""
    root = outline.root_of(anchors[0])
    elements = [anchor.element for anchor in filter(root.contains, anchors)]
    selected = root.node.xpath(path.xpath)
    if not isinstance(selected, list) or elements[0] not in selected:
        return None
    before = selected.index(elements[0])
    if selected[before : before + len(elements)] != elements:
        return None
    after = len(selected) - before - len(elements)
    tests = []
    if before:
        tests.append(f"position() > {before}")
    if after:
        tests.append(f"last() - position() >= {after}")
    xpath = f"({path.xpath})[{' and '.join(tests)}]" if tests else path.xpath
    return Path(None, xpath, path.cost + weights.FALSE_MATCH_COST)
