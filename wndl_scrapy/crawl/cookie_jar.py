"""A cookie jar that keeps and sends what a browser does (RFC 6265).

Python's follows older standards: it sends a host's cookies to its subdomains, and loses or alters odd ones.
The cookies are still Python's objects, which Scrapy and job folders hold.
"""

from __future__ import annotations

import ipaddress
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from http.cookiejar import Cookie
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached

from wndl_scrapy.crawl.scrapy_internals.cookies import cookies_of_domain

# As in browsers, the oldest cookie of a domain gives way past this number.
_MOST_PER_DOMAIN = 180
_SPACE = " \t"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_MAX_AGE = re.compile(r"-?[0-9]{1,100}")
_DATE_TOKEN = re.compile(r"[0-9A-Za-z:\x7f-\U0010ffff]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A token is the first of these that it can be, and that the date still lacks.
_DATE_PARTS = {
    "time": re.compile(r"[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(?![0-9])"),
    "day": re.compile(r"[0-9]{1,2}(?![0-9])"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"[0-9]{2,4}(?![0-9])"),
}


class StandardCookieJar(CookieJar):
    def make_cookies(self, response: Response, request: Request) -> list[Cookie]:
        headers = response.headers.getlist("Set-Cookie")
        if not headers:
            return []
        # An expiry is a time on the server's clock, which may be wrong.
        server_time = _parse_date(_text(response.headers.get("Date") or b""))
        skew = int(time.time()) - server_time if server_time else 0
        cookies = (_parse_cookie(_text(header), response.url, skew) for header in headers)
        return [cookie for cookie in cookies if cookie]

    def set_cookie_if_ok(self, cookie: Cookie, request: Request) -> None:
        self.set_cookie(cookie)
        kept = cookies_of_domain(self, cookie.domain)
        if cookie.is_expired():
            self.clear(cookie.domain, cookie.path, cookie.name)
        elif len(kept) > _MOST_PER_DOMAIN:
            self.clear(kept[0].domain, kept[0].path, kept[0].name)

    def add_cookie_header(self, request: Request) -> None:
        url = urlparse_cached(request)
        cookies = [
            cookie
            for domain in _domains(url.hostname or "")
            for cookie in cookies_of_domain(self, domain)
            if _is_due(cookie, url.scheme, url.path or "/")
        ]
        if cookies:
            cookies.sort(key=lambda cookie: -len(cookie.path))
            request.headers["Cookie"] = "; ".join(map(_pair, cookies)).encode(errors="surrogateescape")


def host_domain(host: str) -> str:
    """The domain that a host's own cookies are filed under. Python adds `.local` to a name with no dot."""
    return host if "." in host or ":" in host else f"{host}.local"


def make_cookie(
    name: str, value: str, domain: str, path: str, *, secure: bool, expires: int | None, rest: dict[str, str]
) -> Cookie:
    """A domain that begins with a dot includes its subdomains. The name may be empty."""
    has_subdomains = domain.startswith(".")
    return Cookie(
        version=0,
        name=name or value,
        value=value if name else None,
        port=None,
        port_specified=False,
        domain=domain,
        domain_specified=has_subdomains,
        domain_initial_dot=has_subdomains,
        path=path,
        path_specified=True,
        secure=secure,
        expires=expires,
        discard=False,
        comment=None,
        comment_url=None,
        rest=rest,
    )


def _text(header: bytes) -> str:
    """Bytes that are not UTF-8 go back as they came."""
    return header.decode(errors="surrogateescape")


def _parse_cookie(header: str, url: str, skew: int) -> Cookie | None:
    pair, *parts = header.split(";")
    name, value = _split(pair) if "=" in pair else ("", pair.strip(_SPACE))
    attributes = {key.lower(): text for key, text in map(_split, parts)}
    address = urlsplit(url)
    domain = _domain(attributes.get("domain", ""), address.hostname or "")
    if domain is None or not (name or value) or _CONTROL_CHARACTER.search(pair):
        return None
    path = _path(attributes.get("path", ""), address.path)
    rest = {key: attributes[key] for key in attributes.keys() & {"samesite", "httponly"}}
    expires = _expiry(attributes, skew)
    return make_cookie(name, value, domain, path, secure="secure" in attributes, expires=expires, rest=rest)


def _split(pair: str) -> tuple[str, str]:
    name, _, value = pair.partition("=")
    return name.strip(_SPACE), value.strip(_SPACE)


def _domain(attribute: str, host: str) -> str | None:
    """None if the host may not set a cookie for that domain. Scrapy refuses public suffixes."""
    domain = attribute.removeprefix(".").lower()
    if not domain:
        return host_domain(host)
    if "." not in domain or _is_ip_address(host):
        return host_domain(host) if domain == host else None
    return f".{domain}" if f".{host}".endswith(f".{domain}") else None


def _path(attribute: str, request_path: str) -> str:
    return attribute if attribute.startswith("/") else request_path.rpartition("/")[0] or "/"


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _expiry(attributes: dict[str, str], skew: int) -> int | None:
    if _MAX_AGE.fullmatch(age := attributes.get("max-age", "")):
        return int(time.time()) + int(age)
    date = _parse_date(attributes.get("expires", ""))
    return None if date is None else date + skew


def _parse_date(text: str) -> int | None:
    found: dict[str, str] = {}
    for token in _DATE_TOKEN.findall(text.lower()):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match[0]
                break
    with suppress(KeyError, ValueError):
        year = int(found["year"])
        year += 2000 if year < 70 else 1900 if year < 100 else 0
        hour, minute, second = map(int, found["time"].split(":"))
        month, day = _MONTHS.index(found["month"]) + 1, int(found["day"])
        return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
    return None


def _domains(host: str) -> Iterator[str]:
    """Those whose cookies go to this host."""
    yield host_domain(host)
    while "." in host:
        yield f".{host}"
        host = host.partition(".")[2]


def _is_due(cookie: Cookie, scheme: str, path: str) -> bool:
    is_within_path = path == cookie.path or path.startswith(f"{cookie.path.removesuffix('/')}/")
    return is_within_path and not cookie.is_expired() and (scheme == "https" or not cookie.secure)


def _pair(cookie: Cookie) -> str:
    return cookie.name if cookie.value is None else f"{cookie.name}={cookie.value}"
