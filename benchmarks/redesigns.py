"""Seeded redesigns of a page, and a script's upkeep on a site that is held in memory."""

from __future__ import annotations

import random
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, urljoin, urlsplit

from turbohtml import Document, Element, Node, Text

from wndl_scrapy.demo.exchange import DemoRequest
from wndl_scrapy.demo.server import SITES
from wndl_scrapy.engine.fetch import Fetch, Gone
from wndl_scrapy.engine.host import Answer, drive
from wndl_scrapy.engine.inputs import Inputs
from wndl_scrapy.extract.selector import Match, TextMatch
from wndl_scrapy.extract.selector_rule import Field, SelectorRule, records_of
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.upkeep.repair.patch import ScriptFiles
from wndl_scrapy.upkeep.repair.run import Repair, repair
from wndl_scrapy.upkeep.snapshot.create import take_snapshot
from wndl_scrapy.upkeep.snapshot.mask import Masker
from wndl_scrapy.upkeep.snapshot.replay import Replay, replay
from wndl_scrapy.upkeep.snapshot.sample import DEFAULT_PAGE_LIMIT, Sampler
from wndl_scrapy.upkeep.snapshot.store import Snapshot
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRun, SentRequest
from wndl_scrapy.web.page import Page

HTML = "text/html; charset=utf-8"
Site = Callable[[Fetch], Answer]


def html_page(url: str, html: str) -> Page:
    return Page(url, html.encode(errors="replace"), HTML)


def static_site(pages: dict[str, str]) -> Site:
    def answer(fetch: Fetch) -> Answer:
        url = fetch.request.url
        return Answer(html_page(url, pages[url]) if url in pages else Gone(404))

    return answer


def demo_site(change: Callable[[str, str], str] = lambda node, html: html) -> Site:
    """`change` is given the node's name and its page."""
    cookies: dict[str, str] = {}

    def answer(fetch: Fetch) -> Answer:
        method, url, body = fetch.request[:3]
        while True:
            address = urlsplit(url)
            params = dict(parse_qsl(f"{address.query}&{body.decode()}"))
            given = SITES[address.netloc][address.path](DemoRequest(method, params, cookies, {}, body))
            cookies.update({n: c.value for n, c in SimpleCookie(given.headers.get("Set-Cookie", "")).items()})
            if "Location" not in given.headers:
                page = html_page(url, change(fetch.hop.node.name, given.body))
                return Answer(page if given.status == 200 else Gone(404), url != fetch.request.url)
            method, url, body = "GET", urljoin(url, given.headers["Location"]), b""

    return answer


def sample(
    source: Source,
    site: Site,
    limit: int | None,
    revisits: Sequence[tuple[str, SentRequest]] = (),
    **inputs: str,
) -> RecordedRun:
    plan = compile_script(source).plan()
    sampler = Sampler(plan, Inputs(plan, inputs), limit, Masker(plan, ()), revisits)
    drive(sampler, site)
    return sampler.recording(sampler.report)


class SnapshottedScript:
    """A script with a snapshot."""

    def __init__(
        self, source: Source, site: Site, limit: int | None = DEFAULT_PAGE_LIMIT, **inputs: str
    ) -> None:
        self.source, self._limit, self._inputs = source, limit, inputs
        compiled = compile_script(source)
        self.snapshot: Snapshot = take_snapshot(
            compiled, compiled.plan(), sample(source, site, limit, **inputs)
        )

    def run(self, site: Site, source: Source | None = None) -> Replay:
        """A whole run, with its drift."""
        source = source or self.source
        traffic = sample(source, site, None, **self._inputs).traffic
        return replay(compile_script(source).plan(), traffic, self.snapshot.page_tables)

    def repair(self, site: Site, source: Source | None = None) -> Repair:
        def live(draft: Source, revisits: Sequence[tuple[str, SentRequest]]) -> RecordedRun:
            return sample(draft, site, self._limit, revisits, **self._inputs)

        return repair(ScriptFiles(source or self.source), None, self.snapshot, live)


@dataclass
class _Record:
    context: Node
    nodes: dict[str, Node]

    @property
    def is_whole(self) -> bool:
        """Whether one element holds it, and not several siblings."""
        return all(self.context in [node, *node.ancestors] for node in self.nodes.values())


