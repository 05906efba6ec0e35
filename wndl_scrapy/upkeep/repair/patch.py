"""Changing selectors in the text of a script and its rule files, and nothing else."""

from __future__ import annotations

import difflib
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from wndl_scrapy.diagnostics import Diagnostics, Place
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.edit import Edit, apply_edits, encoded, indentation, remove, set_text, splice
from wndl_scrapy.language.grammar import SELECTING_ATTRIBUTES
from wndl_scrapy.language.markup import Tag, parse_markup
from wndl_scrapy.language.source import Source, open_source
from wndl_scrapy.language.write import INDENT, xml_attribute
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.upkeep.repair.model import WrittenSelector

_SELECTING = {name.casefold() for name in SELECTING_ATTRIBUTES} - {"regex"}
_DIFF_CONTEXT_LINES = 2


@dataclass(frozen=True, slots=True)
class PatchedScript(Source):
    """A script whose rule files may have other texts than those on disk. It keeps each file that is read."""

    files: dict[str, Source] = field(default_factory=dict)

    def beside(self, relative: str, named_at: Place, diagnostics: Diagnostics) -> Source | None:
        found = Source.beside(self, relative, named_at, diagnostics)
        return self.files.setdefault(found.name, found) if found else None


class ScriptChange(NamedTuple):
    place: Place
    # What the user is shown.
    before: str
    after: str
    edits: tuple[Edit, ...]


class ScriptFiles:
    """A script and its rule files, as they were read."""

    def __init__(self, source: Source) -> None:
        self._script = PatchedScript(source.name, source.text, source.folder, source.encoding)
        self.compiled = compile_script(self._script)
        self._sources = {source.name: source, **self._script.files}

    def children(self, place: Place, name: str) -> list[Place]:
        """The places of those children of the element at `place` that have this name, and give no column."""
        tag = self._tag(place)
        children = tag.children if tag else []
        unnamed = [child for child in children if "name" not in map(str.casefold, child.attributes)]
        return [child.place for child in unnamed if child.name.casefold() == name.casefold()]

    def replace_selector(self, place: Place, choice: WrittenSelector) -> ScriptChange:
        """The new attributes stand where the first selecting attribute stood, and the others are removed."""
        tag, source = self._tag(place), self._sources[place.file]
        assert tag
        first, *rest = sorted(
            at for name, at in tag.attribute_places.items() if name.casefold() in _SELECTING
        )
        written = " ".join(starmap(xml_attribute, choice.attributes))
        old_regex, regex_place = _regex_of(tag)
        if regex_place and old_regex != choice.regex:
            rest.append(regex_place)
        if choice.regex and old_regex != choice.regex:
            written += " " + xml_attribute("Regex", choice.regex)
        edits = splice(source, first.start, first.end, written), *(remove(source, at) for at in rest)
        before = " ".join(source.text[at.start : at.end] for at in [first, *rest])
        return ScriptChange(first, before, written, edits)

    def replace_softmealy(self, place: Place, rule: str) -> ScriptChange:
        """The old rule is a file of its own, or the text of the element that holds the line of `place`."""
        source = self._sources[place.file]
        holders = [
            tag for tag in self._tags(source) if _holds_rule_text(tag) and tag.place.line <= place.line
        ]
        if holders:
            tag = max(holders, key=lambda tag: tag.place)
            margin = indentation(source, tag.place)
            edit = set_text(source, tag, f"\n{textwrap.indent(rule, margin + INDENT)}{margin}")
        else:
            edit = splice(source, 0, len(source.text), rule)
        return ScriptChange(place, "the SoftMealy rule", "a new one", (edit,))

    def edited(self, edits: Iterable[Edit]) -> PatchedScript:
        edits = list(edits)
        files = {name: apply_edits(source, edits) for name, source in self._sources.items()}
        return replace(self._script, text=files.pop(self._script.name).text, files=files)

    def diff(self, draft: PatchedScript) -> str:
        lines: list[str] = []
        for name, new in self._changed(draft).items():
            before, after = self._sources[name].text.splitlines(), new.text.splitlines()
            lines += difflib.unified_diff(before, after, name, name, n=_DIFF_CONTEXT_LINES, lineterm="")
        return "".join(f"{line}\n" for line in lines)

    def to_save(self, draft: PatchedScript) -> dict[Path, bytes]:
        """The files that change, each in its own encoding. Raises InputError if one was edited meanwhile."""
        for name, old in self._sources.items():
            now = open_source(name, Diagnostics())
            if now is None or now.text != old.text:
                raise InputError(
                    f"{name} has changed since the repair began, so nothing was written; run it again"
                )
        return {
            Path(name): encoded(new, Path(name).read_bytes()) for name, new in self._changed(draft).items()
        }

    def _changed(self, draft: PatchedScript) -> Mapping[str, Source]:
        sources = {draft.name: draft, **draft.files}
        return {name: source for name, source in sources.items() if source.text != self._sources[name].text}

    def _tag(self, place: Place) -> Tag | None:
        tags = self._tags(self._sources[place.file])
        return next((tag for tag in tags if tag.place.start == place.start), None)

    @staticmethod
    def _tags(source: Source) -> list[Tag]:
        """A file of SoftMealy text has none."""
        root = parse_markup(source, Diagnostics(), allows_bare_ampersand=True)
        return list(root.walk()) if root else []


def _regex_of(tag: Tag) -> tuple[str | None, Place | None]:
    for name, value in tag.attributes.items():
        if name.casefold() == "regex":
            return value, tag.attribute_places[name]
    return None, None


def _holds_rule_text(tag: Tag) -> bool:
    return tag.name.casefold() == "extractrule" and bool(tag.text.strip())
