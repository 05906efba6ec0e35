"""Splitting records into columns, level by level.

The records' siblings are aligned, then the children of each slot, and so on down to links and lines of
text. The last level, which splits one text at its labels and separators, is in `texts`.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple, TypeAlias

from wndl_scrapy.learn.discover.align import align
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part

# Siblings that make one value: an element, or a text along with the emphasis in it.
Run: TypeAlias = tuple[Part, ...]
_Kind: TypeAlias = tuple[str, ...]

# An element with more children than this is a text or a list of its own, and stays in one column.
_WIDEST = 80
_DEEPEST = 60
_NO_DATA = frozenset({"button", "select", "textarea", "script", "style", "svg", "noscript"})
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_DECORATION = frozenset({TEXT, "b", "strong", "i", "em", "u", "font", "nobr", "span"})
_AMOUNT = re.compile(r"\s*(?:[$£€¥₹]\s*\d[\d,.]*|\d[\d,.]*\s*[$£€¥₹%])\s*")
# Where pages that load their pictures late keep the address.
_PICTURE_SOURCES = ("data-src", "data-original", "data-lazy-src", "src")


@dataclass(frozen=True, slots=True)
class ColumnValues:
    """For each record, what it has in one column, or None."""

    runs: list[Run | None]
    # The value is this attribute of the run's element, and not its text.
    attribute: str | None = None
    # Each element of the run is one item of the value.
    is_list: bool = False

    @property
    def is_address(self) -> bool:
        return self.attribute not in (None, "title")

    @property
    def present(self) -> list[Run]:
        return [run for run in self.runs if run]


class _Token(NamedTuple):
    tag: str
    classes: tuple[str, ...] = ()
    # The label that it begins with, or all of its text if the page repeats that.
    label: str = ""
    wording: str = ""
    has_link: bool = False
    has_words: bool = False


def _likeness(a: _Token, b: _Token) -> float:
    if a.tag != b.tag or (a.label and b.label and a.label != b.label):
        return 0
    is_cell = a.tag in ("td", "th")
    if a.classes and b.classes and not is_cell and not set(a.classes) & set(b.classes):
        return 0
    if a.tag == "br":
        return 0.75
    same = (a.classes == b.classes) + (a.has_link == b.has_link) + (a.has_words == b.has_words) / 2
    return 1 + same + 2 * bool(a.label and b.label) + bool(a.wording and a.wording == b.wording)


def slots(records: Sequence[Sequence[Part]], outline: Outline) -> list[ColumnValues]:
    """In page order."""
    found: list[ColumnValues] = []
    by_name: dict[Hashable, list[int]] = {}
    for slot in _split(records, outline, 0):
        # A wrapper in some records puts the same value at another depth, where alignment cannot see it.
        part = slot.present[0][0]
        is_named = part.classes or (part.parent and part.parent.tag in HEADINGS)
        namesakes = (
            by_name.setdefault((slot.attribute, slot.is_list, part.tag, part.classes), []) if is_named else []
        )
        for n in namesakes:
            other = found[n]
            if other.present[0][0].path != part.path and not any(
                map(all, zip(other.runs, slot.runs, strict=True))
            ):
                found[n] = replace(other, runs=[a or b for a, b in zip(other.runs, slot.runs, strict=True)])
                break
        else:
            namesakes.append(len(found))
            found.append(slot)
    return found


def _split(rows: Sequence[Sequence[Part]], outline: Outline, depth: int) -> Iterator[ColumnValues]:
    """`rows` has some siblings from each record."""
    level = _Level(rows, outline)
    runs = [level.runs(row)[:_WIDEST] for row in rows]
    for positions in align([tuple(map(level.token, row)) for row in runs], _likeness):
        slot = ColumnValues([None if n is None else row[n] for row, n in zip(runs, positions, strict=True)])
        first = slot.present[0][0]
        if level.is_item(first):
            yield ColumnValues(slot.runs, is_list=True)
        elif all(len(run) == 1 and run[0].tag == first.tag != TEXT for run in slot.present):
            yield from _open(slot, outline, depth)
        else:
            yield slot


def _open(slot: ColumnValues, outline: Outline, depth: int) -> Iterator[ColumnValues]:
    """The slots within a slot of elements."""
    elements = [run[0] for run in slot.present]
    if elements[0].tag in _NO_DATA:
        return
    if elements[0].tag == "img":
        sources = {name: {element.attr(name) for element in elements} for name in _PICTURE_SOURCES}
        yield ColumnValues(slot.runs, max(sources, key=lambda name: len(sources[name] - {""})))
        return
    rows = [run[0].children if run else [] for run in slot.runs]
    is_whole = depth > _DEEPEST or max(map(len, rows)) > _WIDEST
    inner = [] if is_whole else list(_split(rows, outline, depth + 1))
    texts = [each for each in inner if not each.is_address]
    if is_whole or (texts and _reads_as_one(elements, texts, outline)):
        yield ColumnValues(slot.runs, "title" if _is_cut_short(elements, outline) else None)
        inner = [each for each in inner if each.is_address]
    yield from inner
    if any(element.is_link for element in elements):
        yield ColumnValues(slot.runs, "href")


def _reads_as_one(elements: list[Part], texts: list[ColumnValues], outline: Outline) -> bool:
    """Whether the elements' own text is the value, rather than those of the slots in them."""
    if any(slot.is_list or slot.attribute for slot in texts):
        return False
    if len(texts) == 1:
        # An element is easier to select than the text in it, and a link than its decoration.
        return all(
            run[0].parent in elements and (len(run) > 1 or (run[0].tag in _DECORATION and not run[0].classes))
            for run in texts[0].present
        )
    inner = [part for element in elements for part in outline.parts[element.start + 1 : element.end]]
    if any(part.is_block or part.is_link for part in inner):
        return _are_alternatives(texts)
    # A sum with its currency sign set apart, or a title with some words marked.
    if all(_AMOUNT.fullmatch(element.node.text) for element in elements):
        return True
    is_title = elements[0].is_link or elements[0].tag in HEADINGS
    is_marked = any(child.text for e in elements for child in e.children) and not any(
        p.classes for p in inner
    )
    return (is_title and is_marked) or _are_alternatives(texts)


