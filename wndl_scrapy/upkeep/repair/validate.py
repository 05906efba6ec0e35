"""Whether a selector reads a field: if the script's own is broken, and if a new one is proved."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from functools import cached_property

from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.extract.selector import Json
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.selectors.page_index import elements_up
from wndl_scrapy.learn.verify import quoted
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.drift.field_stats import FieldStats, change_of, has_collapsed
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.evidence import (
    ElementStyle,
    FieldEvidence,
    SelectorReadings,
    is_by_position,
    matches_needed,
)
from wndl_scrapy.upkeep.repair.locate_values import MatchedValue
from wndl_scrapy.upkeep.repair.model import comparable, folded, search_text
from wndl_scrapy.upkeep.repair.objections import objections_to
from wndl_scrapy.upkeep.repair.page_view import PageRegion, PageView
from wndl_scrapy.web.dom import Element, Node, Text

# So many agreeing records show what the field's element is like.
_SAMPLE = 20


class SelectorValidator:
    def __init__(self, evidence: FieldEvidence, field: Field) -> None:
        self._evidence, self._field = evidence, field
        self.readings = SelectorReadings(evidence, field)
        self._got = self.readings.by_match

    @property
    def is_broken(self) -> bool:
        """Whether the script's own selector plainly no longer reads the field."""
        return bool(self._drift) or self.has_moved or self._reads_another_thing or self._has_become_constant

    def is_suspect(self, is_redesigned: bool) -> bool:
        """On a page that has changed, the script's own selector may find something, and the wrong thing."""
        readings = self.readings
        if not readings.filled_count:
            return bool(readings.by_region)
        if self._evidence.renamed or (is_redesigned and is_by_position(self._field) and self.fault):
            return True
        too_many = weights.COUNTEREXAMPLE_SHARE * len(self._evidence.matches)
        return len(self.counterexamples) > too_many or self._lacks_old_values

    @cached_property
    def has_moved(self) -> bool:
        """Whether it reads something else, while the old values are still in their records.

        That they are there is not enough: yesterday's headline is now the second, and the price the last close.
        """
        moved = list(filter(self._has_moved_in, self.readings.differing))
        filled = len(self._evidence.filled)
        if not moved:
            return False
        is_lost = any(self._got[match] is None for match in moved)
        if len(moved) > 1:
            return len(moved) >= (weights.LOST_SHARE if is_lost else weights.MOVED_SHARE) * filled
        # One record is evidence only if it is the only one.
        match = moved[0]
        is_swapped = match.was_a_field(search_text(self._got[match]))
        return filled == 1 and (is_lost or is_swapped or self._is_relabelled(match))

    @cached_property
    def fault(self) -> str | None:
        """Why a new selector cannot be accepted. None means that it is proved."""
        if thin := self._thin_evidence():
            return f"the evidence is thin: {thin}"
        fault = next(iter(self.counterexamples.values()), None) or self._drift
        fault = fault or next(objections_to(self.readings), None)
        return f"the nearest selector {fault}" if fault else None

    @cached_property
    def counterexamples(self) -> dict[MatchedValue, str]:
        """The records that it reads wrongly, and how."""
        wrong: dict[MatchedValue, str] = {}
        weak: dict[MatchedValue, str] = {}
        for match in self.readings.differing:
            got = self._got[match]
            if match.is_plainly_there or match.was_something_else(got):
                is_weak = self._may_differ_by_chance(match) or self._has_changed_in_place(match)
                group = weak if is_weak else wrong
                group[match] = f"gives {quoted(search_text(got))} for {quoted(match.old_text)}"
        for match in self._wrongly_filled():
            wrong[match] = f"gives {quoted(search_text(self._got[match]))} in a record that had no value"
        if len(weak) > weights.WEAK_COUNTEREXAMPLE_SHARE * len(self._evidence.filled):
            wrong |= weak
        return wrong

    @cached_property
    def _drift(self) -> str | None:
        """How its values differ from the snapshot's, taken together."""
        by_page: dict[PageView, list[Plain]] = defaultdict(list)
        for region, got in self.readings.by_region.items():
            by_page[region.view].append(comparable(got))
        old, new = self._evidence.stats, FieldStats()
        for values in by_page.values():
            new.add(values)
        # A run may search for one author, but a repair has the snapshot's inputs.
        if has_collapsed(old, new) and set(old.kinds) <= {ValueType.WORDS, ValueType.ADDRESS}:
            return f"gives {quoted(str(new.first))} in every record, and the field's values differed"
        return change_of(old, new) if new.records else None

    @property
    def _lacks_old_values(self) -> bool:
        """Whether it gives nulls, or other names and titles. Figures change, so they may all differ."""
        readings, evidence = self.readings, self._evidence
        if any(self._got[match] is None and match.is_plainly_there for match in readings.differing):
            return True
        has_kept_few = len(readings.agreeing) < weights.LASTING_KEPT_SHARE * len(evidence.filled)
        return (evidence.has_lasting_values and has_kept_few) or readings.has_gaps(may_lack_one=True)

    @property
    def _reads_another_thing(self) -> bool:
        displaced = sum(map(self._is_displaced, self.readings.differing))
        return displaced >= max(
            weights.FEWEST_DISPLACED, weights.DISPLACED_SHARE * len(self._evidence.filled)
        )

    @property
    def _has_become_constant(self) -> bool:
        """Whether records that had names of their own all have one text now, such as the site's heading."""
        evidence = self._evidence
        return evidence.has_different_values and evidence.has_lasting_values and self.readings.is_constant

    def _has_moved_in(self, match: MatchedValue) -> bool:
        return match.is_plainly_there and (self._got[match] is None or self._is_displaced(match))

    def _is_displaced(self, match: MatchedValue) -> bool:
        """Whether the record shows that what the selector reads is another thing than the field."""
        got = self._got[match]
        return (
            self._is_relabelled(match)
            or match.was_something_else(got)
            or match.swallows_another_field(got)
            or self._evidence.witness.other_value(match.region, got) is not None
            or self._has_shifted(match)
            or self._has_closed_up(match)
        )

    def _has_closed_up(self, match: MatchedValue) -> bool:
        """Whether it goes by position and gives other words, among fewer siblings than the old value had."""
        old, new = match.old_node, self.readings.node_in(match)
        if not (isinstance(old, Element) and isinstance(new, Element) and is_by_position(self._field)):
            return False
        return self._evidence.has_lasting_values and _sibling_count(new) < _sibling_count(old)

    def _is_relabelled(self, match: MatchedValue) -> bool:
        node = self.readings.node_in(match)
        label = match.region.view.label(node)
        return match.is_labelled_otherwise(node) or bool(
            match.old_label and label and label != match.old_label
        )

    def _has_shifted(self, match: MatchedValue) -> bool:
        """Whether it goes by position, in a record that has gained or lost parts and still has the old value."""
        if not (match.region.is_record and is_by_position(self._field) and match.is_plainly_there):
            return False
        old = _sibling_counts(match.old_node, match.record.old)
        new = _sibling_counts(self.readings.node_in(match), match.region)
        return bool(old and new) and old != new

    def _thin_evidence(self) -> str | None:
        """Why the agreements prove too little, if they do."""
        evidence = self._evidence
        agreed, filled = len(self.readings.agreeing), len(evidence.filled)
        needed = matches_needed(evidence.possible_matches)
        if agreed < needed:
            return (
                f"its value was found again in {counted(agreed, 'record')} "
                f"of the snapshot's {evidence.possible_matches:,}, and {needed} are needed"
            )
        if agreed == 1 and not self._has_a_second_witness(self.readings.agreeing[0]):
            return (
                "its value was found again in one record only, with no label or structured data to confirm it"
            )
        if agreed >= weights.SURE_AGREEMENT * filled:
            return None
        least = (
            weights.LEAST_LASTING_AGREEMENT
            if evidence.has_lasting_values
            else weights.LEAST_CHANGING_AGREEMENT
        )
        if agreed < least * filled or self._chance_of(agreed) > weights.HIGHEST_CHANCE:
            return f"only {agreed:,} of the {filled:,} records found again have their old value"
        return None

    def _has_a_second_witness(self, match: MatchedValue) -> bool:
        """A link or a check is proved by the run that ends the repair."""
        return not match.is_column or self.readings.is_renamed or self.readings.is_confirmed_in(match)

    def _chance_of(self, agreed: int) -> float:
        """The chance of so many agreements or more, were the selector reading something else."""
        filled = len(self._evidence.filled)
        counts = Counter(folded(match.old_text) for match in self._evidence.filled)
        two_are_equal = sum(n * (n - 1) for n in counts.values()) / max(1, filled * (filled - 1))
        shortest = min(map(len, counts))
        one = max(two_are_equal, weights.CHANCE_BY_LENGTH.get(shortest, weights.USUAL_CHANCE))
        return sum(
            math.comb(filled, n) * one**n * (1 - one) ** (filled - n) for n in range(agreed, filled + 1)
        )

    def _wrongly_filled(self) -> list[MatchedValue]:
        """A few records that had no value may have gained one, if it is new to them."""
        unfilled = self._evidence.unfilled
        gained = [match for match in unfilled if comparable(self._got[match]) is not None]
        if len(gained) > weights.GAINED_SHARE * len(unfilled):
            return gained
        return [match for match in gained if match.was_something_else(self._got[match])]

    def _may_differ_by_chance(self, match: MatchedValue) -> bool:
        got = self._got[match]
        shorter = min(len(match.old_text or ""), len(search_text(got) or ""))
        return got is not None and shorter <= weights.LONGEST_CHANCE_VALUE

    def _has_changed_in_place(self, match: MatchedValue) -> bool:
        """Whether a figure has changed in the field's own element, though the record has had or has both figures.

        A sale has ended, say. That proves nothing if the old records had each value twice, since the selector
        may be reading the other copy.
        """
        got = comparable(self._got[match])
        if got is None or kind_of(got) is not kind_of(match.old_text):
            return False
        if (
            self._evidence.has_lasting_values
            or is_by_position(self._field)
            or not self._is_usual_element(match)
        ):
            return False
        return self.readings.is_renamed or not match.was_something_else(got) or not self._had_values_twice

    def _is_usual_element(self, match: MatchedValue) -> bool:
        """Whether it reads an element with classes, just like those that it reads in many agreeing records."""
        agreeing = self.readings.agreeing
        style = ElementStyle.of(self.readings.node_in(match))
        if not style.classes or len(agreeing) < 2 * weights.ENOUGH:
            return False
        return all(ElementStyle.of(self.readings.node_in(other)) == style for other in agreeing[:_SAMPLE])

    @cached_property
    def _had_values_twice(self) -> bool:
        """Whether most old records had the field's value in more than one place."""
        sample = self.readings.agreeing[:_SAMPLE]
        twice = 0
        for match in sample:
            places = match.record.old.places(match.old_text or "", looks_beside=False)
            if sum(place.is_whole for place in places) > 1:
                twice += 1
        return twice > len(sample) / 2


def _sibling_counts(node: Node | Json | None, region: PageRegion) -> list[int]:
    """How many elements stand side by side at each level from a node up to its record."""
    if not isinstance(node, Element | Text) or not isinstance(region.context, Element):
        return []
    return list(map(_sibling_count, elements_up(node, region.context)))


def _sibling_count(element: Element) -> int:
    return sum(isinstance(child, Element) for child in element.parent.children) if element.parent else 1
