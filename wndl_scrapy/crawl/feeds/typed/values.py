"""The values of a typed column: whether they fit it, how much room they need, and when two are the same."""

from __future__ import annotations

from datetime import UTC, datetime, time
from decimal import Decimal
from enum import IntEnum
from typing import Any

from wndl_scrapy.extract.column_type import ANY, ColumnType, TypeKind
from wndl_scrapy.phrases import shortened
from wndl_scrapy.web.json_text import ExactFloat, dump_json

_KINDS: dict[type, TypeKind] = {
    str: TypeKind.TEXT,
    bool: TypeKind.BOOLEAN,
    list: TypeKind.LIST,
    dict: TypeKind.OBJECT,
    **dict.fromkeys((int, float, ExactFloat), TypeKind.NUMBER),
}
_LARGEST_EXACT_FLOAT = 2**53
_LONGEST_VALUE = 60
INTEGER_RANGE = range(-(2**63), 2**63)


class DatePrecision(IntEnum):
    """Each can hold the values of those before it."""

    DAY = 0
    TIME = 1
    ZONE = 2


class MisfitError(ValueError):
    """A value is not of its column's type."""

    def __init__(self, value: object, wanted: TypeKind) -> None:
        super().__init__(f"holds {wanted}, and cannot take {shortened(dump_json(value), _LONGEST_VALUE)}")
        self.found, self.wanted = _KINDS[type(value)], wanted


class ColumnProfile:
    """What all the values of a column need, where the script's type leaves a choice."""

    def __init__(self, declared: ColumnType) -> None:
        self.declared = declared
        self.element = ColumnProfile(declared.element) if declared.element else None
        self.members = {name: ColumnProfile(member) for name, member in declared.members.items()}
        self.precision = DatePrecision.DAY
        # Whether a float holds each number, whether a 64-bit integer does, and else the digits that are needed.
        self.fits_floats = self.fits_integers = True
        self.whole_digits = self.decimal_places = 0
        self._kinds: set[TypeKind] = set()

    @property
    def kind(self) -> TypeKind:
        """JSON values that are all numbers or all booleans count as such, and any others as text."""
        if self.declared.kind is not TypeKind.ANY:
            return self.declared.kind
        is_uniform = self._kinds in ({TypeKind.NUMBER}, {TypeKind.BOOLEAN})
        return next(iter(self._kinds)) if is_uniform else TypeKind.TEXT

    def observe(self, value: Any) -> None:
        """Raises MisfitError."""
        if value is None:
            return
        found, wanted = _KINDS[type(value)], self.declared.kind
        if wanted is TypeKind.DATE:
            self._observe_date(value)
        elif wanted not in (found, TypeKind.ANY):
            raise MisfitError(value, wanted)
        elif found is TypeKind.NUMBER:
            self._observe_number(value)
        elif self.element:
            for member in value:
                self.element.observe(member)
        elif wanted is TypeKind.OBJECT:
            for name, member in value.items():
                self.member(name).observe(member)
        self._kinds.add(found)

    def member(self, name: str) -> ColumnProfile:
        """A member that the script does not declare was added by a pipeline."""
        return self.members.get(name) or self.members.setdefault(name, ColumnProfile(ANY))

    def _observe_date(self, value: Any) -> None:
        try:
            self.precision = max(self.precision, date_precision(value))
        except (TypeError, ValueError):
            raise MisfitError(value, TypeKind.DATE) from None

    def _observe_number(self, value: float) -> None:
        whole, _, fraction = digits_of(value).lstrip("-").partition(".")
        self.whole_digits = max(self.whole_digits, len(whole))
        self.decimal_places = max(self.decimal_places, len(fraction))
        self.fits_floats &= fits_a_float(value)
        self.fits_integers &= not fraction and int(Decimal(repr(value))) in INTEGER_RANGE


def fits_a_float(number: float) -> bool:
    return type(number) is float or (type(number) is int and abs(number) <= _LARGEST_EXACT_FLOAT)


def digits_of(number: float) -> str:
    """With no exponent, and no zeros after the last decimal place."""
    digits = f"{Decimal(repr(number)):f}"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def date_precision(text: str) -> DatePrecision:
    if datetime.fromisoformat(text).tzinfo:
        return DatePrecision.ZONE
    return DatePrecision.TIME if len(text) > len("2000-01-01") else DatePrecision.DAY


def utc_moment(text: str) -> datetime:
    """A date as a time with no zone. One that has a zone is moved to UTC."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def iso_date(moment: datetime) -> str:
    """A file that keeps a date as its midnight gives it back as a date."""
    is_a_day = moment.tzinfo is None and moment.time() == time()
    return (moment.date() if is_a_day else moment).isoformat()


def cell_text(value: Any) -> str:
    """Text as it is, and anything else as JSON text."""
    return value if isinstance(value, str) else dump_json(value)


def canonical(value: Any, declared: ColumnType) -> Any:
    """Equal for a value and for what a file gives back for it, such as 7 and 7.0."""
    if value is None:
        return None
    if declared.kind is TypeKind.DATE:
        return utc_moment(value).isoformat()
    if declared.element:
        return [canonical(member, declared.element) for member in value]
    if declared.members:
        return [canonical(value.get(name), member) for name, member in declared.members.items()]
    return digits_of(value) if _KINDS[type(value)] is TypeKind.NUMBER else cell_text(value)
