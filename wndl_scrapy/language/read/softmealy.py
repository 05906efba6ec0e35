"""Reading SoftMealy rule text. docs/softmealy.md is its reference."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.extract.rule import Declared, TagFilter
from wndl_scrapy.extract.softmealy.model import (
    ANYWHERE,
    GB,
    GE,
    MARKS,
    RB,
    RE,
    Context,
    FieldOptions,
    Move,
    State,
    StateRole,
    TokenPattern,
    Transducer,
)
from wndl_scrapy.extract.softmealy.printing import BARE_NAME, state_text
from wndl_scrapy.extract.softmealy.rule import SoftMealyRule
from wndl_scrapy.extract.softmealy.syntax import ARGUMENT, RuleTextError, read_pattern, shown, unescaped

# A run's work is the page's tokens times these, so they are bounded.
MAX_LINES = 1000
MAX_CONTEXT = 100

_EXCERPT_LENGTH = 60
_LINE_END = re.compile(r"\r\n?|\n")
_NOTHING = re.compile(r"(?:\s+|#[^\r\n]*)*+")
_NAME = rf'(?:"(?:[^"\\\r\n]|\\.)++"|{BARE_NAME.pattern})'
_STATE = rf"\s*(@?{_NAME}|@)\s*"
_MOVE_HEAD = re.compile(rf"([LR])\s*\({_STATE},{_STATE}\)\s*:", re.IGNORECASE)
_FIELD_HEAD = re.compile(rf"Field\s*\(\s*({_NAME})\s*\)\s*:", re.IGNORECASE)
_NEXT_HEAD = re.compile(r"(?<![^\r\n;])[ \t]*+(?=(?:[LR]|Field)[ \t]*\()", re.IGNORECASE)
_OPTION = re.compile(rf"(\w+)(?:\(({ARGUMENT})\))?,?")
_FILTERS = {tag_filter.lower(): tag_filter for tag_filter in TagFilter}
_FLAGS = {"many": "is_many", "required": "is_required", "edge": "is_edge", "optional": "is_optional"}
_OPTIONS = (*TagFilter, "Attr", "Many", "Required", "Edge", "Optional")


class _Side(NamedTuple):
    """One L or R line."""

    place: Place
    patterns: tuple[TokenPattern, ...]


def read_softmealy(text: str, start: Place, diagnostics: Diagnostics) -> SoftMealyRule | None:
    """`start` is the place of the text's first line. None if there is any problem."""
    return _Reader(text, start, diagnostics).rule()


