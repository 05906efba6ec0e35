"""Reading the response headers that have a syntax of their own. Each character of a header is one byte."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote_to_bytes

_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_LINK = re.compile(rf"<([^<>]*+)>((?:{_QUOTED}|[^,\"])*+)")
_MEMBER = re.compile(rf"(?:{_QUOTED}|[^,\"])++")
_PARAMETER = re.compile(rf";\s*+([^\s;=]++)\s*+(?:=\s*+({_QUOTED}|[^;]*+))?")
_MEDIA_TYPE = re.compile(r"[\w!#$%&'*+.^`|~-]+/[\w!#$%&'*+.^`|~-]+")
_COMMA_BEFORE_CHARSET = re.compile(r",(?=\s*charset=)", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(.)")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def links(header: str, relation: str) -> list[str]:
    """The addresses, not yet resolved, that a Link header gives with this relation (RFC 8288)."""
    found = []
    for target, text in _LINK.findall(header):
        parameters = _parameters(text)
        # With an anchor, the link leads from some other resource.
        if relation.lower() in parameters.get("rel", "").lower().split() and not parameters.get("anchor"):
            found.append(header_address(target.strip()))
    return found


def header_address(text: str) -> str:
    """An address in a header, with the bytes beyond ASCII escaped as they came, as a browser escapes them."""
    return _NOT_ASCII.sub(lambda run: quote(_as_bytes(run[0])), text)


def content_type(header: str) -> str:
    """Of several Content-Type values, the last valid one counts, as the Fetch standard has it."""
    chosen, chosen_type, charset = header, "", None
    for media_type, value in _media_types(header):
        own_charset = _parameters(value).get("charset")
        if media_type != chosen_type or own_charset:
            charset = own_charset
        chosen_type = media_type
        chosen = f"{value}; charset={charset}" if charset and not own_charset else value
    return chosen


def attachment_name(disposition: str) -> str | None:
    """The file name in a Content-Disposition header (RFC 6266), as the site wrote it."""
    parameters = _parameters(f";{disposition}")
    charset, _, rest = parameters.get("filename*", "").partition("'")
    if escaped := rest.partition("'")[2]:
        encoding = "latin-1" if charset.lower() == "iso-8859-1" else "utf-8"
        return unquote_to_bytes(_as_bytes(escaped)).decode(encoding, "replace")
    name = unquote_to_bytes(_as_bytes(parameters.get("filename", "")))
    try:
        return name.decode() or None
    except UnicodeDecodeError:
        return name.decode("latin-1")


def _media_types(header: str) -> Iterator[tuple[str, str]]:
    # Some servers write a comma before the charset.
    for value in _MEMBER.findall(_COMMA_BEFORE_CHARSET.sub(";", header)):
        media_type = value.partition(";")[0].strip().lower()
        if _MEDIA_TYPE.fullmatch(media_type) and media_type != "*/*":
            yield media_type, value.strip()


def _parameters(text: str) -> dict[str, str]:
    """Where a name comes twice, the first counts."""
    found: dict[str, str] = {}
    for name, value in _PARAMETER.findall(text):
        if value.startswith('"'):
            value = _ESCAPE.sub(r"\1", value[1:].removesuffix('"'))
        # Single quotes are not the standard's, but servers write them.
        found.setdefault(name.lower(), value.strip().strip("'"))
    return found


def _as_bytes(text: str) -> bytes:
    # A browser's recording has already decoded the header.
    return text.encode("latin-1") if max(text, default="") <= "\xff" else text.encode(errors="replace")
