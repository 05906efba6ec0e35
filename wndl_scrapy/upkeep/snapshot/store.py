"""A snapshot, and its files: a folder beside the script.

snapshot.json   the format's version, the inputs, and each request with what came back
rows.jsonl      the rows, sorted
records.jsonl   what each rule found on each page
pages/          the pages, byte for byte as they are replayed
"""

from __future__ import annotations

import hashlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

from wndl_scrapy import limits
from wndl_scrapy.engine.fetch import Failed, FailureKind, Gone
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.language.lookup import snapshot_folders, snapshot_name
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import Compiled
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, SentRequest, Traffic
from wndl_scrapy.upkeep.snapshot.values import FormSignature, SavedLink, SavedRecord, Table, text_of
from wndl_scrapy.web.json_text import dump_json, load_json
from wndl_scrapy.web.page import Page

VERSION = 1
INDEX, _ROWS, _RECORDS = "snapshot.json", "rows.jsonl", "records.jsonl"
_PAGE_NAME = re.compile(r"[\w-]+\.\w+")
# A damaged file must not make us allocate without bound.
_MOST_RULES = 10_000
_LONGEST_PAGE_STEM = 40
_GOOD_PAGES = 8
_T = TypeVar("_T")


class SnapshotError(InputError):
    """A snapshot is missing, damaged, or from a later release."""


@dataclass(frozen=True, slots=True)
class PageTables:
    """What a node's rules found on one page: a table for each rule, in script order."""

    # The index of the page's request in the traffic.
    request_index: int
    node: str
    url: str
    says_empty: bool
    tables: tuple[Table, ...]

    @property
    def is_falsely_empty(self) -> bool:
        """An <Empty> that matches beside records, as a hidden notice does, would excuse any broken rule."""
        return self.says_empty and bool(self.tables) and all(self.tables)


@dataclass(frozen=True)
class Snapshot:
    session: str | None
    traffic: Traffic
    page_tables: tuple[PageTables, ...]
    rows: tuple[dict[str, Plain], ...]
    # The page files that are not as they were saved.
    edited: tuple[str, ...] = ()


def row_text(row: dict[str, Plain]) -> str:
    return dump_json(row, sort_keys=True)


def snapshot_path(source: Source, compiled: Compiled, session: str | None) -> Path:
    """Where a snapshot is saved. With several sessions, each has its own."""
    own = Path(source.name).with_name(snapshot_name(source, session if len(compiled.plans) > 1 else None))
    with suppress(SnapshotError):
        if stored := find_snapshot(source, compiled, session):
            return Path(stored.name)
    return own


def find_snapshot(source: Source, compiled: Compiled, session: str | None) -> StoredSnapshot | None:
    """Raises SnapshotError."""
    for folder in snapshot_folders(source, session):
        stored = StoredSnapshot(folder, str(Path(source.name).with_name(folder.name)))
        if len(compiled.plans) == 1 or stored.session == session:
            return stored
    return None


def need_snapshot(source: Source, compiled: Compiled, session: str | None) -> StoredSnapshot:
    stored = find_snapshot(source, compiled, session)
    if stored is None:
        which = f" session={session}" if len(compiled.plans) > 1 else ""
        raise SnapshotError(
            f"{source.name}: there is no snapshot; take one with wndl snapshot {source.name}{which}"
        )
    return stored


def check_replaceable(path: Path) -> None:
    """Saving replaces the whole folder, so it must hold nothing of the user's."""
    own = {INDEX, _ROWS, _RECORDS, "pages"}
    for entry in sorted(path.iterdir()) if path.is_dir() else ():
        if entry.name not in own and not entry.name.startswith("."):
            raise InputError(f"{entry} is no part of a snapshot, and would be lost; move it elsewhere")


