"""Noticing that a next page has nothing new, as when a site answers every later number with its last page."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from wndl_scrapy.engine.rows import FieldSummary, digest, summarize_fields
from wndl_scrapy.engine.spill import SpillSet
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.language.model import Node

# Equal pages with no data prove little, but a site that repeats its last page must not keep a run going.
_MOST_EQUAL_PAGES_WITHOUT_DATA = 20


class RepeatDetector:
    """Remembers the contents of one chain's pages."""

    def __init__(self, node: Node, counts: SpillSet) -> None:
        self._node = node
        self._counts = counts
        # Some page had an earlier one's data, and counted as new only because its links differed.
        self.has_repeated_data = False

    def is_repeat(self, records: Sequence[Record], link_fields: Collection[int]) -> bool:
        """`link_fields` are the indexes of the fields that lead to the next page."""
        compared = self._compared_fields(records, link_fields)
        if self._has_data_field(compared):
            if self._count(compared) > 1:
                return True
            self._check_data_alone(compared, link_fields)
            return False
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

    def _check_data_alone(self, compared: Mapping[int, FieldSummary], link_fields: Collection[int]) -> None:
        data = {n: summary for n, summary in compared.items() if n not in link_fields}
        if len(data) < len(compared) and _has_a_value(data) and self._count(("data alone", data)) > 1:
            self.has_repeated_data = True

    def _count(self, page: object) -> int:
        """How often these contents have come, this time included."""
        key = digest(page)
        times = (self._counts.get(key) or 0) + 1
        self._counts.set(key, times)
        return times


def _has_a_value(summaries: Mapping[int, FieldSummary]) -> bool:
    return any(summary.has_a_value for summary in summaries.values())
