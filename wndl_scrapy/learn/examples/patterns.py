"""The `Regex` that cuts a value out of a longer text: a left border, a body and a right border."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from wndl_scrapy.extract.quoting import regex_literal
from wndl_scrapy.heuristics.labels import COLONS
from wndl_scrapy.heuristics.value_types import NUMBER
from wndl_scrapy.language.write import is_writable
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.selectors.labels import Wording
from wndl_scrapy.learn.selectors.page_index import are_joined
from wndl_scrapy.learn.verify import squash

_TOKEN = re.compile(rf"{NUMBER}|[^\W\d_]+|\s+|.", re.DOTALL)
_SHORT_WORD = re.compile("[a-z]{1,3}")
# A border that is anchored or holds a word can start at few places in a text.
_RARE_START = re.compile(r"\^(?!\.\*)|.*[^\W\d]{2}")

# The pieces that a learned Regex is written with.
_NUMBER = r"[\d,.]*\d"
# A number with its sign or its multiplier, which other records may have: -3.5 is not 3.5, nor 1.2k 1.2.
_WORD_WITH_A_DIGIT = r"\S*\d\S*"
_ANY = ".+?"
_WORD = r"[^\W\d]+"

# How much of the text around a value is looked at, in characters and in tokens.
_WINDOW = 120
_BORDER_TOKENS = 7
_ALTERNATIVE_TOKENS = 3
_BODY_TOKENS = 14
_LONG_TEXT = 600
_LONGEST_TEXT = 20_000
_SUGGESTING_EXAMPLES = 4
_PLACES_IN_A_TEXT = 3
_MOST_COUNTED_MARKS = 9
_MOST_COUNTED_WORDS = 5
_LONGEST_ABBREVIATION = 3
# A shorter word may be a part of a value by chance.
_SHORTEST_TELLING_WORD = 3
_PATTERNS_TRIED = 120
_PATTERNS_KEPT = 5

# For each example, the text that a selector gives and the value that is wanted from it.
_Pairs: TypeAlias = Sequence[tuple[str | None, str | None]]


class ValuePattern(NamedTuple):
    """A regular expression, or a part of one."""

    source: str
    cost: float


class _Cut(NamedTuple):
    """A text, split at one place of its value."""

    before: str
    value: str
    after: str


def apply(regex: str, text: str | None) -> str | None:
    """What a Field with this Regex makes of a text."""
    found = re.search(regex, text) if text else None
    return (found and (found[1] or "").strip()) or None


def patterns(pairs: _Pairs, wording: Wording) -> list[ValuePattern]:
    """The best few that give each value from its text, and nothing where the value is null."""
    cuts = [_cuts(text or "", value) for text, value in pairs if value]
    if not all(cuts):
        return []
    parts = _left_borders(cuts, pairs, wording), _bodies(cuts), _right_borders(cuts, wording)
    assembled = filter(None, itertools.starmap(_assembled, itertools.product(*parts)))
    found = []
    for source, cost in sorted(assembled, key=lambda pattern: pattern.cost)[:_PATTERNS_TRIED]:
        if all(squash(apply(source, text)) == squash(value) for text, value in pairs):
            found.append(ValuePattern(source, cost + least_cost(pairs)))
            if len(found) == _PATTERNS_KEPT:
                break
    return found


def least_cost(pairs: _Pairs) -> float:
    """What any Regex for these texts costs. The more text there is around a value, the more can go wrong in it."""
    surrounding = max(0, *(len(text or "") - len(value) for text, value in pairs if value))
    return (
        weights.REGEX
        + weights.PER_LOG_SURROUNDING_CHARACTERS * math.log1p(surrounding)
        + min(weights.MOST_FOR_SURROUNDING_CHARACTERS, surrounding / weights.SURROUNDING_CHARACTERS_PER_UNIT)
    )


def _cuts(text: str, value: str) -> list[_Cut]:
    """The first few places of a value in a text. If some are whole words, only those count."""
    if len(text) > _LONGEST_TEXT:
        return []
    spans = _spans(text, value)
    whole = [
        (start, end) for start, end in spans if not _splits_word(text, start) and not _splits_word(text, end)
    ]
    chosen = (whole or spans)[:_PLACES_IN_A_TEXT]
    return [_Cut(text[:start], text[start:end], text[end:]) for start, end in chosen]


def _spans(text: str, value: str) -> list[tuple[int, int]]:
    """Where a value starts and ends in a text, whatever white space either has."""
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
    return spans


def _splits_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and are_joined(text[offset - 1], text[offset])


def _fitting(parts: Iterable[ValuePattern], template: str, texts: list[list[str]]) -> list[ValuePattern]:
    """The parts that, put in the template, match one of each example's texts."""
    costs: dict[str, float] = {}
    for source, cost in parts:
        costs[source] = min(cost, costs.get(source, cost))
    fitting = []
    for source, cost in costs.items():
        regex = template.format(source)
        if is_writable(source) and all(_matches_any(regex, options) for options in texts):
            fitting.append(ValuePattern(source, cost))
    return fitting


