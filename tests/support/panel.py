"""A user of the recorder's panel. Pages are handed to the controller as Chromium would hand them."""

import json

from tests.support.scripts import HOST
from tests.support.simulation import simulate
from tests.support.visits import cards, details, html, part
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole
from wndl_scrapy.record.panel.autosave import Autosave
from wndl_scrapy.record.panel.controller import PanelController
from wndl_scrapy.record.panel.existing_script import open_script
from wndl_scrapy.record.panel.pointing import path_of
from wndl_scrapy.record.panel.recording import Recording
from wndl_scrapy.storage.atomic import write_file
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

NEWS = "".join(
    f'<li><a href="/news/{n}">A piece of news, number {n}</a> <i>day {n}</i></li>' for n in range(3)
)
PAGES = {
    "/list?kind=all": html(
        f'<div>{cards(part(1))}</div><a href="/list?kind=all&page=2">Next</a><ul>{NEWS}</ul>'
    ),
    "/list?kind=all&page=2": html(f"<div>{cards(part(2))}</div>"),
    **details(),
}


class User:
    def __init__(self, folder, text=None, pages=PAGES):
        self.script, self.pages = folder / "script.xml", pages
        if text:
            self.script.write_bytes(text if isinstance(text, bytes) else text.encode())
        opened = open_script(self.script) if text else None
        self.autosave = Autosave(self.script, opened and opened.text, write_file)
        self.controller = PanelController(Recording(opened), self.autosave)

    def loads(self, path, role=RequestRole.PAGE):
        body = self.pages[path]
        page = Page(
            HOST + path,
            (body if isinstance(body, str) else json.dumps(body)).encode(),
            "text/html; charset=utf-8",
        )
        self.controller.from_network(HttpExchange(HttpRequest("GET", page.url), {}, 200, page, role))
        return page

    def sees(self, path, shown=None):
        self.controller.from_page({"kind": "touched"})
        self.loads(path)
        self.shows(path, shown or self.pages[path])

    def shows(self, path, markup):
        self.shown = Page(HOST + path, markup.encode())
        self.controller.from_page({"kind": "shown", "address": HOST + path, "markup": markup})
        self.view = self.controller.refresh()[0]

    def sends(self, do, **more):
        self.controller.from_panel({"do": do, **more})
        self.view = self.controller.refresh()[0]
        return self.view["message"] and self.view["message"]["text"]

    def clicks(self, selector, number=0, what="column", **more):
        self.sends("pick", what=what, **more)
        return self.sends("point", path=path_of(self.shown.document.select(selector)[number]))

    @property
    def columns(self):
        return [column["name"] for column in self.view["page"]["table"]["columns"]]

    def takes(self, words):
        (number,) = (n for n, text in enumerate(self.view["page"]["candidates"]) if words in text)
        return self.sends("take", number=number)

    def run(self, **inputs):
        result = simulate(self.view["script"], self.pages, **inputs)
        assert result.report.status == 0, str(result.report)
        return result.rows
