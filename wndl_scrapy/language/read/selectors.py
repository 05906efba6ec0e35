"""Reading the elements that select from a page."""

from __future__ import annotations

import re

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.extract.conversion import AsDate, AsNumber, Conversion, format_problem
from wndl_scrapy.extract.rule import Declared, TagFilter
from wndl_scrapy.extract.selector import Selector, SelectorError, XPath, css, selects_text
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.extract.sources import ColumnCell, JsonPath, PageAddress, ResponseHeader
from wndl_scrapy.language.grammar import SELECTOR_KINDS
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.read.common import by_name

# Takes the place of a selector that has an error, so that the rule's fields can still be checked.
_NOTHING = css(":not(*)")
_OF_THE_RESPONSE = {"Page", "Header"}
_OF_HTML = {"CSS", "XPath", "Column"}
_COMBINATIONS = [{"CSS", "JSON"}, {"XPath", "JSON"}, {"CSS", "Column"}, {"XPath", "Column"}]
# Each of these attributes has a meaning only beside the other, or beside that value of it.
_COMPANIONS = {
    "After": ("JSON", None),
    "Rel": ("Header", None),
    "Decimal": ("As", "Number"),
    "Format": ("As", "Date"),
}


def read_selectors(tag: Tag, diagnostics: Diagnostics) -> SelectorRule:
    records = tag.first("Records")
    inner = records.all("Field") if records else []
    inner_places = {field.place for field in inner}
    in_order = sorted([*inner, *tag.all("Field")], key=lambda field: field.place)
    fields = [
        _read_rule_field(field, name, records, field.place in inner_places, diagnostics)
        for name, field in by_name(in_order, diagnostics).items()
    ]
    empty = tuple(read_selector(child, diagnostics) for child in tag.all("Empty"))
    return SelectorRule(
        tag.place, tuple(fields), _read_records(records, diagnostics) if records else None, empty
    )


def _read_records(tag: Tag, diagnostics: Diagnostics) -> Selector:
    if selects_text(tag.get("CSS") or "") and not tag.get("JSON"):
        remedy = "select elements here, and put ::text or ::attr() on a Field"
        diagnostics.add(tag.at("CSS"), "Records selects text", remedy)
    return read_selector(tag, diagnostics)


def _read_rule_field(
    tag: Tag, name: str, records: Tag | None, is_inside: bool, diagnostics: Diagnostics
) -> Field:
    is_response_metadata = bool(_OF_THE_RESPONSE & tag.attributes.keys())
    in_record = is_inside and not is_response_metadata
    if records and in_record and records.get("JSON") and _OF_HTML & tag.attributes.keys():
        diagnostics.add(tag.place, f"the records are JSON, and the field {name} selects HTML", "use JSON=")
    if not in_record and tag.get("Column"):
        diagnostics.add(tag.at("Column"), "Column needs a row", 'move the Field into <Records CSS="tr">')
    declared = Declared(
        name,
        tag.place,
        is_edge=tag.get("Type") == "Edge",
        is_repeated=bool(records) and not in_record,
        is_many=tag.flag("Many"),
        is_response_metadata=is_response_metadata,
        is_converted=bool(tag.get("As")),
        is_optional=tag.flag("Optional"),
    )
    return read_field(tag, declared, _conversion(tag, diagnostics), in_record, diagnostics)


def read_field(
    tag: Tag, declared: Declared, conversion: Conversion | None, in_record: bool, diagnostics: Diagnostics
) -> Field:
    tag_filter = tag.get("TagFilter")
    selector = read_selector(tag, diagnostics, in_record=in_record)
    return Field(
        declared,
        selector,
        TagFilter(tag_filter) if tag_filter else None,
        _regex(tag, diagnostics),
        conversion,
    )


def read_selector(tag: Tag, diagnostics: Diagnostics, *, in_record: bool = False) -> Selector:
    _check_companions(tag, diagnostics)
    kinds = [kind for kind in SELECTOR_KINDS if tag.attributes.get(kind, "").strip()]
    if len(kinds) != 1 and set(kinds) not in _COMBINATIONS:
        remedy = f"choose between {' and '.join(kinds)}" if kinds else "give it CSS, XPath or JSON"
        diagnostics.add(tag.place, f"<{tag.name}> has {len(kinds)} selectors", remedy)
        return _NOTHING
    selector = None
    for kind in kinds:
        try:
            selector = _compile(tag, kind, selector, in_record)
        except SelectorError as error:
            diagnostics.add(tag.at(kind), error.what, error.remedy)
            return _NOTHING
    return selector or _NOTHING


def _check_companions(tag: Tag, diagnostics: Diagnostics) -> None:
    for attribute, (companion, value) in _COMPANIONS.items():
        has_companion = tag.get(companion) and value in (None, tag.get(companion))
        if tag.get(attribute) and not has_companion:
            needed = f'{companion}="{value or "…"}"'
            diagnostics.add(tag.at(attribute), f"{attribute} has no effect without {needed}", "add it")


def _compile(tag: Tag, kind: str, inside: Selector | None, in_record: bool) -> Selector:
    """`inside` is the tag's CSS or XPath, where it has one beside this selector. Raises SelectorError."""
    text = tag.attributes[kind].strip()
    match kind:
        case "CSS":
            return css(text, in_record=in_record)
        case "XPath":
            return XPath(text, in_record=in_record)
        case "JSON":
            return JsonPath(text, inside, tag.get("After"))
        case "Column":
            return ColumnCell(text, inside)
        case "Page":
            return PageAddress()
        case _:
            return ResponseHeader(text, tag.get("Rel"))


def _regex(tag: Tag, diagnostics: Diagnostics) -> re.Pattern[str] | None:
    pattern = tag.get("Regex")
    try:
        return re.compile(pattern) if pattern else None
    except (re.error, RecursionError, OverflowError) as error:
        diagnostics.add(tag.at("Regex"), f"Regex {pattern} is not valid ({error})", "mend the expression")
        return None


def _conversion(tag: Tag, diagnostics: Diagnostics) -> Conversion | None:
    if tag.get("As") != "Date":
        return AsNumber(tag.get("Decimal") or ".") if tag.get("As") else None
    date_format = tag.get("Format")
    problem = format_problem(date_format) if date_format else None
    if problem:
        diagnostics.add(
            tag.at("Format"), f"Format {date_format} gives no date ({problem})", "write it as %d/%m/%Y is"
        )
    return AsDate(date_format)