@dataclass
class Redesign:
    """Each change is the same on every page, as that of a template is."""

    seed: int
    changes: Sequence[str]
    # What `removed` takes out of each record.
    field: str | None = None

    def __call__(self, html: str, rule: SelectorRule | None) -> str:
        page = html_page("http://site.example/", html)
        records = _values(rule, page) if rule else []
        for change in self.changes:
            getattr(self, f"_{change}")(page.document, records)
        return page.document.html

    def _pick(self, name: str) -> int:
        return zlib.crc32(f"{self.seed} {name}".encode())

    def _word(self, name: str) -> str:
        chance = random.Random(self._pick(name))
        return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(3))

    def _renamed(self, document: Document, records: list[_Record]) -> None:
        for element in document.select("[class], [id], [itemprop], a[rel]"):
            for name in "class", "id", "itemprop", "rel":
                if value := element.attr(name):
                    element.attrs[name] = " ".join(map(self._word, value.split()))

    def _wrapped(self, document: Document, records: list[_Record]) -> None:
        for element in document.select(
            "body :is(div, p, h1, h2, h3, h4, article, table, ul, dl, a, b, span)"
        ):
            kind = f"{element.tag} {re.sub('[0-9]', '', element.attr('class') or '')}"
            is_inline = element.tag in ("a", "b", "span") or element.closest("p, a")
            if self._pick(kind) % 3 and not element.closest("svg"):
                element.wrap(Element("span" if is_inline else "div", {"class": self._word(kind)}))

    def _cards(self, document: Document, records: list[_Record]) -> None:
        parts = document.select("table, thead, tbody, tfoot, tr, td, th, caption")
        columns = {
            e: sum(isinstance(n, Element) for n in e.previous_siblings) for e in parts if e.tag == "td"
        }
        for element in parts:
            element.attrs.clear()
            element.attrs["class"] = self._word(f"{element.tag} {columns.get(element)}")
            element.tag = "div"

    def _reordered(self, document: Document, records: list[_Record]) -> None:
        """The parts of a record that hold its fields stand in reverse, and a table's heading follows suit."""
        parents: dict[Element, None] = {}
        for record in records:
            if len(record.nodes) > 1 and record.is_whole:
                parents |= dict.fromkeys(_parents_to_reorder(list(record.nodes.values())))
        for parent in parents:
            _reverse_children(parent)

    def _removed(self, document: Document, records: list[_Record]) -> None:
        """Unless another field lies in it, so that more would go."""
        for record in (record for record in records if self.field in record.nodes):
            node = record.nodes[self.field]
            others = [other for name, other in record.nodes.items() if name != self.field]
            if node.parent and not any(node in [other, *other.ancestors] for other in others):
                node.extract()


def _parents_to_reorder(nodes: Sequence[Node]) -> list[Element]:
    """The nearest element around all the nodes; and if that is a table's row, its rows of headings too."""
    parent = next(each for each in nodes[0].ancestors if all(each in list(node.ancestors) for node in nodes))
    if not isinstance(parent, Element):
        return []
    table = parent.closest("table") if parent.tag == "tr" else None
    return [parent, *table.select("tr:has(> th + th)")] if table else [parent]


def _reverse_children(parent: Element) -> None:
    """Each element moves together with the text before it."""
    groups: list[list[Node]] = [[]]
    for child in parent.children:
        groups[-1].append(child)
        if isinstance(child, Element):
            groups.append([])
    for group in [*reversed(groups[:-1]), groups[-1]]:
        for child in group:
            parent.append(child.extract())


def _values(rule: SelectorRule, page: Page) -> list[_Record]:
    """For each record, the nodes that its fields are read from."""
    contexts = records_of(rule.records, page) if rule.records else [page.document]
    fields = [field for field in rule.selected if not field.declared.is_repeated]
    records = []
    for context in contexts:
        nodes = {field.declared.name: _node(field.selector.first(context, page)) for field in fields}
        records.append(_Record(context, {name: node for name, node in nodes.items() if node is not None}))
    return records


def _node(match: Match | None) -> Node | None:
    if isinstance(match, TextMatch) and not match.attribute:
        return next(
            child for child in match.element.children if isinstance(child, Text) and child.data == match.text
        )
    return match.element if isinstance(match, TextMatch) else match if isinstance(match, Node) else None


def churned(html: str, rule: SelectorRule, part: int, prices: bool = False) -> str:
    """A list without every fourth record; with `prices`, a fifth of its prices have changed too."""
    page = html_page("http://site.example/", html)
    records = _values(rule, page) if rule.records else []
    may_go = len(records) > 3 and all(record.is_whole for record in records)
    for number, record in enumerate(records):
        if number % 4 == part and record.nodes and may_go:
            record.context.extract()
        elif prices and number % 5 == 0 and (price := record.nodes.get("price")):
            _change_figures(price)
    return page.document.html


def _change_figures(price: Node) -> None:
    for node in [price, *price.descendants]:
        if isinstance(node, Text):
            node.data = re.sub(r"(?<![\d.,])\d", lambda digit: f"{int(digit[0]) % 9 + 1}", node.data)


def without_field(source: Source, field: Field) -> Source:
    place = field.declared.place
    return replace(source, text=source.text[: place.start] + source.text[place.end :])
