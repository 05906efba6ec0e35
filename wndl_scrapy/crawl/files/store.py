"""Putting a file in FILES_STORE, whole or not at all."""

from __future__ import annotations

import hashlib
import shutil
from pathlib import Path
from typing import IO, Any

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.pipelines.files import FSFilesStore
from scrapy.utils.asyncio import run_in_thread
from scrapy.utils.defer import ensure_awaitable

from wndl_scrapy.crawl.scrapy_internals.pipelines import open_files_store
from wndl_scrapy.errors import InputError, StoreError
from wndl_scrapy.storage.atomic import replacing

DEFAULT_STORE = "files"

_DIGEST_CHARACTERS = 32
# Scrapy's other stores hold a whole file in memory, or can leave half of one.
_SCHEMES = ("", "file", "s3")


class FileStore:
    def __init__(self, crawler: Crawler) -> None:
        """Raises InputError."""
        uri = str(crawler.settings["FILES_STORE"] or DEFAULT_STORE)
        scheme = uri.partition("://")[0] if "://" in uri else ""
        if scheme not in _SCHEMES:
            raise InputError(
                f"FILES_STORE cannot be a {scheme}:// address; give a folder or an s3:// address"
            )
        try:
            self._store: Any = open_files_store(crawler, scheme, f"{uri.rstrip('/')}/")
        except NotConfigured:
            raise InputError(
                "FILES_STORE needs botocore for an s3:// address; in a clone of wndl-scrapy, run pip install '.[s3]'"
            ) from None
        except OSError as error:
            raise InputError(f"FILES_STORE={uri} cannot be made: {error.strerror}; check the path") from None
        # Where files are kept while they download. The system's temporary folder may be in memory.
        self.folder = Path(self._store.basedir) if isinstance(self._store, FSFilesStore) else None

    def has(self, path: str) -> bool:
        if self.folder:
            return (self.folder / path).is_file()
        try:
            self._store.s3_client.head_object(Bucket=self._store.bucket, Key=self._store.prefix + path)
        except Exception:  # noqa: BLE001
            # If the store itself is at fault, saving the file again will say so.
            return False
        return True

    async def save(self, file: IO[bytes], name: str, content_type: str | None) -> str:
        """Returns the path within the store. Its folder is a digest of the content, so no two files collide.

        Raises StoreError.
        """
        try:
            return await self._save(file, name, content_type)
        except Exception as error:
            # Each store has error classes of its own.
            raise StoreError(f"FILES_STORE cannot take the file {name}: {error}") from error

    async def _save(self, file: IO[bytes], name: str, content_type: str | None) -> str:
        path = f"{await run_in_thread(_digest, file)}/{name}"
        file.seek(0)
        if self.folder:
            await run_in_thread(_copy, file, self.folder / path)
        else:
            headers = {"Content-Type": content_type} if content_type else None
            await ensure_awaitable(self._store.persist_file(path, file, None, headers=headers))
        return path


def _digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_CHARACTERS]


def _copy(file: IO[bytes], target: Path) -> None:
    """Scrapy's store for folders would read it all into memory, and write it in place."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as draft:
        shutil.copyfileobj(file, draft)
