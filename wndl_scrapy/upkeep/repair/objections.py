"""Reasons to reject a new selector though it gives the old values. Each is worded to follow "the nearest selector"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.extract.selector import Json
from wndl_scrapy.heuristics.item_types import TITLE_NAMES
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.selectors.page_index import elements_up
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.learn.verify import quoted
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.evidence import ElementStyle, SelectorReadings, is_by_position
from wndl_scrapy.upkeep.repair.locate_values import MatchedValue, is_former, reads_attribute
from wndl_scrapy.upkeep.repair.model import comparable, folded, is_unmistakable, search_text
from wndl_scrapy.upkeep.repair.page_view import PageRegion
from wndl_scrapy.upkeep.repair.shared_values import shared_values
from wndl_scrapy.upkeep.snapshot.values import SavedLink
from wndl_scrapy.web.dom import Element, Node, Text

# A selector that counts past the first of its kind, other than among a table's cells.
_COUNTS_PAST_THE_FIRST = re.compile(r"(?<!td):(?:nth|last)-|(?<!td)\[(?!1])\d+]|last\(\)|\[(?!0])\d+]$")
_DIGITS = re.compile(r"\d[\d.,]*")
_ELLIPSES = ("...", "…")
# What selectors are made of, which says nothing of a field.
_SELECTOR_WORDS = words_of(
    "div span attr href text class contains normalize space following preceding sibling type nth first last child "
    "starts with body main section article table tbody content item itemprop property name meta"
)


def objections_to(readings: SelectorReadings) -> Iterator[str]:
    """The selector must agree with the snapshot in at least one record."""
    # With new names only, it misses no record that it would not have missed before.
    if readings.has_gaps(may_lack_one=readings.is_renamed):
        yield f"is empty in {readings.gaps:,} of {len(readings.by_region):,} records, and the field never was"
    if len(readings.contradictions) > weights.CONTRADICTED_SHARE * len(readings.by_region):
        got, stated = readings.contradictions[0]
        yield f"gives {quoted(search_text(got))} where the page's structured data says {quoted(stated)}"
    yield from shared_values(readings)
    yield from _false_matches(readings)
    yield from _prices_before_a_sale(readings)
    if _leaves_former_prices_untried(readings):
        yield "is tried only on current prices, and the field read former ones too"
    if _is_unproved_attribute(readings):
        yield "reads an attribute where the field was a text, and too few values show that the two are one"
    if _is_unproved_property(readings):
        yield "reads structured data where the field was a text, and nothing shows that the two are one"
    yield from _texts_no_longer_cut(readings)
    yield from _longer_texts(readings)
    distinct_values = {folded(match.old_text) for match in readings.agreeing}
    if len(distinct_values) < weights.ENOUGH and not readings.is_renamed:
        for match in readings.agreeing:
            yield from _coincidences(readings, match)


def _false_matches(readings: SelectorReadings) -> Iterator[str]:
    """What it wrongly takes in the records where no old value confirms it."""
    confirmed = _ConfirmedPlaces(readings)
    for region, got in readings.by_region.items():
        value = comparable(got)
        if value is None or region in confirmed.regions:
            continue
        node = region.node(readings.field)
        if confirmed.rules_out(region, node, value):
            yield f"also takes {quoted(str(value))}, which is something else"
        elif _is_former_price(region, node, value) and readings.agreeing[0].is_labelled_otherwise(node):
            yield f"also takes {quoted(str(value))}, which the page gives as a former price"


def _is_former_price(region: PageRegion, node: Node | Json | None, value: Plain) -> bool:
    return kind_of(value) is ValueType.PRICE and is_former(region.view, node)


class _ConfirmedPlaces:
    """What the elements in which a selector reads the old values have in common."""

    def __init__(self, readings: SelectorReadings) -> None:
        self._readings = readings
        self.regions = {match.region for match in readings.agreeing}
        self._styles: set[ElementStyle] = set()
        self._classes: set[str] = set()
        self._labels: set[str | None] = set()
        # The classes of the nearest element that has any, at or around each value.
        self._nearest_classes: set[str] = set()
        all_classes = []
        for match in readings.agreeing:
            node = readings.node_in(match)
            style, levels = ElementStyle.of(node), _classes_around(node)
            self._styles.add(style)
            self._classes |= style.classes
            self._labels.add(match.region.view.label(node))
            self._nearest_classes.update(levels[0] if levels else ())
            all_classes.append(frozenset[str]().union(*levels))
        shared = frozenset.intersection(*all_classes)
        # For each container that all the values lie in, the classes that it is known by.
        first_levels = _classes_around(readings.node_in(readings.agreeing[0]))
        self._containers = [classes & shared for classes in first_levels if classes & shared]

    def rules_out(self, region: PageRegion, node: Node | Json | None, value: Plain) -> bool:
        """Whether a value in another record is too unlike the confirmed ones to be the same field."""
        style, label = ElementStyle.of(node), region.view.label(node)
        if self._is_of_a_new_type(value) and not self._is_the_usual_element(style, label):
            return True
        # On a whole page, a loose selector has many more elements to go wrong among.
        if not (region.is_record or self._readings.is_renamed or self._is_recognisable(node, style, label)):
            return True
        if not is_by_position(self._readings.field):
            return False
        return not self._is_styled_alike(style) or self._is_relabelled(label)

    def _is_of_a_new_type(self, value: Plain) -> bool:
        """A field of words may hold anything."""
        types = self._readings.evidence.stats.kinds
        return kind_of(value) not in types and ValueType.WORDS not in types

    def _is_the_usual_element(self, style: ElementStyle, label: str | None) -> bool:
        is_specific = bool(style.classes) or style.tag in ("td", "") or label is not None
        return is_specific and style in self._styles

    def _is_recognisable(self, node: Node | Json | None, style: ElementStyle, label: str | None) -> bool:
        has_usual_label = label is not None and label in self._labels
        return (
            bool(style.classes) or has_usual_label or style.tag == "h1" or self._is_in_usual_container(node)
        )

    def _is_in_usual_container(self, node: Node | Json | None) -> bool:
        """An element with no class is known by what it stands in."""
        levels = _classes_around(node)
        nearest = levels[0] if levels else frozenset()
        if self._nearest_classes and nearest.isdisjoint(self._nearest_classes):
            return False
        around = frozenset[str]().union(*levels)
        return all(container & around for container in self._containers)

    def _is_styled_alike(self, style: ElementStyle) -> bool:
        return not self._classes or style in self._styles or bool(style.classes & self._classes)

    def _is_relabelled(self, label: str | None) -> bool:
        has_one_label = len(self._labels) == 1 and None not in self._labels
        return has_one_label and label is not None and label not in self._labels


def _classes_around(node: Node | Json | None) -> list[frozenset[str]]:
    """The classes of each element at or around a node that has any, nearest first."""
    if not isinstance(node, Element | Text):
        return []
    # The last two are <body> and <html>, whose classes describe the page.
    styles = map(ElementStyle.of, elements_up(node)[:-2])
    return [style.classes for style in styles if style.classes]


def _prices_before_a_sale(readings: SelectorReadings) -> Iterator[str]:
    """An old price that stands beside a new and lower one is most likely the price before a sale."""
    for match in readings.agreeing:
        node, index, text = readings.node_in(match), match.region.view.index, match.text or ""
        if kind_of(text) is not ValueType.PRICE or not isinstance(node, Element) or node not in index.extents:
            continue
        if match.has_old_label(node):
            continue
        extent = index.extents[node]
        for neighbour in [*index.texts_before(extent.start, 1), *index.texts_after(extent.end, 1)]:
            if _is_sale_price(match, node, neighbour):
                other = " ".join(neighbour.data.split())
                yield f"gives {quoted(text)}, but {quoted(other)} beside it is new and may be the price now"


def _is_sale_price(match: MatchedValue, price: Element, neighbour: Text) -> bool:
    text, other, view = match.text or "", " ".join(neighbour.data.split()), match.region.view
    is_lower = _DIGITS.sub("", other) == _DIGITS.sub("", text) and _magnitude(other) < _magnitude(text)
    if not is_lower or match.record.old.places(other) or is_former(view, neighbour) or view.label(neighbour):
        return False
    is_outside = match.region.context not in [price, *price.ancestors]
    return bool(match.region.places(other, looks_beside=is_outside))


def _leaves_former_prices_untried(readings: SelectorReadings) -> bool:
    """Nothing shows which price it takes from a record that has both, where the field took the former one."""
    evidence = readings.evidence
    if readings.is_renamed or ValueType.PRICE not in evidence.stats.kinds:
        return False
    if any(is_former(match.record.old.view, match.old_node) for match in readings.agreeing):
        return False
    return any(is_former(region.view, region.node(evidence.field)) for region in evidence.old_regions)


def _magnitude(figure: str) -> tuple[int, str]:
    """Orders figures that are written alike."""
    digits = "".join(filter(str.isdecimal, figure))
    return len(digits), digits


def _is_unproved_attribute(readings: SelectorReadings) -> bool:
    """A picture's alt or a page's meta data often has a text's value, but need not have it in every record."""
    agreeing, first = readings.agreeing, readings.agreeing[0]
    if not reads_attribute(readings.field) or reads_attribute(readings.evidence.field):
        return False
    if isinstance(first.old, SavedLink) or first.old_node is None:
        return False
    exact = sum(comparable(readings.by_match[match]) == comparable(match.old) for match in agreeing)
    if exact < len(readings.evidence.filled):
        return True
    return exact < 2 * weights.ENOUGH and not all(
        match.is_shown_near(readings.node_in(match)) for match in agreeing
    )


