"""Generalising the tokens around an example's separator into the context that best meets a goal.

Each side grows outwards from the separator. A token may stand for itself or for a class above it, and each
choice has a cost, which says how likely it is to be an accident of these pages.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.model import AttributeTest, Context, TokenPattern
from wndl_scrapy.extract.softmealy.tokens import (
    BLANKS,
    PAGE_EDGE,
    TAGS,
    TEXTS,
    WORDS,
    Token,
    TokenKind,
    blank_size,
)
from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.objective import Goal, Score, touched
from wndl_scrapy.learn.softmealy.surroundings import COLONS, FOLDER
from wndl_scrapy.learn.softmealy.token_table import EMPHASIS, TokenTable

_BEAM = 6
_DEPTH = {-1: 8, 1: 4}
_PAIRED = {-1: 16, 1: 8}
_LABEL_TOKENS = 8
_LONGEST_RUN = 300
_CACHED_BITS = 400_000_000
# One unlabelled value found is worth 1.
_UNNAMED_COST = 0.3
# The share of all values that a wildcard for text, or a word of the data, must gain to be worth its risk.
_FIRST_WILDCARD_SHARE = 0.05
_WILDCARD_SHARE = 0.5
_NAMING_ATTRIBUTES = ("id", "itemprop", "property", "name", "rel", "data-testid")
_LAYOUT_ATTRIBUTES = (
    "size",
    "color",
    "width",
    "align",
    "valign",
    "colspan",
    "target",
    "bgcolor",
    "face",
    "type",
)
_HEADINGS = frozenset({"th", "dt", "label", "h2", "h3", "h4", "h5", "h6"})
_SIMPLE_COMMENT = re.compile(r"<!--[A-Za-z\s:_/.-]{3,60}-->")


class ContextCandidate(NamedTuple):
    score: Score
    context: Context
    # The separators at which it holds.
    fires: int
    cost: float
    # Whether it holds a label or a class, and so says what the value is and not only where.
    is_named: bool


class _Growth(NamedTuple):
    pattern: TokenPattern
    cost: float
    # The next token outwards.
    following: int
    is_name: bool = False
    is_data: bool = False


class _Side(NamedTuple):
    patterns: tuple[TokenPattern, ...]
    following: int
    fires: int
    cost: float = 0
    is_named: bool = False
    # Whether it has passed some text, after which a name would be that text's.
    is_remote: bool = False
    # Its wildcards for text. A row of them describes the examples' values, and no template.
    wildcards: int = 0


class ContextSearch:
    def __init__(self, sheet: TokenTable, records: Sequence[LabelledTokens], is_list: bool) -> None:
        # The tokens of the labelled values, which are data and so are poor literals.
        values = {n for r in records for span in r.spans.values() for n in range(span.start, span.stop)}
        self._examples = max(2, min(len(records), 3))
        self._sheet, self._values, self._is_list = sheet, values, is_list
        self._data_words = {sheet.tokens[n].key for n in values if sheet.tokens[n].kind in WORDS}
        self._wording = _wording(sheet, records)
        self._fires: dict[tuple[int, tuple[TokenPattern, ...]], int] = {}
        self._growths: dict[tuple[int, int], list[_Growth]] = {}

    def is_template(self, index: int) -> bool:
        """Whether a text token could be the page's own wording, and not data."""
        token = self._sheet.tokens[index]
        if token.kind is TokenKind.NUMBER or index in self._values:
            return False
        least = self._examples if self._is_list else len(self._sheet.pages)
        occurrences = self._sheet.separators.matching(TokenPattern(token.kind, token.key)).bit_count()
        return token.kind is TokenKind.PUNCTUATION or occurrences >= least

    def best(self, goal: Goal, seeds: Sequence[int], wants_name: bool = True) -> ContextCandidate:
        return self.candidates(goal, seeds, wants_name)[0]

    def candidates(self, goal: Goal, seeds: Sequence[int], wants_name: bool = True) -> list[ContextCandidate]:
        """Contexts that hold at one of the `seeds`, best first."""
        if len(self._fires) * len(self._sheet.tokens) > _CACHED_BITS:
            self._fires.clear()
        at_seeds = self._sheet.separators.of(seeds)
        lefts, rights = (self._sides(goal, seeds, step, wants_name) for step in (-1, 1))
        expected = goal.expected
        found = []
        for left in lefts:
            for right in rights:
                fires = left.fires & right.fires
                if not fires & at_seeds:
                    continue
                cost, is_named = left.cost + right.cost, left.is_named or right.is_named
                if wants_name and (left.patterns or right.patterns):
                    cost += _UNNAMED_COST * (not is_named) + self._commonness(fires, expected)
                is_consistent, examples, merit = goal.score(fires)
                score = Score(is_consistent and examples + bool(not goal.wanted) > 0, examples, merit - cost)
                found.append(
                    ContextCandidate(score, Context(left.patterns, right.patterns), fires, cost, is_named)
                )
        return sorted(found, key=lambda candidate: candidate.score, reverse=True)

    def _commonness(self, fires: int, expected: int) -> float:
        """The more often a context holds, the sooner it holds in a wrong place on another page."""
        return (0.02 if self._is_list else 0.06) * math.log2(max(1, fires.bit_count() / expected))

    def _sides(self, goal: Goal, seeds: Sequence[int], step: int, wants_name: bool) -> list[_Side]:
        """The most promising contexts on one side: the left if `step` is -1."""
        everywhere, expected = self._sheet.separators.everywhere, goal.expected
        beam = [(seed, _Side((), seed - (step < 0), everywhere)) for seed in seeds]
        kept: dict[int, tuple[tuple[int, float], _Side]] = {}
        solved: tuple[int, float] = (0, -math.inf)
        for _ in range(_DEPTH[step]):
            level: dict[tuple[TokenPattern, ...], tuple[tuple[int, float], int, _Side]] = {}
            for seed, side in beam:
                for grown in self._grown(side, step, expected):
                    if not grown.fires >> seed & 1 or grown.patterns in level:
                        continue
                    fires = grown.fires
                    covered, reachable = touched(fires, goal.wanted), touched(fires, goal.likely)
                    # Growing only adds cost and loses separators.
                    if (covered, reachable - grown.cost) < solved:
                        continue
                    is_consistent, examples, merit = goal.score(fires)
                    cost = grown.cost + _UNNAMED_COST * (wants_name and not grown.is_named)
                    if is_consistent and examples:
                        solved = max(solved, (examples, merit - cost - 0.1))
                    hope = 0.8 * reachable + 0.2 * merit + 0.5 * is_consistent
                    promise = covered, hope - cost - 0.05 * math.log2(fires.bit_count())
                    level[grown.patterns] = promise, seed, grown
                    if fires not in kept or kept[fires][0] < promise:
                        kept[fires] = promise, grown
            ranked = sorted(level.values(), key=lambda entry: entry[0], reverse=True)
            beam = [(seed, side) for _, seed, side in ranked[:_BEAM]]
        best = sorted(kept.values(), key=lambda entry: entry[0], reverse=True)[: _PAIRED[step]]
        shortest = [entry for entry in kept.values() if len(entry[1].patterns) == 1 and entry not in best]
        return [_Side((), 0, everywhere), *(side for _, side in best + shortest)]

    def _grown(self, side: _Side, step: int, expected: int) -> Iterator[_Side]:
        key = side.following, step
        if key not in self._growths:
            self._growths[key] = list(self._ways_to_grow(*key))
        separators = self._sheet.separators
        for pattern, cost, following, is_name, is_data in self._growths[key]:
            patterns = (pattern, *side.patterns) if step < 0 else (*side.patterns, pattern)
            if (step, patterns) not in self._fires:
                self._fires[step, patterns] = (separators.after if step < 0 else separators.before)(patterns)
            is_text = pattern.kind in (*TEXTS, TokenKind.TEXT, TokenKind.WORD)
            is_wildcard = is_text and pattern.literal is None
            if is_wildcard or is_data:
                cost += expected * (_WILDCARD_SHARE if side.wildcards or is_data else _FIRST_WILDCARD_SHARE)
            # In a list, a class further out than a closing tag is a neighbour's.
            is_past = self._is_list and any(p.kind is TokenKind.CLOSING for p in side.patterns)
            yield _Side(
                patterns,
                following,
                self._fires[step, patterns],
                side.cost + cost * (1 if step < 0 else 1.1),
                side.is_named or (is_name and not side.is_remote and (is_text or not is_past)),
                side.is_remote or (is_text and len(pattern.literal or "__") > 1),
                side.wildcards + is_wildcard,
            )

    def _ways_to_grow(self, index: int, step: int) -> Iterator[_Growth]:
        tokens = self._sheet.tokens
        while 0 <= index < len(tokens) and tokens[index].kind in BLANKS:
            yield from self._blanks(index, step)
            index += step
        if not 0 <= index < len(tokens):
            return
        if tokens[index].kind in TAGS:
            yield from _tags(tokens[index], index + step)
        elif tokens[index].kind in TEXTS:
            yield from self._texts(index, step)

    def _blanks(self, index: int, step: int) -> Iterator[_Growth]:
        tokens, following = self._sheet.tokens, index + step
        token, size = tokens[index], blank_size(tokens[index])
        if self._sheet.boxes[index].is_preformatted:
            if token.kind is TokenKind.SPACES:
                yield _Growth(TokenPattern(TokenKind.SPACES), 0.1, following)
                if size > 1:
                    yield _Growth(TokenPattern(TokenKind.SPACES, "2+"), 0.04, following)
                return
            yield _Growth(TokenPattern(token.kind), 0.05, following)
            if token.kind is TokenKind.TABS or size == 1:
                # With an exact count, an empty column is not taken for the next one.
                yield _Growth(
                    TokenPattern(token.kind, str(size)),
                    0.04 if token.kind is TokenKind.TABS else 0.2,
                    following,
                )
            if token.kind is TokenKind.LINES and (size > 1 or token is PAGE_EDGE):
                yield _Growth(TokenPattern(TokenKind.LINES, "2+"), 0.04, following)
        elif token.kind is not TokenKind.SPACES:
            yield _Growth(TokenPattern(token.kind), 0.4, following)
        elif token.kind is TokenKind.SPACES and TEXTS.issuperset(
            (tokens[index - 1].kind, tokens[index + 1].kind)
        ):
            yield _Growth(TokenPattern(TokenKind.SPACES), 0.1, following)
            if size > 1:
                yield _Growth(TokenPattern(TokenKind.SPACES, "2+"), 0.09, following)

    def _texts(self, index: int, step: int) -> Iterator[_Growth]:
        sheet, token = self._sheet, self._sheet.tokens[index]
        run = [index]
        end = index + step
        while sheet.tokens[end].kind in TEXTS | BLANKS and not sheet.ends_line(end) and end:
            if len(run) > _LONGEST_RUN:
                break
            if sheet.tokens[end].kind in TEXTS:
                run.append(end)
            end += step
        if len(run) <= _LONGEST_RUN and not sheet.boxes[index].is_preformatted:
            yield _Growth(TokenPattern(TokenKind.TEXT, repeat="+"), 0.14, run[-1] + step)
        yield _Growth(TokenPattern(TokenKind.TEXT), 0.13, index + step)
        if token.kind is TokenKind.NUMBER:
            yield _Growth(
                TokenPattern(TokenKind.NUMBER), 0.22 if index in self._values else 0.12, index + step
            )
        elif token.kind in WORDS:
            yield _Growth(TokenPattern(TokenKind.WORD), 0.2, index + step)
            if token.kind is not TokenKind.CHINESE:
                yield _Growth(TokenPattern(token.kind), 0.3, index + step)
        for count, last in enumerate(run[:_LABEL_TOKENS], 1):
            if sheet.tokens[last].kind is TokenKind.NUMBER or (count > 1 and last in self._values):
                break
            is_whole = count == len(run) or run[count] in self._values
            if last in self._values and token.kind in WORDS and last not in self._wording:
                break
            if count <= 3 or is_whole:
                growth = self._literal(sorted(run[:count]), step, is_whole)
                # What a list's template says, it says for each record.
                is_data = self._is_list and sheet.separators.after([growth.pattern]).bit_count() < 2
                if growth.is_name or not is_data:
                    yield growth

    def _literal(self, indexes: list[int], step: int, is_whole: bool) -> _Growth:
        sheet = self._sheet
        first, last = indexes[0], indexes[-1]
        text = " ".join(
            "".join(t.key if t.kind in TEXTS else " " for t in sheet.tokens[first : last + 1]).split()
        )
        following = (first if step < 0 else last) + step
        # A word of a labelled value is likely to be data in an unlabelled one too.
        is_data = any(n in self._values or sheet.tokens[n].key in self._data_words for n in (first, last))
        is_data = is_data and not (text.endswith(COLONS) and last not in self._values)
        if not any(sheet.tokens[n].kind in WORDS for n in indexes):
            cost = 0.16 if is_data else 0.06 if is_whole else 0.08
            return _Growth(TokenPattern(TokenKind.PUNCTUATION, text), cost, following)
        if is_data:
            return _Growth(TokenPattern(TokenKind.TEXT, text), 0.6, following, is_data=True)
        is_label = text.endswith(COLONS) or (is_whole and sheet.boxes[first].tag in _HEADINGS)
        # On a page of one record, a word that two pages share is the template's.
        is_shared = is_whole and not self._is_list and len(sheet.pages) > 1
        is_label = is_label or (is_shared and len(indexes) <= 4 and sheet.boxes[first].tag != "a")
        cost = (0.07 if is_label else 0.22) + (0 if is_whole else 0.02 * len(indexes))
        return _Growth(TokenPattern(TokenKind.TEXT, text), cost, following, is_label and step < 0)


