"""Whether `<Records>` still picks a list's records, and a new selector if it does not."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.selector import Selector, SelectorError
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.css import stable_classes
from wndl_scrapy.learn.discover import discover
from wndl_scrapy.learn.examples.learner import learn_selectors
from wndl_scrapy.learn.examples.model import Example, LearnError
from wndl_scrapy.learn.selectors.page_index import Occurrence, element_of, elements_up, holds
from wndl_scrapy.learn.selectors.paths import inside
from wndl_scrapy.learn.verify import quoted
from wndl_scrapy.upkeep.repair.locate_values import is_former
from wndl_scrapy.upkeep.repair.match_records import Known, Roll, alive, is_nested
from wndl_scrapy.upkeep.repair.model import (
    MatchedRecord,
    WrittenSelector,
    folded,
    is_telling,
    sought,
    text_sought,
)
from wndl_scrapy.upkeep.repair.page_view import Frame, PageView
from wndl_scrapy.upkeep.repair.relearning import with_choice
from wndl_scrapy.web.dom import Element

_EXAMPLES = 4
_PAGES = 3
_ROUNDS = 3
_LEVELS = 8
# How far a record's values may lie from what identifies it, in text nodes.
_NEAR = 25
_ASIDES = "head, nav, aside, footer, select"
# Example records, each with its page and its values there.
Chosen: TypeAlias = dict[Known, tuple[PageView, dict[str, str]]]


@dataclass(frozen=True)
class CurrentRecords:
    """Today's records, as one selector cuts them."""

    roll: Roll
    selector: Selector
    # Those that read values, as far as is known yet.
    fields: Sequence[Field]
    # None for the script's own.
    choice: WrittenSelector | None = None
    learned_from: Sequence[Known] = ()
    # It is the script's own, with the names that today's pages use.
    is_renamed: bool = False

    @cached_property
    def frames(self) -> list[Frame]:
        return [frame for view in self.roll.views.today for frame in view.frames(self.selector)]

    @cached_property
    def witnesses(self) -> dict[Known, MatchedRecord]:
        return self.roll.witnesses(self.frames, self.fields)

    @cached_property
    def others(self) -> list[Frame]:
        found = {witness.today for witness in self.witnesses.values()}
        return [frame for frame in self.frames if frame not in found]

    @cached_property
    def missed(self) -> list[Known]:
        """The snapshot's records that today's pages show, and that it does not pick."""
        roll, least = self.roll, min(2, len(self.roll.names))
        return [
            known
            for known, sightings in roll.sightings.items()
            if known not in self.witnesses
            and len(values := located(roll, known, is_whole=True)[1]) >= least
            and roll.main_key in values
            and (not roll.has_side_list or any(self._is_among_them(*pair) for pair in sightings))
        ]

    def _is_among_them(self, view: PageView, sighting: Occurrence) -> bool:
        own = [
            frame.context
            for frame in self.frames
            if frame.view is view and isinstance(frame.context, Element)
        ]
        lists = (each for each in own[0].ancestors if holds(each, own[-1])) if own else iter(())
        return not own or holds(next(lists), sighting.node)

    @cached_property
    def doubled(self) -> int:
        """How many records it gives twice, from an element and from one around it."""
        firsts: dict[object, Frame] = {}
        count = 0
        for frame in alive(self.frames, self.fields):
            nodes = tuple(node for field in self.fields if isinstance(node := frame.node(field), Element))
            first = firsts.setdefault(nodes, frame)
            count += bool(nodes) and first is not frame and is_nested(first, frame)
        return count

    @property
    def holds(self) -> bool:
        """For the script's own selector. A record may be mentioned outside the list."""
        is_whole = len(self.missed) < max(2, 0.1 * len(self.witnesses)) and (
            self.witnesses or not self.missed
        )
        return bool(self.frames and is_whole) and 10 * self.doubled <= len(self.witnesses)

    @property
    def overshadowed_by(self) -> int:
        """The length of a longer list beside its own short one, which may then be best sellers or items last seen."""
        views = Counter(witness.today.view for witness in self.witnesses.values())
        view = max(views, key=lambda each: views[each], default=None)
        size = sum(frame.view is view for frame in self.frames)
        if view is None or 3 * size > 2 * max(map(len, self.roll.views.then.values())):
            return 0
        try:
            records = discover(view.page, 1)[0].records
        except (LearnError, PageError):
            return 0
        keys = [folded(text) for known in self.witnesses for _, text in known.keys]
        is_ours = any(key in folded(record.text) for record in records for key in keys)
        return 0 if is_ours or len(records) <= size else len(records)

    def stranger(self, fields: Sequence[Field]) -> str | None:
        """A record that it gives and that is none: a heading, an advertisement, a part of the page's frame."""
        entries = [known.entry for known in self.roll.everyone]
        kinds = {
            field.declared.name: {
                v if (v := sought(e.get(field.declared.name))) is None else kind_of(v) for e in entries
            }
            for field in fields
        }
        recorded = {folded(text_sought(value)) for entry in entries for value in entry.values()}
        required = [name for name, had in kinds.items() if None not in had]
        homes = {_home(witness.today) for witness in self.witnesses.values()}
        for frame in alive(self.others, fields):
            values = {field.declared.name: sought(frame.read(field)) for field in fields}
            odd = [
                name
                for name in required
                if (value := values[name]) is None or not kinds[name] & {kind_of(value), ValueType.WORDS}
            ]
            texts = [str(value) for value in values.values() if value is not None]
            was_there = any(is_telling(text) and folded(text) not in recorded for text in texts) and any(
                all(_shows(view, text) for text in texts) for view in self.roll.views.then
            )
            is_elsewhere = bool(self.learned_from) and _home(frame) not in homes
            if (self.learned_from and was_there) or is_elsewhere or (odd and 2 * len(odd) >= len(required)):
                return quoted(" | ".join(texts))
        return None


