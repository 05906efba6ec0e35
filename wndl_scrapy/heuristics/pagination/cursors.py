"""Whether a JSON response says that its list goes on: by a flag, a cursor or a count of pages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.words import CURSOR, HAS_MORE, NEXT_CURSOR, PAGE_COUNT
from wndl_scrapy.web.page import Page

_DEEPEST_MEMBER = 8
# A list of one object is a wrapper, such as a batch of one answer, only this near the root.
_DEEPEST_WRAPPER = 1
_SHORTEST_CURSOR = 4


class JsonMember(NamedTuple):
    # The keys and indexes that lead to it from the root.
    place: tuple[str | int, ...]
    value: Any

    @property
    def name(self) -> str:
        """The `slug` of its key."""
        keys = [key for key in self.place if isinstance(key, str)]
        return slug(keys[-1]) if keys else ""


class SignOfMore(NamedTuple):
    place: tuple[str | int, ...]
    # If so, there are more pages when the value is over 1. Otherwise there are while it is true or filled.
    is_page_count: bool = False


def outside_lists(value: Any, place: tuple[str | int, ...] = ()) -> Iterator[JsonMember]:
    """The values that describe the whole response, such as its next page. A list counts as one value."""
    if isinstance(value, list) and len(value) == 1 and len(place) <= _DEEPEST_WRAPPER:
        yield from outside_lists(value[0], (*place, 0))
    elif isinstance(value, dict) and len(place) < _DEEPEST_MEMBER:
        for key, member in value.items():
            yield from outside_lists(member, (*place, key))
    else:
        yield JsonMember(place, value)


def sign_of_more(page: Page) -> SignOfMore | None:
    """The member of a list's first page which says that there are further pages."""
    members = list(outside_lists(page.json))
    if signs := _flags_or_cursors(members):
        return SignOfMore(signs[0].place)
    for member in members:
        if PAGE_COUNT.fullmatch(member.name) and type(member.value) is int and member.value > 1:
            return SignOfMore(member.place, is_page_count=True)
    return None


def _flags_or_cursors(members: list[JsonMember]) -> list[JsonMember]:
    """Those that say there is more. A last page may still have a cursor, so any flag outranks the cursors."""
    flags = list(filter(_is_flag, members))
    if flags:
        return [flag for flag in flags if flag.value is True]
    return list(filter(_is_filled_cursor, members))


def has_more_flag(page: Page) -> bool | None:
    """What a member such as `has_more` says, or None if the response has no such member."""
    flags = [flag.value for flag in _page_members(page) if isinstance(flag.value, bool) and _is_flag(flag)]
    return any(flags) if flags else None


def possible_cursors(page: Page) -> list[JsonMember]:
    """The texts that could lead on. A response may repeat the cursor that it was asked with, which cannot."""
    texts = [member for member in _page_members(page) if isinstance(member.value, str)]
    return [text for text in texts if len(text.value) >= _SHORTEST_CURSOR and text.value not in page.url]


def has_next_cursor(page: Page) -> bool:
    """Whether one of the `possible_cursors` is named as the next page's, as in `links.next.href`."""
    return any(_is_named_next(member) for member in possible_cursors(page))


def _is_named_next(member: JsonMember) -> bool:
    return any(NEXT_CURSOR.fullmatch(slug(str(key))) for key in member.place)


def _page_members(page: Page) -> list[JsonMember]:
    """On a last page a list of one may be the last record, whose members say nothing of the page."""
    return [member for member in outside_lists(page.json) if 0 not in member.place]


def _is_flag(member: JsonMember) -> bool:
    """A member called `next` is more often a cursor, so only true or false makes it a flag."""
    if not HAS_MORE.fullmatch(member.name):
        return False
    return isinstance(member.value, bool) or not member.name.startswith("next")


def _is_filled_cursor(member: JsonMember) -> bool:
    return bool(member.value and CURSOR.search(member.name)) and "prev" not in member.name
