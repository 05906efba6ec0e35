"""From a hop and a row's values to a request."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote

from wndl_scrapy.engine.fetch import PrivateHeader
from wndl_scrapy.engine.rows import PageRef, as_text, digest, fill
from wndl_scrapy.extract.rule import LinkValue, Value, plain
from wndl_scrapy.heuristics.tracking import without_tracking
from wndl_scrapy.language.body import Body
from wndl_scrapy.language.model import Edge
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.model import Hop, Login, Plan, Take, hops, page_of
from wndl_scrapy.web.address import is_web, origin, resolve, split_login
from wndl_scrapy.web.charset import UTF8, encode
from wndl_scrapy.web.form import Control, Form
from wndl_scrapy.web.request import HttpRequest, Link, follow, submit

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")

# The value of each name that an edge refers to.
Arguments: TypeAlias = Mapping[str, Value]


class PreparedRequest(NamedTuple):
    """A request, with all that makes it distinct."""

    request: HttpRequest
    private_headers: tuple[PrivateHeader, ...] = ()

    @property
    def key(self) -> bytes:
        """Equal for two that ask for the same page."""
        method, url, body, content_type = self.request
        return digest((method, without_tracking(url), body, content_type, self.private_headers))


class PageRequest(NamedTuple):
    """A row's request for a page, with what is needed to make rows of the answer."""

    hop: Hop
    prepared: PreparedRequest
    take: Take
    # The values that the request was made of, and those that the page's rows begin with.
    values: dict[str, Any]
    base: dict[str, Any]
    # For a next page, the rank of its loop and the identity of the page that its link was on.
    rank: int = 0
    came_from: bytes | None = None
    # As on a Fetch.
    page_number: int = 1
    reading: int = 0
    moves_cursor: bool = False
    # How many pages with no record were passed over just before it.
    empty_pages: int = 0


class RequestBuilder:
    """Makes the requests of one input row."""

    def __init__(self, plan: Plan, given: Mapping[str, str]) -> None:
        self._given = given
        self._origins: dict[Hop, str | None] = {}
        entrances = (self.written_origin(hop) for hop in hops(plan.steps) if hop.edge.source is None)
        self.entrances = tuple(dict.fromkeys(filter(None, entrances)))

    def build(self, hop: Hop, values: Mapping[str, Any]) -> PreparedRequest | None:
        """None if the row cannot make the request: a value is null, or the link is not a web address."""
        edge, source = hop.edge, source_page(hop, values)
        if edge.source is not None and source is None:
            return None
        arguments = {name: fill(template, values) for name, template in hop.arguments.items()}
        request = _request(edge, arguments, source)
        headers = self._written_headers(hop, values, arguments)
        if request is None or headers is None:
            return None
        if edge.render:
            request = _with_fragment(request, _target(edge, arguments, source))
        if "@" in request.url:
            url, login = split_login(request.url)
            request = request._replace(url=url)
            if login:
                headers.insert(0, _basic_authorization(origin(url), *login))
        return PreparedRequest(request, tuple(headers))

    def written_origin(self, hop: Hop) -> str | None:
        """The origin of a hop's requests, if the script and the inputs settle it whatever pages say."""
        if hop not in self._origins:
            # If two placeholders for what pages say give one origin, then pages do not choose it.
            one, other = self._origin_with(hop, "a"), self._origin_with(hop, "b")
            self._origins[hop] = one if one == other else None
        return self._origins[hop]

    def _origin_with(self, hop: Hop, placeholder: str) -> str | None:
        if hop.edge.url.is_whole and hop.edge.url.names[0] in hop.from_pages:
            return None
        arguments = {
            name: placeholder if name in hop.from_pages else fill(template, self._given)
            for name, template in hop.arguments.items()
        }
        target = _target(hop.edge, arguments, None)
        url = resolve(*target) if isinstance(target, Link) else None
        return origin(url) if url and is_web(url) else None

    def _written_headers(
        self, hop: Hop, values: Mapping[str, Any], arguments: Arguments
    ) -> list[PrivateHeader] | None:
        """The episode's password and the edge's headers. None if one of their values is null."""
        headers = []
        if hop.login:
            credentials = _credentials(hop.login, values)
            if credentials is None:
                return None
            if allowed := self._allowed_origin(hop.login.first or hop):
                headers.append(_basic_authorization(allowed, *credentials))
        for header in hop.edge.headers:
            value = as_text(fill(header.value, arguments))
            if value is None:
                return None
            if allowed := self._allowed_origin(hop):
                # A line break would begin another header.
                headers.append(PrivateHeader(allowed, header.name, _CONTROL_CHARACTERS.sub(" ", value)))
        return headers

    def _allowed_origin(self, hop: Hop | None) -> str | None:
        """The origin that a hop was written for: its own, else the last one written on the way to it."""
        while hop is not None:
            if written := self.written_origin(hop):
                return written
            hop = hop.before
        return None


