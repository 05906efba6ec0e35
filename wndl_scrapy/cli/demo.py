"""`wndl demo`: serve the demo sites to a browser."""

from __future__ import annotations

from contextlib import suppress

import click

from wndl_scrapy.demo.server import SITES, DemoServer
from wndl_scrapy.errors import InputError


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one."
)
def command(port: int) -> None:
    """Serve the demo sites, to look at them in a browser. Scripts start the demo by themselves.

    Example: wndl demo --port 8000
    """
    try:
        server = DemoServer(port)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {error.strerror}; choose another with --port"
        ) from None
    with server, suppress(KeyboardInterrupt):
        for host in SITES:
            click.echo(f"http://{host}:{server.server_port}/")
        click.echo("Ctrl-C stops the demo.", err=True)
        server.serve_forever()
