"""What a page is like, as plain data that is small enough to keep and to compare."""

from __future__ import annotations

import itertools
import re
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

from wndl_scrapy.extract.rule import plain
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.heuristics import page_signs
from wndl_scrapy.heuristics.page_signs import Ending
from wndl_scrapy.phrases import shortened
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.json_text import dump_json
from wndl_scrapy.web.page import Page

_NO_CONTENT = 204
_MOST_ELEMENTS = 20_000
_ELEMENTS_IN_AN_OUTLINE = 24
_RECORDS_IN_A_GIST = 3
_LONGEST_GIST = 2000
_PLACE_HEIGHT = 2
_JSON_DEPTH = 2
_MOST_MEMBERS = 50
_LONGEST_MESSAGE = 120
_DIGITS = re.compile(r"\d+")
# A long word with a digit in it.
_REFERENCE_NUMBER = re.compile(r"(?<![\w.:-])(?=[\w.:-]{6})[A-Za-z_.:-]*+\d[\w.:-]*")


@dataclass(frozen=True, slots=True)
class PageProfile:
    # "HTML", "JSON", "XML" or "a table", or "blank" for a page with no content.
    kind: str
    # Its length in bytes.
    size: int
    # Checksums of the parts that it is built of, and how many of those are in its body.
    shape: frozenset[int] = frozenset()
    body_parts: int = 0
    # A checksum of its title and its records, without the reference numbers that a wall adds.
    gist: int = 0
    # A checksum of its title and its first heading.
    heading: int = 0
    # The rules found nothing but its title or its first heading, as they would on any page.
    is_only_a_heading: bool = False
    # What they found has a part that the gist leaves out.
    has_reference_number: bool = False
    password_boxes: int = 0
    # One of them is outside the site's menus.
    has_own_password_box: bool = False
    lone_password_boxes: int = 0
    # A checksum of what stands around each.
    password_places: tuple[int, ...] = ()
    # It has a sign-in form, and little else.
    is_sign_in_page: bool = False
    # Its menu links to the page where the script signed in.
    is_for_a_guest: bool = False
    captchas: int = 0
    # One of them is all that its form asks for.
    has_lone_captcha: bool = False
    ending: Ending = Ending.LOOSE
    is_fragment: bool = False
    is_bare: bool = False
    # The server said so, by status 204.
    is_no_content: bool = False
    # The members of a JSON answer that say how the request went, each as `name: value`.
    codes: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    # It is a JSON list, null or another single value.
    is_no_object: bool = False

    @property
    def is_a_bare_heading(self) -> bool:
        return self.is_only_a_heading and self.is_bare and not self.is_fragment

    @property
    def has_a_sign(self) -> bool:
        """Whether it has something that a refused page has, and that good pages only may have."""
        return bool(self.is_for_a_guest or self.password_boxes or self.captchas or self.ending >= Ending.OPEN)

    def dump(self) -> dict[str, Any]:
        """As JSON data. This is part of a job folder's format."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "shape": sorted(self.shape)
        }

    @classmethod
    def load(cls, data: dict[str, Any]) -> PageProfile:
        tuples: dict[str, Any] = {
            name: tuple(value) for name, value in data.items() if isinstance(value, list)
        }
        return replace(cls(**(data | tuples)), shape=frozenset(data["shape"]), ending=Ending(data["ending"]))


def kind_of(page: Page) -> str:
    if not page.body.strip():
        return "blank"
    if page.is_json:
        return "JSON"
    if page.is_table:
        return "a table"
    return "XML" if page.is_xml else "HTML"


def profile_of(page: Page, records: Sequence[Record]) -> PageProfile:
    """This costs about as much as parsing the page. Raises PageError."""
    kind, size = kind_of(page), len(page.body)
    first_records = itertools.islice(records, _RECORDS_IN_A_GIST)
    said = [[plain(value) for value in record.values] for record in first_records]
    if kind == "blank":
        return PageProfile(kind, size, is_bare=True, is_no_content=page.status == _NO_CONTENT)
    if kind == "JSON":
        return _profile_of_json(page, _checksum(said))
    title, heading = (
        element.text if (element := page.document.select_one(tag)) else "" for tag in ("title", "h1")
    )
    head, body = _parts(page, "head, head *, body"), _parts(page, "body *" if kind == "HTML" else "*")
    profile = PageProfile(
        kind, size, frozenset(body), len(body), _checksum((title, said)), _checksum((title, heading))
    )
    if kind != "HTML":
        return profile
    is_only_a_heading = len(records) == 1 and _are_all_among(said[0], {title, heading, page.url})
    return _with_signs(replace(profile, is_only_a_heading=is_only_a_heading), page, head, said)


def _with_signs(profile: PageProfile, page: Page, head: set[int], said: object) -> PageProfile:
    """Adds what only an HTML page has. `said` is its first records."""
    is_fragment, is_bare = page_signs.is_fragment(page), page_signs.is_bare(page)
    return replace(
        profile,
        # A wall's title may name the address that was asked for.
        gist=_checksum(said) if is_bare and profile.is_only_a_heading else profile.gist,
        has_reference_number=_REFERENCE_NUMBER.search(repr(said)[:_LONGEST_GIST]) is not None,
        # The parser gives plain text a head and a body, which would make it like any small page.
        shape=profile.shape | head if profile.body_parts or not is_fragment else profile.shape,
        password_boxes=page_signs.password_boxes(page),
        password_places=tuple(map(_place, page_signs.password_forms(page))),
        has_own_password_box=page_signs.has_own_password_box(page),
        is_sign_in_page=page_signs.is_sign_in_page(page),
        lone_password_boxes=page_signs.lone_password_boxes(page),
        captchas=page_signs.captchas(page),
        has_lone_captcha=page_signs.has_lone_captcha(page),
        ending=page_signs.ending_of(page),
        is_fragment=is_fragment,
        is_bare=is_bare,
    )


def _are_all_among(values: Iterable[object], texts: Iterable[str | None]) -> bool:
    """Nulls and white space aside."""
    known = {"".join((text or "").split()) for text in texts}
    found = {"".join(str(value).split()) for value in values if value is not None} - {""}
    return bool(found) and found <= known


def outline_of(page: Page) -> Hashable:
    """A far cheaper summary of an HTML page. If it is that of a good page, then so is the profile."""
    top = page.document.select("body > *, body > * > *")[:_ELEMENTS_IN_AN_OUTLINE]
    return (
        frozenset([(element.tag, _first_class(element.attr("class"))) for element in top]),
        len(page.body).bit_length(),
        page_signs.password_boxes(page),
        page_signs.captchas(page),
        page_signs.ending_of(page),
    )


def _place(element: Element) -> int:
    around = (
        each for each in itertools.islice(element.ancestors, _PLACE_HEIGHT) if isinstance(each, Element)
    )
    return _checksum([(each.tag, _first_class(each.attr("class"))) for each in around if each.tag != "body"])


def _parts(page: Page, selector: str) -> set[int]:
    """A part is an element's tag, with its parent's tag and its first class."""
    elements = page.document.select(selector)[:_MOST_ELEMENTS]
    found = {(getattr(each.parent, "tag", ""), each.tag, each.attr("class")) for each in elements}
    parts = {f"{parent} {tag} {_first_class(names)}" for parent, tag, names in found}
    return {zlib.crc32(part.encode(errors="replace")) for part in parts}


@lru_cache(maxsize=1024)
def _first_class(names: str | None) -> str:
    """Without its digits, which are often a record's number."""
    return _DIGITS.sub("", next(iter((names or "").split()), ""))


