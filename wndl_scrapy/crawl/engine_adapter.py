"""Between the engine and the spider: the job folder answers fetches, and the seen file holds back rows."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

from wndl_scrapy.crawl.durable.resume import Resume
from wndl_scrapy.crawl.durable.seen import Seen
from wndl_scrapy.crawl.durable.seen_file import Passed
from wndl_scrapy.crawl.run_status import BY_THE_SPIDER, RunStatus
from wndl_scrapy.engine.fetch import Fetch, Outcome
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.extract.rule import Plain


class EngineAdapter:
    def __init__(
        self,
        engine: Engine,
        verdict: RunStatus,
        resume: Resume | None,
        seen: Seen | None,
        to_item: Callable[[dict[str, Plain]], Any],
    ) -> None:
        self._engine, self._verdict, self._to_item = engine, verdict, to_item
        self._source, self._seen = resume or engine, seen
        verdict.last_steps += (part.conclude for part in (seen, resume) if part)

    @property
    def outstanding(self) -> list[Fetch]:
        return self._source.outstanding

    def fetch(self, fetch_id: int) -> Fetch | None:
        return self._source.fetch(fetch_id)

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        if self._verdict.has_aborted:
            return
        try:
            self._source.deliver(fetch, outcome)
        except sqlite3.Error as error:
            self._abort(error)

    def outputs(self) -> Iterator[Any]:
        """Items, the fetches that need the network, and finished input rows."""
        try:
            while not self._verdict.has_aborted and (output := self._source.take()) is not None:
                if (item := self._item(output) if isinstance(output, dict) else output) is not None:
                    yield item
            if self._seen and self._engine.has_finished and not self._verdict.has_aborted:
                yield from (item for row in self._seen.removed() if (item := self._new_item(row)) is not None)
        except sqlite3.Error as error:
            self._abort(error)

    def _item(self, row: dict[str, Plain]) -> Any:
        if self._seen is None:
            return self._processed(row)
        passed = self._seen.admit(row)
        return None if passed is None else self._new_item(passed)

    def _new_item(self, passed: Passed) -> Any:
        item = None
        try:
            item = self._processed(passed.row)
        finally:
            if self._seen:
                self._seen.track(passed, item)
        return item

    def _processed(self, row: dict[str, Plain]) -> Any:
        if (item := self._to_item(row)) is None:
            self._engine.report.dropped[BY_THE_SPIDER] += 1
        return item

    def _abort(self, error: sqlite3.Error) -> None:
        self._verdict.abort(
            f"the job folder, the seen file or a temporary file failed: {error}; check the disk"
        )
