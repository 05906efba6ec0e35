"""Reading the elements that select from a page."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.extract.conversion import AsDate, AsNumber, Conversion, format_problem
from wndl_scrapy.extract.dates import has_short_year
from wndl_scrapy.extract.rule import Declared, TagFilter
from wndl_scrapy.extract.selector import Selector, SelectorError, XPath, css, selects_text
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.extract.sources import ColumnCell, ItemsOfType, JsonPath, PageAddress, ResponseHeader
from wndl_scrapy.language.grammar import SELECTOR_KINDS
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.read.common import by_name, regex

# Takes the place of a selector that has an error, so that the rule's fields can still be checked.
_NOTHING = css(":not(*)")
_OF_THE_RESPONSE = {"Page", "Header"}
_OF_HTML = {"CSS", "XPath", "Column"}
_OF_JSON = {"JSON", "Item"}
_COMBINATIONS = [{"CSS", "JSON"}, {"XPath", "JSON"}, {"CSS", "Column"}, {"XPath", "Column"}, {"Item", "JSON"}]
# Each of these attributes has a meaning only beside the other, or beside that value of it.
_COMPANIONS = {
    "After": ("JSON", None),
    "Rel": ("Header", None),
    "Decimal": ("As", "Number"),
    "Format": ("As", "Date"),
    "Century": ("Format", None),
}


class _Scope(NamedTuple):
    """Where a Field stands."""

    # The Records around it, if any.
    records: Tag | None = None
    # It is in a rule that has Records, and is read once for the page if it is not read in them.
    is_beside_records: bool = False

    @property
    def holds_json(self) -> bool:
        return bool(self.records and _OF_JSON & self.records.attributes.keys())


def read_selectors(tag: Tag, diagnostics: Diagnostics) -> SelectorRule:
    records = _list_records(tag, diagnostics)
    inner = _fields_in(records, diagnostics) if records else []
    inner_places = {field.place for field in inner}
    outer = [*tag.all("Field"), *(named for named in tag.all("Records") if named.get("Name"))]
    in_order = sorted([*inner, *outer], key=lambda field: field.place)
    fields = [
        _read_rule_field(
            field, name, _Scope(records if field.place in inner_places else None, bool(records)), diagnostics
        )
        for name, field in by_name(in_order, diagnostics).items()
    ]
    empty = tuple(read_selector(child, diagnostics) for child in tag.all("Empty"))
    selector = _read_records(records, False, diagnostics) if records else None
    return SelectorRule(tag.place, tuple(fields), selector, empty)


def _list_records(rule: Tag, diagnostics: Diagnostics) -> Tag | None:
    """The Records with no Name, which give the rule's records."""
    unnamed = [tag for tag in rule.all("Records") if not tag.get("Name")]
    first = next(iter(unnamed), None)
    for other in unnamed[1:]:
        remedy = "give it a Name to make it one column, or an <ExtractRule> of its own"
        diagnostics.add(other.place, "<ExtractRule> has a second <Records>", remedy)
    if first and (within := first.first("Within")):
        diagnostics.add(
            within.place, "<Within> is in Records that have no Name", "move it up into <ExtractRule>"
        )
    if first and first.get("Optional"):
        diagnostics.add(
            first.at("Optional"), "Optional is on Records that have no Name", "give the rule an <Empty>"
        )
    return first


def _fields_in(records: Tag, diagnostics: Diagnostics) -> list[Tag]:
    fields = [child for child in records.children if child.name != "Within"]
    if not fields:
        diagnostics.add(records.place, "<Records> has no <Field>", "add one")
    for inner in records.all("Records"):
        if not inner.get("Name"):
            diagnostics.add(
                inner.place, "<Records> inside Records has no Name", 'add Name="…" for its column'
            )
    return fields


def _read_records(tag: Tag, in_record: bool, diagnostics: Diagnostics) -> Selector:
    if selects_text(tag.get("CSS") or "") and not tag.get("JSON"):
        remedy = "select elements here, and put ::text or ::attr() on a Field"
        diagnostics.add(tag.at("CSS"), "Records selects text", remedy)
    return read_selector(tag, diagnostics, in_record=in_record)