def _is_unproved_property(readings: SelectorReadings) -> bool:
    """A picture's caption often has the title's words. The property must have the field's name, and its very values."""
    first, evidence = readings.agreeing[0], readings.evidence
    if (
        first.region.is_json
        or not isinstance(readings.node_in(first), Json)
        or isinstance(first.old_node, Json)
    ):
        return False
    name = readings.field.selector.source
    is_named_alike = words_of(evidence.name) & words_of(name) or {evidence.name, name} <= TITLE_NAMES
    is_exact = all(readings.by_match[match] == match.old for match in readings.agreeing)
    return not (is_named_alike and is_exact)


def _texts_no_longer_cut(readings: SelectorReadings) -> Iterator[str]:
    """A record whose title was cut short is not found again by that title, so it is no counterexample."""
    stems = tuple(_without_ellipsis(text) for text in readings.evidence.old_texts if text.endswith(_ELLIPSES))
    for text in map(search_text, readings.by_region.values()):
        if stems and text and folded(text).startswith(stems) and not text.endswith(_ELLIPSES):
            yield f"gives {quoted(text)}, which the field had cut short"


def _longer_texts(readings: SelectorReadings) -> Iterator[str]:
    """A text that contains the old one is not a value that has changed, but a larger element."""
    evidence, got = readings.evidence, readings.by_match
    longer = [
        match
        for match in readings.differing
        if _without_ellipsis(match.old_text) in folded(comparable(got[match]))
    ]
    if evidence.has_lasting_values and len(longer) > weights.EXTENDED_SHARE * len(evidence.filled):
        yield f"gives {quoted(search_text(got[longer[0]]))} for {quoted(longer[0].old_text)}"


