"""Finding the data that a page keeps in a script or an attribute, however it is written there."""

from __future__ import annotations

import html
import itertools
import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from wndl_scrapy.web.javascript import Code, parse_data, parse_literal
from wndl_scrapy.web.json_text import parse_json

_OPENING = r"""JSON\.parse\s*\(|["'`](?=[\[{])|(?<!<!)(?<!<!\[CDATA)[\[{]"""
_COMMENT_OR_START = re.compile(rf"(?P<comment>(?<!\S)(?://[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)))|{_OPENING}")
_START_IN_THE_STATEMENT = re.compile(rf";|\(function\([\w$,]*\)\{{return\b|{_OPENING}")
# Only at the start of a line can these marks not be part of a string.
_COMMENTED_LINES = re.compile(r"^[ \t]*+(?://[^\n]*+|/\*(?s:.*?)(?:\*/|\Z))", re.MULTILINE)
_HAS_NO_VALUE = re.compile(r"""["']?\s*[:=]\s*(?:null|undefined)\b""")
_PARSED_STRING = re.compile(r"JSON\.parse\s*\(")
_ESCAPED_AS_HTML = re.compile(r"[\[{]\s*&(?:quot|#0*34|#x0*22|q);")
_ESCAPED_AS_ADDRESS = re.compile(r"%(?:7B|5B)%22", re.IGNORECASE)
_ANGULAR_ENTITIES = {"&q;": '"', "&s;": "'", "&l;": "<", "&g;": ">", "&a;": "&"}
_MENTIONS_TRIED = 100


class PageState(NamedTuple):
    value: Any
    # It is JSON as it stands. Other literals are more often a script's settings than its data.
    is_json: bool


def states_in(text: str, after: str | None) -> Iterator[PageState]:
    """The first value in a text, or the first after each mention of some whole words.

    Raises ValueError at the end, if one of them was malformed.
    """
    malformed = None
    for version in _versions(text):
        earlier = malformed
        for start in itertools.islice(_starts(version, after), _MENTIONS_TRIED):
            try:
                yield _state_at(version, start)
            except ValueError as error:
                malformed = malformed or error
            else:
                # What was wrong with an earlier version was only its escapes.
                malformed = None if malformed is earlier else malformed
    if malformed:
        raise malformed


def _versions(text: str) -> Iterator[str]:
    """The text as it stands, and then without each kind of escape that it has."""
    yield text
    if _ESCAPED_AS_HTML.search(text):
        is_angular = "&q;" in text
        yield (
            re.sub("&[qslga];", lambda entity: _ANGULAR_ENTITIES[entity[0]], text)
            if is_angular
            else html.unescape(text)
        )
    if _ESCAPED_AS_ADDRESS.search(text):
        yield unquote(text)
    for call in itertools.islice(_PARSED_STRING.finditer(text), _MENTIONS_TRIED):
        with suppress(ValueError):
            if isinstance(argument := parse_literal(text, call.end())[0], str):
                yield argument


def _starts(text: str, after: str | None) -> Iterator[int]:
    if after is None:
        starts = (start.start() for start in _COMMENT_OR_START.finditer(text) if not start["comment"])
        yield from itertools.islice(starts, 1)
        return
    for mention in _mentions(text, after):
        start = _START_IN_THE_STATEMENT.search(text, mention.end())
        if start is None:
            return
        if start[0] != ";" and not _HAS_NO_VALUE.match(text, mention.end()):
            yield start.start()


def _mentions(text: str, words: str) -> list[re.Match[str]]:
    """Old data may be left in a comment, so a mention there counts only if there is no other."""
    mentions = list(_whole_words(words).finditer(text))
    if len(mentions) < 2:
        return mentions
    edges = [edge for comment in _COMMENTED_LINES.finditer(text) for edge in comment.span()]
    return [mention for mention in mentions if bisect(edges, mention.start()) % 2 == 0] or mentions


def _whole_words(text: str) -> re.Pattern[str]:
    """So that `var data` is not found in `var dataLayer`."""
    left, right = (r"\b" if re.match(r"\w", edge, re.ASCII) else "" for edge in (text[0], text[-1]))
    return re.compile(left + re.escape(text) + right, re.ASCII)


# Several fields read the same state, and a large one is slow to parse.
@lru_cache(maxsize=2)
def _state_at(text: str, start: int) -> PageState:
    if text[start] in "\"'`":
        with suppress(ValueError):
            if isinstance(string := parse_literal(text, start)[0], str):
                return PageState(parse_data(string), True)
        # The quotes may stand round JSON that nothing was escaped in.
        start += 1
    with suppress(ValueError):
        return PageState(parse_json(text[start:], is_whole=False), True)
    value = parse_literal(text, start)[0]
    if isinstance(value, Code):
        raise ValueError(f"{value.source} is code")
    return PageState(value, text.startswith("JSON", start))
