"""From a list on one page to a script that has been proved on the site's other pages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wndl_scrapy.errors import LearnError
from wndl_scrapy.heuristics.column_words import says_control
from wndl_scrapy.heuristics.page_signs import sign_of_refusal
from wndl_scrapy.heuristics.pagination.links import find_next_page
from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.language.write import Query
from wndl_scrapy.learn.access import Access
from wndl_scrapy.learn.details import detail_rule, without_repeats
from wndl_scrapy.learn.discover.candidates import Candidate, refitted
from wndl_scrapy.learn.discover.names import LINK_FIELD, NEXT_FIELD
from wndl_scrapy.learn.discover.script import DETAILS_NODE, LIST_NODE, ListScript, RecordPages
from wndl_scrapy.learn.naming import with_unique_names
from wndl_scrapy.learn.prove import Proof, RuleSpec, prove
from wndl_scrapy.learn.prove.rule_spec import Row, value_of
from wndl_scrapy.learn.prove.sample import FetchPages, ListSample, following_pages, fruitless_search
from wndl_scrapy.web.address import is_web, without_fragment
from wndl_scrapy.web.page import Page

MOST_LIST_PAGES = 5
MOST_RECORD_PAGES = 8


@dataclass(frozen=True)
class ProvedScript:
    """A script, and what it gave on the pages that it was tried on. It is plain data."""

    text: str
    # The rule for the list alone.
    rule: str
    columns: tuple[str, ...]
    # With details, only the records whose own pages were opened.
    rows: tuple[Row, ...]
    key: str | None
    # For each node, the pages that were tried and each column's fill.
    report: tuple[str, ...]
    # What the user should know before relying on it.
    notes: tuple[str, ...] = ()


class SiteTrial:
    """`fetch` is None for a saved page, which then stands alone. If `url` is empty too, there is only a rule."""

    def __init__(self, url: str, fetch: FetchPages | None, access: Access) -> None:
        self._url, self._fetch, self._access = url, fetch, access
        self._notes: list[str] = []
        # What each address gave in place of its page.
        self._refusals: dict[str, str] = {}

    def script(self, candidate: Candidate, *, with_details: bool = False) -> ListScript:
        """Raises LearnError if details are asked for, and the records have none."""
        next_query, sample = self._list_pages(candidate.page)
        search = fruitless_search(candidate.page.url)
        empty_pages = list(filter(None, self._answers([search] if search else [])))
        proof = prove(
            refitted(candidate, sample.pages[1:]).spec,
            sample.pages,
            empty_pages=empty_pages,
            is_whole_list=sample.is_whole,
        )
        details = self._details(proof, candidate.page) if with_details else None
        return ListScript(self._url, proof, next_query, details, self._access)

    def proved(self, script: ListScript) -> ProvedScript:
        proofs = {LIST_NODE: script.proof} | ({DETAILS_NODE: script.details.proof} if script.details else {})
        return ProvedScript(
            script.text if self._url else "",
            script.proof.rule.text,
            tuple(field.name for proof in proofs.values() for field in proof.rule.columns),
            script.details.rows if script.details else script.proof.rows,
            script.proof.key,
            tuple(line for node, proof in proofs.items() for line in proof.report(node)),
            tuple(self._notes),
        )

    def _answers(self, addresses: Sequence[str]) -> list[Page | None]:
        """A sign-in page or a wall is no answer, and nothing is fitted to it."""
        pages = self._fetch(addresses) if self._fetch else [None] * len(addresses)
        answers = []
        for address, page in zip(addresses, pages, strict=True):
            if sign := page and sign_of_refusal(page, address):
                self._refusals[address] = sign
            answers.append(None if sign else page)
        return answers

    def _list_pages(self, first: Page) -> tuple[Query | None, ListSample]:
        """The selector of the next link, and the pages that it leads to."""
        found = find_next_page(first)
        if found is None:
            return None, ListSample([first], is_whole=True)
        if self._fetch is None:
            self._notes.append(
                "the rule was tried on the saved page alone; give the address to try it on more"
            )
            return found.query, ListSample([first], is_whole=False)
        query = found.query
        sample = following_pages(first, query, self._answers, MOST_LIST_PAGES)
        if missed := _missed_link(sample):
            query = _either(query, missed, first, found.url)
            sample = following_pages(first, query, self._answers, MOST_LIST_PAGES)
        if sample.failed_url:
            self._notes.append(
                f"the rule was not tried on the rest of the list, as {self._cause(sample.failed_url)}"
            )
        return query, sample

    def _cause(self, address: str) -> str:
        sign = self._refusals.get(address)
        return f"{address} gave {sign}" if sign else f"{address} could not be fetched"

    def _details(self, listed: Proof, list_page: Page) -> RecordPages:
        rows, pages = self._open_records(listed.rows)
        rule = without_repeats(detail_rule(pages, list_page), pages, rows)
        if not rule.fields:
            raise LearnError("the records' own pages say nothing that the list does not; leave out --details")
        taken = {NEXT_FIELD, *rows[0], *self._access.inputs}
        proof = prove(replace(rule, fields=with_unique_names(rule.fields, taken)), pages)
        joined = (_joined(row, page, proof.rule) for row, page in zip(rows, pages, strict=True))
        return RecordPages(LINK_FIELD, proof, tuple(joined))

    def _open_records(self, listed: Sequence[Row]) -> tuple[list[Row], list[Page]]:
        """Some rows from all over the list, and the page of each."""
        linked = _by_link(listed)
        addresses = spread(list(linked), MOST_RECORD_PAGES)
        answers = zip(addresses, self._answers(addresses), strict=True)
        opened = {address: page for address, page in answers if page and not page.is_json}
        if not opened:
            raise LearnError(f"no record's own page could be read: {self._cause(addresses[0])}")
        if len(opened) < len(addresses):
            self._notes.append(f"only {len(opened)} of {len(addresses)} records' own pages could be read")
        return [linked[address] for address in opened], list(opened.values())


def _missed_link(sample: ListSample) -> Query | None:
    """The selector of a next link on the page that seemed the last, which marks it otherwise than the first."""
    found = find_next_page(sample.pages[-1]) if sample.is_whole else None
    is_new = found is not None and without_fragment(found.url) not in {page.url for page in sample.pages}
    return found.query if found and is_new else None


def _by_link(rows: Sequence[Row]) -> dict[str, Row]:
    """Raises LearnError if they have no links, or only such as put them in a cart."""
    linked = {without_fragment(str(row.get(LINK_FIELD))): row for row in rows}
    linked = {address: row for address, row in linked.items() if is_web(address)}
    if len(linked) < 2 or all(map(says_control, (address.split("/", 3)[-1] for address in linked))):
        raise LearnError("the records have no links to pages of their own; leave out --details")
    return linked


def _joined(row: Row, page: Page, rule: RuleSpec) -> Row:
    nulls = dict.fromkeys(field.name for field in rule.fields)
    return {**row, **next(iter(rule.rows(page)), nulls)}


def _either(first: Query, later: Query, first_page: Page, second_url: str) -> Query:
    """The later page's selector if it serves on the first page too, and otherwise both."""
    return later if value_of(later.attributes, first_page) == second_url else first.union(later)
