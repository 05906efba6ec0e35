"""What happened to a run's sitemaps and files, which the report lists among its nodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from wndl_scrapy.engine.report import FEWEST_TELLING_RECORDS, NodeReport, Sample
from wndl_scrapy.phrases import counted
from wndl_scrapy.plan.model import Hop, HopKind


@dataclass
class SitemapReport(NodeReport):
    """Its `records` are the addresses that the edge went to."""

    # The sites and sitemaps that list no address which the regex finds.
    without_a_match: Sample = field(default_factory=Sample)
    # The addresses for which the If is false, and those of them that have no lastmod.
    skipped: int = 0
    undated: int = 0

    def lines(self, name: str) -> Iterator[str]:
        yield f"  {name}: {self.pages:,} read, {counted(self.records, 'link')} followed"
        if self.skipped:
            undated = f"; {self.undated:,} of them had no lastmod" if self.undated else ""
            yield f"    {counted(self.skipped, 'link')} passed over by the If{undated}"
        if self.without_a_match.count:
            yield f"    no address matches in {self.without_a_match}"
        yield from self.dead_link_lines()

    def mismatch(self, *, is_run_unexplained: bool) -> str | None:
        if self.records or self.skipped > self.undated:
            return None
        if self.undated:
            return "gives no lastmod, so the If is false for every address; remove the If"
        if self.without_a_match.count:
            return "lists no address in which the Sitemap regex finds a match; mend the regex"
        return super().mismatch(is_run_unexplained=is_run_unexplained)

    def why_rows_may_be_hidden(self) -> str | None:
        if self.skipped:
            return "an If passed over some of a sitemap's addresses"
        if self.dead_links.count:
            return "the link to a sitemap is dead"
        return "a sitemap listed no matching address" if self.without_a_match.count else None


@dataclass
class FilesReport(NodeReport):
    """Its `pages` are the files."""

    # Such as those that begin with data: or ftp:.
    other_addresses: Sample = field(default_factory=Sample)

    def lines(self, name: str) -> Iterator[str]:
        if self.was_requested or self.other_addresses.count:
            yield f"  {name}: {self.pages:,} stored"
        yield from self.dead_link_lines()
        if count := self.other_addresses.count:
            yield f"    {counted(count, 'link')} to no web address: {self.other_addresses}"

    def mismatch(self, *, is_run_unexplained: bool) -> str | None:
        if self.pages or self.dead_links.count + self.other_addresses.count < FEWEST_TELLING_RECORDS:
            return None
        return 'gave no file: every link is dead; check the fields that have As="File"'


def new_report(hop: Hop) -> NodeReport:
    if hop.kind is HopKind.PAGE:
        return NodeReport()
    return FilesReport() if hop.kind is HopKind.FILE else SitemapReport()
