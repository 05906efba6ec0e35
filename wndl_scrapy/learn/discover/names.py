"""Names for columns: the page's own word for a value if it has one, else what the value looks like."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from wndl_scrapy.learn.discover.columns import HEADINGS, ColumnValues
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_a-zA-Z]+")
_LONGEST_NAME = 30
# A class is taken for a name only if it is about data. Most are about looks.
_DATA_WORDS = frozenset(
    "abstract address age amount area artist author availability badge bathrooms baths bedrooms beds brand "  # noqa: SIM905
    "byline caption capital category city code comments company condition count country currency date "
    "delivery department description director discount distance domain duration email employer excerpt "
    "genre headline isbn language location manufacturer model name number offer phone points population "
    "position price publisher quantity quote rank rating region reviews role salary saving score seller "
    "shipping size sku snippet source status stock subtitle summary tag tags team time title topic user "
    "username venue version views votes year".split()
)
_QUALIFIERS = frozenset(
    {"old", "new", "was", "sale", "original", "regular", "unit", "first", "last", "review"}
)
_SYNONYMS = {"desc": "description", "by": "author", "qty": "quantity", "tel": "phone"}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_IN_DIGITS = r"\d{1,4}([-/.])\d\d?\1\d{2,4}"
_DATE_IN_WORDS = rf"\d\d?[ -]{_MONTH}[ ,-]+\d{{2,4}}|{_MONTH} (?:\d\d?,? )?\d{{4}}"
_KINDS = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "price": r"\D{0,8}[$£€¥₹] ?\d[\d.,]*\D{0,8}|\d[\d., ]* ?(?:[$£€¥₹円元]|kr|zł|USD|EUR|GBP|CHF)\.?",
        "date": rf"\W*(?:{_DATE_IN_DIGITS}|{_DATE_IN_WORDS}).{{0,15}}",
        "year": r"\(?(?:1[89]|20)\d\d\)?",
        "percent": r"\W*[\d.,]+ ?%\W*",
        "size": r"\W*[\d.,]+ ?(?:[KMG]B?|bytes)\W*",
        "number": r"\W*\d[\d.,]*\W*",
        "email": r"[^@\s]+@[^@\s]+",
        "url_text": r"(?:https?://|www\.)\S+",
    }.items()
}


@dataclass(frozen=True, slots=True)
class Unnamed:
    slot: ColumnValues
    values: Sequence[str | None]
    # The words that the page puts before the value.
    label: str
    # The first part of a record that has the value.
    record: Part


def column_names(columns: Sequence[Unnamed], outline: Outline, first_record: Part) -> list[str]:
    headings = _headings(first_record, outline)
    own = [_own_name(column, headings, outline.page.is_xml) for column in columns]
    texts = [n for n, column in enumerate(columns) if not column.slot.is_address]
    names = {n: own[n] or _by_values(columns[n]) for n in texts}
    title = _title(columns, names, own)
    if title is not None and own[title] in ("", "description"):
        names[title] = "title"
    links = [n for n, column in enumerate(columns) if column.slot.attribute == "href"]
    shown = {link: next((n for n in texts if _is_in(columns[n], columns[link])), None) for link in links}
    main = next((link for link in links if shown[link] == title), next(iter(links), None))
    for n, column in enumerate(columns):
        if n in links:
            text = shown[n]
            stem = own[n] if text is None else names[text]
            names[n] = "url" if n == main else f"{stem}_url" if stem and stem != "text" else "link"
        elif column.slot.is_address:
            names[n] = "image"
    # `next` is the field for the next page.
    taken = {"next"}
    for n in sorted(names, key=lambda n: (n != title, n)):
        stem, number = names[n], 1
        while names[n] in taken:
            number += 1
            names[n] = f"{stem}_{number}"
        taken.add(names[n])
    return [names[n] for n in range(len(columns))]


def _is_in(text: Unnamed, link: Unnamed) -> bool:
    """Whether the text is the link's, or the heading around it."""
    pairs = [(a[0], b[0]) for a, b in zip(text.slot.runs, link.slot.runs, strict=True) if a and b]
    return any(b.start <= a.start < b.end or a.start <= b.start < a.end for a, b in pairs[:1])


