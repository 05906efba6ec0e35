"""Keeping the first few refused pages of a failed run where the user can open them."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from scrapy.crawler import Crawler

from wndl_scrapy.crawl.job import Job
from wndl_scrapy.crawl.scrapy_internals.cookies import cookie_jar
from wndl_scrapy.engine.fetch import Fetch
from wndl_scrapy.engine.host import Observer
from wndl_scrapy.engine.report import Report
from wndl_scrapy.web.page import Page

_MOST_PAGES = 3


class RefusedPages(Observer):
    def __init__(self, crawler: Crawler, job: Job) -> None:
        self._crawler, self._job = crawler, job
        # Each page's file name and its masked body, by the address that was asked for.
        self._files: dict[str, tuple[str, bytes]] = {}

    def on_refused(self, fetch: Fetch, page: Page) -> None:
        if len(self._files) == _MOST_PAGES or not page.body.strip():
            return
        # Only runs that meet a refusal pay for this import.
        from wndl_scrapy.upkeep.snapshot.mask import Masker

        masker = Masker(self._job.plan, self._job.inputs.secrets)
        masker.see_request(fetch)
        masker.see_page(page)
        for cookie in cookie_jar(self._crawler, fetch.input_index):
            masker.see_cookies(f"{cookie.name}={cookie.value}")
        extension = "json" if page.is_json else "xml" if page.is_xml else "html"
        name = f"{len(self._files) + 1}-{re.sub(r'[^A-Za-z0-9]+', '-', fetch.hop.node.name)[:40]}.{extension}"
        self._files.setdefault(fetch.request.url, (name, masker.masked_body(page)))

    def save(self, report: Report) -> None:
        """A fallback may have made up for them, so they are written only if a request has failed."""
        if not (self._files and report.failures):
            return
        try:
            folder = Path(
                self._crawler.settings["WNDL_REFUSED_DIR"] or tempfile.mkdtemp(prefix="wndl-refused-")
            )
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name, body in self._files.values():
                (folder / name).write_bytes(body)
                report.refused_files.append(str(folder / name))
        except OSError as error:
            report.note(f"the refused pages could not be kept: {error}")
