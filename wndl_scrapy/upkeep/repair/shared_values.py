"""Objections to a selector that gives the old values only because something else has them too.

The site's name may be an author's, a column may equal its neighbour, and a title may mention a brand. Each objection
is worded to follow "the nearest selector".
"""

from __future__ import annotations

from collections.abc import Iterator

from wndl_scrapy.heuristics.page_regions import is_boilerplate_tag
from wndl_scrapy.heuristics.value_profile import ValueProfile
from wndl_scrapy.learn.selectors.page_index import element_of, elements_up, fork
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.learn.verify import quoted
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.evidence import SelectorReadings
from wndl_scrapy.upkeep.repair.locate_values import MatchedValue
from wndl_scrapy.upkeep.repair.model import search_text
from wndl_scrapy.upkeep.repair.page_view import PageRegion, any_whole
from wndl_scrapy.web.dom import Element, Text


def shared_values(readings: SelectorReadings) -> Iterator[str]:
    """The selector must agree with the snapshot in at least one record."""
    yield from _site_wide_texts(readings)
    yield from _look_alike_neighbours(readings)
    yield from _cuts_from_a_neighbour(readings)
    yield from _whole_records(readings)


def _site_wide_texts(readings: SelectorReadings) -> Iterator[str]:
    """Every page has the site's name, whoever wrote it."""
    match, evidence = readings.agreeing[0], readings.evidence
    if not readings.is_constant or not match.is_column or readings.is_confirmed_in(match):
        return
    if evidence.has_different_values:
        yield f"gives {quoted(match.old_text)} in every record, and the field's values differed"
    elif _is_in_furniture(readings.node_in(match)) and not _is_in_furniture(match.old_node):
        yield f"finds {quoted(match.old_text)} only in the site's own header, menu or footer"
    elif not (match.region.is_record or match.region.is_json or _is_called_as_before(readings, match)):
        yield f"finds {quoted(match.old_text)} on every page, and nothing shows that it stands there as this field"


def _is_in_furniture(node: object) -> bool:
    if not isinstance(node, Element | Text):
        return False
    # An article's own header and footer are a part of it.
    outer = [each for each in elements_up(node) if not each.closest("article, main")]
    return any(each.tag == "head" or is_boilerplate_tag(each) for each in outer)


def _is_called_as_before(readings: SelectorReadings, match: MatchedValue) -> bool:
    """Whether it follows the same word, has the field's name in its selector, or had just that one place before."""
    if readings.is_renamed or match.has_old_word_before(readings.node_in(match)):
        return True
    is_named = bool(words_of(readings.evidence.name) & words_of(readings.field.selector.source))
    return is_named or len(_showing(match.record.old, match.old_text)) == 1


def _showing(region: PageRegion, text: str | None) -> list[Element]:
    """The elements of a record that show just this text."""
    places = region.places(text or "", looks_beside=False)
    shown = [place.occurrence for place in places if place.is_whole and place.occurrence]
    return [element_of(occurrence.node) for occurrence in shown if not occurrence.attribute]


def _look_alike_neighbours(readings: SelectorReadings) -> Iterator[str]:
    """A record in which the neighbour had the same value does not show which of the two is read."""
    doubtful = [match for match in readings.agreeing if _may_be_its_twin(readings, match)]
    needed = weights.ENOUGH if readings.differing else 1
    if doubtful and len(readings.agreeing) - len(doubtful) < needed:
        yield f"gives the old value, such as {quoted(doubtful[0].old_text)}, only where its neighbour had the same"


def _may_be_its_twin(readings: SelectorReadings, match: MatchedValue) -> bool:
    if not isinstance(match.old_node, Element) or readings.is_confirmed_in(match):
        return False
    before = _showing(match.record.old, match.old_text)
    twins = [element for element in before if _is_twin(element, match.old_node)]
    if not twins or (readings.is_renamed and len(_showing(match.region, match.text)) >= len(before)):
        return False
    own_words = words_of(readings.evidence.name) | _class_words(match.old_node)
    telling_words = own_words.difference(*map(_class_words, twins))
    return not telling_words & words_of(readings.field.selector.source)


def _is_twin(other: Element, own: Element) -> bool:
    """Whether two elements are, or lie alike in, siblings of one tag, as two cells of a row do."""
    if fork(own, other) is None:
        return False
    levels = weights.SURROUNDING_LEVELS
    for one in elements_up(own)[:levels]:
        if any(
            each != one and (each.tag, each.parent) == (one.tag, one.parent)
            for each in elements_up(other)[:levels]
        ):
            return True
    return False


def _class_words(element: Element) -> frozenset[str]:
    return words_of(element.attr("class") or "")


def _cuts_from_a_neighbour(readings: SelectorReadings) -> Iterator[str]:
    """A text that the old record had beside the field is another thing, though it mentions the field's value."""
    if not readings.field.regex:
        return
    unconfirmed = [match for match in readings.agreeing if not readings.is_confirmed_in(match)]
    borrowed = list(filter(None, map(_neighbours_text, unconfirmed)))
    if len(borrowed) > len(readings.agreeing) / 2:
        yield f"would cut it out of {quoted(borrowed[0])}, which stood beside the field before"


def _neighbours_text(match: MatchedValue) -> str | None:
    """The text that now holds the value, if each such text stood apart from the field in the old record."""
    own = match.old_node
    nodes = [place.node for place in match.places if isinstance(place.node, Element | Text)]
    if not isinstance(own, Element) or not nodes or any_whole(match.places):
        return None
    texts = [match.region.view.index.read(element_of(node)).text for node in nodes]
    stood_apart = (any(fork(other, own) for other in _showing(match.record.old, text)) for text in texts)
    return texts[0] if all(stood_apart) else None


def _whole_records(readings: SelectorReadings) -> Iterator[str]:
    """A selector may give the old value where a record has little else, and far more elsewhere."""
    profile = ValueProfile(readings.evidence.old_texts)
    for match in readings.differing:
        if match.swallows_another_field(got := readings.by_match[match]):
            yield f"gives {quoted(search_text(got))}, which holds other fields too"
    for region, got in readings.by_region.items():
        if (text := search_text(got)) and _is_all_of(region, text) and profile.is_too_long(text):
            yield f"gives a whole record, {quoted(text)}"


def _is_all_of(region: PageRegion, text: str) -> bool:
    places = region.places(text, looks_beside=False)
    spans_elements = any(
        isinstance(place.node, Element) and place.node.select_one("* > *") for place in places
    )
    return any_whole(places) and spans_elements
