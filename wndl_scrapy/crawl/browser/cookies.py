"""Carrying an input row's cookies from Scrapy's jar into the browser, and back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from http.cookiejar import Cookie
from typing import Any

from scrapy.http.cookies import CookieJar

from wndl_scrapy.crawl.cookie_jar import host_domain, make_cookie

BrowserCookie = Mapping[str, Any]

# The last second of the year 9999. Playwright refuses a later one.
_LAST_SECOND = 253402300799


def for_browser(jar: CookieJar, host: str) -> list[BrowserCookie]:
    """The cookies for a page on this host."""
    return [_browser_cookie(cookie, host) for cookie in jar if not cookie.is_expired()]


def copy_changes(jar: CookieJar, before: Iterable[BrowserCookie], after: Iterable[BrowserCookie]) -> None:
    """Only what the page changed is written, as the row's other requests may have changed the rest."""
    old, new = ({_key(cookie): cookie for cookie in cookies} for cookies in (before, after))
    for key in old.keys() - new.keys():
        with suppress(KeyError):
            jar.clear(*key)
    for key, cookie in new.items():
        if cookie != old.get(key):
            jar.set_cookie(_jar_cookie(cookie))


def _browser_cookie(cookie: Cookie, host: str) -> BrowserCookie:
    # Python's jar files a host with no dot under host.local.
    is_local = cookie.domain.endswith(".local") and cookie.domain.count(".") == 1 and cookie.domain != host
    domain = cookie.domain.removesuffix(".local") if is_local else cookie.domain
    attributes = {name.lower(): value for name, value in vars(cookie)["_rest"].items()}
    same_site = (attributes.get("samesite") or "").capitalize()
    converted = {
        "name": cookie.name if cookie.value is not None else "",
        "value": cookie.value if cookie.value is not None else cookie.name,
        "domain": domain,
        "path": cookie.path,
        "expires": min(cookie.expires or -1, _LAST_SECOND),
        "secure": cookie.secure,
        "httpOnly": "httponly" in attributes,
    }
    if _is_valid_same_site(same_site, cookie.secure):
        converted["sameSite"] = same_site
    return converted


def _is_valid_same_site(value: str, is_secure: bool) -> bool:
    return value in ("Strict", "Lax") or (value == "None" and is_secure)


def _key(cookie: BrowserCookie) -> tuple[str, str, str]:
    return host_domain(cookie["domain"]), cookie["path"], cookie["name"] or cookie["value"]


def _jar_cookie(cookie: BrowserCookie) -> Cookie:
    return make_cookie(
        cookie["name"],
        cookie["value"],
        host_domain(cookie["domain"]),
        cookie["path"],
        secure=cookie["secure"],
        expires=int(cookie["expires"]) if cookie["expires"] > 0 else None,
        rest={"samesite": cookie.get("sameSite", ""), **({"httponly": ""} if cookie["httpOnly"] else {})},
    )
