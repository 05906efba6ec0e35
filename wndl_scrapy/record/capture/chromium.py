"""Hearing what Chromium asks for and gets, in all its tabs, byte for byte."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, CDPSession, Error

from wndl_scrapy import limits
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole, is_text, joined_headers
from wndl_scrapy.web.address import split_login, without_fragment
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_KINDS = ("Document", "XHR", "Fetch", "Script")
_PATTERNS = [{"resourceType": kind, "requestStage": "Response"} for kind in _KINDS]


async def listen(browser: Browser, hear: Callable[[HttpExchange], None]) -> None:
    """Each response waits while it is read. Asked later, Chromium has often let it go, or decoded it."""
    session = await browser.new_browser_cdp_session()

    async def paused(event: Mapping[str, Any]) -> None:
        # A tab may close, or go elsewhere, at any moment.
        with suppress(Error):
            try:
                if exchange := await _exchange(session, event):
                    hear(exchange)
            finally:
                await session.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    session.on("Fetch.requestPaused", paused)
    await session.send("Fetch.enable", {"patterns": _PATTERNS})


async def _exchange(session: CDPSession, event: Mapping[str, Any]) -> HttpExchange | None:
    request, status = event["request"], event.get("responseStatusCode")
    asked = {name.lower(): value for name, value in request["headers"].items()}
    answered = joined_headers(event.get("responseHeaders", ()))
    content_type, length = answered.get("content-type", ""), answered.get("content-length", "")
    is_redirect = "location" in answered and status in range(300, 400)
    if not status or request["method"] not in ("GET", "POST") or "prefetch" in asked.get("sec-purpose", ""):
        return None
    body, role = b"", RequestRole.SCRIPT if event["resourceType"] == "Script" else RequestRole.DATA
    is_wanted = role is RequestRole.SCRIPT or is_text(content_type)
    if not is_redirect and (not is_wanted or (length.isdecimal() and int(length) > limits.PAGE_BYTES)):
        return None
    if not is_redirect:
        content = await session.send("Fetch.getResponseBody", {"requestId": event["requestId"]})
        body = base64.b64decode(content["body"]) if content["base64Encoded"] else content["body"].encode()
    if event["resourceType"] == "Document":
        targets = (await session.send("Target.getTargets"))["targetInfos"]
        is_tab = any(
            target["type"] == "page" and target["targetId"] == event["frameId"] for target in targets
        )
        role = RequestRole.PAGE if is_tab else RequestRole.FRAME
    url = without_fragment(split_login(request["url"])[0])
    sent = b"".join(base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
    made = HttpRequest(request["method"], url, sent, asked.get("content-type") if sent else None)
    return HttpExchange(made, asked, status, Page(url, body, content_type, headers=answered), role)
