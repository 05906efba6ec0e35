"""What a rule sees on a page, in the form that a snapshot keeps: before conversion, and without markup."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, TypeAlias

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import LinkValue, Plain, ReadOptions, Rule, TagFilter, Value, plain
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.extract.within import Within
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.form import Form
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import Link


class FormSignature(NamedTuple):
    """What tells a form from the others."""

    action: str
    controls: tuple[str, ...]
    # The name and value of the button that the rule picked.
    button: str | None = None


class Way(NamedTuple):
    """A value that an edge follows."""

    text: Plain
    to: str | FormSignature | None


Reading: TypeAlias = Plain | Way
Entry: TypeAlias = dict[str, Reading]
Table: TypeAlias = list[Entry]


def table_of(rule: Rule, page: Page, wants: ReadOptions) -> Table:
    """A page that cannot be read has no records."""
    names = [field.name for field in rule.fields]
    try:
        found = _bare(rule, wants).read(page, replace(wants, spots=False))
    except PageError:
        return []
    return [dict(zip(names, map(reading, values), strict=True)) for values, _ in found]


def reading(value: Value) -> Reading:
    if not isinstance(value, LinkValue):
        return plain(value)
    return Way(value.text, destination(value.target))


def destination(target: Link | Form | None) -> str | FormSignature | None:
    if not isinstance(target, Form):
        return None if target is None else resolve(*target)
    action = resolve(target.action.strip() or target.page_url, target.base) or ""
    names = dict.fromkeys(control.name for control in target.controls if control.name)
    button = f"{target.button.name}={''.join(target.button.values)}" if target.button else None
    return FormSignature(action, tuple(names), button)


def text_of(value: Reading) -> Plain:
    return value.text if isinstance(value, Way) else value


def bare_field(field: Field, wants: ReadOptions) -> Field:
    """A Regex was written for the markup that its filter leaves, so it keeps that filter."""
    tag_filter = (field.tag_filter or wants.tag_filters.get(field.declared.name)) if field.regex else None
    return replace(field, conversion=None, tag_filter=tag_filter or TagFilter.NO_TAG)


def unwrapped(rule: Rule) -> Rule:
    return rule.rule if isinstance(rule, Within) else rule


def _bare(rule: Rule, wants: ReadOptions) -> Rule:
    if isinstance(rule, Within):
        return replace(rule, rule=_bare(rule.rule, wants))
    if isinstance(rule, SelectorRule):
        return replace(rule, selected=tuple(bare_field(field, wants) for field in rule.selected))
    return rule
