"""What a browser asked for and got, and the pages that it arrived at."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from wndl_scrapy.errors import PageError
from wndl_scrapy.record.capture.request_params import last_key
from wndl_scrapy.record.infer.json_records import by_json, outside_lists
from wndl_scrapy.web.address import resolve, without_fragment
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_REDIRECTS = (301, 302, 303, 307, 308)
_NOT_MODIFIED = 304
# The executor follows a refresh this quick by itself.
_REFRESH_SECONDS = 1


class RequestRole(Enum):
    PAGE = auto()
    FRAME = auto()
    # A script asked for it.
    DATA = auto()
    # A file of scripts. It is only searched for keys that the site gives to everyone.
    SCRIPT = auto()


@dataclass(frozen=True, eq=False)
class HttpExchange:
    request: HttpRequest
    # The request's, by lower-case name. The response's are the page's.
    headers: Mapping[str, str]
    status: int
    page: Page
    role: RequestRole
    # The page as its scripts left it, where a browser could be asked.
    shown: Page | None = None
    # What had been typed into password boxes, where a browser could be asked.
    passwords: frozenset[str] = field(default=frozenset(), repr=False)


@dataclass(frozen=True, eq=False)
class Arrival:
    """A request, and the page that it led to after any redirects."""

    # The last exchange's place in the traffic.
    number: int
    request: HttpRequest
    headers: Mapping[str, str]
    page: Page
    role: RequestRole
    shown: Page | None
    passwords: frozenset[str] = field(repr=False)
    # Where in a JSON response the page was, if it came in one.
    within: str | None = None
    # A redirect on the way set a cookie.
    was_marked: bool = False
    # The files of scripts that had been loaded by then.
    scripts: tuple[bytes, ...] = field(default=(), repr=False)

    @property
    def changes_state(self) -> bool:
        return self.role is not RequestRole.DATA and (self.request.method != "GET" or self.was_marked)


def joined_headers(listed: Iterable[Mapping[str, object]]) -> dict[str, str]:
    """By lower-case name, from the list that HAR files and Chromium both give."""
    headers: dict[str, str] = {}
    for header in listed:
        name, value = str(header["name"]).lower(), str(header.get("value", ""))
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def is_text(content_type: str) -> bool:
    """Whether rules could read a response of this type."""
    kind = content_type.partition(";")[0].strip().lower()
    if kind.startswith("image/") or "manifest" in kind:
        return False
    return kind in ("", "text/plain") or kind.endswith(("html", "json", "xml"))


def arrivals(traffic: Sequence[HttpExchange]) -> list[Arrival]:
    """Failed requests are left out, and so are pages that cannot be read."""
    found: list[Arrival] = []
    under_way: dict[str, Arrival] = {}
    cached: dict[str, Page] = {}
    scripts: dict[str, bytes] = {}
    for number, exchange in enumerate(traffic):
        request, page = exchange.request, exchange.page
        if exchange.role is RequestRole.SCRIPT:
            scripts[request.url] = page.body or scripts.get(request.url, b"")
            continue
        if request.method == "GET" and not page.body and exchange.status in (200, _NOT_MODIFIED):
            page = cached.get(request.url, page)
        arrival = Arrival(
            number, request, exchange.headers, page, exchange.role, exchange.shown, exchange.passwords
        )
        if start := under_way.pop(request.url, None):
            arrival = replace(start, number=number, page=page, shown=exchange.shown)
        try:
            onward = _onward(exchange.status, page)
        except PageError:
            continue
        if onward:
            under_way[onward] = replace(
                arrival, was_marked=arrival.was_marked or "set-cookie" in page.headers
            )
        elif 200 <= exchange.status <= _NOT_MODIFIED and is_text(page.content_type):
            cached[request.url] = page
            found.append(_unwrapped(replace(arrival, scripts=tuple(scripts.values()))))
    return found


def _unwrapped(arrival: Arrival) -> Arrival:
    """JSON that is only an envelope for markup counts as that markup."""
    page = arrival.page
    members = list(outside_lists(page.json)) if page.is_json else []
    if any(last_key(place) in ("id", "name", "title") for place, _ in members):
        return arrival
    for place, value in members:
        if isinstance(value, str) and value.lstrip().startswith("<") and 3 * len(value) > len(page.body):
            inner = Page(
                page.url, value.encode(errors="replace"), "text/html; charset=utf-8", None, page.headers
            )
            with suppress(PageError):
                _ = inner.document
                return replace(arrival, page=inner, within=by_json(place)[0][1])
    return arrival


def _onward(status: int, page: Page) -> str | None:
    """Where the response sends a browser. Raises PageError for one that cannot be read."""
    if status in _REDIRECTS:
        target = resolve(page.headers.get("location", ""), page.url)
        return target and without_fragment(target)
    _ = page.json if page.is_json else page.document
    if page.refresh and page.refresh[0] <= _REFRESH_SECONDS and page.refresh[1] != page.url:
        return without_fragment(page.refresh[1])
    return None