class _Reader:
    def __init__(self, text: str, start: Place, diagnostics: Diagnostics) -> None:
        self._text, self._start, self._diagnostics = text, start, diagnostics
        self._line_starts = [0, *(end.end() for end in _LINE_END.finditer(text))]
        self._offset = 0
        self._is_valid = True
        # If a line's states could not be read, the others may wrongly look unconnected.
        self._has_unread_line = False
        self._sides: dict[tuple[State, State], dict[str, list[_Side]]] = {}
        self._targets: dict[State, set[State]] = {}
        self._options: dict[str, FieldOptions] = {}
        # Where each state is first named.
        self._places: dict[State, Place] = {}

    def rule(self) -> SoftMealyRule | None:
        self._read_lines()
        moves = [move for _, move in sorted(self._moves(), key=lambda pair: pair[0])]
        if not self._has_unread_line:
            self._check_states()
        if not self._is_valid:
            return None
        fields, declared = [], []
        for state, place in self._places.items():
            if state.role is StateRole.FIELD:
                field = self._options.get(state.name, FieldOptions(state.name))
                field = replace(field, is_many=field.is_many or self._repeats(state))
                fields.append(field)
                declared.append(
                    Declared(
                        field.name, place, field.is_edge, is_many=field.is_many, is_optional=field.is_optional
                    )
                )
        return SoftMealyRule(self._start, tuple(declared), Transducer(tuple(fields), tuple(moves)))

    def _report(self, place: Place, what: str, remedy: str) -> None:
        self._is_valid = False
        self._diagnostics.add(place, what, remedy)

    def _place(self) -> Place:
        line = self._start.line + bisect_right(self._line_starts, self._offset) - 1
        return Place(self._start.file, line, self._offset, self._offset)

    def _take(self, expression: re.Pattern[str]) -> re.Match[str] | None:
        if found := expression.match(self._text, self._offset):
            self._offset = found.end()
        return found

    def _has_more(self) -> bool:
        self._take(_NOTHING)
        return self._offset < len(self._text)

    def _read_lines(self) -> None:
        for _ in range(MAX_LINES):
            if not self._has_more():
                return
            began = self._offset
            try:
                self._read_line()
            except RuleTextError as error:
                self._report(self._place(), *error.args)
                following = _NEXT_HEAD.search(self._text, max(self._offset, began + 1))
                self._offset = following.end() if following else len(self._text)
        if self._has_more():
            self._has_unread_line = True
            self._report(
                self._place(), f"the rule has more than {MAX_LINES} lines", "split it into several rules"
            )

    def _read_line(self) -> None:
        place = self._place()
        if head := self._take(_MOVE_HEAD):
            source, target = _state(head[2]), _state(head[3])
            self._places.setdefault(source, place)
            self._places.setdefault(target, place)
            self._targets.setdefault(source, set()).add(target)
            sides = self._sides.setdefault((source, target), {"L": [], "R": []})[head[1].upper()]
            # Counted before it is read, so that a mistake in it does not also unpair its partner.
            sides.append(_Side(place, ()))
            sides[-1] = _Side(place, self._read_context())
        elif head := self._take(_FIELD_HEAD):
            name = _name(head[1])
            self._places.setdefault(State(StateRole.FIELD, name), place)
            if name in self._options:
                self._report(place, f"the field {shown(name)} has two Field lines", "merge them into one")
            self._options[name] = self._read_options(name)
        else:
            self._has_unread_line = True
            raise RuleTextError(
                f"`{shown(self._text[self._offset : self._offset + _EXCERPT_LENGTH])}` is no line of SoftMealy text",
                'write L(from,to):…; R(from,to):…; or Field(name):…; with "quotes" around an unusual name',
            )

    def _is_at_a_line(self) -> bool:
        return any(head.match(self._text, self._offset) for head in (_MOVE_HEAD, _FIELD_HEAD))

    def _items(self) -> Iterator[None]:
        """Stops at each item of a line, until its semicolon."""
        while True:
            end = self._offset
            if not self._has_more() or self._is_at_a_line():
                following, self._offset = self._offset, end
                self._report(self._place(), "the line does not end", "put ; after it")
                self._offset = following
                return
            if self._text[self._offset] == ";":
                self._offset += 1
                return
            yield

    def _read_context(self) -> tuple[TokenPattern, ...]:
        patterns: list[TokenPattern] = []
        size = 0
        for _ in self._items():
            if not patterns and self._text[self._offset] == ":":
                self._offset += 1
                continue
            pattern, self._offset, tokens = read_pattern(self._text, self._offset)
            patterns.append(pattern)
            size += tokens
            if size > MAX_CONTEXT:
                raise RuleTextError(f"the context is longer than {MAX_CONTEXT} tokens", "shorten it")
        return tuple(patterns)

    def _read_options(self, name: str) -> FieldOptions:
        field = FieldOptions(name)
        for _ in self._items():
            option = self._take(_OPTION)
            written = option[1] if option else self._text[self._offset]
            field = _with_option(field, written, option[2] if option else None)
        return field

    def _moves(self) -> Iterator[tuple[Place, Move]]:
        for (source, target), sides in self._sides.items():
            lefts, rights = sides["L"], sides["R"]
            count = max(len(lefts), len(rights))
            if 1 < min(len(lefts), len(rights)) < count:
                self._report(
                    max(lefts[-1].place, rights[-1].place),
                    f"{_move_text(source, target)} has {len(lefts)} L lines and {len(rights)} R lines",
                    "write them in pairs, or give one side a single line",
                )
                continue
            for n in range(count):
                left, right = (lines[n % len(lines)] if lines else None for lines in (lefts, rights))
                place = min(lines[n].place for lines in (lefts, rights) if len(lines) == count)
                context = Context(left.patterns if left else (), right.patterns if right else ())
                yield place, Move(source, target, context)

    def _successors(self, state: State) -> set[State]:
        found = self._targets.get(state, set())
        if state == RB or state.role is StateRole.DUMMY:
            found = found | self._targets.get(ANYWHERE, set())
        return found | {RB} if state == RE and found <= {GE} else found

    def _repeats(self, field: State) -> bool:
        """Whether moves that name their states lead back to a field within a record."""
        return field in _reached(
            field, lambda state: {t for t in self._targets.get(state, ()) if t.role is not StateRole.MARK}
        )

    def _check_states(self) -> None:
        self._check_marks()
        first = next(iter(self._places.values()), self._start)
        if not any(state.role is StateRole.FIELD for state in self._places):
            self._report(
                first, "the rule has no field", "add a move into one, such as L(RB,title):Ptag(<b>);"
            )
        if not self._successors(GB):
            self._report(first, "no move leaves GB, where a page begins", "add R(GB,RB)::;")
            return
        self._check_connections()
        can_end = any(target.role is StateRole.MARK and source not in MARKS for source, target in self._sides)
        if self._is_valid and not can_end:
            self._report(first, "no record can end", "add a move into RE")

    def _check_marks(self) -> None:
        for (source, target), sides in self._sides.items():
            if source == GE or target in (GB, ANYWHERE):
                what = "no move can leave GE" if source == GE else f"no move can enter {state_text(target)}"
                remedy = "records run from RB to RE"
                if target == ANYWHERE:
                    remedy = "name the dummy state, as in @title"
                self._report((sides["L"] or sides["R"])[0].place, what, remedy)

    def _check_connections(self) -> None:
        reached = {GB} | _reached(GB, self._successors)
        for state, place in self._places.items():
            if state == ANYWHERE:
                continue
            name = shown(state_text(state))
            if state not in reached:
                known = [state_text(other) for other in self._places if other in reached]
                remedy = f"add a move into it, or {choose_from(name, known, 'remove it')}"
                self._report(place, f"no move leads from GB to {name}", remedy)
            elif state.role is not StateRole.MARK and not self._successors(state):
                self._report(place, f"no move leaves {name}", f"add one, such as R({name},RE):Html(_);")


