"""Changing selectors in the text of a script and its rule files, and nothing else."""

from __future__ import annotations

import codecs
import difflib
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from wndl_scrapy.diagnostics import Diagnostics, Place
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.markup import Tag, parse_markup
from wndl_scrapy.language.source import Source, open_source
from wndl_scrapy.learn.rule_text import xml_attribute
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.upkeep.repair import WrittenSelector

_SELECTING = ("css", "xpath", "json", "column", "after", "header", "rel")
_START_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_MARKS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}


@dataclass(frozen=True, slots=True)
class PatchedScript(Source):
    """A script whose rule files may have other texts than those on disk. It keeps those that it is asked for."""

    files: dict[str, Source] = field(default_factory=dict)

    def beside(self, relative: str, named_at: Place, diagnostics: Diagnostics) -> Source | None:
        found = Source.beside(self, relative, named_at, diagnostics)
        return self.files.setdefault(found.name, found) if found else None


class Edit(NamedTuple):
    file: str
    start: int
    end: int
    text: str


class ScriptChange(NamedTuple):
    place: Place
    before: str
    after: str
    edits: tuple[Edit, ...]


class Texts:
    """A script and its rule files, as they were read."""

    def __init__(self, source: Source) -> None:
        self._script = PatchedScript(source.name, source.text, source.folder, source.encoding)
        self.compiled = compile_script(self._script)
        self._sources = {source.name: source, **self._script.files}

    def tag(self, place: Place) -> Tag | None:
        """None in a file that is SoftMealy text."""
        root = parse_markup(self._sources[place.file], Diagnostics(), allows_bare_ampersand=True)
        return next((tag for tag in _tags(root) if tag.place.start == place.start), None) if root else None

    def children(self, place: Place, name: str) -> list[Place]:
        tag = self.tag(place)
        return (
            [child.place for child in tag.children if child.name.casefold() == name.casefold()] if tag else []
        )

    def reselect(self, place: Place, choice: WrittenSelector) -> ScriptChange:
        tag, text = self.tag(place), self._sources[place.file].text
        assert tag
        places = {name.casefold(): at for name, at in tag.attribute_places.items()}
        first, *rest = sorted(at for name, at in places.items() if name in _SELECTING)
        written = [xml_attribute(choice.language, choice.source)]
        regex = places.get("regex")
        values = {name.casefold(): value for name, value in tag.attributes.items()}
        if values.get("regex") != choice.regex:
            rest += [regex] if regex else []
            written += [xml_attribute("Regex", choice.regex)] if choice.regex else []
        removals = (Edit(place.file, len(text[: at.start].rstrip()), at.end, "") for at in rest)
        edits = (Edit(place.file, first.start, first.end, " ".join(written)), *removals)
        return ScriptChange(
            first, " ".join(text[at.start : at.end] for at in [first, *rest]), " ".join(written), edits
        )

    def rewrite(self, place: Place, rule: str) -> ScriptChange:
        """A SoftMealy rule, in a file of its own or in the element that holds the line of `place`."""
        source = self._sources[place.file]
        text, newline = source.text, "\r\n" if "\r\n" in source.text else "\n"
        root = (
            parse_markup(source, Diagnostics(), allows_bare_ampersand=True)
            if text.lstrip()[:1] == "<"
            else None
        )
        start, end = 0, len(text)
        if root:
            holders = (
                t for t in _tags(root) if t.name.casefold() == "extractrule" and t.place.line <= place.line
            )
            tag = max((t for t in holders if t.text.strip()), key=lambda tag: tag.place)
            opening = _START_TAG.match(text, tag.place.start)
            assert opening
            start, end = opening.end(), text.rindex("</", 0, tag.place.end)
            line = text[text.rfind("\n", 0, tag.place.start) + 1 : tag.place.start]
            margin = line[: len(line) - len(line.lstrip())]
            comments = "".join(f"{comment}\n" for comment in _COMMENT.findall(text[start:end]))
            body = f"\n{textwrap.indent(rule, f'{margin}  ')}{margin}"
            rule = comments.rstrip("\n") + (
                f"<![CDATA[{body}]]>" if "<![CDATA[" in text[start:end] else escape(body)
            )
        edit = Edit(place.file, start, end, rule.replace("\r\n", "\n").replace("\n", newline))
        return ScriptChange(place, "the SoftMealy rule", "a new one", (edit,))

    def edited(self, edits: Iterable[Edit]) -> PatchedScript:
        sources = dict(self._sources)
        for file, start, end, text in sorted(set(edits), reverse=True):
            old = sources[file].text
            sources[file] = replace(sources[file], text=old[:start] + text + old[end:])
        return replace(self._script, text=sources.pop(self._script.name).text, files=sources)

    def diff(self, draft: PatchedScript) -> str:
        lines = (
            line
            for name, new in self._changed(draft).items()
            for line in difflib.unified_diff(
                self._sources[name].text.splitlines(), new.text.splitlines(), name, name, n=2, lineterm=""
            )
        )
        return "".join(f"{line}\n" for line in lines)

    def files(self, draft: PatchedScript) -> dict[Path, bytes]:
        """Those that change, each in its own encoding. Raises InputError if one was edited meanwhile."""
        contents = {}
        for name, old in self._sources.items():
            now = open_source(name, Diagnostics())
            if now is None or now.text != old.text:
                raise InputError(
                    f"{name} has changed since the repair began, so nothing was written; run it again"
                )
        for name, new in self._changed(draft).items():
            mark = _MARKS.get(new.encoding, b"")
            mark = mark if Path(name).read_bytes().startswith(mark) else b""
            contents[Path(name)] = mark + new.text.encode(new.encoding, "xmlcharrefreplace")
        return contents

    def _changed(self, draft: PatchedScript) -> Mapping[str, Source]:
        sources = {draft.name: draft, **draft.files}
        return {name: source for name, source in sources.items() if source.text != self._sources[name].text}


def _tags(tag: Tag) -> Iterator[Tag]:
    yield tag
    for child in tag.children:
        yield from _tags(child)