class StoredSnapshot:
    """A snapshot on disk or in an egg. Every method raises SnapshotError."""

    def __init__(self, folder: Traversable, name: str) -> None:
        self.folder, self.name = folder, name
        with self._reading(INDEX):
            self._index = _of(dict, json.loads(folder.joinpath(INDEX).read_bytes()))
            version = _of(int, self._index["version"])
            if version > VERSION:
                raise SnapshotError(
                    f"{name}: the snapshot has format {version}, and this release reads up to {VERSION}; "
                    "upgrade wndl-scrapy"
                )
            session = self._index["session"]
            self.session = None if session is None else _of(str, session)
            self._counts = {file: _of(int, self._index["lines"][file]) for file in (_ROWS, _RECORDS)}

    def page_tables(self) -> Iterator[PageTables]:
        """One at a time, and without opening a page."""
        with self._reading(_RECORDS):
            current = None
            # A page's heading line is followed by a line for each of its records.
            for line in self._lines(_RECORDS):
                if "record" in line:
                    _of(PageTables, current).tables[line.get("rule", 1) - 1].append(_record(line))
                    continue
                if current:
                    yield current
                current = self._heading(line)
            if current:
                yield current

    def good_pages(self, node: str) -> Iterator[Page]:
        """A few of the pages on which the node's rules found records."""
        if not self.folder.joinpath("pages").is_dir():
            # The manager sends large snapshots to its nodes without their pages.
            return
        indexes = (
            each.request_index for each in self.page_tables() if each.node == node and any(each.tables)
        )
        for index in list(itertools.islice(indexes, _GOOD_PAGES)):
            with self._reading(INDEX):
                if page := self._request(self._index["requests"][index], []).page:
                    yield page

    def load(self) -> Snapshot:
        edited: list[str] = []
        with self._reading(INDEX):
            index = self._index
            traffic = Traffic(
                tuple({name: _of(str, value) for name, value in row.items()} for row in index["inputs"]),
                tuple(self._request(entry, edited) for entry in _of(list, index["requests"])),
                None if index["pages"] is None else _of(int, index["pages"]),
                {node: _of(int, count) for node, count in index["left_out"].items()},
                frozenset(_of(str, name) for name in index["masked"]),
            )
        with self._reading(_ROWS):
            rows = tuple(self._lines(_ROWS))
        return Snapshot(self.session, traffic, tuple(self.page_tables()), rows, tuple(dict.fromkeys(edited)))

    def _heading(self, line: dict[str, Any]) -> PageTables:
        """A page whose tables are still empty."""
        rules = min(_of(int, line["rules"]), _MOST_RULES)
        number, node, url = _of(int, line["request"]), _of(str, line["node"]), _of(str, line["url"])
        if not 0 < number <= len(self._index["requests"]):
            raise ValueError(f"there is no request {number}")
        return PageTables(number - 1, node, url, line.get("empty") is True, tuple([] for _ in range(rules)))

    def _request(self, entry: dict[str, Any], edited: list[str]) -> RecordedRequest:
        headers = tuple(_of(str, header) for header in entry.get("headers", ()))
        method, url, body = _of(str, entry["method"]), _of(str, entry["url"]), _of(str, entry.get("body", ""))
        node, input_index = _of(str, entry["node"]), _of(int, entry.get("input", 1)) - 1
        sent = SentRequest(input_index, method, url, body, headers)
        if "status" in entry:
            return RecordedRequest(node, sent, Gone(_of(int, entry["status"])))
        if "failure" in entry:
            return RecordedRequest(node, sent, Failed(_of(str, entry["failure"]), FailureKind.UNKNOWN))
        if not _PAGE_NAME.fullmatch(name := entry["page"]):
            raise ValueError(f"{name} is no name for a page")
        with (
            self._reading(f"pages/{name}"),
            self.folder.joinpath("pages").joinpath(name).open("rb") as stream,
        ):
            data = stream.read(limits.PAGE_BYTES + 1)
        if _checksum(data) != entry["sha256"]:
            edited.append(f"pages/{name}")
        kept = {name: _of(str, value) for name, value in entry.get("response_headers", {}).items()}
        page = Page(_of(str, entry.get("ended_at", url)), data, _of(str, entry["type"]), None, kept)
        if not data:
            # The status is not stored, and a blank page that a run accepted was a "No Content".
            page = replace(page, status=204)
        return RecordedRequest(node, sent, page, "ended_at" in entry)

    def _lines(self, file: str) -> Iterator[dict[str, Any]]:
        count = 0
        with self.folder.joinpath(file).open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if line.strip():
                    count += 1
                    try:
                        yield _of(dict, load_json(line))
                    except ValueError:
                        raise ValueError(f"line {number} is not a JSON object") from None
        if count != self._counts[file]:
            raise ValueError(f"it has {count:,} lines, and was saved with {self._counts[file]:,}")

    @contextmanager
    def _reading(self, file: str) -> Iterator[None]:
        try:
            yield
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
            BadZipFile,
        ) as error:
            if isinstance(error, OSError):
                cause = (error.strerror or "no such file").lower()
            else:
                cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise SnapshotError(
                f"{self.name}: the snapshot is damaged ({file}: {cause}); "
                "restore it from version control, or take another with wndl snapshot --accept"
            ) from None


def _of(kind: type[_T], value: object) -> _T:
    """The value, once it is known to have that type."""
    if not isinstance(value, kind):
        raise ValueError(f"{str(value)[:40]} is out of place")
    return value


