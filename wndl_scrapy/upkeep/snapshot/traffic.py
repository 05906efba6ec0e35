"""A run's requests and their answers, as plain data."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from wndl_scrapy.engine.fetch import Failed, Fetch, Gone, Outcome, RefusalSign
from wndl_scrapy.engine.report import Report
from wndl_scrapy.heuristics.credentials import is_credential_name
from wndl_scrapy.web.page import Page

# A multipart body's boundary is a hash of its values, from which a password could be guessed.
_BOUNDARY = re.compile("----wndl[0-9a-f]{32}")
_MAY_BE_THE_RULES = (None, RefusalSign.LACKS_EXPECT, RefusalSign.UNEXPLAINED)


@dataclass(frozen=True, slots=True)
class SentRequest:
    """A request, without the headers that hold credentials."""

    # The number of the input row.
    input_index: int
    method: str
    url: str
    body: str = ""
    headers: tuple[str, ...] = ()

    @classmethod
    def of(cls, fetch: Fetch) -> SentRequest:
        request = fetch.request
        body = _BOUNDARY.sub("----wndl", request.body.decode(errors="backslashreplace"))
        headers = tuple(f"{header.name}: {header.value}" for header in fetch.private_headers)
        return cls(fetch.input_index, request.method, request.url, body, headers).without_credentials()

    def without_credentials(self) -> SentRequest:
        kept = [header for header in self.headers if not is_credential_name(header.partition(":")[0])]
        return replace(self, headers=tuple(kept))

    def __str__(self) -> str:
        return f"{self.method} {self.url}"


@dataclass(frozen=True, slots=True)
class RecordedRequest:
    """One request for a node, and what came back."""

    node: str
    sent: SentRequest
    answer: Page | Gone | Failed
    was_redirected: bool = False
    # No link led here: it was asked for again because a snapshot has it.
    is_revisit: bool = False

    @property
    def page(self) -> Page | None:
        return self.answer if isinstance(self.answer, Page) else None


@dataclass(frozen=True)
class Traffic:
    inputs: tuple[Mapping[str, str], ...]
    requests: tuple[RecordedRequest, ...]
    # The most pages that a node was allowed, or None for all.
    limit: int | None
    # For each node, how many requests were not made because of that limit.
    left_out: Mapping[str, int]
    # The inputs that hold a placeholder for their value.
    masked: frozenset[str] = frozenset()


@dataclass(frozen=True)
class RecordedRun:
    """A live run, with its secrets masked."""

    traffic: Traffic
    # Leaving requests out is no failure here.
    report: Report


def answer_of(outcome: Outcome, page: Page | None) -> Page | Gone | Failed:
    """A page is kept even if its rules failed, since another script may read it. A wall or a sign-in page is not."""
    is_no_answer = isinstance(outcome, Failed) and outcome.sign not in _MAY_BE_THE_RULES
    if page is not None and not is_no_answer:
        return page
    assert isinstance(outcome, Gone | Failed)
    return outcome
