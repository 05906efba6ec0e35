"""From a script's text to its plans, with every problem reported at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wndl_scrapy.diagnostics import Diagnostics, Problem, choose_from
from wndl_scrapy.errors import InputError, ScriptError
from wndl_scrapy.language.model import Script
from wndl_scrapy.language.read.script import read_script
from wndl_scrapy.language.source import Source, open_source
from wndl_scrapy.plan.address_checks import check_address
from wndl_scrapy.plan.from_map import plan_map
from wndl_scrapy.plan.from_session import plan_session
from wndl_scrapy.plan.model import Plan


@dataclass(frozen=True)
class Compiled:
    """A script that has no errors, with its plans."""

    script: Script
    # By session; the one plan of a map that runs itself is under None.
    plans: Mapping[str | None, Plan]
    warnings: tuple[Problem, ...]
    # The script's text, and that of each rule or alias file.
    texts: tuple[str, ...]

    def plan(self, session: str | None = None) -> Plan:
        names = list(self.script.sessions)
        if session is None and len(self.plans) == 1:
            return next(iter(self.plans.values()))
        if session in self.plans:
            return self.plans[session]
        file = self.script.place.file
        if session is None:
            raise InputError(
                f"{file}: there are several sessions; choose one of {', '.join(names)} with session="
            )
        raise InputError(
            f"{file}: there is no session {session}; {choose_from(session, names, 'leave it out')}"
        )


def compile_script(script: Path | Source) -> Compiled:
    """Raises ScriptError."""
    diagnostics = Diagnostics()
    source = script if isinstance(script, Source) else open_source(script, diagnostics)
    model = read_script(source, diagnostics) if source else None
    if source is None or model is None:
        raise ScriptError(diagnostics.problems)
    for edge in model.edges:
        check_address(edge, diagnostics)
    if model.sessions:
        _refuse_map_steps(model, diagnostics)
    plans: dict[str | None, Plan] = {
        name: plan_session(model, session, diagnostics) for name, session in model.sessions.items()
    }
    plans = plans or {None: plan_map(model, diagnostics)}
    if diagnostics.problems:
        raise ScriptError(diagnostics.problems)
    return Compiled(model, plans, tuple(diagnostics.warnings), (source.text, *diagnostics.texts))


def _refuse_map_steps(script: Script, diagnostics: Diagnostics) -> None:
    """With a Program these would silently do nothing."""
    for node in script.nodes.values():
        for step in node.computations:
            what = "a node computes only in a script with no Program"
            diagnostics.add(step.place, what, "move this into an Episode")
    for edge in script.edges:
        if edge.nest:
            what = "Nest on an edge is for a script with no Program"
            diagnostics.add(edge.place, what, f'put its Request inside <Nest Name="{edge.nest}">')
        if edge.is_fallback:
            what = "Else is for a script with no Program"
            diagnostics.add(edge.place, what, "write <Try> and <Else> in an Episode")
