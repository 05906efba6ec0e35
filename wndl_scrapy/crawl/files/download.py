"""Downloading a file in flat memory. Its request goes through every middleware, as a page's does."""

from __future__ import annotations

import tempfile
from http import HTTPStatus
from pathlib import Path
from typing import IO

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncio import run_in_thread

from wndl_scrapy import limits
from wndl_scrapy.crawl.content_encoding import BrokenBodyError, decode, encodings
from wndl_scrapy.crawl.convert import FetchFailedError, plain_headers, status_outcome
from wndl_scrapy.crawl.files.check import START_BYTES, kind_of_file, page_in_place_of_file
from wndl_scrapy.crawl.files.names import file_name
from wndl_scrapy.crawl.files.store import FileStore
from wndl_scrapy.crawl.retry import retry_request
from wndl_scrapy.crawl.scrapy_internals.http_handler import BODY_SINK
from wndl_scrapy.engine.fetch import Failed, FailureKind, Fetch, Outcome, RefusalSign
from wndl_scrapy.engine.files import file_outcome
from wndl_scrapy.errors import StoreError


class _TemporaryBody:
    """The file has no name, so nothing is left of it however the run ends. It is opened only when data comes."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._error: OSError | None = None

    def restart(self) -> None:
        if self._file:
            self._file.close()
        self._file = self._error = None

    def write(self, data: bytes) -> None:
        try:
            self.file.write(data)
        except OSError as error:
            # Raised from here, it would look like the site's failure.
            self._error = error

    @property
    def file(self) -> IO[bytes]:
        """Raises the error that a write has met."""
        if self._error:
            raise self._error
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        return self._file

    def decode(self, encoding: str, max_bytes: int) -> None:
        with self.file as packed:
            packed.seek(0)
            self._file = None
            self.file.writelines(decode(packed, encoding, max_bytes))


class FileDownloads:
    def __init__(self, crawler: Crawler, max_bytes: int = limits.FILE_BYTES) -> None:
        """Raises InputError if FILES_STORE cannot be used."""
        self._crawler, self._max_bytes = crawler, max_bytes
        self.store = FileStore(crawler)

    def prepare(self, request: Request) -> Request:
        """Makes the request one for a file. Schedule it as any other, and give its response to `finish`."""
        request.headers.setdefault("Accept", "*/*")
        request.headers.setdefault("Accept-Encoding", "identity")
        sink = _TemporaryBody(self.store.folder)
        request.meta.update({BODY_SINK: sink, "download_maxsize": self._max_bytes, "dont_cache": True})
        return request

    async def finish(self, fetch: Fetch, response: Response) -> Outcome | Request:
        """A Request is the next attempt. Raises StoreError."""
        request = response.request
        assert request is not None
        body: _TemporaryBody = request.meta[BODY_SINK]
        try:
            if response.status == HTTPStatus.ACCEPTED:
                reason = "HTTP 202, which promises the file and is not it"
                return Failed(reason, FailureKind.REFUSED, sign=RefusalSign.ONLY_ACCEPTED)
            if response.status not in (HTTPStatus.OK, HTTPStatus.NON_AUTHORITATIVE_INFORMATION):
                return status_outcome(response)
            return await self._store_body(fetch, response, body)
        except BrokenBodyError as error:
            return retry_request(self._crawler, request, str(error)) or Failed(
                str(error), FailureKind.CUT_SHORT
            )
        except FetchFailedError as error:
            return Failed(str(error), error.kind)
        except OSError as error:
            raise StoreError(
                f"a file cannot be written while it downloads: {error}; check the disk"
            ) from error
        finally:
            body.restart()

    async def _store_body(self, fetch: Fetch, response: Response, body: _TemporaryBody) -> Outcome:
        # Another download handler has held it in memory after all.
        body.write(response.body)
        asked, headers = fetch.request.url, plain_headers(response)
        name = file_name(asked, response.url, headers)
        # Servers say this of an archive that they send as it is.
        is_archive = name.lower().endswith((".gz", ".tgz")) and encodings(response.headers) in (
            ["gzip"],
            ["x-gzip"],
        )
        for encoding in [] if is_archive or not body.file.tell() else encodings(response.headers):
            await run_in_thread(body.decode, encoding, self._max_bytes)
        body.file.seek(0)
        start = body.file.read(START_BYTES)
        if refused := page_in_place_of_file(asked, response.url, headers, start):
            return refused
        path = await self.store.save(body.file, name, headers.get("content-type"))
        return file_outcome(fetch, path, kind_of_file(asked, headers, start))
