"""Starting the demo when a script first asks for one of its addresses, and stopping it with the crawl."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from scrapy import Request, signals

from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.scrapy_internals.downloader import set_host_limit
from wndl_scrapy.web.address import is_demo

if TYPE_CHECKING:
    from wndl_scrapy.demo.server import DemoServer

logger = logging.getLogger("wndl.demo")

_SLOT = "wndl demo"
_CONCURRENCY = 8


class DemoMiddleware(Component):
    """It reaches the server as a proxy, so the addresses in scripts and rows do not depend on its port."""

    _server: DemoServer | None = None

    def process_request(self, request: Request) -> None:
        if is_demo(request.url):
            request.meta.update(proxy=f"http://127.0.0.1:{self._port()}", download_slot=_SLOT)
        elif request.meta.get("download_slot") == _SLOT:
            # A redirect has led out of the demo.
            del request.meta["proxy"], request.meta["download_slot"]

    def _port(self) -> int:
        if self._server is None:
            from wndl_scrapy.demo.server import DemoServer

            self._server = DemoServer()
            self._server.start()
            self.crawler.signals.connect(self._server.stop, signals.spider_closed)
            set_host_limit(self.crawler, _SLOT, delay=0, concurrency=_CONCURRENCY, overwrite=False)
            logger.info("The demo is serving on 127.0.0.1:%d", self._server.server_port)
            self.spider.run_status.note("the rows are from the demo on this computer, not from a real shop")
        return self._server.server_port