def _without_ellipsis(text: str | None) -> str:
    return folded(text).rstrip(".…")


def _coincidences(readings: SelectorReadings, match: MatchedValue) -> Iterator[str]:
    """One or two distinct values do not show that a place is the field's. The page must say so in another way."""
    if match.has_old_label(readings.node_in(match)):
        return
    shown, field = quoted(match.text or ""), readings.field
    has_few_records = len(readings.agreeing) < weights.ENOUGH
    if has_few_records and field.regex and not readings.evidence.field.regex:
        yield f"would cut {shown} out of a longer text, and so few values cannot show where"
    if has_few_records and _COUNTS_PAST_THE_FIRST.search(field.selector.source):
        yield f"finds {shown} only by counting, which so few values cannot bear out"
    if not (_is_marked_as_the_field(readings, match) or _speaks_for_itself(match, has_few_records)):
        yield f"finds {shown}, but nothing shows that it stands there as this field"


def _is_marked_as_the_field(readings: SelectorReadings, match: MatchedValue) -> bool:
    """Whether it is still the heading, follows the same word, or has the field's name in its selector."""
    evidence, node = readings.evidence, readings.node_in(match)
    if ElementStyle.of(node).tag == ElementStyle.of(match.old_node).tag == "h1" or match.has_old_word_before(
        node
    ):
        return True
    hints = words_of(evidence.name) | (words_of(evidence.field.selector.source) - _SELECTOR_WORDS)
    return bool(hints & words_of(readings.field.selector.source))


def _speaks_for_itself(match: MatchedValue, has_few_records: bool) -> bool:
    """Whether the value is unmistakable, or stands in only one place of its record."""
    text = match.text or ""
    if is_unmistakable(text):
        return True
    is_alone = match.region.is_json or len({place.node for place in match.places if place.is_whole}) <= 1
    is_figure = kind_of(text) is not ValueType.WORDS and len(text) >= weights.SHORTEST_UNIQUE_FIGURE
    return is_alone and (is_figure or not has_few_records)
