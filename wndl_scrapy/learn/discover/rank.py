"""Which of a page's repeats are its records.

A list scores by how much its records say, how alike they are, and how much they look like data: several
values each, not links alone, and not in a menu.
"""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.discover.outline import Outline, Part, is_named_as_record
from wndl_scrapy.learn.discover.record_similarity import RecordTemplate, Shapes, sampled
from wndl_scrapy.learn.discover.segment import Cut, SiblingSpan, cuts
from wndl_scrapy.learn.discover.trim import trimmed

# A list that scores less than this share of the best one is not worth a reader's time.
_WEAKEST = 0.02
_LEAST_LIKENESS = 0.4
_LONG_LIST = 25
_LONG_TITLE = 60
# What each of three signs multiplies a score by: records named as such, pictures of their own, and prices.
_SIGN = 1.4
_PRICE = re.compile(r"[$£€¥₹] ?\d|\d ?(?:[€円元]|zł|kr\b|USD|EUR|CHF)")
_RECORDS_INSPECTED = 9
_PARTS_INSPECTED = 400


@dataclass(frozen=True, slots=True)
class Region:
    """A list of records."""

    spans: list[SiblingSpan]
    score: float


def ranked_regions(outline: Outline) -> Iterator[Region]:
    """Best first. A list that mostly covers the same text as a better one is left out."""
    shapes = Shapes(outline)
    regions: list[Region] = []
    best = 0.0
    for weight, parents in _parent_groups(outline):
        if weight * _for_count(len(outline.parts)) * _SIGN**3 < best * _WEAKEST:
            break
        found = [region for cut in cuts(parents) if (region := _scored(cut, outline, shapes))]
        best = max([best, *(region.score for region in found)])
        regions += (_fullest(region, found) for region in found)
    taken = bytearray(len(outline.parts))
    for region in sorted(regions, key=lambda region: -region.score):
        if region.score < best * _WEAKEST:
            return
        covered = sum(taken.count(1, *span.bounds) for span in region.spans)
        if 2 * covered < sum(span.size for span in region.spans):
            spans = trimmed(shapes.with_cousins(region.spans), outline)
            for span in spans:
                taken[slice(*span.bounds)] = b"\1" * span.size
            yield Region(spans, region.score)


def _fullest(region: Region, rivals: Sequence[Region]) -> Region:
    """A list scores a little more without its odd records, but a lost record is the worse mistake."""
    firsts = {span.first for span in region.spans}
    fuller = [
        rival.spans
        for rival in rivals
        if len(firsts) < len(rival.spans) < 2 * len(firsts)
        and rival.score >= 0.85 * region.score
        and firsts <= {span.first for span in rival.spans}
    ]
    return Region(max(fuller, key=len, default=region.spans), region.score)


def _parent_groups(outline: Outline) -> list[tuple[float, tuple[Part, ...]]]:
    """Each element that may hold a list, and the like elements that may share one, as a grid's rows do."""
    families: dict[tuple[int, int | None], list[Part]] = {}
    for part in outline.parts:
        if part.has_content and part.children:
            for key in ((part.path, outline.looks[part.start]), (part.path, None)):
                families.setdefault(key, []).append(part)
    groups = []
    for family in dict.fromkeys(map(tuple, families.values())):
        weights = [outline.weight(part.start, part.end) for part in family]
        total = sum(weights)
        holders = [n for n, part in enumerate(family) if sum(c.has_content for c in part.children) > 1]
        if len(family) > 1 and holders:
            groups.append((total, family))
        groups += [(weights[n], (family[n],)) for n in holders if weights[n] * 20 >= total]
    return sorted(dict.fromkeys(groups), key=lambda group: -group[0])


def _scored(cut: Cut, outline: Outline, shapes: Shapes) -> Region | None:
    spans = shapes.without_strays(cut.spans)
    count = len(spans)
    if count < 2:
        return None
    sample = [shapes.of(span) for span in sampled(spans)]
    likeness = statistics.fmean(map(RecordTemplate(sample).likeness, sample))
    if likeness < _LEAST_LIKENESS:
        return None
    weights = [outline.weight(*span.bounds) for span in spans]
    # One huge record among small ones is a cell of the page's layout.
    most = 1.5 * statistics.median_low(weights)
    said = sum(min(weight, most) for weight in weights)
    score = (
        said * likeness**2 * _for_count(count) * (1 + cut.cleanness) / 2 * _for_tree(spans, outline, shapes)
    )
    return Region(spans, score) if score > 0 else None


