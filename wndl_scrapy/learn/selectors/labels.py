"""Paths that go by a page's own words: the cell after "ISBN", the list under "Ingredients".

Any text near a value may be its label. Unlike `heuristics.labels.label_of`, this module does not choose one:
it offers each with a cost, and the examples decide.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from wndl_scrapy.extract.quoting import xpath_string
from wndl_scrapy.heuristics.labels import (
    LONGEST_LABEL,
    column_heading,
    could_be_label,
    ends_with_colon,
    is_marked_as_heading,
)
from wndl_scrapy.language.write import is_writable
from wndl_scrapy.learn.selectors import weights
from wndl_scrapy.learn.selectors.page_index import Occurrence, PageIndex, element_of, elements_up, fork, holds
from wndl_scrapy.learn.selectors.paths import HEADINGS, Path, hops, tails
from wndl_scrapy.learn.selectors.steps import steps, tag_step, words_of
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.dom import Element, Node, Text

# How many texts before a value may be its label, and how many more may be a heading over it.
_NEAR_TEXTS = 3
_TEXTS_TO_A_HEADING = 12
_ROWS_TO_A_HEADING = 3
_LEVELS_TO_A_HEADING = 3
_MOST_STEPS = 3
# A shorter value may be a part of a label by chance.
_SHORTEST_TELLING_VALUE = 4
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
        return any(
            text == value or (len(value) >= _SHORTEST_TELLING_VALUE and value in text)
            for value in self.values
        )


def labelled(
    target: Element | Text, occurrence: Occurrence, context: Node, index: PageIndex, wording: Wording
) -> Iterator[Path]:
    """The paths to a node within the context that go by the words next to the value."""
    yield from _by_own_words(target, occurrence, context, index, wording)
    if not isinstance(context, Element):
        yield from _by_column(target, wording)
        yield from _in_any_markup(target, index, wording)
    start, end = index.extents[target][:2]
    before = [node for node in index.texts_before(start, _TEXTS_TO_A_HEADING) if _LETTER.search(node.data)]
    for distance, node in enumerate(before):
        if distance < _NEAR_TEXTS or is_in_heading(node):
            cost = weights.PER_TEXT_TO_LABEL * min(distance, _NEAR_TEXTS)
            yield from _from_label(node, target, context, wording, cost, is_after=True)
    for node in index.texts_after(end, 1):
        yield from _from_label(node, target, context, wording, weights.LABEL_AFTER_VALUE, is_after=False)


def _by_own_words(
    target: Element | Text, occurrence: Occurrence, context: Node, index: PageIndex, wording: Wording
) -> Iterator[Path]:
    """The label stands in the node itself, as in `<li>Phone: 555 0100</li>`."""
    if occurrence.attribute or index.extents[target].start == occurrence.start or target == context:
        return
    (node,) = index.texts_before(occurrence.start, 1)
    words = _words_before(node.data, occurrence.start - index.extents[node].start)
    label_cost = _label_cost(words, node, wording)
    if label_cost is None:
        return
    label, element = xpath_string(words), element_of(target)
    for step in steps(element, wording.hints)[:_MOST_STEPS]:
        xpath = f"//{step.xpath}" if element != context else ""
        cost = label_cost + step.cost
        if isinstance(target, Text):
            yield _named_path(f"{xpath}/text()[contains(., {label})]", cost)
        else:
            yield _named_path(f"{xpath}[contains(., {label})]", cost)
            cost += weights.OWN_LABEL_AT_START
            yield _named_path(f"{xpath}[starts-with(normalize-space(), {label})]", cost)


def _words_before(text: str, offset: int) -> str:
    """The last few words before an offset in a text. The offset does not count white space."""
    found = re.match(rf"(?:\s*\S){{0,{offset}}}+", text)
    before = found[0] if found else ""
    words = _LAST_WORDS.search(" ".join(before[-2 * LONGEST_LABEL :].split()))
    return words[0] if words else ""


def _by_column(target: Element | Text, wording: Wording) -> Iterator[Path]:
    """The cell under a heading, wherever another page has that column."""
    cell = element_of(target).closest("td")
    heading = column_heading(cell) if cell else None
    if cell is None or heading is None:
        return
    distance, text = _rows_between(heading, cell), _only_text(heading)
    if distance is None or text is None:
        return
    if not is_marked_as_heading(heading) and not wording.hints & words_of(heading.text):
        return
    cost = _label_cost(" ".join(heading.text.split()), text, wording)
    if cost is None:
        return
    test, test_cost = next(_label_tests(text))
    label = f"{heading.tag}[{test}]"
    column = f"count(preceding-sibling::*) = count(ancestor::table[1]//{label}/preceding-sibling::*)"
    xpath = f"//{label}/following::tr[{distance}]/td[{column}]"
    path = _named_path(xpath, cost + test_cost + weights.COLUMN_HEADING)
    yield from map(path.joined, tails(target, cell, wording.hints))


def _rows_between(heading: Element, cell: Element) -> int | None:
    """How far below its heading a cell is. None unless both are in the first rows of a table with columns."""
    table = cell.closest("table")
    if table is None or cell.matches(":only-child"):
        return None
    rows: list[Node | None] = list(itertools.islice(table.iter_elements("tr"), _ROWS_TO_A_HEADING))
    return rows.index(cell.parent) - rows.index(heading.parent) if cell.parent in rows else None


def _only_text(element: Element) -> Text | None:
    texts = [node for node in element.descendants if isinstance(node, Text) and node.data.strip()]
    return texts[0] if len(texts) == 1 else None


def _from_label(
    label: Text, target: Element | Text, context: Node, wording: Wording, place_cost: float, is_after: bool
) -> Iterator[Path]:
    """The paths by way of one label. `is_after` says whether the target follows it."""
    cost = _label_cost(" ".join(label.data.split()), label, wording)
    siblings = fork(label, target)
    if cost is None or siblings is None or not holds(context, label):
        return
    cost += place_cost
    start, end = siblings
    sibling_paths = list(hops(start, end, is_after, wording.hints))
    inner_paths = tails(target, end, wording.hints)
    for test, test_cost in _label_tests(label):
        to_start = _to_label_holder(label, start, context, test, cost + test_cost)
        for hop, tail in itertools.product(sibling_paths, inner_paths):
            yield to_start.joined(hop).joined(tail)
        if is_after and isinstance(target, Element) and element_of(label) != context:
            yield from _following(label, target, context, wording, test, cost + test_cost)


def _in_any_markup(target: Element | Text, index: PageIndex, wording: Wording) -> Iterator[Path]:
    """The path to what follows a label, whether the two are cells, a term and its definition, or parts of a line."""
    before = index.texts_before(index.extents[target].start, 1)
    if not (before and index.has_mixed_labels):
        return
    label = before[0]
    words, siblings = " ".join(label.data.split()), fork(label, target)
    cost = _label_cost(words, label, wording)
    if cost is None or siblings is None or not isinstance(siblings[0], Element):
        return
    bare = xpath_string(words.rstrip(": "))
    holder = f"//*[normalize-space(translate(., ':', ''))={bare}]"
    yield _named_path(
        f"{holder}/following-sibling::node()[self::* or normalize-space()][1]", cost + weights.ANY_MARKUP
    )


def _to_label_holder(label: Text, holder: Node, context: Node, test: str, cost: float) -> Path:
    """The path to `holder`, which is the label or an element around it."""
    parent = element_of(label)
    parent_xpath = f"//{tag_step(parent).xpath}"
    if not isinstance(holder, Element):
        return _named_path(f"{'' if parent == context else parent_xpath}/text()[{test}]", cost)
    if squash(holder.text) == squash(label.data):
        return _named_path(f"//{tag_step(holder).xpath}[{test}]", cost)
    climb = len(elements_up(label, holder))
    cost = cost + weights.LABEL_AMONG_OTHER_TEXT + weights.PER_LEVEL_ABOVE_LABEL * climb
    return _named_path(f"{parent_xpath}[text()[{test}]]{'/..' * climb}", cost)


def _following(
    label: Text, target: Element, context: Node, wording: Wording, test: str, cost: float
) -> Iterator[Path]:
    """The paths to the first element like the target after the label, whatever wraps the two."""
    parent = element_of(label)
    own_text = "" if squash(parent.text) == squash(label.data) else "/text()"
    risk = weights.FOLLOWING_IN_RECORD if isinstance(context, Element) else weights.FOLLOWING_ON_PAGE
    for step in steps(target, wording.hints)[:_MOST_STEPS]:
        xpath = f"//{tag_step(parent).xpath}{own_text}[{test}]/following::{step.xpath}[1]"
        yield _named_path(xpath, cost + step.cost + risk)


def _named_path(xpath: str, cost: float) -> Path:
    return Path(None, xpath, cost, is_named=True)


def _label_tests(label: Text) -> Iterator[tuple[str, float]]:
    """XPath predicates, with their costs, for a text node or an element that says just this."""
    normalized = _XPATH_SPACE.sub(" ", label.data).strip(" ")
    runs = re.split(r"[^\S ]| {2,}", label.data)
    longest_run = _ORNAMENT.sub("", max(runs, key=lambda run: len(run.strip())))
    if normalized == longest_run:
        yield f"normalize-space()={xpath_string(normalized)}", 0.0
    is_heading = element_of(label).tag in ("h2", "h3", "h4")
    cost = weights.PART_OF_HEADING if is_heading else weights.PART_OF_LABEL
    yield f"contains(., {xpath_string(longest_run)})", cost
    # "Author:" on one page is "Authors:" on another.
    stem = longest_run.rstrip(":： ").removesuffix("s")
    if stem and stem != longest_run:
        yield f"starts-with(normalize-space(), {xpath_string(stem)})", weights.STEM_OF_LABEL


def _label_cost(text: str, node: Text, wording: Wording) -> float | None:
    """What it costs to rely on a text of this node as a label. None if it cannot be one."""
    if not could_be_label(text) or not is_writable(text) or wording.is_data(text):
        return None
    parent = element_of(node)
    if parent.tag == "option":
        # The choice after "Norway" is the same on every page, whichever is chosen.
        return None
    if wording.hints & words_of(text):
        return weights.LABEL_LIKE_FIELD_NAME
    digits_cost = _digits_cost(text, wording)
    if ends_with_colon(text) or parent.closest("th, dt, label"):
        return weights.MARKED_LABEL + digits_cost
    return _unmarked_label_cost(node, wording) + weights.UNMARKED_DIGITS_FACTOR * digits_cost


def _digits_cost(text: str, wording: Wording) -> float:
    if not any(map(str.isdigit, text)):
        return 0.0
    return weights.DIGITS_IN_CONFIRMED_LABEL if wording.is_confirmed else weights.DIGITS_IN_UNCONFIRMED_LABEL


def _unmarked_label_cost(node: Text, wording: Wording) -> float:
    tag, is_heading = element_of(node).tag, is_in_heading(node)
    if is_heading or tag in ("b", "strong"):
        cost = weights.EMPHASISED_LABEL
    elif tag in ("a", "li"):
        cost = weights.LINK_OR_ITEM_LABEL
    else:
        cost = weights.PLAIN_LABEL
    if not wording.is_confirmed:
        cost += weights.UNCONFIRMED_HEADING if is_heading else weights.UNCONFIRMED_LABEL
    return cost


def is_in_heading(node: Node) -> bool:
    return any(element.tag in HEADINGS for element in elements_up(node)[:_LEVELS_TO_A_HEADING])
