"""What passes between the manager and a job.

Scrapyd logs a job's arguments and puts them on a command line, so the work itself (an order) travels in the egg.
Scrapyd gives no exit status and keeps few logs, so a job writes its rows, its log and its outcome to a folder
of its own among the logs, which Scrapyd serves and does not prune.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

FORMAT = 1
SPIDER = "wndl"
# The name of the spider argument that holds a JobArgument. A node of any release must be able to find it.
ARGUMENT = "ticket"
RESULTS = "results"
ROWS, LOG, OUTCOME = "rows", "log", "outcome"


@dataclass(frozen=True)
class Order:
    # The script's folder in the egg, and its name there.
    folder: str
    script: str
    session: str | None
    inputs: list[dict[str, str]]
    secrets: dict[str, str]
    settings: dict[str, Any]


@dataclass(frozen=True)
class JobArgument:
    """A job's one argument."""

    order: str
    # The concurrency and the delay for a host that is not in `shares`.
    usual: tuple[int, float]
    # For each other host: its permits, all the host's permits, and the host's delay.
    shares: dict[str, tuple[int, int, float]]
    # The manager is done with the results of all earlier jobs but these.
    uncollected: list[int]
    format: int = FORMAT


@dataclass(frozen=True)
class Outcome:
    status: int
    summary: str
    # Each has a `reason`, and a `url` if it is about one page.
    errors: list[dict[str, str]] = field(default_factory=list)
    rows: int = 0
    # The rows differ in kind from the snapshot's, and cannot be trusted.
    has_drifted: bool = False
    # The hosts that it asked most, each with the seconds that it left between requests.
    hosts: dict[str, float] = field(default_factory=dict)
    # A rule or a conversion failed, so a null may stand for a value that the site has.
    has_gaps: bool = False
    # The columns that are null in every row.
    unfilled: list[str] = field(default_factory=list)
    cpu_seconds: float = 0

    @property
    def cause(self) -> str:
        return " at ".join(self.errors[0].values()) if self.errors else f"exit status {self.status}"

    @classmethod
    def failure(cls, reason: str, status: int = 1) -> Outcome:
        return cls(status, reason, [{"reason": reason}])
