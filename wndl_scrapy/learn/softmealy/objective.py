"""Where a move should fire, and how well a set of separators meets that. Sets are bits, as in `separators`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.separators import spread


class Score(NamedTuple):
    """Greater is better, and the examples come before any guess about the rest of the page."""

    is_consistent: bool
    examples: int
    merit: float


def touched(fires: int, windows: int) -> int:
    """How many windows (runs of ones) hold a firing."""
    return (((fires & windows) + windows) & ~windows).bit_count()


def stretch(start: int, stop: int) -> int:
    return (1 << stop) - (1 << start) if stop > start else 0


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


@dataclass(frozen=True, slots=True)
class Goal:
    # For each example, the window of separators at which the move gives it.
    wanted: int
    # Where firing contradicts an example.
    forbidden: int
    # Windows at unlabelled places that are like the examples, and places where firing does neither good nor harm.
    likely: int = 0
    harmless: int = 0
    # Where the transducer starts to look for the move, and the last separators at which it does. With no
    # starts, it looks all the time.
    starts: int | None = None
    stops: int = 0
    # The starts of other fields. Were this field missing, a move that fits one of those would take it.
    rivals: int = 0

    @property
    def expected(self) -> int:
        """How often the move should be made."""
        return max(1, touched(self.wanted, self.wanted) + touched(self.likely, self.likely))

    def taken(self, fires: int) -> int:
        """Of the separators at which a context holds, those at which the move is made."""
        if self.starts is None:
            return fires
        searched = ((1 << max(fires, self.stops).bit_length()) - 1) ^ (fires | self.stops)
        return spread(self.starts, searched) & fires

    def score(self, fires: int) -> Score:
        taken = self.taken(fires)
        right = taken & (self.wanted | self.likely | self.harmless)
        merit: float = touched(taken, self.likely) - (taken ^ right).bit_count()
        if fires & self.rivals:
            merit -= 0.5
        return Score(not taken & self.forbidden, touched(taken, self.wanted), merit)
