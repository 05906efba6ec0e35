"""`wndl learn`: write a rule from examples."""

from __future__ import annotations

import os.path
import shlex
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import get_args

import click
from rich.console import Console

from wndl_scrapy import limits
from wndl_scrapy.cli.pages import load_pages, page_options
from wndl_scrapy.cli.table import printable, table
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.rule import Rule
from wndl_scrapy.extract.softmealy.rule import SoftMealyRule
from wndl_scrapy.learn import Example, Method, unlearned_fields
from wndl_scrapy.learn.access import Access
from wndl_scrapy.learn.examples.file import LabelledPage, merged, read_examples, read_words
from wndl_scrapy.learn.examples.model import all_records
from wndl_scrapy.learn.induce import learn_along_the_list, learn_and_prove
from wndl_scrapy.learn.learned_rule import LearnedRule
from wndl_scrapy.learn.prove.sample import FetchPages
from wndl_scrapy.learn.verify import Row, quoted, rows_of, rule_of
from wndl_scrapy.phrases import counted
from wndl_scrapy.storage.atomic import write_file
from wndl_scrapy.storage.bounded import read_bounded
from wndl_scrapy.web.address import is_web, resolve
from wndl_scrapy.web.page import Page

_FILE_BYTES = 16 * limits.MEGABYTE
_ROWS_SHOWN = 6


@click.command()
@click.argument("words", metavar="EXAMPLES.json | PAGE NAME=VALUE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="RULE",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write the rule here.",
)
@click.option(
    "--method",
    type=click.Choice(get_args(Method), case_sensitive=False),
    help="The kind of rule. Unwritten, it is selectors, unless SoftMealy fits better.",
)
@click.option(
    "--many/--one", default=None, help="Whether a page with one example lists many records or is one."
)
@click.option("--base", metavar="URL", help="The address that saved pages came from, for their links.")
@page_options
def command(
    words: tuple[str, ...],
    output: Path | None,
    method: Method | None,
    many: bool | None,
    base: str | None,
    access: Access,
) -> None:
    """Learn a rule from values as you see them on a page.

    A PAGE is a file or a web address. A NAME that comes again begins the next record.

    \b
    Example: wndl learn shop.html title=Emma price=7.50 title=Dracula price=9.00 -o shop.xml
    The same as a file: [{"page": "shop.html", "records": [{"title": "Emma", "price": "7.50"}, …]}]
    """
    if base and not resolve(base):
        raise InputError(f"--base {base} is not an address; begin it with https://")
    is_file = len(words) == 1 and not is_web(words[0].lower())
    labelled = merged(_from_file(Path(words[0])) if is_file else read_words(words, _is_page))
    _check_is_no_input(output, words[0], labelled)
    _check_has_an_example(labelled)
    if len(labelled) == 1 and is_web(labelled[0].page.lower()):
        examples, rule = _learned_from_the_site(labelled[0], access, method, many)
    else:
        examples = _loaded(labelled, base and resolve(base), access)
        rule = learn_and_prove(examples, method, many=many)
    if output:
        write_file(output, rule.text)
    else:
        click.echo(rule.text.encode(), nl=False)
    _report(rule, examples)
    if output:
        click.echo(f"Wrote {output}. Next: wndl extract {shlex.quote(str(output))} PAGE", err=True)


def _check_is_no_input(output: Path | None, first_word: str, labelled: Sequence[LabelledPage]) -> None:
    inputs = [first_word, *(each.page for each in labelled)]
    if output and any(_is_same_file(output, name) for name in inputs):
        raise InputError(f"-o {output} would overwrite the examples or a page; choose another file")


def _check_has_an_example(labelled: Sequence[LabelledPage]) -> None:
    if not any(each.records for each in labelled):
        raise InputError(
            "there is no example; give a page and some of its values, as in shop.html title=Emma"
        )


def _learned_from_the_site(
    labelled: LabelledPage, access: Access, method: Method | None, many: bool | None
) -> tuple[list[Example], LearnedRule]:
    # Scrapy is slow to import, and files do not need it.
    from wndl_scrapy.crawl.download import browse

    def learn(page: Page, fetch: FetchPages) -> tuple[list[Example], LearnedRule]:
        example = Example(labelled.page, page, tuple(labelled.records))
        return [example], learn_along_the_list(example, fetch, method, many)

    return browse(labelled.page, access, learn)


def _loaded(labelled: Sequence[LabelledPage], base: str | None, access: Access) -> list[Example]:
    pages = load_pages([each.page for each in labelled], base, access)
    return [
        Example(name, page, tuple(records)) for (name, records), page in zip(labelled, pages, strict=True)
    ]


def _from_file(path: Path) -> list[LabelledPage]:
    data = read_bounded(path, _FILE_BYTES, "the examples file", "a few records are enough")
    return [
        LabelledPage(page if is_web(page.lower()) else str(path.parent / page), records)
        for page, records in read_examples(data, str(path))
    ]


def _is_page(word: str) -> bool:
    # Unlike Path's, this takes a value too long for a file name as no file.
    return is_web(word.lower()) or os.path.isfile(word)  # noqa: PTH113


def _is_same_file(output: Path, name: str) -> bool:
    try:
        return output.samefile(name)
    except OSError:
        return False


def _report(learned: LearnedRule, examples: Sequence[Example]) -> None:
    """What the rule finds beyond the examples is for the user to check, so some of it is shown."""
    rule = rule_of(learned.text)
    found = [rows_of(rule, example.page) for example in examples]
    rows = list(chain.from_iterable(found))
    half = _ROWS_SHOWN // 2
    columns = [field.name for field in rule.fields]
    shown = rows if len(rows) <= _ROWS_SHOWN else [*rows[:half], dict.fromkeys(columns, "…"), *rows[-half:]]
    Console(stderr=True).print(table(columns, shown))
    for example, page in zip(examples, found, strict=True):
        count = counted(len(page), "record")
        click.echo(f"{printable(example.name)}: {count}, {len(example.records):,} of them given", err=True)
    for line in learned.proof.report():
        click.echo(printable(line), err=True)
    _warn_of_nulls(columns, rows, examples)
    _warn_of_required_fields(rule)


def _warn_of_required_fields(rule: Rule) -> None:
    for field in rule.transducer.fields if isinstance(rule, SoftMealyRule) else ():
        if field.is_required:
            click.echo(
                f"{quoted(field.name)} is Required, to keep out the headings among the records, so a record that "
                "lacks it is left out too; if one may, give an example in which it is null",
                err=True,
            )


def _warn_of_nulls(columns: Sequence[str], rows: Sequence[Row], examples: Sequence[Example]) -> None:
    given = all_records(examples)
    for name in columns:
        nulls = [n for n, row in enumerate(rows, 1) if row[name] is None]
        is_null_in_an_example = any(name in record and not record[name] for record in given)
        if nulls and not is_null_in_an_example:
            click.echo(
                f"{quoted(name)} is null in {len(nulls):,} of the records, first in number {nulls[0]}, and in no "
                "example; if that record has one, add it to the examples",
                err=True,
            )
    for name in unlearned_fields(examples):
        click.echo(f"{quoted(name)} is null in every example, so the rule leaves it out", err=True)
