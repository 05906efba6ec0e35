"""`wndl discover`: find a page's records with no examples."""

from __future__ import annotations

import json
import os.path
import shlex
from pathlib import Path
from typing import NamedTuple

import click

from wndl_scrapy.cli.pages import load_pages, page_options
from wndl_scrapy.cli.shown_lists import ShownList, print_lists
from wndl_scrapy.cli.table import printable
from wndl_scrapy.errors import InputError, LearnError, PageError
from wndl_scrapy.heuristics.page_signs import sign_of_refusal
from wndl_scrapy.learn.access import Access
from wndl_scrapy.learn.discover import Candidate, NextPage, discover, find_next_page
from wndl_scrapy.learn.discover.candidates import picked
from wndl_scrapy.learn.discover.site import ProvedScript, SiteTrial
from wndl_scrapy.storage.atomic import write_file
from wndl_scrapy.web.address import is_web, resolve, split_login
from wndl_scrapy.web.json_text import dump_json
from wndl_scrapy.web.page import Page

_FILE = click.Path(path_type=Path, dir_okay=False)


class _Outputs(NamedTuple):
    """The files to write."""

    script: Path | None
    rule: Path | None
    examples: Path | None


class _Order(NamedTuple):
    name: str
    # The address that a saved page came from.
    base: str | None
    access: Access
    pick: int | None
    with_details: bool

    @property
    def is_address(self) -> bool:
        return is_web(self.name.lower())


class _Findings(NamedTuple):
    page: Page
    lists: list[ShownList]
    proved: ProvedScript | None = None


@click.command()
@click.argument("name", metavar="PAGE")
@click.option("-o", "--output", "script", metavar="SCRIPT", type=_FILE, help="Write a script for wndl run.")
@click.option(
    "--details", "with_details", is_flag=True, help="Also take the fields of each record's own page."
)
@click.option("--rule", metavar="FILE", type=_FILE, help="Write the rule alone, for wndl extract.")
@click.option("--examples", metavar="FILE", type=_FILE, help="Write the records as examples for wndl learn.")
@click.option("--pick", metavar="N", type=click.IntRange(1, 20), help="Take candidate N and not the first.")
@click.option("--top", metavar="N", type=click.IntRange(1, 20), default=3, help="Show N candidates, not 3.")
@click.option("--base", metavar="URL", help="The address that a saved page came from.")
@click.option("--json", "as_json", is_flag=True, help="Print the candidates as one line of JSON.")
@page_options
def command(
    name: str,
    script: Path | None,
    with_details: bool,
    rule: Path | None,
    examples: Path | None,
    pick: int | None,
    top: int,
    base: str | None,
    as_json: bool,
    access: Access,
) -> None:
    """Find a page's lists of records, best first, each with a rule that gives it.

    PAGE is a file or a web address. Example: wndl discover https://shop.example/books -o books.xml
    """
    outputs = _Outputs(script, rule, examples)
    order = _Order(name, resolve(base) if base else None, access, pick, with_details)
    _check(order, base, outputs)
    page, lists, proved = _find(order, outputs, top)
    next_page = None if page.is_json else find_next_page(page)
    if as_json:
        _print_json(name, lists, next_page)
    else:
        print_lists(lists, pick or 1, next_page)
    _print_proof(proved)
    if any(outputs):
        _print_next_steps(outputs, name, base, access)
    elif not as_json:
        click.echo("Save one with -o SCRIPT or --rule FILE; --pick N chooses which.", err=True)


def _check(order: _Order, written_base: str | None, outputs: _Outputs) -> None:
    name = order.name
    if written_base and not is_web(order.base or ""):
        raise InputError(f"--base {written_base} is not an address; begin it with https://")
    _check_files_differ(name, outputs)
    if order.is_address:
        return
    if order.with_details:
        raise InputError(f"--details opens the records' own pages, and {name} is a file; give its address")
    if outputs.script and not order.base:
        raise InputError(
            f"a script starts at an address, and {name} is a file; add --base URL, or use --rule"
        )


def _check_files_differ(name: str, outputs: _Outputs) -> None:
    taken = {Path(name).resolve()}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is named twice, so one would overwrite the other; choose another file")
        taken.add(path.resolve())


