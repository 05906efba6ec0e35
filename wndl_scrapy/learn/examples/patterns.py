"""The `Regex` that cuts a value out of a longer text: a left border, a body and a right border."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wndl_scrapy.learn.rule_text import is_writable
from wndl_scrapy.learn.selectors.labels import Wording
from wndl_scrapy.learn.selectors.page_index import are_joined
from wndl_scrapy.learn.verify import squash

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|\s+|.", re.DOTALL)
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")
_SHORT_WORD = re.compile("[a-z]{1,3}")
_NUMBER = r"[\d,.]*\d"
# A number with its sign or its multiplier, which other records may have: -3.5 is not 3.5, nor 1.2k 1.2.
_WORD_WITH_A_DIGIT = r"\S*\d\S*"
_ANY = ".+?"
_RARE_START = re.compile(r"\^(?!\.\*)|.*[^\W\d]{2}")
# How much of the text around a value is looked at, in characters and in tokens.
_WINDOW = 120
_BORDER_TOKENS = 7
_LONG_TEXT = 600
_LONGEST_TEXT = 20_000
_REGEX_COST = 0.9
_TRIES = 120
_KEPT = 5


class ValuePattern(NamedTuple):
    source: str
    cost: float


class _Cut(NamedTuple):
    before: str
    value: str
    after: str


def apply(regex: str, text: str | None) -> str | None:
    """As a Field's Regex does."""
    found = re.search(regex, text) if text else None
    return (found and (found[1] or "").strip()) or None


def patterns(pairs: Sequence[tuple[str | None, str | None]], wording: Wording) -> list[ValuePattern]:
    """The best few that give each value from its text, and nothing where the value is null."""
    cuts = [_cuts(text or "", value) for text, value in pairs if value]
    if not all(cuts):
        return []
    borders = _lefts(cuts, wording)
    if any(len(text or "") > _LONG_TEXT for text, _ in pairs):
        # A search that can start at every comma of a long text takes quadratic time.
        borders = (left for left in borders if _RARE_START.match(left.source))
    lefts = _fitting(borders, "(?:{})$", [[cut.before[-_WINDOW:] for cut in c] for c in cuts])
    rights = _fitting(_rights(cuts, wording), "^(?:{})", [[cut.after[:_WINDOW] for cut in c] for c in cuts])
    bodies = _fitting(_bodies(cuts[0][0].value), "^(?:{})$", [[c[0].value] for c in cuts])
    if all(map(_is_a_number_alone, (c[0] for c in cuts))):
        bodies.append(ValuePattern(_WORD_WITH_A_DIGIT, 0.2))
    whole = filter(None, itertools.starmap(_assembled, itertools.product(lefts, bodies, rights)))
    ranked = sorted(whole, key=lambda pattern: pattern.cost)
    right = (
        ValuePattern(source, cost + least_cost(pairs))
        for source, cost in ranked[:_TRIES]
        if all(squash(apply(source, text)) == squash(value) for text, value in pairs)
    )
    return list(itertools.islice(right, _KEPT))


def _is_a_number_alone(cut: _Cut) -> bool:
    return bool(re.fullmatch(_NUMBER, cut.value)) and not (cut.before[-1:] + cut.after[:1]).strip()


def least_cost(pairs: Sequence[tuple[str | None, str | None]]) -> float:
    """The more text there is around a value, the more can go wrong in it."""
    noise = max(0, *(len(text or "") - len(value) for text, value in pairs if value))
    return _REGEX_COST + 0.25 * math.log1p(noise) + min(3.0, noise / 300)


