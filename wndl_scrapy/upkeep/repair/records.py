"""Whether a `<Records>` selector picks a list's records on today's pages, and nothing else."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from wndl_scrapy.errors import LearnError, PageError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.extract.selector import Selector
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.names import stable_classes
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.discover import discover
from wndl_scrapy.learn.selectors.page_index import Occurrence, elements_up, holds
from wndl_scrapy.learn.verify import quoted
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.match_records import OldList, OldRecord, with_values
from wndl_scrapy.upkeep.repair.model import (
    MatchedRecord,
    WrittenSelector,
    comparable,
    folded,
    is_distinctive,
    search_text,
)
from wndl_scrapy.upkeep.repair.page_view import PageRegion, PageView, any_whole
from wndl_scrapy.web.dom import Element


@dataclass(frozen=True)
class NewList:
    """Today's records, as one selector picks them."""

    old: OldList
    selector: Selector
    # Those that read values, as far as is known yet.
    fields: Sequence[Field]
    # None for the script's own selector.
    choice: WrittenSelector | None = None
    learned_from: Sequence[OldRecord] = ()
    # It is the script's own, with the names that today's pages use.
    is_renamed: bool = False

    @cached_property
    def regions(self) -> list[PageRegion]:
        found = []
        for view in self.old.views.new:
            found += view.regions(self.selector)
        return found

    @cached_property
    def matches(self) -> dict[OldRecord, MatchedRecord]:
        return self.old.match(self.regions, self.fields)

    @cached_property
    def unmatched(self) -> list[PageRegion]:
        """Today's records that the snapshot does not have."""
        matched = {match.new for match in self.matches.values()}
        return [region for region in self.regions if region not in matched]

    @cached_property
    def missed(self) -> list[OldRecord]:
        """The snapshot's records that today's pages show, and that the selector does not pick."""
        unpicked = [record for record in self.old.occurrences if record not in self.matches]
        return list(filter(self._is_shown_in_the_list, unpicked))

    def _is_shown_in_the_list(self, record: OldRecord) -> bool:
        _, values = self.old.locate(record, is_whole=True)
        if not self.old.amounts_to_a_record(values) or self.old.main_key not in values:
            return False
        if not self.old.has_side_list:
            return True
        return any(self._is_among_the_records(view, key) for view, key in self.old.occurrences[record])

    def _is_among_the_records(self, view: PageView, occurrence: Occurrence) -> bool:
        contexts = [region.context for region in self.regions if region.view is view]
        elements = [context for context in contexts if isinstance(context, Element)]
        if not elements:
            return True
        container = next(ancestor for ancestor in elements[0].ancestors if holds(ancestor, elements[-1]))
        return holds(container, occurrence.node)

    @cached_property
    def duplicates(self) -> int:
        """How many records it gives twice, from an element and from one around it."""
        firsts: dict[tuple[Element, ...], PageRegion] = {}
        count = 0
        for region in with_values(self.regions, self.fields):
            elements = tuple(node for node in map(region.node, self.fields) if isinstance(node, Element))
            first = firsts.setdefault(elements, region)
            if elements and first is not region and _are_nested(first, region):
                count += 1
        return count

    @property
    def still_fits(self) -> bool:
        """The lenient test, for the script's own selector. A record may be mentioned outside the list."""
        if not self.regions or (self.missed and not self.matches):
            return False
        too_many_missed = max(weights.MISSED_RECORDS, weights.MISSED_SHARE * len(self.matches))
        return len(self.missed) < too_many_missed and self.duplicates <= weights.DUPLICATED_SHARE * len(
            self.matches
        )

    def longer_list(self) -> int:
        """The length of a longer list beside this short one, which may then be a side list. Else 0."""
        matches_by_page = Counter(match.new.view for match in self.matches.values())
        if not matches_by_page:
            return 0
        view, _ = matches_by_page.most_common(1)[0]
        size = sum(region.view is view for region in self.regions)
        if size > weights.SHORT_LIST_SHARE * max(map(len, self.old.views.old.values())):
            return 0
        try:
            discovered = [folded(record.text) for record in discover(view.page, 1)[0].records]
        except (LearnError, PageError):
            return 0
        return len(discovered) if len(discovered) > size and not self._has_a_key_in(discovered) else 0

    def _has_a_key_in(self, texts: Sequence[str]) -> bool:
        for record in self.matches:
            for _, key in record.keys:
                if any(folded(key) in text for text in texts):
                    return True
        return False

    def false_match(self, fields: Sequence[Field]) -> str | None:
        """The text of something that it picks and that is no record: a heading, an advertisement, boilerplate."""
        required = self._required_types(fields)
        for region in with_values(self.unmatched, fields):
            values = {field.declared.name: comparable(region.read(field)) for field in fields}
            texts = [str(value) for value in values.values() if value is not None]
            if _has_odd_values(values, required) or self._is_outside_the_list(region, texts):
                return quoted(" | ".join(texts))
        return None

    def _required_types(self, fields: Sequence[Field]) -> dict[str, set[ValueType]]:
        """For each field that every old record had, the types of its values."""
        required = {}
        for field in fields:
            values = [comparable(record.values.get(field.declared.name)) for record in self.old.records]
            if None not in values:
                required[field.declared.name] = set(map(kind_of, values))
        return required

    def _is_outside_the_list(self, region: PageRegion, texts: Sequence[str]) -> bool:
        """Only a selector that was learned is doubted in this way."""
        if not self.learned_from:
            return False
        return _template_path(region) not in self._template_paths or self._was_boilerplate(texts)

    def _was_boilerplate(self, texts: Sequence[str]) -> bool:
        """Whether an old page showed these texts too, and the old rule did not take them."""
        if not any(is_distinctive(text) and folded(text) not in self._old_texts for text in texts):
            return False
        return any(_shows_all(view, texts) for view in self.old.views.old)

    @cached_property
    def _template_paths(self) -> set[tuple[tuple[str, str | None], ...]]:
        return {_template_path(match.new) for match in self.matches.values()}

    @cached_property
    def _old_texts(self) -> set[str]:
        texts: set[str] = set()
        for record in self.old.records:
            texts.update(folded(search_text(value)) for value in record.values.values())
        return texts


def _has_odd_values(values: dict[str, Plain], required: dict[str, set[ValueType]]) -> bool:
    odd = 0
    for name, types in required.items():
        # A field of words may hold anything.
        if values[name] is None or types.isdisjoint([kind_of(values[name]), ValueType.WORDS]):
            odd += 1
    return odd > 0 and odd >= weights.ODD_FIELD_SHARE * len(required)


def _template_path(region: PageRegion) -> tuple[tuple[str, str | None], ...]:
    """The tag and first stable class of each element between a record and <body>, other than rows and cells."""
    ancestors = elements_up(region.context)[1:-2] if isinstance(region.context, Element) else []
    named = [element for element in ancestors if element.tag not in ("tr", "td", "li")]
    return tuple((element.tag, next(iter(stable_classes(element)), None)) for element in named)


def _shows_all(view: PageView, texts: Sequence[str]) -> bool:
    if view.page.is_json:
        return False
    return all(view.index.has(text) and any_whole(view.whole.places(text)) for text in texts)


def _are_nested(one: PageRegion, other: PageRegion) -> bool:
    first, second = one.context, other.context
    if not (isinstance(first, Element) and isinstance(second, Element)):
        return False
    return holds(first, second) or holds(second, first)
