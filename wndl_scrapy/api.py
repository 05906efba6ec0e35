"""Running a script from Python."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, Self

from wndl_scrapy.crawl.child import ChildCrashedError, Send, stream_from_child
from wndl_scrapy.engine.report import IncompleteError, Report
from wndl_scrapy.language.lookup import find_script
from wndl_scrapy.plan.compile import compile_script

StrPath = str | os.PathLike[str]


class Rows(Iterator[dict[str, Any]]):
    """A run's rows, as they arrive. After the last one it raises if the table is not whole."""

    def __init__(self, arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        # Set once the run has ended.
        self.report: Report | None = None
        self._rows: Generator[dict[str, Any], None, Report] = stream_from_child(_crawl, arguments, settings)

    def __next__(self) -> dict[str, Any]:
        try:
            return next(self._rows)
        except ChildCrashedError as error:
            raise IncompleteError(Report("wndl", errors=[str(error)])) from None
        except StopIteration as end:
            # A run that was closed, or that has ended before, gives no report.
            if end.value is None:
                raise
            self.report = end.value
            raise end.value.error or StopIteration from None

    def close(self) -> None:
        """Stops the run."""
        self._rows.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def run(
    script: StrPath,
    inputs: Mapping[str, object] | Iterable[Mapping[str, object]] | StrPath | None = None,
    *,
    session: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Rows:
    """Runs a script in a process of its own, and yields its rows.

    `inputs` is one row of inputs, several rows, or the path of an inputs file. `settings` are Scrapy's.
    Iterating raises ScriptError or InputError before any request, and FetchError, ExtractionError or
    IncompleteError after the rows that there are.
    """
    arguments: dict[str, Any] = {"script": os.fspath(script), "session": session}
    if isinstance(inputs, str | os.PathLike):
        arguments["inputs"] = os.fspath(inputs)
    elif isinstance(inputs, Mapping):
        arguments["_inputs"] = dict(inputs)
    elif inputs is not None:
        arguments["inputs"] = [dict(row) for row in inputs]
    return Rows(arguments, dict(settings or {}))


def check(script: StrPath) -> None:
    """Raises a ScriptError with every problem in the script."""
    compile_script(find_script(os.fspath(script)))


def _crawl(send: Send, arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> Report:
    """Runs in the child process, which alone needs to import Scrapy."""
    import asyncio

    from itemadapter import ItemAdapter
    from scrapy import signals

    from wndl_scrapy.crawl.generic import GenericSpider
    from wndl_scrapy.crawl.launch import launch, standalone

    async def send_row(item: Any) -> None:
        # A slow caller slows the crawl; blocking the reactor instead would time requests out.
        await asyncio.to_thread(send, ItemAdapter(item).asdict())

    process, crawler = standalone(GenericSpider, {"LOG_ENABLED": False, **settings})
    crawler.signals.connect(send_row, signals.item_scraped)
    return launch(process, crawler, arguments)
