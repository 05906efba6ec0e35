"""Records that are built differently from the rest, such as sponsored cards, but that the page calls the same."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from wndl_scrapy.learn.discover.outline import HEADINGS, TEXT, Outline, Part
from wndl_scrapy.learn.discover.record_similarity import sampled
from wndl_scrapy.learn.discover.segment import SiblingSpan

# A variant is at most this many times as large as the largest record.
_LARGEST_VARIANT = 3


def with_variants(spans: list[SiblingSpan], outline: Outline) -> list[SiblingSpan]:
    """Adds the elements within the list that have all the names that its records share."""
    # A variant may have been taken for the end of the record before it.
    are_elements = 2 * sum(span.is_one_part for span in spans) > len(spans)
    if not are_elements or any(span.first.tag in (TEXT, "tr") for span in spans):
        return spans
    for records in _cells_then_cards([span.first for span in spans]):
        if variants := _variants(records, outline):
            in_order = sorted([*records, *variants], key=lambda part: part.start)
            return [SiblingSpan(part, part) for part in in_order]
    return spans


def _cells_then_cards(cells: list[Part]) -> Iterator[list[Part]]:
    """A grid's cells may differ by their width, while the one card in each is named alike."""
    yield cells
    if all(len(cell.children) == 1 for cell in cells):
        yield [cell.children[0] for cell in cells]


def _variants(records: Sequence[Part], outline: Outline) -> list[Part]:
    sample = sampled(records)
    names = set.intersection(*(set(record.names) for record in sample))
    if not names or not all(record.first_link for record in sample):
        return []
    holder = next(part for part in records[0].lineage() if part.contains(records[-1]))
    is_variant = _test_of_a_variant(sample, names, outline)
    others = filter(is_variant, _beside(records, holder, outline))
    return [part for part in others if not _is_set_apart(part, holder, outline)]


def _test_of_a_variant(records: Sequence[Part], names: set[str], outline: Outline) -> Callable[[Part], bool]:
    """It has the records' names, a link and some text, and a heading if they all do."""
    largest = _LARGEST_VARIANT * max(record.end - record.start for record in records)
    needs_heading = all(_has_heading(record, outline) for record in records)

    def is_variant(part: Part) -> bool:
        if not names.issubset(part.names) or part.end - part.start > largest or part.is_hidden:
            return False
        return bool(part.first_link and part.first_text) and (
            not needs_heading or _has_heading(part, outline)
        )

    return is_variant


def _beside(records: Sequence[Part], holder: Part, outline: Outline) -> Iterator[Part]:
    """The holder's parts that neither hold a record nor lie in one, nor in an earlier part with the same names."""
    around = {above for record in records for above in record.lineage()}
    known, position = set(records), holder.start
    names = set(records[0].names)
    while position < holder.end:
        part = outline.parts[position]
        is_other = part not in around and part.tag == records[0].tag and not names.isdisjoint(part.names)
        if is_other:
            yield part
        position = part.end if is_other or part in known else position + 1


def _has_heading(part: Part, outline: Outline) -> bool:
    return any(inner.tag in HEADINGS for inner in outline.parts[part.start : part.end])


def _is_set_apart(part: Part, holder: Part, outline: Outline) -> bool:
    """Whether it is in a box of its own within the list, such as one of related goods."""
    assert part.parent
    between = takewhile(lambda above: above is not holder, part.parent.lineage())
    return any(map(outline.is_marked_as_boilerplate, between))
