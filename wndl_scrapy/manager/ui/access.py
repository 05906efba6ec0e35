"""Who may use the page and the API: the holder of the token, and no other site's page."""

from __future__ import annotations

import hmac
import os
import secrets
import time
from pathlib import Path

from aiohttp import web

from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.storage.atomic import replacing

TOKEN_VARIABLE = "WNDL_TOKEN"
TOKEN_FILE = "token"
# A page elsewhere can send this header only with a permission that is never given.
ACTION_HEADER = "X-WNDL-Action"
_SHORTEST_TOKEN = 16
_COOKIE_SECONDS = 30 * 86400

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def load_token(data: Path) -> str:
    """From the environment, else from a file that is made on first use. Raises InputError."""
    file, token = data / TOKEN_FILE, os.environ.get(TOKEN_VARIABLE)
    if token is None and not file.exists():
        with replacing(file, mode=0o600) as draft:
            draft.write(f"{secrets.token_urlsafe()}\n".encode())
    where = file if token is None else TOKEN_VARIABLE
    token = (file.read_text("utf-8-sig", "replace") if token is None else token).strip()
    if len(token) < _SHORTEST_TOKEN or not token.isascii():
        raise InputError(f"{where}: the token is too weak; use {_SHORTEST_TOKEN} or more ASCII characters")
    return token


class PageGuard:
    def __init__(self, token: str, database: Database) -> None:
        self._token, self._database = token, database
        # Browsers send a cookie to every port of a host, so it is not the token, and each manager names its own.
        self._cookie = f"wndl-{self._derive('name')[:8]}"

    def _derive(self, purpose: str) -> str:
        return hmac.new(self._token.encode(), purpose.encode(errors="replace"), "sha256").hexdigest()

    def has_token(self, request: web.Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and _same(given.strip(), self._token)

    def may_read(self, request: web.Request) -> bool:
        query = "SELECT 1 FROM sessions WHERE digest = ? AND expires > ?"
        return self.has_token(request) or bool(
            self._database.value(query, self._session(request), time.time())
        )

    def _session(self, request: web.Request) -> str:
        """The database has only this digest, which another token would not give."""
        return self._derive(f"session {request.cookies.get(self._cookie, '')}")

    def may_act(self, request: web.Request) -> bool:
        is_ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        return self.has_token(request) or (
            self.may_read(request) and is_ours and ACTION_HEADER in request.headers
        )

    def sign_in(self, request: web.Request, response: web.Response) -> None:
        is_secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
        session, now = secrets.token_urlsafe(), time.time()
        with self._database.writing() as sql:
            sql.execute("DELETE FROM sessions WHERE digest = ? OR expires < ?", (self._session(request), now))
            sql.execute(
                "INSERT INTO sessions VALUES (?, ?)",
                (self._derive(f"session {session}"), now + _COOKIE_SECONDS),
            )
        response.set_cookie(
            self._cookie,
            session,
            max_age=_COOKIE_SECONDS,
            httponly=True,
            samesite="Lax",
            secure=is_secure,
        )

    def sign_out(self, request: web.Request, response: web.Response) -> None:
        self._database.change("DELETE FROM sessions WHERE digest = ?", self._session(request))
        response.del_cookie(self._cookie)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
