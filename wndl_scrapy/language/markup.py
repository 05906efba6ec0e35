"""Strict XML, read into tags that know their exact place."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from html.entities import html5
from xml.parsers import expat

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics, Place
from wndl_scrapy.language.source import Source

_LINE_END = re.compile(r"\r\n?|\n")
START_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_ATTRIBUTE = re.compile(r"""([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_BARE_AMPERSAND = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|(&)(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)",
    re.DOTALL,
)
# A placeholder for a bare & once it is reported, so that checking goes on and no offset moves.
_AMPERSAND = "\ufdd0"
# The characters that a message shows on each side of an error.
_EXCERPT = 20
_REMEDIES = {
    expat.errors.XML_ERROR_DUPLICATE_ATTRIBUTE: "remove one of the two",
    expat.errors.XML_ERROR_MISPLACED_XML_PI: "remove whatever stands before <?xml …?>",
    expat.errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT: "remove what follows the root element's end tag",
    expat.errors.XML_ERROR_INVALID_TOKEN: 'put each value in straight quotes ("), and write < in it as &lt;',
}


@dataclass(slots=True)
class Tag:
    name: str
    place: Place
    attributes: dict[str, str] = field(default_factory=dict)
    attribute_places: dict[str, Place] = field(default_factory=dict)
    children: list[Tag] = field(default_factory=list)
    text: str = ""
    # Where the text begins, white space included.
    text_line: int = 0

    def get(self, name: str) -> str | None:
        return self.attributes.get(name)

    def flag(self, name: str) -> bool:
        return self.get(name) == "true"

    def stated(self, name: str) -> bool | None:
        """A flag for which saying false differs from saying nothing."""
        return self.flag(name) if name in self.attributes else None

    def count(self, name: str) -> int | None:
        return int(self.attributes[name]) if name in self.attributes else None

    def at(self, name: str) -> Place:
        """The place of an attribute, or of the tag if it lacks it."""
        return self.attribute_places.get(name, self.place)

    def all(self, *path: str) -> list[Tag]:
        """The descendants on a path of names, in script order."""
        tags = [self]
        for name in path:
            tags = [child for tag in tags for child in tag.children if child.name == name]
        return tags

    def first(self, name: str) -> Tag | None:
        return next(iter(self.all(name)), None)

    def walk(self) -> Iterator[Tag]:
        """This tag and all its descendants, in script order."""
        yield self
        for child in self.children:
            yield from child.walk()


def parse_markup(
    source: Source, diagnostics: Diagnostics, *, allows_bare_ampersand: bool = False
) -> Tag | None:
    """The root tag, or None if the text is not XML."""
    try:
        return _Parser(source, None if allows_bare_ampersand else diagnostics).parse()
    except _MalformedError as error:
        diagnostics.add(*error.args)
        return None


class _MalformedError(Exception):
    """Its arguments are a place, what is wrong and the remedy."""


class _Parser:
    def __init__(self, source: Source, diagnostics: Diagnostics | None) -> None:
        """Each bare & is reported to `diagnostics`, if there are any."""
        self._name, self._diagnostics = source.name, diagnostics
        self._line_starts = [0, *(end.end() for end in _LINE_END.finditer(source.text))]
        self._text = _BARE_AMPERSAND.sub(self._report_ampersand, source.text)
        self._open = [Tag("", Place(source.name))]
        self._texts: list[list[str]] = [[]]
        self._expat = expat.ParserCreate()
        self._expat.specified_attributes = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._characters
        self._expat.EntityDeclHandler = self._refuse_entity

    def parse(self) -> Tag:
        if not self._text.strip():
            raise _MalformedError(Place(self._name, 1), "the file is empty", "write the script in it")
        try:
            self._expat.Parse(self._text, True)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            start = self._line_starts[min(error.lineno, len(self._line_starts)) - 1] + error.offset
            near = " ".join(
                self._text[max(0, start - _EXCERPT) : start + _EXCERPT].replace(_AMPERSAND, "&").split()
            )
            remedy = _REMEDIES.get(cause, "mend the XML there")
            unclosed = (expat.errors.XML_ERROR_TAG_MISMATCH, expat.errors.XML_ERROR_NO_ELEMENTS)
            if cause in unclosed and (tag := self._open[-1]).name:
                remedy = f"close <{tag.name}> of line {tag.place.line} with </{tag.name}>"
            place = Place(self._name, error.lineno, start, start)
            raise _MalformedError(place, f"the XML is malformed near `{near}` ({cause})", remedy) from None
        return self._open[0].children[0]

    def _place(self, start: int, end: int) -> Place:
        return Place(self._name, bisect_right(self._line_starts, start), start, end)

    def _offset(self) -> int:
        return self._line_starts[self._expat.CurrentLineNumber - 1] + self._expat.CurrentColumnNumber

    def _report_ampersand(self, match: re.Match[str]) -> str:
        if not match[1] or self._diagnostics is None:
            return _AMPERSAND if match[1] else match[0]
        after = re.split(r"""[\s"'<&]""", match.string[match.end() : match.end() + 2 * _EXCERPT])[0]
        entity = html5.get(after[: after.find(";") + 1])
        corrected = f"&#{ord(entity[0])};" if entity else f"&amp;{after}"
        self._diagnostics.add(
            self._place(*match.span()), f"a bare & in &{after} is not XML", f"write {corrected}"
        )
        return _AMPERSAND

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        start = self._offset()
        written = START_TAG.match(self._text, start)
        tag = Tag(name, self._place(start, written.end() if written else start))
        if len(self._open) > limits.SCRIPT_DEPTH:
            raise _MalformedError(tag.place, f"elements nest over {limits.SCRIPT_DEPTH} deep", "flatten them")
        tag.attributes = {key: value.replace(_AMPERSAND, "&") for key, value in attributes.items()}
        for attribute in _ATTRIBUTE.finditer(self._text, start + len(name) + 1, tag.place.end):
            tag.attribute_places[attribute[1]] = self._place(*attribute.span())
        self._open[-1].children.append(tag)
        self._open.append(tag)
        self._texts.append([])

    def _end(self, name: str) -> None:
        tag = self._open.pop()
        tag.text = "".join(self._texts.pop()).replace(_AMPERSAND, "&")
        if not self._text.endswith("/>", 0, tag.place.end):
            tag.place = replace(tag.place, end=self._text.find(">", self._offset()) + 1)

    def _characters(self, text: str) -> None:
        tag = self._open[-1]
        tag.text_line = tag.text_line or self._expat.CurrentLineNumber
        self._texts[-1].append(text)

    def _refuse_entity(self, name: str, *_: object) -> None:
        place = Place(self._name, self._expat.CurrentLineNumber)
        raise _MalformedError(
            place, f"the entity {name} is declared, and none is allowed", "write its text out"
        )
