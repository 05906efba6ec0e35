"""A web site on loopback, and the product's commands as a user runs them."""

import json
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.support.simulation import bag

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
QUICK = {"DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 8, "WNDL_RETRY_BACKOFF": 0.01}


@dataclass
class Received:
    method: str
    target: str
    headers: object
    body: bytes
    time: float = field(default_factory=time.monotonic)

    @property
    def params(self):
        return dict(parse_qsl(self.body.decode() or urlsplit(self.target).query))

    @property
    def cookies(self):
        return self.headers.get("Cookie", "")


@dataclass
class Respond:
    body: str | bytes = ""
    status: int = 200
    # A list gives a header several times, and None leaves it out.
    headers: dict = field(default_factory=dict)
    # After the body, the connection may meet a "close" or a "reset".
    ending: str | None = None


def moved(to, status=302, **headers):
    return Respond("", status, {"Location": to, **{k.replace("_", "-"): v for k, v in headers.items()}})


def with_cookie(body, cookie):
    return Respond(body, headers={"Set-Cookie": cookie})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.respond(Received(self.command, self.path, self.headers, body))
        data = response.body if isinstance(response.body, bytes) else response.body.encode()
        self.send_response(response.status)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(data)}
        for name, value in (usual | response.headers).items():
            for each in [] if value is None else value if isinstance(value, list) else [value]:
                self.send_header(name, str(each))
        self.end_headers()
        self.wfile.write(data)
        if response.ending:
            self.close_connection = True
        if response.ending == "reset":
            # A reset discards what the client has not yet read.
            time.sleep(0.2)
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()

    do_POST = do_PUT = do_GET

    def log_message(self, *args):
        pass


class Site(ThreadingHTTPServer):
    """`pages` maps a path, with or without its query, to a text, JSON, a status, a Respond or a function."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.pages, self.log = {}, []
        # A page that waits for this hangs until the test is over.
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def respond(self, received):
        path = urlsplit(received.target).path
        if path not in ("/robots.txt", "/favicon.ico"):
            self.log.append(received)
        page = self.pages.get(received.target, self.pages.get(path, 404))
        page = page(received) if callable(page) else page
        if isinstance(page, dict | list):
            return Respond(json.dumps(page), headers={"Content-Type": "application/json"})
        return (
            page
            if isinstance(page, Respond)
            else Respond("", page)
            if isinstance(page, int)
            else Respond(page)
        )

    @property
    def targets(self):
        return [received.target for received in self.log]

    def handle_error(self, *args):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(*args)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


@dataclass
class Done:
    status: int
    out: str
    err: str
    feed: Path | None = None

    @property
    def rows(self):
        text = self.out if self.feed is None else self.feed.read_text("utf-8") if self.feed.exists() else ""
        return [json.loads(line) for line in text.split("\n") if line]

    def gives(self, rows, status=0):
        assert self.status == status, self.err
        assert bag(self.rows) == bag(rows)

    def says(self, status, *phrases):
        assert self.status == status, self.err
        assert "Traceback" not in self.err, self.err
        for phrase in phrases:
            assert phrase in self.err


def spawn(program, *arguments, cwd=ROOT, env=None):
    return subprocess.Popen(
        [BIN / program, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def finish(process, feed=None):
    try:
        out, err = process.communicate(timeout=240)
    finally:
        process.kill()
    return Done(process.returncode, out, err, feed)


def run(program, *arguments, **options):
    return finish(spawn(program, *arguments, **options))


def wait_until(condition, seconds=120, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result
