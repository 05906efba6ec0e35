"""Grouping one level of the records' siblings into runs, each of which is one value, and comparing runs.

Most runs are one element or one text. A longer one is prose with its marked words, or the items of a list.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

from wndl_scrapy.heuristics.column_words import name_in_class
from wndl_scrapy.heuristics.labels import TERM_TAGS
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part, has_letters

Run: TypeAlias = tuple[Part, ...]
# For each record, its siblings at one level.
Level: TypeAlias = Sequence[Sequence[Part]]
# Elements of one kind have the same tag and classes, and all or none of them hold a link.
_Kind: TypeAlias = tuple[str, bool, tuple[str, ...]]

# These are items of a list even where other elements would be taken for optional values.
_ITEM_TAGS = ("a", "li")
_NEVER_ITEMS = ("td", "th", "tr", "font")
_ITEM_PARTS_INSPECTED = 12
# How many siblings away from a line break its lines may begin.
_NEAR_A_BREAK = 2
_FEWEST_HIGHLIGHTS = 3


class RunToken(NamedTuple):
    """What alignment knows of a run."""

    tag: str
    classes: tuple[str, ...]
    # The label that it begins with.
    label: str
    # Its first text, if the page has that more than once.
    repeated_text: str
    has_link: bool
    has_letters: bool
    is_former: bool = False


def token_similarity(a: RunToken, b: RunToken) -> float:
    """0 for runs that cannot be in one column."""
    if a.tag != b.tag or _conflict(a, b):
        return 0
    if a.tag == "br":
        return weights.TWO_LINE_BREAKS
    score = weights.SAME_TAG
    if a.classes == b.classes:
        score += weights.SAME_CLASSES
    if a.has_link == b.has_link:
        score += weights.SAME_LINKING
    if a.has_letters == b.has_letters:
        score += weights.SAME_KIND_OF_TEXT
    return score + _text_similarity(a, b)


def _conflict(a: RunToken, b: RunToken) -> bool:
    """Whether their labels or their classes say that they are different things."""
    if a.label and b.label and a.label != b.label:
        return True
    if a.is_former != b.is_former and a.tag not in ("td", "th"):
        return True
    # A cell's place in its row says more than its class.
    if not a.classes or not b.classes or a.tag in ("td", "th"):
        return False
    return set(a.classes).isdisjoint(b.classes)


def _text_similarity(a: RunToken, b: RunToken) -> float:
    score = weights.SAME_LABEL if a.label and a.label == b.label else 0.0
    if a.repeated_text and a.repeated_text == b.repeated_text:
        score += weights.SAME_TEXT
    return score


class RunSplitter:
    """Learns from all the records which elements of a level have no fixed place, and so join a run."""

    def __init__(self, level: Level, outline: Outline) -> None:
        self._outline = outline
        self._prose_kinds = _highlight_kinds(level) | _kinds_amid_words(level)
        # Classes tell siblings apart. With no sibling of its tag, an element's class may only be its state.
        self._repeated_tags = _repeated_tags(level)
        self._item_kinds = self._find_item_kinds(level)
        # Where the lines of a text differ in number, a position among them means nothing.
        break_counts = {sum(map(self._breaks_prose, siblings)) for siblings in level if siblings}
        self._joins_lines = len(break_counts) > 1

    def runs(self, siblings: Sequence[Part]) -> list[Run]:
        runs: list[list[Part]] = []
        for part in siblings:
            if self._is_blank(part) or (len(siblings) > 1 and _is_out_of_sight(part)):
                continue
            if runs and self._continues(runs[-1][0], part):
                runs[-1].append(part)
            else:
                runs.append([part])
        return list(map(tuple, runs))

    def token(self, run: Run) -> RunToken:
        first = run[0]
        text = first.first_text.text if first.first_text else ""
        repeated_text = text if self._outline.text_counts[text] > 1 else ""
        label = ""
        if first.tag in TERM_TAGS and repeated_text:
            label = text
        elif first.first_text and self._repeated_tags:
            label = first.first_text.label
        if self._is_prose(first):
            return RunToken(TEXT, (), label, repeated_text, False, has_letters(text))
        classes = (*first.classes, *first.names) if first.tag in self._repeated_tags else ()
        is_former = first.end - first.start < _ITEM_PARTS_INSPECTED and first.is_former
        return RunToken(
            first.tag, classes, label, repeated_text, bool(first.first_link), has_letters(text), is_former
        )

    def is_item(self, part: Part) -> bool:
        """Whether it is one of a varying number of like values, such as tags."""
        return _kind(part) in self._item_kinds

    def _is_blank(self, part: Part) -> bool:
        """Line breaks and empty cells are kept, as they hold the other parts in place."""
        if part.tag in ("br", "td") or part.has_content:
            return False
        return not self._outline.weight(part.start, part.end)

    def _continues(self, first: Part, part: Part) -> bool:
        """Whether the part belongs to the run that begins with `first`."""
        if self.is_item(first):
            return _kind(part) == _kind(first) or _is_punctuation(part)
        if not self._is_prose(first):
            return False
        return self._is_prose(part) or (self._joins_lines and self._breaks_prose(part))

    def _is_prose(self, part: Part) -> bool:
        if part.text:
            return True
        if _kind(part) not in self._prose_kinds or self.is_item(part) or part.is_label or part.is_block:
            return False
        if "badge" in map(name_in_class, part.classes):
            return False
        # A link that opens a line is a title, whatever other links do.
        return not part.first_link or has_letters(_text_beside(part, -1))

    def _breaks_prose(self, part: Part) -> bool:
        """Whether it is a `br` between two lines of one text."""
        if part.tag != "br" or not part.parent:
            return False
        siblings, index = part.parent.children, part.index
        before = _first_visible(reversed(siblings[max(0, index - _NEAR_A_BREAK) : index]))
        after = _first_visible(siblings[index + 1 : index + 1 + _NEAR_A_BREAK])
        if before is None or after is None:
            return False
        return self._is_prose(before) and self._is_prose(after) and not after.label

    def _find_item_kinds(self, level: Level) -> set[_Kind]:
        """The kinds of element that stand in a row, in numbers that differ from record to record."""
        lengths: defaultdict[_Kind, set[int]] = defaultdict(set)
        for siblings in level:
            for kind, length in self._longest_rows(siblings).items():
                if length:
                    lengths[kind].add(length)
        # Two lengths may be one value and an optional one, so most tags need three.
        return {kind for kind in lengths if len(lengths[kind]) >= (2 if kind[0] in _ITEM_TAGS else 3)}

    def _longest_rows(self, siblings: Sequence[Part]) -> Counter[_Kind]:
        """For each kind, the most bare values of that kind that follow each other."""
        longest: Counter[_Kind] = Counter()
        for kind, row in groupby(filter(_interrupts_a_list, siblings), _kind):
            longest[kind] = max(longest[kind], sum(map(self._is_bare_value, row)))
        return longest

    def _is_bare_value(self, part: Part) -> bool:
        """Whether the element holds one text with no label, as a tag or an author's name does."""
        if part.text or part.tag in _NEVER_ITEMS or not (part.tag in _ITEM_TAGS or part.classes):
            return False
        inner = self._outline.parts[part.start : min(part.end, part.start + _ITEM_PARTS_INSPECTED)]
        texts = [each.text for each in inner if each.text]
        return len(texts) == 1 and ": " not in texts[0]


