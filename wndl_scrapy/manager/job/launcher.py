"""A launcher for Scrapyd that forks each job from a process that has already imported Scrapy.

Imports are three quarters of a one-page job. The manager's own Scrapyd uses this, and any other node may.
It overrides and calls private methods of Scrapyd's launcher, which is why Scrapyd's version is pinned.
"""

from __future__ import annotations

import multiprocessing.connection
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

from scrapy.settings import Settings
from scrapyd.interfaces import IEnvironment
from scrapyd.launcher import Launcher, ScrapyProcessProtocol, get_crawl_args
from twisted.internet import reactor

from wndl_scrapy.crawl.defaults import COMPONENTS, apply_defaults
from wndl_scrapy.manager.job import forked

_FORKS = multiprocessing.get_context("forkserver")
_ALWAYS_IMPORTED = (
    "scrapy.cmdline",
    "scrapy.core.scheduler",
    "twisted.internet.asyncioreactor",
    "wndl_scrapy.crawl.generic",
    "wndl_scrapy.crawl.scrapy_internals.outputs",
    "wndl_scrapy.crawl.scrapy_internals.signals",
    "wndl_scrapy.manager.job.commands.crawl",
    forked.__name__,
)


class ForkingLauncher(Launcher):  # type: ignore[misc]
    def __init__(self, config: Any, app: Any) -> None:
        super().__init__(config, app)
        _FORKS.set_forkserver_preload([*_ALWAYS_IMPORTED, *_component_modules()])

    def _spawn_process(self, message: dict[str, Any], slot: int) -> None:
        loop: Any = reactor
        environment = self.app.getComponent(IEnvironment)
        message.setdefault("settings", {}).update(environment.get_settings(message))
        variables = environment.get_environment(message, slot)
        arguments = ["scrapy", "crawl", *get_crawl_args(message)]
        fork = _FORKS.Process(target=forked.run, args=(arguments, variables))
        try:
            fork.start()
        except (OSError, EOFError):
            # The slot is kept, and the manager sees a job that crashed.
            loop.callLater(1, self._get_message, slot)
            raise
        job = ScrapyProcessProtocol(
            message["_project"], message["_spider"], message["_job"], variables, arguments
        )
        job.pid, job.transport = fork.pid, _Signals(fork)
        self.processes[slot] = job

        def wait() -> None:
            multiprocessing.connection.wait([fork.sentinel])
            loop.callFromThread(finish)

        def finish() -> None:
            fork.join()
            self._process_finished(None, slot)

        threading.Thread(target=wait, daemon=True).start()


class _Signals:
    """What Scrapyd's cancel.json needs of a Twisted process."""

    def __init__(self, fork: BaseProcess) -> None:
        self._fork = fork

    def signalProcess(self, name: str | int) -> None:  # noqa: N802
        with suppress(ProcessLookupError):
            if self._fork.pid and self._fork.is_alive():
                os.kill(self._fork.pid, name if isinstance(name, int) else signal.Signals[f"SIG{name}"])


def _component_modules() -> set[str]:
    settings = Settings()
    apply_defaults(settings)
    tables = [settings.getdict(f"{name}_BASE") for name in COMPONENTS]
    # Some tables have a class's path as the key, and some as the value.
    paths = (
        str(part) for table in tables for entry in table.items() if entry[1] is not None for part in entry
    )
    return {path.rpartition(".")[0] for path in paths if "." in path}
