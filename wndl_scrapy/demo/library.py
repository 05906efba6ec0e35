"""The demo's library: a deep, old-fashioned catalogue with a cursor on the server and a mirror."""

from __future__ import annotations

import json
import secrets
from functools import partial
from html import escape
from urllib.parse import quote

from wndl_scrapy.demo.catalogue import BOOKS, search
from wndl_scrapy.demo.exchange import DemoRequest, DemoResponse, Site, page

_page = partial(page, "Demo Library")
_SHELVES = {"Early": (0, 1850), "Victorian": (1850, 1900), "Modern": (1900, 2000)}
_SHELF_PAGE, _BUTTON_PAGE, _BUTTONS = 8, 5, 4
# For each visitor, the titles that they have yet to be shown.
_cursors: dict[str, list[str]] = {}


def _links(pairs: list[tuple[str, object]]) -> str:
    return (
        "<ul>"
        + "".join(f'<li><a href="{href}">{escape(str(text))}</a></li>' for href, text in pairs)
        + "</ul>"
    )


def authors(request: DemoRequest) -> DemoResponse:
    names = sorted({book.author for book in search(request.params.get("q", ""))})
    return _page("Authors", _links([(f"/author?name={quote(name)}", name) for name in names]))


def author(request: DemoRequest) -> DemoResponse:
    works = [book for book in BOOKS.values() if book.author == request.params.get("name")]
    return _page("Works", _links([(f"/work?id={book.number}", book.title) for book in works]))


def work(request: DemoRequest) -> DemoResponse:
    number = request.number("id")
    return _page("Editions", _links([(f"/edition?id={number}&n={n}", f"Edition {n}") for n in (1, 2)]))


def edition(request: DemoRequest) -> DemoResponse:
    mark = f"{request.number('id')}-{request.number('n')}"
    rows = f"""<tr><th>Branch<th>Copy<th>Due<th>Fee</tr>
<tr><td rowspan="2">Central<td><a href="/copy?mark={mark}a">{mark}a</a><td>03.02.2027<td>1,50 €</tr>
<tr><td><a href="/copy?mark={mark}b">{mark}b</a><td colspan="2">on the shelf</tr>"""
    return _page("Copies", f"<table>{rows}</table>")


def copy(request: DemoRequest) -> DemoResponse:
    mark = request.params.get("mark", "")
    facts = json.dumps({"@type": "Book", "bookFormat": "Hardcover" if mark.endswith("a") else "Paperback"})
    return _page(f"Copy {mark}", f'<script type="application/ld+json">{facts}</script>')


def shelves(request: DemoRequest) -> DemoResponse:
    body = _links([(f"/shelf?name={name}", name) for name in _SHELVES])
    return _page("Shelves", body, headers={"Set-Cookie": f"visitor={secrets.token_hex(8)}"})


def shelf(request: DemoRequest) -> DemoResponse:
    first, last = _SHELVES.get(request.params.get("name", ""), (0, 0))
    _cursors[request.cookies.get("visitor", "")] = [b.title for b in BOOKS.values() if first <= b.year < last]
    return more(request)


def more(request: DemoRequest) -> DemoResponse:
    left = _cursors.get(request.cookies.get("visitor", ""), [])
    shown, left[:] = left[:_SHELF_PAGE], left[_SHELF_PAGE:]
    items = "".join(f"<li>{escape(title)}</li>" for title in shown)
    return _page("Shelf", f"<ol>{items}</ol>" + ('<a rel="next" href="/more">More</a>' if left else ""))


def index(request: DemoRequest) -> DemoResponse:
    """Image buttons lead to a block's pages of titles, and a submit button to the next block."""
    found, block = (
        search(request.params.get("term", "")),
        request.number("block", 0) + ("later" in request.params),
    )
    if clicked := [name[5:-2] for name in request.params if name.endswith(".x") and name[5:-2].isdecimal()]:
        books = found[(int(clicked[0]) - 1) * _BUTTON_PAGE :][:_BUTTON_PAGE]
        return _page(
            "Titles", "<pre>\n" + "".join(f"{escape(b.title)} / {b.year}\n" for b in books) + "</pre>"
        )
    pages = range(1, (len(found) - 1) // _BUTTON_PAGE + 2)[block * _BUTTONS :]
    hidden = {"term": escape(request.params.get("term", "")), "block": block}
    controls = [f'<input type="hidden" name="{name}" value="{value}">' for name, value in hidden.items()]
    controls += (f'<input type="image" name="page {n}" alt="{n}">' for n in pages[:_BUTTONS])
    controls += ['<input type="submit" name="later" value="Later">'] if pages[_BUTTONS:] else []
    return _page("Index", f'<form method="post" action="/index">{" ".join(controls)}</form>')


def closed(request: DemoRequest) -> DemoResponse:
    return _page("Back soon", "<p>The list is being rebuilt. Please use the mirror.</p>")


def mirror(request: DemoRequest) -> DemoResponse:
    """The same books as the shop's, spelled as another cataloguer would."""
    spelled = (book.title.removeprefix("The ").upper().replace(" AND ", " & ") for book in BOOKS.values())
    rows = "".join(f"<tr><td>{escape(title)}<td>L{n:03}" for n, title in enumerate(spelled, 1))
    return _page("Holdings", f'<p class="total">{len(BOOKS)} holdings</p><table id="holdings">{rows}</table>')


LIBRARY: Site = {
    "/": authors,
    "/author": author,
    "/work": work,
    "/edition": edition,
    "/copy": copy,
    "/shelves": shelves,
    "/shelf": shelf,
    "/more": more,
    "/index": index,
    "/holdings": closed,
    "/mirror/holdings": mirror,
}
