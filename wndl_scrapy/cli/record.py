"""`wndl record`: write a script from one visit to a site."""

from __future__ import annotations

from pathlib import Path

import click

from wndl_scrapy.cli.files import write_file
from wndl_scrapy.record.generalise import script_of
from wndl_scrapy.record.har import read_har

@click.command()
@click.option("-o", "--output", "script", type=Path)
@click.option("--har", type=Path)
def command(script: Path, har: Path) -> None:
    draft = script_of(read_har(har))
    write_file(script, draft.text)
    click.echo(draft.notes, err=True)
