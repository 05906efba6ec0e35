"""A shop on loopback whose templates and stock a test can change, and a script that is kept working on it."""

import random
from dataclasses import dataclass, field, replace
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, Request, build_opener

from benchmarks.redesigns import SnapshottedScript
from tests.support.scripts import HOST
from tests.support.server import QUICK, run
from tests.support.simulation import bag
from wndl_scrapy.engine.fetch import Failed, FailureKind, Gone
from wndl_scrapy.engine.host import Answer
from wndl_scrapy.language.source import Source
from wndl_scrapy.upkeep.repair.model import Refusal
from wndl_scrapy.web.page import Page

SCRIPT = f"""<WNDL Name="shop">
  <Map>
    <Entrance><Edge URL="{HOST}/list" Dest="list"/></Entrance>
    <Node Name="list">
      <ExtractRule>
        <Records CSS="li.item">
          <Field Name="name" CSS="h3"/>
          <Field Name="price" CSS=".price"/>
          <Field Name="stock" CSS=".stock"/>
          <Field Name="link" CSS="a.more" Type="Edge"/>
        </Records>
        <Field Name="next" CSS="a.next" Type="Edge"/>
        <Empty CSS=".none"/>
      </ExtractRule>
      <Edge URL="$link" Dest="item"/>
      <Edge URL="$next" Dest="list"/>
    </Node>
    <Node Name="item">
      <ExtractRule>
        <Field Name="code" CSS=".code"/>
        <Field Name="maker" CSS=".maker"/>
      </ExtractRule>
    </Node>
  </Map>
</WNDL>
"""
COLUMNS = "name", "price", "stock", "code", "maker"
CARD = (
    '<li class="item"><h3>{name}</h3><span class="price">{price}</span> <span class="stock">{stock}</span> '
    '<a class="more" href="{link}">Details</a></li>'
)
DETAIL = '<h1>{name}</h1><p>Code: <b class="code">{code}</b></p><p>Made by: <b class="maker">{maker}</b></p>'
_SORTS = "Amber", "Brass", "Cedar", "Dusky", "Enamel", "Folding", "Granite", "Heavy", "Ivory", "Jade"
_THINGS = "kettle", "lantern", "mirror", "notebook", "pitcher", "quilt", "rocker", "satchel", "teapot"
_MAKERS = "Quill and Sons", "Marsh Works", "Dale Brothers", "Fenn Limited", "Roe Studio"


def product(number):
    chance = random.Random(number)
    return {
        "number": number,
        "name": f"{_SORTS[number % 10]} {_THINGS[number % 9]}",
        "price": f"${chance.randint(10, 99)}.{chance.randint(10, 99)}",
        "stock": "In stock" if number % 4 else "Sold out",
        "code": f"SKU-{chance.randint(10_000, 99_999)}",
        "maker": chance.choice(_MAKERS),
    }


def products(first, end):
    return [product(number) for number in range(first, end)]


@dataclass(frozen=True)
class Shop:
    """A template is a format string, or a function of the product that gives one."""

    stock: list = field(default_factory=lambda: products(0, 15))
    card: object = CARD
    detail: object = DETAIL
    frame: str = "<ul>{cards}</ul><nav>{previous} {next}</nav>"
    previous: str = '<a class="prev" href="{to}">Prev</a>'
    next: str = '<a class="next" href="{to}">Next</a>'
    link: str = "/item/{number}"
    paging: str = "/list?page={}"
    size: int = 6

    def but(self, **changes):
        return replace(self, **changes)

    def restocked(self):
        """Three products have gone, four have come, and a fifth of the prices have changed."""
        stock = [each | {"price": "$7.77"} if each["number"] % 5 == 0 else each for each in products(3, 19)]
        return replace(self, stock=stock)

    @property
    def rows(self):
        return [{name: each[name] for name in COLUMNS} for each in self.stock]

    @property
    def pages(self):
        pages = {self.link.format(**each): _page(self._filled(self.detail, each)) for each in self.stock}
        starts = range(0, len(self.stock), self.size)
        addresses = ["/list", *(self.paging.format(n + 1) for n in range(1, len(starts)))]
        for n, start in enumerate(starts):
            cards = "\n".join(self._filled(self.card, each) for each in self.stock[start : start + self.size])
            previous = self.previous.format(to=addresses[n - 1]) if n else ""
            following = self.next.format(to=addresses[n + 1]) if addresses[n + 1 :] else ""
            pages[addresses[n]] = _page(self.frame.format(cards=cards, previous=previous, next=following))
        return {"/list": _page('<p class="none">Nothing is for sale.</p>')} | _without_fallback(pages)

    def _filled(self, template, each):
        return (template(each) if callable(template) else template).format(
            **each, link=self.link.format(**each)
        )


