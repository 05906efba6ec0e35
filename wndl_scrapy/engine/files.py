"""One row at a Download: it goes on with a stored path in the place of each address, or it is held back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.engine.fetch import Extracted, Fetch
from wndl_scrapy.engine.file_kinds import FieldFiles, FileKind
from wndl_scrapy.engine.follow import SendOnward
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.request_builder import PageRequest
from wndl_scrapy.engine.rows import PageRef, Row, digest
from wndl_scrapy.engine.scope import Command, PendingFetch, RequestPage, Scope, Work
from wndl_scrapy.extract.rule import Declared
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.plan.model import ADDRESS, Download, Take
from wndl_scrapy.web.charset import UTF8

# So many of one row's files are asked for at once.
_AT_ONCE = 8


def file_outcome(fetch: Fetch, path: str, kind: FileKind = FileKind.DATA) -> Extracted:
    """What a host delivers for a file that it has stored."""
    url = fetch.request.url
    return Extracted(
        PageRef(url, url, UTF8, fetch.depth, fetch.id),
        digest(url),
        [Record((path, kind.value), (0, 0))],
        False,
    )


def stored_path(outcome: Extracted) -> str:
    return str(outcome.records[0].values[0])


def stored_kind(outcome: Extracted) -> FileKind:
    return FileKind(str(outcome.records[0].values[1]))


class FileFetcher:
    def __init__(
        self, reporter: Reporter, request_page: RequestPage, send_onward: SendOnward, is_sequential: bool
    ) -> None:
        self._reporter, self._request_page, self._send_onward = reporter, request_page, send_onward
        self._at_once = 1 if is_sequential else _AT_ONCE
        self._files = defaultdict[tuple[str, Place], FieldFiles](FieldFiles)

    def download(self, step: Download, row: Row, scope: Scope) -> Work:
        files: dict[str, Extracted | None] = {}
        _with_files(step, row, lambda address, _: files.setdefault(address))
        addresses, has_failed = list(files), False
        for start in range(0, len(addresses), self._at_once):
            batch = dict(self._ask(step, row, addresses[start : start + self._at_once], scope))
            has_failed |= yield from self._await(batch, files, row, scope)
        if not has_failed:
            values = row.values | _with_files(step, row, partial(self._path, step, files))
            yield from self._send_onward(step, [Row(values, row.sources)], scope)

    def _path(
        self, step: Download, files: dict[str, Extracted | None], address: str, field: Declared
    ) -> str | None:
        """Also sets the file beside the field's others."""
        if (file := files[address]) is None:
            return None
        others, doubts = self._files[field.name, field.place], self._reporter.files_of(step.hop).doubts
        others.add(address, stored_path(file), stored_kind(file))
        name = f"{field.name} ({field.place})"
        if doubt := others.doubt:
            doubts[name] = doubt
        else:
            doubts.pop(name, None)
        return stored_path(file)

    def _ask(
        self, step: Download, row: Row, addresses: list[str], scope: Scope
    ) -> Iterator[tuple[str, PendingFetch]]:
        for address in addresses:
            values = {**row.values, ADDRESS: address}
            if prepared := scope.run.request_builder.build(step.hop, values):
                yield (
                    address,
                    self._request_page(scope.run, PageRequest(step.hop, prepared, Take(), values, values)),
                )
            else:
                self._reporter.files_of(step.hop).other_addresses.add(address[:80])

    def _await(
        self, batch: dict[str, PendingFetch], files: dict[str, Extracted | None], row: Row, scope: Scope
    ) -> Generator[Command, None, bool]:
        """Fills in `files`, and returns whether any file has failed."""
        has_failed = False
        for address, pending in batch.items():
            yield pending
            outcome = pending.outcome
            if isinstance(outcome, Extracted):
                files[address] = outcome
            elif isinstance(outcome, Failure):
                has_failed = True
                scope.lose(self._reporter.failure(outcome, row)._replace(failure=outcome))
        return has_failed


def _with_files(step: Download, row: Row, change: Callable[[str, Declared], object]) -> dict[str, Any]:
    """The step's variables, with each address of a file changed."""
    return {name: _changed(row.values.get(name), field, change) for name, field in step.fields.items()}


def _changed(value: Any, field: Declared, change: Callable[[str, Declared], object]) -> Any:
    if value is None or not field.has_files:
        return value
    if isinstance(value, list):
        return [_changed(member, field, change) for member in value]
    if field.members:
        return value | {each.name: _changed(value[each.name], each, change) for each in field.members}
    return change(value, field)
