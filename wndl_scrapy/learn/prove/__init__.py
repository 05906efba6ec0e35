"""The last step of discovery, learning and recording: proving a rule before it is written.

A rule is tried on every page that there is, and gives way to a refitted one that reads them better. It then gets
what those pages support: `conversions`, `Optional`, one of the `keys`, one of the `totals`, and an `empty` message.
`sample` chooses further pages to try it on.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.heuristics.former_prices import says_former
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.language.write import Attributes, FieldSpec
from wndl_scrapy.learn.prove.conversions import conversion_for
from wndl_scrapy.learn.prove.empty import empty_selector
from wndl_scrapy.learn.prove.keys import key_column
from wndl_scrapy.learn.prove.rule_spec import Row, RuleSpec
from wndl_scrapy.learn.prove.totals import total_of
from wndl_scrapy.phrases import counted
from wndl_scrapy.web.page import Page

__all__ = ["ColumnFill", "Proof", "Refit", "RuleSpec", "prove"]

# Gives other rules that may read the pages better.
Refit: TypeAlias = Callable[[Sequence[Page]], Iterable[RuleSpec]]

# A field that fewer records have may be missing from a whole run, and be right.
_LEAST_REQUIRED_FILL = 0.9
# A column has a type if this share of its values has it. Words are no type, since any text may be one.
_SHARE_OF_ONE_TYPE = 0.8
_TYPES = (ValueType.PRICE, ValueType.DATE, ValueType.ADDRESS, ValueType.NUMBER)


class ColumnFill(NamedTuple):
    name: str
    # The records that have a value, out of all.
    filled: int
    total: int


@dataclass(frozen=True)
class Proof:
    """A rule as it should be written, and what it gave on the pages that it was tried on."""

    rule: RuleSpec
    rows: tuple[Row, ...]
    page_count: int
    # The column for a <Key>, and the attributes of a <Total> and an <Empty>.
    key: str | None = None
    total: Attributes | None = None
    empty: Attributes | None = None
    # The reasons to look at the rows before trusting the rule.
    doubts: tuple[str, ...] = ()

    @property
    def fills(self) -> list[ColumnFill]:
        return [_fill(field.name, self.rows) for field in self.rule.columns]

    def report(self, node: str = "") -> list[str]:
        """The lines that tell a user what was tried, and each column's fill."""
        tried = f"on {counted(self.page_count, 'page')}: {counted(len(self.rows), 'record')}."
        lines = [f"Tried node {node} {tried}" if node else f"Tried {tried}"]
        width = max((len(field.name) for field in self.rule.columns), default=0)
        for field, fill in zip(self.rule.columns, self.fills, strict=True):
            remarks = "".join(f", {remark}" for remark in self._remarks(field))
            lines.append(f"  {field.name:{width}}  {fill.filled:,} of {fill.total:,}{remarks}")
        return lines + [f"  note: {doubt}" for doubt in self.doubts]

    def _remarks(self, field: FieldSpec) -> Iterator[str]:
        attributes = dict(field.attributes)
        if "As" in attributes:
            yield attributes["As"].lower()
        if field.is_optional:
            yield "optional"
        if field.name == self.key:
            yield "key"


def prove(
    rule: RuleSpec,
    pages: Sequence[Page],
    *,
    refit: Refit | None = None,
    empty_pages: Sequence[Page] = (),
    is_whole_list: bool = False,
    converts: bool = True,
) -> Proof:
    """`pages` are all that there are of the rule's kind, and `empty_pages` those that rightly have no record.

    `is_whole_list`: the pages are one list, from its first page to its last. `converts`: fields may get an `As`.
    """
    if refit:
        rule = max([rule, *refit(pages)], key=lambda rival: _merit(rival, pages))
    rows, good_pages = _rows(rule, pages), list(filter(rule.rows, pages))
    total = total_of(rule, pages, len(set(map(repr, rows))), is_whole_list=is_whole_list)
    doubts = list(_doubts(rule, len(pages) - len(good_pages), rows))
    if total and is_whole_list and total.number > len(rows):
        doubts.append(
            f"the page states {counted(total.number, 'record')}, but no next page leads to the rest"
        )
    finished, finished_rows = _finished(rule, pages, rows, converts)
    return Proof(
        finished,
        tuple(finished_rows),
        len(pages),
        key=key_column(_columns_only(rule, rows)) if rule.records else None,
        total=total.selector if total else None,
        empty=empty_selector([page for page in empty_pages if not rule.rows(page)], good_pages),
        doubts=tuple(doubts),
    )