def _matches_any(regex: str, texts: list[str]) -> bool:
    return any(re.search(regex, text) for text in texts)


def _assembled(left: ValuePattern, body: ValuePattern, right: ValuePattern) -> ValuePattern | None:
    cost = left.cost + body.cost + right.cost
    if not left.source and r"\d" not in body.source:
        # With nothing on its left, only a number says where it begins.
        return None
    if body.source == _ANY and not right.source:
        return None
    if body.source == _ANY and right.source == "$":
        return ValuePattern(f"{left.source}(.+)", cost)
    return ValuePattern(f"{left.source}({body.source}){right.source}", cost)


def _left_borders(cuts: list[list[_Cut]], pairs: _Pairs, wording: Wording) -> list[ValuePattern]:
    texts = [_texts_before(places) for places in cuts]
    found = [ValuePattern("^", 0.0), ValuePattern("", weights.NO_LEFT_BORDER)]
    alternatives = set()
    for cut in itertools.chain.from_iterable(cuts[:_SUGGESTING_EXAMPLES]):
        tokens = _TOKEN.findall(cut.before[-_WINDOW:])
        borders = [tokens[-n:] for n in range(1, min(len(tokens), _BORDER_TOKENS) + 1)]
        for border in _without_data(borders, wording):
            found += _left_variants(border, cut.before, len(border) == len(tokens), wording)
        found += _counting_words(cut.before, r"^\S+ ", r"^(?:\S+ ){%d}")
        alternatives.add(_alternative(borders, wording) or "^")
    found.append(_either(sorted(alternatives, key=lambda source: (source == "^", source))))
    if _has_long_text(pairs):
        # A search that can start at every comma of a long text takes quadratic time.
        found = [border for border in found if _RARE_START.match(border.source)]
    return _fitting(found, "(?:{})$", texts)


def _right_borders(cuts: list[list[_Cut]], wording: Wording) -> list[ValuePattern]:
    texts = [_texts_after(places) for places in cuts]
    found = [ValuePattern("$", 0.0), ValuePattern("", weights.NO_RIGHT_BORDER)]
    alternatives = set()
    for cut in itertools.chain.from_iterable(cuts[:_SUGGESTING_EXAMPLES]):
        tokens = _TOKEN.findall(cut.after[:_WINDOW])
        borders = [tokens[:n] for n in range(1, min(len(tokens), _BORDER_TOKENS) + 1)]
        for border in _without_data(borders, wording):
            found += _right_variants(border, len(border) == len(tokens), wording)
        found += _counting_words(cut.after, r" \S+$", r"(?: \S+){%d}$")
        alternatives.add(_alternative(borders, wording) or "$")
    found.append(_either(sorted(alternatives)))
    return _fitting(found, "^(?:{})", texts)


def _texts_before(places: list[_Cut]) -> list[str]:
    return [cut.before[-_WINDOW:] for cut in places]


def _texts_after(places: list[_Cut]) -> list[str]:
    return [cut.after[:_WINDOW] for cut in places]


def _has_long_text(pairs: _Pairs) -> bool:
    return any(len(text or "") > _LONG_TEXT for text, _ in pairs)


