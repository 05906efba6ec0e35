"""Letting only new rows through, and marking them as delivered only once they are stored."""

from __future__ import annotations

import sqlite3
from collections import OrderedDict
from collections.abc import Iterator

from scrapy import signals
from scrapy.crawler import Crawler

from wndl_scrapy.crawl.durable.leaf_pages import last_resorts, nodes_that_hold_rows
from wndl_scrapy.crawl.durable.seen_file import Passed, SeenFile
from wndl_scrapy.crawl.run_status import AS_SEEN, RunStatus
from wndl_scrapy.crawl.scrapy_internals.speedups import pipelines
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.plan.model import Plan

# Far more than are in the pipelines at once. Losing track of one costs repeats in the next run, never a row.
_TRACKED_ITEMS = 5000


class Seen:
    def __init__(
        self, file: SeenFile, engine: Engine, plan: Plan, crawler: Crawler, verdict: RunStatus
    ) -> None:
        self._file, self._engine, self._verdict = file, engine, verdict
        self._has_pipelines = bool(pipelines(crawler.settings))
        self._has_a_store = self._has_pipelines or bool(crawler.settings.getdict("FEEDS"))
        self._plan, self._owes_removals, self._lacks_a_key = plan, bool(plan.keys), False
        # Each item is held, so that no other takes its id.
        self._items: OrderedDict[int, tuple[object, int]] = OrderedDict()
        crawler.signals.connect(self._withdraw, signals.item_error)
        crawler.signals.connect(self._withdraw, signals.item_dropped)

    def admit(self, row: dict[str, Plain]) -> Passed | None:
        passed = self._file.admit(row, self._engine.input_index)
        if self._plan.keys and all(is_blank(row[column]) for column in self._plan.keys):
            self._lacks_a_key = True
        if passed is None:
            self._engine.report.dropped[AS_SEEN] += 1
        if cells := self._file.shared_key:
            self._verdict.fail(
                f"two rows that differ have the key {cells}; add a <Key> that tells them apart"
            )
        return passed

    def track(self, passed: Passed, item: object) -> None:
        """`item` is what the row became; None if it was dropped."""
        if item is None:
            self._file.withdraw(passed.number)
        elif self._has_pipelines:
            self._items[id(item)] = item, passed.number
            if len(self._items) > _TRACKED_ITEMS:
                self._items.popitem(last=False)

    def removed(self) -> Iterator[Passed]:
        """To be called when the engine has finished."""
        report, owes, self._owes_removals = self._engine.report, self._owes_removals, False
        if owes and (gap := self._gap()):
            report.note(f"removed rows are not reported, as {gap}")
        elif owes:
            for passed in self._file.removed():
                report.rows += 1
                yield passed

    def conclude(self) -> None:
        verdict = self._verdict
        try:
            if not self._has_a_store:
                verdict.note("the seen file is unchanged, as no feed or pipeline stores the rows")
            elif verdict.has_unstored_rows or verdict.delivered < self._file.count():
                verdict.note("no row counts as delivered, as not every row was stored; they will come again")
                self._file.withdraw_all()
                self._file.commit()
            else:
                self._file.commit()
        except sqlite3.Error as error:
            verdict.fail(f"the seen file cannot be written, so these rows will come again: {error}")
        self._file.close()

    def _withdraw(self, item: object) -> None:
        if tracked := self._items.pop(id(item), None):
            self._file.withdraw(tracked[1])

    def _gap(self) -> str | None:
        """Why a row that the run did not find may still be on the site."""
        report = self._engine.report
        if report.status:
            return "the run is not complete"
        if report.has_reached_max:
            return "a Max was reached"
        holding, last = nodes_that_hold_rows(self._plan), last_resorts(self._plan)
        for name, node in report.nodes.items():
            if node.failures:
                return f"a page of node {name} failed, and its fallback may have fewer rows"
            if node.is_excused and name not in last:
                continue
            if node.dead_links.count and name in holding:
                return f"a dead link to node {name} may hide rows"
            if node.unmatched_pages.count:
                return f"a page of node {name} had no record, and no <Empty> says that is right"
        return "a row has no value in its key" if self._lacks_a_key else None
