"""Between the engine and the spider: the job folder answers fetches, and the seen file holds back rows."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from wndl_scrapy.crawl.run_status import BY_THE_SPIDER, RunStatus
from wndl_scrapy.engine.fetch import Fetch, Outcome
from wndl_scrapy.engine.host import Machine, OutputRow
from wndl_scrapy.extract.rule import Plain

if TYPE_CHECKING:
    from wndl_scrapy.crawl.durable.resume import Resume
    from wndl_scrapy.crawl.durable.seen import Seen
    from wndl_scrapy.crawl.durable.seen_file import AdmittedRow


class EngineAdapter:
    def __init__(
        self,
        engine: Machine,
        run_status: RunStatus,
        resume: Resume | None,
        seen: Seen | None,
        to_item: Callable[[dict[str, Plain]], Any],
        on_item: Callable[[Any, int], None],
    ) -> None:
        """`on_item` is given each row's item as it leaves, with the number of its input row."""
        self._on_item = on_item
        self._engine, self._run_status, self._to_item = engine, run_status, to_item
        self._source: Machine = resume or engine
        self._seen = seen
        run_status.last_steps += (part.conclude for part in (seen, resume) if part)

    @property
    def outstanding(self) -> list[Fetch]:
        return self._source.outstanding

    def fetch(self, fetch_id: int) -> Fetch | None:
        return self._source.fetch(fetch_id)

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        if self._run_status.has_aborted:
            return
        try:
            self._source.deliver(fetch, outcome)
        except sqlite3.Error as error:
            self._abort(error)

    def outputs(self) -> Iterator[Any]:
        """Items, the fetches that need the network, and finished input rows."""
        try:
            while not self._run_status.has_aborted and (output := self._source.take()) is not None:
                if not isinstance(output, OutputRow):
                    yield output
                elif (item := self._item(dict(output))) is not None:
                    self._on_item(item, output.input_index)
                    yield item
            if self._seen and self._engine.has_finished and not self._run_status.has_aborted:
                yield from self._removals(self._seen)
        except sqlite3.Error as error:
            self._abort(error)

    def _removals(self, seen: Seen) -> Iterator[Any]:
        """An item for each row that an earlier run delivered, and that the site no longer has."""
        for row in seen.removed():
            if (item := self._tracked_item(row)) is not None:
                yield item

    def _item(self, row: dict[str, Plain]) -> Any:
        if self._seen is None:
            return self._processed(row)
        admitted = self._seen.admit(row)
        return None if admitted is None else self._tracked_item(admitted)

    def _tracked_item(self, admitted: AdmittedRow) -> Any:
        item = None
        try:
            item = self._processed(admitted.row)
        finally:
            if self._seen:
                self._seen.track(admitted, item)
        return item

    def _processed(self, row: dict[str, Plain]) -> Any:
        if (item := self._to_item(row)) is None:
            self._engine.report.dropped[BY_THE_SPIDER] += 1
        return item

    def _abort(self, error: sqlite3.Error) -> None:
        self._run_status.abort(
            f"the job folder, the seen file or a temporary file failed: {error}; check the disk"
        )
