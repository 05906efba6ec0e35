"""Reading the elements that select from a page."""

from __future__ import annotations

import re

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.extract.conversion import AsDate, AsNumber, Conversion, format_problem
from wndl_scrapy.extract.rule import Declared, TagFilter
from wndl_scrapy.extract.selector import Selector, SelectorError, XPath, css, is_part
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.extract.sources import ColumnCell, JsonPath, PageAddress, ResponseHeader
from wndl_scrapy.language.grammar import SELECTOR_KINDS
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.read.common import by_name

# Stands in for a selector that was reported, so that the rule's fields can still be checked.
_NOTHING = css(":not(*)")
_AMBIENT = {"Page", "Header"}
_COMBINATIONS = [{tree, other} for tree in ("CSS", "XPath") for other in ("JSON", "Column")]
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
    fields = []
    for name, field in by_name(in_order, diagnostics).items():
        is_ambient = bool(_AMBIENT & field.attributes.keys())
        in_record = field.place in inner_places and not is_ambient
        if (
            records
            and in_record
            and records.get("JSON")
            and field.attributes.keys() & {"CSS", "XPath", "Column"}
        ):
            diagnostics.add(
                field.place, f"the records are JSON, and the field {name} selects HTML", "use JSON="
            )
        if not in_record and field.get("Column"):
            diagnostics.add(
                field.at("Column"), "Column needs a row", 'move the Field into <Records CSS="tr">'
            )
        declared = Declared(
            name,
            field.place,
            is_edge=field.get("Type") == "Edge",
            is_repeated=bool(records) and not in_record,
            is_many=field.flag("Many"),
            is_ambient=is_ambient,
            is_converted=bool(field.get("As")),
        )
        fields.append(read_field(field, declared, _conversion(field, diagnostics), in_record, diagnostics))
    if records and is_part(records.get("CSS") or "") and not records.get("JSON"):
        remedy = "select elements here, and put ::text or ::attr() on a Field"
        diagnostics.add(records.at("CSS"), "Records selects text", remedy)
    empty = tuple(read_selector(child, diagnostics) for child in tag.all("Empty"))
    return SelectorRule(
        tag.place, tuple(fields), read_selector(records, diagnostics) if records else None, empty
    )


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
    for attribute, (companion, value) in _COMPANIONS.items():
        if tag.get(attribute) and (not tag.get(companion) or value not in (None, tag.get(companion))):
            needed = f'{companion}="{value or "…"}"'
            diagnostics.add(tag.at(attribute), f"{attribute} has no effect without {needed}", "add it")
    written = {kind: text for kind in SELECTOR_KINDS if (text := (tag.get(kind) or "").strip())}
    if len(written) != 1 and written.keys() not in _COMBINATIONS:
        remedy = "give it CSS, XPath or JSON" if not written else f"choose between {' and '.join(written)}"
        diagnostics.add(tag.place, f"<{tag.name}> has {len(written)} selectors", remedy)
        return _NOTHING
    kind, selector = "", None
    try:
        for kind, text in written.items():
            match kind:
                case "CSS":
                    selector = css(text, in_record=in_record)
                case "XPath":
                    selector = XPath(text, in_record=in_record)
                case "JSON":
                    selector = JsonPath(text, selector, tag.get("After"))
                case "Column":
                    selector = ColumnCell(text, selector)
                case "Page":
                    selector = PageAddress()
                case _:
                    selector = ResponseHeader(text, tag.get("Rel"))
    except SelectorError as error:
        diagnostics.add(tag.at(kind), error.what, error.remedy)
        return _NOTHING
    return selector or _NOTHING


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
    if (date_format := tag.get("Format")) and (problem := format_problem(date_format)):
        diagnostics.add(
            tag.at("Format"), f"Format {date_format} gives no date ({problem})", "write it as %d/%m/%Y is"
        )
    return AsDate(date_format)