def _title(columns: Sequence[Unnamed], names: dict[int, str], own: Sequence[str]) -> int | None:
    """The column that names the record: a heading, else the first link with a text of some length."""
    for word in ("title", "name", "headline"):
        if word in names.values():
            return next(n for n, name in names.items() if name == word)

    def merit(n: int) -> tuple[bool, bool, bool, bool]:
        part, values = columns[n].slot.present[0][0], columns[n].values
        is_heading = any(above.tag in HEADINGS for above in islice(part.lineage(), 4))
        is_marked = part.in_link or bool(part.first_link) or part.tag in ("b", "strong", "dt")
        return len(set(values)) > 0.6 * len(values), is_heading, is_marked, not own[n]

    wordy = [n for n, name in names.items() if name in ("text", "description") or own[n]]
    best = max(wordy, key=merit, default=None)
    return best if best is not None and any(merit(best)[1:3]) else None


def _own_name(column: Unnamed, headings: Sequence[str], is_xml: bool) -> str:
    run = column.slot.present[0]
    above = list(takewhile(lambda part: part.start > column.record.start, run[0].lineage()))
    if name := _slug(column.label):
        return _SYNONYMS.get(name, name)
    if is_xml and above:
        return _slug(next((part.tag for part in above if part.tag != TEXT), "").rpartition(":")[2])
    cell = above[-1] if above and above[-1].parent is column.record else None
    if cell and len(headings) == len(column.record.children) and (name := _slug(headings[cell.index])):
        return name
    # An outer element's name is a value's own only if it holds nothing else.
    inner = [
        part
        for part in above[:4]
        if part.tag != TEXT and (part.first_text is run[0].first_text or column.slot.is_list)
    ]
    name = next((name for part in inner for name in _names_of(part)), "")
    return "tags" if name == "tag" and column.slot.is_list else name


def _names_of(part: Part) -> Iterator[str]:
    if name := _slug(part.attr("itemprop") or part.attr("data-label")):
        yield name
    for written in (part.attr("data-testid"), part.attr("data-test"), *part.attr("class").split()):
        # In `product-card__price` the last part is the element's own.
        words = [_SYNONYMS.get(w, w) for w in map(str.lower, _WORDS.findall(written.partition("--")[0]))]
        known = [n for n, word in enumerate(words) if word in _DATA_WORDS]
        if known and words[0] not in ("text", "font", "col", "position", "size", "content"):
            n = known[-1]
            qualifier = [word for word in words[max(0, n - 1) : n + 2] if word in _QUALIFIERS]
            yield "_".join([*qualifier[:1], words[n]])
    if part.tag == "time":
        yield "date"
    elif (
        part.path and part.tag[0] != "h" and part.tag not in ("a", "code") and part.tag.lower() in _DATA_WORDS
    ):
        yield part.tag.lower()


def _by_values(column: Unnamed) -> str:
    values = [value for value in column.values if value]
    for name, pattern in _KINDS.items():
        if sum(len(value) < 200 and bool(pattern.fullmatch(value)) for value in values) >= 0.8 * len(values):
            return name
    return "description" if statistics.median(map(len, values)) > 70 else "text"


def _headings(first_record: Part, outline: Outline) -> list[str]:
    """The texts of the row above a table's records."""
    table = next((part for part in first_record.lineage() if part.tag == "table"), None)
    if first_record.tag != "tr" or table is None:
        return []
    for row in reversed(outline.parts[table.start : first_record.start]):
        if row.tag == "tr" and row.first_text and len(row.children) == len(first_record.children):
            return [outline.text_of(cell) for cell in row.children]
    return []


def _slug(text: str) -> str:
    text = text.strip()
    if text == "#":
        return "number"
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    name = "_".join(words)
    return name if len(name) <= _LONGEST_NAME and any(map(str.isalpha, name)) else ""
