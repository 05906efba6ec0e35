"""What passes between the manager and a job.

Scrapyd logs a job's arguments and puts them on a command line, so the work itself (an order) travels in the egg.
Scrapyd gives no exit status and keeps few logs, so a job writes its rows, its log and its outcome to a folder
of its own among the logs, which Scrapyd serves and does not prune.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

FORMAT = 2
SPIDER = "wndl"
# The name of the spider argument that holds a JobArgument. A node of any release must be able to find it.
ARGUMENT = "ticket"
RESULTS = "results"
ROWS, LOG, OUTCOME = "rows", "log", "outcome"
# Two zip files: a new snapshot with its baseline, and the first few refused pages.
SNAPSHOT, REFUSED = "snapshot", "refused"
# The downloaded files, each named by its checksum, and the list of their paths and checksums.
FILES, MANIFEST = "files", "manifest"
# The address that the job has waited for longest, or else the last that it asked for.
WAITING = "waiting"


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
    # The manager's snapshot of the agent, as `baseline.seal` gives it.
    baseline: str | None = None
    # A healthy job takes a snapshot, unless this is None or is the digest of its rows.
    snapshot_unless: str | None = None
    format: int = FORMAT


@dataclass(frozen=True)
class Outcome:
    status: int
    summary: str
    # Each has a `reason`, a `url` if it is about one page, and perhaps a `hint`.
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
    # Some rows were read from pages that later turned out to be refused.
    has_wrong_rows: bool = False
    # Why a row or a value that it lacks may still be on the site, though it has not failed.
    doubt: str | None = None
    # Why a row that it lacks may still be on the site: a failure, a doubt or a page that gave nothing, but no Max.
    hides_rows: str | None = None
    has_reached_max: bool = False
    has_dead_pages: bool = False
    # If it failed: a digest of how its first pages are built, and the names of the refused pages that it kept.
    look: str = ""
    refused: list[str] = field(default_factory=list)
    files: int = 0
    # Set if it took a snapshot. If it could not, the problem says why.
    rows_digest: str | None = None
    snapshot_problem: str | None = None

    @property
    def cause(self) -> str:
        if not self.errors:
            return f"exit status {self.status}"
        first = self.errors[0]
        return f"{first['reason']} at {first['url']}" if "url" in first else first["reason"]

    @classmethod
    def failure(cls, reason: str, status: int = 1) -> Outcome:
        return cls(status, reason, [{"reason": reason}])
