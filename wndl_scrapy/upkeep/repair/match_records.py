"""Finding the snapshot's records among today's, with no help from the selectors that may be broken."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.selectors.page_index import Occurrence, element_of
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.locate_values import is_former
from wndl_scrapy.upkeep.repair.model import MatchedRecord, RepairTask, folded, is_distinctive, search_text
from wndl_scrapy.upkeep.repair.page_view import PageRegion, PageView, any_whole
from wndl_scrapy.upkeep.repair.renaming import Renaming
from wndl_scrapy.upkeep.snapshot.values import SavedLink, SavedRecord
from wndl_scrapy.web.dom import Element, Node

# More would cost time and prove no more.
_MOST_RECORDS = 300
_MOST_OLD_PAGES = 30
_MOST_NEW_PAGES = 60
_MOST_OCCURRENCES = 25
# The parts of a page that may mention a record, and are never its list.
_ASIDES = "head, nav, aside, footer, select"

# A field's name and one of its texts.
NamedText: TypeAlias = tuple[str, str]


@dataclass(frozen=True, eq=False)
class OldRecord:
    """A record of the snapshot."""

    values: SavedRecord
    region: PageRegion
    # The texts that identify it, since no other record has them.
    keys: tuple[NamedText, ...]


class PageViews:
    """A rule's pages, in the snapshot and today."""

    def __init__(self, task: RepairTask) -> None:
        old_pages = spread(task.old_pages, _MOST_OLD_PAGES)
        # Of today's pages, those that answer an old page's request are kept first.
        asked = {each.request for each in old_pages}
        ranked = sorted(range(len(task.new_pages)), key=lambda n: task.new_pages[n].request not in asked)
        new_pages = [task.new_pages[n] for n in sorted(ranked[:_MOST_NEW_PAGES])]
        # Each old page, with the records that the rule found on it.
        self.old = {PageView(each.page, task.options): each.table for each in old_pages}
        self.new = [PageView(each.page, task.options) for each in new_pages]
        self.renaming = Renaming(self.old, self.new)
        by_request = {each.request: view for each, view in zip(new_pages, self.new, strict=True)}
        # For each old page, today's answer to its request.
        self.pairs: dict[PageView, PageView] = {}
        for each, view in zip(old_pages, self.old, strict=True):
            if each.request in by_request:
                self.pairs[view] = by_request[each.request]


def match_pages(views: PageViews, names: Sequence[str], *, are_records: bool) -> list[MatchedRecord]:
    """Matches whole pages, for the fields that a page has once.

    If the pages are themselves records, one may have moved to another address, or show another record by now.
    """
    values: dict[PageView, SavedRecord] = {}
    for view, table in views.old.items():
        values[view] = {name: table[0].get(name) if table else None for name in names}
    pairs = views.pairs
    if are_records:
        records = _with_keys([(values[view], view.whole) for view in values], names, keeps_equal=True)
        pairs = _without_replaced_pages(pairs | _moved_pages(views, records), records)
    return [MatchedRecord(values[old], new.whole, old.whole) for old, new in pairs.items()]


def _moved_pages(views: PageViews, records: Sequence[OldRecord]) -> dict[PageView, PageView]:
    """For the old pages whose requests were not made today, the new page of the same record."""
    unpaired = [view for view in views.new if view not in views.pairs.values() and not view.page.is_json]
    moved = {}
    for record in records:
        if record.region.view not in views.pairs and (page := _page_about(record, unpaired)):
            moved[record.region.view] = page
    claims = Counter(moved.values())
    return {old: new for old, new in moved.items() if claims[new] == 1}


def _without_replaced_pages(
    pairs: dict[PageView, PageView], records: Sequence[OldRecord]
) -> dict[PageView, PageView]:
    """Leaves out the pages that show none of their old keys, unless that is true of them all."""
    replaced = set()
    for record in records:
        new = pairs.get(record.region.view)
        if new and record.keys and not any(new.whole.places(text) for _, text in record.keys):
            replaced.add(record.region.view)
    return {old: new for old, new in pairs.items() if old not in replaced} or pairs


def _page_about(record: OldRecord, views: Sequence[PageView]) -> PageView | None:
    """The one page that has a record's key as its heading, or alone shows it. Others may link to the record."""
    for _, text in record.keys:
        showing = [view for view in views if _whole_occurrences(view, text)]
        titled = [view for view in showing if _shows_within(view, text, "h1")]
        if len(titled) == 1:
            return titled[0]
        if len(showing) == 1 and not _shows_within(showing[0], text, "a"):
            return showing[0]
    return None


