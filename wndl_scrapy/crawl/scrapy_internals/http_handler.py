"""Scrapy's HTTP/1.1 handler, kept from two of Twisted's habits that lose rows.

Twisted silently repeats a request whose kept connection is dropped, and takes a reset for the end of a body
that has no length. This handler can also write a body to a file, where Scrapy's holds it in memory.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from scrapy import Request
from scrapy.core.downloader.handlers import http11
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils._download_handlers import wrap_twisted_exceptions
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred
from twisted.internet.error import ConnectionDone
from twisted.python.failure import Failure
from twisted.web.client import HTTPConnectionPool
from twisted.web.iweb import UNKNOWN_LENGTH

from wndl_scrapy.crawl.retry import UNREPEATABLE

# In a request's meta: a BodySink, which gets the body in the response's place.
BODY_SINK = "wndl_body_sink"


class BodySink(Protocol):
    def restart(self) -> None:
        """A body begins. An earlier one was a redirect's, or a failed attempt's."""

    def write(self, data: bytes) -> None: ...


class _Protocol(http11._LenientHTTP11ClientProtocol):
    def request(self, request: Any) -> Deferred[Any]:
        return super().request(request).addCallback(self._watch_for_reset)

    def _watch_for_reset(self, response: Any) -> Any:
        decoder = getattr(self._parser, "bodyDecoder", None)
        if response.length is UNKNOWN_LENGTH and hasattr(decoder, "contentLength"):
            # The socket is watched below TLS, which many servers end without its farewell.
            _expect_more_at_reset(getattr(self.transport, "transport", self.transport), decoder)
        return response


def _expect_more_at_reset(socket: Any, decoder: Any) -> None:
    connection_lost = socket.connectionLost

    def on_lost(reason: Failure) -> None:
        if not isinstance(reason.value, ConnectionDone):
            decoder.contentLength = 1
        del socket.connectionLost
        connection_lost(reason)

    socket.connectionLost = on_lost


class _Factory(http11._LenientHTTP11ClientFactory):
    def buildProtocol(self, addr: Any) -> _Protocol:  # noqa: N802
        return _Protocol(self._quiescentCallback)  # type: ignore[no-untyped-call]


class _FreshConnections(HTTPConnectionPool):
    def getConnection(self, key: Any, endpoint: Any) -> Deferred[Any]:  # noqa: N802
        return self._newConnection(key, endpoint)


class _SinkAsBuffer:
    """It takes the place of the buffer in Scrapy's reader."""

    def __init__(self, sink: BodySink, on_data: Callable[[], None]) -> None:
        self._sink, self._on_data = sink, on_data

    def write(self, data: bytes) -> None:
        self._sink.write(data)
        self._on_data()

    def truncate(self, size: int) -> None:
        self._sink.restart()

    def getvalue(self) -> bytes:
        return b""


class _StreamingAgent(http11._ScrapyAgent):
    def _cb_bodyready(self, txresponse: Any, request: Request) -> Any:
        sink, deliver = request.meta[BODY_SINK], txresponse.deliverBody
        sink.restart()

        def extend_timeout() -> None:
            # A large file takes as long as it takes, so the timeout bounds each silence instead.
            timeout: Any = self._timeout_cl
            if timeout.active():
                timeout.reset(request.meta["download_timeout"])

        def deliver_to_sink(reader: Any) -> None:
            reader._bodybuf = _SinkAsBuffer(sink, extend_timeout)
            deliver(reader)

        txresponse.deliverBody = deliver_to_sink
        return super()._cb_bodyready(txresponse, request)


class HttpHandler(http11.HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        from twisted.internet import reactor

        super().__init__(crawler)
        self._once = http11.HTTP11DownloadHandler(crawler)
        self._once._pool = _FreshConnections(reactor)  # type: ignore[no-untyped-call]
        self._pool._factory = self._once._pool._factory = _Factory
        # Scrapy's warning advises accepting half a page.
        self._fail_on_dataloss_warned = self._once._fail_on_dataloss_warned = True

    async def download_request(self, request: Request) -> Response:
        if BODY_SINK in request.meta:
            return await self._stream(request)
        if request.meta.get(UNREPEATABLE):
            return await self._once.download_request(request)
        return await super().download_request(request)

    async def _stream(self, request: Request) -> Response:
        agent = _StreamingAgent(
            contextFactory=self._contextFactory,
            bindAddress=self._bind_address,
            pool=self._pool,
            crawler=self._crawler,
        )
        with wrap_twisted_exceptions():
            return await maybe_deferred_to_future(agent.download_request(request))

    async def close(self) -> None:
        await super().close()
        await self._once.close()
