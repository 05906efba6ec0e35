"""A generated catalogue on loopback. It prints its port, and serves until it is stopped.

/list/PAGES/SIZE/N is page N of a list with SIZE records a page. It sets a cookie that /item/N needs.
/links/SIZE is a bare list of links to the same items.
"""

import asyncio
import socket

from aiohttp import web

WORDS = ("quiet", "river", "lantern", "orchard", "copper", "winter", "harbour", "thistle", "meadow")


def words(seed, count):
    return " ".join(WORDS[(seed * 7 + n * n) % len(WORDS)] for n in range(count))


MENU = "".join(
    f'<li class="menu-item"><a class="menu-link" href="/category/{n}">{words(n, 2)}</a></li>'
    for n in range(150)
)
REVIEWS = "".join(
    f'<div class="review"><h4>{words(n, 3)}</h4><span class="stars">{n % 5}</span><p>{words(n, 50)}</p></div>'
    for n in range(52)
)


def page(body):
    head = '<head><meta charset="utf-8"><title>Catalogue</title><link rel="stylesheet" href="/s.css"></head>'
    text = f"<!DOCTYPE html><html>{head}<body><nav><ul>{MENU}</ul></nav><main>{body}</main></body></html>"
    return web.Response(text=text, content_type="text/html")


async def listing(request):
    pages, size, number = (int(request.match_info[name]) for name in ("pages", "size", "number"))
    records = "".join(
        f'<article class="product"><h3><a href="/item/{n}">{words(n, 3)} {n}</a></h3>'
        f'<p class="price">${n % 90 + 10}.50</p></article>'
        for n in range(number * size, (number + 1) * size)
    )
    more = f'<a rel="next" href="{number + 1}">Next</a>' if number + 1 < pages else ""
    response = page(records + more)
    response.set_cookie("visitor", "1")
    return response


async def links(request):
    size = int(request.match_info["size"])
    response = page(
        "<ul>" + "".join(f'<li><a href="/item/{n}">Item {n}</a></li>' for n in range(size)) + "</ul>"
    )
    response.set_cookie("visitor", "1")
    return response


async def item(request):
    if "visitor" not in request.cookies:
        raise web.HTTPForbidden
    n = int(request.match_info["number"])
    facts = (
        f'<tr><th>SKU</th><td id="sku">S{n:07}</td></tr><tr><th>Stock</th><td id="stock">{n % 23}</td></tr>'
    )
    return page(f'<table>{facts}</table><p class="description">{words(n, 40)}</p>{REVIEWS}')


async def main():
    app = web.Application()
    app.add_routes([web.get("/list/{pages}/{size}/{number}", listing), web.get("/item/{number}", item)])
    app.add_routes([web.get("/links/{size}", links)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    print(listener.getsockname()[1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
