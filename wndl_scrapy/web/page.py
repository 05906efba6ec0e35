"""A fetched page, and the tree that a browser builds from it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import webencodings

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.web import dom
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.charset import UTF8, known_charset
from wndl_scrapy.web.dom import Document, Element
from wndl_scrapy.web.html import parse_as_written, parse_html, with_emails_restored
from wndl_scrapy.web.json_text import parse_json
from wndl_scrapy.web.table import Grid
from wndl_scrapy.web.xml import XmlDocument, parse_xml

_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s"';,]+)""", re.IGNORECASE)
_XML_DECLARATION = re.compile(rb"""(?:\xef\xbb\xbf)?\s*<\?xml(?:[^>]*?encoding=["']([\w.:-]+))?""")
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_XHTML = re.compile(
    rb"(?:\xef\xbb\xbf|\s|<\?.*?\?>|<!--.*?-->)*+<(?:!doctype\s+)?html[\s>]", re.IGNORECASE | re.DOTALL
)


@dataclass(frozen=True)
class Page:
    """`url` is the final address; `forced_charset` outranks what the server and the page declare."""

    url: str
    body: bytes
    content_type: str = ""
    forced_charset: str | None = None
    # By lower-case name.
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)

    @cached_property
    def is_json(self) -> bool:
        """Many servers send JSON as text/html."""
        if "json" in self.content_type.lower():
            return True
        try:
            return bool(_JSON_START.match(self.body)) and self.json is not None
        except PageError:
            return False

    @cached_property
    def json(self) -> Any:
        text = webencodings.decode(self.body, self._declared_charset or UTF8)[0]
        try:
            return parse_json(text) if text.strip() else None
        except ValueError as error:
            raise PageError(f"the JSON is malformed ({error})") from None

    def grid(self, table: Element) -> Grid:
        if table not in self._grids:
            self._grids[table] = Grid(table)
        return self._grids[table]

    @cached_property
    def _grids(self) -> dict[Element, Grid]:
        return {}

    @cached_property
    def is_xml(self) -> bool:
        media_type = self.content_type.partition(";")[0].strip().lower()
        if "html" in media_type or _XHTML.match(self.body):
            return False
        return media_type.endswith(("/xml", "+xml")) or bool(_XML_DECLARATION.match(self.body))

    @cached_property
    def document(self) -> Document:
        return self._xml.tree if self.is_xml else self._html_document

    @cached_property
    def charset(self) -> str:
        """The charset that the page's forms and links are written in."""
        if self.is_json:
            return UTF8
        tree = self._html_document
        if tree.encoding_confidence != "certain" and self.body.isascii():
            return UTF8
        return known_charset(tree.encoding) or UTF8

    @property
    def has_guessed_charset(self) -> bool:
        return self.charset != UTF8 and self._html_document.encoding_confidence != "certain"

    @cached_property
    def text(self) -> str:
        """The page's source."""
        return self._source.decode(f"whatwg-{self._html_document.encoding}").removeprefix("\ufeff")

    @cached_property
    def base(self) -> str:
        """The address that the page's links are relative to."""
        element = None if self.is_json else self.document.select_one("base[href]")
        return (element and resolve(element.attr("href") or "", self.url, self.charset)) or self.url

    @cached_property
    def namespaces(self) -> dict[str, str]:
        """The prefixes that an XML page declares."""
        return self._xml.namespaces if self.is_xml else {}

    @cached_property
    def refresh(self) -> tuple[float, str] | None:
        """The delay and the address of the page's Refresh header, or its `<meta>` for one."""
        if header := self.headers.get("refresh"):
            as_meta = dom.parse(f'<meta http-equiv="refresh" content="{dom.escape(header)}">')
            found = as_meta.meta_refresh(self.url)
        else:
            found = None if self.is_xml or self.is_json else self.document.meta_refresh(self.base)
        target = found and resolve(found[1], self.base)
        return (found[0], target) if found and target else None

    @cached_property
    def _declared_charset(self) -> str | None:
        if self.forced_charset:
            return self.forced_charset
        if (header := _CHARSET.search(self.content_type)) and (charset := known_charset(header[1])):
            return charset
        declaration = _XML_DECLARATION.match(self.body)
        return known_charset(declaration[1].decode()) if declaration and declaration[1] else None

    @cached_property
    def _html_document(self) -> Document:
        """The page parsed as HTML. For any other page, this only serves to find the encoding."""
        if len(self.body) > limits.PAGE_BYTES:
            raise PageError(f"the page is larger than {limits.PAGE_BYTES // limits.MEGABYTE} MB")
        if not self.is_xml:
            return parse_html(self._source, self._declared_charset, is_xhtml="xhtml+xml" in self.content_type)
        # Only a byte order mark outranks the declaration, so the rest need not be parsed twice.
        source = self.body[: len(codecs.BOM_UTF8)] if self._declared_charset else self.body
        return parse_as_written(source, self._declared_charset)

    @cached_property
    def _source(self) -> bytes:
        return self.body if self.is_json or self.is_xml else with_emails_restored(self.body)

    @cached_property
    def _xml(self) -> XmlDocument:
        return parse_xml(self.text)