def _cuts(text: str, value: str) -> list[_Cut]:
    """The first few places of a value in a text; whole words, if there are any."""
    if len(text) > _LONGEST_TEXT:
        return []
    offsets = [n for n, character in enumerate(text) if not character.isspace()]
    bare = "".join(text.split())
    # The page may write an accent apart from its letter where the user does not, or the other way round.
    spellings = ("".join(value.split()), squash(value), unicodedata.normalize("NFD", squash(value)))
    wanted = next((spelling for spelling in spellings if spelling in bare), spellings[0])
    spans = []
    at = bare.find(wanted)
    while at >= 0:
        spans.append((offsets[at], offsets[at + len(wanted) - 1] + 1))
        at = bare.find(wanted, at + 1)
    whole = [
        span
        for span in spans
        if not any(0 < n < len(text) and are_joined(*text[n - 1 : n + 1]) for n in span)
    ]
    return [_Cut(text[:start], text[start:end], text[end:]) for start, end in (whole or spans)[:3]]


def _fitting(parts: Iterator[ValuePattern], frame: str, texts: list[list[str]]) -> list[ValuePattern]:
    """Those that fit one of the places in every example."""
    costs: dict[str, float] = {}
    for source, cost in parts:
        costs[source] = min(cost, costs.get(source, cost))
    return [
        ValuePattern(source, cost)
        for source, cost in costs.items()
        if is_writable(source)
        and all(any(re.search(frame.format(source), text) for text in places) for places in texts)
    ]


def _assembled(left: ValuePattern, body: ValuePattern, right: ValuePattern) -> ValuePattern | None:
    cost = left.cost + body.cost + right.cost
    if not left.source and r"\d" not in body.source:
        # With nothing on its left, only a number says where it begins.
        return None
    if body.source != _ANY:
        return ValuePattern(f"{left.source}({body.source}){right.source}", cost)
    if not right.source:
        return None
    return ValuePattern(
        f"{left.source}(.+)" if right.source == "$" else f"{left.source}(.+?){right.source}", cost
    )


def _lefts(cuts: list[list[_Cut]], wording: Wording) -> Iterator[ValuePattern]:
    yield ValuePattern("^", 0.0)
    yield ValuePattern("", 0.7)
    nearest = []
    for cut in itertools.chain.from_iterable(cuts[:4]):
        tokens = _TOKEN.findall(cut.before[-_WINDOW:])
        borders = [tokens[-n:] for n in range(1, min(len(tokens), _BORDER_TOKENS) + 1)]
        for border in _of_the_template(borders, wording):
            source, cost = _border(border, wording)
            yield ValuePattern(source, cost)
            if source.endswith(" "):
                yield ValuePattern(source[:-1] + r"\s*", cost + 0.1)
            if len(border) == len(tokens):
                yield ValuePattern(f"^{source}", cost + 0.05)
                yield ValuePattern(f"^(?:{source})?", cost + 0.6)
            if not _has_words(border) and (mark := "".join(border)).strip():
                yield ValuePattern(f"^.*{source}", cost + 0.4)
                if 1 < (count := cut.before.count(mark)) < 10:
                    yield ValuePattern(f"^(?>.*?{source}){{{count}}}", cost + 0.3 + 0.1 * count)
        if 0 < (count := len(cut.before.split())) < 6:
            yield ValuePattern(r"^\S+ " if count == 1 else rf"^(?:\S+ ){{{count}}}", 1.2 + 0.3 * count)
        nearest.append(_alternative(borders, wording) if tokens else "^")
    yield ValuePattern(f"(?:{'|'.join(sorted(set(nearest), key=lambda s: (s == '^', s)))})", 4.0)


def _rights(cuts: list[list[_Cut]], wording: Wording) -> Iterator[ValuePattern]:
    yield ValuePattern("$", 0.0)
    yield ValuePattern("", 0.1)
    nearest = []
    for cut in itertools.chain.from_iterable(cuts[:4]):
        tokens = _TOKEN.findall(cut.after[:_WINDOW])
        borders = [tokens[:n] for n in range(1, min(len(tokens), _BORDER_TOKENS) + 1)]
        for border in _of_the_template(borders, wording):
            source, cost = _border(border, wording)
            yield ValuePattern(source, cost)
            # What follows a mark such as ` (` is often an afterthought that other values lack.
            is_mark = not _has_words(border) and bool(source.strip())
            yield ValuePattern(f"(?:{source}|$)", cost + (-0.05 if is_mark else 0.5))
            if source.startswith(" "):
                yield ValuePattern(rf"\s*{source[1:]}", cost + 0.1)
            if len(border) == len(tokens):
                yield ValuePattern(f"{source}$", cost + 0.05)
            if is_mark and len(mark := "".join(border).strip()) == 1:
                yield ValuePattern(f"{source}[^{re.escape(mark)}]*$", cost + 0.4)
        if 0 < (count := len(cut.after.split())) < 6:
            yield ValuePattern(r" \S+$" if count == 1 else rf"(?: \S+){{{count}}}$", 1.2 + 0.3 * count)
        nearest.append(_alternative(borders, wording) if tokens else "$")
    yield ValuePattern(f"(?:{'|'.join(sorted(set(nearest)))})", 4.0)


