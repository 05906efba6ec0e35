"""`wndl discover`: find a page's records with no examples."""

from __future__ import annotations

import json
import os.path
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from wndl_scrapy.cli.pages import load_pages
from wndl_scrapy.cli.table import printable, table
from wndl_scrapy.errors import InputError, LearnError, PageError
from wndl_scrapy.learn.discover import Candidate, DiscoveredRecord, NextPage, discover, find_next_page
from wndl_scrapy.phrases import counted
from wndl_scrapy.storage.atomic import write_file
from wndl_scrapy.web.address import is_web, resolve
from wndl_scrapy.web.page import Page

_ROWS_SHOWN = 5
_NARROWEST_COLUMN = 14
# The width that each record needs in a table that is turned on its side.
_RECORD_WIDTH = 40
_GUTTER = 3
_FILE = click.Path(path_type=Path, dir_okay=False)


class _Outputs(NamedTuple):
    """The files to write."""

    script: Path | None
    rule: Path | None
    examples: Path | None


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
    outputs = _Outputs(script, rule, examples)
    _check(name, base, outputs)
    (page,) = load_pages([name], base and resolve(base))
    if any(outputs):
        pick = pick or 1
    candidates, next_page = _discover(name, page, pick, top)
    _write(outputs, candidates[0], next_page, name, base, page)
    if as_json:
        _print_json(name, candidates, next_page)
    else:
        _print_tables(candidates, pick or 1, next_page)
    if any(outputs):
        _print_next_steps(outputs, name, base)
    elif not as_json:
        click.echo("Save one with -o SCRIPT or --rule FILE; --pick N chooses which.", err=True)


def _address(name: str, base: str | None) -> str | None:
    return name if is_web(name.lower()) else base


def _check(name: str, base: str | None, outputs: _Outputs) -> None:
    if base and not is_web(resolve(base) or ""):
        raise InputError(f"--base {base} is not an address; begin it with https://")
    taken = {Path(name).resolve()}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is named twice, so one would overwrite the other; choose another file")
        taken.add(path.resolve())
    if outputs.script and not _address(name, base):
        raise InputError(
            f"a script starts at an address, and {name} is a file; add --base URL, or use --rule"
        )


def _discover(name: str, page: Page, pick: int | None, top: int) -> tuple[list[Candidate], NextPage | None]:
    """The picked candidate alone, or else the top ones, and the page's next page."""
    try:
        candidates = discover(page, pick or top)
        next_page = find_next_page(page)
    except (LearnError, PageError) as error:
        raise type(error)(f"{name}: {error}") from None
    if pick is None:
        return candidates, next_page
    if pick > len(candidates):
        raise InputError(f"--pick {pick}: the page has only {counted(len(candidates), 'candidate')}")
    return [candidates[pick - 1]], next_page


def _write(
    outputs: _Outputs,
    candidate: Candidate,
    next_page: NextPage | None,
    name: str,
    base: str | None,
    page: Page,
) -> None:
    url = _address(name, base)
    if outputs.script and url:
        write_file(outputs.script, candidate.script(url, next_page))
    if outputs.rule:
        write_file(outputs.rule, candidate.rule)
    if outputs.examples:
        write_file(outputs.examples, _examples(candidate, name, page, outputs.examples))


def _examples(candidate: Candidate, name: str, page: Page, path: Path) -> str:
    # wndl learn looks for a page beside its examples file.
    where = name if is_web(name.lower()) else os.path.relpath(name, path.parent)
    records = candidate.as_example(name, page).records
    return json.dumps([{"page": where, "records": records}], ensure_ascii=False, indent=2) + "\n"


def _print_next_steps(outputs: _Outputs, name: str, base: str | None) -> None:
    base_option = f" --base {shlex.quote(base)}" if base else ""
    for path, verb, arguments in (
        (outputs.script, "run", "-o rows.csv"),
        (outputs.rule, "extract", f"{shlex.quote(name)}{base_option}"),
        (outputs.examples, "learn", f"-o rule.xml{base_option}"),
    ):
        if path:
            click.echo(f"Wrote {path}. Next: wndl {verb} {shlex.quote(str(path))} {arguments}", err=True)


def _print_json(name: str, candidates: list[Candidate], next_page: NextPage | None) -> None:
    answer = {
        "_page": name,
        "candidates": list(map(_as_json, candidates)),
        "next": next_page and {"url": next_page.url, next_page.query.language: next_page.query.source},
    }
    click.echo(json.dumps(answer, ensure_ascii=False).encode(errors="backslashreplace"))


def _as_json(candidate: Candidate) -> dict[str, object]:
    records = [{"_text": record.text, **record.values} for record in candidate.records]
    return {"rule": candidate.rule, "records": records}


def _print_tables(candidates: list[Candidate], first_number: int, next_page: NextPage | None) -> None:
    for number, candidate in enumerate(candidates, first_number):
        _print_candidate(number, candidate)
    click.echo(f"Next page: {printable(next_page.url) if next_page else 'none found'}")


def _print_candidate(number: int, candidate: Candidate) -> None:
    console = Console()
    columns, records = candidate.columns, candidate.records
    heading = f"Candidate {number}: {counted(len(records), 'record')}, {counted(len(columns), 'column')}"
    console.print(Text(heading, style="bold"), end="\n\n")
    if len(columns) * _NARROWEST_COLUMN <= console.width:
        shown = records[:_ROWS_SHOWN]
        preview = table(columns, [record.values for record in shown])
    else:
        shown = records[: max(1, console.width // _RECORD_WIDTH)]
        preview = _sideways_table(columns, shown)
    _fit_to_width(preview, console.width)
    console.print(preview)
    if len(records) > len(shown):
        console.print(Text(f"… and {len(records) - len(shown):,} more", style="dim"))
    # The console would wrap the rule's lines.
    click.echo(f"\n{candidate.rule}")


def _sideways_table(columns: Sequence[str], records: Sequence[DiscoveredRecord]) -> Table:
    """A row for each column, for records that are too wide to read otherwise."""
    by_heading = {f"record {number}": record for number, record in enumerate(records, 1)}
    rows = []
    for column in columns:
        values = {heading: record.values[column] for heading, record in by_heading.items()}
        rows.append({"column": column, **values})
    return table(["column", *by_heading], rows)


def _fit_to_width(preview: Table, width: int) -> None:
    """Short columns keep their width. The long ones share the rest, and their values are cut short."""
    left = width - _GUTTER * (len(preview.columns) - 1)
    for done, column in enumerate(sorted(preview.columns, key=_full_width)):
        share = left // (len(preview.columns) - done)
        column.width = max(1, min(_full_width(column), share))
        column.no_wrap = True
        column.overflow = "ellipsis"
        left -= column.width


def _full_width(column: Column) -> int:
    return max(cell_len(str(cell)) for cell in (column.header, *column.cells))
