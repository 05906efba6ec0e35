"""Changing one entry of the agents file, and no other byte of it.

tomlkit edits the entry alone. Given the whole file, it would move tables that stand between the agents, and drop
the comments above the next agent along with one that is removed.
"""

from __future__ import annotations

import codecs
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomlkit
import webencodings

from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.config import FILE_BYTES, agent_name, parse_toml, plain_key
from wndl_scrapy.storage.atomic import replacing
from wndl_scrapy.storage.bounded import read_bounded

_HEADING = re.compile(
    r"^[ \t]*\[\[?[ \t]*([\w-]+)[ \t]*(\.[^\n=]*?)?\]\]?[ \t]*(?:#[^\n]*)?\r?$", re.MULTILINE
)
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_TIMERS = ("every", "cron")
_FILES = ("script", "inputs", "feed")


@dataclass(frozen=True)
class AgentsFile:
    """Each change returns a new one, and every method raises InputError."""

    path: Path
    # The file as it was read.
    original: bytes
    text: str

    @classmethod
    def read(cls, path: Path) -> AgentsFile:
        original = read_bounded(path, FILE_BYTES, "the agents file", "move inputs to files")
        parse_toml(path, original)
        return cls(path, original, webencodings.decode(original, webencodings.UTF8)[0])

    @property
    def data(self) -> bytes:
        """In the file's own encoding."""
        mark = next((mark for mark in _MARKS if self.original.startswith(mark)), b"")
        encoding = webencodings.decode(mark, webencodings.UTF8)[1]
        return mark + self.text.encode(encoding.codec_info.name)

    @property
    def names(self) -> list[str]:
        return [agent_name(entry, n) for n, entry in enumerate(self._parts(self.text)[1], 1)]

    @property
    def file_names(self) -> set[str]:
        """Those that its agents name, in lower case. The files need not exist."""
        pairs = (pair for entry in self._parts(self.text)[1] for pair in entry.items())
        return {Path(str(value)).name.lower() for key, value in pairs if plain_key(key) in _FILES}

    def with_agent(self, entry: Mapping[str, Any]) -> AgentsFile:
        key, entries, _ = self._parts(self.text)
        lines = [f"[[{key}]]", *(f"{name} = {_written(value)}" for name, value in entry.items())]
        gap = "" if not self.text.strip() else "\n" if self.text.endswith("\n") else "\n\n"
        added = (gap + "\n".join(lines) + "\n").replace("\n", self._line_end)
        return self._checked(self.text + added, [*entries, dict(entry)])

    def with_timer(self, name: str, timer: Mapping[str, str]) -> AgentsFile:
        """`timer` has one key: every or cron."""
        position, start, end = self._entry(name)
        ((kind, value),) = timer.items()
        key, entries, _ = self._parts(self.text)
        block = self.text[start:end]
        old = next((written for written in entries[position] if plain_key(written) in _TIMERS), None)
        if old and plain_key(old) != kind:
            # Renaming it in the text keeps its place and its comment.
            block = re.sub(rf"(?m)^([ \t]*){re.escape(old)}(?=[ \t]*=)", rf"\g<1>{kind}", block, count=1)
            del entries[position][old]
        written = old if old and plain_key(old) == kind else kind
        try:
            document: Any = tomlkit.parse(block)
        except tomlkit.exceptions.TOMLKitError:
            raise self._unusual() from None
        document[key][0][written] = entries[position][written] = value
        block = document.as_string()
        if old is None:
            # tomlkit ends a new line with LF alone.
            block = re.sub(r"\r?\n", self._line_end, block)
        return self._checked(self.text[:start] + block + self.text[end:], entries)

    def without_agent(self, name: str) -> AgentsFile:
        """Lines that are comments stay, as they may be about other agents."""
        position, start, end = self._entry(name)
        entries, lines = self._parts(self.text)[1], self.text[start:end].splitlines(keepends=True)
        del entries[position]
        kept = "".join(line for line in lines if line.lstrip().startswith("#") or not line.strip())
        return self._checked(self.text[:start] + kept.lstrip("\r\n") + self.text[end:], entries)

    def save(self) -> None:
        try:
            with replacing(self.path.resolve()) as file:
                file.write(self.data)
                if self.path.read_bytes() != self.original:
                    raise InputError(f"{self.path.name} was edited just now; try again")
        except OSError as error:
            raise InputError(f"{self.path.name} cannot be written: {error.strerror}") from None

    @property
    def _line_end(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def _entry(self, name: str) -> tuple[int, int, int]:
        """An agent's position among the agents, and where its text starts and ends."""
        if name not in self.names:
            raise InputError(f"{name} is not in {self.path.name}")
        position = self.names.index(name)
        spans = _agent_spans(self.text)
        if len(spans) != len(self.names):
            raise self._unusual()
        return position, *spans[position]

    def _checked(self, text: str, entries: list[dict[str, Any]]) -> AgentsFile:
        """The new text must say just what was meant."""
        try:
            is_as_meant = self._parts(text)[1:] == (entries, self._parts(self.text)[2])
        except tomllib.TOMLDecodeError:
            is_as_meant = False
        if not is_as_meant:
            raise self._unusual()
        return replace(self, text=text)

    def _parts(self, text: str) -> tuple[str, list[dict[str, Any]], dict[str, Any]]:
        """How the file spells `agent`, its agents, and the rest of it."""
        rest = tomllib.loads(text)
        key = next((key for key in rest if plain_key(key) == "agent"), "agent")
        entries = rest.pop(key, [])
        if not isinstance(entries, list):
            raise self._unusual()
        return key, entries, rest

    def _unusual(self) -> InputError:
        return InputError(
            f"{self.path.name} is laid out in a way that cannot be changed from here; edit it by hand"
        )


def _agent_spans(text: str) -> list[tuple[int, int]]:
    """Each agent's text runs to the next heading that is not of a table within it."""
    headings = [
        (found.start(), plain_key(found[1]) == "agent", found[2]) for found in _HEADING.finditer(text)
    ]
    outer = [(start, is_agent) for start, is_agent, inner in headings if not (is_agent and inner)]
    return [
        (start, end) for (start, is_agent), (end, _) in pairwise([*outer, (len(text), False)]) if is_agent
    ]


def _written(value: object) -> str:
    if not isinstance(value, dict):
        return str(tomlkit.item(value).as_string())
    table = tomlkit.inline_table()
    table.update(value)
    return table.as_string()
