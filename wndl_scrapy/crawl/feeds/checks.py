"""What can be known of a feed before the first request: its format, its address, and whether it can be written."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable
from urllib.parse import urlsplit

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from wndl_scrapy.crawl.feeds.address import POSTGRESQL_SCHEMES, scheme_of, shown
from wndl_scrapy.crawl.feeds.formats import is_typed
from wndl_scrapy.errors import InputError

if TYPE_CHECKING:
    from wndl_scrapy.crawl.spider import WndlSpider


@runtime_checkable
class _CheckedStorage(Protocol):
    # A file's path, or a database's address.
    target: Path | str

    def check(self) -> None: ...


def complete_feeds(settings: BaseSettings) -> None:
    """Gives a database its format, which Scrapy would look for in the address's ending."""
    feeds = settings.getdict("FEEDS")
    databases = [address for address in feeds if scheme_of(str(address)) in POSTGRESQL_SCHEMES]
    if databases:
        feeds |= {address: {**feeds[address], "format": "postgresql"} for address in databases}
        settings.set("FEEDS", feeds, priority="cmdline")


def path_parameters(
    own: str | Callable[..., Any] | None, parameters: dict[str, Any], spider: WndlSpider
) -> dict[str, Any]:
    """Scrapy fills `%(name)s` in from the spider's attributes, and an input is not one. `own` is the project's."""
    parameters = spider.job.constant_inputs | parameters
    changed = load_object(own)(parameters, spider) if own else None
    return parameters if changed is None else changed


def unknown_parameter(template: str, error: KeyError | TypeError) -> InputError:
    if isinstance(error, TypeError):
        return InputError(f"{shown(template)}: the feed's path cannot be filled in ({error}); write %(NAME)s")
    return InputError(
        f"{shown(template)}: there is no value for %({error.args[0]})s; "
        "name time, or an input that is no secret and is the same for the whole run"
    )


def check_feed(address: str, options: dict[str, Any], storage: object, spider: WndlSpider) -> None:
    """Raises InputError."""
    if scheme_of(address) == "file" and urlsplit(address).netloc not in ("", "localhost"):
        raise InputError(f"{address}: this would be written at the root of the disk; leave out file://")
    _check_encoding(options["encoding"])
    if is_typed(options, spider.settings):
        from wndl_scrapy.crawl.feeds.typed.feed import check_typed_feed

        check_typed_feed(address, options, storage)
    if isinstance(storage, _CheckedStorage):
        if storage.target in spider.job.files | ({Path(spider.seen).resolve()} if spider.seen else set()):
            raise InputError(
                f"{address} is read by this run, and the feed would replace it; choose another file"
            )
        storage.check()
    elif scheme_of(address) in ("ftp", "ftps"):
        _check_ftp_append(address, options)


def _check_encoding(encoding: str | None) -> None:
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise InputError(f"there is no feed encoding {encoding}; write one such as utf-8") from None


def _check_ftp_append(address: str, options: dict[str, Any]) -> None:
    """The server can only put bytes at the end of the file."""
    if options["format"] in ("json", "xml") and not options.get("overwrite", True):
        raise InputError(f"{shown(address)}: adding to it would leave it invalid; overwrite it, or use jsonl")
