"""What the engine asks its host to fetch, and the outcomes that it takes back. Outcomes are plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from wndl_scrapy.engine.plan import Hop, shown
from wndl_scrapy.engine.rows import Whereabouts, comparable, digest
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.passes import Record
from wndl_scrapy.extract.rule import Plain, Wants, plain
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest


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
    # The number of the input row, and so of the cookie jar.
    jar: int
    hop: Hop
    request: HttpRequest
    private_headers: tuple[PrivateHeader, ...] = field(repr=False)
    wants: Wants
    # The variables of the first row that needed it.
    values: Mapping[str, Any] = field(repr=False)
    # The page that it leaves, if any.
    source: Whereabouts | None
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
class Read:
    page: Whereabouts
    # Equal for two fetches that ended at the same page and found the same records.
    identity: bytes
    records: list[Record]
    says_empty: bool


@dataclass(frozen=True, slots=True)
class Gone:
    """The server says that there is no such page."""

    status: int


@dataclass(frozen=True, slots=True)
class Failed:
    reason: str


Outcome: TypeAlias = Read | Gone | Failed


def read_page(fetch: Fetch, page: Page, *, was_redirected: bool = False) -> Read | Failed:
    """Runs the rules of the fetch's node."""
    node = fetch.hop.node
    try:
        records = node.passes.read(page, fetch.wants)
        says_empty = node.passes.says_empty(page)
        whereabouts = Whereabouts(page.url, page.base, page.charset, fetch.depth)
    except PageError as error:
        return Failed(str(error))
    final = ("GET", page.url, b"") if was_redirected else fetch.request[:3]
    contents = [[comparable(value) for value in record.values] for record in records]
    return Read(whereabouts, digest((node.name, final, contents)), records, says_empty)
