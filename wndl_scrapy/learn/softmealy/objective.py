"""Where a move should fire, and how well a set of separators meets that.

A set of separators is an integer with one bit for each, as in `extract/softmealy/separators.py`. A *window* is a
run of neighbouring separators, any of which gives the same value: before a tag or after it, for example.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.separators import spread, spread_back
from wndl_scrapy.learn.softmealy import weights


class Score(NamedTuple):
    """Greater is better, and the examples come before any guess about the rest of the page."""

    is_consistent: bool
    examples: int
    merit: float


def touched(fires: int, windows: int) -> int:
    """How many of the windows hold a firing."""
    return (((fires & windows) + windows) & ~windows).bit_count()


def first_window(windows: int) -> int:
    lowest = windows & -windows
    return windows & ~(windows + lowest)


def whole_windows(places: int, windows: int) -> int:
    """The windows that hold one of these separators."""
    inside = places & windows
    return spread_back(spread(inside, windows) & windows, windows)


def stretch(start: int, stop: int) -> int:
    """The separators from `start` up to, but not including, `stop`."""
    return (1 << stop) - (1 << start) if stop > start else 0


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


@dataclass(frozen=True, slots=True)
class Objective:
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
    other_fields: int = 0

    @property
    def example_count(self) -> int:
        return touched(self.wanted, self.wanted)

    @property
    def likely_count(self) -> int:
        return touched(self.likely, self.likely)

    @property
    def expected(self) -> int:
        """How often the move should be made."""
        return max(1, self.example_count + self.likely_count)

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
        if fires & self.other_fields:
            merit -= weights.FITS_ANOTHER_FIELD
        return Score(not taken & self.forbidden, touched(taken, self.wanted), merit)

    def is_met_by(self, score: Score) -> bool:
        """Whether a move with this score gives every example and contradicts none."""
        return score.is_consistent and score.examples == self.example_count
