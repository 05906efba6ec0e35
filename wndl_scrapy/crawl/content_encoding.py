"""Undoing a Content-Encoding piece by piece, and noticing a stream that is cut short."""

from __future__ import annotations

import gzip
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO

import brotli  # type: ignore[import-untyped]
from scrapy.http import Headers

from wndl_scrapy.crawl.convert import FetchFailedError
from wndl_scrapy.engine.fetch import FailureKind

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PIECE_BYTES = 1 << 16
_GZIP_START = b"\x1f\x8b"
_UNREADABLE = ("compress", "x-compress")


class BrokenBodyError(Exception):
    """The body is cut short or damaged, so asking again may help."""


def encodings(headers: Headers) -> list[str]:
    """The response's encodings, the outermost first. Like a browser, this passes over `none` and `UTF-8`."""
    names = b",".join(headers.getlist("Content-Encoding")).decode("latin-1").lower().split(",")
    return [name for name in map(str.strip, reversed(names)) if name in _DECODERS or name in _UNREADABLE]


def decode(stream: IO[bytes], encoding: str, max_bytes: int) -> Iterator[bytes]:
    """Raises BrokenBodyError or FetchFailedError. A `max_bytes` of 0 is no limit."""
    if encoding in _UNREADABLE:
        reason = f"the body is in the encoding {encoding}, which cannot be read"
        raise FetchFailedError(reason, FailureKind.UNREADABLE)
    size = 0
    try:
        for piece in _DECODERS[encoding](stream):
            size += len(piece)
            if 0 < max_bytes < size:
                reason = f"the body unpacks to more than the limit of {max_bytes:,} bytes"
                raise FetchFailedError(reason, FailureKind.UNREADABLE)
            yield piece
    except EOFError:
        raise BrokenBodyError("the compressed body is cut short") from None
    except (gzip.BadGzipFile, zlib.error, brotli.error, zstd.ZstdError) as error:
        raise BrokenBodyError(f"the compressed body is damaged ({error})") from None


def _gzip(stream: IO[bytes]) -> Iterator[bytes]:
    # Some servers, and download handlers that have decoded it, leave the header on a plain body.
    is_plain = not _GZIP_START.startswith(stream.read(len(_GZIP_START)))
    stream.seek(0)
    read = stream.read if is_plain else gzip.GzipFile(fileobj=stream, mode="rb").read1
    yield read(_PIECE_BYTES)
    # Browsers accept a wrong checksum, and bytes after the stream's end.
    with suppress(gzip.BadGzipFile):
        while piece := read(_PIECE_BYTES):
            yield piece


def _deflate(stream: IO[bytes]) -> Iterator[bytes]:
    data = stream.read(_PIECE_BYTES)
    # Some servers leave out the zlib header.
    header = int.from_bytes(data[:2])
    has_header = header >> 8 & 0x0F == zlib.DEFLATED and header % 31 == 0
    decoder = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    while not decoder.eof:
        piece = decoder.decompress(data, _PIECE_BYTES)
        if not (piece or data or decoder.eof):
            raise EOFError
        yield piece
        data = decoder.unconsumed_tail or stream.read(_PIECE_BYTES)


def _brotli(stream: IO[bytes]) -> Iterator[bytes]:
    decoder = brotli.Decompressor()
    while not decoder.is_finished():
        data = stream.read(_PIECE_BYTES) if decoder.can_accept_more_data() else b""
        piece = decoder.process(data, output_buffer_limit=_PIECE_BYTES)
        if not (piece or data or decoder.is_finished()):
            raise EOFError
        yield piece


def _zstd(stream: IO[bytes]) -> Iterator[bytes]:
    file = zstd.ZstdFile(stream)
    while piece := file.read(_PIECE_BYTES):
        yield piece


_DECODERS: dict[str, Callable[[IO[bytes]], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
