"""Feeds that are always valid, and in which a page's text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Self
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

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9][0-9,]*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_JSON = ScrapyJSONEncoder(ensure_ascii=False)


class _Exporter(BaseItemExporter):
    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        if type(item) is dict and self.fields_to_export is None:
            # It has no serialisers and no missing fields, and looking for them takes most of the time.
            return item.items()
        return super().get_serialized_fields(item, default_value, include_empty)


class JsonExporter(_Exporter, JsonItemExporter):
    pass


class JsonLinesExporter(_Exporter, JsonLinesItemExporter):
    pass


class CsvExporter(_Exporter, CsvItemExporter):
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
        return _JSON.encode(value)
    if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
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
