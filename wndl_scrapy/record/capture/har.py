"""Reading a HAR file, as any browser saves it."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from wndl_scrapy import limits
from wndl_scrapy.errors import InputError, PageError
from wndl_scrapy.record.capture.traffic import METHODS, HttpExchange, RequestRole, is_text, joined_headers
from wndl_scrapy.record.capture.triggers import posted_form_actions, triggers_of
from wndl_scrapy.storage.bounded import read_bounded
from wndl_scrapy.web.address import is_web, resolve, split_login, without_fragment
from wndl_scrapy.web.charset import UTF8, encode
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

MOST_BYTES = 512 * limits.MEGABYTE
HOW_TO_SAVE = (
    "in the browser's Network tab turn on Preserve log and Disable cache, repeat the visit, "
    "and save all as HAR with content"
)
# Firefox saves only this many characters of a response.
_FIREFOX_CUT = limits.MEGABYTE
# By Chrome's _resourceType, or by the Sec-Fetch-Dest header.
_ROLES = {
    "document": RequestRole.PAGE,
    "iframe": RequestRole.FRAME,
    "frame": RequestRole.FRAME,
    "xhr": RequestRole.DATA,
    "fetch": RequestRole.DATA,
    "empty": RequestRole.DATA,
    "script": RequestRole.SCRIPT,
}


def read_har(path: Path) -> list[HttpExchange]:
    """The pages and data requests in the file, in order. Raises InputError."""
    entries = _entries(path)
    with suppress(KeyError, TypeError, ValueError):
        entries = sorted(entries, key=lambda entry: datetime.fromisoformat(entry["startedDateTime"]))
    traffic: list[HttpExchange] = []
    for number, entry in enumerate(entries, 1):
        try:
            exchange = _exchange(entry)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{path}: entry {number} is damaged ({fault}); save the HAR again") from None
        if exchange:
            traffic.append(_with_its_form(exchange, traffic))
    _check_content(path, traffic)
    return traffic


def _check_content(path: Path, traffic: Sequence[HttpExchange]) -> None:
    pages = [exchange for exchange in traffic if exchange.role is not RequestRole.SCRIPT]
    if not pages:
        raise InputError(f"{path}: it holds no request for a page; {HOW_TO_SAVE}")
    if not any(exchange.page.body for exchange in pages if exchange.status < 300):
        raise InputError(
            f"{path}: it holds no page's content, as the response bodies are missing; {HOW_TO_SAVE}"
        )


def _entries(path: Path) -> list[Any]:
    data = read_bounded(path, MOST_BYTES, "the file", "save a shorter visit")
    if data.startswith((b"PK", b"\x1f\x8b")):
        raise InputError(f"{path}: it is an archive, not a HAR file; unpack it first")
    try:
        har = json.loads(data, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: it is not a whole HAR file ({error}); {HOW_TO_SAVE}") from None
    match har:
        case {"log": {"entries": list(entries)}}:
            return entries
    raise InputError(f"{path}: it is JSON, but not a HAR file, as it has no log.entries; {HOW_TO_SAVE}")


def _exchange(entry: Mapping[str, Any]) -> HttpExchange | None:
    """None for an entry that no script could use, such as an image."""
    request, response = entry["request"], entry.get("response") or {}
    target = _target(request)
    if target is None:
        return None
    request_headers, response_headers = _headers(request), _headers(response)
    content = response.get("content") or {}
    content_type = _content_type(content, response_headers)
    role = _role(entry.get("_resourceType"), request_headers, content_type)
    if role is RequestRole.SCRIPT:
        return HttpExchange(
            target, request_headers, 200, Page(target.url, _bytes(content), content_type), role
        )
    if role is None or not (is_text(content_type) or "location" in response_headers):
        return None
    sent = HttpRequest(target.method, target.url, *_posted_body(request, request_headers))
    page = _page(target.url, content, content_type, response_headers)
    return HttpExchange(sent, request_headers, int(response.get("status") or 0), page, role)


def _target(request: Mapping[str, Any]) -> HttpRequest | None:
    """The request's method and address, if a script could use them."""
    url, method = resolve(request["url"]), request.get("method", "GET").upper()
    if not url or not is_web(url) or method not in METHODS:
        return None
    return HttpRequest(method, without_fragment(split_login(url)[0]))


