"""Places in a script or a rule, and the problems found at them."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from wndl_scrapy import limits
from wndl_scrapy.errors import ScriptError

_LISTED_NAMES = 12
# A message that quotes a long value loses its middle.
_LONG_MESSAGE, _KEPT_START, _KEPT_END = 400, 250, 100
_COMPARED_LENGTH = 100
_LEAST_SIMILARITY = 0.7


@dataclass(frozen=True, slots=True, order=True)
class Place:
    """Where something is written. `start` and `end` slice it out of the file's decoded text."""

    file: str
    line: int = 0
    start: int = 0
    end: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, slots=True)
class Problem:
    place: Place
    what: str
    remedy: str

    def __str__(self) -> str:
        what = self.what
        if len(what) >= _LONG_MESSAGE:
            what = f"{what[:_KEPT_START]} … {what[-_KEPT_END:]}"
        return f"{self.place}: {what}; {self.remedy}"


class Diagnostics:
    """Collects problems, so that a user sees them all at once."""

    def __init__(self) -> None:
        self._problems: dict[str, Problem] = {}
        # Likely mistakes that do not stop a run.
        self.warnings: list[Problem] = []
        # The texts of the files that the script names.
        self.texts: list[str] = []

    @property
    def problems(self) -> list[Problem]:
        return sorted(self._problems.values(), key=lambda problem: problem.place)

    def add(self, place: Place, what: str, remedy: str) -> None:
        problem = Problem(place, what, remedy)
        self._problems.setdefault(str(problem), problem)
        if len(self._problems) >= limits.SCRIPT_PROBLEMS:
            last = Problem(place, f"checking stops at {limits.SCRIPT_PROBLEMS} problems", "mend these first")
            raise ScriptError([*self.problems, last])

    def warn(self, place: Place, what: str, remedy: str) -> None:
        self.warnings.append(Problem(place, what, remedy))

    def fatal(self, place: Place, what: str, remedy: str) -> ScriptError:
        """The error for a problem that no checking can go past, with those found before it."""
        self.add(place, what, remedy)
        return ScriptError(self.problems)


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a misspelling of."""
    folded = {option.casefold(): option for option in known}
    matches = difflib.get_close_matches(
        name.casefold()[:_COMPARED_LENGTH], folded, n=1, cutoff=_LEAST_SIMILARITY
    )
    return folded[matches[0]] if matches else None


def choose_from(name: str, known: Iterable[str], otherwise: str) -> str:
    """A remedy for an unknown name: the likely one, else the known ones, else `otherwise`."""
    options = list(known)
    if match := closest(name, options):
        return f"did you mean {match}?"
    if not options:
        return otherwise
    more = ", …" if len(options) > _LISTED_NAMES else ""
    return f"use one of {', '.join(options[:_LISTED_NAMES])}{more}"
