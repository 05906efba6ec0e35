"""Whether a selector reads a field: the proof that a repair needs, and the faults that sink one."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from wndl_scrapy.extract.selector import Json
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.extract.sources import ColumnCell, JsonPath
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.selectors.page_index import element_of, elements_up
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.learn.verify import quoted
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.drift.field_stats import Profile, change_of, has_collapsed
from wndl_scrapy.upkeep.repair.locate_values import ATTRIBUTE, Clue, is_former
from wndl_scrapy.upkeep.repair.model import WrittenSelector, folded, is_unmistakable, sought, text_sought
from wndl_scrapy.upkeep.repair.page_view import Frame
from wndl_scrapy.upkeep.snapshot.values import Reading, Way
from wndl_scrapy.web.dom import Element, Node, Text

# So many different values that all agree are no coincidence.
ENOUGH = 3
# How unlikely the agreements must be, were the selector reading something else.
_CHANCE = 0.001
_SAMPLE = 20
_COUNTS = re.compile(r":(?:nth|first|last|only)-|\[\d+]|last\(\)|sibling::|following::|preceding::|[+~]")
_COUNTS_ON = re.compile(r"(?<!td):(?:nth|last)-|(?<!td)\[(?!1])\d+]|last\(\)|\[(?!0])\d+]$")
_NAMES = re.compile(r"[.#][A-Za-z_]|\[[A-Za-z@]|::attr|/@|\b(?:h[1-6]|time|title)\b")
_DIGITS = re.compile(r"\d[\d.,]*")


@dataclass(frozen=True)
class FieldEvidence:
    """The evidence on one field."""

    field: Field
    clues: Sequence[Clue]
    # Today's records that the snapshot does not have.
    others: Sequence[Frame]
    # The field in the whole snapshot.
    profile: Profile
    # How many of the snapshot's records could have been found again with a value.
    possible: int
    # Its values there.
    texts: Sequence[str]
    # Its own selector, with the names that today's pages use.
    renamed: Sequence[WrittenSelector] = ()

    @property
    def name(self) -> str:
        return self.field.declared.name

    @property
    def needed(self) -> int:
        return needed_of(self.possible)


def needed_of(possible: int) -> int:
    """How many of a snapshot's records must be found again. A snapshot of one record can ask for no more."""
    return max(1, min(ENOUGH, math.ceil(2 * possible / 3)))


def is_by_position(field: Field) -> bool:
    """Whether a selector would read whatever moved into its place."""
    source = field.selector.source
    if isinstance(field.selector, JsonPath | ColumnCell):
        return source.isdecimal() or source.endswith("]")
    is_by_label = bool(re.search(r"""=\s*['"]|contains\(|starts-with\(""", source)) and "@" not in source
    return not is_by_label and (bool(_COUNTS.search(source)) or not _NAMES.search(source))


def _marks(node: Node | Json | None) -> tuple[str, frozenset[str]]:
    if not isinstance(node, Element | Text):
        return "", frozenset()
    element = element_of(node)
    return element.tag, frozenset((element.attr("class") or "").split())


def _homes(node: Node | Json | None) -> list[frozenset[str]]:
    """The classes of each element around a node. Those of <body> and <html> speak of the page."""
    return (
        [_marks(element)[1] for element in elements_up(node)[:-2]] if isinstance(node, Element | Text) else []
    )


def _breadths(node: Node | Json | None, frame: Frame) -> list[int]:
    """How many elements stand side by side at each level from a node up to its record."""
    if not isinstance(node, Element | Text) or not isinstance(frame.context, Element):
        return []
    parents = (element.parent for element in elements_up(node, frame.context))
    return [sum(isinstance(child, Element) for child in parent.children) for parent in parents if parent]