def _home(frame: Frame) -> tuple[tuple[str, str | None], ...]:
    """The part of a page's template that holds a record. Numbers tell one group of records from another."""
    around = elements_up(frame.context)[1:-2] if isinstance(frame.context, Element) else []
    named = (each for each in around if each.tag not in ("tr", "td", "li"))
    return tuple((each.tag, next(iter(stable_classes(each)), None)) for each in named)


def _shows(view: PageView, text: str) -> bool:
    return not view.page.is_json and view.index.has(text) and any(p.is_whole for p in view.whole.places(text))


def located(roll: Roll, known: Known, *, is_whole: bool = False) -> tuple[PageView | None, dict[str, str]]:
    """The page on which most of a record's values stand together, and those values."""
    best: tuple[PageView | None, dict[str, str]] = None, {}
    for view, key in roll.sightings[known][:_NEAR]:
        if element_of(key.node).closest(_ASIDES) or (is_whole and not key.is_whole):
            continue
        texts = {name: text for name in roll.names if (text := text_sought(known.entry.get(name)))}
        near = {name: text for name, text in texts.items() if _is_near(view, text, key)}
        best = (view, near) if len(near) > len(best[1]) else best
    return best


def _is_near(view: PageView, text: str, key: Occurrence) -> bool:
    sightings = (place.sighting for place in view.whole.places(text)) if view.index.has(text) else ()
    return any(
        view.index.texts_between(s.start, key.start) < _NEAR
        and not (kind_of(text) is ValueType.PRICE and is_former(view, s.node))
        for s in sightings
        if s
    )


