"""What is known before any move is learned."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wndl_scrapy.extract.softmealy.separators import spread_back
from wndl_scrapy.learn.softmealy.align import LabelledTokens, spans_of
from wndl_scrapy.learn.softmealy.candidates import ValueStarts
from wndl_scrapy.learn.softmealy.contexts import ContextSearch
from wndl_scrapy.learn.softmealy.locate import TokenSpan
from wndl_scrapy.learn.softmealy.token_table import TokenTable


class NoContextError(Exception):
    """Nothing around a field's values tells them from their neighbours. Its argument is the field."""


@dataclass(frozen=True)
class LearningTask:
    table: TokenTable
    records: Sequence[LabelledTokens]
    # Where each field's values may start, in the user's order of fields.
    candidates: Mapping[str, ValueStarts]
    search: ContextSearch

    def spans(self, name: str) -> list[TokenSpan]:
        return spans_of(name, self.records)

    def attribute(self, name: str) -> str:
        """The attribute that a field's values are in, or "" if they are text."""
        return next(record.spans[name].attribute for record in self.records if name in record.spans)

    def windows(self, name: str, starts: Iterable[int]) -> int:
        """The separators at which a field may begin, to give the values that start at these tokens."""
        separators = self.table.separators
        places = separators.of(starts)
        return spread_back(places, separators.blanks) if self.attribute(name) else self.table.lead_in(places)
