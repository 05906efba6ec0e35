"""The HTTP server of the demo sites. It tells them apart by host, and is also its own proxy."""

from __future__ import annotations

import sys
import threading
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from wndl_scrapy.demo.api import API
from wndl_scrapy.demo.app import APP
from wndl_scrapy.demo.bookshop import BOOKSHOP
from wndl_scrapy.demo.exchange import DemoRequest, Site, page
from wndl_scrapy.demo.library import LIBRARY
from wndl_scrapy.demo.outlet import OUTLET

SITES: dict[str, Site] = {
    "books.demo.localhost": BOOKSHOP,
    "outlet.demo.localhost": OUTLET,
    "app.demo.localhost": APP,
    "api.demo.localhost": API,
    "library.demo.localhost": LIBRARY,
}
_LARGEST_FORM_BYTES = 1 << 16


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        form = self.rfile.read(min(int(self.headers.get("Content-Length") or 0), _LARGEST_FORM_BYTES))
        request = DemoRequest(
            self.command,
            dict(parse_qsl(f"{address.query}&{form.decode('latin-1')}")),
            {name: cookie.value for name, cookie in SimpleCookie(self.headers.get("Cookie", "")).items()},
            {name.lower(): value for name, value in self.headers.items()},
            form,
        )
        serve = SITES.get(self.headers.get("Host", "").partition(":")[0], BOOKSHOP).get(address.path)
        answer = serve(request) if serve else page("Demo", "No such page", "", 404)
        body = answer.body.encode()
        self.send_response(answer.status)
        for name, value in {
            "Content-Type": answer.content_type,
            "Content-Length": len(body),
            **answer.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        """The crawl has a log of its own."""


class DemoServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: tuple[str, int]) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)  # type: ignore[arg-type]
