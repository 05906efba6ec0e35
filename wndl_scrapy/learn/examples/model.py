"""What a learner is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from wndl_scrapy.errors import LearnError as LearnError
from wndl_scrapy.web.page import Page


@dataclass(frozen=True, slots=True)
class Example:
    """Some of a page's records, with values as a reader sees them. The rest of the page is unlabelled."""

    # The page as the user named it.
    name: str
    page: Page
    records: tuple[Mapping[str, str | None], ...]
