"""Finding the rows in a feed file, so that others can be put among them."""

from __future__ import annotations

import codecs
import hashlib
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

_CHUNK = 1 << 20
_EDGE_BYTES = 64 * 1024
_OPENING_BYTES = 200
BOM = b"\xef\xbb\xbf"
# For each format that wraps its rows: what stands before the first and after the last.
WRAPPING = {
    "json": (re.compile(rb"(?:\xef\xbb\xbf)?\s*\["), re.compile(rb"(?<!\s)\s*\]\s*\Z")),
    "xml": (re.compile(rb"(?:\xef\xbb\xbf)?(?:<\?xml[^>]*>)?\s*<[^>]*>"), re.compile(rb"</[^>]*>\s*\Z")),
}


class ByteRange(NamedTuple):
    file: IO[bytes]
    start: int
    end: int

    @classmethod
    def of(cls, file: IO[bytes]) -> ByteRange:
        return cls(file, 0, file.seek(0, os.SEEK_END))

    @property
    def size(self) -> int:
        return self.end - self.start

    def opening(self, size: int) -> bytes:
        self.file.seek(self.start)
        return self.file.read(min(size, self.size))

    def chunks(self) -> Iterator[bytes]:
        for start in range(self.start, self.end, _CHUNK):
            yield self._replace(start=start).opening(_CHUNK)

    def digest(self) -> str:
        state = hashlib.sha256()
        for chunk in self.chunks():
            state.update(chunk)
        return state.hexdigest()


class RowsBookmark(NamedTuple):
    """Where a job's rows are in a feed file, and how to recognise them. The journal stores its fields in order."""

    start: int
    size: int
    opening: str
    digest: str
    # Until the file is known to hold them, equal rows elsewhere in it are another job's.
    is_written: bool = False

    @classmethod
    def of(cls, rows: ByteRange, start: int) -> RowsBookmark:
        return cls(start, rows.size, rows.opening(_OPENING_BYTES).hex(), rows.digest())

    def find(self, rows: ByteRange) -> ByteRange | None:
        """The job's rows among a file's. Another job that shares the file may have moved them."""
        found = ByteRange(rows.file, self.start, self.start + self.size)
        if rows.start <= found.start and found.end <= rows.end and found.digest() == self.digest:
            return found
        return self._search_backwards(rows) if self.is_written else None

    def _search_backwards(self, rows: ByteRange) -> ByteRange | None:
        opening = bytes.fromhex(self.opening)
        end = rows.end - self.size + len(opening)
        with mmap.mmap(rows.file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            while end > 0 and (start := text.rfind(opening, rows.start, end)) >= 0:
                found = ByteRange(rows.file, start, start + self.size)
                if found.digest() == self.digest:
                    return found
                end = start + len(opening) - 1
        return None


def rows_span(file: IO[bytes], feed_format: str, has_header: bool) -> ByteRange | None:
    """The part of a feed that holds its rows, or None if the file is not a whole feed of that format."""
    whole = ByteRange.of(file)
    if feed_format not in WRAPPING:
        file.seek(0)
        header = file.readline() if has_header else b""
        # In little-endian UTF-16, the line feed's second byte comes after it.
        return whole._replace(start=min(whole.end, len(header) + header.startswith(codecs.BOM_UTF16_LE)))
    opening, closing = WRAPPING[feed_format]
    tail = whole._replace(start=max(0, whole.end - _EDGE_BYTES))
    start, end = opening.match(whole.opening(_EDGE_BYTES)), closing.search(tail.opening(_EDGE_BYTES))
    return ByteRange(file, start.end(), max(start.end(), tail.start + end.start())) if start and end else None


def chunks_of(parts: Sequence[ByteRange | bytes]) -> Iterator[bytes]:
    """The parts in turn. Their files are then closed, as Windows cannot replace a file that is open."""
    for part in parts:
        yield from part.chunks() if isinstance(part, ByteRange) else [part]
    for part in parts:
        if isinstance(part, ByteRange):
            part.file.close()
