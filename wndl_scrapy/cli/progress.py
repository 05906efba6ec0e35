"""Live progress on a terminal."""

from __future__ import annotations

import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text
from scrapy.crawler import Crawler

from wndl_scrapy.cli.table import printable


class Progress:
    """Enter it before Scrapy sets up its log, so that log lines appear above it."""

    def __init__(self, is_shown: bool) -> None:
        console = Console(stderr=True)
        self._crawler: Crawler | None = None
        self._started = time.monotonic()
        self._spinner = Spinner("dots")
        self._live = None
        if is_shown and console.is_terminal:
            self._live = Live(
                console=console, transient=True, redirect_stdout=False, get_renderable=self._render
            )

    def watch(self, crawler: Crawler) -> None:
        self._crawler = crawler

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._live.stop()

    def _render(self) -> Spinner:
        seconds = int(time.monotonic() - self._started)
        line = f"{seconds // 60}:{seconds % 60:02}"
        if run_status := getattr(self._crawler and self._crawler.spider, "run_status", None):
            line += f"  {run_status.progress}"
        self._spinner.text = Text(printable(line))
        return self._spinner