def _left_variants(border: list[str], before: str, is_all: bool, wording: Wording) -> Iterator[ValuePattern]:
    """The ways to use some tokens as a left border. `is_all` says that nothing comes before them."""
    source, cost = _border(border, wording)
    yield ValuePattern(source, cost)
    if source.endswith(" "):
        yield ValuePattern(source[:-1] + r"\s*", cost + weights.ANY_SPACING)
    if is_all:
        yield ValuePattern(f"^{source}", cost + weights.ANCHORED_BORDER)
        yield ValuePattern(f"^(?:{source})?", cost + weights.OPTIONAL_LEFT_BORDER)
    mark = "".join(border)
    if not _has_words(border) and mark.strip():
        yield ValuePattern(f"^.*{source}", cost + weights.LAST_MARK)
        count = before.count(mark)
        if 1 < count <= _MOST_COUNTED_MARKS:
            cost = cost + weights.COUNTED_MARKS + weights.PER_COUNTED_MARK * count
            yield ValuePattern(f"^(?>.*?{source}){{{count}}}", cost)


def _right_variants(border: list[str], is_all: bool, wording: Wording) -> Iterator[ValuePattern]:
    """The ways to use some tokens as a right border. `is_all` says that nothing comes after them."""
    source, cost = _border(border, wording)
    yield ValuePattern(source, cost)
    is_mark = not _has_words(border) and bool(source.strip())
    optional_cost = weights.OPTIONAL_RIGHT_MARK if is_mark else weights.OPTIONAL_RIGHT_BORDER
    yield ValuePattern(f"(?:{source}|$)", cost + optional_cost)
    if source.startswith(" "):
        yield ValuePattern(rf"\s*{source[1:]}", cost + weights.ANY_SPACING)
    if is_all:
        yield ValuePattern(f"{source}$", cost + weights.ANCHORED_BORDER)
    mark = "".join(border).strip()
    if is_mark and len(mark) == 1:
        yield ValuePattern(f"{source}[^{re.escape(mark)}]*$", cost + weights.LAST_MARK)


def _counting_words(text: str, for_one: str, for_several: str) -> Iterator[ValuePattern]:
    """The border that skips as many words as the text has, if they are few."""
    count = len(text.split())
    if 0 < count <= _MOST_COUNTED_WORDS:
        source = for_one if count == 1 else for_several % count
        cost = weights.COUNTED_CODES if all(map(_is_a_code, text.split())) else weights.COUNTED_WORDS
        yield ValuePattern(source, cost + weights.PER_COUNTED_WORD * count)


def _either(sources: list[str]) -> ValuePattern:
    return ValuePattern(f"(?:{'|'.join(sources)})", weights.BORDER_FOR_EACH_EXAMPLE)


def _without_data(borders: list[list[str]], wording: Wording) -> list[list[str]]:
    """A border that spells out another example value would fit that one record alone."""
    kept = []
    for border in borders:
        words = [token for token in border if token.isalpha()]
        if not wording.is_data("".join(words)) and wording.values.isdisjoint(words):
            kept.append(border)
    return kept


def _alternative(borders: list[list[str]], wording: Wording) -> str | None:
    """One example's border, for when the examples differ: a mark, a label or a small word such as "by"."""
    if not borders:
        return None
    for border in reversed(_without_data(borders[:_ALTERNATIVE_TOKENS], wording)):
        text = "".join(border)
        if ":" in text or text == text.lower():
            return _literal(border)
    return " " if _has_words(borders[0]) else _literal(borders[0])


def _border(tokens: list[str], wording: Wording) -> ValuePattern:
    # A short word is also the start or the end of many long ones.
    start = r"\b" if _SHORT_WORD.fullmatch(tokens[0]) else ""
    end = r"\b" if _SHORT_WORD.fullmatch(tokens[-1]) else ""
    return ValuePattern(start + _literal(tokens) + end, _border_cost(tokens, wording))


