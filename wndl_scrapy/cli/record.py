"""`wndl record`: write a script from one visit to a site."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path

import click
from scrapy.settings import Settings

from wndl_scrapy.cli.run import parse_assignments
from wndl_scrapy.cli.table import printable
from wndl_scrapy.crawl.browser.enable import find_browser, missing_browser
from wndl_scrapy.crawl.defaults import check_settings
from wndl_scrapy.errors import InputError, LearnError
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.plan.explain import signature
from wndl_scrapy.record.capture.har import read_har
from wndl_scrapy.record.infer.generalise import script_of
from wndl_scrapy.record.panel.autosave import Autosave
from wndl_scrapy.record.panel.controller import PanelController
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.existing_script import open_script, start_of
from wndl_scrapy.record.panel.recording import Recording
from wndl_scrapy.storage.atomic import write_file
from wndl_scrapy.web.address import is_web, resolve

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command()
@click.argument("url", required=False)
@click.option(
    "-o", "--output", "script", metavar="SCRIPT", type=_FILE, required=True, help="The script to write."
)
@click.option(
    "--har", metavar="FILE", type=_FILE, help="Read the visit from a HAR file, and open no browser."
)
@click.option(
    "-s", "--set", "overrides", metavar="NAME=VALUE", multiple=True, help="A setting, such as WNDL_BROWSER."
)
def command(url: str | None, script: Path, har: Path | None, overrides: tuple[str, ...]) -> None:
    """Browse a site once, and get a script that collects all its records.

    In a browser, a SCRIPT that exists is opened to be changed, and URL may be left out.
    Example: wndl record https://shop.example/ -o shop.xml
    """
    if not script.parent.is_dir():
        raise InputError(f"{script}: there is no folder {script.parent}; check the path")
    if har and url:
        raise InputError("a visit comes from a URL or from --har, not from both; leave one out")
    if har:
        _from_har(har, script)
    else:
        _from_browser(url, script, parse_assignments(overrides))


def _from_har(har: Path, script: Path) -> None:
    if har.resolve() == script.resolve():
        raise InputError(
            f"{script} is named twice, so the script would overwrite the visit; choose another file"
        )
    traffic = read_har(har)
    try:
        draft = script_of(traffic)
    except (InputError, LearnError) as error:
        raise type(error)(printable(f"{har}: {error}")) from None
    write_file(script, draft.text)
    click.echo("\n".join(map(printable, draft.report())), err=True)
    _announce(script, draft.notes)


def _from_browser(url: str | None, script: Path, settings: Mapping[str, str]) -> None:
    if url and url.lower().endswith((".har", ".xml")) and Path(url).is_file():
        raise InputError(f"{url} is a file; give a HAR file with --har, and a script to open with -o")
    opened = open_script(script) if script.is_file() and script.stat().st_size else None
    if not url and not opened:
        raise InputError(f"there is no {script} to open; give the URL to start at, or --har FILE")
    _run_panel(script, opened, _start_address(url, opened), settings)


def _start_address(url: str | None, opened: ScriptText | None) -> str:
    start = None
    if url:
        start = resolve(url if "://" in url else f"https://{url}")
    elif opened:
        start = start_of(opened.script)
    if not start or not is_web(start):
        raise InputError(
            f"{url or 'the entrance'} is not a web address; give a URL that begins with https://"
        )
    return start


def _browser_program(overrides: Mapping[str, str]) -> str:
    settings = Settings(dict(overrides))
    check_settings(settings)
    if not find_spec("playwright"):
        raise InputError(
            'recording needs the browser extra; install it with pip install ".[browser]", or use --har'
        )
    if not (program := find_browser(settings)):
        raise InputError(f"recording {missing_browser(settings)}")
    return program


def _run_panel(script: Path, opened: ScriptText | None, start: str, settings: Mapping[str, str]) -> None:
    program = _browser_program(settings)
    # Playwright is optional, so this is imported only once it is known to be there.
    from wndl_scrapy.record.panel.window import record

    autosave = Autosave(script, opened.text if opened else None, write_file)
    controller = PanelController(Recording(opened), autosave)
    click.echo(
        f"{'Opening' if opened else 'Recording'} {script}. Close the browser when you are done.", err=True
    )
    record(controller, start, program, settings)
    controller.refresh()
    kept = autosave.close()
    if kept is None:
        raise LearnError("the visit reached no records, so nothing was written")
    if kept != script:
        click.echo(f"{script} is as it was last saved. The changes since then are in {kept}.", err=True)
    _announce(kept, controller.recording.state.notes)


def _announce(script: Path, notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(printable(f"note: {note}"), err=True)
    plan = next(iter(compile_script(script).plans.values()))
    secrets = "".join(f"WNDL_INPUT_{each.name}=… " for each in plan.inputs if each.default is None)
    click.echo(printable(f"{script}: {signature(plan)}"), err=True)
    click.echo(f"Next: {secrets}wndl run {shlex.quote(str(script))} -o rows.csv", err=True)
