"""Reading a request's parameters, and refusing it in words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from wndl_scrapy.manager.store.tables import ALL, HISTORY, VIEWS, Selection

View: TypeAlias = dict[str, Any]
Query: TypeAlias = Mapping[str, str]

LARGEST_ID = 10**15
_PAGE_SIZE = 50
_LARGEST_PAGE = 10_000


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def whole_number(query: Query, name: str, default: int, most: int = LARGEST_ID, least: int = 1) -> int:
    text = query.get(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 18 and least <= int(text) <= most):
        raise RefusalError(400, f"{name} must be a whole number from {least} to {most:,}")
    return int(text)


def given_number(query: Query, name: str, least: int = 1) -> int | None:
    return whole_number(query, name, least, least=least) if query.get(name) else None


def page_size(query: Query) -> int:
    return whole_number(query, "limit", _PAGE_SIZE, _LARGEST_PAGE)


def selection_of(query: Query) -> Selection:
    view = query.get("view") or ALL
    if view not in VIEWS:
        raise RefusalError(400, f"view must be one of {', '.join(VIEWS)}")
    try:
        record = bytes.fromhex(query.get("record", ""))
    except ValueError:
        record = b""
    if view == HISTORY and not record:
        raise RefusalError(400, "A history needs record, which is the _record of a row")
    return Selection(
        view, query.get("q", ""), given_number(query, "run"), given_number(query, "since", 0), record
    )
