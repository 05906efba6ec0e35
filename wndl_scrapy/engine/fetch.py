"""What the engine asks its host to fetch, and the outcomes that it takes back. Outcomes are plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

from wndl_scrapy.engine.rows import PageRef
from wndl_scrapy.engine.verdicts.profile import PageProfile
from wndl_scrapy.extract.rule import Coverage, Plain, ReadOptions, plain
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.plan.model import Hop, shown
from wndl_scrapy.web.request import HttpRequest


class PrivateHeader(NamedTuple):
    """A header that may go to one origin only, on every redirect too."""

    origin: str
    name: str
    value: str


@dataclass(frozen=True, slots=True, eq=False)
class Fetch:
    """A request that the host must make, and answer with exactly one outcome."""

    # The engine counts from 1. A wrapper's own fetches have negative ids.
    id: int
    # The number of the input row, from 0. Each has a cookie jar of its own.
    input_index: int
    hop: Hop
    request: HttpRequest
    private_headers: tuple[PrivateHeader, ...] = field(repr=False)
    # How the rules of the node should read the page.
    read_options: ReadOptions
    # The variables of the first row that needed it.
    values: Mapping[str, Any] = field(repr=False)
    # The page that it leaves, if any.
    source: PageRef | None
    # Whether the script or an input chose its host, and not a page.
    is_written: bool
    # The origins of this input row's entrances.
    entrances: tuple[str, ...]
    # Above 0, a list is being checked or read again. The request was made before, but has an outcome of its own.
    reading: int = 0
    # Above 0, the engine did not take the last answer, or is signing in again. Only the site may answer this.
    attempt: int = 0
    # How often the page has been refused. The host waits longer after each time.
    refusals: int = 0
    # The server may move a cursor when it gets this request, so making it twice could skip a page.
    moves_cursor: bool = False
    # Its place in a chain of next pages, from 1.
    page_number: int = 1

    @property
    def depth(self) -> int:
        return self.source.depth + 1 if self.source else 0

    @property
    def is_next_page(self) -> bool:
        return self.page_number > 1

    @property
    def bindings(self) -> dict[str, Plain]:
        """The variables as plain data, under their names in the script, without the engine's own."""
        return {name: plain(value) for variable, value in self.values.items() if (name := shown(variable))}


@dataclass(frozen=True, slots=True)
class Extracted:
    """What the node's rules found on a page. The page itself is not kept."""

    page: PageRef
    # Equal for two fetches that ended at the same page and found the same records.
    identity: bytes
    records: Sequence[Record]
    # The page matches an <Empty>.
    says_empty: bool
    # How many records the node's list has here, and how many the page says that it has in all.
    size: int = 0
    total: float | None = None
    # A message for each value that is null because it could not be converted.
    misreads: tuple[str, ...] = ()
    has_guessed_charset: bool = False
    # Where there is a snapshot to tell: the next-page fields that are null though the list goes on.
    missed_links: tuple[str, ...] = ()
    # Likewise, those that select another link than the page's own next link.
    strayed_links: tuple[str, ...] = ()
    # The browser stopped at its Render's Max, so the page may have more.
    has_reached_max: bool = False
    # The length of a JSON response's list. An offset counts its members, even those that give no record.
    members: int | None = None
    # Which fields matched. It leaves out those that earlier pages have already shown to work.
    coverage: tuple[Coverage, ...] = ()
    # For a page with no record, the fields that may still lead to a next page.
    onward: Record | None = None
    # How the page says that its list goes on, in the summary's words, where that is in question.
    sign_of_more: str | None = None
    # The host had to make the request more than once.
    was_retried: bool = False
    # What the page is like. A page that is plainly like the node's others needs none.
    profile: PageProfile | None = None
    # The engine has accepted it. A stored outcome is evidence for other pages, and is not judged again.
    is_judged: bool = False


@dataclass(frozen=True, slots=True)
class Gone:
    """The server says that there is no such page."""

    status: int


class FailureKind(Enum):
    """Why a fetch failed. Code decides by this, and never by the wording of a reason."""

    # The server answered with a status that is neither a page nor a dead link.
    HTTP_STATUS = auto()
    # A page came, but not the one that was asked for: it lacks an Expect, or it is an API's error.
    REFUSED = auto()
    # A page came, but it is malformed or past a limit.
    UNREADABLE = auto()
    # The body ended before it was whole.
    CUT_SHORT = auto()
    # Redirects or refreshes did not end.
    REDIRECT_LOOP = auto()
    # No answer came: the download or the browser failed, or timed out.
    NO_ANSWER = auto()
    # Our own side forbade or dropped the request: robots.txt, the address guard, a setting or a component.
    BLOCKED = auto()
    # The request was not made, because a sample is full.
    LEFT_OUT = auto()
    # The request was not made, because something that it depends on is missing.
    NOT_TRIED = auto()
    # Only the reason is known, as for a failure that a snapshot stored.
    UNKNOWN = auto()


class RefusalSign(Enum):
    """What shows that a page is not the answer to its request."""

    CUT_SHORT = auto()
    ONLY_ACCEPTED = auto()
    CHALLENGE = auto()
    LACKS_EXPECT = auto()
    # A sign-in page, or an API's error about its token.
    NO_SESSION = auto()
    API_ERROR = auto()
    # It has a record, but is plainly another page.
    OTHER_PAGE = auto()
    # It has no record, and nothing shows that this is right.
    UNEXPLAINED = auto()


@dataclass(frozen=True, slots=True)
class Failed:
    """The fetch gave no usable page. The engine asks again only if there is a `sign`."""

    # For the user to read.
    reason: str
    kind: FailureKind
    # The response's status, where the kind is HTTP_STATUS.
    status: int | None = None
    sign: RefusalSign | None = None
    # The line to write if the page is right after all.
    remedy: str | None = None


Outcome: TypeAlias = Extracted | Gone | Failed
