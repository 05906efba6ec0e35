"""What repair is given, what it answers, and how it compares values."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from wndl_scrapy.extract.rule import Plain, ReadOptions, is_blank
from wndl_scrapy.extract.selector import Selector, SelectorError
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.language.write import Attributes, is_writable
from wndl_scrapy.learn.examples.field_model import selector_of
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.page_view import PageRegion
from wndl_scrapy.upkeep.snapshot.values import Reading, SavedLink, SavedRecord, Table
from wndl_scrapy.web.page import Page

RECORDS = "<Records>"


class OldPage(NamedTuple):
    """A page of the snapshot, and what the rule found on it."""

    # Equal for a page of today that answers the same request.
    request: Hashable
    page: Page
    table: Table


class NewPage(NamedTuple):
    """A page as the site has it today."""

    request: Hashable
    page: Page


@dataclass(frozen=True)
class RepairTask:
    """The pages on which one rule is examined."""

    old_pages: Sequence[OldPage]
    new_pages: Sequence[NewPage]
    options: ReadOptions = field(default_factory=ReadOptions)
    # The fields whose text goes into rows, and those that only lead to the next page.
    columns: frozenset[str] = frozenset()
    next_fields: frozenset[str] = frozenset()

    def old_values(self, name: str) -> list[Reading]:
        """A field's value in each record of the snapshot."""
        values: list[Reading] = []
        for page in self.old_pages:
            values += (record.get(name) for record in page.table)
        return values


class WrittenSelector(NamedTuple):
    """A selector as it is written in a script."""

    # The attribute that holds it, such as CSS or Column.
    language: str
    source: str
    regex: str | None = None
    # The attributes that say where it applies, as `Item="Product"` does for a JSON path.
    scope: Attributes = ()

    @classmethod
    def of(cls, attributes: Attributes) -> WrittenSelector:
        *scope, (language, source) = (pair for pair in attributes if pair[0] != "Regex")
        return cls(language, source, dict(attributes).get("Regex"), tuple(scope))

    @property
    def attributes(self) -> Attributes:
        """All but the Regex."""
        return (*self.scope, (self.language, self.source))

    def selector(self, in_record: bool) -> Selector:
        """Raises SelectorError if a script could not hold it."""
        selector = selector_of(self.attributes, in_record) if is_writable(self.source) else None
        if selector is None:
            raise SelectorError(f"{self.language} {self.source} is not valid", "choose another selector")
        return selector


@dataclass(frozen=True)
class RepairedPart:
    # A field's name, or an element's, such as RECORDS.
    name: str
    # A text replaces a whole SoftMealy rule.
    choice: WrittenSelector | str
    evidence: str
    # It leads to other addresses than it did, so only the pages there can prove it.
    leads_elsewhere: bool = False


@dataclass(frozen=True)
class Refusal:
    """A part that is broken, and why it is not repaired."""

    name: str
    reason: str


Findings: TypeAlias = list[RepairedPart | Refusal]


@dataclass(frozen=True, eq=False)
class MatchedRecord:
    """A record of the snapshot that was found again today."""

    values: SavedRecord
    new: PageRegion
    # Its record on the old page, or that whole page if the script no longer reads it as it did.
    old: PageRegion


def comparable(value: Reading) -> Plain:
    """What stands for a value on a page, or None if it is blank. A link is known by its address."""
    if isinstance(value, SavedLink):
        return value.address
    return None if is_blank(value) else value


def search_text(value: Reading) -> str | None:
    """The text by which a value is looked for on a page. A list is looked for by its first member."""
    found = comparable(value)
    if isinstance(found, list):
        found = found[0]
    return None if found is None else str(found)


def folded(value: Plain) -> str:
    """A redesign may change spacing and letter case, and the value is the same."""
    return "\0".join(map(folded, value)) if isinstance(value, list) else squash(str(value)).casefold()


def is_distinctive(text: str) -> bool:
    """Whether a value can tell its record from others, as a price or a rank cannot."""
    kind = kind_of(text)
    if kind is ValueType.PRICE:
        return False
    if kind is ValueType.NUMBER:
        return len(text) >= weights.SHORTEST_DISTINCTIVE_NUMBER
    return len(text) >= (
        weights.SHORTEST_DISTINCTIVE_ASCII if text.isascii() else weights.SHORTEST_DISTINCTIVE_OTHER
    )


def is_unmistakable(text: str) -> bool:
    """Whether a value is the same thing wherever it stands."""
    kind = kind_of(text)
    if kind is ValueType.WORDS:
        return len(text.encode(errors="replace")) >= weights.SHORTEST_UNMISTAKABLE_BYTES
    return kind is ValueType.ADDRESS
