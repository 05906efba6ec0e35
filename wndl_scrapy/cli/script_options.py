"""What the commands that keep a script working share: finding it, and the arguments for a live run of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import click

from wndl_scrapy.cli.run import parse_assignments
from wndl_scrapy.crawl.sample import Orders
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.lookup import find_script
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.upkeep.snapshot.replay import live_inputs
from wndl_scrapy.upkeep.snapshot.traffic import Traffic

assignments_argument = click.argument("assignments", metavar="[NAME=VALUE]...", nargs=-1)
settings_option = click.option(
    "-s", "--set", "overrides", metavar="NAME=VALUE", multiple=True, help="A Scrapy setting."
)


class ScriptOptions:
    def __init__(self, script: str, assignments: Iterable[str], overrides: Iterable[str]) -> None:
        """Raises ScriptError or InputError."""
        self.inputs = parse_assignments([f"script={script}", *assignments])
        self._settings = parse_assignments(overrides)
        if "seen" in self.inputs or self._settings.get("JOBDIR"):
            raise InputError("this command needs every page afresh and every row; leave out seen= and JOBDIR")
        self.source = find_script(self.inputs.pop("script"))
        self.compiled = compile_script(self.source)
        self.plan = self.compiled.plan(self.inputs.pop("session", None))

    def orders(self, stored: Traffic | None = None, source: Source | None = None) -> Orders:
        """An input that was not given has the value that is `stored`."""
        arguments: dict[str, Any] = {
            "script": source or self.source,
            "session": self.plan.session,
            **self.inputs,
        }
        if stored and "inputs" not in arguments:
            arguments["inputs"] = live_inputs(self.plan, stored, self.inputs)
        return Orders(arguments, self._settings)
