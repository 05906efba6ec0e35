"""Feeds that are always valid, and in which a page's text stays text."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import IO, Any, Self
from xml.etree import ElementTree

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exporters import (
    BaseItemExporter,
    CsvItemExporter,
    JsonItemExporter,
    JsonLinesItemExporter,
    XmlItemExporter,
)
from scrapy.utils.serialize import ScrapyJSONEncoder

from wndl_scrapy.crawl.component import spider_of
from wndl_scrapy.language.write import legal_xml
from wndl_scrapy.web.json_text import dump_json
from wndl_scrapy.web.spreadsheet import looks_like_formula

# Turns a date, a set or an item that a pipeline has put in a row into what JSON can hold.
json_default = ScrapyJSONEncoder().default


class RowExporter(BaseItemExporter):
    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        if type(item) is dict and self.fields_to_export is None:
            # It has no serialisers and no missing fields, and looking for them takes most of the time.
            return item.items()
        return super().get_serialized_fields(item, default_value, include_empty)


class _JsonEncoding(RowExporter):
    """Scrapy's encoder would round a number of many digits, and begin each row with a byte order mark."""

    encoder: Any

    def __init__(self, file: Any, **options: Any) -> None:
        encoding = options.get("encoding")
        if encoding and "".encode(encoding):
            file, options["encoding"] = _Recoded(file, encoding), "utf-8"
        super().__init__(file, **options)  # type: ignore[call-arg]
        self.encoder = SimpleNamespace(encode=partial(dump_json, **{"default": json_default, **self._kwargs}))


class _Recoded:
    """Takes UTF-8, and writes an encoding that has a byte order mark. JSON's readers refuse UTF-8's own."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        is_utf_8 = codecs.lookup(encoding).name == "utf-8-sig"
        self._writer = codecs.getwriter("utf-8" if is_utf_8 else encoding)(file)

    def write(self, data: bytes) -> None:
        self._writer.write(data.decode())


class JsonExporter(_JsonEncoding, JsonItemExporter):
    pass


class JsonLinesExporter(_JsonEncoding, JsonLinesItemExporter):
    pass


class CsvExporter(RowExporter, CsvItemExporter):
    """The header is the first item's fields, so a pipeline may add some; with no item it is the script's columns."""

    columns: tuple[str, ...] = ()
    _header: list[str] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        exporter = cls(*args, **kwargs)
        exporter.columns = spider_of(crawler).columns
        return exporter

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        return field["serializer"](value) if "serializer" in field else value

    def export_item(self, item: Any) -> None:
        cells = dict(self.get_serialized_fields(item, include_empty=True))
        header = self._header or self._write_header(list(cells))
        self.csv_writer.writerow([_cell(cells.pop(name, None)) for name in header])
        if cells:
            raise ValueError(f"the CSV has no column for {', '.join(cells)}; give every item the same fields")

    def finish_exporting(self) -> None:
        if self._header is None:
            fields = self.fields_to_export or self.columns
            self._write_header(list(fields.values() if isinstance(fields, Mapping) else fields))
        super().finish_exporting()

    def _write_header(self, header: list[str]) -> list[str]:
        self._header = header
        if self.include_headers_line and header:
            self.csv_writer.writerow(map(_cell, header))
        return header


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict | bool):
        return dump_json(value, default=json_default)
    if isinstance(value, str) and looks_like_formula(value):
        return f"'{value}"
    return value


class XmlExporter(XmlItemExporter):
    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Any:
        return _legal(dict(super().get_serialized_fields(item, default_value, include_empty))).items()


def _legal(value: Any) -> Any:
    """The value with only legal XML names and characters in it."""
    if isinstance(value, Mapping):
        return _legal_members(value)
    if ItemAdapter.is_item(value):
        return _legal_members(ItemAdapter(value))
    if isinstance(value, list | tuple | set):
        return [_legal(member) for member in value]
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else legal_xml(str(value))


def _legal_members(fields: Mapping[Any, Any]) -> dict[str, Any]:
    legal: dict[str, Any] = {}
    for key, member in fields.items():
        name = xml_name(str(key))
        # Two keys may have one legal name, and a key that was legal already keeps its own.
        while name in legal or (name != key and name in fields):
            name += "_"
        legal[name] = _legal(member)
    return legal


@lru_cache(maxsize=1024)
def xml_name(heading: str) -> str:
    """`Book Title` becomes `Book_Title`, and `2024` becomes `_2024`."""
    name = "".join(character if _is_name(f"a{character}b") else "_" for character in heading)
    return name if _is_name(name) else f"_{name}"


def _is_name(text: str) -> bool:
    # Expat allows the fewest characters, so a name that it reads is read everywhere.
    try:
        return ElementTree.fromstring(f"<{text}/>").tag == text
    except (ElementTree.ParseError, UnicodeError):
        return False
