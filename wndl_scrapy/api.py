"""Running a script from Python."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, Self

from wndl_scrapy.engine.report import Report
from wndl_scrapy.errors import IncompleteError
from wndl_scrapy.language.lookup import find_script
from wndl_scrapy.plan.compile import compile_script

StrPath = str | os.PathLike[str]


class Rows(Iterator[dict[str, Any]]):
    """A run's rows, as they arrive. After the last one it raises if the table is not whole."""

    def __init__(self, arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        # Set once the run has ended.
        self.report: Report | None = None
        self._messages = _messages(pickle.dumps(sys.path) + pickle.dumps((arguments, settings)))

    def __next__(self) -> dict[str, Any]:
        kind, payload = next(self._messages)
        if kind == "row":
            row: dict[str, Any] = payload
            return row
        self.close()
        if kind == "error":
            raise payload
        self.report = payload
        raise payload.error or StopIteration

    def close(self) -> None:
        """Stops the run."""
        self._messages.close()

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


def _messages(orders: bytes) -> Generator[tuple[str, Any], None, None]:
    # -P: a module in the working directory must not stand in for a library.
    command = [sys.executable, "-P", "-m", "wndl_scrapy.crawl.worker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        assert worker.stdin and worker.stdout
        try:
            with worker.stdin:
                worker.stdin.write(orders)
            while True:
                yield pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            reason = f"the crawl's process ended early, with status {worker.wait()}"
            raise IncompleteError(Report("wndl", errors=[reason])) from None
        finally:
            worker.kill()
