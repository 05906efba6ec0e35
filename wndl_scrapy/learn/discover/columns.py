"""Splitting records into columns, level by level.

The `runs` of the records' siblings are aligned, then the children of each column, and so on down to links
and lines of text. The last level, which splits one text at its labels and separators, is in `texts`.
"""

from __future__ import annotations

import statistics
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from wndl_scrapy.heuristics.column_words import name_in_class, says_highlight
from wndl_scrapy.heuristics.value_types import is_amount
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.align import align
from wndl_scrapy.learn.discover.cents import cents_in
from wndl_scrapy.learn.discover.outline import HEADINGS, TEXT, Outline, Part, has_letters
from wndl_scrapy.learn.discover.runs import Level, Run, RunSplitter, token_similarity

# An element with more children than this is a text or a list of its own, and stays in one column.
_WIDEST = 80
_DEEPEST = 60
_NO_DATA = frozenset({"select", "textarea", "script", "style", "svg", "noscript"})
_DECORATION = frozenset({TEXT, "b", "strong", "i", "em", "u", "font", "nobr", "span"})


@dataclass(frozen=True, slots=True)
class AlignedColumn:
    # For each record, the nodes that it has in this column, or None.
    runs: list[Run | None]
    # The value is this attribute of the run's element, and not its text.
    attribute: str | None = None
    # Each element of the run is one item of the value.
    is_list: bool = False
    # The heading of its cells, where their positions in the rows do not tell it.
    heading: str = ""

    @property
    def is_address(self) -> bool:
        return self.attribute not in (None, "title")

    @property
    def is_plain_text(self) -> bool:
        return not self.attribute and not self.is_list

    @property
    def present(self) -> list[Run]:
        return [run for run in self.runs if run]

    @property
    def first_part(self) -> Part:
        """Where the column begins in the first record that has it."""
        return next(filter(None, self.runs))[0]

    def excludes(self, other: AlignedColumn) -> bool:
        return _exclude_each_other([self, other])

    def merged(self, other: AlignedColumn) -> AlignedColumn:
        return replace(self, runs=[own or theirs for own, theirs in zip(self.runs, other.runs, strict=True)])


def aligned_columns(records: Level, outline: Outline) -> list[AlignedColumn]:
    """In page order.

    A wrapper in some records puts a value at another depth, where alignment cannot match it. So columns with
    the same tag and classes are merged afterwards, if no record has both.
    """
    columns: list[AlignedColumn] = []
    indexes_by_name: dict[Hashable, list[int]] = {}
    for column in _split(records, outline, 0):
        name = _markup_name(column)
        indexes = indexes_by_name.setdefault(name, []) if name else []
        index = next((n for n in indexes if _can_merge(columns[n], column)), None)
        if index is None:
            indexes.append(len(columns))
            columns.append(column)
        else:
            columns[index] = columns[index].merged(column)
    return columns


def _markup_name(column: AlignedColumn) -> Hashable:
    """What identifies the column at any depth, or None if its markup is too common for that."""
    part = column.first_part
    if part.tag == "img":
        return part.tag, part.names
    if part.names or part.classes or _is_in_a_heading(part):
        return column.attribute, column.is_list, part.tag, part.names or part.classes, part.is_former
    return None


def _can_merge(a: AlignedColumn, b: AlignedColumn) -> bool:
    """Two with one path may be different values that look alike, unless their markup says what they are."""
    one, other = a.first_part, b.first_part
    is_named = _is_in_a_heading(one) or any(map(name_in_class, one.names))
    return (one.path != other.path or is_named) and a.excludes(b)


def _is_in_a_heading(part: Part) -> bool:
    return part.tag in HEADINGS or (part.parent is not None and part.parent.tag in HEADINGS)


def _exclude_each_other(columns: Sequence[AlignedColumn]) -> bool:
    """Whether no record has more than one of the columns."""
    by_record = zip(*(column.runs for column in columns), strict=True)
    return all(sum(map(bool, runs)) <= 1 for runs in by_record)


def _split(level: Level, outline: Outline, depth: int) -> Iterator[AlignedColumn]:
    splitter = RunSplitter(level, outline)
    records = [splitter.runs(siblings)[:_WIDEST] for siblings in level]
    strings = [tuple(map(splitter.token, runs)) for runs in records]
    for positions in align(strings, token_similarity):
        column = AlignedColumn(
            [None if n is None else runs[n] for runs, n in zip(records, positions, strict=True)]
        )
        if splitter.is_item(column.first_part):
            yield replace(column, is_list=True)
        elif _has_single_elements(column):
            yield from split_elements(column, outline, depth)
        else:
            yield column


def _has_single_elements(column: AlignedColumn) -> bool:
    tag = column.first_part.tag
    return tag != TEXT and all(len(run) == 1 and run[0].tag == tag for run in column.present)


def split_elements(column: AlignedColumn, outline: Outline, depth: int) -> Iterator[AlignedColumn]:
    """The columns within a column that has one element from each record."""
    elements = [run[0] for run in column.present]
    if elements[0].tag in _NO_DATA:
        return
    if elements[0].tag == "img":
        yield AlignedColumn(column.runs, "src")
        return
    if _are_prices_with_cents(elements, outline):
        yield column
    else:
        yield from _split_contents(column, elements, outline, depth)
    if any(element.is_link for element in elements):
        yield AlignedColumn(column.runs, "href")


