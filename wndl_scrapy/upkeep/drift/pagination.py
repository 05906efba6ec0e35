"""Telling a list that has ended from a next-page field that no longer works. Both give a null, and no error."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import LinkValue, Value
from wndl_scrapy.extract.selector_rule import SelectorRule
from wndl_scrapy.plan.model import Follow, Plan, hops, walk
from wndl_scrapy.upkeep.snapshot.values import FormSignature, Reading, Way, destination
from wndl_scrapy.web.address import is_web, resolve
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_EXAMINED_PAGES = 20
_REMEMBERED_PAGES = 200
# So many lists that all end with exactly one full page are no coincidence.
_FULL_ENDINGS = 4
_HAS_MORE = re.compile(r"\.(?:has_?)?(?:more|next)(?:_?pages?|_?results)?$", re.IGNORECASE)
_CURSOR = re.compile(
    r"\.(?:next_?(?:page_?)?(?:cursor|token|url|link|offset)?|continuation\w*|after)\b", re.IGNORECASE
)
_BUTTONS = (
    ":is(button, a, [role=button]):not([disabled], [aria-disabled=true], .disabled, .disabled *, [hidden])"
)
_LOADS_MORE = re.compile(r"(?:load|show) more(?: \w+)?", re.IGNORECASE)
_PARAMETER_VALUE = re.compile(r"=[^&]*|\d+")


def next_fields(plan: Plan) -> dict[str, set[str]]:
    """For each node, the fields that only lead to its next page. The last page rightly lacks them."""
    found: dict[str, set[str]] = defaultdict(set)
    for step in walk(plan.steps):
        if isinstance(step, Follow):
            passes = step.hop.node.passes
            feeds = {name for page in step.nexts for name in page.reads}
            binds = (pair for take in step.takes for pair in take.binds)
            found[step.hop.node.name].update(passes.names[n] for n, variable in binds if variable in feeds)
    for hop in hops(plan.steps):
        # A cursor that each record has, such as its id, is an ordinary field.
        own = (f.name for rule in hop.node.passes.rules for f in rule.fields if not f.is_repeated)
        is_list = {f.name for rule in hop.node.passes.rules if _is_list(rule) for f in rule.fields}
        columns = {name for name in own if name in is_list and not hop.node.fields[name].is_edge}
        found[hop.node.name] -= columns
    return found


def _is_list(rule: object) -> bool:
    return isinstance(rule, SelectorRule) and rule.records is not None


def leads_on(value: Value) -> bool:
    return value.target is not None if isinstance(value, LinkValue) else value is not None


@dataclass
class PaginationMonitor:
    """What a snapshot says of one next-page field, and what a run has shown."""

    # Where it led, by the address of its page.
    ways: dict[str, str | FormSignature | None] = field(default_factory=dict)
    # How many records the pages that had it held.
    sizes: set[int] = field(default_factory=set)
    is_found: bool = False
    examined: int = 0
    missed_on: str | None = None
    strayed_on: str | None = None
    full_endings: int = 0
    other_endings: int = 0

    def learn(self, url: str, value: Reading, size: int) -> None:
        if value is not None and len(self.ways) < _REMEMBERED_PAGES:
            self.ways[url] = value.to if isinstance(value, Way) else str(value)
            self.sizes.add(size)

    def is_missed(self, page: Page, values: Sequence[Value], size: int) -> bool:
        """Whether it is null on a page that seems to go on. That counts only if no page of the run has it."""
        if not self.ways or self.is_found or any(map(leads_on, values)) or not self._may_examine():
            return False
        known, is_full = self.ways.get(page.url), size >= min(self.sizes)
        with suppress(PageError):
            if page.is_json:
                return _json_goes_on(page, known, is_full)
            if isinstance(known, FormSignature):
                controls = (form.select("[name]") for form in page.document.select("form"))
                named = ({control.attr("name") or "" for control in form} for form in controls)
                return is_full and not known.button and any(names == set(known.controls) for names in named)
            if following := _next_page(page):
                shapes = {_shape(way) for way in self.ways.values() if isinstance(way, str)}
                return is_full or _shape(following) in shapes
            return is_full and known is not None and _still_offers(page, known)
        return False

    def strays(self, page: Page, values: Sequence[Value], size: int, came_from: str | None) -> bool:
        """Whether it passes over a next link that it once took, or leads only back. One such page is proof."""
        known = self.ways.get(page.url)
        targets = {destination(value.target) for value in values if isinstance(value, LinkValue)} - {None}
        is_judged = bool(targets) or (not any(map(leads_on, values)) and size >= min(self.sizes, default=0))
        has_turned = isinstance(known, str) and is_web(known) and known not in targets
        goes_back = bool(self.ways) and targets == {came_from}
        if not (is_judged and (has_turned or goes_back) and _are_links(targets) and self._may_examine()):
            return False
        with suppress(PageError):
            following = None if page.is_json else _next_page(page)
            return following is not None and following not in targets and (goes_back or following == known)
        return False

    def _may_examine(self) -> bool:
        """Looking for a page's next link takes far longer than reading the page."""
        self.examined += 1
        return self.examined <= _EXAMINED_PAGES

    @property
    def problem(self) -> str | None:
        if self.missed_on and not self.is_found:
            return f"finds no next page, though {self.missed_on} has one"
        if self.strayed_on:
            return f"does not lead to the next page of {self.strayed_on}"
        if self.full_endings >= _FULL_ENDINGS and not (self.other_endings or self.is_found):
            return f"finds no next page, though all {self.full_endings:,} lists end with a full page"
        return None


def _are_links(targets: Set[str | FormSignature | None]) -> bool:
    return all(isinstance(target, str) for target in targets)


def _next_page(page: Page) -> str | None:
    # Only runs that doubt their next link pay for this import.
    from wndl_scrapy.heuristics.pagination.links import find_next_page

    return found.url if (found := find_next_page(page)) else None


def _shape(address: str) -> str:
    return _PARAMETER_VALUE.sub("", address)


def _still_offers(page: Page, known: str) -> bool:
    """Whether a page has its old link, or a button in its place that only a browser can follow."""
    from wndl_scrapy.heuristics.pagination.links import says_next

    for element in page.document.select(_BUTTONS):
        if (href := element.attr("href")) is not None:
            if resolve(href, page.base) == known:
                return True
        elif element.tag != "a" and not element.closest("[class*=carousel i], [class*=slide i]"):
            text = visible_text(element) or ""
            if says_next(text) or _LOADS_MORE.fullmatch(text):
                return True
    return False


def _json_goes_on(page: Page, known: str | FormSignature | None, is_full: bool) -> bool:
    members = dict(_members(page.json))
    flags = [value for path, value in members.items() if isinstance(value, bool) and _HAS_MORE.search(path)]
    if flags:
        return any(flags)
    # A response may repeat the cursor that it was asked with.
    texts = {p: v for p, v in members.items() if isinstance(v, str) and len(v) > 3 and v not in page.url}
    if isinstance(known, str) and any(map(known.endswith, texts.values())):
        return True
    return is_full and any(map(_CURSOR.search, texts))


def _members(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Those outside lists, where a cursor is."""
    if isinstance(value, dict):
        yield from (pair for key, member in value.items() for pair in _members(member, f"{path}.{key}"))
    else:
        yield path, value
