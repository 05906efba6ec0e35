"""Queuing a run whenever an agent is due. The database holds each next time, so a restart misses none."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger

from wndl_scrapy.manager.schedule import Schedule, moment
from wndl_scrapy.manager.store.database import Database


class Timetable:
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
        crowds, ranks = Counter(s.crowd for s in added.values()), Counter[str]()
        stored = {row["name"]: row for row in self._database.all("SELECT * FROM agents")}
        now = time.time()
        with self._database.writing() as sql:
            for name, schedule in added.items():
                due = stored[name]["due"] if stored[name]["timed_by"] == str(schedule) else None
                if due and due > now:
                    first, offset = due, stored[name]["stagger"]
                else:
                    # Times that were missed make one run, and those runs are spread out too.
                    offset = schedule.offset(ranks[schedule.crowd], crowds[schedule.crowd])
                    first = now + offset
                    ranks[schedule.crowd] += 1
                trigger = schedule.trigger(first, offset)
                first = first if due else _next(trigger, now)
                sql.execute(
                    "UPDATE agents SET due = ?, stagger = ?, timed_by = ? WHERE name = ?",
                    (first, offset, str(schedule), name),
                )
                self._scheduler.add_job(
                    self._fire, trigger, (name, trigger), id=name, next_run_time=moment(first)
                )
        self._schedules |= added

    def _fire(self, name: str, trigger: BaseTrigger) -> None:
        with self._database.writing() as sql:
            self._on_due(name)
            sql.execute("UPDATE agents SET due = ? WHERE name = ?", (_next(trigger, time.time()), name))


def _next(trigger: BaseTrigger, now: float) -> float:
    return float(trigger.get_next_fire_time(None, moment(now)).timestamp())
