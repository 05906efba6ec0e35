"""Records that are built differently from the rest, such as sponsored cards, but that the page calls the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
    wrappers = [span.first for span in spans]
    for depth in (0, 1):
        records = (
            wrappers if depth == 0 else [part.children[0] for part in wrappers if len(part.children) == 1]
        )
        variants = list(_variants(records, outline)) if len(records) == len(wrappers) else []
        if variants:
            return [
                SiblingSpan(part, part) for part in sorted([*records, *variants], key=lambda part: part.start)
            ]
    return spans


def _variants(records: Sequence[Part], outline: Outline) -> Iterator[Part]:
    sample = sampled(records)
    names = set.intersection(*(set(record.names) for record in sample))
    if not names or not all(record.first_link for record in sample):
        return
    holder = next(part for part in records[0].lineage() if part.contains(records[-1]))
    largest = _LARGEST_VARIANT * max(record.end - record.start for record in records)
    needs_heading = all(_has_heading(record, outline) for record in sample)
    for part in _beside(records, holder, outline):
        is_namesake = part.tag == records[0].tag and part.first_link and names.issubset(part.names)
        if not is_namesake or not part.first_text or part.end - part.start > largest or part.is_hidden:
            continue
        if (not needs_heading or _has_heading(part, outline)) and not _is_set_apart(part, holder, outline):
            yield part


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
