"""Reading a sitemap in any of the protocol's forms, and the Sitemap lines of a robots.txt."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from lxml import etree

from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.xml import parse_root

ROBOTS_PATH = "/robots.txt"
USUAL_PATH = "/sitemap.xml"

_SITEMAP_LINE = re.compile(r"(?:^|(?<=\r))[ \t]*site-?map[ \t]*:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)
_WHOLE_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_LIKE_A_SITEMAP = re.compile(r"site[-_]?map|\.(?:xml|gz|txt|rss|atom)\b", re.IGNORECASE)


class SitemapEntry(NamedTuple):
    address: str
    # In ISO 8601.
    lastmod: str | None = None
    # It names another sitemap, or a robots.txt, and no page.
    is_part: bool = False


def is_robots_address(url: str) -> bool:
    return urlsplit(url).path == ROBOTS_PATH


def is_site_address(url: str) -> bool:
    """Whether the address plainly stands for a whole site."""
    parts = urlsplit(url)
    return parts.path == ROBOTS_PATH or (parts.path in ("", "/") and not parts.query)


def is_named_like_a_sitemap(url: str) -> bool:
    parts = urlsplit(url)
    return _LIKE_A_SITEMAP.search(f"{parts.path}?{parts.query}") is not None


def part_at(path: str, url: str) -> SitemapEntry:
    """The entry for a file of the site that `url` is on."""
    return SitemapEntry(resolve(path, url) or path, is_part=True)


def named_by_robots(page: Page) -> list[SitemapEntry]:
    text = page.content.decode("utf-8-sig", errors="replace")
    return [part_at(address, page.url) for address in _SITEMAP_LINE.findall(text)]


def entries_of(page: Page) -> Iterator[SitemapEntry] | None:
    """In the page's order, with whole addresses. None if it is no sitemap. Raises PageError."""
    entries = _xml_entries(parse_root(page.text)) if page.is_xml else _text_entries(page)
    if entries is None:
        return None
    return (_with_whole_address(entry, page.url) for entry in entries if entry.address)


def _with_whole_address(entry: SitemapEntry, base: str) -> SitemapEntry:
    if _WHOLE_ADDRESS.match(entry.address):
        return entry
    return entry._replace(address=resolve(entry.address, base) or entry.address)


def _text_entries(page: Page) -> Iterator[SitemapEntry] | None:
    if page.is_json or page.text.lstrip().startswith("<"):
        return None
    lines = [line for line in map(str.strip, page.text.splitlines()) if line[:1] not in ("", "#")]
    addresses = [line for line in lines if line.startswith("/") or _WHOLE_ADDRESS.match(line)]
    # An error message may have a line with an address too.
    return map(SitemapEntry, addresses) if 2 * len(addresses) > len(lines) else None


def _xml_entries(root: etree._Element) -> Iterator[SitemapEntry] | None:
    """Only an entry's own children count, as a picture's or a video's `loc` lies deeper."""
    match str(root.tag).rpartition("}")[2]:
        case "urlset" | "sitemapindex":
            return map(_protocol_entry, root.iterchildren("{*}url", "{*}sitemap"))
        case "rss":
            return map(_rss_entry, root.iterfind("channel/item"))
        case "feed":
            return map(_atom_entry, root.iterchildren("{*}entry"))
    return None


def _protocol_entry(element: etree._Element) -> SitemapEntry:
    is_part = str(element.tag).endswith("sitemap")
    return SitemapEntry(_text(element, "{*}loc"), _text(element, "{*}lastmod") or None, is_part)


def _rss_entry(item: etree._Element) -> SitemapEntry:
    date = _text(item, "pubDate")
    with suppress(ValueError):
        date = parsedate_to_datetime(date).isoformat()
    return SitemapEntry(_text(item, "link"), date or None)


def _atom_entry(entry: etree._Element) -> SitemapEntry:
    links = (link for link in entry.iterchildren("{*}link") if link.get("rel", "alternate") == "alternate")
    address = next((link.get("href", "").strip() for link in links), "")
    return SitemapEntry(address, _text(entry, "{*}updated") or None)


def _text(element: etree._Element, tag: str) -> str:
    child = next(element.iterchildren(tag), None)
    return "" if child is None else "".join(map(str, child.itertext())).strip()