def _split_contents(
    column: AlignedColumn, elements: list[Part], outline: Outline, depth: int
) -> list[AlignedColumn]:
    children = [run[0].children if run else [] for run in column.runs]
    if depth > _DEEPEST or max(map(len, children)) > _WIDEST:
        return [_whole_text(column, elements, outline)]
    inner = list(_split(children, outline, depth + 1))
    texts = [each for each in inner if not each.is_address]
    if not _is_one_value(elements, texts, outline):
        return inner
    addresses = [each for each in inner if each.is_address]
    return [_whole_text(column, elements, outline), *addresses]


def _are_prices_with_cents(elements: list[Part], outline: Outline) -> bool:
    """Whether they are the innermost elements that hold the whole price."""
    found = [element for element in elements if cents_in(element, outline)]
    return 2 * len(found) > len(elements) and not any(cents_in(child, outline) for child in found[0].children)


def _whole_text(column: AlignedColumn, elements: list[Part], outline: Outline) -> AlignedColumn:
    return AlignedColumn(column.runs, "title" if _is_cut_short(elements, outline) else None)


def _is_one_value(elements: list[Part], texts: list[AlignedColumn], outline: Outline) -> bool:
    """Whether the elements' whole text is the value, rather than the columns of text in them."""
    if not texts or not all(column.is_plain_text for column in texts):
        return False
    if len(texts) == 1:
        # An element is easier to select than the text in it, and a link than its decoration.
        return all(run[0].parent in elements and _is_bare_text(run) for run in texts[0].present)
    return (
        _are_paragraphs(elements)
        or _is_decorated_line(elements, outline)
        or _are_alternatives(texts)
        or _are_sentences(elements, texts)
    )


def _are_paragraphs(elements: list[Part]) -> bool:
    """Whether each holds a text of plain paragraphs, whose number differs from record to record."""
    contents = list(filter(None, map(_content_of, elements)))
    are_plain = all(child.tag == "p" and not child.classes for own in contents for child in own)
    if not are_plain or len(set(map(len, contents))) < 2:
        return False
    return statistics.median(len(own[0].node.text) for own in contents) > weights.LONGEST_PLAIN_TEXT


def _content_of(element: Part) -> list[Part]:
    return [child for child in element.children if child.has_content]


def _is_bare_text(run: Run) -> bool:
    return len(run) > 1 or (run[0].tag in _DECORATION and not run[0].classes)


def _is_decorated_line(elements: list[Part], outline: Outline) -> bool:
    """Whether each is a sum with its currency sign set apart, or a title with some words marked."""
    inner = []
    for element in elements:
        inner += outline.parts[element.start + 1 : element.end]
    if any(part.is_block or part.is_link for part in inner):
        return False
    if all(is_amount(element.node.text) for element in elements):
        return True
    return _is_title(elements) and _only_mark_words(inner)


def _only_mark_words(inner: list[Part]) -> bool:
    """Whether each named element is a highlight, or stands in the middle of some title. A badge does neither."""
    named = [part for part in inner if part.first_text and part.names]
    amid_words = {part.names[0] for part in named if _is_amid_words(part)}
    return all(part.names[0] in amid_words or any(map(says_highlight, part.names)) for part in named)


def _is_amid_words(part: Part) -> bool:
    siblings = part.parent.children if part.parent else []
    is_inside = 0 < part.index < len(siblings) - 1
    return is_inside and all(has_letters(siblings[part.index + step].text) for step in (-1, 1))


def _are_sentences(elements: list[Part], texts: list[AlignedColumn]) -> bool:
    """Whether they are paragraphs of their own text, in which a few have a link or a mark."""
    if elements[0].tag != "p" or not all(map(_has_own_text, elements)):
        return False
    fullest, *others = sorted(texts, key=lambda column: -len(column.present))
    firsts = [column.first_part for column in others]
    are_marks = not any(part.is_block or part.label or any(map(name_in_class, part.names)) for part in firsts)
    return fullest.first_part.tag == TEXT and are_marks and 2 * len(others[0].present) < len(elements)


def _is_title(elements: list[Part]) -> bool:
    """Whether they are links or headings, and some have text of their own."""
    if not elements[0].is_link and elements[0].tag not in HEADINGS:
        return False
    return any(map(_has_own_text, elements))


def _has_own_text(element: Part) -> bool:
    return any(any(map(str.isalnum, child.text)) for child in element.children)


def _are_alternatives(texts: list[AlignedColumn]) -> bool:
    """Whether the columns are one value in varying markup, such as a title that is sometimes a link."""
    classes = {column.first_part.classes for column in texts} - {()}
    return len(classes) < 2 and _exclude_each_other(texts)


def _is_cut_short(elements: list[Part], outline: Outline) -> bool:
    """Whether the texts are only the beginnings of the elements' `title` attributes."""
    pairs = [(outline.text_of(element), " ".join(element.attr("title").split())) for element in elements]
    is_any_cut = any(text.endswith(("...", "…")) and text != title for text, title in pairs)
    return is_any_cut and all(title.startswith(text.rstrip(".… ")) for text, title in pairs)