def source_page(hop: Hop, values: Mapping[str, Any]) -> PageRef | None:
    """The page that a row leaves by this hop. None for an entrance, or if the row never reached the node."""
    return None if hop.edge.source is None else values.get(page_of(hop.edge.source))


def _credentials(login: Login, values: Mapping[str, Any]) -> tuple[str, str] | None:
    user, password = as_text(fill(login.user, values)), as_text(fill(login.password, values))
    return None if user is None or password is None else (user, password)


def _basic_authorization(allowed_origin: str, user: str, password: str) -> PrivateHeader:
    token = base64.b64encode(f"{user}:{password}".encode()).decode()
    return PrivateHeader(allowed_origin, "Authorization", f"Basic {token}")


def _with_fragment(request: HttpRequest, target: Link | Form | None) -> HttpRequest:
    """An app in a browser may choose what it shows by the fragment, which other requests leave out."""
    if not isinstance(target, Link):
        return request
    fragment = (resolve(*target) or "").partition("#")[2]
    return request._replace(url=f"{request.url}#{fragment}") if fragment else request


def _request(edge: Edge, arguments: Arguments, source: PageRef | None) -> HttpRequest | None:
    params = _query_params(edge, arguments)
    if params is None:
        return None
    target = _target(edge, arguments, source)
    if edge.button and target is not None:
        target = _with_button(target, fill(edge.button, arguments))
    if target is None:
        return None
    if edge.body is not None:
        return _request_with_body(edge.body, target, params, arguments)
    if isinstance(target, Form):
        return submit(target, params, edge.method)
    return follow(target, params, edge.method)


def _query_params(edge: Edge, arguments: Arguments) -> list[tuple[str, str]] | None:
    """A list gives one parameter for each member. None if a parameter has no value."""
    params: list[tuple[str, str]] = []
    for param in edge.query:
        value = fill(param.value, arguments)
        members = value if isinstance(value, list) else [value]
        pairs = [(param.name, text) for text in map(as_text, members) if text is not None]
        if not pairs:
            return None
        params += pairs
    return params


def _request_with_body(
    body: Body, target: Link | Form, params: list[tuple[str, str]], arguments: Arguments
) -> HttpRequest | None:
    """Of a form, only the address is used."""
    values = {name: plain(arguments[name]) for name in body.template.names}
    if isinstance(target, Form):
        target = Link(target.action or target.page_url, target.base, target.charset)
    request = follow(target, params)
    if request is None or None in values.values():
        return None
    return HttpRequest("POST", request.url, body.filled(values).encode(), body.content_type)


def _with_button(form: Link | Form, button: Value) -> Form | None:
    """The form with that button clicked. None if it is no form, or has no such button."""
    if not isinstance(form, Form):
        return None
    clicked = _find_button(form, button)
    if clicked is None:
        return None
    controls = form.controls if clicked in form.controls else (*form.controls, clicked)
    return replace(form, button=clicked, controls=controls)


def _find_button(form: Form, button: Value) -> Control | None:
    """`button` is one that a rule selected, or its name."""
    if isinstance(button, LinkValue) and isinstance(button.target, Form) and button.target.button is not None:
        return button.target.button
    name = as_text(button)
    return next((control for control in form.controls if control.submits and control.name == name), None)


def _target(edge: Edge, arguments: Arguments, source: PageRef | None) -> Link | Form | None:
    """The link or form that the edge's URL stands for, with the edge's Base and Charset applied."""
    charset = edge.charset or (source.charset if source else UTF8)
    url = arguments[edge.url.names[0]] if edge.url.is_whole else _address(edge.url, arguments, charset)
    target = url.target if isinstance(url, LinkValue) else _as_link(url, source, charset)
    if target is None or (edge.base is None and edge.charset is None):
        return target
    return _with_base_and_charset(target, edge, arguments, charset)


def _as_link(url: Value, source: PageRef | None, charset: str) -> Link | None:
    href = as_text(url)
    if href is None or not href.strip():
        return None
    return Link(href, source.base if source else None, charset)


def _with_base_and_charset(
    target: Link | Form, edge: Edge, arguments: Arguments, charset: str
) -> Link | Form | None:
    base = target.base
    if edge.base is not None:
        written = _address(edge.base, arguments, charset)
        base = resolve(written, base) if written else None
        if base is None:
            return None
    if isinstance(target, Link):
        return Link(target.href, base, edge.charset or target.charset)
    return replace(target, base=base or target.base, charset=edge.charset or target.charset)


def _address(template: Template, arguments: Arguments, charset: str) -> str | None:
    """The template with each value percent-encoded. None if a value is null, or cannot be made safe."""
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
