"""A shop whose pages share a template, with a sign-in, and the mishaps that can befall it."""

from collections import Counter
from urllib.parse import parse_qsl, urlsplit

from tests.support.scripts import (
    HOST,
    each,
    edge,
    field,
    framed,
    link_field,
    node,
    query,
    rule,
    script,
    start,
    tag,
)
from tests.support.simulation import Moved

SIGN_IN_FORM = "<form action=/door method=post><input name=who><input type=password name=password></form>"
SIGN_IN = framed(f"<h1>Zaloguj się</h1>{SIGN_IN_FORM}")
WALLS = [
    "<!DOCTYPE html><html><head><title>Ждите</title></head><body><h1>Ждите</h1></body></html>",
    "<html><body><center><h1>お待ちください</h1><hr>8f3a91c2</center></body></html>",
    "<html><body><h1>Prouvez-le</h1><form><img src=/captcha.png><input name=a></form></body></html>",
    "<h1>Te veel verzoeken</h1>",
]
LIST_RULE = rule(each("li", field("title", "h3"), link_field("url", "a")), link_field("next", "[rel=next]"))


def shelf(titles, more=None, total=None, **frame):
    books = "".join(f'<li><h3>{title}</h3><a href="/book?id={title}">see</a></li>' for title in titles)
    count = "" if total is None else f"<output>{total}</output>"
    return framed(
        f"{count}<ul>{books}</ul>" + (f'<a rel=next href="{more}">more</a>' if more else ""), **frame
    )


def book(title, **frame):
    return framed(f"<h1>Book {title}</h1><p class=blurb>About it.</p>", **frame)


def books(titles):
    return [{"title": title, "heading": f"Book {title}"} for title in titles]


def shop_script(*in_book, signs_in=False, has_total=False):
    total = tag("Total", CSS="output") if has_total else ""
    nodes = [
        node("list", total, LIST_RULE, edge("$url", "book"), edge("$next", "list")),
        node("book", *in_book, rule(field("heading", "h1"))),
    ]
    if not signs_in:
        return script(start("/list", "list"), *nodes)
    door = node(
        "door", rule(link_field("form", "form")), edge("$form", "hall", query(who="ann", password="pw"))
    )
    return script(start("/door", "door"), door, node("hall", edge("/list", "list")), *nodes)


class Shop:
    """`instead(path, times)` may replace an answer. With `session`, a sign-in lasts for so many pages."""

    def __init__(self, titles, size=4, instead=lambda path, times: None, session=None, guest=None, **frame):
        self.titles, self.size, self.instead, self.frame = list(titles), size, instead, frame
        self.session, self.guest, self.left = session, guest or Moved("/door", SIGN_IN), 0
        self.asked, self.sign_ins = Counter(), 0

    def __call__(self, fetch):
        path = fetch.request.url.removeprefix(HOST)
        self.asked[path] += 1
        if path == "/door":
            return self.sign_in() if fetch.request.method == "POST" else SIGN_IN
        if self.session is not None:
            if not self.left:
                return self.guest
            self.left -= 1
        answer = self.instead(path, self.asked[path])
        return self.page(path) if answer is None else answer

    def sign_in(self):
        self.sign_ins += 1
        self.left = self.session
        return Moved("/hall", framed("<h2>Welcome</h2>"))

    def page(self, path):
        arguments = dict(parse_qsl(urlsplit(path).query))
        if path.startswith("/book"):
            return book(arguments["id"], **self.frame)
        first = int(arguments.get("from", 0))
        end = first + self.size
        more = f"/list?from={end}" if end < len(self.titles) else None
        return shelf(self.titles[first:end], more, len(self.titles), **self.frame)
