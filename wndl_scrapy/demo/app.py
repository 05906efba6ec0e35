"""The demo's shop that is made by scripts: its pages are empty until a browser runs them."""

from __future__ import annotations

import json

from wndl_scrapy.demo.catalogue import dollars, search
from wndl_scrapy.demo.exchange import DemoRequest, DemoResponse, Site, page

_BATCH = 12
_SHELF = """<div id="books"></div><nav><button id="more" hidden></button></nav>
<script>
const books = document.querySelector("#books"), more = document.querySelector("#more");
const keyword = new URLSearchParams(location.search).get("q") ?? "";
let next = 0;
async function load() {
  const start = next;
  if (start === null) return;
  next = null;
  const batch = await (await fetch("/batch?" + new URLSearchParams({q: keyword, start}))).json();
  if (way === "pages") books.replaceChildren();
  for (const book of batch.books) {
    const article = books.appendChild(document.createElement("article"));
    article.className = "book";
    article.innerHTML = '<h3></h3><p class="author"></p><p class="price"></p>';
    [book.title, book.author, book.price].forEach((text, n) => article.children[n].textContent = text);
  }
  if (!books.children.length) books.innerHTML = '<p class="no-results">No books match.</p>';
  next = batch.next;
  more.hidden = next === null || way === "scroll";
}
more.textContent = way === "pages" ? "Next" : "Show more";
more.onclick = load;
if (way === "scroll") onscroll = () => scrollY + innerHeight > document.body.scrollHeight - 100 && load();
load();
</script>"""
_WAYS = '<nav><a href="/">Show more</a><a href="/pages">Pages</a><a href="/scroll">Endless scroll</a></nav>'


def _shelf(way: str) -> DemoResponse:
    return page("Demo App", "Books", f'{_WAYS}<script>const way = "{way}";</script>{_SHELF}')


def batch(request: DemoRequest) -> DemoResponse:
    found, start = search(request.params.get("q", "")), request.number("start", 0)
    books = [
        {"title": book.title, "author": book.author, "price": dollars(book.cents)}
        for book in found[start : start + _BATCH]
    ]
    following = start + _BATCH if start + _BATCH < len(found) else None
    return DemoResponse(json.dumps({"books": books, "next": following}), content_type="application/json")


APP: Site = {
    "/": lambda request: _shelf("more"),
    "/pages": lambda request: _shelf("pages"),
    "/scroll": lambda request: _shelf("scroll"),
    "/batch": batch,
}
