"""When an agent is due: `every` and `cron`. Times are Unix timestamps."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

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
    amounts = []
    for number, unit in parts:
        for pattern, seconds in _UNITS.items():
            if re.fullmatch(pattern, unit):
                amounts.append(float(number) * seconds)
    if not parts or len(amounts) < len(parts) or _PART.sub("", text.strip()):
        raise ValueError(f'`{text}` is not a length of time; write one such as "30s", "15m", "1h30m" or "7d"')
    if not 1 <= sum(amounts) <= _LONGEST_SECONDS:
        raise ValueError(f"`{text}` is out of range; write a time from a second to ten years")
    return sum(amounts)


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

    def next_time(self, after: float, offset: float) -> float:
        """The first time later than `after` that is a whole number of periods from `offset`."""
        periods = (after - offset) // self.seconds + 1
        return offset + periods * self.seconds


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

    def next_time(self, after: float, offset: float) -> float:
        """The first time later than `after` that is `offset` seconds past one of the expression's."""
        start = datetime.fromtimestamp(after - offset, self.zone)
        # In the hour that is repeated when clocks go back, the first answer may be of its earlier turn.
        times = (time.timestamp() + offset for time in CronSim(self.expression, start))
        return next(time for time in times if time > after)


Schedule: TypeAlias = Every | Cron
