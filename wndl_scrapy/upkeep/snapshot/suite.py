"""Testing many scripts against their snapshots, and the results as text and as JUnit XML."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from xml.etree import ElementTree

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.errors import WndlError
from wndl_scrapy.language.lookup import SNAPSHOT_SUFFIX, find_script
from wndl_scrapy.language.source import open_source
from wndl_scrapy.language.write import legal_xml
from wndl_scrapy.phrases import shortened
from wndl_scrapy.plan.compile import Compiled, compile_script
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.storage.atomic import save
from wndl_scrapy.upkeep.snapshot.create import page_tables_of
from wndl_scrapy.upkeep.snapshot.replay import PlainRow, RowDifference, compare, replay
from wndl_scrapy.upkeep.snapshot.store import StoredSnapshot, check_replaceable, files_of, find_snapshot
from wndl_scrapy.web.json_text import dump_json

_SCRIPT_SUFFIXES = (".xml", ".wndl")
_IS_A_SCRIPT = re.compile(r"<WNDL[\s>]", re.IGNORECASE)
_LONGEST_VALUE = 120


class ReplayVerdict(StrEnum):
    PASSED = "passed"
    UPDATED = "updated"
    SKIPPED = "skipped"
    FAILED = "FAILED"
    UNREADABLE = "UNREADABLE"


@dataclass(frozen=True)
class ScriptResult:
    name: str
    verdict: ReplayVerdict
    summary: str
    details: Sequence[str] = ()
    seconds: float = 0.0


def results(paths: Iterable[str], *, is_strict: bool, updates: bool) -> Iterator[ScriptResult]:
    """A result for each snapshot, and for each script that has none.

    A script with no snapshot is an error if it was named, and in a folder only if `is_strict`.
    """
    if_none = ReplayVerdict.UNREADABLE if is_strict else ReplayVerdict.SKIPPED
    for path in dict.fromkeys(paths):
        if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, it takes a name that is too long
            yield from _of_folder(path, if_none, updates)
        else:
            yield from _of_script(path, ReplayVerdict.UNREADABLE, updates)


def _of_folder(path: str, if_none: ReplayVerdict, updates: bool) -> Iterator[ScriptResult]:
    for folder, subfolders, file_names in os.walk(path):
        snapshots = sorted(name for name in subfolders if name.endswith(SNAPSHOT_SUFFIX))
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name not in snapshots)
        scripts = []
        for name in sorted(file_names):
            file = Path(folder, name)
            if _is_script(file, snapshots):
                scripts.append(file)
                yield from _of_script(str(file), if_none, updates)
        yield from _orphans(folder, snapshots, scripts)


def _orphans(folder: str, snapshots: Sequence[str], scripts: Sequence[Path]) -> Iterator[ScriptResult]:
    for name in snapshots:
        if not any(name.startswith(f"{script.stem}.") for script in scripts):
            what = "no script has this snapshot's name; rename it after its script, or remove it"
            yield ScriptResult(str(Path(folder, name)), ReplayVerdict.UNREADABLE, what)


def _is_script(file: Path, snapshots: Sequence[str]) -> bool:
    """A folder has rule files and feeds too. A script with a snapshot counts however damaged it is."""
    if file.suffix.lower() not in _SCRIPT_SUFFIXES:
        return False
    if file.stem + SNAPSHOT_SUFFIX in snapshots:
        return True
    source = open_source(file, Diagnostics())
    return bool(source and _IS_A_SCRIPT.search(source.text))


def _of_script(name: str, if_none: ReplayVerdict, updates: bool) -> Iterator[ScriptResult]:
    start = time.perf_counter()
    try:
        source = find_script(name)
        compiled = compile_script(source)
        for session, plan in compiled.plans.items():
            which = f" session={session}" if len(compiled.plans) > 1 else ""
            if stored := find_snapshot(source, compiled, session):
                result = _of_snapshot(name + which, compiled, plan, stored, updates)
            else:
                # Naming a script does not ask for a snapshot of each of its sessions.
                has_one = any(find_snapshot(source, compiled, other) for other in compiled.plans)
                what = f"there is no snapshot; take one with wndl snapshot {name}{which}"
                result = ScriptResult(name + which, ReplayVerdict.SKIPPED if has_one else if_none, what)
            yield replace(result, seconds=time.perf_counter() - start)
            start = time.perf_counter()
    except WndlError as error:
        yield ScriptResult(name, ReplayVerdict.UNREADABLE, "it cannot be tested", str(error).splitlines())


def _of_snapshot(
    name: str, compiled: Compiled, plan: Plan, stored: StoredSnapshot, updates: bool
) -> ScriptResult:
    snapshot = stored.load()
    difference = compare(plan, snapshot)
    if not difference:
        return ScriptResult(name, ReplayVerdict.PASSED, f"{len(snapshot.rows):,} rows")
    counts = {"changed": len(difference.changed), "lost": len(difference.lost), "new": len(difference.gained)}
    told = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    summary = f"of {len(snapshot.rows):,} rows, {told}" if told else "the rows are the same, but not the run"
    if not updates or difference.problems:
        return ScriptResult(name, ReplayVerdict.FAILED, summary, list(_lines(difference)))
    rows = tuple(replay(plan, snapshot.traffic).rows)
    updated = replace(snapshot, rows=rows, page_tables=page_tables_of(compiled, plan, snapshot.traffic))
    check_replaceable(Path(stored.name))
    save({Path(stored.name): files_of(updated)})
    return ScriptResult(name, ReplayVerdict.UPDATED, summary, list(_lines(difference)))


def _lines(difference: RowDifference) -> Iterator[str]:
    yield from difference.problems
    for old, new in difference.changed:
        yield f"~ {_changed_row(old, new)}"
    yield from (f"- {_whole_row(row)}" for row in difference.lost)
    yield from (f"+ {_whole_row(row)}" for row in difference.gained)


def _changed_row(old: PlainRow, new: PlainRow) -> str:
    """The first cell that is unchanged, to know the row by, and then those that differ."""
    differing = [name for name in {**old, **new} if _cell(old, name, None) != _cell(new, name, None)]
    unchanged = [f"{name} {_cell(old, name)}" for name in old if name not in differing and old[name]]
    changes = [f"{name}: {_cell(old, name)} → {_cell(new, name)}" for name in differing]
    return f"{unchanged[0] if unchanged else ''}: {'; '.join(changes)}"


def _whole_row(row: PlainRow) -> str:
    return ", ".join(f"{name} {_cell(row, name)}" for name in row)


def _cell(row: PlainRow, name: str, longest: int | None = _LONGEST_VALUE) -> str:
    text = dump_json(row[name], sort_keys=True) if name in row else "(no such column)"
    return text if longest is None else shortened(text, longest)


def junit(done: Sequence[ScriptResult]) -> str:
    tags = {
        ReplayVerdict.FAILED: "failure",
        ReplayVerdict.UNREADABLE: "error",
        ReplayVerdict.SKIPPED: "skipped",
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="wndl", tests=str(len(done)))
    for verdict, name in zip(tags, ("failures", "errors", "skipped"), strict=True):
        suite.set(name, str(sum(result.verdict is verdict for result in done)))
    suite.set("time", f"{sum(result.seconds for result in done):.3f}")
    for result in done:
        case = ElementTree.SubElement(
            suite, "testcase", classname="wndl", name=result.name, time=f"{result.seconds:.3f}"
        )
        if result.verdict in tags:
            problem = ElementTree.SubElement(case, tags[result.verdict], message=result.summary)
            problem.text = "\n".join(result.details)
    ElementTree.indent(root)
    text = legal_xml(ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
