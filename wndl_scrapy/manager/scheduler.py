"""Queuing a run whenever an agent is due. The database holds each next time, so a restart misses none."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC
from itertools import count

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger

from wndl_scrapy.manager.schedule import Cron, Every, Schedule, moment
from wndl_scrapy.manager.store.database import Database

# Its multiples fall evenly between whole numbers, however many are taken.
_GOLDEN_RATIO = 1.618034


class Scheduler:
    def __init__(self, database: Database, on_due: Callable[[str], object]) -> None:
        self._database, self._on_due = database, on_due
        self._schedules: dict[str, Schedule] = {}
        self._scheduler = AsyncIOScheduler(
            timezone=UTC,
            job_defaults={"coalesce": True, "misfire_grace_time": None},
            # This one calls a job at once, and leaves no task to cancel at the end.
            executors={"default": DebugExecutor()},
        )
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def update(self, schedules: Mapping[str, Schedule]) -> None:
        for name in [name for name, old in self._schedules.items() if schedules.get(name) != old]:
            self._scheduler.remove_job(name)
            del self._schedules[name]
        added = {name: schedule for name, schedule in schedules.items() if name not in self._schedules}
        # What was stored holds only while the schedule is the same.
        stored = {
            row["name"]: row
            for row in self._database.all("SELECT * FROM agents WHERE due NOT NULL")
            if row["timed_by"] == str(schedules.get(row["name"]))
        }
        staggers = _staggers(schedules, {name: row["stagger"] for name, row in stored.items()})
        now = time.time()
        due = {name: stored[name]["due"] for name in added if name in stored}
        # Times that were missed make one run, and those runs are spread out too.
        at_once = [
            name for name, s in added.items() if (due[name] <= now if name in due else isinstance(s, Every))
        ]
        due |= {name: now + n * min(1, added[name].spread / len(at_once)) for n, name in enumerate(at_once)}
        with self._database.writing() as sql:
            for name, schedule in added.items():
                trigger = schedule.trigger(due.get(name, now), staggers[name])
                first = due.get(name) or _next(trigger, now)
                sql.execute(
                    "UPDATE agents SET due = ?, stagger = ?, timed_by = ? WHERE name = ?",
                    (first, staggers[name], str(schedule), name),
                )
                self._scheduler.add_job(
                    self._fire, trigger, (name, trigger), id=name, next_run_time=moment(first)
                )
        self._schedules |= added

    def _fire(self, name: str, trigger: BaseTrigger) -> None:
        with self._database.writing() as sql:
            self._on_due(name)
            sql.execute("UPDATE agents SET due = ? WHERE name = ?", (_next(trigger, time.time()), name))


def _staggers(schedules: Mapping[str, Schedule], known: Mapping[str, float]) -> dict[str, float]:
    """A cron time comes to its agents all at once, however far apart they were added, so each has its own delay."""
    crons = {name: schedule for name, schedule in schedules.items() if isinstance(schedule, Cron)}
    taken = {(cron.minutes, known[name]) for name, cron in crons.items() if name in known}
    places: dict[str, Iterator[int]] = defaultdict(count)
    staggers = dict.fromkeys(schedules, 0.0) | dict(known)
    for name, cron in crons.items():
        if name not in known:
            delays = (n % cron.spread + n // cron.spread * _GOLDEN_RATIO % 1 for n in places[cron.minutes])
            staggers[name] = next(delay for delay in delays if (cron.minutes, delay) not in taken)
    return staggers


def _next(trigger: BaseTrigger, now: float) -> float:
    return float(trigger.get_next_fire_time(None, moment(now)).timestamp())
