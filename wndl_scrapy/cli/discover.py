"""`wndl discover`: find a page's records with no examples."""

from __future__ import annotations

import json
import os.path
import shlex
from pathlib import Path

import click
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wndl_scrapy.cli.files import write_file
from wndl_scrapy.cli.pages import load_pages
from wndl_scrapy.cli.table import printable, table
from wndl_scrapy.errors import InputError, PageError
from wndl_scrapy.learn.discover import Candidate, NextPage, discover, find_next_page
from wndl_scrapy.learn.examples.model import LearnError
from wndl_scrapy.phrases import counted
from wndl_scrapy.web.address import is_web, resolve
from wndl_scrapy.web.page import Page

_ROWS_SHOWN = 5
_NARROWEST_COLUMN = 14
_GUTTER = 3
_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command()
@click.argument("name", metavar="PAGE")
@click.option("-o", "--output", "script", metavar="SCRIPT", type=_FILE, help="Write a script for wndl run.")
@click.option("--rule", metavar="FILE", type=_FILE, help="Write the rule alone, for wndl extract.")
@click.option("--examples", metavar="FILE", type=_FILE, help="Write the records as examples for wndl learn.")
@click.option("--pick", metavar="N", type=click.IntRange(1, 20), help="Take candidate N and not the first.")
@click.option("--top", metavar="N", type=click.IntRange(1, 20), default=3, help="Show N candidates, not 3.")
@click.option("--base", metavar="URL", help="The address that a saved page came from.")
@click.option("--json", "as_json", is_flag=True, help="Print the candidates as one line of JSON.")
def command(
    name: str,
    script: Path | None,
    rule: Path | None,
    examples: Path | None,
    pick: int | None,
    top: int,
    base: str | None,
    as_json: bool,
) -> None:
    """Find a page's lists of records, best first, each with a rule that gives it.

    PAGE is a file or a web address. Example: wndl discover https://shop.example/books -o books.xml
    """
    outputs = [path for path in (script, rule, examples) if path]
    url = name if is_web(name.lower()) else base
    _check(name, base, outputs)
    if script and not url:
        raise InputError(
            f"a script starts at an address, and {name} is a file; add --base URL, or use --rule"
        )
    (page,) = load_pages([name], base and resolve(base))
    is_one = bool(pick or outputs)
    try:
        candidates = discover(page, (pick or 1) if is_one else top)
        next_page = find_next_page(page)
    except (LearnError, PageError) as error:
        raise type(error)(f"{name}: {error}") from None
    if pick and pick > len(candidates):
        raise InputError(f"--pick {pick}: the page has only {counted(len(candidates), 'candidate')}")
    shown = candidates[-1:] if is_one else candidates
    if script and url:
        write_file(script, shown[0].script(url, next_page))
    if rule:
        write_file(rule, shown[0].rule)
    if examples:
        write_file(examples, _examples(shown[0], name, page, examples))
    if as_json:
        _print_json(name, shown, next_page)
    else:
        for number, candidate in enumerate(shown, pick or 1):
            _print_candidate(number, candidate)
        click.echo(f"Next page: {printable(next_page.url) if next_page else 'none found'}")
    at_base = f" --base {shlex.quote(base)}" if base else ""
    for path, verb, rest in (
        (script, "run", "-o rows.csv"),
        (rule, "extract", f"{shlex.quote(name)}{at_base}"),
        (examples, "learn", f"-o rule.xml{at_base}"),
    ):
        if path:
            click.echo(f"Wrote {path}. Next: wndl {verb} {shlex.quote(str(path))} {rest}", err=True)
    if not outputs and not as_json:
        click.echo("Save one with -o SCRIPT or --rule FILE; --pick N chooses which.", err=True)


def _check(name: str, base: str | None, outputs: list[Path]) -> None:
    if base and not is_web(resolve(base) or ""):
        raise InputError(f"--base {base} is not an address; begin it with https://")
    taken = {Path(name).resolve()}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"{path} is named twice, so one would overwrite the other; choose another file")
        taken.add(path.resolve())


def _examples(candidate: Candidate, name: str, page: Page, path: Path) -> str:
    # wndl learn looks for a page beside its examples file.
    where = name if is_web(name.lower()) else os.path.relpath(name, path.parent)
    records = candidate.as_example(name, page).records
    return json.dumps([{"page": where, "records": records}], ensure_ascii=False, indent=2) + "\n"


def _print_json(name: str, candidates: list[Candidate], next_page: NextPage | None) -> None:
    answer = {
        "_page": name,
        "candidates": [
            {"rule": each.rule, "records": [{"_text": r.text, **r.values} for r in each.records]}
            for each in candidates
        ],
        "next": next_page and {"url": next_page.url, next_page.query.language: next_page.query.source},
    }
    click.echo(json.dumps(answer, ensure_ascii=False).encode(errors="backslashreplace"))


def _print_candidate(number: int, candidate: Candidate) -> None:
    console = Console()
    columns, records = candidate.columns, candidate.records
    heading = f"Candidate {number}: {counted(len(records), 'record')}, {counted(len(columns), 'column')}"
    console.print(Text(heading, style="bold"), end="\n\n")
    if len(columns) * _NARROWEST_COLUMN <= console.width:
        rows = [record.values for record in records[:_ROWS_SHOWN]]
        count, shown = len(rows), table(columns, rows)
    else:
        # Too wide to read, so it is turned on its side.
        count = min(len(records), max(1, console.width // 40))
        labels = [f"record {n}" for n in range(1, count + 1)]
        rows = [
            {"column": column, **{label: r.values[column] for label, r in zip(labels, records, strict=False)}}
            for column in columns
        ]
        shown = table(["column", *labels], rows)
    for column in shown.columns:
        column.no_wrap, column.overflow = True, "ellipsis"
    _share_width(shown, console)
    console.print(shown)
    if len(records) > count:
        console.print(Text(f"… and {len(records) - count:,} more", style="dim"))
    # Not through the console, which would wrap its lines.
    click.echo(f"\n{candidate.rule}")


def _share_width(shown: Table, console: Console) -> None:
    """Short columns keep their width, and the long ones share the rest."""
    needs = [max(cell_len(str(cell)) for cell in (column.header, *column.cells)) for column in shown.columns]
    left = console.width - _GUTTER * (len(needs) - 1)
    for done, n in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shown.columns[n].width = width = max(1, min(needs[n], left // (len(needs) - done)))
        left -= width
