"""Scrapy's decompression, without its habit of passing on half a page."""

from __future__ import annotations

import zlib

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import Response

from wndl_scrapy.crawl.component import spider_of
from wndl_scrapy.crawl.convert import FetchFailedError
from wndl_scrapy.engine.fetch import FailureKind

_CHUNK_BYTES = 1 << 20
# Scrapy decodes these only if their library is installed, or not at all.
_OPTIONAL_ENCODINGS = (b"compress", b"x-compress", b"br", b"zstd")
_ZLIB_ENCODINGS = (b"gzip", b"x-gzip", b"deflate")


class WholeBodies(HttpCompressionMiddleware):
    def __init__(self, *, crawler: Crawler) -> None:
        super().__init__(crawler=crawler)
        self._spider = spider_of(crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        encoding = (response.headers.get("Content-Encoding") or b"").strip().lower()
        decoded = super().process_response(request, response)
        if not encoding or not response.body or not isinstance(decoded, Response) or response.status >= 300:
            return decoded
        if encoding in _OPTIONAL_ENCODINGS and decoded.headers.get("Content-Encoding"):
            reason = f"the body is in the encoding {encoding.decode()}, which cannot be read"
            raise FetchFailedError(reason, FailureKind.UNREADABLE)
        if encoding in _ZLIB_ENCODINGS and _is_cut(response.body, decoded.body):
            return self._retry(request, "the compressed body is cut short")
        return decoded

    def _retry(self, request: Request, reason: str) -> Request:
        if retry := get_retry_request(request, spider=self._spider, reason=reason):
            return retry
        raise FetchFailedError(reason, FailureKind.NO_ANSWER)


def _is_cut(raw: bytes, decoded: bytes) -> bool:
    # A whole gzip body ends in its length, which saves decompressing nearly any page twice.
    if int.from_bytes(raw[-4:], "little") == len(decoded):
        return False
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):
        stream, rest = zlib.decompressobj(window), raw
        try:
            while not stream.eof and (stream.decompress(rest, _CHUNK_BYTES) or stream.unconsumed_tail):
                rest = stream.unconsumed_tail
        except zlib.error:
            continue
        return not stream.eof
    # Only its checksum can be wrong, or Scrapy would have raised; browsers show such pages.
    return False
