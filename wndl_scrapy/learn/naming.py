"""Names for the fields, inputs and nodes of a script."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.language.write import FieldSpec

_LONGEST_NAME = 30


def name_from(text: str, otherwise: str) -> str:
    """A name made of a label's or a parameter's words, if they can be one."""
    name = slug(text)[:_LONGEST_NAME].rstrip("_")
    return name if name[:1].isalpha() else otherwise


def unused_name(stem: str, taken: Collection[str]) -> str:
    """The first of `stem`, `stem_2`, `stem_3`… that is not taken."""
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def with_unique_names(fields: Iterable[FieldSpec], taken: Iterable[str] = ()) -> tuple[FieldSpec, ...]:
    names, renamed = set(taken), []
    for field in fields:
        name = unused_name(field.name, names)
        names.add(name)
        renamed.append(replace(field, name=name))
    return tuple(renamed)