def _of_the_template(borders: list[list[str]], wording: Wording) -> list[list[str]]:
    """A border that spells out another example value would fit that one record alone."""
    words = ([token for token in border if token.isalpha()] for border in borders)
    return [
        border
        for border, own in zip(borders, words, strict=True)
        if not wording.is_data("".join(own)) and wording.values.isdisjoint(own)
    ]


def _alternative(borders: list[list[str]], wording: Wording) -> str:
    """One example's border, for when they differ: a mark, a label or a small word such as "by"."""
    for border in reversed(_of_the_template(borders[:3], wording)):
        text = "".join(border)
        if ":" in text or text == text.lower():
            return _literal(border)
    return _literal(borders[0]) if not _has_words(borders[0]) else " "


def _border(tokens: list[str], wording: Wording) -> ValuePattern:
    """A mark or a label is a good border. Other words are good only if they are not data."""
    text = "".join(tokens)
    words = [token for token in tokens if token.isalpha()]
    if not text.strip():
        cost = 1.5
    elif not words:
        # ` - ` is a separator where `-` may be a hyphen.
        cost = 0.6 + 0.3 * any(map(str.isdigit, text)) - 0.05 * text.count(" ") + 0.02 * len(tokens)
    elif any(word in value for word in words if len(word) > 2 for value in wording.values):
        cost = 2.2 + 0.1 * len(tokens)
    else:
        is_label = ":" in text or "：" in text
        cost = (0.1 if is_label else 0.3 if wording.is_confirmed else 0.8) + 0.05 * len(tokens)
    # A short word is also the start or the end of many long ones.
    left, right = (r"\b" if _SHORT_WORD.fullmatch(token) else "" for token in (tokens[0], tokens[-1]))
    return ValuePattern(left + _literal(tokens) + right, cost)


def _has_words(tokens: list[str]) -> bool:
    return any(token[0].isalnum() for token in tokens)


def _literal(tokens: list[str]) -> str:
    """Numbers change from page to page, so any will do."""
    return "".join(_NUMBER if token[0].isdecimal() else _escaped(token) for token in tokens)


def _escaped(token: str) -> str:
    return r"\s+" if token.isspace() and token != " " else _SPECIAL.sub(r"\\\g<0>", token)


def _bodies(value: str) -> Iterator[ValuePattern]:
    yield ValuePattern(_ANY, 0.3)
    yield ValuePattern(r"\S+", 1.3)
    yield ValuePattern(r"\w+", 1.5)
    yield ValuePattern(r"\D+", 1.3)
    tokens = _TOKEN.findall(value)
    if len(tokens) <= 2 * _BORDER_TOKENS and any(map(str.isdecimal, value)):
        shape = "".join(r"[^\W\d]+" if token.isalpha() else _literal([token]) for token in tokens)
        yield ValuePattern(shape, 0.25 if len(tokens) <= 2 and not any(map(str.isalpha, value)) else 0.6)
        yield ValuePattern(_literal(tokens), 0.8)
        yield ValuePattern(re.sub(r"\d+", lambda run: rf"\d{{{len(run[0])}}}", _escaped(value)), 1.0)
    for mark in ",/|":
        yield ValuePattern(f"[^{mark}]+", 0.9)