def _border_cost(tokens: list[str], wording: Wording) -> float:
    """A mark or a label is a good border. Other words are good only if they are not data."""
    text = "".join(tokens)
    words = [token for token in tokens if token.isalpha()]
    if not words:
        return _punctuation_cost(tokens) if text.strip() else weights.SPACE_BORDER
    if any(_is_in_a_value(word, wording) for word in words):
        return weights.DATA_BORDER + weights.PER_DATA_TOKEN * len(tokens)
    if set(text).intersection(COLONS):
        cost = weights.LABEL_BORDER
    else:
        cost = weights.CONFIRMED_WORDS_BORDER if wording.is_confirmed else weights.UNCONFIRMED_WORDS_BORDER
    return cost + weights.PER_WORD_TOKEN * len(tokens)


def _punctuation_cost(tokens: list[str]) -> float:
    text = "".join(tokens)
    cost = weights.PUNCTUATION_BORDER
    if any(map(str.isdigit, text)):
        cost += weights.DIGITS_IN_BORDER
    return cost - weights.PER_SPACE_DISCOUNT * text.count(" ") + weights.PER_PUNCTUATION_TOKEN * len(tokens)


def _is_in_a_value(word: str, wording: Wording) -> bool:
    return len(word) >= _SHORTEST_TELLING_WORD and any(word in value for value in wording.values)


def _has_words(tokens: list[str]) -> bool:
    return any(token[0].isalnum() for token in tokens)


def _literal(tokens: list[str]) -> str:
    """A pattern for just these tokens, except that any number will do, since numbers change from page to page."""
    return "".join(_NUMBER if token[0].isdecimal() else _escaped(token) for token in tokens)


def _escaped(token: str) -> str:
    return r"\s+" if token.isspace() and token != " " else regex_literal(token)


def _bodies(cuts: list[list[_Cut]]) -> list[ValuePattern]:
    firsts = [places[0] for places in cuts]
    bodies = _fitting(_bodies_like(firsts[0].value), "^(?:{})$", [[cut.value] for cut in firsts])
    if all(map(_is_a_number_alone, firsts)):
        bodies.append(ValuePattern(_WORD_WITH_A_DIGIT, weights.SIGNED_NUMBER_BODY))
    return bodies


def _is_a_number_alone(cut: _Cut) -> bool:
    return bool(re.fullmatch(_NUMBER, cut.value)) and not (cut.before[-1:] + cut.after[:1]).strip()


def _is_a_code(word: str) -> bool:
    """Whether it is one word by its nature, as a number, an address or an abbreviation is."""
    return bool(re.search(r"[\d@/]", word)) or (word.isupper() and len(word) <= _LONGEST_ABBREVIATION)


def _shape(tokens: list[str]) -> str:
    """A pattern for values of the same build, whatever their numbers, and however many words they have in a row."""
    shape = "".join(_WORD if token.isalpha() else _literal([token]) for token in tokens)
    return re.sub(f"{re.escape(_WORD)}(?: {re.escape(_WORD)})+", lambda _: rf"{_WORD}(?: {_WORD})*", shape)


def _bodies_like(value: str) -> Iterator[ValuePattern]:
    yield ValuePattern(_ANY, weights.ANY_BODY)
    yield ValuePattern(r"\D+", weights.NO_DIGITS_BODY)
    counting_cost = 0.0 if _is_a_code(value) else weights.COUNTED_WORDS
    for source, cost in weights.ONE_WORD_BODIES.items():
        yield ValuePattern(source, cost + counting_cost)
    tokens = _TOKEN.findall(value)
    if len(tokens) <= _BODY_TOKENS and any(map(str.isdecimal, value)):
        shape = _shape(tokens)
        is_number = len(tokens) <= 2 and not any(map(str.isalpha, value))
        yield ValuePattern(shape, weights.NUMBER_BODY if is_number else weights.SHAPE_BODY)
        yield ValuePattern(_literal(tokens), weights.LITERAL_BODY)
        counted_digits = re.sub(r"\d+", lambda run: rf"\d{{{len(run[0])}}}", _escaped(value))
        yield ValuePattern(counted_digits, weights.COUNTED_DIGITS_BODY)
    for mark in ",/|":
        yield ValuePattern(f"[^{mark}]+", weights.UP_TO_MARK_BODY)
