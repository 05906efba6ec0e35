"""`wndl check`: find the errors in scripts."""

from __future__ import annotations

import sys

import click

from wndl_scrapy.cli.table import printable
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.language.lookup import find_script
from wndl_scrapy.language.xsd import xml_schema
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.plan.explain import signature


@click.command()
@click.argument("scripts", metavar="SCRIPT...", nargs=-1)
@click.option("--xsd", is_flag=True, help="Print the XML Schema for editors instead.")
def command(scripts: tuple[str, ...], xsd: bool) -> None:
    """Report every error in scripts and their rules. It makes no request.

    Example: wndl check scripts/*.xml
    """
    if xsd:
        click.echo(xml_schema(), nl=False)
    elif not scripts:
        raise click.UsageError("Missing argument 'SCRIPT...'.")
    status = 0
    for name in scripts:
        try:
            compiled = compile_script(find_script(name))
        except ScriptError as error:
            click.echo(printable(str(error)), err=True)
            status = error.status
            continue
        for warning in compiled.warnings:
            click.echo(printable(f"{warning.place}: warning: {warning.what}; {warning.remedy}"), err=True)
        for plan in compiled.plans.values():
            session = f" session {plan.session}:" if len(compiled.plans) > 1 else ""
            click.echo(printable(f"{name}:{session} ok; {signature(plan)}"), err=True)
    sys.exit(status)
