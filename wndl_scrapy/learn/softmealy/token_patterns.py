"""The patterns that a token may be written as in a context.

A token may stand for itself or for a class above it, such as "any number". Each choice has a cost, which says how
likely it is to be an accident of the example pages.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.model import AttributeTest, TokenPattern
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
from wndl_scrapy.learn.softmealy import weights
from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.surroundings import FOLDER, LABEL_ENDS
from wndl_scrapy.learn.softmealy.token_table import EMPHASIS, TokenTable

# The two sides of a separator, as steps from one token to the next one outwards.
LEFT, RIGHT = -1, 1

_NAMING_ATTRIBUTES = ("class", "id", "itemprop", "property", "name", "rel", "data-testid")
_LAYOUT_ATTRIBUTES = frozenset(
    "size color width align valign colspan target bgcolor face type".split()  # noqa: SIM905
)
_HEADINGS = frozenset({"th", "dt", "label", "h2", "h3", "h4", "h5", "h6"})
_SIMPLE_COMMENT = re.compile(r"<!--[A-Za-z\s:_/.-]{3,60}-->")
_TEXTS_AND_BLANKS = TEXTS | BLANKS

# In tokens: a run of text for a wildcard, a literal that is a whole run, one that is a part, and a shared label.
_LONGEST_RUN = 300
_LONGEST_LITERAL = 8
_LONGEST_PARTIAL_LITERAL = 3
_LONGEST_SHARED_LABEL = 4
_MOST_CLASSES = 4
# In characters.
_LONGEST_NAME = 80
_LONGEST_LAYOUT_VALUE = 30


class PatternChoice(NamedTuple):
    pattern: TokenPattern
    cost: float
    # The next token outwards.
    following: int
    # Whether it is a label or a class, which says what the value is.
    is_name: bool = False
    # Whether it spells out a word of the example values.
    is_data: bool = False


class TokenPatterns:
    def __init__(self, table: TokenTable, records: Sequence[LabelledTokens], is_list: bool) -> None:
        self._table, self._is_list = table, is_list
        by_field = _values_by_field(records)
        # The tokens of the labelled values, which are data and so are poor literals.
        self.value_tokens: set[int] = set()
        # Those of them that every example of their field has, such as the `Was` of `Was $5`.
        self._constant_tokens: set[int] = set()
        for values in by_field.values():
            self.value_tokens.update(*values)
            self._constant_tokens |= self._shared_tokens(values)
        self._data_words = {table.tokens[n].key for n in self.value_tokens if table.tokens[n].kind in WORDS}
        self._choices: dict[tuple[int, int], list[PatternChoice]] = {}

    def choices(self, index: int, step: int) -> list[PatternChoice]:
        """The patterns by which a context can grow outwards from a token. It may pass over white space."""
        if (index, step) not in self._choices:
            self._choices[index, step] = list(self._find_choices(index, step))
        return self._choices[index, step]

    def _shared_tokens(self, values: list[range]) -> set[int]:
        if len(values) == 1:
            return set()
        tokens = self._table.tokens
        shared = set.intersection(*map(self._keys, values))
        return {n for n in chain(*values) if tokens[n].key in shared}

    def _keys(self, indexes: range) -> set[str]:
        return {self._table.tokens[n].key for n in indexes}

    def _find_choices(self, index: int, step: int) -> Iterator[PatternChoice]:
        tokens = self._table.tokens
        while 0 <= index < len(tokens) and tokens[index].kind in BLANKS:
            is_layout = self._table.boxes[index].is_preformatted
            for pattern, cost in _layout_blanks(tokens[index]) if is_layout else self._source_blanks(index):
                yield PatternChoice(pattern, cost, index + step)
            index += step
        if not 0 <= index < len(tokens):
            return
        if tokens[index].kind in TAGS:
            yield from _tags(tokens[index], index + step)
        elif tokens[index].kind in TEXTS:
            run = self._text_run(index, step)
            yield from self._wildcards(run, step)
            yield from self._literals(run, step)

    def _source_blanks(self, index: int) -> Iterator[tuple[TokenPattern, float]]:
        """The patterns for white space that a browser collapses."""
        tokens = self._table.tokens
        if tokens[index].kind is not TokenKind.SPACES:
            yield TokenPattern(tokens[index].kind), weights.SOURCE_BREAK
        elif TEXTS.issuperset((tokens[index - 1].kind, tokens[index + 1].kind)):
            yield TokenPattern(TokenKind.SPACES), weights.SPACES
            if blank_size(tokens[index]) > 1:
                yield TokenPattern(TokenKind.SPACES, "2+"), weights.SOURCE_GAP

    def _text_run(self, index: int, step: int) -> list[int]:
        """The text tokens from this one outwards, as far as a tag or the line's end."""
        table, run, end = self._table, [index], index + step
        while table.tokens[end].kind in _TEXTS_AND_BLANKS and not table.ends_line(end) and end:
            if len(run) > _LONGEST_RUN:
                break
            if table.tokens[end].kind in TEXTS:
                run.append(end)
            end += step
        return run

    def _wildcards(self, run: list[int], step: int) -> Iterator[PatternChoice]:
        index, following = run[0], run[0] + step
        kind = self._table.tokens[index].kind
        if len(run) <= _LONGEST_RUN and not self._table.boxes[index].is_preformatted:
            yield PatternChoice(
                TokenPattern(TokenKind.TEXT, repeat="+"), weights.ANY_TEXT_RUN, run[-1] + step
            )
        yield PatternChoice(TokenPattern(TokenKind.TEXT), weights.ANY_TEXT, following)
        if kind is TokenKind.NUMBER:
            cost = weights.ANY_NUMBER_IN_VALUE if index in self.value_tokens else weights.ANY_NUMBER
            yield PatternChoice(TokenPattern(kind), cost, following)
        elif kind in WORDS:
            yield PatternChoice(TokenPattern(TokenKind.WORD), weights.ANY_WORD, following)
            if kind is not TokenKind.CHINESE:
                yield PatternChoice(TokenPattern(kind), weights.WORD_OF_SAME_CASE, following)

    def _literals(self, run: list[int], step: int) -> Iterator[PatternChoice]:
        for count, last in enumerate(run[:_LONGEST_LITERAL], 1):
            if not self._may_be_literal(last, is_first=count == 1):
                return
            is_whole = count == len(run) or run[count] in self.value_tokens
            if count <= _LONGEST_PARTIAL_LITERAL or is_whole:
                choice = self._literal(sorted(run[:count]), step, is_whole)
                if choice.is_name or not self._is_unique_in_list(choice.pattern):
                    yield choice

    def _may_be_literal(self, index: int, is_first: bool) -> bool:
        kind = self._table.tokens[index].kind
        if kind is TokenKind.NUMBER:
            return False
        if index not in self.value_tokens:
            return True
        return is_first and (kind not in WORDS or index in self._constant_tokens)

    def _is_unique_in_list(self, pattern: TokenPattern) -> bool:
        """What a list's template says, it says for each record, so a text that stands only once is data."""
        return self._is_list and self._table.separators.after([pattern]).bit_count() < 2

    def _literal(self, indexes: list[int], step: int, is_whole: bool) -> PatternChoice:
        """`is_whole` says that the tokens reach the end of their run, or the next value."""
        first, last = indexes[0], indexes[-1]
        text = _text_of(self._table.tokens[first : last + 1])
        following = (first if step == LEFT else last) + step
        is_data = self._is_data(first, last, text)
        if not any(self._table.tokens[n].kind in WORDS for n in indexes):
            pattern = TokenPattern(TokenKind.PUNCTUATION, text)
            return PatternChoice(pattern, _punctuation_cost(is_data, is_whole), following)
        pattern = TokenPattern(TokenKind.TEXT, text)
        if is_data:
            return PatternChoice(pattern, weights.DATA_WORDS, following, is_data=True)
        is_label = self._is_label(indexes, text, is_whole)
        cost = weights.LABEL if is_label else weights.OTHER_WORDS
        if not is_whole:
            cost += weights.PER_TOKEN_OF_PART * len(indexes)
        return PatternChoice(pattern, cost, following, is_name=is_label and step == LEFT)

    def _is_data(self, first: int, last: int, text: str) -> bool:
        """A word of a labelled value is likely to be data in an unlabelled one too."""
        if text.endswith(LABEL_ENDS) and last not in self.value_tokens:
            return False
        return any(
            n in self.value_tokens or self._table.tokens[n].key in self._data_words for n in (first, last)
        )

    def _is_label(self, indexes: list[int], text: str, is_whole: bool) -> bool:
        if text.endswith(LABEL_ENDS):
            return True
        if not is_whole:
            return False
        tag = self._table.boxes[indexes[0]].tag
        # On pages of one record, a word that two pages share is the template's.
        is_shared = not self._is_list and len(self._table.pages) > 1
        return tag in _HEADINGS or (is_shared and len(indexes) <= _LONGEST_SHARED_LABEL and tag != "a")


