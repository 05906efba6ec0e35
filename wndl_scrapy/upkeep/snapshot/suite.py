"""Testing many scripts against their snapshots, and the results as text and as JUnit XML."""

from __future__ import annotations

import json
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
from wndl_scrapy.phrases import shortened
from wndl_scrapy.plan.compile import Compiled, compile_script
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.storage.atomic import save
from wndl_scrapy.upkeep.snapshot.create import sheets_of
from wndl_scrapy.upkeep.snapshot.replay import Difference, Row, compare, replay
from wndl_scrapy.upkeep.snapshot.store import StoredSnapshot, check_replaceable, files_of, find_snapshot

_SCRIPT_SUFFIXES = (".xml", ".wndl")
_IS_A_SCRIPT = re.compile(r"<WNDL[\s>]", re.IGNORECASE)
_NOT_IN_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_LONGEST_VALUE = 120


class ReplayVerdict(StrEnum):
    PASSED = "passed"
    UPDATED = "updated"
    SKIPPED = "skipped"
    FAILED = "FAILED"
    UNREADABLE = "UNREADABLE"


@dataclass(frozen=True)
class Result:
    name: str
    verdict: ReplayVerdict
    summary: str
    details: Sequence[str] = ()
    seconds: float = 0.0


def results(paths: Iterable[str], *, is_strict: bool, updates: bool) -> Iterator[Result]:
    """One for each snapshot, and for each script that has none. Only one in a folder may have none."""
    for path in dict.fromkeys(paths):
        if not os.path.isdir(path):  # noqa: PTH112 - unlike Path's, it takes a name that is too long
            yield from _of_script(path, ReplayVerdict.UNREADABLE, updates)
            continue
        for folder, folders, files in os.walk(path):
            snapshots = sorted(name for name in folders if name.endswith(SNAPSHOT_SUFFIX))
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in snapshots)
            scripts = [file for name in sorted(files) if _is_script(file := Path(folder, name), snapshots)]
            for script in scripts:
                yield from _of_script(
                    str(script), ReplayVerdict.UNREADABLE if is_strict else ReplayVerdict.SKIPPED, updates
                )
            for name in snapshots:
                if not any(name.startswith(f"{script.stem}.") for script in scripts):
                    what = "no script has this snapshot's name; rename it after its script, or remove it"
                    yield Result(str(Path(folder, name)), ReplayVerdict.UNREADABLE, what)


def _is_script(file: Path, snapshots: Sequence[str]) -> bool:
    """A folder has rule files and feeds too. A script with a snapshot counts however damaged it is."""
    if file.suffix.lower() not in _SCRIPT_SUFFIXES:
        return False
    if file.stem + SNAPSHOT_SUFFIX in snapshots:
        return True
    source = open_source(file, Diagnostics())
    return bool(source and _IS_A_SCRIPT.search(source.text))


def _of_script(name: str, if_none: ReplayVerdict, updates: bool) -> Iterator[Result]:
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
                result = Result(name + which, ReplayVerdict.SKIPPED if has_one else if_none, what)
            yield replace(result, seconds=time.perf_counter() - start)
            start = time.perf_counter()
    except WndlError as error:
        yield Result(name, ReplayVerdict.UNREADABLE, "it cannot be tested", str(error).splitlines())


def _of_snapshot(name: str, compiled: Compiled, plan: Plan, stored: StoredSnapshot, updates: bool) -> Result:
    snapshot = stored.load()
    difference = compare(plan, snapshot)
    if not difference:
        return Result(name, ReplayVerdict.PASSED, f"{len(snapshot.rows):,} rows")
    counts = {"changed": len(difference.changed), "lost": len(difference.lost), "new": len(difference.gained)}
    told = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    summary = f"of {len(snapshot.rows):,} rows, {told}" if told else "the rows are the same, but not the run"
    if not updates or difference.problems:
        return Result(name, ReplayVerdict.FAILED, summary, list(_lines(difference)))
    rows, sheets = replay(plan, snapshot.traffic).rows, sheets_of(compiled, plan, snapshot.traffic)
    check_replaceable(Path(stored.name))
    save({Path(stored.name): files_of(replace(snapshot, rows=tuple(rows), sheets=sheets))})
    return Result(name, ReplayVerdict.UPDATED, summary, list(_lines(difference)))


def _lines(difference: Difference) -> Iterator[str]:
    yield from difference.problems
    for old, new in difference.changed:
        differing = [name for name in {**old, **new} if _cell(old, name, None) != _cell(new, name, None)]
        known_by = [f"{name} {_cell(old, name)}" for name in old if name not in differing and old[name]]
        cells = (f"{name}: {_cell(old, name)} → {_cell(new, name)}" for name in differing)
        yield f"~ {''.join(known_by[:1])}: {'; '.join(cells)}"
    for sign, rows in ("-", difference.lost), ("+", difference.gained):
        yield from (f"{sign} {', '.join(f'{name} {_cell(row, name)}' for name in row)}" for row in rows)


def _cell(row: Row, name: str, longest: int | None = _LONGEST_VALUE) -> str:
    text = json.dumps(row[name], ensure_ascii=False, sort_keys=True) if name in row else "(no such column)"
    return text if longest is None else shortened(text, longest)


def junit(done: Sequence[Result]) -> str:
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
            ElementTree.SubElement(case, tags[result.verdict], message=result.summary).text = "\n".join(
                result.details
            )
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