def _shows_within(view: PageView, text: str, tag: str) -> bool:
    return any(element_of(occurrence.node).closest(tag) for occurrence in _whole_occurrences(view, text))


def _whole_occurrences(view: PageView, text: str) -> list[Occurrence]:
    if not view.index.has(text):
        return []
    return [occurrence for occurrence in view.index.occurrences(text) if occurrence.is_whole]


def _texts(values: SavedRecord, names: Iterable[str]) -> Iterator[NamedText]:
    """A link gives both its address and its text."""
    for name in names:
        value = values.get(name)
        if text := search_text(value):
            yield name, text
        if isinstance(value, SavedLink) and isinstance(value.text, str) and value.text != text:
            yield name, value.text


def _with_keys(
    records: Sequence[tuple[SavedRecord, PageRegion]], names: Sequence[str], keeps_equal: bool = False
) -> list[OldRecord]:
    distinct = {}
    for values, region in records:
        distinct[repr([values.get(name) for name in names])] = values, region
    keys = _key_texts([values for values, _ in distinct.values()], names)
    found = []
    for values, region in records if keeps_equal else distinct.values():
        own_keys = tuple(text for text in _texts(values, names) if text in keys)
        found.append(OldRecord(values, region, own_keys))
    return found


def _key_texts(records: Sequence[SavedRecord], names: Sequence[str]) -> set[NamedText]:
    """The texts that only one record has, in the fields where most records have such a text."""
    counts = Counter[NamedText]()
    for values in records:
        counts.update(_texts(values, names))
    unique = {(name, text) for (name, text), count in counts.items() if count == 1 and is_distinctive(text)}
    by_field = Counter(name for name, _ in unique)
    # An author that the snapshot has once does not identify a book: today's list may have another of theirs.
    needed = weights.KEY_SHARE * min(len(records), max(by_field.values(), default=0))
    return {(name, text) for name, text in unique if by_field[name] >= needed}


