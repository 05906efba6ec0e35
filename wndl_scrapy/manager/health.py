"""Whether each agent is healthy, and telling the webhook of a change."""

from __future__ import annotations

import time
from collections.abc import Sequence

from wndl_scrapy.manager.events import Events
from wndl_scrapy.manager.job.orders import Outcome
from wndl_scrapy.manager.store.database import Database

# Fewer rows may all lack an optional value by chance.
_ROWS_TO_JUDGE_BY = 5
_WAS_FILLED = """SELECT 1 FROM (
        SELECT data FROM agents CROSS JOIN run_rows ON run = current_run CROSS JOIN rows ON rows.id = run_rows.row
        WHERE agents.id = ? AND accepted_at IS NULL LIMIT 1000
    ), json_each(data) WHERE key = ? AND coalesce(value, '[]') != '[]' LIMIT 1"""


class Health:
    def __init__(self, database: Database, events: Events) -> None:
        self._database, self._events = database, events

    def mark_broken(self, agent: int, cause: str, **details: object) -> None:
        cause = _storable(cause)
        with self._database.writing() as sql:
            if not self._database.value("SELECT broken_since FROM agents WHERE id = ?", agent):
                self._events.announce("broke", agent, cause=cause, **details)
            sql.execute(
                "UPDATE agents SET broken_since = coalesce(broken_since, ?), cause = ? WHERE id = ?",
                (time.time(), cause, agent),
            )

    def mark_waiting_as_broken(self, cause: str) -> None:
        """Marks as broken every agent that has a run under way. The run goes on if it can, and the agent recovers."""
        with self._database.writing():
            for (agent,) in self._database.all(
                "SELECT agent FROM runs CROSS JOIN agents ON agents.id = agent "
                "WHERE finished IS NULL AND is_listed AND broken_since IS NULL"
            ):
                self.mark_broken(agent, cause)

    def mark_complete(self, agent: int, run: int, doubt: str | None) -> None:
        """With a doubt, the agent is suspect."""
        doubt = doubt and _storable(doubt)
        with self._database.writing() as sql:
            (was,) = sql.execute("SELECT * FROM agents WHERE id = ?", (agent,))
            sql.execute(
                "UPDATE agents SET last_complete = ?, doubt = ? WHERE id = ?", (time.time(), doubt, agent)
            )
            # One that has become invalid since the run began is not healthy.
            if was["broken_since"] and not was["problem"]:
                self._events.announce("recovered", agent, run=run)
                sql.execute("UPDATE agents SET broken_since = NULL, cause = NULL WHERE id = ?", (agent,))
            if doubt and doubt != was["doubt"]:
                self._events.announce("suspect", agent, run=run, cause=doubt)

    def lost_columns(self, agent: int, outcomes: Sequence[Outcome]) -> list[str]:
        """Those that the jobs found null in every row, though the current rows have values in them."""
        if sum(outcome.rows for outcome in outcomes) < _ROWS_TO_JUDGE_BY:
            return []
        unfilled = set.intersection(*(set(outcome.unfilled) for outcome in outcomes if outcome.rows))
        return [column for column in sorted(unfilled) if self._database.value(_WAS_FILLED, agent, column)]


def _storable(text: str) -> str:
    """A page's JSON can hold half a surrogate pair, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()
