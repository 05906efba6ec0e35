"""The values in a request, and the same request with others in their place."""

from __future__ import annotations

import email.parser
import email.policy
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias
from urllib.parse import parse_qsl, quote, quote_plus, unquote, unquote_plus

import webencodings

from wndl_scrapy.heuristics.credentials import is_password_name
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.record.infer.draft import DraftEdge, escaped
from wndl_scrapy.record.infer.words import CURSOR, TOKEN
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.charset import UTF8
from wndl_scrapy.web.json_text import parse_json
from wndl_scrapy.web.request import HttpRequest

JsonPlace: TypeAlias = tuple[str | int, ...]

_PATH_PART = re.compile(r"(/|\.(?:json|html?)$)")
# Stands around a value that goes into JSON without quotes.
_BARE = "\ufdd3"
# A value may hold named values of its own: as JSON or GraphQL, as XML, or as a query.
_NESTINGS = (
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
    # For a part of the path, the part before it.
    name: str
    # The slot whose value holds this one.
    outer: ParamSlot | None = None

    @property
    def word(self) -> str:
        return slug(self.name)


_TEXT = ParamSlot("text", (), "body")


def leaves(value: Any, place: JsonPlace = ()) -> Iterator[tuple[JsonPlace, Any]]:
    """All that is neither a list nor an object."""
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(member, (*place, key))
    else:
        yield place, value


def last_key(place: JsonPlace) -> str:
    return next((key for key in reversed(place) if isinstance(key, str)), "")


def form_pairs(request: HttpRequest, charset: str) -> list[tuple[str, str]]:
    """What a form must have held to make this request."""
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


def _nested(slot: ParamSlot, value: str) -> dict[ParamSlot, slice]:
    """Where the named values inside a value stand."""
    is_opaque = is_password_name(slot.word) or TOKEN.search(slot.word) or CURSOR.search(slot.word)
    if slot.part == "path" or is_opaque:
        return {}
    pattern = next((pattern for shape, pattern in _NESTINGS if shape.fullmatch(value)), None)
    found: dict[ParamSlot, slice] = {}
    met = Counter[str]()
    for pair in pattern.finditer(value) if pattern else ():
        met[pair[1]] += 1
        found[ParamSlot(slot.part, (met[pair[1]],), pair[1], slot)] = slice(*pair.span(pair.lastindex or 0))
    return found


class RequestParams:
    """A request that no link or form of a page makes."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        address, _, query = request.url.partition("?")
        self._origin = origin(address)
        self._path = _PATH_PART.split(address.removeprefix(self._origin))
        self._query = [pair.partition("=") for pair in query.split("&") if pair]
        try:
            self._json = (
                parse_json(request.body.decode()) if request.body.lstrip()[:1] in (b"{", b"[") else None
            )
        except ValueError:
            self._json = None
        is_form = request.method == "POST" and self._json is None and not request.body.startswith(b"<")
        self._form = form_pairs(request, UTF8) if is_form else []

    @cached_property
    def values(self) -> dict[ParamSlot, str]:
        """A value that holds others gives way to them."""
        found: dict[ParamSlot, str] = {}
        for slot, value in self._whole_values.items():
            found |= {inner: value[span] for inner, span in _nested(slot, value).items()} or {slot: value}
        return found

    @cached_property
    def _whole_values(self) -> dict[ParamSlot, str]:
        """Of a parameter that is repeated, the first."""
        found = {
            ParamSlot("path", (n,), self._path[n - 2]): unquote(self._path[n])
            for n in range(2, len(self._path), 2)
            if self._path[n]
        }
        for name, _, value in self._query:
            found.setdefault(ParamSlot("query", (), unquote_plus(name)), unquote_plus(value))
        for name, value in self._form:
            found.setdefault(ParamSlot("form", (), name), value)
        for place, leaf in leaves(self._json) if self._json else ():
            text = leaf if isinstance(leaf, str) else "" if leaf is None else json.dumps(leaf)
            found[ParamSlot("json", place, last_key(place))] = text
        if self.request.body and self._json is None and not self._form:
            found[_TEXT] = self.request.body.decode(errors="replace")
        return found

    def edge(self, changes: Mapping[ParamSlot, str]) -> DraftEdge:
        """`changes` may hold references."""
        changes = self._folded(changes)
        left = {
            slot: escaped(value, quote_plus) if slot.part == "query" else value
            for slot, value in changes.items()
        }
        path = [
            left.get(ParamSlot("path", (n,), self._path[n - 2]), part) if n else part
            for n, part in enumerate(self._path)
        ]
        query = [
            f"{name}={left.pop(slot)}"
            if (slot := ParamSlot("query", (), unquote_plus(name))) in left
            else name + is_ + value
            for name, is_, value in self._query
        ]
        params = [(name, left.pop(ParamSlot("form", (), name), value)) for name, value in self._form]
        query += (f"{quote(slot.name)}={value}" for slot, value in left.items() if slot.part == "query")
        edge = DraftEdge(self._origin + "".join(path) + "?" * bool(query) + "&".join(query), params=params)
        if self._json is not None:
            text = json.dumps(_changed(self._json, (), changes), ensure_ascii=False)
            edge.body = text.replace(f'"{_BARE}', "").replace(f'{_BARE}"', "")
        elif _TEXT in self._whole_values:
            edge.body, edge.is_json = changes.get(_TEXT, self._whole_values[_TEXT]), False
            edge.headers = [("Content-Type", self.request.content_type or "text/plain")]
        else:
            edge.is_post = self.request.method == "POST"
        return edge

    def _folded(self, changes: Mapping[ParamSlot, str]) -> dict[ParamSlot, str]:
        """With the changes inside a value as one change of that value."""
        folded = {slot: new for slot, new in changes.items() if slot.outer is None}
        for outer, value in self._whole_values.items():
            for inner, span in reversed(_nested(outer, value).items()):
                if inner in changes:
                    folded[outer] = value = value[: span.start] + changes[inner] + value[span.stop :]
        return folded


def _changed(value: Any, place: JsonPlace, changes: Mapping[ParamSlot, str]) -> Any:
    if isinstance(value, dict):
        return {key: _changed(member, (*place, key), changes) for key, member in value.items()}
    if isinstance(value, list):
        return [_changed(member, (*place, n), changes) for n, member in enumerate(value)]
    new = changes.get(ParamSlot("json", place, last_key(place)))
    return value if new is None else new if isinstance(value, str) else f"{_BARE}{new}{_BARE}"