def _for_count(count: int) -> float:
    """The first record only shows the pattern. Of two cuts of one text, the finer gives the records."""
    return float((count - 1) / count * min(count, _LONG_LIST) ** 0.3 * count**0.05)


def _for_tree(spans: Sequence[SiblingSpan], outline: Outline, shapes: Shapes) -> float:
    """What the records' contents and their place in the page add to the evidence of the repeat."""
    inspected = spread(spans, _RECORDS_INSPECTED)
    factor = as_data = statistics.median_low(_as_data(span, outline) for span in inspected)
    factor *= 1 - 0.6 * statistics.fmean(_holds_two(span, shapes) for span in inspected)
    # Names mislead at times, so they count for less against records that look like data.
    factor *= 1 - (1 - 0.3 * as_data) * statistics.fmean(outline.in_furniture(s.first) for s in inspected)
    if outline.is_beside_main(spans[0].first):
        factor *= 0.4
    signs = is_named_as_record(spans[0].first), *_signs_of_goods(inspected, outline)
    factor *= _SIGN ** sum(signs)
    if spans[0].first.parent is not spans[-1].first.parent:
        # A menu of many columns is no more like data for being long.
        factor *= 0.95 * (math.sqrt(min(1, 20 / len(spans))) if as_data < 0.2 else 1)
    return factor


def _signs_of_goods(spans: Sequence[SiblingSpan], outline: Outline) -> tuple[float, float]:
    """The shares of the records with a picture of their own, and with a price. Goods have little text."""
    pictures, prices = set(), 0
    for span in spans:
        parts = outline.parts[span.first.start : min(span.last.end, span.first.start + _PARTS_INSPECTED)]
        pictures.add(tuple(part.attr("alt") + part.attr("src") for part in parts if part.tag == "img"))
        prices += any(len(part.text) < 30 and _PRICE.search(part.text) for part in parts)
    return (len(pictures) - 1) / len(spans), prices / len(spans)


def _as_data(span: SiblingSpan, outline: Outline) -> float:
    """From 0 to 1: how much a record looks like data rather than like a menu or a paragraph."""
    start, end = span.bounds
    parts = outline.parts[start : min(end, start + _PARTS_INSPECTED)]
    values = (part for part in parts if outline.weight(part.start, part.start + 1) > 1)
    kinds = len({_kind(value, span, outline) for value in values})
    factor = 0.35 if kinds < 2 else 0.75 if kinds == 2 else 1.0
    linked = outline.linked_weight(start, end) / (outline.weight(start, end) or 1)
    if kinds < 2 or (kinds < 3 and linked > 0.9):
        # A menu's entries are a word or two, and a title is longer.
        factor *= max(0.3, min(1.0, max(len(part.text) for part in parts) / _LONG_TITLE))
    links = [(part.path, outline.looks[part.start]) for part in parts if part.is_link]
    if not links:
        # Without a link, a heading and a paragraph are an article's prose.
        return factor * (1.0 if span.first.in_link else 0.6 if kinds > 2 else 0.4)
    # What a record says in many links of one kind is a list of its own.
    variety = min(1.0, 2 * len(set(links)) / len(links))
    return factor * (1 - linked * (1 - variety))


def _kind(value: Part, span: SiblingSpan, outline: Outline) -> tuple[int, ...]:
    """The items of an inner list are one kind of value, but each cell of a row is its own."""
    assert value.parent
    cell = 0
    if span.first.tag == "tr" and not value.in_link:
        cell = next((part.index for part in value.lineage() if part.tag == "td"), 0)
    return value.path, outline.looks[value.parent.start], outline.looks[value.start], cell


def _holds_two(span: SiblingSpan, shapes: Shapes) -> bool:
    """Whether the record's first block comes again in it, maybe indented: two records taken for one."""
    first, *others = span.parts
    if not others or not first.is_block or first.end - first.start < 5:
        return False
    template = RecordTemplate([shapes.anywhere(first)])
    rivals = [part for other in others[:8] for part in (other, *other.children[:1]) if part.tag == first.tag]
    return any(template.likeness(shapes.anywhere(part)) >= 0.8 for part in rivals)
