"""`wndl extract`: apply a rule to pages."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from wndl_scrapy.cli.pages import load_pages
from wndl_scrapy.cli.table import printable
from wndl_scrapy.errors import ExtractionError, InputError, PageError
from wndl_scrapy.extract.rule import ReadOptions, Unreadable, plain
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.web.address import resolve


@click.command()
@click.argument("rule_file", metavar="RULE", type=click.Path(path_type=Path))
@click.argument("names", metavar="PAGE...", nargs=-1, required=True)
@click.option("--base", metavar="URL", help="The address that saved pages came from, for their links.")
@click.option("--where", is_flag=True, help="Add _where: the place in the page of each value.")
def command(rule_file: Path, names: tuple[str, ...], base: str | None, where: bool) -> None:
    """Apply a rule to pages, and print the records as JSON Lines.

    A PAGE is a file or a web address. Example: wndl extract book.xml saved/*.html
    """
    rule = load_rule(rule_file)
    if base and not resolve(base):
        raise InputError(f"--base {base} is not an address; begin it with https://")
    fields = [field.name for field in rule.fields]
    has_records = is_unmatched = is_unreadable = is_misread = False
    for name, page in zip(names, load_pages(names, base and resolve(base)), strict=True):
        try:
            found = rule.read(page, ReadOptions(spots=where))
        except PageError as error:
            click.echo(f"{name}: {error}", err=True)
            is_unreadable = True
            continue
        has_records |= bool(found)
        if not found and not rule.says_empty(page):
            click.echo(f"{name}: the rule matches no record", err=True)
            is_unmatched = True
        for values, spots in found:
            for field, value in zip(fields, values, strict=True):
                if isinstance(value, Unreadable):
                    click.echo(printable(f"{name}: the field {field}: {value}"), err=True)
                    is_misread = True
            record = {"_page": name, **dict(zip(fields, map(plain, values), strict=True))}
            if spots:
                record["_where"] = {f: s and s._asdict() for f, s in zip(fields, spots, strict=True)}
            click.echo(json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace"))
    if is_unreadable:
        sys.exit(PageError.status)
    if is_misread or (is_unmatched and not has_records):
        sys.exit(ExtractionError.status)
