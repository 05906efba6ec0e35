"""The `wndl` command. Data goes to standard output, and everything else to standard error."""

from __future__ import annotations

import importlib
import sys

import click

from wndl_scrapy.errors import WndlError

# Each is a module of this package with a `command`, imported only when it is used.
COMMANDS = (
    *("run", "check", "explain"),
    *("extract", "learn", "discover", "record"),
    *("snapshot", "test", "repair", "trace"),
    *("serve", "rows", "demo"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except WndlError as error:
            click.echo(str(error), err=True)
            sys.exit(error.status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="wndl-scrapy")
def main() -> None:
    """Turn a web site into a table."""
