"""Local feed files, which change only when a run ends, and stay valid when they are added to."""

from __future__ import annotations

import itertools
import tempfile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage

from wndl_scrapy.crawl.feeds.splice import (
    BOM,
    WRAPPING,
    ByteRange,
    RowsBookmark,
    locked,
    replace_file,
    rows_span,
)
from wndl_scrapy.crawl.spider import WndlSpider
from wndl_scrapy.errors import InputError

if TYPE_CHECKING:
    from wndl_scrapy.crawl.durable.journal import Journal

_LINE_FORMATS = ("csv", "jsonlines", "jsonl", "jl")


class LocalFeed(FileFeedStorage):
    _journal: Journal | None = None

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        options = feed_options or {}
        self._format = None if options.get("postprocessing") else options.get("format")
        wants_header = options.get("item_export_kwargs", {}).get("include_headers_line", True)
        self._has_header = self._format == "csv" and wants_header
        self._appends = self.write_mode == "ab"
        self._target = Path(self.path)
        try:
            self._is_device = self._target.exists() and not (self._target.is_file() or self._target.is_dir())
            if not self._is_device:
                self._target = self._target.resolve()
                self._check()
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot write the feed: {error.strerror}; choose another path"
            ) from None

    def _check(self) -> None:
        """Scrapy makes each storage once before the first request, so a bad path costs no crawl."""
        tempfile.TemporaryFile(dir=next(folder for folder in self._target.parents if folder.exists())).close()
        if self._target.exists():
            with self._target.open("r+b") as old:
                if (
                    self._appends
                    and self._format in WRAPPING
                    and ByteRange.of(old).size
                    and not self._rows(old)
                ):
                    what = f"cannot add to it, as it is not a whole {self._format.upper()} feed"
                    raise InputError(f"{self.path}: {what}; overwrite it, or choose another file")

    def open(self, spider: Spider) -> IO[bytes]:
        if self._is_device:
            return super().open(spider)
        self._journal = spider.journal if isinstance(spider, WndlSpider) else None
        self._target.parent.mkdir(parents=True, exist_ok=True)
        # It has no name, so a killed run leaves nothing behind.
        return tempfile.TemporaryFile(dir=self._target.parent)

    def store(self, file: IO[bytes]) -> None:
        with file:
            if self._is_device:
                return
            if not self._appends:
                self._overwrite(file)
                return
            with locked(self._target) as old:
                if ByteRange.of(old).size:
                    self._add(old, file)
                else:
                    self._overwrite(file)

    def _rows(self, file: IO[bytes]) -> ByteRange | None:
        return rows_span(file, self._format, self._has_header)

    def _overwrite(self, new: IO[bytes]) -> None:
        rows = self._rows(new) or ByteRange.of(new)
        self._write([ByteRange.of(new)], rows, rows.start)

    def _add(self, old: IO[bytes], new: IO[bytes]) -> None:
        """A job's rows take the place of those that its earlier runs added."""
        old_rows, new_rows = self._rows(old), self._rows(new)
        if old_rows is None or new_rows is None:
            raise self._set_aside(new, "it is not a whole feed in UTF-8")
        if not new_rows.size:
            return
        if self._has_header and _header(old_rows) != _header(new_rows):
            raise self._set_aside(new, "it has other columns")
        if earlier := self._earlier_rows(old_rows):
            place, separator = earlier, b""
        elif old_rows.size and any(bookmark.is_written for bookmark in self._bookmarks()):
            raise self._set_aside(new, "the job's earlier rows in it have been changed, and might come twice")
        else:
            place, separator = old_rows._replace(start=old_rows.end), self._separator(old_rows)
        before, after = ByteRange(old, 0, place.start), ByteRange.of(old)._replace(start=place.end)
        self._write([before, separator, new_rows, after], new_rows, place.start + len(separator))

    def _earlier_rows(self, old_rows: ByteRange) -> ByteRange | None:
        """The rows that this job has added before. One run's may be the first of another's, so the longest win."""
        found = filter(None, (bookmark.find(old_rows) for bookmark in self._bookmarks()))
        return max(found, key=lambda span: span.size, default=None)

    def _separator(self, rows: ByteRange) -> bytes:
        if self._format == "json":
            return b"," if rows.size else b""
        is_cut = self._format in _LINE_FORMATS and rows._replace(start=rows.end - 1).opening(1) not in b"\n\0"
        return b"\n" if is_cut else b""

    def _bookmarks(self) -> list[RowsBookmark]:
        stored = self._journal.bookmarks(self._target) if self._journal else None
        return [RowsBookmark(*fields) for fields in stored or ()]

    def _write(self, parts: list[ByteRange | bytes], rows: ByteRange, start: int) -> None:
        if self._journal is None or not rows.size:
            replace_file(self._target, parts)
            return
        bookmark = RowsBookmark.of(rows, start)
        # Whichever side of the change a kill falls on, the journal knows the rows that the file has.
        self._journal.set_bookmarks(self._target, [bookmark, *self._bookmarks()])
        replace_file(self._target, parts)
        self._journal.set_bookmarks(self._target, [bookmark._replace(is_written=True)])

    def _set_aside(self, new: IO[bytes], cause: str) -> OSError:
        """Saves the run's rows under the first free name beside the target, and returns the error to raise."""
        names = (self._target.with_stem(f"{self._target.stem}-{n}") for n in itertools.count(1))
        aside = next(name for name in names if not name.exists())
        replace_file(aside, [ByteRange.of(new)])
        return OSError(f"cannot add to {self.path}, as {cause}; this run's rows are in {aside}")


def _header(rows: ByteRange) -> bytes:
    return ByteRange.of(rows.file).opening(rows.start).removeprefix(BOM).strip()
