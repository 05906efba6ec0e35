"""Which steps of a plan sign in or fetch a token, and which later requests rely on them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wndl_scrapy.heuristics.credentials import is_password_name, is_token_name, is_user_name
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import Compute, Download, Follow, Hop, Plan, Steps, branches, shown, walk

_MEMBER_NAME = re.compile(r"(\w+)\\?\"?\s*[:=]")

_Path = tuple[Follow | Compute, ...]


class SignInSteps:
    def __init__(self, plan: Plan, dataflow: Dataflow) -> None:
        self._sourced = dataflow.sourced
        self.computes = [step for step in walk(plan.steps) if isinstance(step, Compute)]
        # The hops that send a password. Repeating one carelessly could lock an account.
        self.senders: set[Hop] = set()
        # For each hop that relies on a session, the steps that make a new one, in order.
        self.before: dict[Hop, tuple[Follow, ...]] = {}
        self._openers: set[Follow] = set()
        self._walk(plan.steps, ())
        self.repeatable = {step.hop for steps in self.before.values() for step in steps}

    def _walk(self, steps: Steps, path: _Path) -> _Path:
        """`path` has the steps that a row has been through. Returns it with these added."""
        for step in steps:
            if isinstance(step, Follow):
                self._add_follow(step, path)
            if isinstance(step, Download):
                self._add(step.hop, path)
            elif isinstance(step, Follow | Compute):
                path += (step,)
            else:
                ends = [self._walk(branch, path) for branch in branches(step)]
                path = tuple(dict.fromkeys(earlier for end in (path, *ends) for earlier in end))
        return path

    def _add_follow(self, step: Follow, path: _Path) -> None:
        for hop in step.hop, *(step.sitemap or ()):
            self._add(hop, path)
        if self._signs_in(step):
            self.senders.add(step.hop)
            self._openers.add(step)
        for loop in step.next_page_loops:
            self._add(loop.hop, (*path, step))

    def _add(self, hop: Hop, path: _Path) -> None:
        self._openers.update(_token_steps(hop, path))
        needed: list[Follow] = []
        wanted: set[str] = set()
        for step in reversed(path):
            if isinstance(step, Compute):
                wanted.update(step.names.values() if step.variable in wanted else ())
            elif step in self._openers or wanted & step.binds:
                wanted = (wanted - step.binds) | step.hop.reads
                needed.insert(0, step)
        if needed:
            self.before[hop] = tuple(needed)

    def _signs_in(self, step: Follow) -> bool:
        names = list(_sent_names(step.hop))
        if any(map(is_password_name, names)):
            return True
        # Some sites ask only who is there.
        gives_columns = bool(step.binds & self._sourced)
        return not gives_columns and any(is_user_name(param.name) for param in step.hop.edge.query)


def _sent_names(hop: Hop) -> Iterator[str]:
    """The names of a request's parameters and JSON members, and of the variables that fill them."""
    edge = hop.edge
    yield from (param.name for param in edge.query)
    for template in edge.addressing:
        yield from _MEMBER_NAME.findall(" ".join(template.texts))
        yield from (shown(name) for own in template.names for name in hop.arguments[own].names)


def _token_steps(hop: Hop, path: _Path) -> Iterator[Follow]:
    """The earlier steps whose page gives a token that this hop sends."""
    wanted = _token_variables(hop)
    for step in reversed(path):
        if isinstance(step, Compute):
            wanted.update(step.names.values() if step.variable in wanted else ())
        elif not step.next_page_loops and wanted & step.binds:
            wanted -= step.binds
            yield step


def _token_variables(hop: Hop) -> set[str]:
    edge = hop.edge
    names = {name for header in edge.headers for name in header.value.names}
    names.update(name for param in edge.query if is_token_name(param.name) for name in param.value.names)
    names.update(filter(is_token_name, edge.names))
    return {variable for name in names & hop.from_pages for variable in hop.arguments[name].names}
