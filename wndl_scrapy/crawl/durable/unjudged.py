"""Walls among the pages that version 1 of the journal stored. It kept no sign by which to judge a page.

The migration drops the pages that have no record. A wall can also give one, as a sign-in page's heading does for a
title. Then it gives the same record for each request, and it was redirected to or leaves the other fields null.
"""

from __future__ import annotations

from collections import Counter
from functools import cached_property

from wndl_scrapy.crawl.durable import outcomes
from wndl_scrapy.crawl.durable.journal import Journal
from wndl_scrapy.crawl.durable.revalidate import was_redirected
from wndl_scrapy.engine.fetch import Extracted, Fetch
from wndl_scrapy.engine.rows import digest


class UnjudgedPages:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def may_be_a_wall(self, fetch: Fetch, page: Extracted) -> bool:
        has_a_null = any(None in record.values for record in page.records)
        return (has_a_null or was_redirected(fetch, page)) and _content(
            fetch.input_index, page
        ) in self._repeated

    @cached_property
    def _repeated(self) -> set[bytes]:
        counts = Counter[bytes]()
        for input_index, data in self._journal.leaf_outcomes():
            if outcomes.is_unjudged(data) and isinstance(page := outcomes.load(data), Extracted):
                counts[_content(input_index, page)] += 1
        return {content for content, count in counts.items() if count > 1}


def _content(input_index: int, page: Extracted) -> bytes:
    return digest((input_index, [record.values for record in page.records]))
