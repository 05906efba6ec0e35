"""Finding a page's records with no examples, after IEPAD.

The page becomes an `outline`. The children of each element are encoded as tokens, their maximal `repeats`
are validated, and each gives a way to `segment` them into records. `rank` orders those lists by evidence
from the tree. The records of a list are aligned into `columns`, selectors are chosen for the records
(`anchors`) and the columns (`fields`), and the rule is printed, read back and run. What it gives is what a
caller sees.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Plain, ReadOptions, plain
from wndl_scrapy.extract.selector import Context, Match
from wndl_scrapy.extract.selector_rule import SelectorRule
from wndl_scrapy.heuristics.pagination.links import NextPage, find_next_page
from wndl_scrapy.learn.discover.outline import Outline
from wndl_scrapy.learn.discover.rank import ranked_regions
from wndl_scrapy.learn.discover.record_selector import anchors_of, records_query, unwrapped
from wndl_scrapy.learn.discover.script import write_script
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.learn.discover.table import fields_of, text_between
from wndl_scrapy.learn.discover.trim import without_pager_rows
from wndl_scrapy.learn.examples.model import Example, LearnError
from wndl_scrapy.learn.rule_text import FieldText, Query, write_rule
from wndl_scrapy.learn.verify import rule_of
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

__all__ = ["Candidate", "DiscoveredRecord", "NextPage", "discover", "find_next_page"]

MOST_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class DiscoveredRecord:
    # All that a reader sees in it.
    text: str
    values: Mapping[str, Plain]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A list that a page may be about. `records` are what `rule` gives on that page."""

    selector: Query
    fields: tuple[FieldText, ...]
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
        rows = (
            {column: None if (value := record.values[column]) is None else str(value) for column in columns}
            for record in self.records
        )
        return Example(name, page, tuple(row for row in rows if any(row.values())))


def discover(page: Page, most: int = 5) -> list[Candidate]:
    """The page's lists, best first. Raises LearnError if it has none, and PageError if it cannot be read."""
    if len(page.body) > MOST_BYTES:
        raise PageError(f"the page is larger than {MOST_BYTES >> 20} MB; discover the rule on a shorter one")
    outline = Outline(page)
    regions = islice(ranked_regions(outline), 2 * most)
    candidates = (_candidate(unwrapped(without_pager_rows(region.spans)), outline) for region in regions)
    found = list(islice(filter(None, candidates), most))
    if not found:
        raise LearnError(_why_none(outline))
    return found


def _candidate(spans: Sequence[SiblingSpan], outline: Outline) -> Candidate | None:
    anchors = anchors_of(spans)
    fields = fields_of(spans, anchors, outline)
    if not fields:
        return None
    is_whole = all(span == (anchor, anchor) for span, anchor in zip(spans, anchors, strict=True))
    candidate = Candidate(records_query(anchors, outline, is_whole=is_whole), tuple(fields), ())
    texts = {a.node: text_between(s.first.node, s.last.node) for a, s in zip(anchors, spans, strict=True)}
    records = [
        DiscoveredRecord(texts.get(element) or visible_text(element) or "", values)
        for element, values in _run(candidate.rule, outline.page)
    ]
    return replace(candidate, records=tuple(records)) if len(records) > 1 else None


def _run(rule_text: str, page: Page) -> list[tuple[Element, dict[str, Plain]]]:
    """What the printed rule gives, each record with the element that it was read from."""
    rule = rule_of(rule_text)
    assert isinstance(rule, SelectorRule) and rule.records
    names = [field.name for field in rule.fields]
    rows = [dict(zip(names, map(plain, values), strict=True)) for values, _ in rule.read(page, ReadOptions())]
    elements = [match for match in rule.records.all(page.document, page) if isinstance(match, Element)]
    if len(elements) > len(rows):
        # Some gave no value, and so no record.
        elements = [e for e in elements if replace(rule, records=_Only(e)).read(page, ReadOptions())]
    return list(zip(elements, rows, strict=True))


@dataclass(frozen=True, slots=True)
class _Only:
    """A selector of one given element."""

    element: Element
    source: str = "."

    def all(self, context: Context, page: Page) -> list[Match]:
        return [self.element]

    def first(self, context: Context, page: Page) -> Match | None:
        return self.element


def _why_none(outline: Outline) -> str:
    page, what = outline.page, "no records found: "
    if page.is_json:
        return what + "the page is JSON, and discovery reads HTML and XML"
    if not outline.text_counts:
        cause = (
            "; if a script fills it in, save it from a browser" if page.document.select_one("script") else ""
        )
        return f"{what}the page has no text{cause}"
    return what + "no markup on the page repeats; for a single record or plain text, give wndl learn examples"
