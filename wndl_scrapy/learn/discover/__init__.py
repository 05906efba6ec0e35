"""Finding a page's lists of records with no examples, after IEPAD.

1. `outline` reads the page into a list of its visible nodes.
2. `segment` encodes each element's children as tokens, and cuts them into records at their maximal `repeats`.
3. `rank` orders those lists by their `list_score`. `record_similarity` and `trim` decide what belongs to each.
4. `table` makes a list's fields. It has the records split into `columns`, keeps the `data_columns`, and gives
   each a `field_selector` and one of the `names`.
5. `record_selector` selects the records.

The rule is then printed, read back and run, so a caller sees exactly what it gives.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from wndl_scrapy.errors import LearnError, PageError
from wndl_scrapy.extract.rule import Plain, ReadOptions, plain
from wndl_scrapy.extract.selector import Context, Match
from wndl_scrapy.heuristics.pagination.links import NextPage, find_next_page
from wndl_scrapy.language.read.rule import load_selector_rule
from wndl_scrapy.language.write import FieldSpec, Query, write_rule
from wndl_scrapy.learn.discover.data_columns import text_between
from wndl_scrapy.learn.discover.outline import Outline
from wndl_scrapy.learn.discover.rank import ranked_regions
from wndl_scrapy.learn.discover.record_selector import anchors_of, are_whole_records, records_query, unwrapped
from wndl_scrapy.learn.discover.script import write_script
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.learn.discover.table import fields_of
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

__all__ = ["Candidate", "DiscoveredRecord", "NextPage", "discover", "find_next_page"]

MOST_BYTES = 8 * 1024 * 1024
# Some lists give no rule, so more are tried than were asked for.
_TRIES_PER_CANDIDATE = 2


@dataclass(frozen=True, slots=True)
class DiscoveredRecord:
    # All that a reader sees in it.
    text: str
    values: Mapping[str, Plain]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A list that a page may be about. `records` are what `rule` gives on that page."""

    selector: Query
    fields: tuple[FieldSpec, ...]
    records: tuple[DiscoveredRecord, ...]

    @property
    def rule(self) -> str:
        return write_rule(self.fields, self.selector)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    def script(self, url: str, next_page: NextPage | None = None) -> str:
        """A script that reads these records from `url`, and from the pages after it."""
        return write_script(url, self.selector, self.fields, next_page.query if next_page else None)

    def as_example(self, name: str, page: Page) -> Example:
        """The records as a learner's examples. A value there is one text, so lists are left out."""
        columns = [field.name for field in self.fields if not field.is_many]
        rows = []
        for record in self.records:
            row = {column: _as_text(record.values[column]) for column in columns}
            if any(row.values()):
                rows.append(row)
        return Example(name, page, tuple(rows))


def discover(page: Page, most: int = 5) -> list[Candidate]:
    """The page's lists, best first. Raises LearnError if it has none, and PageError if it cannot be read."""
    if len(page.body) > MOST_BYTES:
        raise PageError(f"the page is larger than {MOST_BYTES >> 20} MB; discover the rule on a shorter one")
    outline = Outline(page)
    regions = islice(ranked_regions(outline), _TRIES_PER_CANDIDATE * most)
    candidates = (_candidate(unwrapped(region.spans), outline) for region in regions)
    found = list(islice(filter(None, candidates), most))
    if not found:
        raise LearnError(f"no records found: {_why_none(outline)}")
    return found


def _candidate(spans: Sequence[SiblingSpan], outline: Outline) -> Candidate | None:
    anchors = anchors_of(spans)
    fields = fields_of(spans, anchors, outline)
    if not fields:
        return None
    selector = records_query(anchors, outline, is_whole=are_whole_records(anchors, spans))
    texts = {}
    for anchor, span in zip(anchors, spans, strict=True):
        texts[anchor.node] = text_between(span.first.node, span.last.node)
    records = []
    for element, values in _run(write_rule(fields, selector), outline.page):
        records.append(DiscoveredRecord(texts.get(element) or visible_text(element) or "", values))
    return Candidate(selector, tuple(fields), tuple(records)) if len(records) > 1 else None


def _run(rule_text: str, page: Page) -> list[tuple[Element, dict[str, Plain]]]:
    """What the printed rule gives, each record with the element that it was read from."""
    rule = load_selector_rule(rule_text)
    assert rule.records
    names = [field.name for field in rule.fields]
    rows = [dict(zip(names, map(plain, values), strict=True)) for values, _ in rule.read(page, ReadOptions())]
    elements = [match for match in rule.records.all(page.document, page) if isinstance(match, Element)]

    def gives_a_record(element: Element) -> bool:
        return bool(replace(rule, records=_OneElement(element)).read(page, ReadOptions()))

    if len(elements) > len(rows):
        elements = list(filter(gives_a_record, elements))
    return list(zip(elements, rows, strict=True))


@dataclass(frozen=True, slots=True)
class _OneElement:
    """A selector of one given element."""

    element: Element
    source: str = "."

    def all(self, context: Context, page: Page) -> list[Match]:
        return [self.element]

    def first(self, context: Context, page: Page) -> Match | None:
        return self.element


def _as_text(value: Plain) -> str | None:
    return None if value is None else str(value)


def _why_none(outline: Outline) -> str:
    if outline.page.is_json:
        return "the page is JSON, and discovery reads HTML and XML"
    if outline.text_counts:
        return "no markup on the page repeats; for a single record or plain text, give wndl learn examples"
    if outline.page.document.select_one("script"):
        return "the page has no text; if a script fills it in, save it from a browser"
    return "the page has no text"
