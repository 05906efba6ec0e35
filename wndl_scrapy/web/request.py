"""Turning a link or a form, and a script's parameters, into the request that a browser would send."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote_plus, unquote_to_bytes

from wndl_scrapy.web.address import is_web, resolve, without_fragment
from wndl_scrapy.web.charset import encode
from wndl_scrapy.web.form import Control, ControlKind, Form

Pairs = Sequence[tuple[str, str]]

_URLENCODED = "application/x-www-form-urlencoded"
_NEWLINE = re.compile(r"\r\n?|\n")


class Link(NamedTuple):
    """An address as its page wrote it, with what resolving it needs."""

    href: str
    base: str | None
    charset: str


class HttpRequest(NamedTuple):
    """Equal requests compare equal: `url` is resolved, and has no fragment."""

    method: str
    url: str
    body: bytes = b""
    content_type: str | None = None


class _Entry(NamedTuple):
    name: str
    value: str
    is_file: bool = False


def follow(link: Link, params: Pairs = (), method: str | None = None) -> HttpRequest | None:
    """The request for a link, or None if it is not a web address."""
    url = _web_address(link)
    if url is None:
        return None
    if not params and method != "POST":
        return HttpRequest("GET", url)
    encoded = _urlencoded([_Entry(name, value) for name, value in params], link.charset)
    if method == "POST":
        return HttpRequest("POST", url, encoded.encode(), _URLENCODED)
    path, _, query = url.partition("?")
    replaced = {encode(name, link.charset) for name, _ in params}
    kept = [
        pair
        for pair in query.split("&")
        if pair and unquote_to_bytes(pair.partition("=")[0].replace("+", " ")) not in replaced
    ]
    return HttpRequest("GET", f"{path}?{'&'.join([*kept, encoded])}")


def submit(form: Form, params: Pairs = (), method: str | None = None) -> HttpRequest | None:
    """The request for a form filled in with `params`, or None if it goes to no web address."""
    typed: dict[str, list[str]] = defaultdict(list)
    for name, value in params:
        typed[name].append(value)
    button = _chosen_button(form, typed)
    if button and button.is_disabled:
        # A greyed-out "Next" leads nowhere.
        return None
    default = next((control for control in form.controls if control.submits), None)
    button = button or (None if default and default.is_disabled else default)
    form = replace(form, **dict(button.overrides)) if button else form  # type: ignore[arg-type]
    url = _web_address(Link(form.action.strip() or form.page_url, form.base, form.charset))
    method = method or form.method.upper()
    if url is None or method == "DIALOG":
        return None
    entries = _entries(form, button, typed)
    if method != "POST":
        return HttpRequest("GET", f"{url.partition('?')[0]}?{_urlencoded(entries, form.charset)}")
    enctype = form.enctype.lower()
    if enctype == "multipart/form-data":
        return HttpRequest("POST", url, *_multipart(entries, form.charset))
    if enctype == "text/plain":
        lines = "".join(f"{entry.name}={entry.value}\n" for entry in entries)
        return HttpRequest("POST", url, _on_the_wire(lines, form.charset), enctype)
    return HttpRequest("POST", url, _urlencoded(entries, form.charset).encode(), _URLENCODED)


def _web_address(link: Link) -> str | None:
    url = resolve(*link)
    return without_fragment(url) if url and is_web(url) else None


def _chosen_button(form: Form, typed: dict[str, list[str]]) -> Control | None:
    """The button that a parameter names, else the one that the rule picked."""
    buttons = [control for control in form.controls if control.submits]
    ordinary = {control.name for control in form.controls if not control.submits}
    exact = [button for button in buttons if list(button.values) == typed.get(button.name)]
    named = [
        button
        for button in buttons
        if (button.name in typed and button.name not in ordinary)
        or (button.kind is ControlKind.IMAGE and f"{button.name}.x" in typed)
    ]
    picked = [form.button] if form.button else []
    return next(iter(exact or named or picked), None)


def _entries(form: Form, button: Control | None, typed: dict[str, list[str]]) -> list[_Entry]:
    """A parameter takes the place of the first control of its name; the others go last."""
    unplaced = dict(typed)
    ordinary = {control.name for control in form.controls if not control.submits}
    entries: list[_Entry] = []
    for control in form.controls:
        name = control.name
        if control.submits:
            if control != button:
                continue
            button = None
        if control.kind is ControlKind.IMAGE:
            if name not in ordinary:
                unplaced.pop(name, None)
            for axis in (f"{name}.x", f"{name}.y") if name else ("x", "y"):
                entries += (_Entry(axis, value) for value in unplaced.pop(axis, ["0"]))
        elif name in typed and not (control.submits and name in ordinary):
            entries += (_Entry(name, value) for value in unplaced.pop(name, ()))
        elif name:
            entries += (_Entry(name, value, control.kind is ControlKind.FILE) for value in control.values)
    return entries + [_Entry(name, value) for name, values in unplaced.items() for value in values]


def _on_the_wire(text: str, charset: str) -> bytes:
    return encode(_NEWLINE.sub("\r\n", text), charset)


def _urlencoded(entries: Sequence[_Entry], charset: str) -> str:
    def escape(text: str) -> str:
        return quote_plus(_on_the_wire(text, charset), safe="*").replace("~", "%7E")

    return "&".join(f"{escape(entry.name)}={escape(entry.value)}" for entry in entries)


def _multipart(entries: Sequence[_Entry], charset: str) -> tuple[bytes, str]:
    # Made from the content, so that equal forms give equal requests and no value can hold it.
    boundary = "----wndl" + hashlib.sha256(repr(entries).encode()).hexdigest()[:32]
    parts = []
    for entry in entries:
        name = _NEWLINE.sub("%0D%0A", entry.name).replace('"', "%22")
        upload = '; filename=""\nContent-Type: application/octet-stream' if entry.is_file else ""
        parts.append(
            f'--{boundary}\nContent-Disposition: form-data; name="{name}"{upload}\n\n{entry.value}\n'
        )
    body = _on_the_wire("".join(parts) + f"--{boundary}--\n", charset)
    return body, f"multipart/form-data; boundary={boundary}"
