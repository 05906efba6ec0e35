"""The PAGE arguments of the commands."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from wndl_scrapy import limits
from wndl_scrapy.storage.bounded import read_start
from wndl_scrapy.web.address import is_web
from wndl_scrapy.web.page import Page

_TYPES = {".xml": "application/xml", ".json": "application/json", ".txt": "text/plain"}


def load_pages(names: Sequence[str], base: str | None = None) -> list[Page]:
    """Each is a file or a web address. `base` is the address that the files were saved from."""
    files = {name: _read(Path(name), base) for name in names if not is_web(name.lower())}
    addresses = [name for name in names if name not in files]
    if addresses:
        # Scrapy is slow to import, and files do not need it.
        from wndl_scrapy.crawl.download import download

        files |= zip(addresses, download(addresses), strict=True)
    return [files[name] for name in names]


def _read(path: Path, base: str | None) -> Page:
    # One byte past the limit is enough for the page to be refused when a rule reads it.
    body = read_start(path, limits.PAGE_BYTES + 1, "the page")
    return Page(base or path.absolute().as_uri(), body, _TYPES.get(path.suffix.lower(), ""))
