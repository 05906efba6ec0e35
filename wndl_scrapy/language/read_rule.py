"""Reading an `<ExtractRule>`, inline or from its own file."""

from __future__ import annotations

import re
from pathlib import Path

from wndl_scrapy.diagnostics import Diagnostics, Place
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.extract.rule import Declared, Rule, TagFilter
from wndl_scrapy.extract.selector import Selector, SelectorError, XPath, css, is_part
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.language.conform import conform
from wndl_scrapy.language.markup import Tag, parse_markup
from wndl_scrapy.language.naming import by_name
from wndl_scrapy.language.read_softmealy import read_softmealy
from wndl_scrapy.language.source import Source, open_source

# Stands in for a selector that was reported, so that the rule's fields can still be checked.
_NOTHING = css(":not(*)")


def load_rule(rule: Path | Source) -> Rule:
    """The rule in a file of its own, or in a text. Raises ScriptError."""
    diagnostics = Diagnostics()
    source = rule if isinstance(rule, Source) else open_source(rule, diagnostics)
    loaded = _read_file(source, diagnostics) if source else None
    if loaded is None or diagnostics.problems:
        raise ScriptError(diagnostics.problems)
    return loaded


def read_rule(tag: Tag, source: Source, diagnostics: Diagnostics) -> Rule | None:
    """What the element holds wins over its File. None if the rule cannot be read at all."""
    if tag.text.strip():
        if tag.all("Records") or tag.all("Field"):
            diagnostics.add(tag.place, "the rule holds both selectors and text", "remove the text")
        return _read_text(tag.text, Place(tag.place.file, tag.text_line), diagnostics)
    if tag.children:
        if tag.get("File") and not (tag.all("Records") or tag.all("Field")):
            what = "<Empty> beside File would replace the file's rule"
            diagnostics.add(tag.place, what, "move it into the file, or into an <ExtractRule> of its own")
        return _read_selectors(tag, diagnostics)
    if file := tag.get("File"):
        beside = source.beside(file, tag.at("File"), diagnostics)
        return _read_file(beside, diagnostics) if beside else None
    diagnostics.add(tag.place, "the rule is empty", "add <Records> or <Field> elements, or a File")
    return None


def _read_file(source: Source, diagnostics: Diagnostics) -> Rule | None:
    if source.text.strip() and not source.text.lstrip().startswith("<"):
        return _read_text(source.text, Place(source.name, 1), diagnostics)
    root = parse_markup(source, diagnostics)
    if root is None or not conform(root, "ExtractRule", diagnostics):
        return None
    if root.attributes.pop("File", None):
        diagnostics.add(root.at("File"), "a rule file names another", "write the rule itself here")
    return read_rule(root, source, diagnostics)


def _read_text(text: str, start: Place, diagnostics: Diagnostics) -> Rule | None:
    return read_softmealy(text, start, diagnostics)


def _read_selectors(tag: Tag, diagnostics: Diagnostics) -> SelectorRule:
    records = tag.first("Records")
    inner = records.all("Field") if records else []
    in_order = sorted([*inner, *tag.all("Field")], key=lambda field: field.place)
    inner_places = {field.place for field in inner}
    fields = tuple(
        _read_field(field, name, field.place in inner_places, bool(records), diagnostics)
        for name, field in by_name(in_order, diagnostics).items()
    )
    if records and is_part(records.get("CSS") or ""):
        remedy = "select elements here, and put ::text or ::attr() on a Field"
        diagnostics.add(records.at("CSS"), "Records selects text", remedy)
    empty = tuple(_read_selector(child, False, diagnostics) for child in tag.all("Empty"))
    selector = _read_selector(records, False, diagnostics) if records else None
    return SelectorRule(tag.place, fields, selector, empty)


def _read_field(tag: Tag, name: str, in_record: bool, has_records: bool, diagnostics: Diagnostics) -> Field:
    tag_filter = tag.get("TagFilter")
    return Field(
        Declared(name, tag.place, tag.get("Type") == "Edge", has_records and not in_record, tag.flag("Many")),
        _read_selector(tag, in_record, diagnostics),
        TagFilter(tag_filter) if tag_filter else None,
        _read_regex(tag, diagnostics),
    )


def _read_regex(tag: Tag, diagnostics: Diagnostics) -> re.Pattern[str] | None:
    pattern = tag.get("Regex")
    try:
        return re.compile(pattern) if pattern else None
    except (re.error, RecursionError, OverflowError) as error:
        diagnostics.add(tag.at("Regex"), f"Regex {pattern} is not valid ({error})", "mend the expression")
        return None


def _read_selector(tag: Tag, in_record: bool, diagnostics: Diagnostics) -> Selector:
    written = [name for name in ("CSS", "XPath") if (tag.get(name) or "").strip()]
    if len(written) != 1:
        diagnostics.add(
            tag.place, f"<{tag.name}> has {len(written)} selectors", "give it either CSS or XPath"
        )
        return _NOTHING
    (language,) = written
    try:
        compile_selector = css if language == "CSS" else XPath
        return compile_selector(tag.attributes[language].strip(), in_record=in_record)
    except SelectorError as error:
        diagnostics.add(tag.at(language), error.what, error.remedy)
        return _NOTHING