def _read_rule_field(tag: Tag, name: str, scope: _Scope, diagnostics: Diagnostics) -> Field:
    is_response_metadata = bool(_OF_THE_RESPONSE & tag.attributes.keys())
    in_record = scope.records is not None and not is_response_metadata
    _check_scope(tag, name, scope, diagnostics)
    declared = Declared(
        name,
        tag.place,
        is_edge=tag.get("Type") == "Edge",
        is_repeated=scope.is_beside_records and not in_record,
        is_many=tag.flag("Many"),
        is_response_metadata=is_response_metadata,
        is_converted=tag.get("As") in ("Number", "Date"),
        is_file=tag.get("As") == "File",
        is_optional=tag.flag("Optional"),
    )
    within = read_within(tag, diagnostics, in_record=in_record)
    in_record = in_record and not within
    if tag.name == "Records":
        field = _read_named_records(tag, declared, in_record, diagnostics)
    else:
        field = read_field(tag, declared, _conversion(tag, diagnostics), in_record, diagnostics)
    return replace(field, within=within)


def _check_scope(tag: Tag, name: str, scope: _Scope, diagnostics: Diagnostics) -> None:
    first_step = tag.first("Within") or tag
    if scope.holds_json and _OF_HTML & first_step.attributes.keys():
        diagnostics.add(tag.place, f"the records are JSON, and the field {name} selects HTML", "use JSON=")
    if tag.get("Column") and (scope.records is None or first_step is not tag):
        diagnostics.add(tag.at("Column"), "Column needs a row", 'move the Field into <Records CSS="tr">')


def _read_named_records(tag: Tag, declared: Declared, in_record: bool, diagnostics: Diagnostics) -> Field:
    members = []
    for name, child in by_name(_fields_in(tag, diagnostics), diagnostics).items():
        if child.get("Type") == "Edge":
            what = f"the field {name} is inside the column {declared.name}, where no edge can use it"
            diagnostics.add(child.at("Type"), what, "remove Type, or remove the Name of its Records")
        members.append(_read_rule_field(child, name, _Scope(tag), diagnostics))
    inside = tuple(member.declared for member in members)
    is_converted = any(member.is_converted for member in inside)
    declared = replace(declared, is_many=True, is_converted=is_converted, members=inside)
    return Field(declared, _read_records(tag, in_record, diagnostics), members=tuple(members))


def read_within(tag: Tag, diagnostics: Diagnostics, *, in_record: bool = False) -> tuple[Selector, ...]:
    """Each step after the first selects in a whole document."""
    steps = enumerate(tag.all("Within"))
    return tuple(read_selector(step, diagnostics, in_record=in_record and n == 0) for n, step in steps)


def read_field(
    tag: Tag, declared: Declared, conversion: Conversion | None, in_record: bool, diagnostics: Diagnostics
) -> Field:
    tag_filter = tag.get("TagFilter")
    selector = read_selector(tag, diagnostics, in_record=in_record)
    return Field(
        declared,
        selector,
        TagFilter(tag_filter) if tag_filter else None,
        regex(tag, "Regex", diagnostics) if tag.get("Regex") else None,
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
        case "Item":
            if tag.name == "Field" and not tag.get("JSON"):
                raise SelectorError(f"Item={text} names no property", 'add one, as in JSON="name"')
            return ItemsOfType(text)
        case "JSON":
            return JsonPath(text, inside, tag.get("After"))
        case "Column":
            return ColumnCell(text, inside)
        case "Page":
            return PageAddress()
        case _:
            return ResponseHeader(text, tag.get("Rel"))


def _conversion(tag: Tag, diagnostics: Diagnostics) -> Conversion | None:
    if tag.get("As") != "Date":
        return AsNumber(tag.get("Decimal")) if tag.get("As") == "Number" else None
    date_format = tag.get("Format")
    problem = format_problem(date_format) if date_format else None
    if problem:
        diagnostics.add(
            tag.at("Format"), f"Format {date_format} gives no date ({problem})", "write it as %d/%m/%Y is"
        )
    century = tag.get("Century")
    if date_format and has_short_year(date_format) and not century:
        remedy = 'give the first of the hundred years that it can mean, as in Century="1950"'
        diagnostics.add(
            tag.at("Format"), f"Format {date_format} has a two-digit year, and no Century", remedy
        )
    return AsDate(date_format, int(century) if century else None)
