"""Paths that go by a page's own words: the cell after "ISBN", the list under "Ingredients"."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from wndl_scrapy.learn.css import xpath_string
from wndl_scrapy.learn.rule_text import is_writable
from wndl_scrapy.learn.selectors.page_index import Occurrence, PageIndex, element_of, elements_up, fork, holds
from wndl_scrapy.learn.selectors.paths import HEADINGS, Path, hops, tails
from wndl_scrapy.learn.selectors.steps import steps, tag_step, words_of
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.dom import Element, Node, Text

_LONGEST_LABEL = 40
_NEAR_TEXTS = 3
_TEXTS_TO_A_HEADING = 12
_ROWS_TO_A_HEADING = 3
_LETTER = re.compile(r"[^\W\d_]")
_ORNAMENT = re.compile(r"^\W+|[^\w:：.)?#]+$")
_XPATH_SPACE = re.compile(r"[ \t\r\n]+")
# The last few words, back to a digit or the end of a sentence.
_LAST_WORDS = re.compile(r"(?:[^\W\d_][\w'-]* ){0,2}[^\W\d_][\w'.-]* ?[:：#]?(?=\W*$)")


@dataclass(frozen=True, slots=True)
class Wording:
    """What the examples tell about which words are the template's and which are data."""

    # The words of the field's own name.
    hints: frozenset[str]
    # The examples' values, without white space.
    values: frozenset[str]
    # Whether two examples with different values must agree, which a word of the data would not survive.
    is_confirmed: bool

    def is_data(self, text: str) -> bool:
        text = squash(text).strip(":：")
        return any(text == value or (len(value) > 3 and value in text) for value in self.values)


def labelled(
    target: Element | Text, sighting: Occurrence, context: Node, index: PageIndex, wording: Wording
) -> Iterator[Path]:
    """To a node within the context, by the words next to the value."""
    yield from _by_own_words(target, sighting, context, index, wording)
    if not isinstance(context, Element):
        yield from _by_column(target, wording)
    start, end = index.extents[target][:2]
    before = [node for node in index.texts_before(start, _TEXTS_TO_A_HEADING) if _LETTER.search(node.data)]
    for distance, node in enumerate(before):
        if distance < _NEAR_TEXTS or _is_heading(node):
            yield from _from_label(node, target, context, wording, True, 1.0 * min(distance, _NEAR_TEXTS))
    for node in index.texts_after(end, 1):
        yield from _from_label(node, target, context, wording, False, 2.0)


def _by_own_words(
    target: Element | Text, sighting: Occurrence, context: Node, index: PageIndex, wording: Wording
) -> Iterator[Path]:
    """The label stands in the node itself, as in `<li>Phone: 555 0100</li>`."""
    if sighting.attribute or index.extents[target].start == sighting.start or target == context:
        return
    (node,) = index.texts_before(sighting.start, 1)
    lead = _leading(node.data, sighting.start - index.extents[node].start)
    words = _LAST_WORDS.search(" ".join(lead[-2 * _LONGEST_LABEL :].split()))
    cost = _label_cost(words[0], node, wording) if words else None
    if not words or cost is None:
        return
    label, element = xpath_string(words[0]), element_of(target)
    for step in steps(element, wording.hints)[:3]:
        way = f"//{step.xpath}" if element != context else ""
        if isinstance(target, Text):
            yield Path(None, f"{way}/text()[contains(., {label})]", cost + step.cost, True)
        else:
            yield Path(None, f"{way}[contains(., {label})]", cost + step.cost, True)
            yield Path(None, f"{way}[starts-with(normalize-space(), {label})]", cost + step.cost + 0.1, True)


def _by_column(target: Element | Text, wording: Wording) -> Iterator[Path]:
    """The cell under a heading, wherever another page has that column."""
    cell = element_of(target).closest("td")
    row = cell.closest("tr") if cell else None
    table = row.closest("table") if row else None
    if not (cell and row and table):
        return
    rows = list(itertools.islice(table.iter_elements("tr"), _ROWS_TO_A_HEADING))
    if row not in rows[1:]:
        return
    cells, headings = (each.select(":scope > :is(td, th)") for each in (row, rows[0]))
    if not len(cells) == len(headings) > 1:
        return
    heading = headings[cells.index(cell)]
    texts = [node for node in heading.descendants if isinstance(node, Text) and node.data.strip()]
    if len(texts) != 1 or not (heading.tag == "th" or wording.hints & words_of(heading.text)):
        return
    if (cost := _label_cost(" ".join(heading.text.split()), texts[0], wording)) is None:
        return
    test, doubt = next(_tests(texts[0]))
    label = f"{heading.tag}[{test}]"
    column = f"count(preceding-sibling::*) = count(ancestor::table[1]//{label}/preceding-sibling::*)"
    path = Path(None, f"//{label}/following::tr[{rows.index(row)}]/td[{column}]", cost + doubt + 0.8, True)
    yield from map(path.joined, tails(target, cell, wording.hints))


