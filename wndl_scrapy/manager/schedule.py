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

_DAY = 86400
# A capital M could be months.
_UNITS = {
    "(?i:s|secs?|seconds?)": 1,
    "m|(?i:mins?|minutes?)": 60,
    "(?i:h|hrs?|hours?)": 3600,
    "(?i:d|days?)": _DAY,
    "(?i:w|weeks?)": 7 * _DAY,
}
_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?) *([A-Za-z]+) *")
_LONGEST_SECONDS = 3660 * _DAY
_NAMED_CRONS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_CRON_SPREAD_SECONDS = 300


def parse_duration(text: str) -> float:
    """Seconds, from `90s`, `1h30m` or `2 days`. Raises ValueError."""
    parts = _PART.findall(text)
    amounts = [
        float(n) * size for n, unit in parts for name, size in _UNITS.items() if re.fullmatch(name, unit)
    ]
    if not parts or len(amounts) < len(parts) or _PART.sub("", text.strip()):
        raise ValueError(f'`{text}` is not a length of time; write one such as "30s", "15m", "1h30m" or "7d"')
    if not 1 <= sum(amounts) <= _LONGEST_SECONDS:
        raise ValueError(f"`{text}` is out of range; write a time from a second to ten years")
    return sum(amounts)


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


@dataclass(frozen=True)
class Every:
    seconds: float
    written: str

    def __str__(self) -> str:
        return f"every {self.written}"

    @property
    def spread(self) -> float:
        """The seconds over which agents that would start together may be spread."""
        return self.seconds

    def trigger(self, first: float, offset: float) -> BaseTrigger:
        return IntervalTrigger(seconds=self.seconds, start_date=moment(first), timezone=UTC)


@dataclass(frozen=True)
class Cron:
    expression: str
    zone: tzinfo

    @classmethod
    def parse(cls, expression: str, zone: str | None) -> Cron:
        """Raises ValueError."""
        expression = _NAMED_CRONS.get(expression.strip().lower(), expression)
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
    def spread(self) -> float:
        return _CRON_SPREAD_SECONDS

    @property
    def minutes(self) -> str:
        return self.expression.split()[0]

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