def _record(line: dict[str, Any]) -> SavedRecord:
    record: SavedRecord = _of(dict, line["record"])
    for name, to in _of(dict, line.get("leads", {})).items():
        record[name] = SavedLink(line["record"][name], _destination(to))
    return record


def _destination(to: Any) -> str | FormSignature | None:
    if isinstance(to, dict):
        return FormSignature(
            _of(str, to["action"]), tuple(_of(str, name) for name in to["controls"]), to["button"]
        )
    return None if to is None else _of(str, to)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def files_of(snapshot: Snapshot) -> dict[str, bytes]:
    """The files by their paths. They hold no date, so a site that has not changed gives no diff."""
    traffic = snapshot.traffic
    pages: dict[bytes, str] = {}
    requests = [_request_entry(recorded, pages) for recorded in traffic.requests]
    lines = {
        _ROWS: sorted(_json(row) for row in snapshot.rows),
        _RECORDS: [_json(line) for line in _record_lines(snapshot.page_tables)],
    }
    index = {
        "version": VERSION,
        "session": snapshot.session,
        "inputs": traffic.inputs,
        "masked": sorted(traffic.masked),
        "pages": traffic.limit,
        "left_out": dict(sorted(traffic.left_out.items())),
        "lines": {file: len(texts) for file, texts in lines.items()},
        "requests": requests,
    }
    return {
        INDEX: _file([_json(index, indent=2)]),
        **{file: _file(texts) for file, texts in lines.items()},
        # A page whose line ends git had changed would no longer be the page that was saved.
        ".gitattributes": b"* -text\npages/* linguist-generated\n",
        **{f"pages/{name}": body for body, name in pages.items()},
    }


def _request_entry(recorded: RecordedRequest, pages: dict[bytes, str]) -> dict[str, Any]:
    """`pages` has the file name of each body so far, and gains this one's."""
    sent, answer = recorded.sent, recorded.answer
    entry: dict[str, Any] = {"node": recorded.node, **_sent_entry(sent)}
    if isinstance(answer, Gone):
        return entry | {"status": answer.status}
    if isinstance(answer, Failed):
        return entry | {"failure": answer.reason}
    if answer.body not in pages:
        pages[answer.body] = _page_name(recorded.node, answer, pages.values())
    if recorded.was_redirected or answer.url != sent.url:
        entry["ended_at"] = answer.url
    if answer.headers:
        entry["response_headers"] = dict(answer.headers)
    return entry | {"type": answer.content_type, "page": pages[answer.body], "sha256": _checksum(answer.body)}


def _sent_entry(sent: SentRequest) -> dict[str, Any]:
    entry: dict[str, Any] = {"method": sent.method, "url": sent.url}
    if sent.body:
        entry["body"] = sent.body
    if sent.headers:
        entry["headers"] = sent.headers
    if sent.input_index:
        entry["input"] = sent.input_index + 1
    return entry


def _page_name(node: str, page: Page, taken: Iterable[str]) -> str:
    stem = re.sub("[^a-z0-9]+", "-", node.lower())[:_LONGEST_PAGE_STEM].strip("-") or "page"
    number = 1 + sum(name.rpartition("-")[0] == stem for name in taken)
    extension = "json" if page.is_json else "xml" if page.is_xml else "html"
    return f"{stem}-{number:02}.{extension}"


def _record_lines(pages: Iterable[PageTables]) -> Iterator[dict[str, Any]]:
    for page in pages:
        heading = {
            "request": page.request_index + 1,
            "node": page.node,
            "url": page.url,
            "rules": len(page.tables),
        }
        if page.says_empty:
            heading["empty"] = True
        yield heading
        for number, table in enumerate(page.tables, 1):
            which_rule = {"rule": number} if len(page.tables) > 1 else {}
            yield from (which_rule | _record_line(record) for record in table)


def _record_line(record: SavedRecord) -> dict[str, Any]:
    line = {"record": {name: text_of(value) for name, value in record.items()}}
    leads = {
        name: _destination_entry(value) for name, value in record.items() if isinstance(value, SavedLink)
    }
    if leads:
        line["leads"] = leads
    return line


def _destination_entry(link: SavedLink) -> Plain:
    return link.to._asdict() if isinstance(link.to, FormSignature) else link.to


def _json(value: object, indent: int | None = None) -> str:
    return dump_json(value, indent=indent)


def _file(lines: Sequence[str]) -> bytes:
    # A lone surrogate becomes the JSON escape for itself.
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")
