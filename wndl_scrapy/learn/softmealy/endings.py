"""Learning where a field's values end.

The rest of the page cannot say where an unlabelled value ends, and the shape of a few values says little of the
others. So a value ends at its element's closing tag or at the delimiter that follows it, whenever that will do.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wndl_scrapy.extract.softmealy.model import Context, TokenPattern
from wndl_scrapy.extract.softmealy.separators import spread
from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, TEXTS, WORDS, TokenKind, blank_size
from wndl_scrapy.learn.softmealy.locate import TokenSpan
from wndl_scrapy.learn.softmealy.objective import Goal, stretch, touched, union
from wndl_scrapy.learn.softmealy.surroundings import COLONS
from wndl_scrapy.learn.softmealy.task import LearningTask, NoContextError
from wndl_scrapy.learn.softmealy.token_table import EMPHASIS, common_box
from wndl_scrapy.learn.softmealy.transitions import Router, whole_windows

_AT_BLOCK = Context(right=(TokenPattern(TokenKind.BLOCK),))
_AT_LINE_END = Context(right=(TokenPattern(TokenKind.LINES),))
AT_PAGE_END = Context(right=(TokenPattern(TokenKind.END),))
_SPACE = TokenPattern(TokenKind.SPACES)
_COLUMN_GAP = TokenPattern(TokenKind.SPACES, "2+")
_DELIMITER_TOKENS = 4


class FieldEndSearch:
    """`begins` are where the field begins, `area` the examples that have it, `stops` where records end."""

    def __init__(self, task: LearningTask, name: str, begins: int, area: int, stops: int) -> None:
        self._task, self._name, self._sheet, self._separators = task, name, task.sheet, task.sheet.separators
        self._spans, self._begins = task.spans(name), begins
        # Those of the contexts it learned that are text.
        self.delimiters: list[Context] = []
        wanted = union(map(self._window, self._spans))
        self._goal = Goal(wanted, area & ~wanted, harmless=~area, starts=begins, stops=stops)
        self._too_early = spread(begins & area, self._separators.everywhere & ~wanted) & ~wanted

    def learn(self, record_contexts: Sequence[Context]) -> tuple[list[Context], int]:
        """The alternatives that end the field, and the separators at which they do."""
        goal, where = self._goal, self._separators.where
        closers = list(filter(self._is_safe, self._closers()))
        for closer in closers:
            ends = goal.taken(where(closer))
            if (
                touched(ends, goal.wanted) == len(self._spans)
                and ends.bit_count() >= self._begins.bit_count()
            ):
                return [closer], ends
        guards = self._guards(closers, record_contexts)
        fires = union(map(where, guards))
        contexts = self.delimiters
        for span in self._spans:
            is_ended = goal.taken(fires) & self._window(span)
            delimiters = (Context(right=patterns) for patterns in self._delimiters(span))
            if not is_ended and (delimiter := next(filter(self._is_safe, delimiters), None)):
                contexts.append(delimiter)
                fires |= where(delimiter)
        if left := goal.wanted & ~whole_windows(goal.taken(fires), goal.wanted):
            rest = replace(goal, wanted=left, harmless=goal.harmless | goal.wanted, stops=goal.stops | fires)
            route = Router(self._sheet, self._task.search).disjunction(rest, wants_name=False)
            if route is None:
                raise NoContextError(self._name)
            contexts = [*contexts, *route.alternatives]
            fires |= union(map(where, route.alternatives))
        return contexts + guards, goal.taken(fires)

    def borrowed(self, other: FieldEndSearch) -> list[Context]:
        """The delimiters of another field on its line, which follow this one when a field is missing or moved."""
        line_of = self._sheet.line_of
        if {line_of(span.stop - 1) for span in self._spans}.isdisjoint(
            line_of(s.stop - 1) for s in other._spans
        ):
            return []
        return [c for c in other.delimiters if c not in self.delimiters and self._is_safe(c)]

    def _is_safe(self, context: Context) -> bool:
        """Whether it cuts no example short."""
        return not self._separators.where(context) & self._too_early

    def _window(self, span: TokenSpan) -> int:
        """The separators at which the field may end, to give a value."""
        tokens, stop = self._sheet.tokens, span.stop
        while (
            tokens[stop].kind is TokenKind.CLOSING
            or tokens[stop].key.startswith("<!")
            or (tokens[stop].kind in BLANKS and not self._sheet.ends_line(stop))
        ):
            stop += 1
        return stretch(span.stop, stop + 1)

    def _guards(self, closers: list[Context], record_contexts: Sequence[Context]) -> list[Context]:
        """Should the usual delimiter be missing, these keep a value from running on."""
        boxes = [self._sheet.boxes[span.start] for span in self._spans]
        lines = [_AT_BLOCK] * any(box.depth for box in boxes) + [_AT_LINE_END] * any(
            box.is_preformatted for box in boxes
        )
        lines = list(filter(self._is_safe, lines))
        if not lines:
            return [*closers, *filter(self._is_safe, record_contexts), AT_PAGE_END]
        covered = union(map(self._separators.where, lines))
        return [closer for closer in closers if self._separators.where(closer) & ~covered] + lines

    def _closers(self) -> list[Context]:
        """The closing tags of the elements that hold the values, the likeliest to end a value first."""
        sheet = self._sheet
        boxes = [common_box([sheet.boxes[span.start], sheet.boxes[span.stop - 1]]) for span in self._spans]
        tags = [box.tag for box in boxes if box.closing is not None]
        kind, tag = sheet.tokens[self._next_solid(self._spans[0].stop)][:2]
        if (
            kind is TokenKind.CLOSING
            and tag in EMPHASIS
            and all(self._is_inside(span, tag) for span in self._spans)
        ):
            tags.append(tag)
        return [Context(right=(TokenPattern(TokenKind.CLOSING, tag),)) for tag in dict.fromkeys(tags)]

    def _is_inside(self, span: TokenSpan, tag: str) -> bool:
        tokens = self._sheet.tokens
        for n in range(span.start - 1, -1, -1):
            if tokens[n].kind in TAGS and tokens[n].key == tag:
                return tokens[n].kind is TokenKind.OPENING
        return False

    def _next_solid(self, index: int) -> int:
        while self._sheet.tokens[index].kind in BLANKS:
            index += 1
        return index

    def _delimiters(self, span: TokenSpan) -> Iterator[tuple[TokenPattern, ...]]:
        """What follows a value, the least likely to occur inside another value first."""
        sheet, tokens = self._sheet, self._sheet.tokens
        gap, solid = tokens[span.stop], self._next_solid(span.stop)
        token = tokens[solid]
        if gap.kind is TokenKind.LINES and sheet.ends_line(span.stop):
            if blank_size(gap) != 1:
                yield (TokenPattern(TokenKind.LINES, "2+"),)
        elif gap.kind is TokenKind.TABS and sheet.boxes[span.stop].is_preformatted:
            yield (TokenPattern(TokenKind.TABS),)
        elif gap.kind is TokenKind.SPACES and blank_size(gap) > 1 and sheet.boxes[span.stop].is_preformatted:
            yield (_COLUMN_GAP,)
            if token.kind is TokenKind.NUMBER:
                # After one space, a number may be a part of the value.
                yield _COLUMN_GAP, TokenPattern(TokenKind.NUMBER)
        if token.kind in TAGS:
            if token.key.startswith("<"):
                yield (TokenPattern(TokenKind.OPENING),)
            else:
                yield (TokenPattern(token.kind, token.key),)
            return
        space = (_SPACE,) if gap.kind is TokenKind.SPACES else ()
        text = ""
        for n in range(solid, min(solid + 2 * _DELIMITER_TOKENS, len(tokens))):
            if tokens[n].kind is TokenKind.SPACES:
                text += " "
                continue
            if tokens[n].kind not in TEXTS or not self._task.search.is_template(n):
                break
            text += tokens[n].key
            if tokens[n + 1].key in COLONS:
                continue
            is_worded = any(t.kind in WORDS for t in tokens[solid : n + 1])
            if (
                tokens[n].kind is TokenKind.CHINESE is tokens[n + 1].kind
                and self._task.search.is_template(n + 1)
                and n < solid + 2
            ):
                # One character is in too many words to be a delimiter, if the template offers more.
                continue
            literal = TokenPattern(TokenKind.TEXT if is_worded else TokenKind.PUNCTUATION, text)
            yield from self._spaced(literal, space, tokens[n + 1].kind is TokenKind.SPACES, is_worded)
        if token.kind is TokenKind.NUMBER:
            yield (*space, TokenPattern(TokenKind.NUMBER))
        if gap.kind in BLANKS:
            yield (TokenPattern(gap.kind),)

    def _spaced(
        self, literal: TokenPattern, before: tuple[TokenPattern, ...], is_followed: bool, is_worded: bool
    ) -> Iterator[tuple[TokenPattern, ...]]:
        """A mark with its space, if it always has one: ` - ` ends a value, and `-` joins two words in it."""
        if before and not is_worded:
            yield (*before, literal)
        elif is_followed and not is_worded:
            spaced, bare = (
                self._goal.taken(self._separators.before(p)) for p in ((literal, _SPACE), (literal,))
            )
            if spaced.bit_count() >= bare.bit_count() or not self._is_safe(Context(right=(literal,))):
                yield literal, _SPACE
        yield (literal,)
