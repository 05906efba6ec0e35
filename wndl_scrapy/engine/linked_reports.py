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
    # The addresses for which the If is false, and those that it could not judge, as they have no lastmod.
    skipped: int = 0
    undated: int = 0

    def lines(self, name: str) -> Iterator[str]:
        yield f"  {name}: {self.pages:,} read, {counted(self.records, 'link')} followed"
        if self.skipped:
            yield f"    {counted(self.skipped, 'link')} passed over by the If"
        if self.undated:
            yield f"    {counted(self.undated, 'link')} followed with no lastmod for the If to compare"
        if self.without_a_match.count:
            yield f"    no address matches in {self.without_a_match}"
        yield from self.dead_link_lines()

    def mismatch(self, *, is_run_unexplained: bool) -> str | None:
        if self.records or self.skipped:
            return None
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
    # By field: why web pages that it stored seem to stand in for files.
    doubts: dict[str, str] = field(default_factory=dict)

    def lines(self, name: str) -> Iterator[str]:
        if self.was_requested or self.other_addresses.count:
            yield f"  {name}: {self.pages:,} stored"
        yield from self.dead_link_lines()
        if count := self.other_addresses.count:
            yield f"    {counted(count, 'link')} to no web address: {self.other_addresses}"

    def mismatch(self, *, is_run_unexplained: bool) -> str | None:
        if self.doubts:
            found = "; ".join(f"the field {name} got {doubt}" for name, doubt in self.doubts.items())
            return f"may hold error pages in the place of files: {found}; open those links"
        if self.pages or self.dead_links.count + self.other_addresses.count < FEWEST_TELLING_RECORDS:
            return None
        return 'gave no file: every link is dead; check the fields that have As="File"'


def new_report(hop: Hop) -> NodeReport:
    if hop.kind is HopKind.PAGE:
        return NodeReport()
    return FilesReport() if hop.kind is HopKind.FILE else SitemapReport()
