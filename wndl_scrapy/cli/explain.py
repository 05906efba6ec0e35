"""`wndl explain`: show what a script will do."""

from __future__ import annotations

from pathlib import Path

import click

from wndl_scrapy.cli.table import printable
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.diagram import map_svg, map_tree
from wndl_scrapy.language.lookup import find_script
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.plan.explain import plan_lines


@click.command()
@click.argument("script")
@click.option("--session", metavar="NAME", help="Show this session's plan only.")
@click.option(
    "-o", "--svg", metavar="FILE", type=click.Path(path_type=Path), help="Also draw the map in an SVG file."
)
def command(script: str, session: str | None, svg: Path | None) -> None:
    """Show a script's map and its plan. It makes no request.

    Example: wndl explain amazon.xml --svg map.svg
    """
    compiled = compile_script(find_script(script))
    lines = [f"Map of {compiled.script.name}", *map_tree(compiled.script)]
    for plan in [compiled.plan(session)] if session else compiled.plans.values():
        lines += ["", *plan_lines(plan)]
    if svg:
        if svg.suffix.lower() != ".svg":
            raise InputError(f"{svg}: the picture is an SVG; end the name in .svg")
        try:
            svg.write_text(map_svg(compiled.script), "utf-8")
        except OSError as error:
            raise InputError(
                f"{svg}: cannot write the picture: {error.strerror}; choose another path"
            ) from None
    click.echo(printable("\n".join(lines)))
