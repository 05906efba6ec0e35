"""How likely a list is to be the one that a page is about.

A list scores by how much content its records have, how similar they are, and how much they look like data:
several values each, not links alone, and not in a menu.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.heuristics.value_types import has_price
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.outline import HEADINGS, Outline, Part, is_named_as_record, picture_key
from wndl_scrapy.learn.discover.record_similarity import RecordTemplate, Shapes, sampled
from wndl_scrapy.learn.discover.segment import SiblingSpan

_RECORDS_INSPECTED = 9
_PARTS_INSPECTED = 400
_SIBLINGS_INSPECTED = 8
_SIGN_COUNT = 3


def list_score(spans: Sequence[SiblingSpan], cleanness: float, shapes: Shapes) -> float:
    """0 if the records are too few or too unlike to be a list. `cleanness` is their segmentation's."""
    if len(spans) < 2:
        return 0
    sample = [shapes.of(span) for span in sampled(spans)]
    similarity = statistics.fmean(map(RecordTemplate(sample).similarity, sample))
    if similarity < weights.LEAST_SIMILARITY:
        return 0
    score = _content_weight(spans, shapes.outline) * similarity**2 * _count_factor(len(spans))
    return score * (1 + cleanness) / 2 * _context_factor(spans, shapes)


def highest_score(weight: float, outline: Outline) -> float:
    """No list with this much content can score more."""
    return weight * _count_factor(len(outline.parts)) * weights.SIGN_FACTOR**_SIGN_COUNT


def is_prose(spans: Sequence[SiblingSpan], outline: Outline) -> bool:
    """Whether the list is only an article's paragraphs or sections."""
    inspected = spread(spans, _RECORDS_INSPECTED)
    return 2 * sum(_is_prose(span, outline) for span in inspected) > len(inspected)


def is_data(spans: Sequence[SiblingSpan], outline: Outline) -> bool:
    """Whether it has several records of several values, and is no menu."""
    if len(spans) < weights.FEWEST_RECORDS_OF_DATA or outline.in_boilerplate(spans[0].first):
        return False
    scores = [_data_score(span, outline) for span in spread(spans, _RECORDS_INSPECTED)]
    return statistics.median_low(scores) >= weights.LEAST_DATA_SCORE


def _content_weight(spans: Sequence[SiblingSpan], outline: Outline) -> float:
    record_weights = [outline.weight(*span.bounds) for span in spans]
    # One huge record among small ones is a cell of the page's layout.
    most = weights.HEAVIEST_RECORD * statistics.median_low(record_weights)
    return sum(min(weight, most) for weight in record_weights)


def _count_factor(count: int) -> float:
    """The first record only shows the pattern. Of two ways to cut one text, the finer gives the records."""
    factor = (count - 1) / count * math.pow(min(count, weights.LONG_LIST), weights.COUNT_EXPONENT)
    return factor * math.pow(count, weights.LONG_COUNT_EXPONENT)


def _context_factor(spans: Sequence[SiblingSpan], shapes: Shapes) -> float:
    """What the records' contents and their place in the page add to the evidence of the repeat."""
    outline, first = shapes.outline, spans[0].first
    inspected = spread(spans, _RECORDS_INSPECTED)
    data_score = statistics.median_low(_data_score(span, outline) for span in inspected)
    double_share = statistics.fmean(_is_two_records(span, shapes) for span in inspected)
    boilerplate_share = statistics.fmean(outline.in_boilerplate(span.first) for span in inspected)

    factor = data_score * (1 - weights.DOUBLE_RECORD_PENALTY * double_share)
    # Names mislead at times, so they count for less against records that look like data.
    factor *= 1 - (1 - weights.IN_BOILERPLATE_FACTOR * data_score) * boilerplate_share
    if outline.is_beside_main(first):
        factor *= weights.BESIDE_MAIN_FACTOR
    signs = is_named_as_record(first) + _picture_share(inspected, outline) + _price_share(inspected, outline)
    factor *= math.pow(weights.SIGN_FACTOR, signs)
    if first.parent is not spans[-1].first.parent:
        factor *= _several_parents_factor(len(spans), data_score)
    return factor