def _profile_of_json(page: Page, gist: int) -> PageProfile:
    members = list(_members(page.json, ""))
    codes, messages = [], []
    for path, value in members:
        name = path.rpartition(".")[2]
        if isinstance(value, str | int) and value != "":
            quoted = shortened(f"{name}: {dump_json(value)}", _LONGEST_MESSAGE)
            if page_signs.is_code_name(name):
                codes.append(quoted)
            elif page_signs.is_message_name(name):
                messages.append(quoted)
    shape = frozenset(zlib.crc32(path.encode(errors="replace")) for path, _ in members)
    profile = PageProfile("JSON", len(page.body), shape, len(shape), gist)
    return replace(
        profile, codes=tuple(codes), messages=tuple(messages), is_no_object=not isinstance(page.json, dict)
    )


def _members(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """The members near the top of a JSON value, outside its lists."""
    if isinstance(value, dict) and path.count(".") < _JSON_DEPTH:
        for key, member in itertools.islice(value.items(), _MOST_MEMBERS):
            own_path = f"{path}.{_DIGITS.sub('', key)}"
            yield own_path, member
            yield from _members(member, own_path)


def _checksum(value: object) -> int:
    text = _REFERENCE_NUMBER.sub("", repr(value)[:_LONGEST_GIST])
    return zlib.crc32(text.encode(errors="replace"))
