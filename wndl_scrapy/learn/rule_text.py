"""Writing a selector rule as the XML that a person would edit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.sax.saxutils import escape

from wndl_scrapy.learn.examples.model import LearnError
from wndl_scrapy.learn.verify import quoted

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufdcf\ufdd1-\ufffc\U00010000-\U0010ffff]")
# A parser would turn the first three into spaces, and a reader could not tell the rest from one.
_UNSEEN = re.compile(r"[^\S ]|[\x7f-\x9f]")


@dataclass(frozen=True, slots=True)
class Query:
    """A selector as it is written."""

    language: Literal["CSS", "XPath"]
    source: str


@dataclass(frozen=True, slots=True)
class FieldText:
    name: str
    query: Query
    regex: str | None = None
    # Type="Edge": it only leads somewhere.
    is_edge: bool = False
    # Many="true": its value is the list of all matches.
    is_many: bool = False


def write_rule(
    fields: Sequence[FieldText], records: Query | None = None, outside: Sequence[FieldText] = ()
) -> str:
    """An `<ExtractRule>`. `fields` stand in `records` if there are any, and `outside` follow them."""
    lines = [_field(field) for field in fields]
    if records:
        opening = f"<Records {xml_attribute(records.language, records.source)}>"
        lines = [opening, *(f"  {line}" for line in lines), "</Records>"]
    lines += map(_field, outside)
    return "".join(["<ExtractRule>\n", *(f"  {line}\n" for line in lines), "</ExtractRule>\n"])


def is_writable(text: str) -> bool:
    """Whether a rule file can hold the text. XML has no way to write most control characters."""
    return not _NOT_IN_XML.search(text)


def xml_attribute(name: str, value: str) -> str:
    if not is_writable(value):
        raise LearnError(f"{name} {quoted(value)} holds a character that XML cannot; remove it")
    # `>` is legal here, and `ul > li` reads better with it.
    text = _UNSEEN.sub(lambda unseen: f"&#{ord(unseen[0])};", escape(value).replace("&gt;", ">"))
    if '"' in text and "'" not in text:
        return f"{name}='{text}'"
    return '{}="{}"'.format(name, text.replace('"', "&quot;"))


def _field(field: FieldText) -> str:
    attributes = [("Name", field.name), (field.query.language, field.query.source)]
    if field.regex:
        attributes.append(("Regex", field.regex))
    if field.is_many:
        attributes.append(("Many", "true"))
    if field.is_edge:
        attributes.append(("Type", "Edge"))
    return f"<Field {' '.join(xml_attribute(*attribute) for attribute in attributes)}/>"
