"""Telling what a response really is, whatever its Content-Type says, and taking it out of its wrapping."""

from __future__ import annotations

import gzip
import io
import re
import zipfile
import zlib
from enum import Enum, auto
from typing import IO, NamedTuple

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.web.json_body import MAY_BE_JSON
from wndl_scrapy.web.sheet_table import looks_separated
from wndl_scrapy.web.text import BLOCKS

_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b\x08", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A server may compress a file that is compressed already.
_MOST_WRAPPINGS = 3
_ROOT = re.compile(
    rb"(?:\xef\xbb\xbf|\s)*+(?P<declaration><\?xml\s)?(?(declaration)[^>]*>)(?:\s|<\?.*?\?>|<!--.*?-->)*+"
    rb"<(?:!doctype\s+)?(?P<tag>[a-z][\w:.-]*)",
    re.IGNORECASE | re.DOTALL,
)
_FEED_ROOTS = frozenset({"rss", "feed", "rdf:rdf", "urlset", "sitemapindex", "opml"})
_HTML_ROOTS = BLOCKS | {
    "head",
    "meta",
    "link",
    "script",
    "style",
    "a",
    "span",
    "b",
    "i",
    "img",
    "input",
    "select",
}
_SEPARATED_TYPES = ("/csv", "/x-csv", "separated-values", "/tsv")
_LINES_TYPES = ("ndjson", "jsonl", "json-seq", "ldjson", "stream+json")
_SNIFFED_BYTES = 16 * 1024


class BodyKind(Enum):
    # Also any other text.
    HTML = auto()
    XML = auto()
    JSON = auto()
    JSON_LINES = auto()
    # It begins as JSON does, and is HTML if it does not go on so.
    JSON_IF_VALID = auto()
    # CSV or TSV.
    SEPARATED = auto()
    WORKBOOK = auto()


class Unwrapped(NamedTuple):
    kind: BodyKind
    content: bytes
    # Why the content cannot be had.
    fault: str | None = None


def is_packed(body: bytes) -> bool:
    return body.startswith((_GZIP, _ZIP))


def unwrap(body: bytes, media_type: str, file_name: str) -> Unwrapped:
    """The media type and the file's name are in lower case, and the name is without any `.gz`."""
    try:
        for _ in range(_MOST_WRAPPINGS):
            if body.startswith(_GZIP):
                body = _read_all(gzip.GzipFile(fileobj=io.BytesIO(body)))
            elif body.startswith(_ZIP):
                archive = zipfile.ZipFile(io.BytesIO(body))
                if "[Content_Types].xml" in archive.namelist():
                    return Unwrapped(BodyKind.WORKBOOK, body)
                body, file_name = _only_file(archive)
            else:
                return Unwrapped(_kind(body, media_type, file_name), body)
        raise PageError("the file is packed too many times over")
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError) as error:
        return Unwrapped(BodyKind.HTML, b"", f"the packed file is damaged or cut short ({error})")
    except PageError as error:
        return Unwrapped(BodyKind.HTML, b"", str(error))


def _read_all(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    with stream:
        content = stream.read(limits.PAGE_BYTES + 1)
    if len(content) > limits.PAGE_BYTES:
        raise PageError(f"the file unpacks to over {limits.PAGE_BYTES // limits.MEGABYTE} MB")
    return content


def _only_file(archive: zipfile.ZipFile) -> tuple[bytes, str]:
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")
    ]
    if len(names) != 1:
        raise PageError(f"the ZIP file holds {len(names)} files, and only one with a single file can be read")
    return _read_all(archive.open(names[0])), names[0].lower()


def _kind(content: bytes, media_type: str, file_name: str) -> BodyKind:
    if content.startswith(_OLD_EXCEL):
        raise PageError(
            "the file is an old .xls workbook, or one with a password; ask the site for .xlsx or CSV"
        )
    if root := _ROOT.match(content):
        return _kind_of_markup(root["tag"].decode().lower(), bool(root["declaration"]), media_type)
    if any(word in media_type for word in _LINES_TYPES) or file_name.endswith((".jsonl", ".ndjson")):
        return BodyKind.JSON_LINES
    if "json" in media_type:
        return BodyKind.JSON
    is_named_a_table = media_type.endswith(_SEPARATED_TYPES) or file_name.endswith((".csv", ".tsv"))
    return _kind_of_text(content, media_type, is_named_a_table or media_type.endswith("ms-excel"))


def _kind_of_markup(tag: str, has_declaration: bool, media_type: str) -> BodyKind:
    if tag == "html":
        return BodyKind.HTML
    if tag in _FEED_ROOTS or _is_xml_type(media_type):
        return BodyKind.XML
    if has_declaration:
        return BodyKind.HTML if "html" in media_type and tag in _HTML_ROOTS else BodyKind.XML
    # A warning printed before JSON must not make it pass for a page.
    return BodyKind.JSON if "json" in media_type else BodyKind.HTML


def _kind_of_text(content: bytes, media_type: str, is_named_a_table: bool) -> BodyKind:
    if MAY_BE_JSON.match(content) and not (is_named_a_table and re.match(rb'\W*\[[^"{\d]', content)):
        return BodyKind.JSON_IF_VALID
    if _is_xml_type(media_type):
        return BodyKind.XML
    is_table = is_named_a_table or looks_separated(content[:_SNIFFED_BYTES])
    return BodyKind.SEPARATED if is_table else BodyKind.HTML


def _is_xml_type(media_type: str) -> bool:
    return media_type.endswith(("/xml", "+xml")) and "html" not in media_type
