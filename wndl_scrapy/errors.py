"""What can go wrong, one class for each kind, with the exit status that the commands give it.

The errors that end a run carry its report, and so are defined beside it, in `engine/report.py`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from wndl_scrapy.diagnostics import Problem


class WndlError(Exception):
    """The base of every error that this package raises on purpose."""

    status: ClassVar[int] = 1


class ScriptError(WndlError):
    """A script or a rule is wrong. No request was made."""

    status = 2

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class InputError(WndlError):
    """An input, an inputs file or an argument is wrong. No request was made."""

    status = 2


class PageError(WndlError):
    """One page cannot be read: it is malformed, or past a limit."""

    status = 3


class StoreError(WndlError):
    """A downloaded file cannot be put in FILES_STORE."""


class LearnError(WndlError):
    """No rule fits the examples, or a page has nothing to discover. The message names the cause."""

    status = 4
