"""Letting only new rows through, and marking them as delivered only once they are stored."""

from __future__ import annotations

import itertools
import sqlite3
from collections import OrderedDict
from collections.abc import Iterator

from scrapy import signals
from scrapy.crawler import Crawler

from wndl_scrapy.crawl.component import has_pipelines
from wndl_scrapy.crawl.durable.removals import why_rows_may_be_hidden
from wndl_scrapy.crawl.durable.seen_file import AdmittedRow, SeenFile
from wndl_scrapy.crawl.feeds.address import is_overwritten
from wndl_scrapy.crawl.run_status import AS_SEEN, RunStatus
from wndl_scrapy.engine.host import Machine
from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.phrases import counted
from wndl_scrapy.plan.model import Plan

# Far more than are in the pipelines at once. Losing track of one costs repeats in the next run, never a row.
_TRACKED_ITEMS = 5000


class Seen:
    def __init__(
        self, file: SeenFile, engine: Machine, plan: Plan, crawler: Crawler, run_status: RunStatus
    ) -> None:
        self._file, self._engine, self._run_status = file, engine, run_status
        self._has_pipelines = has_pipelines(crawler.settings)
        feeds = crawler.settings.getdict("FEEDS")
        self._has_a_store = self._has_pipelines or bool(feeds)
        self._is_overwritten = any(
            is_overwritten(str(address), options) for address, options in feeds.items()
        )
        self._plan = plan
        self._removals_are_due = bool(plan.keys)
        self._lacks_a_key = False
        # Each item is held, so that no other takes its id.
        self._items: OrderedDict[int, tuple[object, int]] = OrderedDict()
        crawler.signals.connect(self._withdraw, signals.item_error)
        crawler.signals.connect(self._withdraw, signals.item_dropped)

    def admit(self, row: dict[str, Plain]) -> AdmittedRow | None:
        """The row to deliver, or None if an earlier run has delivered it, or if it must wait for the run's verdict."""
        held = self._file.held
        admitted = self._file.admit(row, self._engine.input_index)
        if self._plan.keys and all(is_blank(row[column]) for column in self._plan.keys):
            self._lacks_a_key = True
        if self._file.held > held:
            # It is counted if it is released.
            self._engine.report.rows -= 1
        elif admitted is None:
            self._engine.report.dropped[AS_SEEN] += 1
        if cells := self._file.shared_key:
            self._run_status.fail(
                f"two rows that differ have the key {cells}; add a <Key> that tells them apart"
            )
        return admitted

    def track(self, admitted: AdmittedRow, item: object) -> None:
        """`item` is what the row became; None if it was dropped."""
        if item is None:
            self._file.withdraw(admitted.number)
        elif self._has_pipelines:
            self._items[id(item)] = item, admitted.number
            if len(self._items) > _TRACKED_ITEMS:
                self._items.popitem(last=False)

    def removed(self) -> Iterator[AdmittedRow]:
        """The rows that say what the site no longer has: a value, or the whole row.

        Call it when the engine has finished. It gives them only once.
        """
        if not self._removals_are_due:
            return
        self._removals_are_due = False
        report = self._engine.report
        lost = [] if report.is_in_doubt else [self._file.release_held()]
        if reason := self._why_rows_may_be_hidden():
            report.note(f"removed rows are not reported, as {reason}")
        else:
            lost.append(self._file.removed())
        for admitted in itertools.chain(*lost):
            report.rows += 1
            yield admitted

    def conclude(self) -> None:
        if held := self._file.held:
            self._run_status.note(
                f"held back {counted(held, 'row')} in which a value is now null, as the run is in doubt"
            )
        try:
            self._mark_rows()
        except sqlite3.Error as error:
            self._run_status.fail(f"the seen file cannot be written, so these rows will come again: {error}")
        self._file.close()

    def _mark_rows(self) -> None:
        run_status = self._run_status
        if not self._has_a_store:
            run_status.note("the seen file is unchanged, as no feed or pipeline stores the rows")
            return
        if run_status.report.status and not run_status.delivered:
            # The feeds are as they were.
            return
        if reason := self._why_rows_may_be_lost():
            run_status.note(f"no row counts as delivered, as {reason}; they will come again")
            self._file.withdraw_all()
        self._file.commit()

    def _why_rows_may_be_lost(self) -> str | None:
        run_status = self._run_status
        if run_status.has_unstored_rows or run_status.delivered < self._file.count():
            return "not every row was stored"
        if run_status.report.status and self._is_overwritten:
            return "the run is not complete and the next will replace its feed"
        return None

    def _withdraw(self, item: object) -> None:
        if tracked := self._items.pop(id(item), None):
            self._file.withdraw(tracked[1])

    def _why_rows_may_be_hidden(self) -> str | None:
        reason = why_rows_may_be_hidden(self._plan, self._engine.report)
        return reason or ("a row has no value in its key" if self._lacks_a_key else None)
