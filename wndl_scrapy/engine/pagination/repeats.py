"""Noticing that a next page has nothing new, as when a site answers every later number with its last page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from wndl_scrapy.engine.pagination.list_page import ListPage
from wndl_scrapy.engine.rows import FieldSummary, digest, summarize_fields
from wndl_scrapy.engine.spill import SpillSet
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.language.model import Node

# Equal pages with no data prove little, but a site that repeats its last page must not keep a run going.
_MOST_EQUAL_PAGES_WITHOUT_DATA = 20
# The share of a repeated last page that may be adverts.
_MOST_ADVERTS = 0.5
_MOST_ADVERTS_BESIDE_PINNED = 0.25
_LONGEST_COMPARED_PAGE = 1000
# So many equal records show that it is the same page even if the paths of their links have changed.
_FEWEST_FOR_NEW_PATHS = 4

_PARAMETER = -1
# A link field's index, the place in the address's path or _PARAMETER, and the text there.
_LinkPart = tuple[int, int, str]


class RepeatDetector:
    """Remembers the contents of one chain's pages."""

    def __init__(self, node: Node, counts: SpillSet) -> None:
        self._node = node
        self._counts = counts

    def is_repeat(self, page: ListPage, link_fields: Collection[int]) -> bool:
        """`link_fields` are the indexes of the fields that lead to the next page."""
        if page.has_data and len(self._node.rule_set.groups) == 1 and not page.is_joined_to_a_pager:
            # The usual page has been hashed already.
            return self._count(page.marks.tobytes()) > 1
        compared = self._compared_fields(page.outcome.records, link_fields)
        if self._has_data_field(compared):
            return self._count(compared) > 1
        return _has_a_value(compared) and self._count(compared) > _MOST_EQUAL_PAGES_WITHOUT_DATA

    def _compared_fields(
        self, records: Sequence[Record], link_fields: Collection[int]
    ) -> dict[int, FieldSummary]:
        """Leaves out what may differ between two copies of a page: its address, its headers and its next link."""
        fields = self._node.rule_set.fields
        compared = {}
        for n, summary in enumerate(summarize_fields(records)):
            is_next_link = n in link_fields and summary.is_uniform
            if not (is_next_link or fields[n].is_response_metadata):
                compared[n] = summary
        return compared

    def _has_data_field(self, indexes: Collection[int]) -> bool:
        names = self._node.rule_set.names
        return any(not self._node.fields[names[n]].is_edge for n in indexes)

    def _count(self, page: object) -> int:
        """How often these contents have come, this time included."""
        key = digest(page)
        times = (self._counts.get(key) or 0) + 1
        self._counts.set(key, times)
        return times


def _has_a_value(summaries: Mapping[int, FieldSummary]) -> bool:
    return any(summary.has_a_value for summary in summaries.values())


def is_copy(page: ListPage, earlier: ListPage) -> bool:
    """Whether the page has an earlier one's records, though perhaps under fresh links."""
    if not page.has_data or page.data_marks != earlier.data_marks:
        return False
    if len(page) == 1:
        # Where links lead all over a site, two of its pages may well have one title.
        return page.marks == earlier.marks and not page.is_joined_to_a_pager
    return page.marks == earlier.marks or len(kept_records(earlier, page)) == len(page)


def lasting_part(before: ListPage, page: ListPage, first: ListPage) -> frozenset[int]:
    """The records that a page keeps of the one before, if the rest is so little that it may be an advert."""
    if not page.has_data or len(page) != len(before) or (len(page) == 1 and page.is_joined_to_a_pager):
        return frozenset()
    if set(page.data_marks).isdisjoint(before.data_marks):
        return frozenset()
    kept = kept_records(before, page)
    # What the first page had as well may be pinned to every page, beside a few real records.
    share = _MOST_ADVERTS if kept.isdisjoint(first.data_marks) else _MOST_ADVERTS_BESIDE_PINNED
    return kept if len(page) - len(kept) <= share * len(page) else frozenset()


def kept_records(before: ListPage, page: ListPage) -> frozenset[int]:
    """The data marks of the records that both pages have once, if what their links share still tells them apart."""
    if max(len(before), len(page)) > _LONGEST_COMPARED_PAGE:
        return frozenset()
    old, new = _links_by_data(before), _links_by_data(page)
    common = old.keys() & new.keys()
    return frozenset(common if _are_the_same_links([(old[mark], new[mark]) for mark in common]) else ())


def _are_the_same_links(common: list[tuple[frozenset[_LinkPart], frozenset[_LinkPart]]]) -> bool:
    """`common` has each record's links on the two pages."""
    changed = [old ^ new for old, new in common if old != new]
    if not changed:
        return True
    shared = {old & new for old, new in common}
    is_in_parameters = all(place == _PARAMETER for parts in changed for _, place, _ in parts)
    if len(common) == 1:
        # With no other record to go by, only one parameter may differ, and another must agree.
        has_shared_parameter = any(place == _PARAMETER for _, place, _ in shared.pop())
        is_fresh = is_in_parameters and has_shared_parameter and len(changed[0]) <= 2
    else:
        is_fresh = len(shared) == len(common) and (is_in_parameters or len(common) >= _FEWEST_FOR_NEW_PATHS)
    return is_fresh


def _links_by_data(page: ListPage) -> dict[int, frozenset[_LinkPart]]:
    columns = page.columns(list(page.entries()))
    links = {n: column.links for n, column in columns.items() if column.links is not None}
    counts = Counter(page.data_marks)
    return {
        mark: frozenset(part for n, column in links.items() for part in _parts(n, column[position] or ""))
        for position, mark in enumerate(page.data_marks)
        if counts[mark] == 1
    }


def _parts(field: int, link: str) -> Iterator[_LinkPart]:
    path, _, query = link.partition("?")
    yield from ((field, n, segment) for n, segment in enumerate(path.split("/")))
    yield from ((field, _PARAMETER, parameter) for parameter in query.split("&") if parameter)