def _rows(rule: RuleSpec, pages: Sequence[Page]) -> list[Row]:
    return [row for page in pages for row in rule.rows(page)]


def _columns_only(rule: RuleSpec, rows: Sequence[Row]) -> list[Row]:
    names = [field.name for field in rule.columns]
    return [{name: row[name] for name in names} for row in rows]


def _values(name: str, rows: Sequence[Row]) -> list[Plain]:
    return [row[name] for row in rows if not is_blank(row[name])]


def _fill(name: str, rows: Sequence[Row]) -> ColumnFill:
    return ColumnFill(name, len(_values(name, rows)), len(rows))


def _merit(rule: RuleSpec, pages: Sequence[Page]) -> tuple[int, int, int]:
    """The most records, then the fewest values of a wrong type, then the most values."""
    rows = _rows(rule, pages)
    columns = [_values(field.name, rows) for field in rule.columns]
    return len(rows), -sum(map(_misfit_count, columns)), sum(map(len, columns))


def _misfit_count(values: Sequence[Plain]) -> int:
    """How many values are not of the type that the column plainly has."""
    for kind, count in Counter(map(kind_of, values)).most_common(1):
        are_codes = kind is ValueType.NUMBER and any(map(str.isalpha, str(values[0])))
        if kind in _TYPES and not are_codes and count >= _SHARE_OF_ONE_TYPE * len(values):
            return len(values) - count
    return 0


def _finished(
    rule: RuleSpec, pages: Sequence[Page], rows: Sequence[Row], converts: bool
) -> tuple[RuleSpec, list[Row]]:
    """The rule with `As` and `Optional`, and its rows. A conversion that loses a value is taken back."""
    plain = tuple(_with_optional(field, rows) for field in rule.fields)
    typed = replace(
        rule, fields=tuple(_with_conversion(field, rows) for field in plain) if converts else plain
    )
    typed_rows = _rows(typed, pages)
    lossless = tuple(
        field if _fill(field.name, typed_rows).filled == _fill(field.name, rows).filled else as_text
        for field, as_text in zip(typed.fields, plain, strict=True)
    )
    if lossless == typed.fields:
        return typed, typed_rows
    finished = replace(rule, fields=lossless)
    return finished, _rows(finished, pages)


def _with_optional(field: FieldSpec, rows: Sequence[Row]) -> FieldSpec:
    """A column that is null throughout stays required, so that a run names it."""
    _, filled, total = _fill(field.name, rows)
    # A sale ends for all its goods at once.
    is_rare = 0 < filled < _LEAST_REQUIRED_FILL * total or (says_former(field.name) and "price" in field.name)
    return replace(field, is_optional=True) if is_rare else field


def _with_conversion(field: FieldSpec, rows: Sequence[Row]) -> FieldSpec:
    if field.is_edge or "As" in dict(field.attributes):
        return field
    conversion = conversion_for(field.name, _values(field.name, rows))
    return replace(field, attributes=(*field.attributes, *conversion))


def _doubts(rule: RuleSpec, pages_without_records: int, rows: Sequence[Row]) -> Iterator[str]:
    if pages_without_records:
        yield f"the rule finds no record on {counted(pages_without_records, 'page')}"
    for field in rule.columns if rows else ():
        values = _values(field.name, rows)
        if not values:
            yield f"the column {field.name} is null in every record"
        elif misfits := _misfit_count(values):
            yield f"the column {field.name} has {counted(misfits, 'value')} of another kind than the rest"
