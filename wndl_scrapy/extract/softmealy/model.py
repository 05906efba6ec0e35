"""What a rule text says: token patterns, the moves between states, and how fields are read."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.softmealy.tokens import TokenKind


class AttributeTest(NamedTuple):
    name: str
    # None asks only that the tag has the attribute. For `class`, these are words that it must include.
    value: str | None = None
    is_prefix: bool = False


class TokenPattern(NamedTuple):
    """`Num(_)`, `Text(Price:)`, `Ptag(<td class="price">)`, `Spc(2+)` or `Text(_)+`."""

    kind: TokenKind
    # The text, tag name, comment or count that it asks for. None is any member of the class.
    literal: str | None = None
    attributes: tuple[AttributeTest, ...] = ()
    # "", "+" or "*".
    repeat: str = ""


class Context(NamedTuple):
    """What lies just before a separator and just after it, both in page order."""

    left: tuple[TokenPattern, ...] = ()
    right: tuple[TokenPattern, ...] = ()


class StateRole(StrEnum):
    MARK = auto()
    FIELD = auto()
    DUMMY = auto()


class State(NamedTuple):
    role: StateRole
    name: str


GB, GE, RB, RE = MARKS = tuple(State(StateRole.MARK, name) for name in ("GB", "GE", "RB", "RE"))
# `@` alone: a move from it is a move from RB and from every dummy state.
ANYWHERE = State(StateRole.DUMMY, "")


class Move(NamedTuple):
    source: State
    target: State
    context: Context = Context()


@dataclass(frozen=True, slots=True)
class FieldOptions:
    """A `Field(name):…;` line."""

    name: str
    tag_filter: TagFilter | None = None
    attribute: str | None = None
    is_many: bool = False
    is_required: bool = False
    is_edge: bool = False
    is_optional: bool = False


@dataclass(frozen=True, slots=True)
class Transducer:
    """Of the moves that fire at one separator, the first is taken."""

    fields: tuple[FieldOptions, ...]
    moves: tuple[Move, ...]
