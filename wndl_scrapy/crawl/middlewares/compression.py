"""Scrapy's decompression, without its habit of passing on half a page."""

from __future__ import annotations

from io import BytesIO

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.http import Response, TextResponse
from scrapy.responsetypes import responsetypes

from wndl_scrapy.crawl.content_encoding import BrokenBodyError, decode, encodings
from wndl_scrapy.crawl.convert import NO_LENGTH_FLAGS, FetchFailedError
from wndl_scrapy.crawl.retry import retry_request
from wndl_scrapy.engine.fetch import FailureKind


class WholeBodies(HttpCompressionMiddleware):
    def __init__(self, *, crawler: Crawler) -> None:
        super().__init__(crawler=crawler)
        self._crawler = crawler
        self._max_bytes = crawler.settings.getint("DOWNLOAD_MAXSIZE")

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        if not response.body or "Content-Encoding" not in response.headers:
            return response
        try:
            return self._decoded(response, request.meta.get("download_maxsize", self._max_bytes))
        except BrokenBodyError as error:
            if response.status >= 300:
                # Its status says all that matters.
                return response
            if retry := retry_request(self._crawler, request, str(error)):
                return retry
            raise FetchFailedError(str(error), FailureKind.CUT_SHORT) from None

    def _decoded(self, response: Response, max_bytes: int) -> Response:
        body, flags = response.body, response.flags
        for encoding in encodings(response.headers):
            decoded = b"".join(decode(BytesIO(body), encoding, max_bytes))
            if decoded != body:
                # The end of the stream proves the body whole.
                flags = [flag for flag in flags if flag not in NO_LENGTH_FLAGS]
            body = decoded
        self._crawler.stats.inc_value("httpcompression/response_bytes", len(body))
        self._crawler.stats.inc_value("httpcompression/response_count")
        headers = response.headers.copy()
        del headers["Content-Encoding"]
        kind = responsetypes.from_args(headers=headers, url=response.url, body=body)
        if isinstance(response, TextResponse) and not issubclass(kind, TextResponse):
            kind = type(response)
        # A text response would keep the charset that it guessed from the compressed bytes.
        fresh = {"encoding": None} if issubclass(kind, TextResponse) else {}
        return response.replace(cls=kind, headers=headers, body=body, flags=flags, **fresh)
