"""`scrapy crawl` as a node runs it for the manager: it carries out one order, and leaves its results."""

from __future__ import annotations

import argparse
import json
import logging
import os
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from scrapy import Request, signals
from scrapy.commands import crawl
from scrapy.crawler import Crawler
from scrapy.robotstxt import RobotParser
from scrapy.settings import Settings
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.serialize import ScrapyJSONEncoder

from wndl_scrapy.crawl.child import when_parent_ends
from wndl_scrapy.crawl.component import spider_of
from wndl_scrapy.crawl.launch import launch
from wndl_scrapy.crawl.middlewares.robots import crawl_delay
from wndl_scrapy.crawl.scrapy_internals.downloader import current_delay, set_host_limit, slot_key
from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.engine.inputs import ENVIRONMENT_PREFIX
from wndl_scrapy.engine.report import Report, Sample
from wndl_scrapy.errors import InputError, ScriptError, WndlError
from wndl_scrapy.language.source import read_source
from wndl_scrapy.manager.job.egg import unpacked
from wndl_scrapy.manager.job.orders import (
    ARGUMENT,
    FORMAT,
    LOG,
    OUTCOME,
    RESULTS,
    ROWS,
    SPIDER,
    JobArgument,
    Order,
    Outcome,
)
from wndl_scrapy.storage.atomic import replacing

logger = logging.getLogger("wndl.job")

_LISTED_ERRORS = 200
_LISTED_HOSTS = 20
# The log has all of it.
_SUMMARY_CHARACTERS = 20_000
_JSON = ScrapyJSONEncoder()


class Command(crawl.Command):
    settings: Settings

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        # The manager runs a dead node's jobs elsewhere, and an agent must not overlap itself.
        when_parent_ends(lambda: os._exit(1))
        argument = json.loads(opts.spargs[ARGUMENT])
        if argument["format"] != FORMAT:
            raise SystemExit("this node and the manager have different releases of wndl-scrapy")
        self._argument = JobArgument(**argument)
        self._order = Order(**json.loads(unpacked(self._argument.order).read_bytes()))
        self._results = Path(self.settings["LOG_FILE"]).parents[1] / RESULTS / opts.spargs["_job"]
        self._clear_collected()
        concurrency, delay = self._argument.usual
        fixed_settings = {
            "LOG_FILE": str(self._results.with_suffix(f".{LOG}")),
            "FEEDS": {},
            "JOBDIR": None,
            "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
            "DOWNLOAD_DELAY": delay,
            "DOWNLOAD_SLOTS": {
                host: {"concurrency": permits, "delay": delay * all_permits / permits}
                for host, (permits, all_permits, delay) in self._argument.shares.items()
            },
        }
        # An agent's settings may hold a password.
        logging.getLogger("scrapy.crawler").addFilter(lambda line: "Overridden settings" not in str(line.msg))
        self.settings.setdict(self._order.settings, priority="cmdline")
        for name, value in fixed_settings.items():
            # Setting a table would only add to the one that Scrapyd gave.
            self.settings.pop(name, None)
            self.settings.set(name, value, priority="cmdline")

    def _clear_collected(self) -> None:
        self._results.parent.mkdir(exist_ok=True)
        for file in self._results.parent.glob("[0-9]*"):
            if int(file.stem) < int(self._results.name) and int(file.stem) not in self._argument.uncollected:
                file.unlink(missing_ok=True)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            outcome = self._crawl()
        except WndlError as error:
            outcome = Outcome.failure(str(error), error.status)
            logger.error("%s", error)
        except Exception as error:
            outcome = Outcome.failure(f"the job could not start: {error!r}")
            logger.exception("The job could not start")
        outcome = replace(outcome, cpu_seconds=sum(os.times()[:4]))
        with replacing(self._results.with_suffix(f".{OUTCOME}"), fsync=False) as file:
            file.write(json.dumps(asdict(outcome)).encode())
        # Everything is on disk, and Python would spend a tenth of a short job on its own cleanup.
        logging.shutdown()
        os._exit(outcome.status)

    def _crawl(self) -> Outcome:
        order, process, diagnostics = self._order, self.crawler_process, Diagnostics()
        assert process
        for name, variable in order.secrets.items():
            if variable not in os.environ:
                # The variable is not named, as someone may have written the secret itself in its place.
                raise InputError(
                    f"the environment variable for the secret {name} is not set; "
                    "set it for `wndl serve`, or for Scrapyd on each [[node]]"
                )
            os.environ[ENVIRONMENT_PREFIX + name] = os.environ[variable]
        folder = unpacked(order.folder)
        source = read_source(folder.joinpath(order.script), order.script, folder, diagnostics)
        if source is None:
            raise ScriptError(diagnostics.problems)
        crawler = process.create_crawler(SPIDER)
        hosts = _Hosts(crawler, self._argument)
        with self._results.with_suffix(f".{ROWS}").open("w", buffering=1) as rows:

            def write(item: Any) -> None:
                rows.write(f"{_JSON.encode(item)}\n")

            crawler.signals.connect(write, signals.item_scraped)
            arguments = {"script": source, "session": order.session, "inputs": order.inputs}
            report = launch(process, crawler, arguments)
        summary = str(report)
        if len(summary) > _SUMMARY_CHARACTERS:
            summary = f"{summary[:_SUMMARY_CHARACTERS]}…"
        return Outcome(
            report.status,
            summary,
            _errors(report),
            report.rows,
            has_drifted=bool(report.drift),
            hosts=hosts.busiest(),
            has_gaps=bool(replace(report, shortfalls=Sample()).mismatches),
            unfilled=report.unfilled,
        )


class _Hosts:
    """Notes which hosts a job asks, and shares a Crawl-delay as the manager shares the rest of the limit."""

    def __init__(self, crawler: Crawler, argument: JobArgument) -> None:
        self._crawler, self._argument = crawler, argument
        self._requests = Counter[str]()
        self._delays: dict[str, float] = {}
        crawler.signals.connect(self._count, signals.request_reached_downloader)
        crawler.signals.connect(self._share_crawl_delay, signals.robots_parsed)

    def _count(self, request: Request) -> None:
        host = urlparse_cached(request).hostname
        delay = current_delay(self._crawler, slot_key(self._crawler, request))
        if host and delay is not None and spider_of(self._crawler).job.redactor.text(host) == host:
            self._requests[host] += 1
            self._delays[host] = delay

    def _share_crawl_delay(self, robotparser: RobotParser, request: Request) -> None:
        asked, key = crawl_delay(self._crawler, robotparser), slot_key(self._crawler, request)
        if asked and key in self._argument.shares:
            permits, all_permits, delay = self._argument.shares[key]
            shared_delay = max(asked, delay) * all_permits / permits
            set_host_limit(self._crawler, key, concurrency=permits, delay=shared_delay, jitter=0)

    def busiest(self) -> dict[str, float]:
        return {host: self._delays[host] for host, _ in self._requests.most_common(_LISTED_HOSTS)}


def _errors(report: Report) -> list[dict[str, str]]:
    errors = [{"reason": reason} for reason in (*report.errors, *report.mismatches)]
    errors += ({"reason": f"node {f.node}: {f.reason}", "url": f.url} for f in report.failures)
    for name, node in report.nodes.items() if report.mismatches else ():
        errors += ({"reason": f"node {name}: no record", "url": url} for url in node.unmatched_pages.examples)
    return errors[:_LISTED_ERRORS]
