"""The two ways to write examples down: a JSON file, and the words of a command."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wndl_scrapy.errors import InputError
from wndl_scrapy.learn.verify import quoted

_SHAPE = '[{"page": "list.html", "records": [{"title": "…"}]}]'


class LabelledPage(NamedTuple):
    """A page that is not loaded yet, and some of its records."""

    page: str
    records: list[dict[str, str | None]]


def read_examples(data: bytes, name: str) -> list[LabelledPage]:
    """`name` is the file's, for messages. Raises InputError."""
    try:
        # A number stays as it is written: 1.50 is not 1.5 on a page.
        entries = json.loads(data, parse_int=str, parse_float=str, object_pairs_hook=_without_repeats)
        if not isinstance(entries, list):
            raise InputError(f"it is not a list of pages; write {_SHAPE}")
        return [_entry(entry, number) for number, entry in enumerate(entries, 1)]
    except json.JSONDecodeError as error:
        remedy = (
            "to learn from a page, add name=value" if error.doc.lstrip()[:1] == "<" else f"write {_SHAPE}"
        )
        raise InputError(f"{name}:{error.lineno}: the file is not JSON ({error.msg}); {remedy}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name}: the file is not Unicode text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{name}: the file nests too deep; write {_SHAPE}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"{quoted(key)} stands twice in one {{…}}; give each record braces of its own")
    return dict(pairs)


def _entry(entry: object, number: int) -> LabelledPage:
    if not isinstance(entry, dict):
        raise InputError(f"entry {number} is not an object; write {_SHAPE}")
    if unknown := sorted(entry.keys() - {"page", "records"}):
        raise InputError(f'entry {number} has {quoted(unknown[0])}; it takes only "page" and "records"')
    page, records = entry.get("page"), entry.get("records")
    if not isinstance(page, str) or not page.strip() or not page.isprintable():
        raise InputError(f'entry {number} names no page; add "page": with a file or a web address')
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f'{page} has no list of records; write "records": [{{"title": "…"}}]')
    _check_values(page, records)
    return LabelledPage(page, records)


def _check_values(page: str, records: list[dict[str, Any]]) -> None:
    for count, record in enumerate(records, 1):
        for field, value in record.items():
            if not isinstance(value, str | None):
                what = f"{page}: record {count}: {quoted(field)} is not text"
                raise InputError(f"{what}; give it in quotes as the page shows it, or null")


def read_words(words: Sequence[str], is_page: Callable[[str], bool]) -> list[LabelledPage]:
    """Each page is followed by its `name=value`s. A name that comes again begins the next record."""
    pages: list[LabelledPage] = []
    for word in words:
        if is_page(word):
            pages.append(LabelledPage(word, []))
        elif "=" in word:
            if not pages:
                raise InputError(f"{quoted(word)} comes before any page; name the page first")
            _add_value(pages[-1].records, word)
        elif pages and pages[-1].records:
            raise InputError(
                f"{quoted(word)} is neither a page nor name=value; put a value with spaces in quotes"
            )
        else:
            # Loading it will say that there is no such page.
            pages.append(LabelledPage(word, []))
    return pages


def _add_value(records: list[dict[str, str | None]], word: str) -> None:
    name, _, value = word.partition("=")
    if not records or name in records[-1]:
        records.append({})
    records[-1][name] = value or None


def merged(pages: Sequence[LabelledPage]) -> list[LabelledPage]:
    """A page that is named twice is one page with the records of both."""
    by_page: dict[str, LabelledPage] = {}
    for page, records in pages:
        by_page.setdefault(page, LabelledPage(page, [])).records.extend(records)
    return list(by_page.values())