def _values_by_field(records: Sequence[LabelledTokens]) -> dict[str, list[range]]:
    fields: dict[str, list[range]] = {}
    for record in records:
        for name, span in record.spans.items():
            fields.setdefault(name, []).append(range(span.start, span.stop))
    return fields


def _text_of(tokens: Sequence[Token]) -> str:
    return " ".join("".join(token.key if token.kind in TEXTS else " " for token in tokens).split())


def _punctuation_cost(is_data: bool, is_whole: bool) -> float:
    if is_data:
        return weights.PUNCTUATION_IN_VALUE
    return weights.WHOLE_PUNCTUATION if is_whole else weights.PART_OF_PUNCTUATION


def _layout_blanks(token: Token) -> Iterator[tuple[TokenPattern, float]]:
    """The patterns for white space in preformatted text."""
    kind, size = token.kind, blank_size(token)
    if kind is TokenKind.SPACES:
        yield TokenPattern(kind), weights.SPACES
        if size > 1:
            yield TokenPattern(kind, "2+"), weights.LAYOUT_GAP
        return
    yield TokenPattern(kind), weights.LAYOUT_BREAK
    if kind is TokenKind.TABS:
        # With an exact count, an empty column is not taken for the next one.
        yield TokenPattern(kind, str(size)), weights.LAYOUT_TAB_COUNT
        return
    if size == 1:
        yield TokenPattern(kind, "1"), weights.LAYOUT_LINE_COUNT
    if size > 1 or token is PAGE_EDGE:
        yield TokenPattern(kind, "2+"), weights.LAYOUT_GAP


