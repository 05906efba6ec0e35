"""`scrapy crawl` as a node runs it for the manager: it carries out one order, and leaves its results."""

from __future__ import annotations

import argparse
import json
import logging
import os
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from scrapy import signals
from scrapy.commands import crawl
from scrapy.settings import Settings

from wndl_scrapy.crawl.child import when_parent_ends
from wndl_scrapy.crawl.feeds.exporters import json_default
from wndl_scrapy.crawl.launch import launch
from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.engine.inputs import ENVIRONMENT_PREFIX
from wndl_scrapy.errors import InputError, ScriptError, WndlError
from wndl_scrapy.language.lookup import snapshot_name
from wndl_scrapy.language.source import Source, read_source
from wndl_scrapy.manager.job.baseline import BASELINE, baseline_of, unseal
from wndl_scrapy.manager.job.egg import digest, unpacked, zipped
from wndl_scrapy.manager.job.hosts import JobHosts
from wndl_scrapy.manager.job.orders import (
    ARGUMENT,
    FILES,
    FORMAT,
    LOG,
    MANIFEST,
    OUTCOME,
    REFUSED,
    RESULTS,
    ROWS,
    SNAPSHOT,
    WAITING,
    JobArgument,
    Order,
    Outcome,
)
from wndl_scrapy.manager.job.results import list_files, outcome_of, pack_folder
from wndl_scrapy.manager.job.watcher import WatchedSpider
from wndl_scrapy.manager.wording import without_flags
from wndl_scrapy.storage.atomic import replacing
from wndl_scrapy.upkeep.snapshot.store import files_of
from wndl_scrapy.web.json_text import dump_json

logger = logging.getLogger("wndl.job")

# The folders that the crawl itself writes to.
_STORE, _REFUSED_PAGES = "store", "pages"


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
        self._order_file = unpacked(self._argument.order).read_bytes()
        self._order = Order(**json.loads(self._order_file))
        self._results: Path = Path(self.settings["LOG_FILE"]).parents[1] / RESULTS / opts.spargs["_job"]
        self._clear_collected()
        concurrency, delay = self._argument.usual
        fixed_settings = {
            "LOG_FILE": str(self._file(LOG)),
            "WNDL_REFUSED_DIR": str(self._file(_REFUSED_PAGES)),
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
        self.settings.setdict(
            {"FILES_STORE": str(self._file(_STORE))} | self._order.settings, priority="cmdline"
        )
        for name, value in fixed_settings.items():
            # Setting a table would only add to the one that Scrapyd gave.
            self.settings.pop(name, None)
            self.settings.set(name, value, priority="cmdline")

    def _file(self, kind: str) -> Path:
        return self._results.with_suffix(f".{kind}")

    def _clear_collected(self) -> None:
        self._results.parent.mkdir(exist_ok=True)
        for file in self._results.parent.glob("[0-9]*"):
            if int(file.stem) >= int(self._results.name) or int(file.stem) in self._argument.uncollected:
                continue
            if file.is_dir():
                shutil.rmtree(file, ignore_errors=True)
            else:
                file.unlink(missing_ok=True)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            outcome = self._crawl()
        except WndlError as error:
            outcome = Outcome.failure(without_flags(str(error)), error.status)
            logger.error("%s", error)
        except Exception as error:
            outcome = Outcome.failure(f"the job could not start: {error!r}")
            logger.exception("The job could not start")
        outcome = replace(outcome, cpu_seconds=sum(os.times()[:4]))
        with replacing(self._file(OUTCOME), fsync=False) as file:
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
        folder = unpacked(order.folder, self._baseline_files())
        source = read_source(folder.joinpath(order.script), order.script, folder, diagnostics)
        if source is None:
            raise ScriptError(diagnostics.problems)
        crawler = process.create_crawler(WatchedSpider)
        hosts = JobHosts(crawler, self._argument, self._file(WAITING))
        rows_digest = 0
        with self._file(ROWS).open("w", buffering=1) as rows:

            def write(item: Any) -> None:
                nonlocal rows_digest
                line = dump_json(item, ensure_ascii=True, default=json_default)
                rows.write(f"{line}\n")
                # A sum, as the order of rows is not promised.
                rows_digest += int(digest(line.encode()), 16)

            crawler.signals.connect(write, signals.item_scraped)
            arguments = {"script": source, "session": order.session, "inputs": order.inputs}
            report = launch(process, crawler, arguments)
        spider = cast(WatchedSpider | None, crawler.spider)
        if spider is None:
            return Outcome.failure(report.errors[0])
        outcome = replace(
            outcome_of(spider.job.plan, report),
            hosts=hosts.busiest(),
            files=list_files(self._file(_STORE), self._file(FILES), self._file(MANIFEST)),
        )
        if report.status:
            hosts.note_waiting()
            refused = pack_folder(self._file(_REFUSED_PAGES), self._file(REFUSED))
            return replace(outcome, refused=refused, look=spider.watcher.look())
        return self._with_snapshot(outcome, spider, f"{rows_digest:x}")

    def _baseline_files(self) -> dict[str, bytes]:
        """They lie where a snapshot beside the script would."""
        if self._argument.baseline is None:
            return {}
        folder = snapshot_name(Source(self._order.script, ""))
        files = unseal(self._argument.baseline, self._order_file)
        return {f"{folder}/{name}": data for name, data in files.items()}

    def _with_snapshot(self, outcome: Outcome, spider: WatchedSpider, rows_digest: str) -> Outcome:
        is_wanted = self._argument.snapshot_unless not in (None, rows_digest)
        if not is_wanted or outcome.doubt or not spider.settings.getbool("WNDL_DRIFT"):
            return outcome
        try:
            snapshot = spider.watcher.snapshot()
            self._file(SNAPSHOT).write_bytes(zipped({**files_of(snapshot), BASELINE: baseline_of(snapshot)}))
        except WndlError as error:
            return replace(outcome, snapshot_problem=without_flags(str(error)))
        except Exception as error:
            # The rows are right all the same.
            logger.exception("The snapshot could not be taken")
            return replace(
                outcome, snapshot_problem=f"its snapshot could not be taken: {type(error).__name__}"
            )
        return replace(outcome, rows_digest=rows_digest)
