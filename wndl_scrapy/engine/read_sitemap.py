"""From a fetched sitemap or robots.txt to its outcome, whose records are `SitemapEntry`s."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone, Outcome, RefusalSign
from wndl_scrapy.engine.rows import PageRef, digest
from wndl_scrapy.engine.verdicts.refusals import challenge, refusal, sign_in_page
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.packed import packed
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.heuristics import page_signs
from wndl_scrapy.plan.model import HopKind
from wndl_scrapy.web import sitemap
from wndl_scrapy.web.charset import UTF8
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.sitemap import SitemapEntry

_ACCEPTED, _TOO_MANY_REQUESTS = 202, 429


def read_sitemap(fetch: Fetch, page: Page) -> Extracted | Failed:
    """Of the pages that it lists, only those that the edge's regex finds are kept. Raises PageError."""
    try:
        entries = _entries(fetch, page)
    except PageError as error:
        # XML or gzip that does not parse has mostly been cut, and may be whole the next time.
        return Failed(str(error), FailureKind.UNREADABLE, sign=RefusalSign.CUT_SHORT)
    if isinstance(entries, Failed):
        # No Expect or Empty can make such a page a sitemap.
        return replace(entries, remedy=None)
    pattern, listed = fetch.hop.edge.sitemap, 0
    assert pattern is not None

    def wanted() -> Iterator[Record]:
        nonlocal listed
        for entry in entries:
            listed += not entry.is_part
            if entry.is_part or pattern.search(entry.address):
                yield Record(tuple(entry), ())

    records, url = packed(wanted()), fetch.request.url
    where = PageRef(url, page.url, UTF8, fetch.depth, fetch.id)
    return Extracted(where, digest(url), records, says_empty=not records, members=listed)


def missing_robots(outcome: Outcome) -> Outcome:
    """By RFC 9309, a site that answers for its robots.txt with a client error has none."""
    status = outcome.status if isinstance(outcome, Failed) else None
    return Gone(status) if status and status // 100 == 4 and status != _TOO_MANY_REQUESTS else outcome


def _entries(fetch: Fetch, page: Page) -> Iterable[SitemapEntry] | Failed:
    is_robots = fetch.hop.kind is HopKind.ROBOTS
    if page.status == _ACCEPTED:
        return refusal(fetch, RefusalSign.ONLY_ACCEPTED, "has status 202, and is no sitemap")
    entries = (sitemap.named_by_robots(page) or None) if is_robots else sitemap.entries_of(page)
    if entries is not None:
        return entries
    if not (page.is_json or page.is_xml) and page_signs.is_challenge(page):
        return challenge(fetch, page.url)
    return () if is_robots else _in_a_sitemaps_place(fetch, page)


def _in_a_sitemaps_place(fetch: Fetch, page: Page) -> Iterable[SitemapEntry] | Failed:
    kind, url = fetch.hop.kind, fetch.request.url
    if page_signs.sign_of_refusal(page, url):
        return sign_in_page(fetch, page.url)
    if (
        kind is HopKind.SITEMAP
        and not sitemap.is_named_like_a_sitemap(url)
        and not page_signs.is_fragment(page)
    ):
        # Any page of a site stands for that site.
        return [sitemap.part_at(sitemap.ROBOTS_PATH, page.url)]
    return refusal(fetch, RefusalSign.UNEXPLAINED, "is not a sitemap")