def _tags(token: Token, following: int) -> Iterator[PatternChoice]:
    if token.key.startswith("<"):
        yield PatternChoice(TokenPattern(TokenKind.OPENING), weights.ANY_COMMENT, following)
        if _SIMPLE_COMMENT.fullmatch(token.source):
            comment = TokenPattern(TokenKind.OPENING, " ".join(token.source.split()))
            yield PatternChoice(comment, weights.LITERAL_COMMENT, following)
        return
    cost = weights.EMPHASIS_TAG if token.key in EMPHASIS else weights.TAG
    yield PatternChoice(TokenPattern(token.kind, token.key), cost, following)
    if token.is_block:
        yield PatternChoice(TokenPattern(TokenKind.BLOCK), weights.ANY_BLOCK_TAG, following)
    else:
        yield PatternChoice(TokenPattern(token.kind), weights.ANY_INLINE_TAG, following)
    for test, extra, is_name in _attribute_tests(token):
        yield PatternChoice(TokenPattern(token.kind, token.key, (test,)), cost + extra, following, is_name)


def _attribute_tests(tag: Token) -> Iterator[tuple[AttributeTest, float, bool]]:
    """Each test comes with its cost, and with whether it names the element."""
    for name, value in tag.attributes:
        if name in _NAMING_ATTRIBUTES:
            yield from _name_tests(name, value)
        elif name in _LAYOUT_ATTRIBUTES and len(value) <= _LONGEST_LAYOUT_VALUE:
            yield AttributeTest(name, value), weights.LAYOUT_ATTRIBUTE, False
        elif name == "href":
            yield AttributeTest(name), weights.ANY_ADDRESS, False
            if folder := FOLDER.match(value):
                yield AttributeTest(name, folder[0], is_prefix=True), weights.ADDRESS_FOLDER, False


def _name_tests(attribute: str, value: str) -> Iterator[tuple[AttributeTest, float, bool]]:
    names = value.split()[:_MOST_CLASSES] if attribute == "class" else [value]
    for name in names:
        if 0 < len(name) <= _LONGEST_NAME:
            digits = min(sum(map(str.isdigit, name)), weights.MOST_DIGITS_IN_NAME)
            cost = weights.NAMING_ATTRIBUTE + weights.PER_DIGIT_IN_NAME * digits
            yield AttributeTest(attribute, name), cost, digits <= 1
