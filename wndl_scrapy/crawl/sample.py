"""Live runs with a wrapper around the engine: a sample for a snapshot or a repair, and a trace."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import Settings

from wndl_scrapy.crawl.child import call_in_child
from wndl_scrapy.crawl.defaults import DEFAULTS
from wndl_scrapy.crawl.job import Job
from wndl_scrapy.crawl.launch import launch, standalone
from wndl_scrapy.crawl.middlewares.backoff import retry_times
from wndl_scrapy.crawl.spider import WndlSpider
from wndl_scrapy.engine.host import Machine
from wndl_scrapy.engine.report import Report
from wndl_scrapy.errors import WndlError
from wndl_scrapy.upkeep.snapshot.mask import Masker
from wndl_scrapy.upkeep.snapshot.sample import Sampler
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRun, SentRequest

_MachineT = TypeVar("_MachineT", bound=Machine)


@dataclass(frozen=True)
class Orders:
    # The spider's arguments: the script, the session and the inputs.
    arguments: Mapping[str, Any]
    settings: Mapping[str, Any] = field(default_factory=dict)


def observe(
    orders: Orders,
    make_machine: Callable[[Job, Masker], _MachineT],
    watch: Callable[[Crawler], None] | None = None,
) -> tuple[_MachineT, Report]:
    """Crawls with the machine that `make_machine` builds. `watch` is given the crawler before it starts.

    A process can do this once, as it can run Scrapy once.
    """
    machines: list[_MachineT] = []
    maskers: list[Masker] = []

    class ObservedSpider(WndlSpider):
        name = "wndl"
        _stores_files = False

        def _make_engine(self, window: int) -> Machine:
            maskers.append(Masker(self.job.plan, self.job.inputs.secrets))
            machines.append(make_machine(self.job, maskers[0]))
            return machines[0]

    def see_cookies(response: Response, request: Request) -> None:
        given = (header.partition(b";")[0] for header in response.headers.getlist("Set-Cookie"))
        for header in *request.headers.getlist("Cookie"), *given:
            maskers[0].see_cookies(header.decode("latin-1"))

    process, crawler = standalone(ObservedSpider, orders.settings)
    # It would list the pages that a sample leaves out as failures.
    logging.getLogger("wndl.summary").disabled = True
    crawler.signals.connect(see_cookies, signals.response_downloaded)
    if watch:
        watch(crawler)
    report = launch(process, crawler, orders.arguments)
    if not machines:
        raise WndlError(str(report))
    return machines[0], report


def sample(
    orders: Orders,
    limit: int | None,
    revisits: Sequence[tuple[str, SentRequest]] = (),
    watch: Callable[[Crawler], None] | None = None,
) -> RecordedRun:
    retries = retry_times(Settings({**DEFAULTS, **orders.settings}))
    sampler, report = observe(
        orders, lambda job, masker: Sampler(job.plan, job.inputs, limit, masker, revisits, retries), watch
    )
    return sampler.recording(report)


def sample_apart(
    orders: Orders, limit: int | None, revisits: Sequence[tuple[str, SentRequest]]
) -> RecordedRun:
    """Samples in a child process, so that the caller can do it more than once."""
    return call_in_child(sample, orders, limit, revisits)
