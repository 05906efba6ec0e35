"""Making Scrapy's FilesPipeline and ImagesPipeline part of a run: a row's session, and its failures counted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, NotConfigured
from scrapy.http import Response
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from wndl_scrapy.crawl.component import Component, has_pipelines, spider_of
from wndl_scrapy.crawl.convert import FetchFailedError, failure_outcome, plain_headers, status_outcome
from wndl_scrapy.crawl.files.check import START_BYTES, page_in_place_of_file
from wndl_scrapy.crawl.middlewares.addresses import ENTRANCES
from wndl_scrapy.crawl.scrapy_internals.pipelines import media_pipelines, wrap_pipelines
from wndl_scrapy.engine import report
from wndl_scrapy.engine.fetch import Failed, FailureKind, Fetch, Gone, Outcome, PrivateHeader
from wndl_scrapy.engine.host import Observer
from wndl_scrapy.plan.linked import says_who_asks
from wndl_scrapy.web.address import origin

# In the meta of a pipeline's request: its row's session, and the names of the headers that came from that.
_SESSION, _ADDED = "wndl_media_session", "wndl_media_headers"

_current_row = ContextVar[int | None]("input row of the item in the pipelines", default=None)
_current_requests = ContextVar[list[Request]]("requests of the item in a media pipeline")


@dataclass
class _Session:
    entrances: set[str] = field(default_factory=set)
    headers: dict[tuple[str, str], PrivateHeader] = field(default_factory=dict, repr=False)


class _DeadFileError(FetchFailedError):
    """The server says that there is no such file."""


class MediaSessions(Observer):
    """It does nothing in a project with no media pipeline. Those keep every result, so this keeps every session."""

    def __init__(self, crawler: Crawler, on_failure: Callable[[report.Failure], None]) -> None:
        self._crawler, self._on_failure = crawler, on_failure
        self._is_on = False
        self._sessions = defaultdict[int, _Session](_Session)
        # By the item's id. The item is held so that no other can get that id.
        self._rows: dict[int, tuple[object, int]] = {}
        self._failed_urls: set[str] = set()
        crawler.signals.connect(self._attach, signals.spider_opened)

    def _attach(self) -> None:
        for pipeline in media_pipelines(self._crawler):
            self._is_on = True
            pipeline.get_media_requests = partial(self._requests, pipeline.get_media_requests)
            pipeline.media_failed = partial(self._failed, type(pipeline).__name__, pipeline.media_failed)
            pipeline.item_completed = partial(self._completed, pipeline.item_completed)
        if self._is_on:
            wrap_pipelines(self._crawler, self._process_item)

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        if self._is_on:
            session = self._sessions[fetch.input_index]
            session.entrances.update(fetch.entrances)
            for header in fetch.private_headers:
                if says_who_asks(header.name):
                    session.headers[header.origin, header.name.lower()] = header

    def track(self, item: object, input_index: int) -> None:
        """Call it for an item that is about to leave the spider."""
        if self._is_on:
            self._rows[id(item)] = item, input_index

    async def _process_item(self, process: Callable[[Any], Awaitable[Any]], item: Any) -> Any:
        only_row = 0 if spider_of(self._crawler).job.inputs.count == 1 else None
        _current_row.set(self._rows.pop(id(item), (item, only_row))[1])
        return await process(item)

    def _requests(self, original: Callable[..., Any], item: Any, info: Any) -> list[Request]:
        requests, row = list(arg_to_iter(original(item, info))), _current_row.get()
        session = self._session_of(row)
        for request in requests:
            request.meta.update({_SESSION: session, ENTRANCES: tuple(session.entrances)})
            request.meta.setdefault("cookiejar", row)
        _current_requests.set(requests)
        return requests

    def _completed(self, original: Callable[..., Any], results: list[Any], item: Any, info: Any) -> Any:
        """A row whose file has failed is held back, so that a later run can deliver it whole."""
        for request, (is_stored, _) in zip(_current_requests.get([]), results, strict=False):
            if not is_stored and request.url in self._failed_urls:
                raise DropItem(f"its file {request.url} has failed")
        return original(results, item, info)

    def _session_of(self, row: int | None) -> _Session:
        if row is not None:
            return self._sessions[row]
        # A spider middleware has made the item, so nobody knows whose cookies it should have.
        return _Session({url for session in self._sessions.values() for url in session.entrances})

    def _failed(
        self, name: str, original: Callable[..., Any], failure: Failure, request: Request, info: Any
    ) -> Any:
        if isinstance(failure.value, _DeadFileError):
            self._crawler.stats.inc_value("wndl/dead_files")
            spider_of(self._crawler).run_status.note(f"{name} met dead links, and left their files out")
        elif not _is_filtered_by_size(failure) and isinstance(
            outcome := failure_outcome(failure, request), Failed
        ):
            self._failed_urls.add(request.url)
            self._on_failure(report.Failure(name, request.method, request.url, outcome.reason, outcome.kind))
        return original(failure, request, info)


def _is_filtered_by_size(failure: Failure) -> bool:
    """IMAGES_MIN_WIDTH and IMAGES_MIN_HEIGHT work by an error, which has no class of its own."""
    return str(failure.value).startswith("Image too small")


class MediaRequests(Component):
    """The downloader middleware that does for a media pipeline's requests what others do for a script's."""

    def __init__(self, crawler: Crawler) -> None:
        if not has_pipelines(crawler.settings):
            raise NotConfigured
        super().__init__(crawler)

    def process_request(self, request: Request) -> None:
        if (session := request.meta.get(_SESSION)) is None:
            return
        # A redirect has copied what was set for the previous address.
        for name in request.meta.pop(_ADDED, ()):
            request.headers.pop(name, None)
        due = (header for header in session.headers.values() if header.origin == origin(request.url))
        added = {header.name: header.value for header in due if header.name not in request.headers}
        request.headers.update(added)
        request.meta[_ADDED] = list(added)

    def process_response(self, request: Request, response: Response) -> Response:
        if _SESSION not in request.meta:
            return response
        if not 200 <= response.status < 300:
            outcome = status_outcome(response)
            if isinstance(outcome, Gone):
                raise _DeadFileError(f"HTTP {outcome.status}", FailureKind.HTTP_STATUS)
            raise FetchFailedError(outcome.reason, outcome.kind)
        asked = request.meta.get("redirect_urls", [request.url])[0]
        start = response.body[:START_BYTES]
        if refused := page_in_place_of_file(asked, response.url, plain_headers(response), start):
            raise FetchFailedError(refused.reason, refused.kind)
        return response
