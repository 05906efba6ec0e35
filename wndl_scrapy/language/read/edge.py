"""Reading an `<Edge>`."""

from __future__ import annotations

import json
from collections.abc import Collection

from wndl_scrapy.diagnostics import Diagnostics, choose_from
from wndl_scrapy.language.body import Body
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.model import LASTMOD, Counter, Edge, Param
from wndl_scrapy.language.read.common import by_name, expression, regex, template
from wndl_scrapy.language.read.render import read_render
from wndl_scrapy.language.template import Template, parse_template
from wndl_scrapy.web.charset import known_charset

_MANAGED_HEADERS = ("content-length", "transfer-encoding", "connection")


def read_edge(tag: Tag, source: str | None, nodes: Collection[str], diagnostics: Diagnostics) -> Edge:
    _check_route(tag, source, nodes, diagnostics)
    method, counter = tag.get("Method"), tag.first("Counter")
    wait, retry = _read_timeout(tag)
    query, button = _read_query(tag, diagnostics)
    takes = by_name(tag.all("EdgeInput", "EdgeParam"), diagnostics)
    headers = by_name(tag.all("Header"), diagnostics)
    edge = Edge(
        place=tag.place,
        id=tag.get("ID"),
        source=source,
        dest=tag.get("Dest") or "",
        url=template(tag, "URL", diagnostics),
        base=template(tag, "Base", diagnostics) if tag.get("Base") else None,
        method=method and method.upper(),
        charset=read_charset(tag, diagnostics),
        takes=tuple(takes) if tag.all("EdgeInput") else None,
        query=query,
        button=button,
        headers=tuple(_read_header(name, header, diagnostics) for name, header in headers.items()),
        body=_read_body(tag, diagnostics),
        counter=_read_counter(counter) if counter else None,
        condition=expression(tag, "If", diagnostics),
        is_fallback=tag.flag("Else"),
        wait=wait,
        retry=retry,
        required=tag.flag("Required"),
        max=tag.count("Max"),
        render=read_render(tag, diagnostics),
        sitemap=regex(tag, "Sitemap", diagnostics),
        nest=tag.get("Nest"),
    )
    if edge.sitemap:
        _check_sitemap(edge, tag, diagnostics)
    return edge


def _check_sitemap(edge: Edge, tag: Tag, diagnostics: Diagnostics) -> None:
    if edge.source == edge.dest:
        remedy = f"move Sitemap to the edge that leads to node {edge.dest}"
        diagnostics.add(tag.at("Sitemap"), "Sitemap is on an edge to next pages", remedy)
    for value in edge.templates:
        if LASTMOD in value.names:
            what = f"${LASTMOD} has no value until the sitemap has been read"
            diagnostics.add(value.place, what, "use it only in the edge's If")


def _check_route(tag: Tag, source: str | None, nodes: Collection[str], diagnostics: Diagnostics) -> None:
    dest, url, counter = tag.get("Dest"), tag.get("URL"), tag.first("Counter")
    if dest is not None and dest not in nodes:
        remedy = choose_from(dest, nodes, "add that node")
        diagnostics.add(tag.at("Dest"), f'Dest="{dest}" names no node', remedy)
    if url is not None and not url.strip():
        diagnostics.add(tag.at("URL"), "URL is empty", "write an address, or $name for a field")
    if tag.get("Nest") and source == dest:
        remedy = f"move Nest to the edge that leads to node {dest}, which takes in its next pages too"
        diagnostics.add(tag.at("Nest"), "Nest is on an edge to next pages", remedy)
    if counter and source != dest:
        diagnostics.add(
            counter.place, "a Counter counts next pages", "move it to an edge back to its own node"
        )


def _read_timeout(edge: Tag) -> tuple[float | None, int | None]:
    """The seconds to wait, and the number of retries."""
    tag = edge.first("Timeout")
    if tag is None:
        return None, None
    wait = tag.get("Wait")
    return float(wait) if wait else None, tag.count("Retry")


def _read_query(edge: Tag, diagnostics: Diagnostics) -> tuple[tuple[Param, ...], Template | None]:
    """The parameters, and the button to click."""
    params, buttons = [], []
    for tag in edge.all("Query", "QueryParam"):
        if tag.get("Value") is None:
            buttons.append(tag)
        else:
            params.append(Param(tag.get("FormInput") or "", template(tag, "Value", diagnostics)))
    return tuple(params), _read_button(buttons, diagnostics)


def read_charset(tag: Tag, diagnostics: Diagnostics) -> str | None:
    label = tag.get("Charset")
    charset = known_charset(label)
    if label and not charset:
        remedy = "use a name that browsers know, such as UTF-8, Big5 or windows-1252"
        diagnostics.add(tag.at("Charset"), f"{label} is not a charset", remedy)
    return charset


def _read_button(params: list[Tag], diagnostics: Diagnostics) -> Template | None:
    for second in params[1:]:
        diagnostics.add(
            second.place, "a second QueryParam has no Value, and only one button is clicked", "add a Value"
        )
    return template(params[0], "FormInput", diagnostics) if params else None


def _read_header(name: str, tag: Tag, diagnostics: Diagnostics) -> Param:
    if name.lower() in _MANAGED_HEADERS:
        diagnostics.add(tag.place, f"the {name} header is the downloader's to set", "remove it")
    return Param(name, template(tag, "Value", diagnostics))


def _read_body(edge: Tag, diagnostics: Diagnostics) -> Body | None:
    tag = edge.first("Body")
    if tag is None:
        return None
    if edge.get("Method") == "Get":
        diagnostics.add(tag.place, "a Get request has no body", 'write Method="Post"')
    body = Body(parse_template(tag.text.strip(), tag.place, diagnostics), tag.get("Type") != "Text")
    try:
        if body.is_json:
            json.loads(body.filled(dict.fromkeys(body.template.names, "x")))
    except (ValueError, RecursionError) as error:
        diagnostics.add(tag.place, f"the body is not JSON ({error})", 'mend it, or write Type="Text"')
    return body


def _read_counter(tag: Tag) -> Counter:
    counts_records = tag.get("Counts") == "Records"
    start = tag.count("From")
    usual_start = 0 if counts_records else 1
    return Counter(
        tag.get("Name") or "", counts_records, usual_start if start is None else start, tag.count("Step") or 1
    )
