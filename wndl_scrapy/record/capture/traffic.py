"""What a browser asked for and got, and the pages that it arrived at."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.page_purpose import RECORD_MEMBERS
from wndl_scrapy.heuristics.pagination.cursors import outside_lists
from wndl_scrapy.record.capture.json_paths import jmespath_to, last_key
from wndl_scrapy.web.address import resolve, without_fragment
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

# Requests by other methods are not recorded.
METHODS = ("GET", "POST")

_REDIRECTS = (301, 302, 303, 307, 308)
_NOT_MODIFIED = 304
# The executor follows a refresh this quick by itself.
_REFRESH_SECONDS = 1
# A JSON response is only an envelope if the markup in it is more than this share of its length.
_MARKUP_SHARE = 1 / 3


class RequestRole(Enum):
    PAGE = auto()
    FRAME = auto()
    # A request that a page's script made.
    DATA = auto()
    # A JavaScript file. It is only searched for keys that the site gives to everyone.
    SCRIPT = auto()


@dataclass(frozen=True, eq=False)
class HttpExchange:
    request: HttpRequest
    # The request's headers, by lower-case name. Those of the response are in `page`.
    headers: Mapping[str, str]
    status: int
    page: Page
    role: RequestRole
    # The page as its scripts left it. A HAR file does not have this.
    shown: Page | None = None
    # What had been typed into password boxes. A HAR file does not have this.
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
    # The JMESPath of the markup, if the page came inside a JSON response.
    within: str | None = None
    redirect_set_cookie: bool = False
    # The JavaScript files that had been loaded by then.
    scripts: tuple[bytes, ...] = field(default=(), repr=False)

    @property
    def changes_state(self) -> bool:
        return self.role is not RequestRole.DATA and (
            self.request.method != "GET" or self.redirect_set_cookie
        )


def joined_headers(listed: Iterable[Mapping[str, object]]) -> dict[str, str]:
    """Headers by lower-case name, from the list that HAR files and Chromium both give."""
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
    # The requests that are being redirected, by the address that they go to next.
    redirected: dict[str, Arrival] = {}
    cache: dict[str, Page] = {}
    scripts: dict[str, bytes] = {}
    for number, exchange in enumerate(traffic):
        url = exchange.request.url
        if exchange.role is RequestRole.SCRIPT:
            scripts[url] = exchange.page.body or scripts.get(url, b"")
            continue
        page = cache.get(url, exchange.page) if _came_from_cache(exchange) else exchange.page
        arrival = _arrival(number, exchange, page, redirected.pop(url, None))
        try:
            target = _redirect_target(exchange.status, page)
        except PageError:
            continue
        if target:
            has_cookie = arrival.redirect_set_cookie or "set-cookie" in page.headers
            redirected[target] = replace(arrival, redirect_set_cookie=has_cookie)
        elif 200 <= exchange.status <= _NOT_MODIFIED and is_text(page.content_type):
            cache[url] = page
            found.append(_unwrapped(replace(arrival, scripts=tuple(scripts.values()))))
    return found


def _came_from_cache(exchange: HttpExchange) -> bool:
    """The browser does not give the body of such a response again."""
    is_success = exchange.status in (200, _NOT_MODIFIED)
    return exchange.request.method == "GET" and is_success and not exchange.page.body


def _arrival(number: int, exchange: HttpExchange, page: Page, redirected: Arrival | None) -> Arrival:
    if redirected:
        return replace(redirected, number=number, page=page, shown=exchange.shown)
    return Arrival(
        number, exchange.request, exchange.headers, page, exchange.role, exchange.shown, exchange.passwords
    )


def _unwrapped(arrival: Arrival) -> Arrival:
    """JSON that is only an envelope for markup counts as that markup."""
    page = arrival.page
    members = list(outside_lists(page.json)) if page.is_json else []
    if any(last_key(member.place) in RECORD_MEMBERS for member in members):
        return arrival
    for place, value in members:
        if _is_markup(value) and len(value) > _MARKUP_SHARE * len(page.body):
            body = value.encode(errors="replace")
            inner = Page(page.url, body, "text/html; charset=utf-8", None, page.headers)
            with suppress(PageError):
                _ = inner.document
                return replace(arrival, page=inner, within=jmespath_to(place))
    return arrival


def _is_markup(value: object) -> bool:
    return isinstance(value, str) and value.lstrip().startswith("<")


def _redirect_target(status: int, page: Page) -> str | None:
    """Where the response sends a browser. Raises PageError for one that cannot be read."""
    if status in _REDIRECTS:
        target = resolve(page.headers.get("location", ""), page.url)
        return target and without_fragment(target)
    _ = page.json if page.is_json else page.document
    if page.refresh and page.refresh[0] <= _REFRESH_SECONDS and page.refresh[1] != page.url:
        return without_fragment(page.refresh[1])
    return None
