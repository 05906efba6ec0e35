"""Rows on a terminal. What a page says is shown as text, never as markup or as a control sequence."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from wndl_scrapy.phrases import shortened
from wndl_scrapy.web.json_text import dump_json

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LONGEST_CELL = 200


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Table:
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=False)
    for column in columns:
        shown.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        shown.add_row(*(_cell(row.get(column)) for column in columns))
    return shown


def _cell(value: object) -> Text:
    if value is None:
        return Text("null", style="dim")
    text = value if isinstance(value, str) else dump_json(value, default=str)
    return Text(printable(shortened(text, _LONGEST_CELL)))