def _are_alternatives(texts: list[ColumnValues]) -> bool:
    """Whether the slots are one value, marked now this way and now that, as a title that may be a link."""
    if any(sum(map(bool, runs)) > 1 for runs in zip(*(slot.runs for slot in texts), strict=True)):
        return False
    return len({slot.present[0][0].classes for slot in texts} - {()}) < 2


def _is_cut_short(elements: list[Part], outline: Outline) -> bool:
    """Whether the texts are only the beginnings of the elements' `title` attributes."""
    pairs = [(outline.text_of(element), " ".join(element.attr("title").split())) for element in elements]
    is_any_cut = any(text.endswith(("...", "…")) and text != title for text, title in pairs)
    return is_any_cut and all(title.startswith(text.rstrip(".… ")) for text, title in pairs)


class _Level:
    """One level of the records as tokens. Elements with no fixed place in it join a run."""

    def __init__(self, rows: Sequence[Sequence[Part]], outline: Outline) -> None:
        self._outline = outline
        self._prose = _marked_words(rows)
        # Classes tell siblings apart. With no sibling of its tag, an element's class may be its state.
        tallies = [Counter(part.tag for part in row) for row in rows]
        self._crowded = {tag for tally in tallies for tag, count in tally.items() if count > 1}
        streaks: defaultdict[_Kind, set[int]] = defaultdict(set)
        for row in rows:
            shown = [
                p
                for p in row
                if p.is_block or p.tag == "img" or (p.first_text and (not p.text or _has_words(p.text)))
            ]
            longest: Counter[_Kind] = Counter()
            for kind, group in groupby(shown, _kind):
                longest[kind] = max(longest[kind], sum(map(self._is_bare_value, group)))
            for kind, length in longest.items():
                streaks[kind].add(length)
        # Two lengths may be an optional value. Links and list items are lists even so.
        self._items = {
            kind
            for kind, lengths in streaks.items()
            if len(lengths - {0}) > (1 if kind[0] in ("a", "li") else 2)
        }
        # Where the lines of a text differ in number, a place among them means nothing.
        self._joins_lines = len({sum(map(self._breaks_prose, row)) for row in rows if row}) > 1

    def runs(self, row: Sequence[Part]) -> list[Run]:
        runs: list[list[Part]] = []
        for part in row:
            if not (
                part.tag in ("br", "td") or part.has_content or self._outline.weight(part.start, part.end)
            ):
                continue
            if part.is_hidden and len(row) > 1:
                continue
            first = runs[-1][0] if runs else None
            if first and self.is_item(first):
                joins = _kind(part) == _kind(first) or (bool(part.text) and not _has_words(part.text))
            else:
                is_break = self._joins_lines and self._breaks_prose(part)
                joins = bool(first and self._is_prose(first) and (is_break or self._is_prose(part)))
            if joins:
                runs[-1].append(part)
            else:
                runs.append([part])
        return list(map(tuple, runs))

    def token(self, run: Run) -> _Token:
        first = run[0]
        text = first.first_text.text if first.first_text else ""
        is_term = first.tag in ("dt", "th") and self._outline.text_counts[text] > 1
        label = text if is_term else first.first_text.label if first.first_text and self._crowded else ""
        wording = text if self._outline.text_counts[text] > 1 else ""
        if self._is_prose(first):
            return _Token(TEXT, (), label, wording, False, _has_words(text))
        classes = first.classes if first.tag in self._crowded else ()
        return _Token(first.tag, classes, label, wording, bool(first.first_link), _has_words(text))

    def is_item(self, part: Part) -> bool:
        return _kind(part) in self._items

    def _is_prose(self, part: Part) -> bool:
        if part.text:
            return True
        if _kind(part) not in self._prose or self.is_item(part) or part.is_label or part.is_block:
            return False
        # A link that opens a line is a title, whatever other links do.
        return not part.first_link or _has_words(_text_beside(part, -1))

    def _breaks_prose(self, part: Part) -> bool:
        if part.tag != "br" or not part.parent:
            return False
        siblings = part.parent.children
        before = [p for p in siblings[max(0, part.index - 2) : part.index] if p.has_content or p.is_block][
            -1:
        ]
        after = [p for p in siblings[part.index + 1 : part.index + 3] if p.has_content or p.is_block][:1]
        if not (before and after and all(map(self._is_prose, before + after))):
            return False
        return not after[0].label

    def _is_bare_value(self, part: Part) -> bool:
        """As a tag or an author is."""
        if (
            part.text
            or part.tag in ("td", "th", "tr", "font")
            or not (part.tag in ("a", "li") or part.classes)
        ):
            return False
        texts = [p.text for p in self._outline.parts[part.start : min(part.end, part.start + 12)] if p.text]
        return len(texts) == 1 and ": " not in texts[0]


