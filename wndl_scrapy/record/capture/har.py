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
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole, is_text, joined_headers
from wndl_scrapy.record.infer.triggers import actions_of, leads_to
from wndl_scrapy.web.address import is_web, resolve, split_login, without_fragment
from wndl_scrapy.web.charset import UTF8, encode
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

MOST_BYTES = 512 * limits.MEGABYTE
HOW_TO_SAVE = (
    "in the browser's Network tab turn on Preserve log and Disable cache, repeat the visit, "
    "and save all as HAR with content"
)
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
        traffic += [_with_its_form(exchange, traffic)] if exchange else []
    pages = [exchange for exchange in traffic if exchange.role is not RequestRole.SCRIPT]
    if not pages:
        raise InputError(f"{path}: it holds no request for a page; {HOW_TO_SAVE}")
    if not any(exchange.page.body for exchange in pages if exchange.status < 300):
        raise InputError(
            f"{path}: it holds no page's content, as the response bodies are missing; {HOW_TO_SAVE}"
        )
    return traffic


def _entries(path: Path) -> list[Any]:
    try:
        with path.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the file: {error.strerror}; check the path") from None
    if len(data) > MOST_BYTES:
        raise InputError(
            f"{path}: it is larger than {MOST_BYTES // limits.MEGABYTE} MB; save a shorter visit"
        )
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
    request, response = entry["request"], entry.get("response") or {}
    url, method = resolve(request["url"]), request.get("method", "GET").upper()
    if not url or not is_web(url) or method not in ("GET", "POST"):
        return None
    url = without_fragment(split_login(url)[0])
    asked, answered = (joined_headers(message.get("headers") or ()) for message in (request, response))
    content = response.get("content") or {}
    if response.get("redirectURL"):
        answered.setdefault("location", response["redirectURL"])
    content_type = answered.get("content-type") or content.get("mimeType") or ""
    role = _role(entry.get("_resourceType"), asked, content_type)
    if role is RequestRole.SCRIPT:
        return HttpExchange(
            HttpRequest(method, url), asked, 200, Page(url, _bytes(content), content_type), role
        )
    if role is None or not (is_text(content_type) or "location" in answered):
        return None
    sent = HttpRequest(method, url, *_sent(request.get("postData") or {}, asked))
    return HttpExchange(
        sent, asked, int(response.get("status") or 0), _page(url, content, content_type, answered), role
    )


def _with_its_form(exchange: HttpExchange, earlier: Sequence[HttpExchange]) -> HttpExchange:
    """Of a form that was redirected, Safari saves one entry: the last request, with the first one's body."""
    request = exchange.request
    if request.method != "GET" or not request.body:
        return exchange
    for page in (
        each.page for each in reversed(earlier) if each.role in (RequestRole.PAGE, RequestRole.FRAME)
    ):
        with suppress(PageError):
            for action in actions_of(page):
                if leads_to(posted := request._replace(method="POST", url=action), page):
                    return replace(exchange, request=posted)
    return replace(exchange, request=HttpRequest("GET", request.url))


def _role(resource_type: str | None, asked: Mapping[str, str], content_type: str) -> RequestRole | None:
    if "prefetch" in asked.get("sec-purpose", asked.get("purpose", "")):
        return None
    if stated := asked.get("sec-fetch-dest") or (resource_type != "other" and resource_type):
        return _ROLES.get(stated.lower())
    accepted = asked.get("accept", "")
    if accepted.startswith(("image/", "text/css")):
        return None
    if "script" in content_type and "x-requested-with" not in asked:
        return RequestRole.SCRIPT
    is_data = "x-requested-with" in asked or ("json" in content_type and "html" not in accepted)
    return RequestRole.DATA if is_data else RequestRole.PAGE


def _sent(posted: Mapping[str, Any], asked: Mapping[str, str]) -> tuple[bytes, str | None]:
    if body := _bytes(posted):
        return body, asked.get("content-type") or str(posted.get("mimeType") or "") or None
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
    # The browser has decoded it. Its forms and links still go by the charset that it declares.
    text = text.removeprefix("\ufeff")
    try:
        charset = Page(url, text.encode("ascii", "replace"), content_type).charset
    except PageError:
        charset = UTF8
    charset = UTF8 if charset.startswith("utf-16") else charset
    return Page(url, encode(text, charset), content_type, charset, headers)
