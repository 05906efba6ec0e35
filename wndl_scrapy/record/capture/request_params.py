"""The values that a request carries in its path, its query and its body."""

from __future__ import annotations

import email.parser
import email.policy
import json
import re
from collections import Counter
from functools import cached_property
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote, unquote_plus

import webencodings

from wndl_scrapy.heuristics.credentials import is_password_name, is_token_name
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.words import CURSOR
from wndl_scrapy.record.capture.json_paths import JsonPlace, last_key, leaves
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.charset import UTF8
from wndl_scrapy.web.json_text import parse_json
from wndl_scrapy.web.request import HttpRequest

_PATH_SEPARATOR = re.compile(r"(/|\.(?:json|html?)$)")
# A value may hold named values of its own: as JSON or GraphQL, as XML, or as a query.
# Each entry has a pattern for the whole value, and one for a name and a value inside it.
_NESTED_FORMATS = (
    (
        re.compile(r".*\{.*", re.DOTALL),
        re.compile(r'(?<!\w)(\w+)"?\s*:\s*(?:"((?:[^"\\]|\\.)*)"|(-?\d+)(?![\w.]))'),
    ),
    (re.compile(r"\s*<.*", re.DOTALL), re.compile(r"<(?:\w+:)?(\w+)\b[^<>]*>([^<]*)</")),
    (re.compile(r"[^\s/=&]+=[^&]*(?:&[^\s=&]+=[^&]*)+"), re.compile(r"([^=&]+)=([^&]*)")),
)


class ParamSlot(NamedTuple):
    """A place in a request that holds a value."""

    part: Literal["path", "query", "form", "json", "text"]
    place: JsonPlace
    # A segment of the path is named after the segment before it: `page` for the 2 in `/page/2`.
    name: str
    # The slot whose value holds this one.
    outer: ParamSlot | None = None

    @property
    def slug(self) -> str:
        return slug(self.name)

    @property
    def is_in_path(self) -> bool:
        return self.part == "path"


# A body that is neither a form nor JSON.
TEXT_BODY = ParamSlot("text", (), "body")


def query_slot(name: str) -> ParamSlot:
    return ParamSlot("query", (), name)


def form_slot(name: str) -> ParamSlot:
    return ParamSlot("form", (), name)


def json_slot(place: JsonPlace) -> ParamSlot:
    return ParamSlot("json", place, last_key(place))


def form_pairs(request: HttpRequest, charset: str) -> list[tuple[str, str]]:
    """The names and values that a form must have held to make this request."""
    content_type = request.content_type or ""
    codec = webencodings.lookup(UTF8 if "charset=utf-8" in content_type.lower() else charset)
    encoding = codec.codec_info.name if codec else UTF8
    if request.method == "GET":
        return parse_qsl(request.url.partition("?")[2], keep_blank_values=True, encoding=encoding)
    if content_type.startswith("multipart/form-data"):
        head = f"Content-Type: {content_type}\r\n\r\n"
        text = request.body.decode(UTF8 if _is_utf8(request.body) else encoding, "replace")
        parts = email.parser.Parser(policy=email.policy.HTTP).parsestr(head + text).iter_parts()
        return [(str(p.get_param("name", "", "content-disposition")), str(p.get_payload())) for p in parts]
    if content_type and "urlencoded" not in content_type:
        return []
    return parse_qsl(request.body.decode(errors="replace"), keep_blank_values=True, encoding=encoding)


def _is_utf8(data: bytes) -> bool:
    """A HAR file holds a body as text, whatever the form's charset was."""
    return "\ufffd" not in data.decode(errors="replace")


def nested_slots(slot: ParamSlot, value: str) -> dict[ParamSlot, slice]:
    """Where the named values inside a value stand."""
    is_opaque = is_password_name(slot.name) or is_token_name(slot.name) or CURSOR.search(slot.slug)
    if slot.is_in_path or is_opaque:
        return {}
    pattern = next((pair for whole, pair in _NESTED_FORMATS if whole.fullmatch(value)), None)
    if pattern is None:
        return {}
    found: dict[ParamSlot, slice] = {}
    occurrences = Counter[str]()
    for pair in pattern.finditer(value):
        name = pair[1]
        occurrences[name] += 1
        found[ParamSlot(slot.part, (occurrences[name],), name, slot)] = slice(*pair.span(pair.lastindex or 0))
    return found


class RequestParams:
    """A request, taken apart."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        address, _, query = request.url.partition("?")
        self.origin = origin(address)
        # Segments stand at the even indexes, with the separators between them.
        self.path = _PATH_SEPARATOR.split(address.removeprefix(self.origin))
        # The name, the `=` and the value of each parameter, still percent-encoded.
        self.query = [pair.partition("=") for pair in query.split("&") if pair]
        self.json = _json_body(request.body)
        is_form = request.method == "POST" and self.json is None and not request.body.startswith(b"<")
        self.form = form_pairs(request, UTF8) if is_form else []

    def path_slot(self, index: int) -> ParamSlot:
        return ParamSlot("path", (index,), self.path[index - 2])

    def is_in_a_list(self, slot: ParamSlot) -> bool:
        """Whether the slot has one of several values, as in `id=4&id=7` or in a JSON list."""
        if slot.part == "json" and slot.outer is None and isinstance(slot.place[-1], int):
            return json_slot((*slot.place[:-1], 1)) in self.whole_values
        return slot.part == "query" and [unquote_plus(name) for name, _, _ in self.query].count(slot.name) > 1

    @cached_property
    def values(self) -> dict[ParamSlot, str]:
        """Each slot's value. A value that holds named values of its own is replaced by them."""
        found: dict[ParamSlot, str] = {}
        for slot, value in self.whole_values.items():
            inner_values = {inner: value[span] for inner, span in nested_slots(slot, value).items()}
            found |= inner_values or {slot: value}
        return found

    @cached_property
    def parameters(self) -> dict[ParamSlot, str]:
        """The `values` that are not in the path."""
        return {slot: value for slot, value in self.values.items() if not slot.is_in_path}

    @cached_property
    def whole_values(self) -> dict[ParamSlot, str]:
        """The outermost values. A parameter that is repeated gives its first."""
        found = {}
        for index in range(2, len(self.path), 2):
            if self.path[index]:
                found[self.path_slot(index)] = unquote(self.path[index])
        for name, _, value in self.query:
            found.setdefault(query_slot(unquote_plus(name)), unquote_plus(value))
        for name, value in self.form:
            found.setdefault(form_slot(name), value)
        return found | self._body_values()

    def _body_values(self) -> dict[ParamSlot, str]:
        if self.json:
            return {json_slot(place): _as_text(leaf) for place, leaf in leaves(self.json)}
        if self.request.body and self.json is None and not self.form:
            return {TEXT_BODY: self.request.body.decode(errors="replace")}
        return {}


def _json_body(body: bytes) -> Any:
    """None if the body is not a JSON object or list."""
    if not body.lstrip().startswith((b"{", b"[")):
        return None
    try:
        return parse_json(body.decode())
    except ValueError:
        return None


def _as_text(leaf: object) -> str:
    if leaf is None:
        return ""
    return leaf if isinstance(leaf, str) else json.dumps(leaf)
