"""Named `<Records>`, and fields with a `<Within>`. They hold other selectors, and are checked but never relearned."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.upkeep.repair.evidence import FieldEvidence
from wndl_scrapy.upkeep.repair.model import Refusal, comparable
from wndl_scrapy.upkeep.repair.validate import SelectorValidator


def refusal_of_nested(evidence: FieldEvidence) -> Refusal | None:
    """None if the field still works."""
    validator = SelectorValidator(evidence, evidence.field)
    before = _filled_members(comparable(match.old) for match in evidence.filled)
    today = _filled_members(map(comparable, validator.readings.by_region.values()))
    remedy = "and selectors inside it are not relearned; correct it yourself"
    if validator.is_broken:
        return Refusal(evidence.name, f"it no longer gives its old values, {remedy}")
    if lost := sorted(before - today):
        return Refusal(evidence.name, f"its field {lost[0]} is empty in every record, {remedy}")
    return None


def _filled_members(values: Iterable[Plain]) -> set[str]:
    return {name for value in values for name in _members(value)}


def _members(value: Plain) -> Iterator[str]:
    """The dotted names of the members that have a value, at any depth."""
    for each in value if isinstance(value, list) else []:
        for name, member in each.items() if isinstance(each, dict) else []:
            if not is_blank(member):
                yield from (name, *(f"{name}.{inner}" for inner in _members(member)))