class OldList:
    """The records of a list as the snapshot has them, and where today's pages show them."""

    def __init__(self, views: PageViews, names: Sequence[str], rule: SelectorRule | None = None) -> None:
        self.views, self.names = views, names
        records: list[tuple[SavedRecord, PageRegion]] = []
        for view, table in views.old.items():
            records += zip(table, _old_regions(view, len(table), rule), strict=True)
        self.records = _with_keys(records, names)
        self._identifiable = spread([record for record in self.records if record.keys], _MOST_RECORDS)

    @cached_property
    def occurrences(self) -> dict[OldRecord, list[tuple[PageView, Occurrence]]]:
        """Where today's pages show each record's keys. A record that they do not show is left out."""
        found: dict[OldRecord, list[tuple[PageView, Occurrence]]] = defaultdict(list)
        views = [view for view in self.views.new if not view.page.is_json]
        for record in self._identifiable:
            for view in views:
                for occurrence in _key_occurrences(record, view):
                    found[record].append((view, occurrence))
        return dict(found)

    @cached_property
    def main_key(self) -> str | None:
        """The field that identifies records best today."""
        lengths = Counter[str]()
        for record, occurrences in self.occurrences.items():
            own = {}
            for name, text in record.keys:
                if any(_whole_occurrences(view, text) for view, _ in occurrences):
                    own[name] = min(len(text), weights.LONGEST_USEFUL_KEY)
            lengths.update(own)
        return max(lengths, key=lambda name: lengths[name], default=None)

    @cached_property
    def has_side_list(self) -> bool:
        """Whether the old pages showed records outside their list too, as a row of best sellers does."""
        inside = {record.region.context for record in self.records}
        keys: list[str] = []
        for record in self._identifiable:
            keys += (text for name, text in record.keys if name == self.main_key)
        return any(inside.isdisjoint([node, *node.ancestors]) for node in self._old_nodes_with(keys))

    def _old_nodes_with(self, texts: Sequence[str]) -> Iterator[Node]:
        for view in self.views.old:
            if not view.page.is_json:
                for text in texts:
                    yield from (occurrence.node for occurrence in _whole_occurrences(view, text))

    def locate(self, record: OldRecord, *, is_whole: bool = False) -> tuple[PageView | None, dict[str, str]]:
        """The page on which most of a record's values stand together, and those values by field.

        With `is_whole`, a key that is only a part of a text does not count.
        """
        texts = {name: search_text(record.values.get(name)) for name in self.names}
        best: tuple[PageView | None, dict[str, str]] = None, {}
        for view, key in self.occurrences[record][:_MOST_OCCURRENCES]:
            if element_of(key.node).closest(_ASIDES) or (is_whole and not key.is_whole):
                continue
            near = {name: text for name, text in texts.items() if text and _is_near(view, text, key)}
            if len(near) > len(best[1]):
                best = view, near
        return best

    def amounts_to_a_record(self, values: dict[str, str]) -> bool:
        """Whether the values that `locate` found are the record itself, and not a mention of it."""
        return len(values) >= min(weights.VALUES_THAT_SHOW_A_RECORD, len(self.names))

    def match(self, regions: Sequence[PageRegion], fields: Sequence[Field]) -> dict[OldRecord, MatchedRecord]:
        """Gives each old record the region that is most like it. `fields` find values outside a region."""
        candidates = dict.fromkeys([*self._by_containment(regions), *self._by_values(regions, fields)])
        scores = {pair: self._similarity(*pair) for pair in candidates}
        matches: dict[OldRecord, MatchedRecord] = {}
        taken: set[PageRegion] = set()
        for record, region in sorted(scores, key=lambda pair: -scores[pair]):
            is_free = record not in matches and region not in taken
            if is_free and scores[record, region] >= weights.MATCHING_SCORE:
                matches[record] = MatchedRecord(record.values, region, record.region)
                taken.add(region)
        return {record: matches[record] for record in self._identifiable if record in matches}

    def _by_containment(self, regions: Sequence[PageRegion]) -> Iterator[tuple[OldRecord, PageRegion]]:
        """Each record with the regions that contain one of its keys."""
        by_element: dict[Node, PageRegion] = {
            region.context: region for region in regions if isinstance(region.context, Element)
        }
        for record, occurrences in self.occurrences.items():
            for _, occurrence in occurrences:
                for node in occurrence.node, *occurrence.node.ancestors:
                    if node in by_element:
                        yield record, by_element[node]

    def _by_values(
        self, regions: Sequence[PageRegion], fields: Sequence[Field]
    ) -> Iterator[tuple[OldRecord, PageRegion]]:
        """Each region with the records whose keys its fields, or its JSON members, give."""
        by_key = {}
        for record in self._identifiable:
            by_key.update({(name, folded(text)): record for name, text in record.keys})
        by_text = {text: record for (_, text), record in by_key.items()}
        for region in regions:
            for field in fields:
                key = field.declared.name, folded(search_text(region.read(field)))
                if key in by_key:
                    yield by_key[key], region
            yield from ((by_text[text], region) for text in _json_texts(region) if text in by_text)

    def _similarity(self, record: OldRecord, region: PageRegion) -> float:
        """A key that is only part of a text, as Emma is of Emma's War, needs another value to confirm it."""
        total = 0.0
        for name, text in dict.fromkeys(_texts(record.values, self.names)):
            if places := region.places(text):
                score = weights.KEY_SCORE if (name, text) in record.keys else weights.VALUE_SCORE
                total += score if any_whole(places) else score * weights.PARTIAL_FACTOR
        return total


def _json_texts(region: PageRegion) -> list[str]:
    return [folded(leaf.value) for leaf in region.leaves if isinstance(leaf.value, str | int)]


def _key_occurrences(record: OldRecord, view: PageView) -> Iterator[Occurrence]:
    for _, text in record.keys:
        if view.index.has(text):
            places = view.whole.places(text)
            best = [place for place in places if place.is_whole] or places
            yield from (place.occurrence for place in best if place.occurrence)


def _is_near(view: PageView, text: str, key: Occurrence) -> bool:
    if not view.index.has(text):
        return False
    for place in view.whole.places(text):
        assert place.occurrence
        if view.index.texts_between(place.occurrence.start, key.start) >= weights.REACH_FROM_KEY:
            continue
        if not (kind_of(text) is ValueType.PRICE and is_former(view, place.node)):
            return True
    return False


def with_values(regions: Iterable[PageRegion], fields: Sequence[Field]) -> list[PageRegion]:
    """The regions that give a record, since some field has a value in them."""
    return [region for region in regions if _has_a_value(region, fields)]


def _has_a_value(region: PageRegion, fields: Sequence[Field]) -> bool:
    return any(region.read(field) not in (None, []) for field in fields)


def record_fields(rule: SelectorRule) -> list[Field]:
    """The fields that are read from each record, and not once from the page."""
    return [
        field
        for field in rule.selected
        if not (field.declared.is_repeated or field.declared.is_response_metadata)
    ]


def _old_regions(view: PageView, count: int, rule: SelectorRule | None) -> list[PageRegion]:
    """If the script was edited and no longer finds the snapshot's records, each gets the whole page."""
    regions = with_values(view.regions(rule.records), record_fields(rule)) if rule and rule.records else []
    return regions if len(regions) == count else [view.whole] * count
