"""A fetched page, and the tree that a browser builds from it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import webencodings

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.web import dom
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.body import BodyKind, Unwrapped, is_packed, unwrap
from wndl_scrapy.web.charset import UTF8, known_charset
from wndl_scrapy.web.dom import Document, Element
from wndl_scrapy.web.headers import header_address
from wndl_scrapy.web.html import parse_as_written, parse_html, with_emails_restored
from wndl_scrapy.web.json_body import read_json_body
from wndl_scrapy.web.sheet_table import separated_html, workbook_html
from wndl_scrapy.web.table import Grid
from wndl_scrapy.web.xml import XmlDocument, parse_xml

_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s"';,]+)""", re.IGNORECASE)
_MEDIA_TYPES = {BodyKind.SEPARATED: "text/csv", BodyKind.JSON_LINES: "application/x-ndjson"}
_FILE_NAME = re.compile(r"""filename\*?\s*=\s*"?([^";]+)""", re.IGNORECASE)
_XML_DECLARATION = re.compile(rb"""(?:\xef\xbb\xbf)?\s*<\?xml(?:[^>]*?encoding=["']([\w.:-]+))?""")


@dataclass(frozen=True)
class Page:
    """`url` is the final address; `forced_charset` outranks what the server and the page declare."""

    url: str
    body: bytes
    content_type: str = ""
    forced_charset: str | None = None
    # By lower-case name.
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)
    status: int = field(default=200, compare=False)

    @property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()

    @cached_property
    def content(self) -> bytes:
        """The body, unpacked if it is a packed file. Raises PageError."""
        kind, content, fault = self._unwrapped
        if fault:
            raise PageError(fault)
        if kind is BodyKind.WORKBOOK:
            return codecs.BOM_UTF8 + workbook_html(content).encode()
        return with_emails_restored(content) if kind is BodyKind.HTML else content

    def unpacked(self) -> Page:
        """The same page with a body in which its text can be searched. Raises PageError."""
        if not is_packed(self.body):
            return self
        # The name of the file in a ZIP file may have been all that told its type.
        media_type = _MEDIA_TYPES.get(self._unwrapped.kind, self.media_type)
        _, semicolon, parameters = self.content_type.partition(";")
        return replace(self, body=self.content, content_type=media_type + semicolon + parameters)

    @cached_property
    def is_json(self) -> bool:
        if self._unwrapped.kind is not BodyKind.JSON_IF_VALID:
            return self._unwrapped.kind in (BodyKind.JSON, BodyKind.JSON_LINES)
        try:
            return self.json is not None
        except PageError:
            return False

    @cached_property
    def is_xml(self) -> bool:
        return self._unwrapped.kind is BodyKind.XML

    @property
    def is_table(self) -> bool:
        """Whether it is CSV, TSV or a workbook, and its `document` is made from that."""
        return self._unwrapped.kind in (BodyKind.SEPARATED, BodyKind.WORKBOOK)

    @cached_property
    def json(self) -> Any:
        text = webencodings.decode(self.content, self._declared_charset or UTF8)[0]
        try:
            return read_json_body(text, is_lines=self._unwrapped.kind is BodyKind.JSON_LINES)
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
    def document(self) -> Document:
        if self._unwrapped.kind is BodyKind.SEPARATED:
            return dom.parse(separated_html(self.text))
        return self._xml.tree if self.is_xml else self._html_document

    @cached_property
    def charset(self) -> str:
        """The charset that the page's forms and links are written in."""
        return UTF8 if self.is_json else self.read_charset

    @cached_property
    def read_charset(self) -> str:
        """The charset that the page's own text is read in."""
        if self.is_json:
            return self._declared_charset or UTF8
        tree = self._html_document
        if tree.encoding_confidence != "certain" and self.content.isascii():
            return UTF8
        return known_charset(tree.encoding) or UTF8

    @property
    def has_guessed_charset(self) -> bool:
        return self.charset != UTF8 and self._html_document.encoding_confidence != "certain"

    @cached_property
    def text(self) -> str:
        """The page's source."""
        return self.content.decode(f"whatwg-{self._html_document.encoding}").removeprefix("\ufeff")

    @cached_property
    def base(self) -> str:
        """The address that the page's links are relative to."""
        element = None if self.is_json or self.is_table else self.document.select_one("base[href]")
        return (element and resolve(element.attr("href") or "", self.url, self.charset)) or self.url

    @cached_property
    def namespaces(self) -> dict[str, str]:
        """The prefixes that an XML page declares."""
        return self._xml.namespaces if self.is_xml else {}

    @cached_property
    def refresh(self) -> tuple[float, str] | None:
        """The delay and the address of the page's Refresh header, or its `<meta>` for one."""
        if header := self.headers.get("refresh"):
            as_meta = dom.parse(f'<meta http-equiv="refresh" content="{dom.escape(header_address(header))}">')
            found = as_meta.meta_refresh(self.url)
        else:
            is_html = not (self.is_xml or self.is_json or self.is_table)
            found = self.document.meta_refresh(self.base) if is_html else None
        target = found and resolve(found[1], self.base)
        return (found[0], target) if found and target else None

    @cached_property
    def _unwrapped(self) -> Unwrapped:
        stated_name = _FILE_NAME.search(self.headers.get("content-disposition", ""))
        name = stated_name[1] if stated_name else self.url.partition("?")[0]
        return unwrap(self.body, self.media_type, name.strip().lower().removesuffix(".gz"))

    @cached_property
    def _declared_charset(self) -> str | None:
        if self.forced_charset:
            return self.forced_charset
        if (header := _CHARSET.search(self.content_type)) and (charset := known_charset(header[1])):
            return charset
        declaration = _XML_DECLARATION.match(self.content)
        return known_charset(declaration[1].decode()) if declaration and declaration[1] else None

    @cached_property
    def _html_document(self) -> Document:
        """The page parsed as HTML. For any other page, this only serves to find the encoding."""
        content, charset = self.content, self._declared_charset
        if len(content) > limits.PAGE_BYTES:
            raise PageError(f"the page is larger than {limits.PAGE_BYTES // limits.MEGABYTE} MB")
        if self._unwrapped.kind not in (BodyKind.XML, BodyKind.SEPARATED):
            return parse_html(content, charset, is_xhtml="xhtml+xml" in self.content_type)
        # Only a byte order mark outranks the declaration, so the rest need not be parsed twice.
        return parse_as_written(content[: len(codecs.BOM_UTF8)] if charset else content, charset)

    @cached_property
    def _xml(self) -> XmlDocument:
        return parse_xml(self.text)