def example_sets(roll: Roll, names: Sequence[str] = ()) -> Iterator[Chosen]:
    """Records to learn from. A value may have changed, so the later sets have other records and fewer fields."""
    found = {
        known: (view, values) for known in roll.sightings for view, values in [located(roll, known)] if view
    }
    counts = Counter(name for _, values in found.values() for name in values)
    usual = list(names) or [name for name in roll.names if 2 * counts[name] > len(found)]
    keys = Counter(name for known in found for name, _ in known.keys if name in usual)
    choices = [usual] if names else [usual, list(keys), *([name] for name, _ in keys.most_common(2))]
    for wanted in filter(None, dict.fromkeys(map(tuple, choices))):
        full = [known for known, (_, values) in found.items() if values.keys() >= set(wanted)]
        pages = [view for view, _ in Counter(found[known][0] for known in full).most_common(2)]
        full = [known for known in full if found[known][0] in pages]
        count = max(2, min(_EXAMPLES, len(found) // 2))
        for chosen in dict.fromkeys(tuple(spread(full[start:], count)) for start in (0, 1)):
            if chosen:
                yield {k: (found[k][0], {name: found[k][1][name] for name in wanted}) for k in chosen}


def as_examples(roll: Roll, chosen: Chosen) -> list[Example]:
    views = list(dict.fromkeys(view for view, _ in chosen.values()))
    views += [view for view in roll.views.today if view not in views][: max(0, _PAGES - len(views))]
    return [
        Example(view.page.url, view.page, tuple(values for home, values in chosen.values() if home is view))
        for view in views
    ]


def listings(roll: Roll, records: Selector, fields: Sequence[Field]) -> Iterator[CurrentRecords]:
    """The other ways to cut today's pages into records."""
    if any(view.page.is_json for view in roll.views.today):
        yield from _json_listings(roll, fields)
        return
    renaming = roll.views.renaming
    renamed = [
        next(
            (
                with_choice(f, c._replace(regex=f.regex and f.regex.pattern), True)
                for c in renaming.of(f.selector)
            ),
            f,
        )
        for f in fields
    ]
    for choice in renaming.of(records):
        with suppress(SelectorError):
            listing = CurrentRecords(
                roll, choice.selector(False), list(filter(None, renamed)), choice, is_renamed=True
            )
            if listing.holds:
                yield listing
                break
    by_name = {field.declared.name: field for field in fields}
    tried = set()
    for chosen in example_sets(roll):
        for _ in range(_ROUNDS):
            try:
                draft = learn_selectors(as_examples(roll, chosen), many=True)
            except LearnError:
                break
            assert draft.records
            choice = WrittenSelector(draft.records.query.language, draft.records.query.source)
            texts = (field.text for field in draft.fields)
            drafted = (
                with_choice(by_name[t.name], WrittenSelector(t.query.language, t.query.source, t.regex), True)
                for t in texts
            )
            listing = CurrentRecords(
                roll, choice.selector(False), list(filter(None, drafted)), choice, list(chosen)
            )
            if choice not in tried:
                tried.add(choice)
                yield listing
            # Records of a second template, such as those on offer, join the examples.
            names = next(iter(chosen.values()))[1]
            more = {known: located(roll, known) for known in listing.missed[:2] if known not in chosen}
            if not more:
                break
            chosen |= {
                k: (v, {n: t for n, t in values.items() if n in names})
                for k, (v, values) in more.items()
                if v
            }
        for choice in itertools.islice((choice for choice in _plain(roll, chosen) if choice not in tried), 1):
            tried.add(choice)
            yield CurrentRecords(roll, choice.selector(False), fields, choice, list(chosen))


def _plain(roll: Roll, chosen: Chosen) -> Iterator[WrittenSelector]:
    """By the names of the smallest elements that hold all the examples' values."""
    elements = []
    for known, (view, values) in chosen.items():
        keys = (sighting.node for home, sighting in roll.sightings[known] if home is view)
        around = (element for key in keys for element in elements_up(key)[:_LEVELS])
        full = (
            e
            for e in around
            if all(Frame(view, e).places(text, looks_beside=False) for text in values.values())
        )
        elements.append(min(full, key=lambda element: len(element.text), default=None))
    if (first := elements[0]) and len(set(elements)) == len(elements):
        paths = inside(first, next(iter(chosen.values()))[0].page.document, frozenset())
        for path in sorted(paths, key=lambda path: path.cost):
            if (
                path.css
                and path.is_named
                and not path.is_positional
                and all(e and e.matches(path.css) for e in elements)
            ):
                yield WrittenSelector("CSS", path.css)


def _json_listings(roll: Roll, fields: Sequence[Field]) -> list[CurrentRecords]:
    leaves = (leaf for view in roll.views.today for leaf in view.whole.leaves)
    paths = {leaf.path for leaf in leaves if isinstance(leaf.value, list) and "[" not in leaf.path}
    choices = [WrittenSelector("JSON", path) for path in sorted(paths)]
    found = (CurrentRecords(roll, choice.selector(False), fields, choice) for choice in choices)
    # A list of best sellers may hold some of the records too, so only the fullest list counts.
    return sorted(found, key=lambda listing: -len(listing.witnesses))[:1]