def _leading(text: str, characters: int) -> str:
    """The start of a text, up to so many characters that are not white space."""
    found = re.match(rf"(?:\s*\S){{0,{characters}}}+", text)
    return found[0] if found else ""


def _from_label(
    node: Text, target: Element | Text, context: Node, wording: Wording, is_after: bool, extra: float
) -> Iterator[Path]:
    cost = _label_cost(" ".join(node.data.split()), node, wording)
    siblings = fork(node, target)
    if cost is None or siblings is None or not holds(context, node):
        return
    cost += extra
    start, end = siblings
    parent = element_of(node)
    if isinstance(start, Text):
        marks = [f"//{tag_step(parent).xpath}/text()" if parent != context else "/text()"]
    else:
        assert isinstance(start, Element)
        marks = [f"//{tag_step(start).xpath}"]
    is_alone = squash(start.text) == squash(node.data)
    own = "" if squash(parent.text) == squash(node.data) else "/text()"
    ways_down = tails(target, end, wording.hints)
    for test, doubt in _tests(node):
        if is_alone:
            label = Path(None, f"{marks[0]}[{test}]", cost + doubt, True)
        else:
            climb = len(elements_up(node, start))
            xpath = f"//{tag_step(parent).xpath}[text()[{test}]]{'/..' * climb}"
            label = Path(None, xpath, cost + doubt + 0.6 + 0.2 * climb, True)
        for hop in hops(start, end, is_after, wording.hints):
            yield from (label.joined(hop).joined(tail) for tail in ways_down)
        if is_after and isinstance(target, Element) and parent != context:
            # Whatever wraps the two, as long as nothing of the kind comes between.
            for step in steps(target, wording.hints)[:3]:
                xpath = f"//{tag_step(parent).xpath}{own}[{test}]/following::{step.xpath}[1]"
                # In a record that lacks the value, it would take the next record's.
                risk = 3.0 if isinstance(context, Element) else 1.2
                yield Path(None, xpath, cost + doubt + step.cost + risk, True)


def _tests(node: Text) -> Iterator[tuple[str, float]]:
    """Predicates for a text node or an element that says just this."""
    written = node.data
    normalized = _XPATH_SPACE.sub(" ", written).strip(" ")
    longest_run = _ORNAMENT.sub("", max(re.split(r"[^\S ]| {2,}", written), key=lambda run: len(run.strip())))
    if normalized == longest_run:
        yield f"normalize-space()={xpath_string(normalized)}", 0.0
    # Headings are often decorated, and are few enough that a part of one is as telling as the whole.
    is_title = element_of(node).tag in ("h2", "h3", "h4")
    yield f"contains(., {xpath_string(longest_run)})", -0.1 if is_title else 0.3
    if (stem := longest_run.rstrip(":： ").removesuffix("s")) != longest_run and stem:
        # "Author:" on one page is "Authors:" on another.
        yield f"starts-with(normalize-space(), {xpath_string(stem)})", 0.5


def _label_cost(text: str, node: Text, wording: Wording) -> float | None:
    """None for a text that is no label."""
    if (
        len(text) > _LONGEST_LABEL
        or not _LETTER.search(text)
        or not is_writable(text)
        or wording.is_data(text)
        # The choice after "Norway" is the same on every page, whichever is chosen.
        or element_of(node).tag == "option"
    ):
        return None
    numbers = any(map(str.isdigit, text)) * (0.3 if wording.is_confirmed else 1.5)
    if wording.hints & words_of(text):
        return 0.3
    if text.endswith((":", "：")) or element_of(node).closest("th, dt, label"):
        return 0.6 + numbers
    parent = element_of(node)
    if _is_heading(node) or parent.tag in ("b", "strong"):
        cost = 1.3
    elif parent.tag in ("a", "li"):
        # The text of a link or an item is more often a neighbouring value than a label.
        cost = 3.5
    else:
        cost = 1.8
    return cost + (1.0 if _is_heading(node) else 2.5) * (not wording.is_confirmed) + 2 * numbers


def _is_heading(node: Text) -> bool:
    return any(element.tag in HEADINGS for element in elements_up(node)[:3])
