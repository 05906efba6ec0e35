"""Loading and checking what a spider was asked to run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TypeAlias

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.engine.inputs import Inputs
from wndl_scrapy.errors import InputError, ScriptError
from wndl_scrapy.language.lookup import find_file, find_script
from wndl_scrapy.language.model import Script
from wndl_scrapy.language.rows_file import RowsFile
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import Compiled, compile_script
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.redaction import Redactor

ScriptArgument: TypeAlias = str | os.PathLike[str] | Source
InputsArgument: TypeAlias = str | os.PathLike[str] | Iterable[Mapping[str, object]]


@dataclass(frozen=True)
class Job:
    source: Source
    compiled: Compiled
    plan: Plan
    inputs: Inputs
    redactor: Redactor
    # The script, its rule files and the inputs file.
    files: frozenset[Path]


def load_job(
    script: ScriptArgument | None,
    session: str | None,
    table: InputsArgument | None,
    arguments: Mapping[str, object],
    scripts_dir: str,
) -> Job:
    """Raises ScriptError or InputError."""
    if not script:
        raise InputError("no script was given; add -a script=FILE")
    if table == "":
        raise InputError("inputs= names no file; give one, or leave it out")
    source = script if isinstance(script, Source) else find_script(os.fspath(script), scripts_dir)
    compiled = compile_script(source)
    plan = compiled.plan(session)
    if isinstance(table, str | os.PathLike):
        rows: RowsFile | Iterable[Mapping[str, object]] | None
        rows = read_inputs_file(find_file(os.fspath(table), scripts_dir)[0], os.fspath(table))
    else:
        rows = table
    if rows is None and not arguments and plan.inputs and compiled.script.inputs_file:
        rows = _own_inputs(source, compiled.script)
    inputs = Inputs(plan, arguments, rows, os.environ)
    rules = (rule.place.file for node in compiled.script.nodes.values() for rule in node.passes.rules)
    files = frozenset(
        Path(name).resolve()
        for name in (source.name, *rules, *([rows.name] if isinstance(rows, RowsFile) else []))
    )
    return Job(source, compiled, plan, inputs, Redactor(inputs.secrets.values()), files)


def read_inputs_file(file: Traversable, name: str) -> RowsFile:
    try:
        with file.open("rb") as stream:
            return RowsFile(name, stream)
    except OSError as error:
        raise InputError(
            f"{name}: cannot read the inputs file: {error.strerror or 'no such file'}; check the path"
        ) from None


def _own_inputs(source: Source, script: Script) -> RowsFile:
    """The file that the script names."""
    diagnostics = Diagnostics()
    file = source.locate(script.inputs_file or "", script.place, diagnostics)
    if file is None:
        raise ScriptError(diagnostics.problems)
    return read_inputs_file(file, str(file))
