"""Resolving and classifying addresses."""

from __future__ import annotations

import ipaddress
import re
from enum import StrEnum
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

import ada_url

from wndl_scrapy.web.charset import UTF8, encode

DEMO_SUFFIX = ".demo.localhost"

_QUERY = re.compile(r"([^?#]*\?)([^#]*)(.*)", re.DOTALL)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


# A link is resolved for its column, for comparing pages and for its request.
@lru_cache(maxsize=2048)
def resolve(reference: str, base: str | None = None, charset: str = UTF8) -> str | None:
    """The absolute address that a browser makes of `reference`, or None if it makes none."""
    if charset != UTF8 and not reference.isascii() and (parts := _QUERY.fullmatch(reference)):
        query = _NOT_ASCII.sub(lambda run: quote(encode(run[0], charset), safe=""), parts[2])
        reference = parts[1] + query + parts[3]
    try:
        return ada_url.join_url(base, reference) if base else ada_url.normalize_url(reference)
    except ValueError:
        return None


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def is_demo(url: str) -> bool:
    """Whether the address is on one of the built-in demo sites. With a port, it is the user's own server."""
    # Every request is asked about, so the cheap test comes first.
    return DEMO_SUFFIX in url and urlsplit(url).netloc.endswith(DEMO_SUFFIX)


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def origin(url: str) -> str:
    """Scheme, host and port of a resolved web address."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.partition('/')[0].rpartition('@')[2]}"


def split_login(url: str) -> tuple[str, tuple[str, str] | None]:
    """A resolved web address without its `user:password@`, and those two."""
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    login, at, host = authority.rpartition("@")
    if not at:
        return url, None
    user, _, password = login.partition(":")
    return f"{scheme}://{host}/{path}", (unquote(user), unquote(password))


def referrer(page_url: str, target_url: str) -> str | None:
    """What a browser tells `target_url` of the page it comes from (strict-origin-when-cross-origin)."""
    if origin(page_url) == origin(target_url):
        return page_url
    if page_url.startswith("https:") and not target_url.startswith("https:"):
        return None
    return f"{origin(page_url)}/"


class Reach(StrEnum):
    """From where an IP address can be reached."""

    PUBLIC = "public"
    LOOPBACK = "loopback"
    PRIVATE = "private"
    LINK_LOCAL = "link-local"


@lru_cache(maxsize=4096)
def reach(host: str) -> Reach | None:
    """The class of a host, or None for a name that only DNS can place."""
    if f".{host}".rstrip(".").endswith(".localhost"):
        return Reach.LOOPBACK
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        address = address.ipv4_mapped or address
    if address.is_loopback or address.is_unspecified:
        return Reach.LOOPBACK
    if address.is_link_local:
        return Reach.LINK_LOCAL
    return Reach.PUBLIC if address.is_global else Reach.PRIVATE