def _wording(sheet: TokenTable, records: Sequence[LabelledTokens]) -> set[int]:
    """The tokens of values that every example of their field has, such as the `Was` of `Was $5`."""
    fields: dict[str, list[range]] = {}
    for record in records:
        for name, span in record.spans.items():
            fields.setdefault(name, []).append(range(span.start, span.stop))
    wording = set()
    for spans in fields.values():
        shared = set.intersection(*({sheet.tokens[n].key for n in span} for span in spans))
        wording |= {n for span in spans for n in span if len(spans) > 1 and sheet.tokens[n].key in shared}
    return wording


def _tags(token: Token, following: int) -> Iterator[_Growth]:
    if token.key.startswith("<"):
        yield _Growth(TokenPattern(TokenKind.OPENING), 0.2, following)
        if _SIMPLE_COMMENT.fullmatch(token.source):
            yield _Growth(TokenPattern(TokenKind.OPENING, " ".join(token.source.split())), 0.15, following)
        return
    cost = 0.13 if token.key in EMPHASIS else 0.1
    yield _Growth(TokenPattern(token.kind, token.key), cost, following)
    yield _Growth(
        TokenPattern(TokenKind.BLOCK if token.is_block else token.kind),
        0.16 if token.is_block else 0.3,
        following,
    )
    for test, extra, is_name in _attribute_tests(token):
        yield _Growth(TokenPattern(token.kind, token.key, (test,)), cost + extra, following, is_name)


def _attribute_tests(tag: Token) -> Iterator[tuple[AttributeTest, float, bool]]:
    for name, value in tag.attributes:
        if name == "class" or name in _NAMING_ATTRIBUTES:
            for word in value.split()[:4] if name == "class" else [value]:
                # A number in a name is often a record's own, or a build's.
                digits = sum(map(str.isdigit, word))
                if 0 < len(word) <= 80:
                    yield AttributeTest(name, word), 0.02 + 0.1 * min(digits, 4), digits < 2
        elif name in _LAYOUT_ATTRIBUTES and len(value) <= 30:
            yield AttributeTest(name, value), 0.1, False
        elif name == "href":
            yield AttributeTest(name), 0.08, False
            if folder := FOLDER.match(value):
                yield AttributeTest(name, folder[0], is_prefix=True), 0.15, False
