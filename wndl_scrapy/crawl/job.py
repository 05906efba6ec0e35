"""Loading and checking what a spider was asked to run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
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

    @cached_property
    def constant_inputs(self) -> dict[str, str]:
        """The inputs that are no secret and have one value in all rows, by name and by label."""
        rows = self.inputs.public()
        values = next(rows, {})
        for row in rows:
            values = dict(values.items() & row.items())
        return {v.heading: values[v.name] for v in self.plan.inputs if v.name in values} | values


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
    rows = _given_inputs(table, scripts_dir)
    if rows is None and not arguments and plan.inputs and compiled.script.inputs_file:
        rows = _own_inputs(source, compiled.script)
    inputs = Inputs(plan, arguments, rows, os.environ)
    files = [Path(source.name), *rule_files(compiled.script)]
    if isinstance(rows, RowsFile):
        files.append(Path(rows.name))
    resolved = frozenset(file.resolve() for file in files)
    return Job(source, compiled, plan, inputs, Redactor(inputs.secrets.values()), resolved)


def rule_files(script: Script) -> set[Path]:
    """The files in which the script's rules are written. The script's own may be one of them."""
    files: set[Path] = set()
    for node in script.nodes.values():
        files.update(Path(rule.place.file) for rule in node.rule_set.rules)
    return files


def _given_inputs(
    table: InputsArgument | None, scripts_dir: str
) -> RowsFile | Iterable[Mapping[str, object]] | None:
    if isinstance(table, str | os.PathLike):
        name = os.fspath(table)
        return read_inputs_file(find_file(name, scripts_dir)[0], name)
    return table


def read_inputs_file(file: Traversable, name: str) -> RowsFile:
    try:
        with file.open("rb") as stream:
            return RowsFile(name, stream)
    except OSError as error:
        raise InputError(
            f"{name}: cannot read the inputs file: {error.strerror or 'no such file'}; check the path"
        ) from None


def _own_inputs(source: Source, script: Script) -> RowsFile:
    """The inputs file that the script itself names."""
    diagnostics = Diagnostics()
    file = source.locate(script.inputs_file or "", script.place, diagnostics)
    if file is None:
        raise ScriptError(diagnostics.problems)
    return read_inputs_file(file, str(file))
