"""Carrying an input row's cookies from Scrapy's jar into the browser, and back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from http.cookiejar import Cookie
from typing import Any

from scrapy.http.cookies import CookieJar

BrowserCookie = Mapping[str, Any]

# The last second of the year 9999. Playwright refuses a later one.
_LAST_SECOND = 253402300799


def for_browser(jar: CookieJar) -> list[BrowserCookie]:
    return [_browser_cookie(cookie) for cookie in jar if not cookie.is_expired()]


def copy_changes(jar: CookieJar, before: Iterable[BrowserCookie], after: Iterable[BrowserCookie]) -> None:
    """Only what the page changed is written, as the row's other requests may have changed the rest."""
    old, new = ({_key(cookie): cookie for cookie in cookies} for cookies in (before, after))
    for key in old.keys() - new.keys():
        with suppress(KeyError):
            jar.clear(*key)
    for key, cookie in new.items():
        if cookie != old.get(key):
            jar.set_cookie(_jar_cookie(cookie))


def _browser_cookie(cookie: Cookie) -> BrowserCookie:
    # Python's jar files a host with no dot under host.local.
    is_local = cookie.domain.endswith(".local") and cookie.domain.count(".") == 1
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
    domain = cookie["domain"]
    return domain if "." in domain else f"{domain}.local", cookie["path"], cookie["name"] or cookie["value"]


def _jar_cookie(cookie: BrowserCookie) -> Cookie:
    domain, path, name = _key(cookie)
    return Cookie(
        version=0,
        name=name,
        value=cookie["value"] if cookie["name"] else None,
        port=None,
        port_specified=False,
        domain=domain,
        domain_specified=domain.startswith("."),
        domain_initial_dot=domain.startswith("."),
        path=path,
        path_specified=True,
        secure=cookie["secure"],
        expires=int(cookie["expires"]) if cookie["expires"] > 0 else None,
        discard=False,
        comment=None,
        comment_url=None,
        rest={"SameSite": cookie.get("sameSite", ""), **({"HttpOnly": ""} if cookie["httpOnly"] else {})},
    )