def _is_prose(span: SiblingSpan, outline: Outline) -> bool:
    """Whether it is paragraphs of sentences, perhaps under a heading, with no link or price that makes a record."""
    first = span.first
    if first.tag not in ("p", *HEADINGS) or not first.first_text or first.first_text.in_link:
        return False
    if any(map(_is_price, _inspected_parts(span, outline))):
        return False
    weight = sum(
        outline.weight(part.start, part.end) for part in span.parts if _is_long_paragraph(part, outline)
    )
    return weight > weights.PROSE_SHARE * outline.weight(*span.bounds)


def _is_long_paragraph(part: Part, outline: Outline) -> bool:
    is_plain = part.tag == "p" and not any(child.is_block for child in part.children)
    return is_plain and len(outline.text_of(part)) > weights.LONGEST_PLAIN_TEXT


def _several_parents_factor(count: int, data_score: float) -> float:
    if data_score >= weights.MENU_DATA_SCORE:
        return weights.SEVERAL_PARENTS_FACTOR
    # A menu of many columns is no more like data for being long.
    return weights.SEVERAL_PARENTS_FACTOR * math.sqrt(min(1, weights.LONG_MENU / count))


def _inspected_parts(span: SiblingSpan, outline: Outline) -> list[Part]:
    start, end = span.bounds
    return outline.parts[start : min(end, start + _PARTS_INSPECTED)]


def _picture_share(spans: Sequence[SiblingSpan], outline: Outline) -> float:
    """The share of the records with pictures of their own. Goods have little text to score by."""
    distinct = set()
    for span in spans:
        distinct.add(
            tuple(picture_key(part) for part in _inspected_parts(span, outline) if part.tag == "img")
        )
    return (len(distinct) - 1) / len(spans)


def _price_share(spans: Sequence[SiblingSpan], outline: Outline) -> float:
    return sum(any(map(_is_price, _inspected_parts(span, outline))) for span in spans) / len(spans)


def _is_price(part: Part) -> bool:
    return 0 < len(part.text) < weights.LONGEST_PRICE and has_price(part.text)


def _data_score(span: SiblingSpan, outline: Outline) -> float:
    """From 0 to 1: how much a record looks like data rather than like a menu or a paragraph."""
    parts = _inspected_parts(span, outline)
    kinds = min(_kinds_of_value(parts, span, outline), len(weights.DATA_SCORE_BY_KINDS) - 1)
    linked_share = outline.linked_weight(*span.bounds) / (outline.weight(*span.bounds) or 1)
    score = weights.DATA_SCORE_BY_KINDS[kinds]
    if kinds < 2 or (kinds == 2 and linked_share > weights.MOSTLY_LINKS_SHARE):
        # A menu's entries are a word or two, and a title is longer.
        longest = max(len(part.text) for part in parts)
        score *= max(weights.SHORT_TITLE_FACTOR, min(1.0, longest / weights.LONG_TITLE))
    links = [(part.path, outline.signatures[part.start]) for part in parts if part.is_link]
    if links:
        # Many links of one kind are a list of their own, and not one record's values.
        variety = min(1.0, 2 * len(set(links)) / len(links))
        return score * (1 - linked_share * (1 - variety))
    # Without a link, a heading and a paragraph are an article's prose.
    return score if span.first.in_link else score * weights.UNLINKED_FACTOR_BY_KINDS[kinds]


def _kinds_of_value(parts: Sequence[Part], span: SiblingSpan, outline: Outline) -> int:
    """The items of an inner list are one kind of value, but each cell of a row is its own."""
    kinds = set()
    for part in parts:
        if outline.weight(part.start, part.start + 1) > 1:
            assert part.parent
            cell = _cell_index(part) if span.first.tag == "tr" and not part.in_link else 0
            kinds.add(
                (part.path, outline.signatures[part.parent.start], outline.signatures[part.start], cell)
            )
    return len(kinds)


def _cell_index(part: Part) -> int:
    return next((above.index for above in part.lineage() if above.tag == "td"), 0)


def _is_two_records(span: SiblingSpan, shapes: Shapes) -> bool:
    """Whether the record's first block comes again in it, perhaps indented by a wrapper."""
    first, *others = span.parts
    if not others or not first.is_block or first.end - first.start < weights.DOUBLE_RECORD_FEWEST_PARTS:
        return False
    template = RecordTemplate([shapes.relative(first)])

    def is_like_first(part: Part) -> bool:
        if part.tag != first.tag:
            return False
        return template.similarity(shapes.relative(part)) >= weights.DOUBLE_RECORD_SIMILARITY

    return any(
        any(map(is_like_first, (other, *other.children[:1]))) for other in others[:_SIBLINGS_INSPECTED]
    )
