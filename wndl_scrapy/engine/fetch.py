"""What the engine asks its host to fetch, and the outcomes that it takes back. Outcomes are plain data."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from wndl_scrapy.engine.rows import PageRef, contents, digest
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.packed import packed
from wndl_scrapy.extract.rule import Plain, ReadOptions, Unreadable, plain
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.extract.selector import holds, root_of
from wndl_scrapy.extract.selector_rule import FieldReader
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.model import Hop, shown
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_ERROR_KEY = re.compile(r"errors?|error_?(?:message|msg)|exception|fault", re.IGNORECASE)


class PrivateHeader(NamedTuple):
    """A header that may go to one origin only, on every redirect too."""

    origin: str
    name: str
    value: str


class Asked(NamedTuple):
    """A request, with all that makes it distinct."""

    request: HttpRequest
    private_headers: tuple[PrivateHeader, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Fetch:
    id: int
    # The number of the input row, from 0. Each has a cookie jar of its own.
    input_index: int
    hop: Hop
    request: HttpRequest
    private_headers: tuple[PrivateHeader, ...] = field(repr=False)
    wants: ReadOptions
    # The variables of the first row that needed it.
    values: Mapping[str, Any] = field(repr=False)
    # The page that it leaves, if any.
    source: PageRef | None
    # Whether the script or an input chose its host, and not a page.
    is_written: bool
    # The origins of this input row's entrances.
    entrances: tuple[str, ...]

    @property
    def depth(self) -> int:
        return self.source.depth + 1 if self.source else 0

    @property
    def bindings(self) -> dict[str, Plain]:
        return {name: plain(value) for variable, value in self.values.items() if (name := shown(variable))}


@dataclass(frozen=True, slots=True)
class Extracted:
    page: PageRef
    # Equal for two fetches that ended at the same page and found the same records.
    identity: bytes
    records: Sequence[Record]
    says_empty: bool
    # How many records the node's list has here, and how many the page says that it has in all.
    size: int = 0
    total: float | None = None
    # The values that stand as null because they could not be converted.
    misreads: tuple[str, ...] = ()
    has_guessed_charset: bool = False
    # The next-page fields that are null though the page goes on, where a snapshot tells.
    missed_links: tuple[str, ...] = ()
    # Those that pass over the page's next link.
    strayed_links: tuple[str, ...] = ()
    # The browser stopped at its Render's Max, so the page may have more.
    has_reached_max: bool = False
    # The length of a JSON response's list, which an offset goes by: a member of nulls is no record.
    members: int | None = None


@dataclass(frozen=True, slots=True)
class Gone:
    """The server says that there is no such page."""

    status: int


@dataclass(frozen=True, slots=True)
class Failed:
    reason: str


Outcome: TypeAlias = Extracted | Gone | Failed


def read_page(fetch: Fetch, page: Page, *, was_redirected: bool = False) -> Extracted | Failed:
    """Runs the rules of the fetch's node."""
    node = fetch.hop.node
    try:
        says_empty = node.passes.says_empty(page)
        for expected in () if says_empty else node.expects:
            if not holds(expected, page):
                return Failed(f"the page at {page.url} lacks the expected {expected.source}")
        records = node.passes.read(page, fetch.wants)
        members = node.passes.members(page)
        is_next_page = fetch.hop.edge.source == node.name
        if is_next_page and not (records or members or says_empty) and (complaint := _complaint(page)):
            remedy = "if that only ends the list, give the rule an <Empty> for it"
            return Failed(f"the next page has no record, and says {complaint}; {remedy}")
        total = (
            FieldReader(node.total, page, PageValues(page), ReadOptions()).value(root_of(page))
            if node.total
            else None
        )
        whereabouts = PageRef(page.url, page.base, page.charset, fetch.depth)
    except PageError as error:
        return Failed(str(error))
    records, misreads = _settled(node, records) if node.passes.converts else (records, [])
    if node.total and records and not isinstance(total, int | float) and fetch.hop.edge.source != node.name:
        misreads.append(f"the Total {total or 'is not on the page'}")
    final = ("GET", page.url, b"") if was_redirected else fetch.request[:3]
    identity = digest((node.name, final, len(records), [column.digest for column in contents(records)]))
    stated = total if isinstance(total, int | float) else None
    return Extracted(
        whereabouts,
        identity,
        records,
        says_empty,
        node.passes.size(records),
        stated,
        tuple(misreads),
        page.has_guessed_charset,
        members=members,
    )


def _complaint(page: Page) -> str | None:
    """Many APIs answer 200 to a request that they refuse, and that is no end of a list."""
    answer = page.json if page.is_json else None
    for key, value in answer.items() if isinstance(answer, dict) else ():
        is_refusal = value is False if key in ("ok", "success") else value and _ERROR_KEY.fullmatch(key)
        if is_refusal or (key == "status" and value in ("error", "fail")):
            return json.dumps({key: value})[:200]
    return None


def _settled(node: Node, records: Sequence[Record]) -> tuple[Sequence[Record], list[str]]:
    """The records with null for each unreadable value, and what was wrong with those."""
    misreads = {
        (record.findings[n], n): f"the field {node.passes.names[n]}: {value}"
        for record in records
        for n, value in enumerate(record.values)
        if isinstance(value, Unreadable)
    }
    if misreads:
        records = packed(
            record._replace(values=tuple(None if isinstance(v, Unreadable) else v for v in record.values))
            for record in records
        )
    return records, list(misreads.values())
