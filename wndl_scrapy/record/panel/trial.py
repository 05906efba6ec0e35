"""Running the script on a few pages, with the real executor, and judging what came of it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from enum import StrEnum, auto
from typing import Any, NamedTuple

from itemadapter import ItemAdapter
from scrapy import signals

from wndl_scrapy.crawl.child import Send, stream_from_child
from wndl_scrapy.crawl.generic import GenericSpider
from wndl_scrapy.crawl.launch import launch, standalone
from wndl_scrapy.engine.report import Report
from wndl_scrapy.errors import WndlError
from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.learn.prove.rule_spec import Row
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.redaction import Redactor

_NEXT_PAGES = 1
_PAGES_BEYOND_THE_NODES = 14
_SMALL_RUN = {
    # Rows are finished one after the other, so that a few pages give a few whole rows.
    "WNDL_WINDOW": 2,
    "CONCURRENT_REQUESTS": 2,
    "RETRY_TIMES": 1,
    "CLOSESPIDER_TIMEOUT": 120,
    "LOG_ENABLED": False,
}
_PAGE_LIMIT_REASON = "closespider_pagecount"
_SECONDS_BETWEEN_REPORTS = 0.25
# A column that one row has, out of this many, was probably learned from what only that row has.
_ROWS_FOR_A_LONE_VALUE = 10


class Verdict(StrEnum):
    RUNNING = auto()
    WORKS = auto()
    DOUBTFUL = auto()
    FAILED = auto()


class TrialResult(NamedTuple):
    verdict: Verdict
    rows: Sequence[Row] = ()
    # Why it does not work, or may not.
    problems: Sequence[str] = ()
    # The run's summary.
    summary: str = ""
    pages: int = 0


class Trial:
    """One run of a script. `result` changes as it goes on."""

    def __init__(self, text: ScriptText, secrets: Mapping[str, str]) -> None:
        self.text, self.result = text, TrialResult(Verdict.RUNNING)
        inputs = text.script.inputs
        self._given = {name: value for name, value in secrets.items() if name in inputs}
        self._redactor = Redactor(
            value for name, value in self._given.items() if inputs[name].default is None
        )
        session = next(iter(text.script.sessions), None)
        self._arguments = {
            "script": text.bounded(_NEXT_PAGES).source,
            "session": session,
            "_inputs": self._given,
        }
        self._is_cancelled = threading.Event()

    def cancel(self) -> None:
        """May be called from any thread."""
        self._is_cancelled.set()

    def run(self, settings: Mapping[str, Any], on_change: Callable[[], object]) -> None:
        pages = _PAGES_BEYOND_THE_NODES + len(self.text.script.nodes)
        settings = {**_SMALL_RUN, "CLOSESPIDER_PAGECOUNT": pages, **settings}
        try:
            # Closing the stream ends the crawl's process.
            with closing(stream_from_child(_crawl, self._arguments, settings)) as stream:
                while not self._is_cancelled.is_set():
                    if (pages := next(stream)) != self.result.pages:
                        self.result = self.result._replace(pages=pages)
                        on_change()
        except StopIteration as end:
            self.result = self._redacted(judge(*end.value))
        except WndlError as error:
            self.result = self._redacted(TrialResult(Verdict.FAILED, problems=str(error).splitlines()))
        on_change()

    def _redacted(self, result: TrialResult) -> TrialResult:
        hide = self._redactor.text
        return result._replace(problems=list(map(hide, result.problems)), summary=hide(result.summary))


def judge(report: Report, rows: Sequence[Row]) -> TrialResult:
    """A trial is cut short on purpose, so that is not an error."""
    report = replace(report, errors=[reason for reason in report.errors if _PAGE_LIMIT_REASON not in reason])
    summary = "\n".join(line.removeprefix("  ") for line in str(report).splitlines()[1:])
    failures = [f"{failure.url} (node {failure.node}): {failure.reason}" for failure in report.failures]
    errors = [*failures, *report.mismatches, *report.errors]
    doubts = [*_unreached_nodes(report), *_empty_columns(rows), *report.doubts]
    if errors or not rows:
        return TrialResult(Verdict.FAILED, rows, [*(errors or ["it gave no row"]), *doubts], summary)
    return TrialResult(Verdict.DOUBTFUL if doubts else Verdict.WORKS, rows, doubts, summary)


def _unreached_nodes(report: Report) -> Iterator[str]:
    for name, node in report.nodes.items():
        if not (node.pages or node.failures or node.is_excused):
            yield f"node {name} was never reached"


def _empty_columns(rows: Sequence[Row]) -> Iterator[str]:
    for column in rows[0] if rows else ():
        filled = sum(not is_blank(row.get(column)) for row in rows)
        if not filled:
            yield f"the column {column} is empty in every row"
        elif filled == 1 and len(rows) >= _ROWS_FOR_A_LONE_VALUE:
            yield f"the column {column} is filled in only 1 of {len(rows)} rows"


def _crawl(send: Send, arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> tuple[Report, list[Row]]:
    """Runs in the child process. It sends its count of pages steadily, so that the parent never waits for long."""
    rows: list[Row] = []
    has_ended = threading.Event()
    process, crawler = standalone(GenericSpider, settings)
    responses: list[object] = []

    def keep_row(item: Any) -> None:
        rows.append(ItemAdapter(item).asdict())

    def count_response() -> None:
        responses.append(None)

    def report_progress() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_REPORTS):
            send(len(responses))

    crawler.signals.connect(keep_row, signals.item_scraped)
    crawler.signals.connect(count_response, signals.response_received)
    threading.Thread(target=report_progress, daemon=True).start()
    try:
        return launch(process, crawler, arguments), rows
    finally:
        has_ended.set()
