"""Request fingerprints, which Scrapy's HTTP cache files pages under."""

from __future__ import annotations

from scrapy import Request
from scrapy.utils.request import fingerprint

from wndl_scrapy.crawl.component import Component
from wndl_scrapy.engine.rows import digest


class Fingerprinter(Component):
    """One address can be another page with another input row's cookies, after a login or after a redirect."""

    def fingerprint(self, request: Request) -> bytes:
        fetch = self.spider.fetch_of(request)
        if fetch is None:
            return fingerprint(request)
        inputs = [fetch.values.get(variable.name) for variable in self.spider.job.plan.inputs]
        route = (fetch.hop.step, fetch.request, len(request.meta.get("redirect_urls", ())))
        return digest((fingerprint(request), inputs, route))
