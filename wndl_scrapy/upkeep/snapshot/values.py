"""What a rule sees on a page, in the form that a snapshot keeps: before conversion, and without markup."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, TypeAlias

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import LinkValue, Plain, ReadOptions, Rule, Value, plain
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


class SavedLink(NamedTuple):
    """A value that an edge follows: a link, an address or a form."""

    text: Plain
    to: str | FormSignature | None

    @property
    def address(self) -> str | None:
        return self.to.action if isinstance(self.to, FormSignature) else self.to


# One field's value in one record.
Reading: TypeAlias = Plain | SavedLink
SavedRecord: TypeAlias = dict[str, Reading]
# The records that one rule finds on one page.
Table: TypeAlias = list[SavedRecord]


def table_of(rule: Rule, page: Page, options: ReadOptions) -> Table:
    """A page that cannot be read has no records."""
    names = [field.name for field in rule.fields]
    try:
        found = rule.unconverted(options).read(page, replace(options, with_locations=False))
    except PageError:
        return []
    return [dict(zip(names, map(reading, values), strict=True)) for values, _ in found]


def reading(value: Value) -> Reading:
    if not isinstance(value, LinkValue):
        return plain(value)
    return SavedLink(value.text, destination(value.target))


def destination(target: Link | Form | None) -> str | FormSignature | None:
    if not isinstance(target, Form):
        return None if target is None else resolve(*target)
    action = resolve(target.action.strip() or target.page_url, target.base) or ""
    names = dict.fromkeys(control.name for control in target.controls if control.name)
    button = f"{target.button.name}={''.join(target.button.values)}" if target.button else None
    return FormSignature(action, tuple(names), button)


def text_of(value: Reading) -> Plain:
    return value.text if isinstance(value, SavedLink) else value


def form_of(value: Reading) -> FormSignature | None:
    return value.to if isinstance(value, SavedLink) and isinstance(value.to, FormSignature) else None
