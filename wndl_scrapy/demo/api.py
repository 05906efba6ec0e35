"""The demo's JSON API, which pages in each of the usual ways."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from wndl_scrapy.demo.catalogue import BOOKS, Book, search
from wndl_scrapy.demo.exchange import DemoRequest, DemoResponse, Site

_PAGE_SIZE = 25


def _answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> DemoResponse:
    return DemoResponse(json.dumps(value, ensure_ascii=False), status, headers or {}, "application/json")


def _page(books: list[Book], offset: int) -> list[dict[str, Any]]:
    return [
        {"id": book.number, "title": book.title, "author": {"name": book.author}, "price": book.cents / 100}
        for book in books[offset : offset + _PAGE_SIZE]
    ]


def books(request: DemoRequest) -> DemoResponse:
    if request.headers.get("x-api-key") != "demo-key":
        return _answer({"error": "send the header X-Api-Key: demo-key"}, 401)
    after = request.number("after", 0)
    cursor = str(after + _PAGE_SIZE) if after + _PAGE_SIZE < len(BOOKS) else None
    link = {"Link": f'</books?after={cursor}>; rel="next"'} if cursor else {}
    return _answer({"books": _page(list(BOOKS.values()), after), "next": cursor}, headers=link)


def find(request: DemoRequest) -> DemoResponse:
    try:
        asked = json.loads(request.body)
        found, offset = search(asked["words"]), int(asked.get("offset", 0))
    except (ValueError, LookupError, TypeError, AttributeError):
        return _answer({"error": 'post {"words": "…", "offset": 0}'}, 400)
    return _answer({"total": len(found), "hits": _page(found, offset)})


def rates(request: DemoRequest) -> DemoResponse:
    return _answer({"base": "USD", "rates": {"TWD": 30.5, "EUR": 0.92}})


API: Site = {"/books": books, "/search": find, "/rates": rates}