def _find(order: _Order, outputs: _Outputs, top: int) -> _Findings:
    """Finds the lists and writes the outputs. An error names the page."""
    try:
        found = _prove(order) if any(outputs) or order.with_details else _look(order, top)
        if found.proved:
            _write(outputs, found.proved, order, found.page)
    except (LearnError, PageError) as error:
        is_named = order.is_address and isinstance(error, PageError)
        shown = split_login(order.name)[0] if order.is_address else order.name
        raise type(error)(str(error) if is_named else f"{shown}: {error}") from None
    return found


def _look(order: _Order, top: int) -> _Findings:
    """The lists of the one page. No other is fetched."""
    page = _load(order)
    try:
        candidates = [picked(page, order.pick)] if order.pick else discover(page, top)
    except LearnError as error:
        return _Findings(page, [ShownList.of_script(_from_json(page, error))])
    return _Findings(page, list(map(ShownList.of_candidate, candidates)))


def _prove(order: _Order) -> _Findings:
    if order.is_address:
        # Scrapy is slow to import, and a file does not need it.
        from wndl_scrapy.record.discover_address import AddressOrder, page_and_script

        page, proved = page_and_script(AddressOrder(order.name, order.access, order.with_details, order.pick))
    else:
        page = _load(order)
        proved = _prove_saved_page(page, order)
    return _Findings(page, [ShownList.of_script(proved)], proved)


def _prove_saved_page(page: Page, order: _Order) -> ProvedScript:
    try:
        candidate = picked(page, order.pick or 1)
    except LearnError as error:
        return _from_json(page, error)
    trial = SiteTrial(order.base or "", None, order.access)
    return trial.proved(trial.script(candidate))


def _load(order: _Order) -> Page:
    (page,) = load_pages([order.name], order.base, order.access)
    if sign := sign_of_refusal(page):
        raise PageError(f"the page is {sign}, and has no records; save the page that lies behind it")
    return page


def _from_json(page: Page, in_markup: LearnError) -> ProvedScript:
    """For a page that is JSON, or carries its records as JSON. Otherwise raises the markup's error."""
    from wndl_scrapy.record.discover_address import script_of_json

    proved = script_of_json(page)
    if proved is None:
        raise in_markup
    return proved


def _write(outputs: _Outputs, proved: ProvedScript, order: _Order, page: Page) -> None:
    # The examples come first, as only they can still fail.
    if outputs.examples:
        write_file(
            outputs.examples, _examples(picked(page, order.pick or 1), order.name, page, outputs.examples)
        )
    if outputs.script:
        write_file(outputs.script, proved.text)
    if outputs.rule:
        write_file(outputs.rule, proved.rule)


def _examples(candidate: Candidate, name: str, page: Page, path: Path) -> str:
    # wndl learn looks for a page beside its examples file.
    where = name if is_web(name.lower()) else os.path.relpath(name, path.parent)
    records = candidate.as_example(name, page).records
    return json.dumps([{"page": where, "records": records}], ensure_ascii=False, indent=2) + "\n"


def _print_proof(proved: ProvedScript | None) -> None:
    for line in (*proved.report, *(f"note: {note}" for note in proved.notes)) if proved else ():
        click.echo(printable(line), err=True)


def _print_next_steps(outputs: _Outputs, name: str, base: str | None, access: Access) -> None:
    base_option = f" --base {shlex.quote(base)}" if base else ""
    for path, verb, arguments in (
        (outputs.script, "run", "-o rows.csv"),
        (outputs.rule, "extract", f"{shlex.quote(name)}{base_option}"),
        (outputs.examples, "learn", f"-o rule.xml{base_option}"),
    ):
        if path:
            click.echo(f"Wrote {path}. Next: wndl {verb} {shlex.quote(str(path))} {arguments}", err=True)
    if outputs.script and access.secret_names:
        variables = " and ".join(f"WNDL_INPUT_{secret}" for secret in access.secret_names)
        click.echo(f"The script holds no secret, so set {variables} for each run.", err=True)
    if outputs.script and access.settings:
        click.echo("The script holds no setting, so give -s to each run too.", err=True)


def _print_json(name: str, lists: list[ShownList], next_page: NextPage | None) -> None:
    answer = {
        "_page": name,
        "candidates": list(map(_as_json, lists)),
        "next": next_page and {"url": next_page.url, next_page.query.language: next_page.query.source},
    }
    click.echo(dump_json(answer).encode(errors="backslashreplace"))


def _as_json(shown: ShownList) -> dict[str, object]:
    records = [{"_text": record.text, **record.values} for record in shown.records]
    return {"rule": shown.rule, "records": records}