def _headers(message: Mapping[str, Any]) -> dict[str, str]:
    headers = joined_headers(message.get("headers") or ())
    if message.get("redirectURL"):
        headers.setdefault("location", message["redirectURL"])
    return headers


def _content_type(content: Mapping[str, Any], headers: Mapping[str, str]) -> str:
    return headers.get("content-type") or content.get("mimeType") or ""


def _with_its_form(exchange: HttpExchange, earlier: Sequence[HttpExchange]) -> HttpExchange:
    """Restores a POST that was redirected. Safari saves it as the final GET, with the POST's body."""
    request = exchange.request
    if request.method != "GET" or not request.body:
        return exchange
    for source in reversed(earlier):
        if source.role not in (RequestRole.PAGE, RequestRole.FRAME):
            continue
        with suppress(PageError):
            for action in posted_form_actions(source.page):
                posted = request._replace(method="POST", url=action)
                if triggers_of(posted, source.page):
                    return replace(exchange, request=posted)
    return replace(exchange, request=HttpRequest("GET", request.url))


def _role(resource_type: str | None, headers: Mapping[str, str], content_type: str) -> RequestRole | None:
    if "prefetch" in headers.get("sec-purpose", headers.get("purpose", "")):
        return None
    if destination := headers.get("sec-fetch-dest"):
        return _ROLES.get(destination.lower())
    if resource_type and resource_type != "other":
        return _ROLES.get(resource_type.lower())
    return _guessed_role(headers, content_type)


def _guessed_role(headers: Mapping[str, str], content_type: str) -> RequestRole | None:
    accepted = headers.get("accept", "")
    if accepted.startswith(("image/", "text/css")):
        return None
    if "x-requested-with" in headers:
        return RequestRole.DATA
    if "script" in content_type:
        return RequestRole.SCRIPT
    return RequestRole.DATA if "json" in content_type and "html" not in accepted else RequestRole.PAGE


def _posted_body(request: Mapping[str, Any], headers: Mapping[str, str]) -> tuple[bytes, str | None]:
    """The request's body, and its content type."""
    posted = request.get("postData") or {}
    if body := _bytes(posted):
        return body, str(_content_type(posted, headers)) or None
    if params := posted.get("params"):
        pairs = [(param["name"], param.get("value", "")) for param in params]
        return urlencode(pairs, errors="replace").encode(), "application/x-www-form-urlencoded; charset=utf-8"
    return b"", None


def _bytes(content: Mapping[str, Any]) -> bytes:
    text = content.get("text") or ""
    return base64.b64decode(text) if content.get("encoding") == "base64" else text.encode(errors="replace")


def _page(url: str, content: Mapping[str, Any], content_type: str, headers: Mapping[str, str]) -> Page:
    text = content.get("text") or ""
    if len(text) == _FIREFOX_CUT and int(content.get("size") or 0) > len(text.encode(errors="replace")):
        # Part of a page would give a rule with no next link.
        raise ValueError(
            "Firefox cut its body short; set devtools.netmonitor.responseBodyLimit to 0 in about:config"
        )
    if content.get("encoding") == "base64":
        return Page(url, _bytes(content), content_type, headers=headers)
    # The browser has decoded the page, but its forms and links still use the charset that it declares.
    text = text.removeprefix("\ufeff")
    try:
        charset = Page(url, text.encode("ascii", "replace"), content_type).charset
    except PageError:
        charset = UTF8
    charset = UTF8 if charset.startswith("utf-16") else charset
    return Page(url, encode(text, charset), content_type, charset, headers)
