"""One row reading an edge's sitemaps. It holds one part at a time, and remembers the addresses on disk."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, TypeAlias, cast

from wndl_scrapy import limits
from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.fetch import Extracted, Gone
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.request_builder import PageRequest, PreparedRequest
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.engine.scope import Command, Scope, Work
from wndl_scrapy.language.model import LASTMOD
from wndl_scrapy.plan.model import ADDRESS, ENTRY_DATE, Follow, Hop, HopKind, Take
from wndl_scrapy.web import sitemap
from wndl_scrapy.web.sitemap import SitemapEntry

# Makes a request for the row, and reports it if it fails.
_Fetch: TypeAlias = Callable[[PageRequest], Generator[Command, None, Extracted | Gone | Failure]]


class SitemapReader:
    def __init__(
        self,
        step: Follow,
        row: Row,
        scope: Scope,
        reporter: Reporter,
        evaluator: Evaluator,
        fetch: _Fetch,
        visit: Callable[[PageRequest], Work],
    ) -> None:
        """`visit` is given the request for each listed page, once."""
        assert step.sitemap is not None
        self._step, self._hops, self._row, self._scope = step, step.sitemap, row, scope
        self._reporter, self._evaluator, self._fetch, self._visit = reporter, evaluator, fetch, visit
        self._report = reporter.sitemaps_of(step.sitemap.first)
        self._parts, self._pages = scope.run.new_set(), scope.run.new_set()
        self._listed = self._matched = 0
        self._is_dead = self.has_failed = False

    def read(self, first: PreparedRequest) -> Work:
        url, values = first.request.url, self._row.values
        if first.request.method == "GET" and sitemap.is_site_address(url):
            yield from self._read_part(sitemap.part_at(sitemap.ROBOTS_PATH, url).address, 0)
        else:
            self._parts.add(first.key)
            yield from self._read(PageRequest(self._hops.first, first, Take(), values, values), 0)
        if not (self._matched or self._is_dead or self.has_failed):
            self._report.without_a_match.add(f"{url} ({self._listed:,} listed)")

    def _read_part(self, address: str, depth: int) -> Work:
        hop = self._hops.robots if sitemap.is_robots_address(address) else self._hops.part
        request = self._request(hop, {**self._row.values, ADDRESS: address})
        if request is None:
            self._give_up(f"the sitemap {address} is at no web address")
        elif depth > limits.SITEMAP_DEPTH:
            self._give_up(f"the sitemap {address} lies under more than {limits.SITEMAP_DEPTH} indexes")
        elif self._parts.add(request.prepared.key):
            yield from self._read(request, depth)

    def _read(self, request: PageRequest, depth: int) -> Work:
        outcome = yield from self._fetch(request)
        if isinstance(outcome, Failure):
            self.has_failed = True
            return
        records = outcome.records if isinstance(outcome, Extracted) else ()
        if request.hop.kind is HopKind.ROBOTS and not records:
            usual = sitemap.part_at(sitemap.USUAL_PATH, request.prepared.request.url)
            yield from self._read_part(usual.address, depth + 1)
        elif isinstance(outcome, Gone):
            self._is_dead = True
        else:
            self._listed += outcome.members or 0
        for record in records:
            entry = SitemapEntry(*cast(Any, record.values))
            yield from self._read_part(entry.address, depth + 1) if entry.is_part else self._go_to(entry)

    def _go_to(self, entry: SitemapEntry) -> Work:
        """The If comes first, as an address may be listed twice with two dates."""
        hop, values = self._step.hop, {**self._row.values, ADDRESS: entry.address, ENTRY_DATE: entry.lastmod}
        request = self._request(hop, values)
        if request is None:
            self._reporter.count_missing_link(hop.node.name, self._row)
            return
        self._matched += 1
        is_wanted = self._evaluator.applies(hop, values)
        # A page with no date may have changed at any time.
        may_be_wanted = is_wanted or (entry.lastmod is None and self._evaluator.applies(hop, values, LASTMOD))
        if not may_be_wanted:
            self._report.skipped += 1
        elif self._pages.add(request.prepared.key):
            self._report.records += 1
            self._report.undated += not is_wanted
            yield from self._visit(request)

    def _request(self, hop: Hop, values: dict[str, Any]) -> PageRequest | None:
        prepared = self._scope.run.request_builder.build(hop, values)
        return prepared and PageRequest(hop, prepared, self._step.take, values, self._row.values)

    def _give_up(self, reason: str) -> None:
        self.has_failed = True
        self._scope.lose(self._reporter.broken_list(reason))
