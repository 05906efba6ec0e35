"""Resuming a job. The engine always starts from the beginning, and the journal answers what it can.

So a resumed run gives every row again, by the same steps as an undisturbed one.
"""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass, field
from http.cookiejar import Cookie
from typing import Any

from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http.cookies import CookieJar

from wndl_scrapy.crawl.durable import outcomes
from wndl_scrapy.crawl.durable.journal import Journal
from wndl_scrapy.crawl.verdict import Verdict
from wndl_scrapy.engine.fetch import Failed, Fetch, Gone, Outcome, Read
from wndl_scrapy.engine.plan import Plan, hops
from wndl_scrapy.web.page import Page

_COOKIE = (
    *(
        "version",
        "name",
        "value",
        "port",
        "port_specified",
        "domain",
        "domain_specified",
        "domain_initial_dot",
    ),
    *("path", "path_specified", "secure", "expires", "discard", "comment", "comment_url", "_rest", "rfc2109"),
)
_REFUSALS = ("HTTP 401", "HTTP 403")


@dataclass(slots=True)
class _Progress:
    """Of one input row."""

    fetches: int = 0
    has_failed: bool = False
    # A stateful row that an earlier run finished.
    is_whole: bool = False
    cookies: list[list[Any]] = field(default_factory=list)
    has_old_cookies: bool = False
    # The nodes at which this run met what looks like a login page, and those at which it got records.
    walled: set[str] = field(default_factory=set)
    fruitful: set[str] = field(default_factory=set)


class Resume:
    def __init__(self, journal: Journal, plan: Plan, crawler: Crawler, verdict: Verdict) -> None:
        self._journal, self._crawler, self._verdict = journal, crawler, verdict
        # A server's cursor cannot be put back, so such an input row is replayed whole or not at all.
        self._is_stateful = any(hop.is_stateful for hop in hops(plan.steps))
        self._progress: dict[int, _Progress] = {}
        self._recalled = self._fetched = 0

    def recall(self, fetch: Fetch) -> Outcome | None:
        """Must be asked of every fetch, in the engine's order."""
        progress = self._progress.get(fetch.jar) or self._begin(fetch.jar)
        progress.fetches += 1
        stored = None if self._journal.is_new else self._journal.outcome(fetch.jar, self._key(fetch))
        if stored is not None:
            self._recalled += 1
            return outcomes.load(stored)
        if progress.is_whole:
            return Failed("the job folder lacks this page of a stateful visit; run the same command again")
        self._fetched += 1
        return None

    def see(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> None:
        """A session may expire between runs, and its login page would then pass for the end of a list."""
        progress = self._progress[fetch.jar]
        if not progress.has_old_cookies:
            return
        if isinstance(outcome, Read) and (outcome.records or outcome.says_empty):
            progress.fruitful.add(fetch.hop.node.name)
        elif was_redirected or b"password" in page.body.lower():
            progress.walled.add(fetch.hop.node.name)

    def record(self, fetch: Fetch, outcome: Outcome) -> None:
        progress = self._progress[fetch.jar]
        if isinstance(outcome, Failed) or (isinstance(outcome, Gone) and not fetch.hop.is_a_link):
            progress.has_failed = True
            if progress.has_old_cookies and isinstance(outcome, Failed) and outcome.reason in _REFUSALS:
                self._verdict.note("if the job's saved session has expired, give the job a new JOBDIR")
            return
        if fetch.hop.node.name in progress.walled - progress.fruitful:
            # Were the run killed now, the next would replay this page and suspect nothing.
            return
        cookies = [[getattr(cookie, name) for name in _COOKIE] for cookie in self._jar(fetch.jar)]
        changed, progress.cookies = cookies if cookies != progress.cookies else None, cookies
        is_sound = (
            isinstance(outcome, Read) and (outcome.records or outcome.says_empty) and not outcome.misreads
        )
        self._journal.record(fetch.jar, self._key(fetch), outcomes.dump(outcome), not is_sound, changed)

    def release(self, jar: int) -> None:
        progress = self._progress.pop(jar, _Progress())
        if nodes := ", ".join(sorted(progress.walled - progress.fruitful)):
            self._journal.forget_jar(jar)
            self._verdict.fail(
                f"the job's saved session seems to have expired, as node {nodes} gave no record after resuming; "
                "run the same command again, and it starts from the entrance"
            )
        elif self._is_stateful and progress.has_failed:
            self._journal.forget_jar(jar)
        elif self._is_stateful:
            self._journal.mark_whole(jar)

    def conclude(self) -> None:
        report = self._verdict.report
        if self._recalled:
            self._verdict.note(
                f"pages from the job folder: {self._recalled:,}; fetched now: {self._fetched:,}"
            )
        if self._recalled and not (self._fetched or report.status):
            self._verdict.note("the job had already finished; to fetch the site afresh, give a new JOBDIR")
        try:
            if report.drift:
                # It is a verdict on a node's pages together, and each of them may look sound.
                self._journal.forget_all()
            elif report.mismatches:
                # The site may have been unwell, so the next run asks again for the pages that did not fit.
                self._journal.forget_doubtful()
        except sqlite3.Error as error:
            self._verdict.fail(f"the job folder cannot be written: {error}")
        self._journal.close()

    def _begin(self, jar: int) -> _Progress:
        progress = self._progress[jar] = _Progress()
        if self._journal.is_new:
            return progress
        if self._is_stateful:
            progress.is_whole = self._journal.is_whole(jar)
            if not progress.is_whole:
                self._journal.forget_jar(jar)
        elif cookies := self._journal.cookies(jar):
            progress.cookies, progress.has_old_cookies = cookies, True
            for cookie in cookies:
                self._jar(jar).set_cookie(Cookie(*cookie))
        return progress

    def _jar(self, jar: int) -> CookieJar:
        cookies = self._crawler.get_downloader_middleware(CookiesMiddleware)
        return cookies.jars[jar] if cookies else CookieJar()

    def _key(self, fetch: Fetch) -> bytes:
        method, url, body, content_type = fetch.request
        turn = self._progress[fetch.jar].fetches if self._is_stateful else 0
        request = [method, url, body.hex(), content_type, fetch.private_headers]
        return self._journal.seal.digest([fetch.hop.step, fetch.hop.node.name, turn, *request])
