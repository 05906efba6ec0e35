"""One fetch, from its first attempt to its verdict."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wndl_scrapy.engine.fetch import Extracted, Fetch, Outcome
from wndl_scrapy.engine.verdicts.profile import PageProfile

if TYPE_CHECKING:
    from wndl_scrapy.engine.verdicts.sign_in import RowSession


@dataclass(slots=True, eq=False)
class TrackedFetch:
    # As the engine made it, and as it was last sent.
    fetch: Fetch
    sent: Fetch
    # None unless the plan signs in.
    session: RowSession | None = None
    attempts: int = 0
    refusals: int = 0
    # Of the latest attempt.
    outcome: Outcome | None = None
    outline: Hashable = None
    # How often its input row had signed in again when it was last sent, and when its session was last found sound.
    renewals: int = 0
    cleared_at: int | None = None
    # Its input row has signed in again for its sake.
    has_caused_renewal: bool = False

    @property
    def unjudged_profile(self) -> PageProfile | None:
        outcome = self.outcome
        return outcome.profile if isinstance(outcome, Extracted) and not outcome.is_judged else None