def _marked_words(rows: Sequence[Sequence[Part]]) -> set[_Kind]:
    """The kinds of element that stand amid changing words, as a search's terms do. `by <a>` is no such."""
    contexts: defaultdict[_Kind, list[tuple[str, str]]] = defaultdict(list)
    marked: defaultdict[_Kind, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for part in row:
            if part.first_text and not (part.text or part.is_block or part.is_label):
                before, after = (
                    _text_beside(part, -1).rpartition(" ")[2],
                    _text_beside(part, 1).partition(" ")[0],
                )
                is_amid = before[-1:].isalpha() or (
                    before[-1:] in tuple(",.") and part.is_emphasis and _has_words(before)
                )
                continues = (
                    after[:1].isalpha() and not part.first_link and (part.is_emphasis or after.islower())
                )
                contexts[_kind(part)].append((before * is_amid, after * continues))
                if part.is_emphasis and not part.first_link and not part.classes:
                    marked[_kind(part)][part.first_text.text.lower()] += 1
    # The same word marked again and again is no value.
    kinds = {kind for kind, words in marked.items() if max(words.values()) >= max(3, words.total() / 2)}
    for kind, pairs in contexts.items():
        counts = Counter(word for pair in pairs for word in pair)
        is_fixed = {word: not word or count >= max(2, len(pairs) / 2) for word, count in counts.items()}
        # A name in bold that opens each line is a value of its own.
        opens_each = len(pairs) == sum(map(bool, rows)) and not any(before for before, _ in pairs)
        if not opens_each and 4 * sum(not (is_fixed[a] and is_fixed[b]) for a, b in pairs) >= len(pairs):
            kinds.add(kind)
    return kinds


def _kind(part: Part) -> _Kind:
    return part.tag, "link" * bool(part.first_link), *part.classes


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def _text_beside(part: Part, step: int) -> str:
    siblings = part.parent.children if part.parent else []
    index = part.index + step
    return siblings[index].text if 0 <= index < len(siblings) else ""
