"""Scrapy's HTTP/1.1 handler, kept from two of Twisted's habits that lose rows.

Twisted silently repeats a request whose kept connection is dropped, and takes a reset for the end of a body
that has no length.
"""

from __future__ import annotations

from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers import http11
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred
from twisted.internet.error import ConnectionDone
from twisted.python.failure import Failure
from twisted.web.client import HTTPConnectionPool
from twisted.web.iweb import UNKNOWN_LENGTH

from wndl_scrapy.crawl.retry import UNREPEATABLE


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
        if request.meta.get(UNREPEATABLE):
            return await self._once.download_request(request)
        return await super().download_request(request)

    async def close(self) -> None:
        await super().close()
        await self._once.close()
