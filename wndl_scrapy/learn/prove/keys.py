"""The column that tells one record from another."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import parse_qsl, urlsplit

from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.heuristics.credentials import is_token_name, looks_generated
from wndl_scrapy.heuristics.page_purpose import is_cache_buster_name, is_key_name
from wndl_scrapy.learn.prove.rule_spec import Row

_FEWEST_ROWS = 3
_LINK_NAMES = ("url", "link", "href")


def key_column(rows: Sequence[Row]) -> str | None:
    """The record's own link, or else an id. A title is no key, as two records may come to share it."""
    if len(rows) < _FEWEST_ROWS:
        return None
    links = [name for name in _LINK_NAMES if name in rows[0]]
    # A plain `id` before `order_id`, which may be another record's.
    ids = sorted(filter(is_key_name, rows[0]), key=len)
    return next((name for name in (*links, *ids) if _identifies(name, rows)), None)


def _identifies(name: str, rows: Sequence[Row]) -> bool:
    """A record that comes twice, as a pinned one does, has the same values both times."""
    by_key: dict[Plain, Row] = {}
    for row in rows:
        value = row[name]
        if not isinstance(value, str | int) or _is_of_one_visit(value):
            return False
        if by_key.setdefault(value, row) != row:
            return False
    return 2 * len(by_key) > len(rows) and not _is_a_rank(name, list(by_key))


def _is_a_rank(name: str, values: Sequence[Plain]) -> bool:
    """A list that counts its records from 1 gives them other numbers when it changes."""
    return name != "id" and [str(value) for value in values] == [str(n + 1) for n in range(len(values))]


def _is_of_one_visit(value: str | int) -> bool:
    """Whether it is an address with a token or a time in it, which the next run will see changed."""
    if not isinstance(value, str) or not value.startswith("http"):
        return False
    for name, given in parse_qsl(urlsplit(value).query):
        if is_cache_buster_name(name) or is_token_name(name):
            return True
        if looks_generated(given) and not is_key_name(name):
            return True
    return False