def _page(body):
    return f"<!DOCTYPE html><title>Shop</title><header>The corner shop</header><main>{body}</main>"


def _without_fallback(pages):
    """A Site answers an unknown query as it does the bare path, which would bring the first page again."""
    return {f"/list?page={n}": 404 for n in range(2, 12)} | pages


def over_http():
    """Answers an engine's fetches in this process, which is much quicker than starting Scrapy."""
    opener = build_opener(HTTPCookieProcessor(CookieJar()))

    def answer(fetch):
        method, url, body, content_type = fetch.request
        headers = {h.name: h.value for h in fetch.private_headers}
        headers |= {"Content-Type": content_type} if content_type else {}
        try:
            with opener.open(Request(url, body or None, headers, method=method)) as response:
                kept = {name.lower(): value for name, value in response.headers.items()}
                page = Page(response.url, response.read(), kept["content-type"], None, kept)
                return Answer(page, response.url != url)
        except HTTPError as error:
            with error:
                return Answer(
                    Gone(404)
                    if error.code == 404
                    else Failed(f"HTTP {error.code}", FailureKind.HTTP_STATUS, error.code)
                )

    return answer


class Upkeep:
    """Takes a snapshot of `pages`. Each method then serves other pages."""

    def __init__(self, site, pages, text=SCRIPT, **inputs):
        self._site = site
        self._script = SnapshottedScript(
            Source("shop.xml", text.replace(HOST, site.url)), self._serve(pages), **inputs
        )

    @property
    def snapshot(self):
        return self._script.snapshot

    def _serve(self, pages):
        self._site.pages = pages.pages if isinstance(pages, Shop) else pages
        return over_http()

    def run(self, pages):
        return self._script.run(self._serve(pages))

    def drift(self, pages):
        return self.run(pages).report.drift

    def repair(self, pages):
        return self._script.repair(self._serve(pages))

    def repairs(self, pages, names, rows=None):
        """Exactly these are changed, and a whole run of the new script then gives the right rows."""
        result = self.repair(pages)
        assert result.draft, (result.findings, result.problems)
        after = self._script.run(self._serve(pages), result.draft)
        assert bag(after.rows) == bag(rows or pages.rows), result.diff
        assert not after.report.status, str(after.report)
        assert {finding.verdict.name for finding in result.findings} == set(names.split()), result.diff
        return result

    def declines(self, pages, name):
        """Returns the reason."""
        result = self.repair(pages)
        assert (result.status, result.draft, result.diff) == (4, None, ""), result.diff
        reasons = {
            f.verdict.name: f.verdict.reason for f in result.findings if isinstance(f.verdict, Refusal)
        }
        assert name in reasons, (result.findings, result.problems)
        return reasons[name]


class Workspace:
    """The `wndl` command in a folder that has shop.xml."""

    def __init__(self, folder, site):
        self.folder, self.site = folder, site
        self.script, self.snapshot = folder / "shop.xml", folder / "shop.snapshot"

    def __call__(self, command, *words, env=None):
        settings = () if command == "test" else (f"--set={name}={value}" for name, value in QUICK.items())
        return run("wndl", command, *words, *settings, cwd=self.folder, env=env)

    def write(self, text=SCRIPT):
        self.script.write_text(text.replace(HOST, self.site.url), "utf-8")

    def take_snapshot(self, pages=None, text=SCRIPT, *words, env=None):
        self.site.pages = pages or Shop().pages
        self.write(text)
        done = self("snapshot", "shop.xml", *words, env=env)
        done.says(0, "Saved shop.snapshot")
        return done

    @property
    def files(self):
        """What the folder holds, with None for a folder."""
        paths = self.folder.rglob("*")
        return {str(p.relative_to(self.folder)): p.read_bytes() if p.is_file() else None for p in paths}
