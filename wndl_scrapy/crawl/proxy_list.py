"""Reading WNDL_PROXIES. No message here shows an entry, as it may hold a password."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from scrapy.settings import BaseSettings

from wndl_scrapy.errors import InputError

SETTING = "WNDL_PROXIES"

_NAMED = re.compile(r"([^=:/@]+)=(\w+://.*)")
_SEPARATOR = re.compile(r"[,\r\n]")
_FORM = (
    "write http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with , / ? and # in a password percent-encoded"
)


@dataclass(frozen=True)
class ProxyEntry:
    # What an input calls it, in lower case. Several may have one name.
    name: str | None
    # Without the login.
    address: str
    url: str = field(repr=False)


def read_proxy_list(settings: BaseSettings) -> list[ProxyEntry]:
    """The setting's entries, or else those of the environment variable. Raises InputError."""
    given = settings[SETTING]
    if given is None:
        given = os.environ.get(SETTING, "")
    texts = [str(text).strip() for text in (_SEPARATOR.split(given) if isinstance(given, str) else given)]
    entries = [_entry(text, number) for number, text in enumerate(filter(None, texts), 1)]
    if entries and not settings.getbool("HTTPPROXY_ENABLED"):
        raise InputError(f"{SETTING} needs Scrapy's proxy middleware; leave HTTPPROXY_ENABLED on")
    for entry in entries:
        if not entry.address.startswith("http") and "https" not in settings.getdict("DOWNLOAD_HANDLERS"):
            raise InputError(
                f"{SETTING}: Scrapy's own download handler cannot use {entry.address}; give an HTTP proxy, "
                "or a handler for it in DOWNLOAD_HANDLERS"
            )
    return entries


def _entry(text: str, number: int) -> ProxyEntry:
    named = _NAMED.fullmatch(text)
    url = named[2] if named else text
    url = url if "://" in url else f"http://{url}"
    if (address := _address(url)) is None:
        raise InputError(f"{SETTING}: entry {number} is not a proxy's address; {_FORM}")
    return ProxyEntry(named[1].strip().casefold() if named else None, address, url.removesuffix("/"))


def _address(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        has_place = parts.hostname and parts.port != 0
    except ValueError:
        return None
    if not has_place or parts.path not in ("", "/") or parts.query or parts.fragment or " " in url:
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
