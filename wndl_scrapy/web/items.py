"""The things that a page describes for machines: schema.org's, in JSON-LD or microdata, and OpenGraph's tags."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, TypeAlias

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Element, Node
from wndl_scrapy.web.item_subtypes import with_subtypes
from wndl_scrapy.web.javascript import parse_literal
from wndl_scrapy.web.json_text import parse_json
from wndl_scrapy.web.microdata import microdata_in
from wndl_scrapy.web.page import Page

Item: TypeAlias = dict[str, Any]

OPEN_GRAPH = "OpenGraph"

_JSON_LD = "script[type*='ld+json' i]"
_BETWEEN_VALUES = re.compile(r"(?:[\s,;]|<!--|-->|<!\[CDATA\[|]]>|/\*.*?\*/|//[^\n]*)*+", re.DOTALL)
_QUOTED_NAME = re.compile(r"""["'/](\w+)(?=["'])""")
_ENTITY = re.compile(r"&#?\w+;")
_VOCABULARY = re.compile(r"^(?:https?://schema\.org/|schema:)")
_IDENTIFIERS = ("sku", "url", "name", "headline")
_OTHER_GRAPHS = ("article:", "book:", "music:", "product:", "profile:", "video:")
_ADDRESSES = re.compile(r"url|(?:image|video|audio)(?::(?:secure_)?url)?")
# References are followed this deep, so that a graph that links everything to everything stays small.
_REFERENCE_DEPTH = 3


class Alternatives(list[str]):
    """The values of an OpenGraph tag that comes several times. The first is the preferred one."""


def items_of(page: Page, types: str) -> list[Item]:
    """The page's things of any of these types, in page order. Raises PageError."""
    found, malformed = read_items(page, types, _whole(page))
    if malformed:
        raise malformed
    return found


def item_types(page: Page) -> list[str]:
    """The types of the page's things, outermost first."""
    scope = _whole(page)
    roots = [*_json_ld(scope)[0], *_microdata(page, scope)]
    return list(dict.fromkeys(name for thing in _objects(roots) for name in _types(thing)))


def read_items(page: Page, types: str, scope: object) -> tuple[list[Item], PageError | None]:
    """The things in a node or a JSON value, and the fault of any JSON-LD that may hold one and cannot be read."""
    named = set(map(_type_name, types.casefold().replace(",", " ").split()))
    wanted = with_subtypes(named)
    if wanted == {OPEN_GRAPH.casefold()}:
        tags = {} if page.is_json else _open_graph(page)
        return [tags] if tags else [], None
    roots, faults = _json_ld(scope)
    try:
        linked = _Graph(roots).things(wanted)
        marked = list(_outermost(_microdata(page, scope), wanted))
    except RecursionError:
        raise PageError("the page's structured data nests too deep") from None
    relevant = (fault for text, fault in faults if _mentions(text, named, wanted))
    return _merged(linked, marked), next(relevant, None)


def _mentions(text: str, named: set[str], wanted: set[str]) -> bool:
    """A subtype counts only as a whole quoted name, since `Car` and `Report` are common in prose."""
    text = text.casefold()
    return any(name in text for name in named) or not wanted.isdisjoint(_QUOTED_NAME.findall(text))


def _whole(page: Page) -> object:
    return page.json if page.is_json else page.document


def _microdata(page: Page, scope: object) -> list[Item]:
    return microdata_in(page, scope) if isinstance(scope, Node) else []


def _json_ld(scope: object) -> tuple[list[Any], list[tuple[str, PageError]]]:
    if not isinstance(scope, Node):
        return [scope], []
    roots: list[Any] = []
    faults = []
    for script in scope.select(_JSON_LD):
        try:
            roots += list(_values(script.text))
        except ValueError as error:
            faults.append(
                (script.text, PageError(f"the JSON-LD on line {script.source_line} is malformed ({error})"))
            )
    return roots, faults


def _values(text: str) -> Iterator[Any]:
    """Templates leave comments, trailing commas and several values in one script."""
    if '"' not in text and "&" in text:
        text = html.unescape(text)
    try:
        yield parse_json(text)
    except ValueError:
        position = 0
        while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
            value, position = parse_literal(text, gap.end())
            if not isinstance(value, dict | list):
                raise
            yield value


class _Graph:
    """JSON-LD may describe a thing in parts, and refer to it elsewhere by its `@id`."""

    def __init__(self, roots: list[Any]) -> None:
        self._roots = roots
        self._budget = limits.PAGE_VALUES

    def things(self, wanted: set[str]) -> list[Item]:
        found: list[Item] = []
        by_id: dict[str, Item] = {}
        for thing in _outermost(self._roots, wanted):
            key = _id_of(thing)
            # Some templates give every product of a list the same id.
            if key in by_id and _agree(by_id[key], thing):
                by_id[key].update(thing | by_id[key])
                continue
            found.append(dict(thing))
            if key:
                by_id.setdefault(key, found[-1])
        return [self._expanded(thing, ()) for thing in found]

    @cached_property
    def _described(self) -> dict[str, Item]:
        described: dict[str, Item] = {}
        for thing in _objects(self._roots):
            if key := _id_of(thing):
                described[key] = thing | described.get(key, {})
        return described

    def _expanded(self, value: Any, open_ids: tuple[str, ...]) -> Any:
        self._budget -= 1
        if self._budget < 0:
            raise PageError(f"the page's JSON-LD unfolds to over {limits.PAGE_VALUES:,} values")
        if isinstance(value, str):
            # Many templates escape these texts as if they were HTML.
            return _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
        if isinstance(value, list):
            return [self._expanded(member, open_ids) for member in value]
        return self._expanded_object(value, open_ids) if isinstance(value, dict) else value

    def _expanded_object(self, thing: Item, open_ids: tuple[str, ...]) -> Any:
        if "@value" in thing:
            return self._expanded(thing["@value"], open_ids)
        key = _id_of(thing)
        if (
            key
            and key not in open_ids
            and len(open_ids) <= _REFERENCE_DEPTH
            and _agree(thing, self._described[key])
        ):
            thing, open_ids = self._described[key] | thing, (*open_ids, key)
        return {_VOCABULARY.sub("", name): self._expanded(member, open_ids) for name, member in thing.items()}


def _id_of(thing: Item) -> str:
    key = thing.get("@id")
    return key if isinstance(key, str) else ""


def _types(thing: Item) -> list[str]:
    stated = thing.get("@type")
    names = stated if isinstance(stated, list) else [stated]
    return [_type_name(name) for name in names if isinstance(name, str)]


def _type_name(stated: str) -> str:
    return re.split("[/:#]", stated.rstrip("/"))[-1]


def _objects(value: Any) -> Iterator[Item]:
    pending = [value]
    for each in pending:
        if isinstance(each, dict):
            yield each
            pending += each.values()
        elif isinstance(each, list):
            pending += each


def _outermost(value: Any, wanted: set[str]) -> Iterator[Item]:
    """A thing inside one of the same type, such as a related product, is a part of that one."""
    if isinstance(value, dict) and not wanted.isdisjoint(map(str.casefold, _types(value))):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _outermost(member, wanted)


def _agree(one: Item, other: Item) -> bool:
    return all(str(one[name]) == str(other[name]) for name in _IDENTIFIERS if name in one and name in other)


def _merged(linked: list[Item], marked: Iterable[Item]) -> list[Item]:
    """A thing that the page describes in both ways is given once, and JSON-LD has the last word."""
    places = _places_by_key(linked)
    merged, taken = list(linked), set()
    for thing in marked:
        twins = (places[key] for key in _keys(thing) if key in places)
        n = next((n for n in twins if n not in taken and _has_no_other_sku(thing, linked[n])), None)
        if n is None:
            merged.append(thing)
        else:
            taken.add(n)
            merged[n] = thing | merged[n]
    return merged


def _places_by_key(things: list[Item]) -> dict[tuple[str, str], int]:
    """Only a key that one thing alone has can identify it."""
    counts = Counter(key for thing in things for key in _keys(thing))
    return {key: n for n, thing in enumerate(things) for key in _keys(thing) if counts[key] == 1}


def _has_no_other_sku(one: Item, other: Item) -> bool:
    return "sku" not in one or "sku" not in other or str(one["sku"]) == str(other["sku"])


def _keys(thing: Item) -> list[tuple[str, str]]:
    return [(name, " ".join(str(thing[name]).casefold().split())) for name in _IDENTIFIERS if thing.get(name)]


def _open_graph(page: Page) -> Item:
    tags: Item = {}
    for meta in page.document.select("meta[content]"):
        name, content = _open_graph_name(meta), (meta.attr("content") or "").strip()
        if name and content:
            value = resolve(content, page.base) or content if _ADDRESSES.fullmatch(name) else content
            tags.setdefault(name, {})[value] = None
    return {
        name: Alternatives(values) if len(values) > 1 else next(iter(values)) for name, values in tags.items()
    }


def _open_graph_name(meta: Element) -> str | None:
    for name in f"{meta.attr('property') or ''} {meta.attr('name') or ''}".lower().split():
        if name.startswith(("og:", *_OTHER_GRAPHS)):
            return name.removeprefix("og:")
    return None
