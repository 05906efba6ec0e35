"""A record's numbers over time, as points for a chart. Their places are in percent of the plot."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from wndl_scrapy.extract.conversion import AsNumber
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.manager.store.values import RowValues, iso
from wndl_scrapy.manager.ui.queries import View

_MOST_CHARTS = 4
# Past this, placing a number in the plot would overflow.
_LARGEST = 1e300


def charts_of(versions: Sequence[RowValues], columns: Sequence[str], end: float) -> list[View]:
    """One for each column of numbers that has changed. `versions` are oldest first."""
    charts = (_chart(versions, column, end) for column in columns)
    return [chart for chart in charts if chart][:_MOST_CHARTS]


def _chart(versions: Sequence[RowValues], column: str, end: float) -> View | None:
    numbers = [None if row["_change"] == "removed" else _number(row.get(column)) for row in versions]
    written = {
        number: row[column] for number, row in zip(numbers, versions, strict=True) if number is not None
    }
    if len(written) < 2:
        return None
    low, high, places = min(written), max(written), _places(versions, end)
    # A value holds until the next version, and there is no line while it is absent.
    steps = [
        {"x": x, "until": until, "y": round(100 * (high - number) / (high - low), 2)}
        | {"value": row[column], "time": row["_time"]}
        for (x, until), number, row in zip(pairwise(places), numbers, versions, strict=True)
        if number is not None
    ]
    return {"column": column, "low": written[low], "high": written[high], "end": iso(end), "steps": steps}


def _places(versions: Sequence[RowValues], end: float) -> list[float]:
    """Where each version begins, and where the last one ends."""
    times = [datetime.fromisoformat(row["_time"]).timestamp() for row in versions]
    times.append(max(end, times[-1]))
    return [round(100 * (time - times[0]) / ((times[-1] - times[0]) or 1), 2) for time in times]


def _number(value: object) -> float | None:
    if isinstance(value, str) and kind_of(value) in (ValueType.PRICE, ValueType.NUMBER):
        readings = (AsNumber(point)(value) for point in (None, ","))
        value = next((number for number in readings if isinstance(number, int | float)), None)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if abs(value) < _LARGEST else None
