"""Capturing the traffic of a page that the crawler renders, with a run's politeness and safety rules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from scrapy import Request, signals
from scrapy.http import Headers, Response

from wndl_scrapy.crawl.browser.network import FROM_PAGE
from wndl_scrapy.crawl.child import call_in_child
from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.generic import GenericSpider
from wndl_scrapy.crawl.launch import launch, standalone
from wndl_scrapy.errors import PageError
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.write import Attributes, element
from wndl_scrapy.learn.access import Access
from wndl_scrapy.record.capture.traffic import METHODS, HttpExchange, RequestRole, is_text
from wndl_scrapy.web.address import without_fragment
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

# The page's whole text is its one record, so the browser waits until that has settled.
_SCRIPT = """<WNDL><Map><Entrance><Edge URL="$visited_address" Dest="page">{children}</Edge></Entrance>
<Node Name="page"><ExtractRule><Records CSS="body"><Field Name="text" XPath="."/></Records></ExtractRule></Node>
</Map></WNDL>"""
_ROLES = {
    "Document": RequestRole.FRAME,
    "XHR": RequestRole.DATA,
    "Fetch": RequestRole.DATA,
    "Script": RequestRole.SCRIPT,
}
# Just before the middleware that renders, so that it sees a page as it was sent.
_CAPTURE_ORDER = 586
_CAPTURED = object()


class RenderedVisit(NamedTuple):
    traffic: list[HttpExchange]
    # The page as its scripts left it.
    shown: Page


def rendered_visit(url: str, render: Attributes, access: Access) -> RenderedVisit:
    """Loads the address as an edge with this `<Render>` would. Raises InputError and PageError."""
    children = [*_header_lines(access), *element("Render", render)]
    script = Source("the visit", _SCRIPT.format(children="".join(children)))
    return call_in_child(_crawl, script, {**access.inputs, "visited_address": url}, dict(access.settings))


def _header_lines(access: Access) -> list[str]:
    references = zip(access.headers, access.inputs, strict=True)
    return [element("Header", [("Name", header), ("Value", f"${name}")])[0] for header, name in references]


class TrafficCapture(Component):
    """A downloader middleware that announces each response, before any rendering."""

    def process_response(self, request: Request, response: Response) -> Response:
        if exchange := _exchange(request, response):
            self.crawler.signals.send_catch_log(_CAPTURED, exchange=exchange)
        return response


def _crawl(script: Source, inputs: Mapping[str, str], settings: Mapping[str, Any]) -> RenderedVisit:
    traffic: list[HttpExchange] = []
    shown: list[Page] = []

    def keep_exchange(exchange: HttpExchange) -> None:
        traffic.append(exchange)

    def keep_shown(response: Response) -> None:
        if "rendered" in response.flags:
            shown.append(_page(response))

    own = {"LOG_ENABLED": False, "DOWNLOADER_MIDDLEWARES": {TrafficCapture: _CAPTURE_ORDER}}
    process, crawler = standalone(GenericSpider, {**settings, **own})
    crawler.signals.connect(keep_exchange, _CAPTURED)
    crawler.signals.connect(keep_shown, signals.response_received)
    report = launch(process, crawler, {"script": script, "_inputs": inputs})
    if not shown:
        reasons = [*(failure.reason for failure in report.failures), *report.errors]
        raise PageError("; ".join(reasons) or "a browser could not show the page")
    return RenderedVisit(traffic, shown[-1])


def _exchange(request: Request, response: Response) -> HttpExchange | None:
    """None for a response that no script could use, such as a style sheet or robots.txt."""
    page = _page(response)
    if from_page := request.meta.get(FROM_PAGE):
        role = _ROLES.get(from_page["kind"])
        headers = {name.lower(): value for name, value in from_page["headers"].items()}
    else:
        role, headers = RequestRole.PAGE if "wndl" in request.meta else None, {}
    if role is None or request.method not in METHODS:
        return None
    if role is not RequestRole.SCRIPT and not is_text(page.content_type):
        return None
    content_type = headers.get("content-type") if request.body else None
    sent = HttpRequest(request.method, page.url, request.body, content_type)
    return HttpExchange(sent, headers, response.status, page, role)


def _page(response: Response) -> Page:
    headers = _by_name(response.headers)
    return Page(without_fragment(response.url), response.body, headers.get("content-type", ""), None, headers)


def _by_name(headers: Headers) -> dict[str, str]:
    return {str(name).lower(): value for name, value in headers.to_unicode_dict().items()}
