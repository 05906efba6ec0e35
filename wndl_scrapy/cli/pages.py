"""The PAGE arguments of the commands, and the options that say how to fetch them."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from wndl_scrapy import limits
from wndl_scrapy.errors import InputError
from wndl_scrapy.learn.access import Access
from wndl_scrapy.storage.bounded import read_start
from wndl_scrapy.web.address import is_web
from wndl_scrapy.web.page import Page

_TYPES = {".xml": "application/xml", ".json": "application/json", ".txt": "text/plain"}
_HEADER = re.compile(r"\s*([A-Za-z][A-Za-z0-9_.-]*)\s*:\s*(\S.*?)\s*")
_OPTIONS = (
    click.option("-s", "--set", "overrides", metavar="NAME=VALUE", multiple=True, help="A Scrapy setting."),
    click.option(
        "-H", "--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="A request header."
    ),
    click.option(
        "--cookie", "cookies", metavar="NAME=VALUE", multiple=True, help="A cookie, as for a login."
    ),
    click.option("--render", is_flag=True, help="Load each address in a browser."),
)


def page_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options for fetching pages. The command gets them as one argument, `access`."""

    @functools.wraps(command)
    def with_access(
        overrides: Sequence[str], headers: Sequence[str], cookies: Sequence[str], render: bool, **others: Any
    ) -> None:
        command(access=Access(_settings(overrides), _headers(headers, cookies), render), **others)

    decorated: Callable[..., None] = with_access
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def load_pages(names: Sequence[str], base: str | None = None, access: Access | None = None) -> list[Page]:
    """Each is a file or a web address. `base` is the address that the files were saved from."""
    access = access or Access()
    files = {name: _read(Path(name), base) for name in names if not is_web(name.lower())}
    if files and access.renders:
        raise InputError(f"--render loads addresses, and {next(iter(files))} is a file; give its address")
    addresses = [name for name in names if name not in files]
    if addresses:
        # Scrapy is slow to import, and files do not need it.
        from wndl_scrapy.crawl.download import download

        files |= zip(addresses, download(addresses, access), strict=True)
    return [files[name] for name in names]


def _settings(overrides: Sequence[str]) -> dict[str, str]:
    if not overrides:
        return {}
    # That module imports Scrapy.
    from wndl_scrapy.cli.run import parse_assignments

    settings = parse_assignments(overrides)
    if settings.get("JOBDIR"):
        raise InputError("this command needs every page afresh; leave out JOBDIR")
    return settings


def _headers(written: Iterable[str], cookies: Iterable[str]) -> dict[str, str]:
    """A message never repeats the option, as it may hold a secret."""
    if not all("=" in cookie for cookie in cookies):
        raise InputError("--cookie takes NAME=VALUE, or several with semicolons between them")
    headers: dict[str, str] = {}
    for line in (*written, *(f"Cookie: {cookie}" for cookie in cookies)):
        found = _HEADER.fullmatch(line)
        if found is None:
            raise InputError("--header takes 'NAME: VALUE' on one line, in quotes")
        name, value = found[1].title(), found[2]
        separator = "; " if name == "Cookie" else ", "
        headers[name] = headers[name] + separator + value if name in headers else value
    return headers


def _read(path: Path, base: str | None) -> Page:
    # One byte past the limit is enough for the page to be refused when a rule reads it.
    body = read_start(path, limits.PAGE_BYTES + 1, "the page")
    return Page(base or path.absolute().as_uri(), body, _TYPES.get(path.suffix.lower(), ""))
