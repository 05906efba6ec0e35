"""Turning a link or a form, and a script's parameters, into the request that a browser would send."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote_plus, unquote_to_bytes

from wndl_scrapy.web.address import is_web, resolve, without_fragment
from wndl_scrapy.web.charset import encode
from wndl_scrapy.web.form import Control, ControlKind, Form

Pairs = Sequence[tuple[str, str]]
# The values that a script fills in, by name.
_Typed = dict[str, list[str]]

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
    kept = [pair for pair in query.split("&") if pair and _name_of(pair) not in replaced]
    return HttpRequest("GET", f"{path}?{'&'.join([*kept, encoded])}")


def _name_of(pair: str) -> bytes:
    return unquote_to_bytes(pair.partition("=")[0].replace("+", " "))


def submit(form: Form, params: Pairs = (), method: str | None = None) -> HttpRequest | None:
    """The request for a form filled in with `params`, or None if it goes to no web address."""
    typed: _Typed = defaultdict(list)
    for name, value in params:
        typed[name].append(value)
    button = _named_button(form, typed) or form.button
    if button and button.is_disabled:
        # A greyed-out "Next" leads nowhere.
        return None
    button = button or _default_button(form)
    if button:
        form = replace(form, **dict(button.overrides))  # type: ignore[arg-type]
    url = _web_address(Link(form.action.strip() or form.page_url, form.base, form.charset))
    method = method or form.method.upper()
    if url is None or method == "DIALOG":
        return None
    return _form_request(form, url, method, _entries(form, button, typed))


def _form_request(form: Form, url: str, method: str, entries: Sequence[_Entry]) -> HttpRequest:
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


def _default_button(form: Form) -> Control | None:
    first = next((control for control in form.controls if control.submits), None)
    return None if first is None or first.is_disabled else first


def _named_button(form: Form, typed: _Typed) -> Control | None:
    """The button that a parameter names, by its name and value if one fits, else by its name alone."""
    buttons = [control for control in form.controls if control.submits]
    for button in buttons:
        if list(button.values) == typed.get(button.name):
            return button
    field_names = _field_names(form)
    for button in buttons:
        is_named = button.name in typed and button.name not in field_names
        if is_named or (button.kind is ControlKind.IMAGE and f"{button.name}.x" in typed):
            return button
    return None


def _field_names(form: Form) -> set[str]:
    """Those of the controls that are not buttons. A parameter of such a name is for that control."""
    return {control.name for control in form.controls if not control.submits}


def _entries(form: Form, button: Control | None, typed: _Typed) -> list[_Entry]:
    """A parameter takes the place of the first control of its name; the others go last."""
    unplaced = dict(typed)
    field_names = _field_names(form)
    entries: list[_Entry] = []
    for control in _sent_controls(form, button):
        name = control.name
        yields_to_field = control.submits and name in field_names
        if control.kind is ControlKind.IMAGE:
            if not yields_to_field:
                unplaced.pop(name, None)
            entries += _click_position(name, unplaced)
        elif name in typed and not yields_to_field:
            entries += _named(name, unplaced.pop(name, ()))
        elif name:
            entries += _named(name, control.values, is_file=control.kind is ControlKind.FILE)
    for name, values in unplaced.items():
        entries += _named(name, values)
    return entries


def _sent_controls(form: Form, button: Control | None) -> Iterator[Control]:
    """Of the buttons, only the clicked one is sent, and only once if the form has two alike."""
    for control in form.controls:
        if not control.submits:
            yield control
        elif control == button:
            button = None
            yield control


def _click_position(name: str, unplaced: _Typed) -> list[_Entry]:
    """What an image button sends. Parameters that give the position are taken out of `unplaced`."""
    x, y = (f"{name}.x", f"{name}.y") if name else ("x", "y")
    return _named(x, unplaced.pop(x, ["0"])) + _named(y, unplaced.pop(y, ["0"]))


def _named(name: str, values: Sequence[str], *, is_file: bool = False) -> list[_Entry]:
    return [_Entry(name, value, is_file) for value in values]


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