class SelectorValidator:
    def __init__(self, case: FieldEvidence, field: Field) -> None:
        self._case, self._field = case, field
        self._reads = {clue: clue.frame.read(field) for clue in case.clues}
        self._given = [clue for clue in case.clues if clue.old_text]
        self.agreeing = [clue for clue in self._given if clue.agrees(self._reads[clue])]
        self._differing = [clue for clue in self._given if not clue.agrees(self._reads[clue])]

    @cached_property
    def readings(self) -> dict[Frame, Reading]:
        others = {frame: frame.read(self._field) for frame in self._case.others}
        return {clue.frame: got for clue, got in self._reads.items()} | others

    @cached_property
    def drift(self) -> str | None:
        """How its values differ from the snapshot's, taken together."""
        pages: dict[object, list[Reading]] = {}
        for frame, got in self.readings.items():
            pages.setdefault(frame.view, []).append(got)
        profile = Profile()
        for values in pages.values():
            profile.add(list(map(sought, values)))
        old = self._case.profile
        # A run may search for one author, but a repair has the snapshot's inputs.
        if has_collapsed(old, profile) and set(old.kinds) <= {ValueType.WORDS, ValueType.ADDRESS}:
            return f"gives {quoted(str(profile.first))} in every record, and the field's values differed"
        return change_of(old, profile) if profile.records else None

    @cached_property
    def has_moved(self) -> bool:
        """Whether it reads something else, while the old values are still in their records.

        That they are there is not enough: yesterday's headline is now the second, and the price the last close.
        """
        moved = [
            clue
            for clue in self._differing
            if clue.is_plainly_there and (self._reads[clue] is None or self._is_displaced(clue))
        ]
        if len(moved) == 1 and self._reads[moved[0]] is not None:
            others = map(text_sought, moved[0].witness.entry.values())
            is_swapped = text_sought(self._reads[moved[0]]) in others
            return len(self._given) == 1 and (is_swapped or self._is_relabelled(moved[0]))
        is_lost = any(self._reads[clue] is None for clue in moved)
        return len(moved) >= (0.1 if is_lost else 0.3) * len(self._given) > 0 and len(moved) >= min(
            2, len(self._given)
        )

    @property
    def is_out_of_step(self) -> bool:
        """Whether it lacks values, or gives other names and titles. Figures change, so they may all differ."""
        if any(self._reads[clue] is None and clue.is_plainly_there for clue in self._differing):
            return True
        is_another_text = self._is_lasting and 2 * len(self.agreeing) < len(self._given)
        return is_another_text or self._has_gaps(may_lack_one=True)

    def _has_gaps(self, *, may_lack_one: bool) -> bool:
        """In a small sample, one record may simply lack the field, if several others bear the selector out."""
        is_excused = may_lack_one and self._gaps == 1 and len(self.agreeing) > 1
        return self._gaps > 0.1 * len(self.readings) and not is_excused

    @cached_property
    def _is_lasting(self) -> bool:
        """Whether its values belong to their records as names do."""
        texts = [clue.old_text or "" for clue in self._given]
        names = {text for text in texts if kind_of(text) in (ValueType.WORDS, ValueType.ADDRESS)}
        return len(names) >= 0.8 * len(texts)

    @cached_property
    def _gaps(self) -> int:
        """The nulls in a field that had none."""
        profile = self._case.profile
        return sum(sought(got) is None for got in self.readings.values()) * (
            profile.filled == profile.records
        )

    @cached_property
    def reads_another_thing(self) -> bool:
        displaced = sum(map(self._is_displaced, self._differing))
        return displaced >= max(2, 0.6 * len(self._given))

    def _is_displaced(self, clue: Clue) -> bool:
        return (
            self._is_relabelled(clue)
            or clue.was_something_else(self._reads[clue])
            or self._is_pushed_aside(clue)
        )

    def _is_pushed_aside(self, clue: Clue) -> bool:
        """Whether it counts among a record's parts, which are now more or fewer, and the old value is in another."""
        if clue.frame is clue.frame.view.whole or not (is_by_position(self._field) and clue.is_plainly_there):
            return False
        old, new = (
            _breadths(clue.old_node, clue.witness.then),
            _breadths(clue.frame.node(self._field), clue.frame),
        )
        return bool(old and new) and old != new

    def _is_relabelled(self, clue: Clue) -> bool:
        node = clue.frame.node(self._field)
        label = clue.frame.view.label(node)
        return clue.is_misnamed(node) or bool(clue.old_label and label and label != clue.old_label)

    @cached_property
    def doubt(self) -> str | None:
        """Why the agreements prove too little, if they do."""
        case, agreed, given = self._case, len(self.agreeing), len(self._given)
        if agreed < case.needed:
            return (
                f"the evidence is thin: its value was found again in {counted(agreed, 'record')} "
                f"of the snapshot's {case.possible:,}, and {case.needed} are needed"
            )
        least = 0.7 if self._is_lasting else 0.25
        if agreed < 0.9 * given and (agreed < least * given or self._chance(agreed, given) > _CHANCE):
            return f"the evidence is thin: only {agreed:,} of the {given:,} records found again have their old value"
        return None

    def _chance(self, agreed: int, given: int) -> float:
        counts = Counter(folded(clue.old_text) for clue in self._given)
        collisions = sum(n * (n - 1) for n in counts.values()) / max(1, given * (given - 1))
        one = max(collisions, {1: 0.3, 2: 0.05}.get(min(map(len, counts)), 0.01))
        return sum(math.comb(given, n) * one**n * (1 - one) ** (given - n) for n in range(agreed, given + 1))

    @cached_property
    def counterexamples(self) -> dict[Clue, str]:
        """The records that it reads wrongly, and how."""
        wrong: dict[Clue, str] = {}
        weak: dict[Clue, str] = {}
        for clue in self._differing:
            got = self._reads[clue]
            if clue.is_plainly_there or clue.was_something_else(got):
                what = f"gives {quoted(text_sought(got))} for {quoted(clue.old_text)}"
                is_chance = (
                    got is not None and min(len(clue.old_text or ""), len(text_sought(got) or "")) <= 2
                )
                (weak if is_chance or self._is_in_its_slot(clue) else wrong)[clue] = what
        lacking = [clue for clue in self._reads if not clue.old_text]
        gained = [clue for clue in lacking if sought(self._reads[clue]) is not None]
        for clue in gained:
            if 3 * len(gained) > len(lacking) or clue.was_something_else(self._reads[clue]):
                wrong[clue] = f"gives {quoted(text_sought(self._reads[clue]))} in a record that had no value"
        return wrong | (weak if len(weak) > 0.25 * len(self._given) else {})

    def _is_in_its_slot(self, clue: Clue) -> bool:
        """Whether a figure has changed in the field's own element, though the record has had or has both figures.

        A sale has ended, say. That proves nothing if the old values had a twin, which may be all that is left.
        """
        got, marks = sought(self._reads[clue]), _marks(clue.frame.node(self._field))
        if (
            got is None
            or kind_of(got) is not kind_of(clue.old_text)
            or self._is_lasting
            or is_by_position(self._field)
        ):
            return False
        is_usual = bool(marks[1]) and {marks} == {
            _marks(c.frame.node(self._field)) for c in self.agreeing[:_SAMPLE]
        }
        return (
            is_usual
            and len(self.agreeing) >= 2 * ENOUGH
            and (self._is_renamed or not clue.was_something_else(got) or not self._had_twins)
        )

    @cached_property
    def _had_twins(self) -> bool:
        sample = self.agreeing[:_SAMPLE]
        places = (clue.witness.then.places(clue.old_text or "", looks_beside=False) for clue in sample)
        return 2 * sum(sum(place.is_whole for place in found) > 1 for found in places) > len(sample)

    @property
    def _is_renamed(self) -> bool:
        return any(self._field.selector.source == choice.source for choice in self._case.renamed)

    @cached_property
    def fault(self) -> str | None:
        """Why a new selector cannot be accepted."""
        return self.doubt or next((f"the nearest selector {what}" for what in self._faults()), None)

    def _faults(self) -> Iterator[str]:
        yield from self.counterexamples.values()
        yield from filter(None, [self.drift])
        yield from self._strays()
        yield from self._ambiguities()
        yield from self._stand_ins()
        if len({folded(clue.old_text) for clue in self.agreeing}) < ENOUGH and not self._is_renamed:
            yield from self._coincidences()

    def _strays(self) -> Iterator[str]:
        """What it takes, or fails to take, in the records that have no old value to compare with."""
        profile = self._case.profile
        sure = {clue.frame for clue in self.agreeing}
        unsure = {frame: got for frame, got in self.readings.items() if frame not in sure}
        # With new names only, it misses no record that it would not have missed before.
        if self._has_gaps(may_lack_one=self._is_renamed):
            yield f"is empty in {self._gaps:,} of {len(self.readings):,} records, and the field never was"
        usual = {_marks(frame.node(self._field)) for frame in sure}
        classes = frozenset[str]().union(*(names for _, names in usual))
        model = self.agreeing[0]
        around = [_homes(frame.node(self._field)) for frame in sure]
        nearest = frozenset[str]().union(*(next(filter(None, homes), ()) for homes in around))
        shared = frozenset.intersection(*(frozenset[str]().union(*homes) for homes in around))
        always = [home & shared for home in _homes(model.frame.node(self._field)) if home & shared]
        labels = {clue.frame.view.label(clue.frame.node(self._field)) for clue in self.agreeing}
        for frame, got in unsure.items():
            if (value := sought(got)) is None:
                continue
            node = frame.node(self._field)
            tag, names = _marks(node)
            label = frame.view.label(node)
            is_alike = (tag, names) in usual or bool(names & classes) or not classes
            # An element with no class is known by what it stands in.
            homes = _homes(node)
            is_within = (not nearest or bool(next(filter(None, homes), frozenset()) & nearest)) and all(
                any(home & own for own in homes) for home in always
            )
            is_at_home = bool(names) or label in labels - {None} or tag == "h1" or is_within
            is_odd = kind_of(value) not in profile.kinds and ValueType.WORDS not in profile.kinds
            is_own_place = (tag, names) in usual and (bool(names) or tag in ("td", "") or label is not None)
            is_relabelled = len(labels) == 1 and None not in labels and label not in (None, *labels)
            if (
                (is_odd and not is_own_place)
                or not (is_at_home or self._is_renamed or frame is not frame.view.whole)
                or (is_by_position(self._field) and (not is_alike or is_relabelled))
            ):
                yield f"also takes {quoted(str(value))}, which is something else"
            elif (
                kind_of(value) is ValueType.PRICE and is_former(frame.view, node) and model.is_misnamed(node)
            ):
                yield f"also takes {quoted(str(value))}, which the page gives as a former price"

    def _stand_ins(self) -> Iterator[str]:
        """A picture's alt or a page's meta data often has a value, but need not have it in every record."""
        if ATTRIBUTE.search(self._field.selector.source) and not ATTRIBUTE.search(
            self._case.field.selector.source
        ):
            exact = sum(sought(self._reads[clue]) == sought(clue.old) for clue in self.agreeing)
            is_link = isinstance(self.agreeing[0].old, Way) or self.agreeing[0].old_node is None
            is_shown = all(clue.is_shown_near(clue.frame.node(self._field)) for clue in self.agreeing)
            if not is_link and (exact < len(self._given) or (exact < 2 * ENOUGH and not is_shown)):
                yield "reads an attribute where the field was a text, and too few values show that the two are one"
        # The records whose titles were cut short are not found again by them, and so cannot object.
        stems = tuple(folded(text).rstrip(".…") for text in self._case.texts if text.endswith(("...", "…")))
        for got in map(text_sought, self.readings.values()) if stems else ():
            if got and folded(got).startswith(stems) and not got.endswith(("...", "…")):
                yield f"gives {quoted(got)}, which the field had cut short"
        # A longer text in place of the old one is not a value that has changed.
        cut = [
            c for c in self._differing if folded(c.old_text).rstrip(".…") in folded(sought(self._reads[c]))
        ]
        if self._is_lasting and len(cut) > 0.1 * len(self._given):
            yield f"gives {quoted(text_sought(self._reads[cut[0]]))} for {quoted(cut[0].old_text)}"

    def _ambiguities(self) -> Iterator[str]:
        """An old price that stands beside a new and lower one is most likely the price before a sale."""
        for clue in self.agreeing:
            node, index, text = clue.frame.node(self._field), clue.frame.view.index, clue.text or ""
            if (
                kind_of(text) is not ValueType.PRICE
                or not isinstance(node, Element)
                or node not in index.extents
            ):
                continue
            if clue.old_label and clue.old_label == clue.frame.view.label(node):
                continue
            start, end = index.extents[node][:2]
            is_outside = clue.frame.context not in [node, *node.ancestors]
            for near in [*index.texts_before(start, 1), *index.texts_after(end, 1)]:
                rival = " ".join(near.data.split())
                is_lower = _DIGITS.sub("", rival) == _DIGITS.sub("", text) and _size(rival) < _size(text)
                is_new = (
                    is_lower and not clue.witness.then.places(rival) and not is_former(clue.frame.view, near)
                )
                if (
                    is_new
                    and clue.frame.places(rival, looks_beside=is_outside)
                    and not clue.frame.view.label(near)
                ):
                    yield f"gives {quoted(text)}, but {quoted(rival)} beside it is new and may be the price now"

    def _coincidences(self) -> Iterator[str]:
        """One or two values do not show that a place is the field's. The page must say so in another way."""
        source, old = self._field.selector.source, self._case.field
        hints = words_of(self._case.name) | (words_of(old.selector.source) - _SELECTOR_WORDS)
        is_few = len(self.agreeing) < ENOUGH
        for clue in self.agreeing:
            text, node = clue.text or "", clue.frame.node(self._field)
            if clue.old_label and clue.old_label == clue.frame.view.label(node):
                continue
            if is_few and self._field.regex and not old.regex:
                yield f"would cut {quoted(text)} out of a longer text, and so few values cannot show where"
            if is_few and _COUNTS_ON.search(source):
                yield f"finds {quoted(text)} only by counting, which so few values cannot bear out"
            is_alone = (
                len({place.node for place in clue.places if place.is_whole and not clue.frame.is_json}) <= 1
            )
            is_figure = kind_of(text) is not ValueType.WORDS and len(text) >= 4
            is_in_place = _marks(node)[0] == _marks(clue.old_node)[0] == "h1" or clue.has_old_neighbours(node)
            if not (
                is_unmistakable(text)
                or is_in_place
                or hints & words_of(source)
                or (is_alone and (is_figure or not is_few))
            ):
                yield f"finds {quoted(text)}, but nothing shows that it stands there as this field"


# What selectors are made of, which says nothing of a field.
_SELECTOR_WORDS = words_of(
    "div span attr href text class contains normalize space following preceding sibling type nth first last child "
    "starts with body main section article table tbody content item itemprop property name meta"
)


def _size(figure: str) -> tuple[int, str]:
    digits = "".join(filter(str.isdecimal, figure))
    return len(digits), digits
