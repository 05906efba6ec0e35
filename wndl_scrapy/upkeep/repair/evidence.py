"""All that is known of one field, and what a given selector reads in each of today's records."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wndl_scrapy.extract.selector import Json
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.extract.sources import ColumnCell, JsonPath
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.selectors.page_index import element_of
from wndl_scrapy.upkeep.drift.field_stats import FieldStats
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.locate_values import MatchedValue
from wndl_scrapy.upkeep.repair.model import WrittenSelector, comparable, folded
from wndl_scrapy.upkeep.repair.page_view import PageRegion
from wndl_scrapy.upkeep.repair.witness import Witness
from wndl_scrapy.upkeep.snapshot.values import Reading
from wndl_scrapy.web.dom import Element, Node, Text

# What the source of a selector goes by.
_BY_POSITION = re.compile(r":(?:nth|first|last|only)-|\[\d+]|last\(\)|sibling::|following::|preceding::|[+~]")
_BY_NAME = re.compile(r"[.#][A-Za-z_]|\[[A-Za-z@]|::attr|/@|\b(?:h[1-6]|time|title)\b")
_BY_TEXT = re.compile(r"""=\s*['"]|contains\(|starts-with\(""")


@dataclass(frozen=True)
class FieldEvidence:
    # As the script has it.
    field: Field
    # The field in each record that was found again.
    matches: Sequence[MatchedValue]
    # Today's records that the snapshot does not have.
    unmatched: Sequence[PageRegion]
    # The field in the whole snapshot.
    stats: FieldStats
    old_texts: Sequence[str]
    # How many of the snapshot's records could have been found again with a value.
    possible_matches: int
    # Its own selector, with the names that today's pages use.
    renamed: Sequence[WrittenSelector] = ()
    # The snapshot's records, whether they were found again or not.
    old_regions: Sequence[PageRegion] = ()

    @property
    def name(self) -> str:
        return self.field.declared.name

    @cached_property
    def filled(self) -> list[MatchedValue]:
        """The matches in which the field had a value."""
        return [match for match in self.matches if match.old_text]

    @cached_property
    def witness(self) -> Witness:
        return Witness(self.name, self.filled)

    @cached_property
    def unfilled(self) -> list[MatchedValue]:
        return [match for match in self.matches if not match.old_text]

    @property
    def regions(self) -> list[PageRegion]:
        """All of today's records."""
        return [*(match.region for match in self.matches), *self.unmatched]

    @property
    def has_different_values(self) -> bool:
        return len({folded(match.old_text) for match in self.filled}) > 1

    @cached_property
    def has_lasting_values(self) -> bool:
        """Whether the values belong to their records as names do. Prices and counts change."""
        texts = [match.old_text for match in self.filled]
        names = {text for text in texts if kind_of(text) in (ValueType.WORDS, ValueType.ADDRESS)}
        return len(names) >= weights.LASTING_SHARE * len(texts)


class SelectorReadings:
    """What one selector, the script's own or a new one, reads for a field today."""

    def __init__(self, evidence: FieldEvidence, field: Field) -> None:
        self.evidence, self.field = evidence, field
        self.by_match = {match: match.region.read(field) for match in evidence.matches}
        # The matches that had a value, by whether the selector gives that value.
        self.agreeing: list[MatchedValue] = []
        self.differing: list[MatchedValue] = []
        for match in evidence.filled:
            if match.agrees(self.by_match[match]):
                self.agreeing.append(match)
            else:
                self.differing.append(match)

    @cached_property
    def by_region(self) -> dict[PageRegion, Reading]:
        """In all of today's records, matched or not."""
        matched = {match.region: got for match, got in self.by_match.items()}
        return matched | {region: region.read(self.field) for region in self.evidence.unmatched}

    @cached_property
    def filled_count(self) -> int:
        return sum(comparable(got) is not None for got in self.by_region.values())

    @property
    def is_constant(self) -> bool:
        """Whether it gives one value in all of today's records."""
        values = {folded(comparable(got)) for got in self.by_region.values()}
        return len(values) == 1 and self.filled_count > 0

    @property
    def gaps(self) -> int:
        """The number of nulls in a field that had none."""
        return len(self.by_region) - self.filled_count if self.evidence.stats.is_always_filled else 0

    def has_gaps(self, *, may_lack_one: bool) -> bool:
        """In a small sample, one record may simply lack the field, if several others confirm the selector."""
        if may_lack_one and self.gaps == 1 and len(self.agreeing) > 1:
            return False
        return self.gaps > weights.GAP_SHARE * len(self.by_region)

    @property
    def is_renamed(self) -> bool:
        """Whether it is the script's own selector with today's names."""
        return any(self.field.selector.source == choice.source for choice in self.evidence.renamed)

    def is_confirmed_in(self, match: MatchedValue) -> bool:
        """Whether more than the value says that it reads the field: the old label does, or the structured data."""
        if match.has_old_label(self.node_in(match)):
            return True
        return self.evidence.witness.confirms(match.region, self.by_match[match])

    @cached_property
    def contradictions(self) -> list[tuple[Reading, str]]:
        """What it reads, and what the page's structured data says instead."""
        witness = self.evidence.witness
        stated = ((got, witness.other_value(region, got)) for region, got in self.by_region.items())
        return [(got, other) for got, other in stated if other is not None]

    def node_in(self, match: MatchedValue) -> Node | Json | None:
        return match.region.node(self.field)


def matches_needed(possible: int) -> int:
    """How many of a snapshot's records must be found again. Two thirds of a very small one will do."""
    return max(1, min(weights.ENOUGH, math.ceil(2 * possible / 3)))


def is_by_position(field: Field) -> bool:
    """Whether a selector would read whatever moved into its place."""
    source = field.selector.source
    if isinstance(field.selector, JsonPath | ColumnCell):
        return source.isdecimal() or source.endswith("]")
    if _BY_TEXT.search(source) and "@" not in source:
        return False
    return bool(_BY_POSITION.search(source)) or not _BY_NAME.search(source)


class ElementStyle(NamedTuple):
    """The tag and classes of the element that holds a value. Both are empty in JSON."""

    tag: str
    classes: frozenset[str]

    @classmethod
    def of(cls, node: Node | Json | None) -> ElementStyle:
        if not isinstance(node, Element | Text):
            return cls("", frozenset())
        element = element_of(node)
        return cls(element.tag, frozenset((element.attr("class") or "").split()))
