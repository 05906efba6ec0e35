"""Changing a script's text in place, so that its comments, layout, line ends and encoding are kept.

Each function takes a `Source` and a `Tag` that was parsed from it, and returns an `Edit`. Edits that do not
overlap are applied together by `apply_edits`, after which the text must be parsed again.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar
from xml.sax.saxutils import escape

from wndl_scrapy.diagnostics import Diagnostics, Place
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.language.markup import START_TAG, Tag, parse_markup
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.validate import check_grammar
from wndl_scrapy.language.write import INDENT, xml_attribute

_S = TypeVar("_S", bound=Source)

_CDATA_OR_COMMENT = re.compile(r"<!\[CDATA\[.*?]]>|<!--.*?-->", re.DOTALL)
_TAG_NAME = re.compile(r"<([^\s/>]+)")
_BYTE_ORDER_MARKS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}


class Edit(NamedTuple):
    """Puts `text` in place of a slice of one file's text."""

    file: str
    start: int
    end: int
    text: str


def script_root(source: Source) -> Tag:
    """A script's tags, with their names spelled as the grammar does. Raises ScriptError."""
    diagnostics = Diagnostics()
    root = parse_markup(source, diagnostics)
    if root is None or not check_grammar(root, "WNDL", diagnostics):
        raise ScriptError(diagnostics.problems)
    return root


def apply_edits(source: _S, edits: Iterable[Edit]) -> _S:
    """Edits of other files are passed over. Insertions at one place keep their order."""
    own = [edit for edit in dict.fromkeys(edits) if edit.file == source.name]
    parts: list[str] = []
    position = 0
    for edit in sorted(own, key=lambda edit: (edit.start, edit.end)):
        if edit.start < position:
            raise ValueError(f"two edits of {source.name} overlap at character {edit.start}")
        parts += source.text[position : edit.start], edit.text
        position = edit.end
    parts.append(source.text[position:])
    return replace(source, text="".join(parts))


def encoded(source: Source, original: bytes) -> bytes:
    """The bytes to save: in the file's own encoding, and with a byte order mark if `original` has one."""
    mark = _BYTE_ORDER_MARKS.get(source.encoding, b"")
    if not original.startswith(mark):
        mark = b""
    return mark + source.text.encode(source.encoding, "xmlcharrefreplace")


def splice(source: Source, start: int, end: int, text: str) -> Edit:
    """The text gets the line ends that the file has."""
    line_end = "\r\n" if "\r\n" in source.text else "\n"
    return Edit(source.name, start, end, text.replace("\r\n", "\n").replace("\n", line_end))


def indentation(source: Source, place: Place) -> str:
    """The white space at the start of the line on which `place` begins."""
    line = source.text[source.text.rfind("\n", 0, place.start) + 1 : place.start]
    return line[: len(line) - len(line.lstrip())]


def remove(source: Source, place: Place) -> Edit:
    """Removes an element or an attribute, and the white space before it."""
    return Edit(source.name, _before_white_space(source, place.start), place.end, "")


def set_attribute(source: Source, tag: Tag, name: str, value: str) -> Edit:
    """Replaces the attribute, or adds it after the others."""
    written = xml_attribute(name, value)
    for other, place in tag.attribute_places.items():
        if other.casefold() == name.casefold():
            return Edit(source.name, place.start, place.end, written)
    ends = [place.end for place in tag.attribute_places.values()]
    end = max(ends, default=tag.place.start + len(f"<{tag.name}"))
    return Edit(source.name, end, end, f" {written}")


def replace_element(source: Source, tag: Tag, lines: Sequence[str]) -> Edit:
    """With no lines, the element is removed."""
    if not lines:
        return remove(source, tag.place)
    separator = "\n" + indentation(source, tag.place)
    return splice(source, tag.place.start, tag.place.end, separator.join(lines))


def insert_before(source: Source, tag: Tag, lines: Sequence[str]) -> Edit:
    separator = "\n" + indentation(source, tag.place)
    return splice(source, tag.place.start, tag.place.start, "".join(line + separator for line in lines))


def append_children(source: Source, tag: Tag, lines: Sequence[str]) -> Edit:
    separator = "\n" + indentation(source, tag.place)
    children = "".join(separator + INDENT + line for line in lines) + separator
    if _is_self_closing(source, tag):
        return _open_up(source, tag, children)
    _, end = _content_span(source, tag)
    return splice(source, _before_white_space(source, end), end, children)


def set_text(source: Source, tag: Tag, text: str) -> Edit:
    """Replaces the text of an element that has no children.

    Its comments are kept, before the text, and the text is a CDATA section if the old one had any.
    """
    if _is_self_closing(source, tag):
        return _open_up(source, tag, escape(text))
    start, end = _content_span(source, tag)
    sections = _CDATA_OR_COMMENT.findall(source.text, start, end)
    comments = [section for section in sections if section.startswith("<!--")]
    had_cdata = len(comments) < len(sections)
    written = f"<![CDATA[{text}]]>" if had_cdata and "]]>" not in text else escape(text)
    # A line end between two comments would become part of the text.
    separator = "\n" if text.startswith("\n") else ""
    return splice(source, start, end, separator.join(comments) + written)


def comments_in(source: Source, tag: Tag) -> list[str]:
    """The comments inside an element, as they are written."""
    sections = _CDATA_OR_COMMENT.findall(source.text, tag.place.start, tag.place.end)
    return [section for section in sections if section.startswith("<!--")]


def _before_white_space(source: Source, offset: int) -> int:
    return len(source.text[:offset].rstrip())


def _is_self_closing(source: Source, tag: Tag) -> bool:
    return source.text.endswith("/>", 0, tag.place.end)


def _open_up(source: Source, tag: Tag, content: str) -> Edit:
    """Turns `<a/>` into `<a>content</a>`. The end tag must be in the letter case of the start tag."""
    name = _TAG_NAME.match(source.text, tag.place.start)
    assert name
    return splice(source, tag.place.end - len("/>"), tag.place.end, f">{content}</{name[1]}>")


def _content_span(source: Source, tag: Tag) -> tuple[int, int]:
    start_tag = START_TAG.match(source.text, tag.place.start)
    assert start_tag
    return start_tag.end(), source.text.rindex("</", 0, tag.place.end)
