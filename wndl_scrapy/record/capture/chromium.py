"""Capturing the requests and responses of all of Chromium's tabs, byte for byte."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, CDPSession, Error

from wndl_scrapy import limits
from wndl_scrapy.record.capture.traffic import METHODS, HttpExchange, RequestRole, is_text, joined_headers
from wndl_scrapy.web.address import split_login, without_fragment
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_RESOURCE_TYPES = ("Document", "XHR", "Fetch", "Script")
_PATTERNS = [{"resourceType": kind, "requestStage": "Response"} for kind in _RESOURCE_TYPES]


async def listen(browser: Browser, on_exchange: Callable[[HttpExchange], None]) -> None:
    """Each response is paused while it is read. If asked later, Chromium has often dropped or decoded it."""
    session = await browser.new_browser_cdp_session()

    async def paused(event: Mapping[str, Any]) -> None:
        # A tab may close, or go elsewhere, at any moment.
        with suppress(Error):
            try:
                if exchange := await _exchange(session, event):
                    on_exchange(exchange)
            finally:
                await session.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    session.on("Fetch.requestPaused", paused)
    await session.send("Fetch.enable", {"patterns": _PATTERNS})


async def _exchange(session: CDPSession, event: Mapping[str, Any]) -> HttpExchange | None:
    request_headers = {name.lower(): value for name, value in event["request"]["headers"].items()}
    response_headers = joined_headers(event.get("responseHeaders", ()))
    status = event.get("responseStatusCode")
    is_prefetch = "prefetch" in request_headers.get("sec-purpose", "")
    if not status or event["request"]["method"] not in METHODS or is_prefetch:
        return None
    if "location" in response_headers and status in range(300, 400):
        body = b""
    elif _is_worth_reading(event["resourceType"], response_headers):
        body = await _body(session, event["requestId"])
    else:
        return None
    request = _request(event["request"], request_headers)
    page = Page(request.url, body, response_headers.get("content-type", ""), headers=response_headers)
    return HttpExchange(request, request_headers, status, page, await _role(session, event))


def _is_worth_reading(resource_type: str, headers: Mapping[str, str]) -> bool:
    length = headers.get("content-length", "")
    if length.isdecimal() and int(length) > limits.PAGE_BYTES:
        return False
    return resource_type == "Script" or is_text(headers.get("content-type", ""))


async def _body(session: CDPSession, request_id: str) -> bytes:
    content = await session.send("Fetch.getResponseBody", {"requestId": request_id})
    text: str = content["body"]
    return base64.b64decode(text) if content["base64Encoded"] else text.encode()


def _request(request: Mapping[str, Any], headers: Mapping[str, str]) -> HttpRequest:
    url = without_fragment(split_login(request["url"])[0])
    body = b"".join(base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
    return HttpRequest(request["method"], url, body, headers.get("content-type") if body else None)


async def _role(session: CDPSession, event: Mapping[str, Any]) -> RequestRole:
    if event["resourceType"] == "Script":
        return RequestRole.SCRIPT
    if event["resourceType"] != "Document":
        return RequestRole.DATA
    targets = (await session.send("Target.getTargets"))["targetInfos"]
    tabs = {target["targetId"] for target in targets if target["type"] == "page"}
    return RequestRole.PAGE if event["frameId"] in tabs else RequestRole.FRAME
