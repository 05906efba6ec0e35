"""The demo's second shop, with some of the same books at other prices."""

from __future__ import annotations

from html import escape

from wndl_scrapy.demo.catalogue import dollars, search
from wndl_scrapy.demo.exchange import DemoRequest, DemoResponse, Site, page


def offers(request: DemoRequest) -> DemoResponse:
    rows = "\n".join(
        f"<tr><td>{escape(book.title)}</td><td>{dollars(book.outlet_cents)}</td></tr>"
        for book in search(request.params.get("q", ""))
        if book.outlet_cents
    )
    table = f'<table id="offers"><thead><tr><th>Book<th>Our price</thead>{rows}</table>'
    return page("Demo Outlet", "Offers", table if rows else '<p class="none">No offers match.</p>')


OUTLET: Site = {"/": offers}
