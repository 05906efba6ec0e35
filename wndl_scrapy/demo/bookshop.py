"""The demo bookshop: a search that needs a cookie and a hidden token, next pages, and two kinds of login."""

from __future__ import annotations

import base64
import hashlib
import secrets
from datetime import date, timedelta
from functools import partial
from html import escape
from urllib.parse import urlencode

from wndl_scrapy.demo.catalogue import BOOKS, Book, dollars, search
from wndl_scrapy.demo.exchange import DemoRequest, DemoResponse, Site, page

PAGE_SIZE = 10
_USER, _PASSWORD = "reader", "open-sesame"
_page = partial(page, "Demo Bookshop")


def _token(session: str) -> str:
    return hashlib.sha256(session.encode()).hexdigest()[:16]


def _with_a_session(request: DemoRequest, title: str, form: str) -> DemoResponse:
    session = request.cookies.get("session") or secrets.token_hex(8)
    hidden = f'<input type="hidden" name="token" value="{_token(session)}">'
    return _page(title, form.format(hidden=hidden), headers={"Set-Cookie": f"session={session}; Path=/"})


def _is_our_form(request: DemoRequest) -> bool:
    return "session" in request.cookies and request.params.get("token") == _token(request.cookies["session"])


def home(request: DemoRequest) -> DemoResponse:
    form = """<form id="search" action="/search" method="post">{hidden}
<select name="index" aria-label="Department"><option value="all">All<option value="books">Books</select>
<input name="field-keywords" aria-label="Title or author" placeholder="Title or author">
<input type="submit" name="Go" value="Go"></form>
<nav><a href="/books">All books</a> <a href="/login">Sign in</a></nav>"""
    return _with_a_session(request, "Find a book", form)


def results(request: DemoRequest) -> DemoResponse:
    if not (_is_our_form(request) if request.method == "POST" else "session" in request.cookies):
        return _page("Your visit has expired", '<p>Start again from the <a href="/">home page</a>.</p>', 403)
    keyword = request.params.get("field-keywords", "")
    return _listing(
        f"Results for “{keyword}”", search(keyword), request, "/search", {"field-keywords": keyword}
    )


def all_books(request: DemoRequest) -> DemoResponse:
    return _listing("All books", list(BOOKS.values()), request, "/books", {})


def _listing(
    title: str, books: list[Book], request: DemoRequest, path: str, params: dict[str, str]
) -> DemoResponse:
    number = max(1, request.number("page"))
    shown = books[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    if not shown:
        return _page(title, '<p class="no-results">No books match.</p>')

    def link(rel: str, text: str, to: int) -> str:
        return f'<a rel="{rel}" href="{path}?{escape(urlencode({**params, "page": to}))}">{text}</a>'

    previous = link("prev", "Previous", number - 1) if number > 1 else ""
    following = link("next", "More results", number + 1) if number * PAGE_SIZE < len(books) else ""
    cards = "\n".join(map(_card, shown))
    return _page(title, f'<p class="total">{len(books)} books</p>\n{cards}\n<nav>{previous}{following}</nav>')


def _card(book: Book) -> str:
    return f"""<article class="book"><h3><a href="/book?id={book.number}">{escape(book.title)}</a></h3>
<p><span class="author">{escape(book.author)}</span>, <span class="year">{book.year}</span></p>
<p class="price">{dollars(book.cents)}</p></article>"""


def detail(request: DemoRequest) -> DemoResponse:
    book = BOOKS.get(request.number("id", 0))
    if book is None:
        return _page("No such book", "", 404)
    facts = {
        "Author": escape(book.author),
        "First published": book.year,
        "Price": dollars(book.cents),
        "Code": book.code,
        "Stock": f"{book.copies} in stock" if book.copies else "Sold out",
    }
    rows = "\n".join(f"<tr><th>{label}</th><td>{value}</td></tr>" for label, value in facts.items())
    return _page(book.title, f'<table class="facts">{rows}</table>')


def sitemap(request: DemoRequest) -> DemoResponse:
    site = f"http://{request.headers.get('host', '')}"
    entries = [f"<url><loc>{site}/books</loc></url>"]
    for book in BOOKS.values():
        changed = date(2026, 1, 1) + timedelta(days=book.number)
        entries.append(f"<url><loc>{site}/book?id={book.number}</loc><lastmod>{changed}</lastmod></url>")
    urlset = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{"".join(entries)}</urlset>'
    return DemoResponse(urlset, content_type="application/xml")


def downloads(request: DemoRequest) -> DemoResponse:
    """The third book's sample has been deleted."""
    items = "\n".join(
        f'<li><b>{escape(book.title)}</b> <a href="/sample?id={book.number}">Sample</a></li>'
        for book in list(BOOKS.values())[:3]
    )
    return _page("Samples", f"<ul>{items}</ul>")


def sample(request: DemoRequest) -> DemoResponse:
    book = BOOKS.get(request.number("id", 0))
    if book is None or book.number > 2:
        return _page("No such sample", "", 404)
    name = {"Content-Disposition": f'attachment; filename="{book.code}.txt"'}
    return DemoResponse(f"{book.title}, by {book.author}\n", headers=name, content_type="text/plain")


def login(request: DemoRequest) -> DemoResponse:
    typed = request.params.get("user"), request.params.get("password")
    if request.method == "POST" and _is_our_form(request) and typed == (_USER, _PASSWORD):
        member = f"member={_token(_USER + request.cookies['session'])}; Path=/"
        return DemoResponse("", 303, {"Location": "/account", "Set-Cookie": member})
    notice = (
        "That user or password is wrong." if request.method == "POST" else f"Try {_USER} and {_PASSWORD}."
    )
    form = """<form id="login" action="/login" method="post">{hidden}
<label>User <input name="user"></label> <label>Password <input type="password" name="password"></label>
<button>Sign in</button></form>"""
    return _with_a_session(request, "Sign in", f"<p>{notice}</p>{form}")


def _members_only(request: DemoRequest, title: str, body: str) -> DemoResponse:
    if request.cookies.get("member") != _token(_USER + request.cookies.get("session", "")):
        return DemoResponse("", 303, {"Location": "/login"})
    return _page(title, body)


def account(request: DemoRequest) -> DemoResponse:
    body = f'<p class="welcome">Signed in as {_USER}.</p><p><a href="/orders">Your orders</a></p>'
    return _members_only(request, "Your account", body)


def orders(request: DemoRequest) -> DemoResponse:
    rows = "\n".join(
        f'<tr class="order"><td>{7000 + n}</td><td>{escape(book.title)}</td><td>{dollars(book.cents)}</td></tr>'
        for n, book in enumerate(list(BOOKS.values())[4::11], 1)
    )
    return _members_only(request, "Your orders", f"<table><tr><th>Order<th>Book<th>Paid</tr>{rows}</table>")


def stockroom(request: DemoRequest) -> DemoResponse:
    if (
        request.headers.get("authorization")
        != f"Basic {base64.b64encode(f'{_USER}:{_PASSWORD}'.encode()).decode()}"
    ):
        return _page("Staff only", "", 401, {"WWW-Authenticate": 'Basic realm="demo"'})
    sold_out = "".join(f"<li>{escape(book.title)}</li>" for book in BOOKS.values() if not book.copies)
    return _page("Sold out", f"<ul>{sold_out}</ul>")


BOOKSHOP: Site = {
    "/": home,
    "/search": results,
    "/books": all_books,
    "/book": detail,
    "/sitemap.xml": sitemap,
    "/samples": downloads,
    "/sample": sample,
    "/login": login,
    "/account": account,
    "/orders": orders,
    "/stockroom": stockroom,
}
