"""From a hop and a row's values to a request."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from wndl_scrapy.engine.fetch import Asked, PrivateHeader
from wndl_scrapy.engine.rows import PageRef, as_text, fill
from wndl_scrapy.extract.rule import LinkValue, Value, plain
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.model import Hop, Plan, hops, page_of
from wndl_scrapy.web.address import is_web, origin, resolve, split_login
from wndl_scrapy.web.charset import UTF8, encode
from wndl_scrapy.web.form import Form
from wndl_scrapy.web.request import HttpRequest, Link, follow, submit

_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")


class RequestBuilder:
    """Makes the requests of one input row."""

    def __init__(self, plan: Plan, given: Mapping[str, str]) -> None:
        self._given = given
        self._origins: dict[Hop, str | None] = {}
        entrances = (self.written_origin(hop) for hop in hops(plan.steps) if hop.edge.source is None)
        self.entrances = tuple(dict.fromkeys(filter(None, entrances)))

    def ask(self, hop: Hop, values: Mapping[str, Any]) -> Asked | None:
        """None if the row has no way there: a value is null, or the link is not a web address."""
        source = source_page(hop, values)
        if hop.edge.source is not None and source is None:
            return None
        arguments = {name: fill(template, values) for name, template in hop.arguments.items()}
        request = _request(hop, arguments, source)
        if request is None:
            return None
        # An app in a browser may choose what it shows by the fragment.
        if hop.edge.render and isinstance(link := _target(hop, arguments, source), Link):
            fragment = (resolve(*link) or "").partition("#")[2]
            request = request._replace(url=f"{request.url}#{fragment}") if fragment else request
        headers = []
        if "@" in request.url:
            url, login = split_login(request.url)
            request = request._replace(url=url)
            headers += [_basic(origin(url), *login)] if login else []
        if hop.login:
            user, password = (
                as_text(fill(template, values)) for template in (hop.login.user, hop.login.password)
            )
            if user is None or password is None:
                return None
            if home := self._home(hop.login.first or hop):
                headers.append(_basic(home, user, password))
        for header in hop.edge.headers:
            if (value := as_text(fill(header.value, arguments))) is None:
                return None
            if home := self._home(hop):
                # A line break would begin another header.
                headers.append(PrivateHeader(home, header.name, _CONTROLS.sub(" ", value)))
        return Asked(request, tuple(headers))

    def written_origin(self, hop: Hop) -> str | None:
        """The origin of a hop's requests, if the script and the inputs settle it whatever pages say."""
        if hop not in self._origins:
            origins = {self._origin_with(hop, stand_in) for stand_in in "ab"}
            self._origins[hop] = origins.pop() if len(origins) == 1 else None
        return self._origins[hop]

    def _origin_with(self, hop: Hop, stand_in: str) -> str | None:
        if hop.edge.url.is_whole and hop.edge.url.names[0] in hop.from_pages:
            return None
        arguments = {
            name: stand_in if name in hop.from_pages else fill(template, self._given)
            for name, template in hop.arguments.items()
        }
        target = _target(hop, arguments, None)
        url = resolve(*target) if isinstance(target, Link) else None
        return origin(url) if url and is_web(url) else None

    def _home(self, hop: Hop | None) -> str | None:
        """The origin that a hop was written for: its own, else the last one written on the way to it."""
        while hop is not None:
            if written := self.written_origin(hop):
                return written
            hop = hop.before
        return None


def source_page(hop: Hop, values: Mapping[str, Any]) -> PageRef | None:
    return None if hop.edge.source is None else values.get(page_of(hop.edge.source))


def _basic(home: str, user: str, password: str) -> PrivateHeader:
    return PrivateHeader(
        home, "Authorization", f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"
    )


def _request(hop: Hop, arguments: Mapping[str, Value], source: PageRef | None) -> HttpRequest | None:
    params: list[tuple[str, str]] = []
    for param in hop.edge.query:
        value = fill(param.value, arguments)
        texts = [
            text
            for member in (value if isinstance(value, list) else [value])
            if (text := as_text(member)) is not None
        ]
        if not texts:
            return None
        params += ((param.name, text) for text in texts)
    target = _target(hop, arguments, source)
    if target is None:
        return None
    if hop.edge.button:
        target = _with_button(target, fill(hop.edge.button, arguments))
        if target is None:
            return None
    if hop.edge.body is None:
        return (
            submit(target, params, hop.edge.method)
            if isinstance(target, Form)
            else follow(target, params, hop.edge.method)
        )
    values = {name: plain(arguments[name]) for name in hop.edge.body.template.names}
    if isinstance(target, Form):
        target = Link(target.action or target.page_url, target.base, target.charset)
    request = follow(target, params)
    if request is None or None in values.values():
        return None
    return HttpRequest("POST", request.url, hop.edge.body.filled(values).encode(), hop.edge.body.content_type)


def _with_button(form: Link | Form, button: Value) -> Form | None:
    """`button` is one that a rule picked, or its name."""
    if not isinstance(form, Form):
        return None
    picked = (
        button.target.button if isinstance(button, LinkValue) and isinstance(button.target, Form) else None
    )
    if picked is None:
        picked = next((c for c in form.controls if c.submits and c.name == as_text(button)), None)
    if picked is None:
        return None
    return replace(
        form, button=picked, controls=form.controls if picked in form.controls else (*form.controls, picked)
    )


def _target(hop: Hop, arguments: Mapping[str, Value], source: PageRef | None) -> Link | Form | None:
    edge = hop.edge
    charset = edge.charset or (source.charset if source else UTF8)
    url = arguments[edge.url.names[0]] if edge.url.is_whole else _address(edge.url, arguments, charset)
    if isinstance(url, LinkValue):
        target = url.target
    else:
        href = as_text(url)
        target = Link(href, source.base if source else None, charset) if href and href.strip() else None
    if target is None or (edge.base is None and edge.charset is None):
        return target
    base = target.base
    if edge.base is not None:
        written = _address(edge.base, arguments, charset)
        base = resolve(written, base) if written else None
    if edge.base is not None and base is None:
        return None
    if isinstance(target, Link):
        return Link(target.href, base, edge.charset or target.charset)
    return replace(target, base=base or target.base, charset=edge.charset or target.charset)


def _address(template: Template, arguments: Mapping[str, Value], charset: str) -> str | None:
    if template.is_whole:
        return as_text(arguments[template.names[0]])
    address = template.texts[0]
    for name, after in zip(template.names, template.texts[1:], strict=True):
        value = as_text(arguments[name])
        in_query = "?" in address
        # No escape can keep these from climbing the path.
        if value is None or (value in (".", "..") and not in_query):
            return None
        address += quote(encode(value, charset if in_query else UTF8), safe="") + after
    return address
