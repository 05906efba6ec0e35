"""What is tuned for speed behaves as Scrapy's own does."""

import asyncio
import gc
import io
from dataclasses import dataclass

import pytest
from pydispatch import dispatcher
from scrapy import signals
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.exporters import JsonLinesItemExporter
from scrapy.signalmanager import SignalManager
from twisted.python.failure import Failure

from tests.support.scripts import TITLES, listing
from wndl_scrapy.crawl.feeds.exporters import JsonLinesExporter
from wndl_scrapy.crawl.scrapy_internals.signals import FastSignalManager


class Handlers:
    def __init__(self):
        self.calls = []

    def bare(self):
        self.calls.append("bare")

    def some(self, request, absent=7):
        self.calls.append((request, absent))
        return "answer"

    def every(self, **arguments):
        self.calls.append(sorted(arguments))

    def ignores(self):
        raise IgnoreRequest

    def stops(self):
        raise StopDownload

    def breaks(self):
        raise ValueError


def send_signals(manager, caplog):
    caplog.clear()
    handlers, short_lived, answers = Handlers(), Handlers(), []
    signal = signals.request_scheduled

    def send():
        results = manager.send_catch_log(signal, request="r", spider="s", dont_log=IgnoreRequest)
        answers.append([(h.__name__, r.type if isinstance(r, Failure) else r) for h, r in results])

    send()
    for name in "bare", "some", "every", "ignores", "stops", "breaks":
        manager.connect(getattr(handlers, name), signal)
    manager.connect(short_lived.some, signal)
    send()
    del short_lived
    gc.collect()
    manager.disconnect(handlers.some, signal)
    send()
    dispatcher.connect(handlers.some, signal)
    send()
    dispatcher.disconnect(handlers.some, signal)
    return answers, handlers.calls, [(record.exc_info[0], record.spider) for record in caplog.records]


def test_signals_reach_the_same_handlers_with_the_same_results(caplog):
    theirs = send_signals(SignalManager(Handlers()), caplog)
    assert len(theirs[0][1]) == 7
    assert send_signals(FastSignalManager(Handlers()), caplog) == theirs


def test_a_handler_of_rows_is_waited_for_and_its_error_is_logged(caplog):
    stored = []

    async def store(item):
        await asyncio.sleep(0)
        stored.append(item)

    async def breaks():
        raise ValueError("no room")

    manager = FastSignalManager(Handlers())
    for handler in breaks, store:
        manager.connect(handler, signals.item_scraped)
    asyncio.run(manager.send_catch_log_async(signals.item_scraped, item=1))
    assert stored == [1]
    assert "no room" in caplog.text


@dataclass
class Book:
    title: str
    year: int | None


@pytest.mark.parametrize("options", [{}, {"export_empty_fields": True}, {"fields_to_export": ["year"]}])
def test_json_is_as_scrapy_writes_it(options):
    files = io.BytesIO(), io.BytesIO()
    for file, kind in zip(files, (JsonLinesExporter, JsonLinesItemExporter), strict=True):
        for item in {"title": "茶", "year": None, "tags": [1]}, Book("Emma", 1815):
            kind(file, **options).export_item(item)
    assert files[0].getvalue() == files[1].getvalue() != b""


MEETING = """
import asyncio

class Meeting:
    "No item goes on until two are here."
    barrier = None

    async def process_item(self, item):
        self.barrier = self.barrier or asyncio.Barrier(2)
        await asyncio.wait_for(self.barrier.wait(), 60)
        return item

class Wrapped(Meeting):
    def process_item(self, item):
        return asyncio.ensure_future(super().process_item(item))
"""


@pytest.mark.parametrize("pipeline", ["Meeting", "Wrapped"])
def test_a_pipeline_that_waits_gets_one_pages_rows_together(crawl, site, pipeline):
    site.pages = {"/": listing("ab")}
    crawl.write(MEETING, "parts.py")
    crawl(TITLES, ITEM_PIPELINES=f'{{"parts.{pipeline}": 1}}').gives([{"title": "a"}, {"title": "b"}])
