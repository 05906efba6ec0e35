"""`wndl extract`: apply a rule to pages."""

from __future__ import annotations

import sys
from enum import Enum, auto
from pathlib import Path

import click

from wndl_scrapy.cli.pages import load_pages, page_options
from wndl_scrapy.cli.table import printable
from wndl_scrapy.engine.report import ExtractionError
from wndl_scrapy.errors import InputError, PageError
from wndl_scrapy.extract.rule import ReadOptions, Unreadable, plain
from wndl_scrapy.extract.rule_set import Record, RuleSet
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.learn.access import Access
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.json_text import dump_json
from wndl_scrapy.web.page import Page


class _Outcome(Enum):
    RECORDS = auto()
    NO_MATCH = auto()
    UNREADABLE_PAGE = auto()
    UNREADABLE_VALUE = auto()


@click.command()
@click.argument("rule_file", metavar="RULE", type=click.Path(path_type=Path))
@click.argument("names", metavar="PAGE...", nargs=-1, required=True)
@click.option("--base", metavar="URL", help="The address that saved pages came from, for their links.")
@click.option("--where", is_flag=True, help="Add _where: the place in the page of each value.")
@page_options
def command(rule_file: Path, names: tuple[str, ...], base: str | None, where: bool, access: Access) -> None:
    """Apply a rule to pages, and print the records as JSON Lines.

    A PAGE is a file or a web address. Example: wndl extract book.xml saved/*.html
    """
    rule = load_rule(rule_file)
    if base and not resolve(base):
        raise InputError(f"--base {base} is not an address; begin it with https://")
    outcomes: set[_Outcome] = set()
    rules = RuleSet((rule,))
    for name, page in zip(names, load_pages(names, base and resolve(base), access), strict=True):
        outcomes |= _extract(rules, name, page, where)
    if _Outcome.UNREADABLE_PAGE in outcomes:
        sys.exit(PageError.status)
    never_matched = _Outcome.NO_MATCH in outcomes and _Outcome.RECORDS not in outcomes
    if never_matched or _Outcome.UNREADABLE_VALUE in outcomes:
        sys.exit(ExtractionError.status)


def _extract(rules: RuleSet, name: str, page: Page, with_locations: bool) -> set[_Outcome]:
    """Prints one page's records, and what was wrong with them."""
    try:
        records = rules.read(page, ReadOptions(with_locations=with_locations))
        says_empty = not records and rules.says_empty(page)
    except PageError as error:
        click.echo(f"{name}: {error}", err=True)
        return {_Outcome.UNREADABLE_PAGE}
    if not records:
        if says_empty:
            return set()
        click.echo(f"{name}: the rule matches no record", err=True)
        return {_Outcome.NO_MATCH}
    outcomes = {_Outcome.RECORDS}
    fields = list(rules.names)
    for record in records:
        for field, value in zip(fields, record.values, strict=True):
            if isinstance(value, Unreadable):
                click.echo(printable(f"{name}: the field {field}: {value}"), err=True)
                outcomes.add(_Outcome.UNREADABLE_VALUE)
        click.echo(_json_line(name, fields, record))
    return outcomes


def _json_line(name: str, fields: list[str], record: Record) -> bytes:
    line = {"_page": name, **dict(zip(fields, map(plain, record.values), strict=True))}
    if record.locations:
        locations = [location and location._asdict() for location in record.locations]
        line["_where"] = dict(zip(fields, locations, strict=True))
    return dump_json(line).encode(errors="backslashreplace")
