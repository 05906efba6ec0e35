"""From a fetched page to its outcome: the records that the node's rules find, or why it is no use."""

from __future__ import annotations

from collections.abc import Sequence

from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch
from wndl_scrapy.engine.read_sitemap import read_sitemap
from wndl_scrapy.engine.rows import PageRef, digest, summarize_fields
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.packed import packed
from wndl_scrapy.extract.rule import ReadOptions, Unreadable, Value
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.extract.selector import holds, root_of
from wndl_scrapy.extract.selector_rule import FieldReader
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics.tracking import without_tracking
from wndl_scrapy.language.model import Node
from wndl_scrapy.web.page import Page


def read_page(fetch: Fetch, page: Page, *, was_redirected: bool = False) -> Extracted | Failed:
    """Runs the rules of the fetch's node on a page."""
    try:
        with fetch.hop.node.rule_set.time_limit.for_page(len(page.content)):
            return _read(fetch, page, was_redirected)
    except PageError as error:
        return Failed(str(error), FailureKind.UNREADABLE)


def _read(fetch: Fetch, page: Page, was_redirected: bool) -> Extracted | Failed:
    if fetch.hop.edge.sitemap:
        return read_sitemap(fetch, page)
    node = fetch.hop.node
    says_empty = node.rule_set.says_empty(page)
    if failed := _unmet_expectation(node, page, says_empty):
        return failed
    records = node.rule_set.read(page, fetch.read_options)
    members = node.rule_set.members(page)
    is_next_page = fetch.hop.edge.source == node.name
    records, misreads = _without_unreadable_values(node, records)
    total, problem = _stated_total(node, page)
    if problem and records and not is_next_page:
        misreads.append(problem)
    return Extracted(
        page=PageRef(page.url, page.base, page.charset, fetch.depth, fetch.id),
        identity=_identity(fetch, page, records, was_redirected),
        records=records,
        says_empty=says_empty,
        size=node.rule_set.size(records),
        total=total,
        misreads=tuple(misreads),
        has_guessed_charset=page.has_guessed_charset,
        members=members,
    )


def _unmet_expectation(node: Node, page: Page, says_empty: bool) -> Failed | None:
    if says_empty:
        return None
    for expected in node.expects:
        if not holds(expected, page):
            return Failed(f"the page at {page.url} lacks the expected {expected.source}", FailureKind.REFUSED)
    return None


def _stated_total(node: Node, page: Page) -> tuple[float | None, str | None]:
    """The number that the node's `<Total>` finds, or else what is wrong with it."""
    if not node.total:
        return None, None
    total = FieldReader(node.total, page, PageValues(page), ReadOptions()).value(root_of(page))
    if isinstance(total, int | float):
        return total, None
    return None, f"the Total {total or 'is not on the page'}"


def _without_unreadable_values(node: Node, records: Sequence[Record]) -> tuple[Sequence[Record], list[str]]:
    """The records with null for each value that could not be converted, and a message about each of those."""
    if not node.rule_set.converts:
        return records, []
    # A value that is repeated on several records has one finding, and so gets one message.
    messages = {}
    for record in records:
        for n, value in enumerate(record.values):
            if isinstance(value, Unreadable):
                messages[record.findings[n], n] = f"the field {node.rule_set.names[n]}: {value}"
    if messages:
        records = packed(record._replace(values=_readable(record.values)) for record in records)
    return records, list(messages.values())


def _readable(values: Sequence[Value]) -> tuple[Value, ...]:
    return tuple(value.rest if isinstance(value, Unreadable) else value for value in values)


def _identity(fetch: Fetch, page: Page, records: Sequence[Record], was_redirected: bool) -> bytes:
    request = fetch.request
    method, url, body = ("GET", page.url, b"") if was_redirected else request[:3]
    last_request = method, without_tracking(url), body
    columns = [column.digest for column in summarize_fields(records)]
    return digest((fetch.hop.node.name, last_request, len(records), columns))