def _is_out_of_sight(part: Part) -> bool:
    """A folded panel of labelled values is only a click away."""
    return part.is_hidden and part.element.select_one("dt, th") is None


def _repeated_tags(level: Level) -> set[str]:
    """The tags that some record has twice."""
    repeated: set[str] = set()
    for siblings in level:
        counts = Counter(part.tag for part in siblings)
        repeated.update(tag for tag, count in counts.items() if count > 1)
    return repeated


def _inline_elements(level: Level) -> Iterable[Part]:
    for siblings in level:
        for part in siblings:
            if part.first_text and not (part.text or part.is_block or part.is_label):
                yield part


def _highlight_kinds(level: Level) -> set[_Kind]:
    """The kinds of emphasis that mark the same word again and again, as a search marks its terms."""
    marked: defaultdict[_Kind, Counter[str]] = defaultdict(Counter)
    for part in _inline_elements(level):
        if part.is_emphasis and part.first_text and not part.first_link and not part.classes:
            marked[_kind(part)][part.first_text.text.lower()] += 1
    kinds = set()
    for kind, words in marked.items():
        if max(words.values()) >= max(_FEWEST_HIGHLIGHTS, words.total() / 2):
            kinds.add(kind)
    return kinds


def _kinds_amid_words(level: Level) -> set[_Kind]:
    """The kinds of element that stand among changing words. The link in `by <a>` follows a fixed one."""
    contexts: defaultdict[_Kind, list[tuple[str, str]]] = defaultdict(list)
    for part in _inline_elements(level):
        contexts[_kind(part)].append((_word_before(part), _word_after(part)))
    record_count = sum(map(bool, level))
    return {kind for kind, pairs in contexts.items() if _are_changing(pairs, record_count)}


def _are_changing(contexts: Sequence[tuple[str, str]], record_count: int) -> bool:
    """`contexts` are the words before and after each element of one kind."""
    # A name in bold that opens each record's line is a value of its own.
    if len(contexts) == record_count and not any(before for before, _ in contexts):
        return False
    counts: Counter[str] = Counter()
    for context in contexts:
        counts.update(filter(None, context))
    changing = {word for word, count in counts.items() if count < max(2, len(contexts) / 2)}
    amid_count = sum(not changing.isdisjoint(context) for context in contexts)
    return amid_count >= weights.AMID_WORDS_SHARE * len(contexts)


def _word_before(part: Part) -> str:
    """The word before an element, if the element seems to go on with its sentence."""
    word = _text_beside(part, -1).rpartition(" ")[2]
    ends_a_clause = word.endswith((",", ".")) and has_letters(word)
    return word if word[-1:].isalpha() or (ends_a_clause and part.is_emphasis) else ""


def _word_after(part: Part) -> str:
    """The word after an element, if it seems to go on with the element's sentence."""
    word = _text_beside(part, 1).partition(" ")[0]
    if not word[:1].isalpha() or part.first_link:
        return ""
    return word if part.is_emphasis or word.islower() else ""


def _kind(part: Part) -> _Kind:
    return part.tag, part.first_link is not None, part.classes


def _is_punctuation(part: Part) -> bool:
    return bool(part.text) and not has_letters(part.text)


def _interrupts_a_list(part: Part) -> bool:
    """Commas and empty inline elements may stand between a list's items."""
    return part.is_block or part.tag == "img" or (part.first_text is not None and not _is_punctuation(part))


def _first_visible(parts: Iterable[Part]) -> Part | None:
    return next((part for part in parts if part.has_content or part.is_block), None)


def _text_beside(part: Part, step: int) -> str:
    siblings = part.parent.children if part.parent else []
    index = part.index + step
    return siblings[index].text if 0 <= index < len(siblings) else ""
