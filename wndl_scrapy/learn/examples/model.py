"""What a learner is given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

from wndl_scrapy.web.page import Page


@dataclass(frozen=True, slots=True)
class Example:
    """Some of a page's records, with values as a reader sees them. The rest of the page is unlabelled."""

    # The page as the user named it.
    name: str
    page: Page
    records: tuple[Mapping[str, str | None], ...]


def all_records(examples: Iterable[Example]) -> list[Mapping[str, str | None]]:
    return list(chain.from_iterable(example.records for example in examples))


def field_names(examples: Iterable[Example]) -> list[str]:
    """In the order in which the examples first give them."""
    return list(dict.fromkeys(chain.from_iterable(all_records(examples))))
