"""Telling, from all the files of one field, whether the web pages among them stand in for files."""

from __future__ import annotations

from collections import Counter
from enum import StrEnum

from wndl_scrapy.phrases import counted

# An error page that answers many links is met again within this many.
_REMEMBERED_PAGES = 1000


class FileKind(StrEnum):
    DATA = "data"
    # Its name says that it is a web page, or it was sent as an attachment.
    ANNOUNCED_PAGE = "announced page"
    # A web page that nothing announced. Alone, it cannot be told from an error page.
    BARE_PAGE = "bare page"


class FieldFiles:
    def __init__(self) -> None:
        self._counts = Counter[FileKind]()
        # The first address that gave each bare page, by the digest of its content.
        self._addresses: dict[str, str] = {}
        self._twins: tuple[str, str] | None = None

    def add(self, address: str, path: str, kind: FileKind) -> None:
        self._counts[kind] += 1
        if kind is not FileKind.BARE_PAGE or self._twins:
            return
        content = path.partition("/")[0]
        if (first := self._addresses.get(content, address)) != address:
            self._twins = first, address
        elif len(self._addresses) < _REMEMBERED_PAGES:
            self._addresses[content] = address

    @property
    def doubt(self) -> str | None:
        """Why the bare pages are probably not what the links offered. A field of mostly pages is meant for pages."""
        if self._twins:
            return f"one and the same web page for {' and '.join(self._twins)}"
        bare = self._counts[FileKind.BARE_PAGE]
        if bare and bare + self._counts[FileKind.ANNOUNCED_PAGE] <= self._counts[FileKind.DATA]:
            example = next(iter(self._addresses.values()))
            return f"{counted(bare, 'web page')} among files of other kinds, as for {example}"
        return None
