"""Reading an `<ExtractRule>`, inline or from its own file."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

from wndl_scrapy.diagnostics import Diagnostics, Place
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.extract.rule import Rule
from wndl_scrapy.extract.selector_rule import SelectorRule
from wndl_scrapy.extract.softmealy.rule import SoftMealyRule
from wndl_scrapy.extract.within import Within
from wndl_scrapy.language.markup import Tag, parse_markup
from wndl_scrapy.language.read.selectors import read_selector, read_selectors, read_within
from wndl_scrapy.language.read.softmealy import read_softmealy
from wndl_scrapy.language.source import Source, open_source
from wndl_scrapy.language.validate import check_grammar

_R = TypeVar("_R", bound=Rule)


def load_rule(rule: Path | Source) -> Rule:
    """The rule in a file of its own, or in a text. Raises ScriptError."""
    diagnostics = Diagnostics()
    source = rule if isinstance(rule, Source) else open_source(rule, diagnostics)
    return _checked(_read_file(source, diagnostics) if source else None, diagnostics)


def load_selector_rule(text: str, name: str = "the rule") -> SelectorRule:
    """An `<ExtractRule>` of selectors, such as a learner writes. Raises ScriptError."""
    diagnostics = Diagnostics()
    root = _root(Source(name, text), diagnostics)
    return _checked(read_selectors(root, diagnostics) if root else None, diagnostics)


def load_softmealy_rule(text: str, name: str = "the rule") -> SoftMealyRule:
    """Raises ScriptError."""
    diagnostics = Diagnostics()
    return _checked(read_softmealy(text, Place(name, 1), diagnostics), diagnostics)


def _checked(rule: _R | None, diagnostics: Diagnostics) -> _R:
    if rule is None or diagnostics.problems:
        raise ScriptError(diagnostics.problems)
    return rule


def read_rule(tag: Tag, source: Source, diagnostics: Diagnostics) -> Rule | None:
    """None if the rule cannot be read at all."""
    rule = _read_content(tag, source, diagnostics)
    steps = read_within(tag, diagnostics)
    if path := tag.get("Within"):
        steps = (read_selector(Tag(tag.name, tag.at("Within"), {"JSON": path}), diagnostics), *steps)
    return Within(rule, steps) if rule and steps else rule


def _read_content(tag: Tag, source: Source, diagnostics: Diagnostics) -> Rule | None:
    """What the element holds wins over its File."""
    if tag.text.strip():
        if tag.all("Records") or tag.all("Field"):
            diagnostics.add(tag.place, "the rule holds both selectors and text", "remove the text")
        return read_softmealy(tag.text, Place(tag.place.file, tag.text_line), diagnostics)
    if len(tag.children) > len(tag.all("Within")):
        if tag.get("File") and not (tag.all("Records") or tag.all("Field")):
            what = "<Empty> beside File would replace the file's rule"
            diagnostics.add(tag.place, what, "move it into the file, or into an <ExtractRule> of its own")
        return read_selectors(tag, diagnostics)
    if file := tag.get("File"):
        beside = source.beside(file, tag.at("File"), diagnostics)
        return _read_file(beside, diagnostics) if beside else None
    diagnostics.add(tag.place, "the rule is empty", "add <Records> or <Field> elements, or a File")
    return None


def _read_file(source: Source, diagnostics: Diagnostics) -> Rule | None:
    if source.text.strip() and not source.text.lstrip().startswith("<"):
        return read_softmealy(source.text, Place(source.name, 1), diagnostics)
    root = _root(source, diagnostics)
    if root is None:
        return None
    if root.attributes.pop("File", None):
        diagnostics.add(root.at("File"), "a rule file names another", "write the rule itself here")
    return read_rule(root, source, diagnostics)


def _root(source: Source, diagnostics: Diagnostics) -> Tag | None:
    root = parse_markup(source, diagnostics)
    return root if root and check_grammar(root, "ExtractRule", diagnostics) else None
