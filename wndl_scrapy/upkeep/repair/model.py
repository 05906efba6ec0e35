"""What repair is given, and what it answers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wndl_scrapy.extract.rule import Plain, ReadOptions, is_blank
from wndl_scrapy.extract.selector import Selector, XPath, css
from wndl_scrapy.extract.sources import JsonPath
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.upkeep.repair.page_view import Frame
from wndl_scrapy.upkeep.snapshot.values import Entry, FormSignature, Reading, Table, Way
from wndl_scrapy.web.page import Page

RECORDS = "<Records>"


class Before(NamedTuple):
    """A page of the snapshot, and what the rule found on it."""

    # Equal for a page of today that answers the same request.
    request: Hashable
    page: Page
    table: Table


class After(NamedTuple):
    request: Hashable
    page: Page


@dataclass(frozen=True)
class RepairTask:
    before: Sequence[Before]
    after: Sequence[After]
    wants: ReadOptions = field(default_factory=ReadOptions)
    # The fields whose text goes into rows, and those that only lead to the next page.
    columns: frozenset[str] = frozenset()
    pagers: frozenset[str] = frozenset()


class WrittenSelector(NamedTuple):
    """A selector as it is written."""

    language: Literal["CSS", "XPath", "JSON"]
    source: str
    regex: str | None = None

    def selector(self, in_record: bool) -> Selector:
        if self.language == "JSON":
            return JsonPath(self.source)
        return (css if self.language == "CSS" else XPath)(self.source, in_record=in_record)


@dataclass(frozen=True)
class RepairedPart:
    # A field's name, or RECORDS.
    name: str
    # A text replaces a whole SoftMealy rule.
    choice: WrittenSelector | str
    evidence: str
    # It leads to other addresses than it did, so only the pages there can prove it.
    leads_elsewhere: bool = False


@dataclass(frozen=True)
class Refusal:
    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class MatchedRecord:
    """A record of the snapshot, found again."""

    entry: Entry
    today: Frame
    # Its record on the old page, or that whole page if the script no longer reads it as it did.
    then: Frame


def sought(value: Reading) -> Plain:
    """What stands for a value on a page. A link is known by its address."""
    if isinstance(value, Way):
        return value.to.action if isinstance(value.to, FormSignature) else value.to
    return None if is_blank(value) else value


def text_sought(value: Reading) -> str | None:
    found = sought(value)
    found = found[0] if isinstance(found, list) else found
    return None if found is None else str(found)


def folded(value: Plain) -> str:
    """A redesign may change spacing and letter case, and the value is the same."""
    return "\0".join(map(folded, value)) if isinstance(value, list) else squash(str(value)).casefold()


def is_telling(text: str) -> bool:
    """Whether a value can tell its record from others, as a price or a rank cannot."""
    kind = kind_of(text)
    return kind is not ValueType.PRICE and len(text) >= (
        5 if kind is ValueType.NUMBER else 2 + text.isascii()
    )


def is_unmistakable(text: str) -> bool:
    """Whether a value is the same thing wherever it stands."""
    kind = kind_of(text)
    return kind is ValueType.ADDRESS or (kind is ValueType.WORDS and len(text.encode(errors="replace")) >= 16)
