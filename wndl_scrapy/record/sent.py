"""The values in a request, and the same request with others in their place."""

from __future__ import annotations

import email.parser
import email.policy
import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias
from urllib.parse import parse_qsl, quote, unquote, unquote_plus

import webencodings

from wndl_scrapy.record.draft import Edge
from wndl_scrapy.record.words import slug
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.charset import UTF8
from wndl_scrapy.web.json_text import parse_json
from wndl_scrapy.web.request import HttpRequest

JsonPlace: TypeAlias = tuple[str | int, ...]

_PATH_PART = re.compile(r"(/|\.(?:json|html?)$)")
# Stands around a value that goes into JSON without quotes.
_BARE = "\ufdd3"


class Slot(NamedTuple):
    """A place in a request that holds a value."""

    part: Literal["path", "query", "form", "json"]
    place: JsonPlace
    # For a part of the path, the part before it.
    name: str

    @property
    def word(self) -> str:
        return slug(self.name)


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


class Sent:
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
        self._form = form_pairs(request, UTF8) if request.method == "POST" and self._json is None else []

    @cached_property
    def values(self) -> dict[Slot, str]:
        """Of a parameter that is repeated, the first."""
        found = {
            Slot("path", (n,), self._path[n - 2]): unquote(self._path[n])
            for n in range(2, len(self._path), 2)
            if self._path[n]
        }
        for name, _, value in self._query:
            found.setdefault(Slot("query", (), unquote_plus(name)), unquote_plus(value))
        for name, value in self._form:
            found.setdefault(Slot("form", (), name), value)
        for place, leaf in leaves(self._json) if self._json else ():
            text = leaf if isinstance(leaf, str) else "" if leaf is None else json.dumps(leaf)
            found[Slot("json", place, last_key(place))] = text
        return found

    def edge(self, changes: Mapping[Slot, str]) -> Edge:
        """`changes` are references, or texts that need no escape."""
        left = dict(changes)
        path = [
            left.get(Slot("path", (n,), self._path[n - 2]), part) if n else part
            for n, part in enumerate(self._path)
        ]
        query = [
            f"{name}={left.pop(slot)}"
            if (slot := Slot("query", (), unquote_plus(name))) in left
            else name + is_ + value
            for name, is_, value in self._query
        ]
        params = [(name, left.pop(Slot("form", (), name), value)) for name, value in self._form]
        query += (f"{quote(slot.name)}={value}" for slot, value in left.items() if slot.part == "query")
        edge = Edge(self._origin + "".join(path) + "?" * bool(query) + "&".join(query), params=params)
        if self._json is not None:
            text = json.dumps(_changed(self._json, (), changes), ensure_ascii=False)
            edge.body = text.replace(f'"{_BARE}', "").replace(f'{_BARE}"', "")
        elif self.request.body and not self._form:
            edge.body, edge.is_json = self.request.body.decode(errors="replace"), False
        else:
            edge.is_post = self.request.method == "POST"
        return edge


def _changed(value: Any, place: JsonPlace, changes: Mapping[Slot, str]) -> Any:
    if isinstance(value, dict):
        return {key: _changed(member, (*place, key), changes) for key, member in value.items()}
    if isinstance(value, list):
        return [_changed(member, (*place, n), changes) for n, member in enumerate(value)]
    new = changes.get(Slot("json", place, last_key(place)))
    return value if new is None else new if isinstance(value, str) else f"{_BARE}{new}{_BARE}"
