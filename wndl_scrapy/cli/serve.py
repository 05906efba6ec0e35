"""`wndl serve`: run agents on a timer."""

from __future__ import annotations

import logging
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from wndl_scrapy.cli.table import printable
from wndl_scrapy.errors import InputError

_EXTRA = ("aiohttp", "cronsim", "filelock", "jinja2", "scrapyd", "tomlkit", "tzlocal")

data_option = click.option(
    "--data",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default="wndl-data",
    show_default=True,
    help="The manager's folder of rows, runs and logs.",
)


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


@click.command()
@click.argument("agents", metavar="AGENTS.toml", type=click.Path(path_type=Path))
@data_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8700, show_default=True, help="0 picks a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def command(agents: Path, data: Path, port: int, host: str) -> None:
    """Run agents on a timer, keep their rows, and show them on a web page.

    Example: wndl serve scripts/agents.toml --data wndl-data --port 8700
    """
    if not all(map(find_spec, _EXTRA)):
        raise InputError("the manager is an extra; in a clone of wndl-scrapy, run pip install '.[manager]'")
    if not host:
        raise InputError("--host is empty; to listen on every address, write --host 0.0.0.0")
    from wndl_scrapy.manager.server import serve
    from wndl_scrapy.manager.ui.access import TOKEN_FILE, TOKEN_VARIABLE

    def greet(address: str, token: str) -> None:
        where = TOKEN_VARIABLE if TOKEN_VARIABLE in os.environ else data / TOKEN_FILE
        click.echo(f"The manager is at {address} and its token is in {where}", err=True)
        # Anything but a terminal may be a log.
        if sys.stderr.isatty() and TOKEN_VARIABLE not in os.environ:
            click.echo(
                f"This link signs you in: {address}#token={token}\nCtrl-C stops the manager.", err=True
            )

    handler = logging.StreamHandler()
    handler.setFormatter(_Printable("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("wndl.manager").setLevel(logging.INFO)
    serve(agents, data, host, port, greet)
