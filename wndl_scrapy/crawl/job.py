"""Loading and checking what a spider was asked to run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from wndl_scrapy import limits
from wndl_scrapy.engine.compile import Compiled, compile_script
from wndl_scrapy.engine.input_file import InputFile
from wndl_scrapy.engine.inputs import Inputs
from wndl_scrapy.engine.plan import Plan
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.finding import find_file, find_script
from wndl_scrapy.language.source import Source
from wndl_scrapy.redaction import Redactor

ScriptArgument: TypeAlias = str | os.PathLike[str] | Source
InputsArgument: TypeAlias = str | os.PathLike[str] | Iterable[Mapping[str, object]]


@dataclass(frozen=True)
class Job:
    compiled: Compiled
    plan: Plan
    inputs: Inputs
    redactor: Redactor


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
    compiled = compile_script(
        script if isinstance(script, Source) else find_script(os.fspath(script), scripts_dir)
    )
    plan = compiled.plan(session)
    rows = _read_inputs(os.fspath(table), scripts_dir) if isinstance(table, str | os.PathLike) else table
    inputs = Inputs(plan, arguments, rows, os.environ)
    return Job(compiled, plan, inputs, Redactor(inputs.secrets.values()))


def _read_inputs(name: str, scripts_dir: str) -> InputFile:
    file, _ = find_file(name, scripts_dir)
    try:
        with file.open("rb") as stream:
            return InputFile(name, stream.read(limits.INPUTS_BYTES + 1))
    except OSError as error:
        raise InputError(f"{name}: cannot read the inputs file: {error.strerror}; check the path") from None
