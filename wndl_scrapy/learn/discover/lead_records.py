"""The records that stand above their list in a design of their own, as a blog's newest post does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile

from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.language.write import FieldSpec, Query
from wndl_scrapy.learn.discover.names import LINK_FIELD
from wndl_scrapy.learn.discover.outline import HEADINGS, Outline, Part, is_named_as_record
from wndl_scrapy.learn.discover.record_selector import records_query
from wndl_scrapy.learn.prove.rule_spec import Row, RuleSpec
from wndl_scrapy.web.address import without_fragment

_MOST_LEADS = 3
# Of the fields that every record has, a lead has this share, and at least this many. Any box has a title and a link.
_LEAST_SHARE = 0.7
_FEWEST_FIELDS = 4


def with_lead_records(selector: Query, fields: Sequence[FieldSpec], first: Part, outline: Outline) -> Query:
    """Also selects what the list's fields can read right above its `first` record, with only headings between."""
    if LINK_FIELD not in (field.name for field in fields):
        return selector
    for _ in range(_MOST_LEADS):
        found = next(_leads(selector, tuple(fields), first, outline), None)
        if found is None:
            break
        first, selector = found
    return selector


def _leads(
    selector: Query, fields: tuple[FieldSpec, ...], first: Part, outline: Outline
) -> Iterator[tuple[Part, Query]]:
    """Each with the selector for the list and it."""
    for box in _boxes_above(first, outline):
        own = records_query([box], outline, is_whole=False)
        rows = RuleSpec(own.attributes, fields).rows(outline.page)
        listed = RuleSpec(selector.attributes, fields).rows(outline.page)
        if len(rows) == 1 and _is_another_record(rows[0], listed, outline.page.url):
            yield box, selector.union(own)


def _boxes_above(first: Part, outline: Outline) -> Iterator[Part]:
    """The elements that the page calls a record, around the last text before the list. The innermost comes first."""
    before = reversed(outline.parts[outline.root_of(first).start : first.start])
    text = next((part for part in before if part.text and not _is_in_a_heading(part)), None)
    for part in takewhile(lambda above: not above.contains(first), text.lineage() if text else ()):
        if is_named_as_record(part) and part.first_link and not part.is_hidden:
            yield part


def _is_in_a_heading(text: Part) -> bool:
    return not text.in_link and any(part.tag in HEADINGS for part in text.lineage())


def _is_another_record(row: Row, listed: Sequence[Row], page_url: str) -> bool:
    """A page's own article is none, though the list of related ones below it is built alike."""
    link = row[LINK_FIELD]
    if not link or without_fragment(str(link)) == without_fragment(page_url):
        return False
    if any(other[LINK_FIELD] == link for other in listed):
        return False
    usual = [name for name in row if not any(is_blank(other[name]) for other in listed)]
    return sum(not is_blank(row[name]) for name in usual) >= max(_FEWEST_FIELDS, _LEAST_SHARE * len(usual))
