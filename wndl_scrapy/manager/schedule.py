"""When an agent is due: `every` and `cron`, as triggers for APScheduler."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger
from cronsim import CronSim, CronSimError
from tzlocal import get_localzone

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?) *([smhdw]) *", re.IGNORECASE)
_LONGEST_SECONDS = 3660 * _UNITS["d"]
_CRON_SPREAD_SECONDS = 300


def parse_duration(text: str) -> float:
    """Seconds, from `90s` or `1h30m`. Raises ValueError."""
    if not text.strip() or _PART.sub("", text.strip()):
        raise ValueError(f'`{text}` is not a length of time; write one such as "30s", "15m", "1h30m" or "7d"')
    seconds = sum(float(number) * _UNITS[unit.lower()] for number, unit in _PART.findall(text))
    if not 1 <= seconds <= _LONGEST_SECONDS:
        raise ValueError(f"`{text}` is out of range; write a time from a second to ten years")
    return seconds


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


@dataclass(frozen=True)
class Every:
    seconds: float
    written: str

    def __str__(self) -> str:
        return f"every {self.written}"

    @property
    def crowd(self) -> str:
        """Agents that have the same one would start together."""
        return "every"

    def offset(self, rank: int, crowd: int) -> float:
        """How long one of a crowd waits."""
        return rank * min(1, self.seconds / crowd)

    def trigger(self, first: float, offset: float) -> BaseTrigger:
        return IntervalTrigger(seconds=self.seconds, start_date=moment(first), timezone=UTC)


@dataclass(frozen=True)
class Cron:
    expression: str
    zone: tzinfo

    @classmethod
    def parse(cls, expression: str, zone: str | None) -> Cron:
        """Raises ValueError."""
        try:
            cron = cls(expression, ZoneInfo(zone) if zone else get_localzone())
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'the time zone `{zone}` is unknown; write one such as "Asia/Taipei"') from None
        try:
            next(CronSim(expression, datetime.now(cron.zone)))
        except (CronSimError, StopIteration) as error:
            cause = str(error).lower() or "it never comes"
            remedy = 'write minute, hour, day, month and weekday, as in "30 6 * * mon-fri"'
            raise ValueError(f"`{expression}` is not a cron schedule ({cause}); {remedy}") from None
        return cron

    def __str__(self) -> str:
        return f"cron {self.expression} ({self.zone})"

    @property
    def crowd(self) -> str:
        return self.expression.split()[0]

    def offset(self, rank: int, crowd: int) -> float:
        return rank * min(1, _CRON_SPREAD_SECONDS / crowd)

    def trigger(self, first: float, offset: float) -> BaseTrigger:
        return _CronTrigger(self, timedelta(seconds=offset))


Schedule: TypeAlias = Every | Cron


class _CronTrigger(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own counts weekdays from Monday, and wants both the day and the weekday to match."""

    def __init__(self, cron: Cron, offset: timedelta) -> None:
        self._cron, self._offset = cron, offset

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        after = ((previous_fire_time or now) - self._offset).astimezone(self._cron.zone)
        found = next(CronSim(self._cron.expression, after), None)
        return found.astimezone(UTC) + self._offset if found else None
