"""Queuing a run whenever an agent is due. The database holds each next time, so a restart misses none."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from wndl_scrapy.manager.schedule import Cron, Every, Schedule
from wndl_scrapy.manager.store.database import Database

logger = logging.getLogger("wndl.manager")

# Its multiples fall evenly between whole numbers, however many are taken.
_GOLDEN_RATIO = 1.618034
# A sleep does not notice that the clock was set or the machine suspended, so none is long.
_LONGEST_SLEEP_SECONDS = 10
_RETRY_SECONDS = 10


@dataclass(slots=True)
class _Timer:
    schedule: Schedule
    # See the schedule's `next_time`.
    offset: float
    due: float


class Scheduler:
    def __init__(self, database: Database, on_due: Callable[[str], object]) -> None:
        self._database, self._on_due = database, on_due
        self._timers: dict[str, _Timer] = {}
        self._has_changed = asyncio.Event()

    async def run(self) -> None:
        """Calls `on_due` with each agent's name at its times, until it is cancelled."""
        while True:
            now = time.time()
            due_names = [name for name, timer in self._timers.items() if timer.due <= now]
            for name in sorted(due_names, key=lambda name: self._timers[name].due):
                self._fire(name, self._timers[name])
            earliest = min((timer.due for timer in self._timers.values()), default=float("inf"))
            self._has_changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(earliest - time.time(), _LONGEST_SLEEP_SECONDS)):
                    await self._has_changed.wait()

    def update(self, schedules: Mapping[str, Schedule]) -> None:
        """Takes the schedule of every agent. One that has not changed keeps its next time."""
        self._timers = {
            name: timer for name, timer in self._timers.items() if schedules.get(name) == timer.schedule
        }
        added = {name: schedule for name, schedule in schedules.items() if name not in self._timers}
        stored = self._stored_times(schedules)
        staggers = _staggers(schedules, {name: row["stagger"] for name, row in stored.items()})
        now = time.time()
        first_times = _first_times(added, stored, now)
        with self._database.writing() as sql:
            for name, schedule in added.items():
                due = first_times.get(name) or schedule.next_time(now, staggers[name])
                offset = due if isinstance(schedule, Every) else staggers[name]
                sql.execute(
                    "UPDATE agents SET due = ?, stagger = ?, timed_by = ? WHERE name = ?",
                    (due, staggers[name], str(schedule), name),
                )
                self._timers[name] = _Timer(schedule, offset, due)
        self._has_changed.set()

    def _stored_times(self, schedules: Mapping[str, Schedule]) -> dict[str, sqlite3.Row]:
        """What was stored holds only while the schedule is the same."""
        rows = self._database.all("SELECT * FROM agents WHERE due NOT NULL")
        return {row["name"]: row for row in rows if row["timed_by"] == str(schedules.get(row["name"]))}

    def _fire(self, name: str, timer: _Timer) -> None:
        """However many of its times have passed, the agent gets one run."""
        timer.due = timer.schedule.next_time(time.time(), timer.offset)
        try:
            with self._database.writing() as sql:
                self._on_due(name)
                sql.execute("UPDATE agents SET due = ? WHERE name = ?", (timer.due, name))
        except sqlite3.Error as error:
            logger.error("Agent %s: its run cannot be queued yet: %s", name, error)
            timer.due = time.time() + _RETRY_SECONDS


def _first_times(
    added: Mapping[str, Schedule], stored: Mapping[str, sqlite3.Row], now: float
) -> dict[str, float]:
    """When each added agent is first due, leaving out a new one that only waits for its cron time."""
    times, starting_now = {}, []
    for name, schedule in added.items():
        if name in stored and stored[name]["due"] > now:
            times[name] = stored[name]["due"]
        elif name in stored or isinstance(schedule, Every):
            starting_now.append(name)
    # Those that are new or have missed a time start up to a second apart.
    for position, name in enumerate(starting_now):
        times[name] = now + position * min(1, added[name].spread / len(starting_now))
    return times


def _staggers(schedules: Mapping[str, Schedule], known: Mapping[str, float]) -> dict[str, float]:
    """A cron time comes to its agents all at once, however far apart they were added, so each has its own delay."""
    crons = {name: schedule for name, schedule in schedules.items() if isinstance(schedule, Cron)}
    taken = {(cron.minutes, known[name]) for name, cron in crons.items() if name in known}
    positions: dict[str, Iterator[int]] = defaultdict(count)
    staggers = dict.fromkeys(schedules, 0.0) | dict(known)
    for name, cron in crons.items():
        if name not in known:
            delays = (_delay(position, cron.spread) for position in positions[cron.minutes])
            staggers[name] = next(delay for delay in delays if (cron.minutes, delay) not in taken)
    return staggers


def _delay(position: int, spread: float) -> float:
    """Whole seconds are given out first, and each further round falls between the earlier ones."""
    rounds, second = divmod(position, spread)
    return second + rounds * _GOLDEN_RATIO % 1
