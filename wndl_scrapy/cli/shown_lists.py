"""Discovered lists on a terminal: the first rows of each, and its rule."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import click
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from wndl_scrapy.cli.table import printable, table
from wndl_scrapy.learn.discover import Candidate, DiscoveredRecord, NextPage
from wndl_scrapy.learn.discover.site import ProvedScript
from wndl_scrapy.phrases import counted

_ROWS_SHOWN = 5
_NARROWEST_COLUMN = 14
# The width that each record needs in a table that is turned on its side.
_RECORD_WIDTH = 40
_GUTTER = 3


class ShownList(NamedTuple):
    rule: str
    columns: Sequence[str]
    records: Sequence[DiscoveredRecord]

    @classmethod
    def of_candidate(cls, candidate: Candidate) -> ShownList:
        return cls(candidate.rule, candidate.columns, candidate.records)

    @classmethod
    def of_script(cls, proved: ProvedScript) -> ShownList:
        """A row may come from JSON or from two pages, so its text is that of its values."""
        texts = (" ".join(str(value) for value in row.values() if value) for row in proved.rows)
        return cls(proved.rule, proved.columns, list(map(DiscoveredRecord, texts, proved.rows)))


def print_lists(lists: list[ShownList], first_number: int, next_page: NextPage | None) -> None:
    for number, candidate in enumerate(lists, first_number):
        _print_candidate(number, candidate)
    click.echo(f"Next page: {printable(next_page.url) if next_page else 'none found'}")


def _print_candidate(number: int, candidate: ShownList) -> None:
    console = Console()
    columns, records = candidate.columns, candidate.records
    heading = f"Candidate {number}: {counted(len(records), 'record')}, {counted(len(columns), 'column')}"
    console.print(Text(heading, style="bold"), end="\n\n")
    if len(columns) * _NARROWEST_COLUMN <= console.width:
        shown = records[:_ROWS_SHOWN]
        preview = table(columns, [record.values for record in shown])
    else:
        shown = records[: max(1, console.width // _RECORD_WIDTH)]
        preview = _sideways_table(columns, shown)
    _fit_to_width(preview, console.width)
    console.print(preview)
    if len(records) > len(shown):
        console.print(Text(f"… and {len(records) - len(shown):,} more", style="dim"))
    # The console would wrap the rule's lines.
    click.echo(f"\n{candidate.rule}")


def _sideways_table(columns: Sequence[str], records: Sequence[DiscoveredRecord]) -> Table:
    """A row for each column, for records that are too wide to read otherwise."""
    by_heading = {f"record {number}": record for number, record in enumerate(records, 1)}
    rows = []
    for column in columns:
        values = {heading: record.values[column] for heading, record in by_heading.items()}
        rows.append({"column": column, **values})
    return table(["column", *by_heading], rows)


def _fit_to_width(preview: Table, width: int) -> None:
    """Short columns keep their width. The long ones share the rest, and their values are cut short."""
    left = width - _GUTTER * (len(preview.columns) - 1)
    for done, column in enumerate(sorted(preview.columns, key=_full_width)):
        share = left // (len(preview.columns) - done)
        column.width = max(1, min(_full_width(column), share))
        column.no_wrap = True
        column.overflow = "ellipsis"
        left -= column.width


def _full_width(column: Column) -> int:
    return max(cell_len(str(cell)) for cell in (column.header, *column.cells))
