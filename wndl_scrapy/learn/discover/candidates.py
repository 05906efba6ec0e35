"""The lists that a page may be about, each with the rule that gives it."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice

from wndl_scrapy.errors import InputError, LearnError, PageError
from wndl_scrapy.extract.rule import Plain, ReadOptions, plain
from wndl_scrapy.extract.selector import Context, Match
from wndl_scrapy.heuristics.pagination.links import NextPage
from wndl_scrapy.language.read.rule import load_selector_rule
from wndl_scrapy.language.write import FieldSpec, Query, write_rule
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.data_columns import text_between
from wndl_scrapy.learn.discover.lead_records import with_lead_records
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.discover.rank import ranked_regions
from wndl_scrapy.learn.discover.record_selector import anchors_of, are_whole_records, records_query, unwrapped
from wndl_scrapy.learn.discover.record_similarity import RecordTemplate, Shapes, sampled
from wndl_scrapy.learn.discover.script import ListScript
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.learn.discover.table import fields_of
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.prove import RuleSpec, prove
from wndl_scrapy.phrases import counted
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

MOST_BYTES = 8 * 1024 * 1024
# Some lists give no rule, so more are tried than were asked for.
_TRIES_PER_CANDIDATE = 2
# On another page, the same list is looked for among this many.
_LISTS_COMPARED = 6


@dataclass(frozen=True, slots=True)
class DiscoveredRecord:
    # All its text, with the parts that are folded away.
    text: str
    values: Mapping[str, Plain]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A list that a page may be about. `records` are what `rule` gives on that page."""

    selector: Query
    fields: tuple[FieldSpec, ...]
    records: tuple[DiscoveredRecord, ...]
    page: Page = field(repr=False, compare=False)
    # It stands in a menu, a footer or the like.
    is_boilerplate: bool = False

    @property
    def spec(self) -> RuleSpec:
        return RuleSpec(self.selector.attributes, self.fields)

    @property
    def rule(self) -> str:
        return write_rule(self.fields, self.selector)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    def script(self, url: str, next_page: NextPage | None = None) -> str:
        """A script that reads these records from `url`, and from the pages after it."""
        proof = prove(self.spec, [self.page], is_whole_list=next_page is None)
        return ListScript(url, proof, next_page.query if next_page else None).text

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
    regions = islice(
        ranked_regions(outline, outline.roots[0]) if outline.roots else (), _TRIES_PER_CANDIDATE * most
    )
    candidates = (_candidate(unwrapped(region.spans), outline) for region in regions)
    found = list(islice(filter(None, candidates), most))
    if not found:
        raise LearnError(f"no records found: {_why_none(outline)}")
    return found


def picked(page: Page, number: int) -> Candidate:
    """The page's best list if `number` is 1, and so on. Raises InputError if the page has fewer."""
    found = discover(page, number)
    if number > len(found):
        raise InputError(f"--pick {number}: the page has only {counted(len(found), 'candidate')}")
    return found[number - 1]


def refitted(candidate: Candidate, others: Sequence[Page]) -> Candidate:
    """The same list with a rule that is fitted to its other pages too, unless that one would lose records."""
    pages = _within_the_limit([candidate.page, *others])
    if len(pages) < 2:
        return candidate
    outline = Outline(*pages)
    anchors = set(candidate.spec.elements(candidate.page))
    lists = _lists_under(outline.roots[0], outline)
    spans = max(lists, key=lambda own: sum(anchor.node in anchors for anchor in anchors_of(own)), default=[])
    if not any(anchor.node in anchors for anchor in anchors_of(spans)):
        return candidate
    shapes = Shapes(outline)
    template = RecordTemplate([shapes.relative(span.first) for span in sampled(spans)])
    for root in outline.roots[1:]:
        spans = spans + _continuation(template, _lists_under(root, outline), shapes)
    rival = _candidate(spans, outline)
    if rival is None or any(len(rival.spec.rows(page)) < len(candidate.spec.rows(page)) for page in pages):
        return candidate
    return rival


def _within_the_limit(pages: Sequence[Page]) -> list[Page]:
    usable = [page for page in pages if not page.is_json and page.document.root]
    sizes = accumulate(len(page.body) for page in usable)
    return [page for page, size in zip(usable, sizes, strict=True) if size <= MOST_BYTES]


def _lists_under(root: Part, outline: Outline) -> list[list[SiblingSpan]]:
    return [unwrapped(region.spans) for region in islice(ranked_regions(outline, root), _LISTS_COMPARED)]


def _continuation(
    template: RecordTemplate, lists: Sequence[list[SiblingSpan]], shapes: Shapes
) -> list[SiblingSpan]:
    """The first of a page's lists whose records are like the template's. It may have none."""
    for spans in lists:
        similarities = [template.similarity(shapes.relative(span.first)) for span in sampled(spans)]
        if statistics.fmean(similarities) >= weights.JOINING_SIMILARITY:
            return spans
    return []


def _candidate(spans: Sequence[SiblingSpan], outline: Outline) -> Candidate | None:
    anchors = anchors_of(spans)
    fields = fields_of(spans, anchors, outline)
    if not fields:
        return None
    is_whole = are_whole_records(anchors, spans)
    selector = records_query(anchors, outline, is_whole=is_whole)
    if is_whole:
        selector = with_lead_records(selector, fields, anchors[0], outline)
    texts = {}
    for anchor, span in zip(anchors, spans, strict=True):
        texts[anchor.node] = text_between(span.first.node, span.last.node, with_hidden=True)
    records = []
    for element, values in _run(write_rule(fields, selector), outline.page):
        records.append(
            DiscoveredRecord(texts.get(element) or visible_text(element, with_hidden=True) or "", values)
        )
    if len(records) < 2:
        return None
    is_boilerplate = outline.in_boilerplate(anchors[0]) or outline.is_beside_main(anchors[0])
    return Candidate(selector, tuple(fields), tuple(records), outline.page, is_boilerplate)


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
        return "the page has no text; if a script fills it in, give its address, or save it from a browser"
    return "the page has no text"