def _with_option(field: FieldOptions, written: str, argument: str | None) -> FieldOptions:
    word = written.lower()
    _check_option(written, argument)
    if word in _FLAGS:
        flag: dict[str, Any] = {_FLAGS[word]: True}
        return replace(field, **flag)
    if field.tag_filter or field.attribute:
        what = f"the field {shown(field.name)} is read in two ways"
        raise RuleTextError(what, "keep one of NoTag, KeepLink, KeepAll and Attr")
    if argument:
        return replace(field, attribute=unescaped(argument).strip().lower())
    return replace(field, tag_filter=_FILTERS[word])


def _check_option(written: str, argument: str | None) -> None:
    """Attr takes an argument, and no other option does."""
    if written.lower() not in map(str.lower, _OPTIONS):
        raise RuleTextError(f"`{shown(written)}` is no option of a field", choose_from(written, _OPTIONS, ""))
    is_attr = written.lower() == "attr"
    if is_attr != bool(argument):
        remedy = "write Attr(href), say" if is_attr else f"write {written} alone"
        raise RuleTextError(f"{written} has the wrong form", remedy)


def _reached(start: State, successors: Callable[[State], set[State]]) -> set[State]:
    """The states that one move or more lead to."""
    reached: set[State] = set()
    pending = [start]
    while pending:
        new = successors(pending.pop()) - reached
        reached |= new
        pending += new
    return reached


def _name(written: str) -> str:
    return unescaped(written[1:-1]) if written.startswith('"') else written


def _state(written: str) -> State:
    if written.startswith("@"):
        return State(StateRole.DUMMY, _name(written[1:]))
    return next((mark for mark in MARKS if mark.name == written), State(StateRole.FIELD, _name(written)))


def _move_text(source: State, target: State) -> str:
    return shown(f"the move ({state_text(source)},{state_text(target)})")
