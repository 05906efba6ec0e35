"""Parsing expressions: XPath 1.0 over variables, with no paths."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import TypeAlias

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.language.functions import FUNCTIONS

_TOKEN = re.compile(r"""\s*(\d+\.?\d*|\.\d+|"[^"]*"|'[^']*'|\$?[^\W\d][\w.-]*|!=|<=|>=|\S)""")
# The loosest first.
_OPERATORS = (("or",), ("and",), ("=", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "div", "mod"))
_HINTS = {
    "/": "write div",
    "==": "write =",
    "%": "write mod",
    "&": "write and",
    "|": "write or",
    "!": "write not(…)",
}
_COMPARISONS = frozenset({"=", "!=", "<", "<=", ">", ">=", "contains", "starts-with", "ends-with"})
_DEEPEST = 60


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class Call:
    """A function or an operator."""

    function: str
    arguments: tuple[Term, ...]


Term: TypeAlias = str | Decimal | Name | Call


@dataclass(frozen=True, slots=True)
class Expression:
    written: str
    place: Place
    term: Term

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_names(self.term)))

    def with_comparisons_passed(self, name: str) -> Expression:
        """The expression, with true in the place of each comparison that reads the variable."""
        return Expression(self.written, self.place, _passed(self.term, name))

    def with_name_replaced(self, old: str, new: str) -> str:
        """The expression as it is to be written once `old` is called `new`."""

        def renamed(token: re.Match[str]) -> str:
            return token[0].removesuffix(old) + new if token[1] == f"${old}" else token[0]

        return _TOKEN.sub(renamed, self.written)


def _names(term: Term) -> Iterator[str]:
    if isinstance(term, Name):
        yield term.name
    elif isinstance(term, Call):
        for argument in term.arguments:
            yield from _names(argument)


def _passed(term: Term, name: str) -> Term:
    if not isinstance(term, Call):
        return term
    if term.function in _COMPARISONS and name in _names(term):
        return Call("true", ())
    return Call(term.function, tuple(_passed(argument, name) for argument in term.arguments))


def parse_expression(written: str, place: Place, diagnostics: Diagnostics) -> Expression:
    try:
        return Expression(written, place, _Parser(written).whole())
    except _SyntaxError as error:
        what, remedy = error.args
        diagnostics.add(place, f"{what} in the expression {written[:100]}", remedy)
        return Expression(written, place, "")


class _SyntaxError(Exception):
    """Its arguments are what is wrong and the remedy."""


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = [*_TOKEN.findall(text), ""][::-1]

    def whole(self) -> Term:
        term = self._binary(0, 0)
        self._expect("")
        return term

    def _take(self, *wanted: str) -> str | None:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in wanted else None

    def _expect(self, token: str) -> None:
        if self._take(token) is None:
            raise self._unexpected(f"add {token}" if token else "put an operator before it")

    def _unexpected(self, remedy: str) -> _SyntaxError:
        token = self._tokens[-1]
        remedy = _HINTS.get("==" if token == "=" else token, remedy)
        return _SyntaxError(f"`{token}` is out of place" if token else "the end comes too soon", remedy)

    def _binary(self, level: int, depth: int) -> Term:
        if level == len(_OPERATORS):
            return self._unary(depth)
        term = self._binary(level + 1, depth)
        while operator := self._take(*_OPERATORS[level]):
            depth += 1
            term = Call(operator, (term, self._binary(level + 1, depth)))
        return term

    def _unary(self, depth: int) -> Term:
        if depth > _DEEPEST:
            raise _SyntaxError(f"more than {_DEEPEST} operations nest", "split it into several <Set>s")
        if self._take("-"):
            return Call("-", (Decimal(0), self._unary(depth + 1)))
        if self._take("("):
            term = self._binary(0, depth + 1)
            self._expect(")")
            return term
        token = self._tokens[-1]
        if len(token) > 1 and token[0] in "$\"'":
            self._tokens.pop()
            return Name(token[1:]) if token[0] == "$" else token[1:-1]
        if re.match(r"\.?\d", token):
            return Decimal(self._tokens.pop())
        if not re.match(r"[^\W\d]", token):
            raise self._unexpected("write a $variable, a 'text', a number or a function")
        self._tokens.pop()
        if not self._take("("):
            raise _SyntaxError(
                f"`{token}` stands alone", f"write ${token} for a variable, or '{token}' for text"
            )
        return self._call(token, depth)

    def _call(self, name: str, depth: int) -> Call:
        if name not in FUNCTIONS:
            raise _SyntaxError(f"there is no function {name}()", choose_from(name, FUNCTIONS, ""))
        arguments = []
        if not self._take(")"):
            arguments.append(self._binary(0, depth + 1))
            while self._take(","):
                arguments.append(self._binary(0, depth + 1))
            self._expect(")")
        try:
            inspect.signature(FUNCTIONS[name]).bind(*arguments)
        except TypeError as error:
            raise _SyntaxError(
                f"{name}() has {len(arguments)} arguments", f"mend the call ({error})"
            ) from None
        return Call(name, tuple(arguments))
