"""Learning where a field's values end.

The rest of the page cannot say where an unlabelled value ends, and the shape of a few values says little of the
others. So a value ends at its element's closing tag or at the delimiter that follows it, whenever that will do.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wndl_scrapy.extract.softmealy.model import Context, TokenPattern
from wndl_scrapy.extract.softmealy.separators import spread
from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, TEXTS, WORDS, Token, TokenKind, blank_size
from wndl_scrapy.learn.softmealy.locate import TokenSpan
from wndl_scrapy.learn.softmealy.objective import Objective, stretch, touched, union, whole_windows
from wndl_scrapy.learn.softmealy.surroundings import LABEL_ENDS
from wndl_scrapy.learn.softmealy.task import LearningTask, NoContextError
from wndl_scrapy.learn.softmealy.token_table import EMPHASIS, common_box
from wndl_scrapy.learn.softmealy.transitions import TransitionSearch

_AT_BLOCK = Context(right=(TokenPattern(TokenKind.BLOCK),))
_AT_LINE_END = Context(right=(TokenPattern(TokenKind.LINES),))
AT_PAGE_END = Context(right=(TokenPattern(TokenKind.END),))
_SPACE = TokenPattern(TokenKind.SPACES)
_COLUMN_GAP = TokenPattern(TokenKind.SPACES, "2+")
# The spaces between them count too.
_DELIMITER_TOKENS = 8
_CHINESE_DELIMITER_TOKENS = 3


class FieldEndSearch:
    """`begins` are where the field begins, `area` the examples that have it, `stops` where records end."""

    def __init__(self, task: LearningTask, name: str, begins: int, area: int, stops: int) -> None:
        self._task, self._name, self._table, self._separators = task, name, task.table, task.table.separators
        self._spans, self._begins = task.spans(name), begins
        # The learned contexts that are the text or white space after a value.
        self.delimiters: list[Context] = []
        wanted = union(map(self._window, self._spans))
        self._objective = Objective(wanted, area & ~wanted, harmless=~area, starts=begins, stops=stops)
        self._too_early = spread(begins & area, self._separators.everywhere & ~wanted) & ~wanted

    def learn(self, record_contexts: Sequence[Context]) -> tuple[list[Context], int]:
        """The alternatives that end the field, and the separators at which they do."""
        objective, where = self._objective, self._separators.where
        closing_tags = list(filter(self._is_safe, self._closing_tags()))
        for closing_tag in closing_tags:
            ends = objective.taken(where(closing_tag))
            if (
                touched(ends, objective.wanted) == len(self._spans)
                and ends.bit_count() >= self._begins.bit_count()
            ):
                return [closing_tag], ends
        fallbacks = self._fallbacks(closing_tags, record_contexts)
        fires = union(map(where, fallbacks))
        contexts = self.delimiters
        for span in self._spans:
            is_ended = objective.taken(fires) & self._window(span)
            delimiters = (Context(right=patterns) for patterns in self._delimiters(span))
            if not is_ended and (delimiter := next(filter(self._is_safe, delimiters), None)):
                contexts.append(delimiter)
                fires |= where(delimiter)
        remaining = objective.wanted & ~whole_windows(objective.taken(fires), objective.wanted)
        if remaining:
            rest = replace(
                objective,
                wanted=remaining,
                harmless=objective.harmless | objective.wanted,
                stops=objective.stops | fires,
            )
            transition = TransitionSearch(self._table, self._task.search).disjunction(rest, wants_name=False)
            if transition is None:
                raise NoContextError(self._name)
            contexts = [*contexts, *transition.alternatives]
            fires |= union(map(where, transition.alternatives))
        return contexts + fallbacks, objective.taken(fires)

    def borrowed(self, other: FieldEndSearch) -> list[Context]:
        """The delimiters of another field on its line, which follow this one when a field is missing or moved."""
        line_of = self._table.line_of
        lines = {line_of(span.stop - 1) for span in self._spans}
        if lines.isdisjoint(line_of(span.stop - 1) for span in other._spans):
            return []
        return [each for each in other.delimiters if each not in self.delimiters and self._is_safe(each)]

    def _is_safe(self, context: Context) -> bool:
        """Whether it cuts no example short."""
        return not self._separators.where(context) & self._too_early

    def _window(self, span: TokenSpan) -> int:
        """The separators at which the field may end, to give a value."""
        tokens, stop = self._table.tokens, span.stop
        while (
            tokens[stop].kind is TokenKind.CLOSING
            or tokens[stop].key.startswith("<!")
            or (tokens[stop].kind in BLANKS and not self._table.ends_line(stop))
        ):
            stop += 1
        return stretch(span.stop, stop + 1)

    def _fallbacks(self, closing_tags: list[Context], record_contexts: Sequence[Context]) -> list[Context]:
        """Should the usual delimiter be missing, these keep a value from running on."""
        boxes = [self._table.boxes[span.start] for span in self._spans]
        lines = []
        if any(box.depth for box in boxes):
            lines.append(_AT_BLOCK)
        if any(box.is_preformatted for box in boxes):
            lines.append(_AT_LINE_END)
        lines = list(filter(self._is_safe, lines))
        if not lines:
            return [*closing_tags, *filter(self._is_safe, record_contexts), AT_PAGE_END]
        covered = union(map(self._separators.where, lines))
        return [
            closing_tag for closing_tag in closing_tags if self._separators.where(closing_tag) & ~covered
        ] + lines

    def _closing_tags(self) -> list[Context]:
        """The closing tags of the elements that hold the values, the likeliest to end a value first."""
        table = self._table
        boxes = [common_box([table.boxes[span.start], table.boxes[span.stop - 1]]) for span in self._spans]
        tags = [box.tag for box in boxes if box.closing is not None]
        kind, tag = table.tokens[self._next_non_blank(self._spans[0].stop)][:2]
        if (
            kind is TokenKind.CLOSING
            and tag in EMPHASIS
            and all(self._is_inside(span, tag) for span in self._spans)
        ):
            tags.append(tag)
        return [Context(right=(TokenPattern(TokenKind.CLOSING, tag),)) for tag in dict.fromkeys(tags)]

    def _is_inside(self, span: TokenSpan, tag: str) -> bool:
        tokens = self._table.tokens
        for n in range(span.start - 1, -1, -1):
            if tokens[n].kind in TAGS and tokens[n].key == tag:
                return tokens[n].kind is TokenKind.OPENING
        return False

    def _next_non_blank(self, index: int) -> int:
        while self._table.tokens[index].kind in BLANKS:
            index += 1
        return index

    def _delimiters(self, span: TokenSpan) -> Iterator[tuple[TokenPattern, ...]]:
        """What follows a value, the least likely to occur inside another value first."""
        start = self._next_non_blank(span.stop)
        gap, token = self._table.tokens[span.stop], self._table.tokens[start]
        yield from self._layout_delimiters(span.stop, token)
        if token.kind in TAGS:
            is_comment = token.key.startswith("<")
            yield (TokenPattern(TokenKind.OPENING) if is_comment else TokenPattern(token.kind, token.key),)
            return
        space = (_SPACE,) if gap.kind is TokenKind.SPACES else ()
        for literal, is_followed_by_space in self._template_texts(start):
            yield from self._spaced(literal, space, is_followed_by_space)
        if token.kind is TokenKind.NUMBER:
            yield (*space, TokenPattern(TokenKind.NUMBER))
        if gap.kind in BLANKS:
            yield (TokenPattern(gap.kind),)

    def _layout_delimiters(self, index: int, following: Token) -> Iterator[tuple[TokenPattern, ...]]:
        """An empty line, a tab or a wide gap at this token, where white space is layout."""
        gap, is_layout = self._table.tokens[index], self._table.boxes[index].is_preformatted
        if gap.kind is TokenKind.LINES and self._table.ends_line(index) and blank_size(gap) != 1:
            yield (TokenPattern(TokenKind.LINES, "2+"),)
        elif gap.kind is TokenKind.TABS and is_layout:
            yield (TokenPattern(TokenKind.TABS),)
        elif gap.kind is TokenKind.SPACES and blank_size(gap) > 1 and is_layout:
            yield (_COLUMN_GAP,)
            if following.kind is TokenKind.NUMBER:
                # After one space, a number may be a part of the value.
                yield _COLUMN_GAP, TokenPattern(TokenKind.NUMBER)

    def _template_texts(self, start: int) -> Iterator[tuple[TokenPattern, bool]]:
        """Longer and longer pieces of the template's text from a token on, each with whether a space follows."""
        tokens = self._table.tokens
        text, kind = "", TokenKind.PUNCTUATION
        for n in range(start, min(start + _DELIMITER_TOKENS, len(tokens))):
            if tokens[n].kind is TokenKind.SPACES:
                text += " "
                continue
            if tokens[n].kind not in TEXTS or not self._task.search.is_template(n):
                return
            text += tokens[n].key
            if tokens[n].kind in WORDS:
                kind = TokenKind.TEXT
            if not self._needs_next_token(n, length=n + 1 - start):
                yield TokenPattern(kind, text), tokens[n + 1].kind is TokenKind.SPACES

    def _needs_next_token(self, index: int, length: int) -> bool:
        """Whether a delimiter of this many tokens, which ends here, would be better with one more."""
        token, following = self._table.tokens[index : index + 2]
        if following.key in LABEL_ENDS:
            return True
        # One Chinese character is in too many words to be a delimiter, if the template offers more.
        are_chinese = token.kind is following.kind is TokenKind.CHINESE
        return are_chinese and length < _CHINESE_DELIMITER_TOKENS and self._task.search.is_template(index + 1)

    def _spaced(
        self, literal: TokenPattern, before: tuple[TokenPattern, ...], is_followed_by_space: bool
    ) -> Iterator[tuple[TokenPattern, ...]]:
        """A mark with its space, if it always has one: ` - ` ends a value, and `-` joins two words in it."""
        is_mark = literal.kind is TokenKind.PUNCTUATION
        if is_mark and before:
            yield (*before, literal)
        elif is_mark and is_followed_by_space:
            spaced = self._objective.taken(self._separators.before((literal, _SPACE)))
            bare = self._objective.taken(self._separators.before((literal,)))
            if spaced.bit_count() >= bare.bit_count() or not self._is_safe(Context(right=(literal,))):
                yield literal, _SPACE
        yield (literal,)
