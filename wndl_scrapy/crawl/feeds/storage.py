"""Local feed files, which change only when a run ends, and stay valid when they are added to."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FileFeedStorage

from wndl_scrapy.crawl.feeds.address import POSTGRESQL_SCHEMES, scheme_of
from wndl_scrapy.crawl.feeds.compression import Compression
from wndl_scrapy.crawl.feeds.formats import is_typed
from wndl_scrapy.crawl.feeds.splice import BOM, WRAPPING, ByteRange, RowsBookmark, chunks_of, rows_span
from wndl_scrapy.crawl.spider import WndlSpider
from wndl_scrapy.errors import InputError
from wndl_scrapy.storage.atomic import check_writable, free_name, has_content, locked, replacing

if TYPE_CHECKING:
    from wndl_scrapy.crawl.durable.journal import Journal
    from wndl_scrapy.crawl.feeds.typed.feed import TypedFeed

_LINE_FORMATS = ("csv", "jsonlines", "jsonl", "jl")


class StorageChooser:
    """Scrapy chooses a storage by the address's scheme alone, and a local file's depends on its format too."""

    @classmethod
    def from_crawler(
        cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any]
    ) -> LocalFeed | TypedFeed:
        if scheme_of(uri) not in POSTGRESQL_SCHEMES:
            local = LocalFeed(uri, feed_options=feed_options)
            if (
                local.is_device
                or feed_options.get("postprocessing")
                or not is_typed(feed_options, crawler.settings)
            ):
                return local
        from wndl_scrapy.crawl.feeds.typed.feed import TypedFeed

        return TypedFeed(crawler, uri if scheme_of(uri) in POSTGRESQL_SCHEMES else local.target, feed_options)


class LocalFeed(FileFeedStorage):
    _journal: Journal | None = None

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        options = feed_options or {}
        self._format: str = options.get("format", "")
        wants_header = options.get("item_export_kwargs", {}).get("include_headers_line", True)
        self._has_header = self._format == "csv" and wants_header
        self._appends = self.write_mode == "ab"
        # Compressed files of bare lines can be joined as they are. Others must be opened.
        has_frame = self._has_header or self._format in WRAPPING
        self._compression = Compression.of(options) if has_frame else None
        is_opaque = bool(options.get("postprocessing")) and not self._compression
        self._can_be_added_to = not (is_opaque and has_frame)
        if is_opaque:
            self._format, self._has_header = "", False
        try:
            self.is_device = _is_device(Path(self.path))
        except OSError as error:
            raise self._unwritable(error) from None
        self.target = Path(self.path) if self.is_device else Path(self.path).resolve()

    def check(self) -> None:
        """Raises InputError, so that a bad path costs no crawl."""
        if self.is_device:
            return
        try:
            check_writable(self.target)
            if self._appends and has_content(self.target) and (cause := self._why_not_added_to()):
                raise InputError(
                    f"{self.path}: cannot add to it, as {cause}; overwrite it, or choose another file"
                )
        except OSError as error:
            raise self._unwritable(error) from None

    def open(self, spider: Spider) -> IO[bytes]:
        if self.is_device:
            return super().open(spider)
        self._journal = spider.journal if isinstance(spider, WndlSpider) else None
        self.target.parent.mkdir(parents=True, exist_ok=True)
        # It has no name, so a killed run leaves nothing behind.
        return tempfile.TemporaryFile(dir=self.target.parent)

    def store(self, file: IO[bytes]) -> None:
        with file, ExitStack() as stack:
            if self.is_device:
                return
            new = self._plain(file, stack)
            stack.enter_context(locked(self.target))
            if self._appends and has_content(self.target):
                self._add(self._plain(stack.enter_context(self.target.open("rb")), stack), new)
            else:
                rows = self._rows(new) or ByteRange.of(new)
                self._write([ByteRange.of(new)], rows, rows.start)

    def _unwritable(self, error: OSError) -> InputError:
        return InputError(
            f"{self.path}: cannot write the feed: {error.strerror or error}; choose another path"
        )

    def _why_not_added_to(self) -> str | None:
        if not self._can_be_added_to:
            return "its post-processing cannot be undone"
        with ExitStack() as stack:
            is_whole = self._rows(self._plain(stack.enter_context(self.target.open("rb")), stack))
        return None if is_whole else f"it is not a whole {self._format.upper()} feed"

    def _plain(self, file: IO[bytes], stack: ExitStack) -> IO[bytes]:
        if self._compression is None:
            return file
        with file:
            return stack.enter_context(self._compression.unpacked(file, self.target.parent))

    def _rows(self, file: IO[bytes]) -> ByteRange | None:
        return rows_span(file, self._format, self._has_header)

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
        stored = self._journal.bookmarks(self.target) if self._journal else None
        return [RowsBookmark(*fields) for fields in stored or ()]

    def _write(self, parts: list[ByteRange | bytes], rows: ByteRange, start: int) -> None:
        if self._journal is None or not rows.size:
            self._replace(self.target, chunks_of(parts))
            return
        bookmark = RowsBookmark.of(rows, start)
        # Whichever side of the change a kill falls on, the journal knows the rows that the file has.
        self._journal.set_bookmarks(self.target, [bookmark, *self._bookmarks()])
        self._replace(self.target, chunks_of(parts))
        self._journal.set_bookmarks(self.target, [bookmark._replace(is_written=True)])

    def _replace(self, path: Path, chunks: Iterable[bytes]) -> None:
        with replacing(path) as file:
            if self._compression:
                self._compression.pack(chunks, file)
            else:
                file.writelines(chunks)

    def _set_aside(self, new: IO[bytes], cause: str) -> OSError:
        """Saves the run's rows beside the target, and returns the error to raise."""
        aside = free_name(self.target)
        self._replace(aside, ByteRange.of(new).chunks())
        return OSError(f"cannot add to it, as {cause}; this run's rows are in {aside}")


def _is_device(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def _header(rows: ByteRange) -> bytes:
    return ByteRange.of(rows.file).opening(rows.start).removeprefix(BOM).strip()
