"""Finding the snapshot's records among today's, with no help from the selectors that may be broken."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.selectors.page_index import Occurrence, element_of, holds
from wndl_scrapy.upkeep.repair.model import MatchedRecord, RepairTask, folded, is_telling, text_sought
from wndl_scrapy.upkeep.repair.page_view import Frame, PageView
from wndl_scrapy.upkeep.repair.renaming import Renaming
from wndl_scrapy.upkeep.snapshot.values import Entry, Way
from wndl_scrapy.web.dom import Element, Node

# More would cost time and prove no more.
_MOST_RECORDS = 300
_MOST_PAGES = 30
# The share of a field's values that must be unique for it to identify records.
_KEY_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Known:
    """A record of the snapshot."""

    entry: Entry
    then: Frame
    # The texts that no other record has, by field.
    keys: tuple[tuple[str, str], ...]


class PageViews:
    """The pages of then and of today."""

    def __init__(self, lesson: RepairTask) -> None:
        before = spread(lesson.before, _MOST_PAGES)
        asked = {each.request for each in before}
        ranked = sorted(range(len(lesson.after)), key=lambda n: lesson.after[n].request not in asked)
        after = [lesson.after[n] for n in sorted(ranked[: 2 * _MOST_PAGES])]
        self.then = {PageView(each.page, lesson.wants): each.table for each in before}
        self.today = [PageView(each.page, lesson.wants) for each in after]
        self.renaming = Renaming(self.then, self.today)
        by_request = {each.request: view for each, view in zip(after, self.today, strict=True)}
        # For each old page, today's answer to its request.
        self.pairs = {
            view: by_request[each.request]
            for each, view in zip(before, self.then, strict=True)
            if each.request in by_request
        }


def pages_again(views: PageViews, names: Sequence[str], *, are_records: bool) -> list[MatchedRecord]:
    """For the fields that a page has once. A page that is a record may have moved, or show another by now."""
    entries = {
        view: {name: table[0].get(name) if table else None for name in names}
        for view, table in views.then.items()
    }
    pairs = dict(views.pairs)
    if are_records:
        known = _known([(entry, view.whole) for view, entry in entries.items()], names, keeps_equal=True)
        free = [view for view in views.today if view not in pairs.values() and not view.page.is_json]
        homes = {each.then.view: _home(each, free) for each in known if each.then.view not in pairs}
        shared = Counter(homes.values())
        pairs |= {old: home for old, home in homes.items() if home and shared[home] == 1}
        replaced = [
            each.then.view
            for each in known
            if each.keys
            and each.then.view in pairs
            and not any(pairs[each.then.view].whole.places(text) for _, text in each.keys)
        ]
        if len(replaced) < len(pairs):
            pairs = {old: new for old, new in pairs.items() if old not in replaced}
    return [MatchedRecord(entries[old], new.whole, old.whole) for old, new in pairs.items()]


def _home(known: Known, views: Sequence[PageView]) -> PageView | None:
    """The one page that is about a record. Others may mention it."""
    for _, text in known.keys:
        showing = {view: found for view in views if (found := _whole(view, text))}
        titled = [v for v, found in showing.items() if any(element_of(s.node).closest("h1") for s in found)]
        if len(titled) == 1:
            return titled[0]
        if len(showing) == 1 and not any(
            element_of(s.node).closest("a") for found in showing.values() for s in found
        ):
            return next(iter(showing))
    return None


def _whole(view: PageView, text: str) -> list[Occurrence]:
    return [s for s in view.index.sightings(text) if s.is_whole] if view.index.has(text) else []


def _texts(entry: Entry, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        value = entry.get(name)
        if text := text_sought(value):
            yield name, text
        if isinstance(value, Way) and isinstance(value.text, str) and value.text != text:
            yield name, value.text


def _known(
    records: Sequence[tuple[Entry, Frame]], names: Sequence[str], keeps_equal: bool = False
) -> list[Known]:
    distinct = {repr([entry.get(name) for name in names]): (entry, frame) for entry, frame in records}
    counts = Counter(pair for entry, _ in distinct.values() for pair in _texts(entry, names))
    unique = {pair for pair, count in counts.items() if count == 1 and is_telling(pair[1])}
    by_name = Counter(name for name, _ in unique)
    # An author that the snapshot has once does not identify a book: today's list may have another of theirs.
    keys = {
        name
        for name, count in by_name.items()
        if count >= _KEY_SHARE * min(len(distinct), max(by_name.values()))
    }
    return [
        Known(
            entry, frame, tuple(pair for pair in _texts(entry, names) if pair in unique and pair[0] in keys)
        )
        for entry, frame in (records if keeps_equal else distinct.values())
    ]


class Roll:
    """The records of a list, as the snapshot has them."""

    def __init__(self, views: PageViews, names: Sequence[str], rule: SelectorRule | None = None) -> None:
        self.views, self.names = views, names
        records = [
            pair
            for view, table in views.then.items()
            for pair in zip(table, _frames(view, len(table), rule), strict=True)
        ]
        self.everyone = _known(records, names)
        self.known = spread([each for each in self.everyone if each.keys], _MOST_RECORDS)

    @cached_property
    def sightings(self) -> dict[Known, list[tuple[PageView, Occurrence]]]:
        """Where today's pages show what identifies a record."""
        found: dict[Known, list[tuple[PageView, Occurrence]]] = defaultdict(list)
        for view in self.views.today:
            for known in [] if view.page.is_json else self.known:
                for _, text in known.keys:
                    if view.index.has(text):
                        places = view.whole.places(text)
                        best = [place for place in places if place.is_whole] or places
                        found[known] += [(view, place.sighting) for place in best if place.sighting]
        return {known: found[known] for known in self.known if found[known]}

    @cached_property
    def main_key(self) -> str | None:
        """The field that identifies records best today."""
        lengths = Counter[str]()
        for known in self.sightings:
            lengths.update(
                {
                    n: min(len(t), 40)
                    for n, t in known.keys
                    if any(_whole(v, t) for v, _ in self.sightings[known])
                }
            )
        return max(lengths, key=lambda name: lengths[name], default=None)

    @cached_property
    def has_side_list(self) -> bool:
        """Whether the old pages showed records outside their list too, as a row of best sellers does."""
        inside = {known.then.context for known in self.everyone}
        keys = [text for known in self.known for name, text in known.keys if name == self.main_key]
        found = (
            s.node
            for view in self.views.then
            for text in keys
            if not view.page.is_json
            for s in _whole(view, text)
        )
        return any(inside.isdisjoint([node, *node.ancestors]) for node in found)

    def witnesses(self, frames: Sequence[Frame], fields: Iterable[Field]) -> dict[Known, MatchedRecord]:
        """Each record with the frame that is most like it. `fields` are for values that lie outside a frame."""
        fields = list(fields)
        by_key = {(name, folded(text)): known for known in self.known for name, text in known.keys}
        by_text = {text: known for (_, text), known in by_key.items()}
        holders: dict[Node, Frame] = {f.context: f for f in frames if isinstance(f.context, Element)}
        pairs: dict[tuple[Known, Frame], None] = {}
        for known, sightings in self.sightings.items():
            for _, sighting in sightings:
                around = [sighting.node, *sighting.node.ancestors]
                pairs |= {(known, holders[node]): None for node in around if node in holders}
        for frame in frames:
            reads = ((f.declared.name, folded(text_sought(frame.read(f)))) for f in fields)
            pairs |= {(by_key[read], frame): None for read in reads if read in by_key}
            leaves = (folded(leaf.value) for leaf in frame.leaves if isinstance(leaf.value, str | int))
            pairs |= {(by_text[leaf], frame): None for leaf in leaves if leaf in by_text}
        chosen: dict[Known, MatchedRecord] = {}
        taken: set[Frame] = set()
        likeness = {pair: self._likeness(*pair) for pair in pairs}
        for known, frame in sorted(pairs, key=lambda pair: -likeness[pair]):
            if known not in chosen and frame not in taken and likeness[known, frame] >= 1:
                chosen[known] = MatchedRecord(known.entry, frame, known.then)
                taken.add(frame)
        return {known: chosen[known] for known in self.known if known in chosen}

    def _likeness(self, known: Known, frame: Frame) -> float:
        """A key that is only part of a text, as Emma is of Emma's War, needs another value to bear it out."""
        found = {pair: frame.places(pair[1]) for pair in _texts(known.entry, self.names)}
        return sum(
            (1 + (pair in known.keys)) * (1.0 if any(place.is_whole for place in places) else 0.35)
            for pair, places in found.items()
            if places
        )


def is_nested(one: Frame, other: Frame) -> bool:
    inner, outer = one.context, other.context
    return (
        isinstance(inner, Element)
        and isinstance(outer, Element)
        and (holds(outer, inner) or holds(inner, outer))
    )


def alive(frames: Iterable[Frame], fields: Sequence[Field]) -> list[Frame]:
    """Those that give a record."""
    return [frame for frame in frames if any(frame.read(field) not in (None, []) for field in fields)]


def own_fields(rule: SelectorRule) -> list[Field]:
    return [field for field in rule.selected if not (field.declared.is_repeated or field.declared.is_ambient)]


def _frames(view: PageView, count: int, rule: SelectorRule | None) -> list[Frame]:
    frames = alive(view.frames(rule.records), own_fields(rule)) if rule and rule.records else []
    return frames if len(frames) == count else [view.whole] * count
