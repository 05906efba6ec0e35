"""Time zones as sites print them after a time of day."""

from __future__ import annotations

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_NAMES_BY_HOURS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT",
    -3: "BRT",
    0: "Z UT UTC GMT WET",
    1: "CET MEZ BST WEST WAT",
    2: "CEST MESZ EET SAST",
    3: "EEST MSK МСК EAT",
    7: "WIB ICT",
    8: "HKT SGT AWST PHT",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_HOURS = {name: hours for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}
# These follow summer time.
_PLACES = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}
_SHARED_NAMES = ("IST", "AST", "GST", "SST")
_NAME = "|".join([*_HOURS, *_PLACES, *_SHARED_NAMES])
_OFFSET = r"(?:(?:GMT|UTC)\s?[+-]\d\d?(?::?\d\d)?|[+-]\d\d:?\d\d)"
# A pattern for use within others, in any letter case.
ZONE = rf"(?:{_OFFSET}|(?<![^\W\d])(?:{_NAME}))(?!\w)"


class UnclearZoneError(ValueError):
    """Several time zones go by one name."""


def time_zone(text: str, *, is_american: bool) -> tzinfo:
    """For a match of ZONE. Unless `is_american`, CST may be China's. Raises ValueError."""
    name = text.upper()
    if offset := re.search(r"([+-])(\d\d??):?(\d\d)?$", name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    if name in _SHARED_NAMES or (name == "CST" and not is_american):
        raise UnclearZoneError(f"has the zone {name}, which is the name of several; leave it out with Regex")
    try:
        return ZoneInfo(_PLACES[name]) if name in _PLACES else timezone(timedelta(hours=_HOURS[name]))
    except ZoneInfoNotFoundError:
        raise UnclearZoneError(f"has the zone {name}, whose rules are missing; install tzdata") from None
