"""Writing scripts and rules as the XML that a person would edit."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias
from xml.sax.saxutils import escape

from parsel import css2xpath

from wndl_scrapy.errors import LearnError
from wndl_scrapy.phrases import shortened

# An element's attributes, as (name, value) pairs in the order in which they are written.
Attributes: TypeAlias = tuple[tuple[str, str], ...]

INDENT = "  "

_ILLEGAL_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
# XML allows these two, but a script cannot hold them. Its parser uses the first as a placeholder,
# and takes the second as a sign that the file was read in the wrong encoding.
_RESERVED = ("\ufdd0", "\ufffd")
# A parser would turn tabs and line ends into spaces, and a reader could not tell the rest from a space.
_INVISIBLE = re.compile(r"[^\S ]|[\x7f-\x9f]")
_LONGEST_QUOTE = 80


@dataclass(frozen=True, slots=True)
class Query:
    """A CSS or XPath selector as it is written."""

    language: Literal["CSS", "XPath"]
    source: str

    @property
    def attributes(self) -> Attributes:
        return ((self.language, self.source),)

    def union(self, other: Query) -> Query:
        """It selects what either does, in the page's order."""
        if self.language == other.language == "CSS":
            return Query("CSS", f"{self.source}, {other.source}")
        xpaths = (
            each.source if each.language == "XPath" else css2xpath(each.source) for each in (self, other)
        )
        return Query("XPath", " | ".join(xpaths))


@dataclass(frozen=True, slots=True)
class FieldSpec:
    """A `<Field>` that is to be written."""

    name: str
    # All its attributes but Name, Type and Optional, the selector first.
    attributes: Attributes
    # Type="Edge": an edge uses the field, and it is no column.
    is_edge: bool = False
    # Optional="true": it may match nothing in a whole run.
    is_optional: bool = False

    @classmethod
    def of(
        cls,
        name: str,
        query: Query,
        regex: str | None = None,
        *,
        is_edge: bool = False,
        is_many: bool = False,
        is_optional: bool = False,
    ) -> FieldSpec:
        attributes = query.attributes
        if regex:
            attributes += (("Regex", regex),)
        if is_many:
            attributes += (("Many", "true"),)
        return cls(name, attributes, is_edge, is_optional)

    @property
    def selects_elements(self) -> bool:
        return self.attributes[0][0] in ("CSS", "XPath")

    @property
    def query(self) -> Query:
        """The selector of a field that `selects_elements`."""
        language, source = self.attributes[0]
        if not self.selects_elements:
            raise ValueError(f"the field {self.name} selects by {language}, not by CSS or XPath")
        return Query("CSS" if language == "CSS" else "XPath", source)

    @property
    def regex(self) -> str | None:
        return dict(self.attributes).get("Regex")

    @property
    def is_many(self) -> bool:
        return ("Many", "true") in self.attributes

    def lines(self) -> list[str]:
        field_type = "Edge" if self.is_edge else None
        optional = "true" if self.is_optional else None
        return element(
            "Field", [("Name", self.name), *self.attributes, ("Type", field_type), ("Optional", optional)]
        )


def legal_xml(text: str) -> str:
    """The text with U+FFFD in place of each character that XML cannot hold, such as most control characters."""
    return _ILLEGAL_IN_XML.sub("\ufffd", text)


def is_writable(text: str) -> bool:
    """Whether a script or a rule file can hold the text."""
    return not _ILLEGAL_IN_XML.search(text) and not any(character in text for character in _RESERVED)


def xml_attribute(name: str, value: str) -> str:
    """`name="value"`, in whichever quotes read best. Raises LearnError unless the value `is_writable`."""
    if not is_writable(value):
        shown = shortened(value, _LONGEST_QUOTE)
        raise LearnError(f"{name} {shown!r} holds a character that XML cannot; remove it")
    # `>` is legal here, and `ul > li` reads better with it.
    text = escape(value).replace("&gt;", ">")
    text = _INVISIBLE.sub(lambda invisible: f"&#{ord(invisible[0])};", text)
    if '"' in text and "'" not in text:
        return f"{name}='{text}'"
    return '{}="{}"'.format(name, text.replace('"', "&quot;"))


def element(
    name: str, attributes: Iterable[tuple[str, str | None]] = (), children: Iterable[str] = ()
) -> list[str]:
    """An element's lines, given those of its children. An attribute whose value is None is left out."""
    opening = _opening(name, attributes)
    inner = [INDENT + line for line in children]
    return [f"<{opening}>", *inner, f"</{name}>"] if inner else [f"<{opening}/>"]


def text_element(name: str, attributes: Iterable[tuple[str, str | None]], text: str) -> list[str]:
    """An element that holds text, as one line, so that indenting it never changes the text."""
    return [f"<{_opening(name, attributes)}>{escape(text)}</{name}>"]


def _opening(name: str, attributes: Iterable[tuple[str, str | None]]) -> str:
    written = [xml_attribute(key, value) for key, value in attributes if value is not None]
    return " ".join([name, *written])


def rule_lines(
    records: Attributes | None,
    fields: Iterable[FieldSpec],
    outside: Iterable[FieldSpec] = (),
    empty: Attributes | None = None,
    within: str | None = None,
) -> list[str]:
    """An `<ExtractRule>`, or no lines if it would be empty.

    `fields` stand in `records` if there are any, and the `outside` fields follow them.
    """
    lines = _field_lines(fields)
    if records:
        lines = element("Records", records, lines)
    lines += _field_lines(outside)
    if empty:
        lines += element("Empty", empty)
    return element("ExtractRule", [("Within", within or None)], lines) if lines else []


def _field_lines(fields: Iterable[FieldSpec]) -> list[str]:
    lines = []
    for field in fields:
        lines += field.lines()
    return lines


def write_rule(
    fields: Iterable[FieldSpec], records: Query | None = None, outside: Iterable[FieldSpec] = ()
) -> str:
    """The text of a rule file."""
    return file_text(rule_lines(records.attributes if records else None, fields, outside))


def file_text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
