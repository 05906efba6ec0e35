"""Finding a page's lists, and putting them in order of their scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.list_score import highest_score, is_data, is_prose, list_score
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.discover.record_similarity import Shapes, with_similar_neighbours, without_outliers
from wndl_scrapy.learn.discover.segment import SiblingSpan, segmentations
from wndl_scrapy.learn.discover.trim import trimmed
from wndl_scrapy.learn.discover.variants import with_variants


@dataclass(frozen=True, slots=True)
class Region:
    """A list of records."""

    spans: list[SiblingSpan]
    score: float


class _ParentGroup(NamedTuple):
    """Elements whose children may be one list."""

    weight: float
    parents: tuple[Part, ...]


def ranked_regions(outline: Outline, root: Part) -> Iterator[Region]:
    """The lists of one page, best first. A list that mostly covers the same parts as a better one is left out."""
    shapes = Shapes(outline)
    # 1 for each part that lies in a list given so far.
    taken = bytearray(len(outline.parts))
    for region in _good_regions(shapes, root):
        covered = sum(taken.count(1, *span.bounds) for span in region.spans)
        if 2 * covered < sum(span.size for span in region.spans):
            spans = trimmed(with_variants(with_similar_neighbours(region.spans, shapes), outline), outline)
            for span in spans:
                taken[slice(*span.bounds)] = b"\1" * span.size
            yield Region(spans, region.score)


def _good_regions(shapes: Shapes, root: Part) -> list[Region]:
    """The lists that score well enough beside the best one, in order. They may overlap."""
    regions: list[Region] = []
    least = 0.0
    for group in _parent_groups(shapes.outline, root):
        if highest_score(group.weight, shapes.outline) < least:
            break
        found = list(_regions_in(group.parents, shapes))
        for region in found:
            if not is_prose(region.spans, shapes.outline):
                least = max(least, region.score * weights.WEAKEST_SHARE)
            regions.append(_fullest(region, found))
    regions.sort(key=lambda region: -region.score)
    return _with_data_before_prose([region for region in regions if region.score >= least], shapes.outline)


def _with_data_before_prose(regions: list[Region], outline: Outline) -> list[Region]:
    """However long a text is, the best list of data comes before it."""
    if not regions or not is_prose(regions[0].spans, outline):
        return regions
    for index, region in enumerate(regions):
        if is_data(region.spans, outline) and not is_prose(region.spans, outline):
            return [region, *regions[:index], *regions[index + 1 :]]
    return regions


def _regions_in(parents: Sequence[Part], shapes: Shapes) -> Iterator[Region]:
    for segmentation in segmentations(parents):
        spans = without_outliers(segmentation.spans, shapes)
        score = list_score(spans, segmentation.cleanness, shapes)
        if score > 0:
            yield Region(spans, score)


def _fullest(region: Region, others: Sequence[Region]) -> Region:
    """A list scores a little more without its odd records, but a lost record is the worse mistake."""
    firsts = {span.first for span in region.spans}

    def is_fuller(other: Region) -> bool:
        has_a_few_more = len(firsts) < len(other.spans) < 2 * len(firsts)
        if not has_a_few_more or other.score < weights.FULLER_LIST_SHARE * region.score:
            return False
        return firsts <= {span.first for span in other.spans}

    fuller = [other.spans for other in others if is_fuller(other)]
    return Region(max(fuller, key=len, default=region.spans), region.score)


def _parent_groups(outline: Outline, root: Part) -> list[_ParentGroup]:
    """Each element that may hold a list, and each family that may share one. The heaviest come first."""
    groups: list[_ParentGroup] = []
    for family in _families(outline, root):
        groups += _groups_in(family, outline)
    return sorted(dict.fromkeys(groups), key=lambda group: -group.weight)


def _families(outline: Outline, root: Part) -> list[tuple[Part, ...]]:
    """The elements that share a signature, and those that share a path, as a grid's rows do."""
    families: dict[tuple[int, int | None], list[Part]] = {}
    for part in outline.parts[root.start : root.end]:
        if part.has_content and part.children:
            families.setdefault((part.path, outline.signatures[part.start]), []).append(part)
            families.setdefault((part.path, None), []).append(part)
    return list(dict.fromkeys(map(tuple, families.values())))


def _groups_in(family: tuple[Part, ...], outline: Outline) -> Iterator[_ParentGroup]:
    total = sum(outline.weight(part.start, part.end) for part in family)
    holders = list(filter(_may_hold_a_list, family))
    if len(family) > 1 and holders:
        yield _ParentGroup(total, family)
    for holder in holders:
        weight = outline.weight(holder.start, holder.end)
        if weight * weights.ALONE_ONE_IN >= total:
            yield _ParentGroup(weight, (holder,))


def _may_hold_a_list(part: Part) -> bool:
    return sum(child.has_content for child in part.children) > 1
