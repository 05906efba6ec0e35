"""Watching a crawl for whatever would leave its table incomplete, and giving the summary at its end."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.utils.defer import deferred_from_coro
from twisted.python.failure import Failure

from wndl_scrapy.crawl.scrapy_internals.loggers import error_loggers
from wndl_scrapy.engine.host import Machine
from wndl_scrapy.engine.report import Failure as RequestFailure
from wndl_scrapy.engine.report import Report
from wndl_scrapy.redaction import Redactor

logger = logging.getLogger("wndl.summary")

_LISTED_ERRORS = 10
_ABORTED = "storage_error"
# Reasons for which a row was dropped, as the summary gives them.
_BY_A_PIPELINE = "by a pipeline"
_BY_AN_ERROR = "by an error in a pipeline"
BY_THE_SPIDER = "by the spider's process_row"
AS_SEEN = "an earlier run delivered them"


class _LoggedErrors(logging.Handler):
    """Fails the run at an error that Scrapy only logs."""

    def __init__(self, crawler: Crawler, fail: Callable[[str], None]) -> None:
        super().__init__(logging.ERROR)
        self._crawler, self._fail = crawler, fail

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "spider", None) is self._crawler.spider:
            trace = (
                logging.Formatter().formatException(record.exc_info) if record.exc_info else record.exc_text
            )
            what = record.getMessage().partition("\n")[0].partition(": <")[0]
            self._fail(f"{what}: {trace.splitlines()[-1]}" if trace else what)


class RunStatus:
    def __init__(self, crawler: Crawler, engine: Machine, redactor: Redactor) -> None:
        self._crawler, self._engine, self._redactor = crawler, engine, redactor
        self._report = engine.report
        self._has_closed = self._has_settled = False
        self.delivered = 0
        self.has_unstored_rows = self.has_aborted = False
        # They run once the feeds are stored, and may add to the summary.
        self.last_steps: list[Callable[[], None]] = []
        self._logged_errors = _LoggedErrors(crawler, self.fail_to_store)
        self._error_loggers = error_loggers()
        self._unguard_logs = redactor.guard_logs()
        for error_logger in self._error_loggers:
            error_logger.addHandler(self._logged_errors)
        connect = crawler.signals.connect
        connect(self._count_item, signals.item_scraped)
        connect(self._count_dropped, signals.item_dropped)
        connect(self._pipeline_failed, signals.item_error)
        connect(self._callback_failed, signals.spider_error)
        connect(self._closed, signals.spider_closed)
        connect(self._settle, signals.feed_exporter_closed)
        connect(self._conclude, signals.engine_stopped)

    @property
    def report(self) -> Report:
        """The report so far, with no secret in it."""
        report = self._redactor.data(replace(self._report, rows=self.delivered))
        if self._has_closed:
            return report
        return replace(report, errors=[*report.errors, "the run was broken off"])

    @property
    def progress(self) -> str:
        report = self._report
        pages = ", ".join(f"{name} {node.pages:,}" for name, node in report.nodes.items())
        failed = f"  failed: {len(report.failures):,}" if report.failures else ""
        return f"rows: {self.delivered:,}  pages: {pages}{failed}"

    def note(self, text: str) -> None:
        self._report.note(text)

    def fail(self, reason: str) -> None:
        errors = self._report.errors
        if reason not in errors and len(errors) < _LISTED_ERRORS:
            errors.append(reason)

    def fail_request(self, failure: RequestFailure) -> None:
        """For a request that is not the engine's, such as a pipeline's download."""
        self._report.failures.append(failure)

    def fail_to_store(self, reason: str) -> None:
        """Rows that passed the pipelines may be in no feed."""
        self.has_unstored_rows = True
        self.fail(reason)

    def abort(self, reason: str) -> None:
        """Stops a run that has nowhere left to write."""
        self.fail(reason)
        if not self.has_aborted:
            self.has_aborted = True
            deferred_from_coro(self._crawler.engine.close_spider_async(reason=_ABORTED))

    def _count_item(self) -> None:
        self.delivered += 1

    def _count_dropped(self) -> None:
        self._report.dropped[_BY_A_PIPELINE] += 1

    def _pipeline_failed(self, failure: Failure) -> None:
        self._report.dropped[_BY_AN_ERROR] += 1
        self.fail(f"a pipeline raised {failure.value!r}")

    def _callback_failed(self, failure: Failure) -> None:
        self.fail(f"the spider or a spider middleware raised {failure.value!r}")

    def _closed(self, reason: str) -> None:
        self._has_closed = True
        if reason not in ("finished", _ABORTED):
            self.fail(
                "the run was interrupted" if reason == "shutdown" else f"Scrapy ended the run: {reason}"
            )
        elif not (self._engine.has_finished or self.has_aborted):
            self.fail("the run ended with work left to do")
        if reason == "finished":
            self._count_unexplained_drops()
        if self._crawler.get_extension(FeedExporter):
            return
        if self._crawler.settings.getdict("FEEDS"):
            self.fail_to_store(
                "no feed was written: Scrapy cannot use one of them, or its feed extension is off"
            )
        self._settle()

    def _settle(self) -> None:
        """Runs once the feeds are stored, and before Scrapy logs its stats."""
        if self._has_settled:
            return
        self._has_settled = True
        for step in self.last_steps:
            step()
        for key, value in _stats(self.report).items():
            self._crawler.stats.set_value(f"wndl/{key}", value)

    def _count_unexplained_drops(self) -> None:
        """Scrapy sends no signal when a spider middleware drops an item."""
        reasons = (_BY_A_PIPELINE, _BY_AN_ERROR, BY_THE_SPIDER, AS_SEEN)
        explained = sum(self._report.dropped[reason] for reason in reasons)
        missing = self._report.rows - self.delivered - explained
        if missing > 0:
            self._report.dropped["by a spider middleware or a subclass"] += missing

    def _conclude(self) -> None:
        self._settle()
        for error_logger in self._error_loggers:
            error_logger.removeHandler(self._logged_errors)
        report = self.report
        self._crawler.stats.set_value("wndl/status", report.status)
        logger.log(log_level(report), "Summary\n%s", report, extra={"spider": self._crawler.spider})
        self._unguard_logs()


def log_level(report: Report) -> int:
    return logging.ERROR if report.status else logging.INFO


def _stats(report: Report) -> dict[str, Any]:
    stats = {"status": report.status, "rows": report.rows, "failures": len(report.failures)}
    stats |= {"in_doubt": int(report.is_in_doubt), "sign_ins": report.sign_ins}
    stats |= {f"dropped/{reason}": count for reason, count in report.dropped.items()}
    for name, node in report.nodes.items():
        counts = {"pages": node.pages, "records": node.records, "dead_links": node.dead_links.count}
        counts |= {f"chains/{ending}": count for ending, count in node.chains.items()}
        stats |= {f"node/{name}/{key}": count for key, count in counts.items()}
    return stats
