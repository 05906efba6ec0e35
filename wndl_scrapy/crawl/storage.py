"""Local feed files, which change only when a run ends, and stay valid when they are added to."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage

from wndl_scrapy.errors import InputError

_EDGE_BYTES = 64 * 1024
# For each format that wraps its rows: what stands before the first and after the last.
_WRAPPING = {
    "json": (re.compile(rb"(?:\xef\xbb\xbf)?\s*\["), re.compile(rb"\]\s*\Z")),
    "xml": (re.compile(rb"(?:\xef\xbb\xbf)?(?:<\?xml[^>]*>)?\s*<[^>]*>"), re.compile(rb"</[^>]*>\s*\Z")),
}


class LocalFeed(FileFeedStorage):
    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        options = feed_options or {}
        self._format = None if options.get("postprocessing") else options.get("format")
        self._has_header = options.get("item_export_kwargs", {}).get("include_headers_line", True)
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
                    self._adds_to_a_file()
                    and self._format in _WRAPPING
                    and _rows_span(old, self._format) is None
                ):
                    what = f"cannot add to it, as it is not a whole {self._format.upper()} feed"
                    raise InputError(f"{self.path}: {what}; overwrite it, or choose another file")

    def _adds_to_a_file(self) -> bool:
        return self.write_mode == "ab" and self._target.exists() and self._target.stat().st_size > 0

    def open(self, spider: Spider) -> IO[bytes]:
        if self._is_device:
            return super().open(spider)
        self._target.parent.mkdir(parents=True, exist_ok=True)
        # It has no name, so a killed run leaves nothing behind.
        return tempfile.TemporaryFile(dir=self._target.parent)

    def store(self, file: IO[bytes]) -> None:
        with file:
            if self._is_device:
                return
            file.seek(0)
            if self._adds_to_a_file():
                self._add(file)
            else:
                _replace(self._target, file)

    def _add(self, new: IO[bytes]) -> None:
        with self._target.open("r+b", buffering=0) as old:
            position, joint = self._joint(old, new)
            old.seek(position)
            ending = old.read()
            try:
                old.seek(position)
                with open(old.fileno(), "wb", closefd=False) as buffered:
                    buffered.write(joint)
                    shutil.copyfileobj(new, buffered)
                old.truncate()
            except OSError:
                old.truncate(position)
                old.seek(position)
                old.write(ending)
                raise

    def _joint(self, old: IO[bytes], new: IO[bytes]) -> tuple[int, bytes]:
        """Where the new rows go and what goes before them. It leaves `new` at its first row."""
        if self._format in _WRAPPING:
            spans = _rows_span(old, self._format), _rows_span(new, self._format)
            if spans[0] is None or spans[1] is None:
                raise self._set_aside(new, "it is not a whole feed in UTF-8")
            needs_comma = self._format == "json" and _has_rows(old, spans[0]) and _has_rows(new, spans[1])
            new.seek(spans[1][0])
            return spans[0][1], b"," if needs_comma else b""
        if self._format == "csv" and self._has_header:
            headers = (file.readline().removeprefix(b"\xef\xbb\xbf").strip() for file in (old, new))
            if len(set(headers)) > 1:
                raise self._set_aside(new, "it has other columns")
        end = old.seek(-1, os.SEEK_END) + 1
        is_cut = self._format in ("csv", "jsonlines", "jsonl", "jl") and old.read(1) not in b"\n\0"
        return end, b"\n" if is_cut else b""

    def _set_aside(self, new: IO[bytes], cause: str) -> OSError:
        target = self._target
        aside = next(
            p for n in itertools.count(1) if not (p := target.with_stem(f"{target.stem}-{n}")).exists()
        )
        new.seek(0)
        _replace(aside, new)
        return OSError(f"cannot add to {self.path}, as {cause}; this run's rows are in {aside}")


def _rows_span(file: IO[bytes], feed_format: str) -> tuple[int, int] | None:
    opening, closing = _WRAPPING[feed_format]
    file.seek(0)
    start = opening.match(file.read(_EDGE_BYTES))
    tail_position = file.seek(max(0, file.seek(0, os.SEEK_END) - _EDGE_BYTES))
    end = closing.search(file.read())
    return (start.end(), tail_position + end.start()) if start and end else None


def _has_rows(file: IO[bytes], span: tuple[int, int]) -> bool:
    file.seek(span[0])
    return bool(file.read(min(span[1] - span[0], _EDGE_BYTES)).strip())


def _replace(target: Path, content: IO[bytes]) -> None:
    partial = target.with_name(f".{os.getpid()}-{target.name[:100]}")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            shutil.copyfileobj(content, file)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
