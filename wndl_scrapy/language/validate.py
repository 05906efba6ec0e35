"""Checking tags against the grammar, and giving their names and choices the grammar's letter case."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from wndl_scrapy.diagnostics import Diagnostics, choose_from, closest
from wndl_scrapy.language.grammar import GRAMMAR, AttributeType, ElementType
from wndl_scrapy.language.markup import Tag

_FOR_EDITORS = ("xmlns", "xsi:")


def check_grammar(root: Tag, expected: str, diagnostics: Diagnostics) -> bool:
    """Rewrites the tree in place. What is wrong is reported, then corrected or left out."""
    if root.name.casefold() != expected.casefold():
        diagnostics.add(root.place, f"the root element is <{root.name}>", f"it must be <{expected}>")
        return False
    root.name = expected
    _conform(root, diagnostics)
    return True


def _spelled(name: str, known: Iterable[str]) -> str | None:
    return next((option for option in known if option.casefold() == name.casefold()), None)


def _conform(tag: Tag, diagnostics: Diagnostics) -> None:
    shape = GRAMMAR[tag.name]
    _conform_attributes(tag, shape, diagnostics)
    if not shape.has_text and (text := " ".join(tag.text.split())):
        diagnostics.add(
            tag.place, f"<{tag.name}> holds the text `{text[:40]}`", "remove it, or make it a comment"
        )
    counts = shape.counts
    kept, seen = [], Counter[str]()
    for child in tag.children:
        name = _spelled(child.name, counts) or _misplaced(child, tag, diagnostics)
        if name is None:
            continue
        child.name = name
        seen[name] += 1
        if seen[name] > 1 and counts[name][1] == 1:
            diagnostics.add(child.place, f"<{tag.name}> has a second <{name}>", "it takes only one")
        _conform(child, diagnostics)
        kept.append(child)
    tag.children = kept
    for name, (least, _) in counts.items():
        if seen[name] < least:
            diagnostics.add(tag.place, f"<{tag.name}> has no <{name}>", "add one")


def _misplaced(child: Tag, parent: Tag, diagnostics: Diagnostics) -> str | None:
    """Reports a child that its parent cannot hold, and gives the name that was likely meant."""
    allowed = GRAMMAR[parent.name].counts
    if known := _spelled(child.name, GRAMMAR):
        parents = " or ".join(f"<{name}>" for name, shape in GRAMMAR.items() if known in shape.counts)
        remedy = f"move it into {parents}" if parents else "remove it"
        diagnostics.add(child.place, f"<{known}> cannot stand in <{parent.name}>", remedy)
        return None
    meant = closest(child.name, allowed)
    remedy = f"write <{meant}>" if meant else choose_from(child.name, allowed, "remove it")
    diagnostics.add(child.place, f"<{child.name}> is not an element of <{parent.name}>", remedy)
    return meant


def _conform_attributes(tag: Tag, shape: ElementType, diagnostics: Diagnostics) -> None:
    kinds = shape.attributes
    values, places = {}, {}
    for written, value in tag.attributes.items():
        if written.startswith(_FOR_EDITORS):
            continue
        place = tag.at(written)
        name = _spelled(written, kinds)
        if name is None:
            remedy = choose_from(written, kinds, "remove it")
            diagnostics.add(place, f"<{tag.name}> has no attribute {written}", remedy)
            name = closest(written, kinds)
            if name is None:
                continue
        elif name in places:
            diagnostics.add(place, f"<{tag.name}> has {name} twice", "remove one of the two")
        places[name] = place
        if (checked := _checked(value, kinds[name])) is None:
            diagnostics.add(place, f'{name}="{value}" is not valid', f"write {kinds[name].description}")
        else:
            values[name] = checked
    for name in shape.required:
        if name not in places:
            diagnostics.add(tag.place, f"<{tag.name}> has no {name}", f'add {name}="…"')
    tag.attributes, tag.attribute_places = values, places


def _checked(value: str, kind: AttributeType) -> str | None:
    if kind.choices:
        return _spelled(value.strip(), kind.choices)
    if kind.pattern:
        return value.strip() if re.fullmatch(kind.pattern, value.strip()) else None
    return value
