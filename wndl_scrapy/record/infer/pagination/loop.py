"""The loop over a list's pages: as the visit turned them, or else as its first page suggests."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.links import says_next
from wndl_scrapy.learn.css import css_string
from wndl_scrapy.record.capture.request_params import ParamSlot
from wndl_scrapy.record.capture.traffic import Arrival
from wndl_scrapy.record.infer import postbacks
from wndl_scrapy.record.infer.draft import DraftEdge, DraftNode, How, ScriptDraft, how_of
from wndl_scrapy.record.infer.edges import EdgeWriter
from wndl_scrapy.record.infer.json_records import by_json, outside_lists
from wndl_scrapy.record.infer.listing import Listing, matches, value_of
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.pagination.cursors import Repeater
from wndl_scrapy.record.infer.sources import source_of
from wndl_scrapy.record.infer.triggers import Filling, Trigger, by_words, leads_to, selector_for, words_on
from wndl_scrapy.record.infer.visit_tree import Turn, VisitedPage
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.form import BUTTONS, PageForms
from wndl_scrapy.web.page import Page

_LAST_NUMBER = re.compile(r"(.*?)(\d{1,9})", re.DOTALL)
_LINK_HEADER: How = (("Header", "Link"), ("Rel", "next"))
_USUAL_NEXT = (
    "//a[@rel='next' or starts-with(@aria-label, 'Next') or "
    "translate(normalize-space(), 'NP›»→> ', 'np')='next' or translate(normalize-space(), 'NP›»→> ', 'np')='nextpage']"
)
# The link whose number is one more than the current page's, which stands before it.
_USUAL_NUMBER = (
    "//a[. > 1][. - 1 = preceding::text()[normalize-space()][1]"
    "[not(ancestor::a) or ancestor::*[@aria-current or contains(@class, 'active')]]]"
)


class PaginationLoop:
    def __init__(
        self,
        stop: VisitedPage,
        node: DraftNode,
        rule: Listing,
        draft: ScriptDraft,
        writer: EdgeWriter,
        given: dict[ParamSlot, str],
    ) -> None:
        """`given` are the references that the stop's own request is made with."""
        self._stop, self._node, self._rule = stop, node, rule
        self._draft, self._writer = draft, writer
        self._way = list(stop.lineage())
        self._turn = next(iter(stop.turns), None)
        self._repeater = Repeater(stop, node, rule, draft, writer, given)

    def add_loop(self) -> bool:
        """Whether there is a way on that the visit has shown to work, or that the page itself names."""
        stop, turn = self._stop, self._turn
        if turn and detect.adds_to(self._rule, turn.source.page, turn.arrival.page):
            # A loop would give the first records again with each page.
            return False
        if stop.page.is_json:
            edge = self._by_address() or self._repeater.edge()
        elif turn and turn.lead and turn.lead.filling:
            edge = self._by_postback() or self._by_form(turn.arrival, turn.lead, turn.lead.filling)
        else:
            edge = self._by_link() or self._by_address() or self._repeater.edge()
            edge = edge or self._by_button() or self._by_postback()
        if edge:
            self._add(edge)
            self._draft.is_stateful |= not edge.counter and self._repeats_its_request()
            # The visit began in the middle of the list.
            if not stop.page.is_json and not edge.counter and (way_back := previous_link(stop.page)):
                self._add(self._follow(way_back, "previous"))
        return edge is not None and not self._repeater.is_guessing

    def add_usual_link(self) -> None:
        """For a list that had one page in the visit, but may have more on another day or for another input."""
        hows: list[How] = [(("XPath", xpath),) for xpath in (_USUAL_NEXT, _USUAL_NUMBER)]
        for number, how in enumerate(how for how in hows if not matches(how, self._stop.page)):
            self._add(replace(self._follow(how), is_fallback=number > 0))

    def _repeats_its_request(self) -> bool:
        """Whether the server keeps the place in the list, and so is asked the same for each page."""
        turn = self._turn
        if turn and turn.lead and turn.lead.filling:
            again = leads_to(turn.arrival.request, turn.arrival.page)
            fillings = (lead.filling for lead in again if lead.filling)
            return any(own.form.fingerprint == turn.lead.filling.form.fingerprint for own in fillings)
        found = detect.next_page(self._stop.page)
        url = turn.arrival.request.url if turn else found.url if found else None
        if (
            turn
            and turn.lead
            and any(says_next(lead.words) for lead in leads_to(turn.arrival.request, turn.arrival.page))
        ):
            return True
        return url is not None and not self._stop.page.is_json and not re.search(r"\d", url.split("/", 3)[3])

    def _add(self, edge: DraftEdge) -> None:
        self._node.edges.append(replace(edge, dest=self._node.name))

    def _follow(self, how: How, stem: str = "next") -> DraftEdge:
        edge = DraftEdge(self._draft.lead(self._node, stem, how))
        model = self._turn.arrival if self._turn else self._stop.arrival
        edge.headers = self._writer.headers(model, self._way)
        return edge

    def _by_link(self) -> DraftEdge | None:
        """The selector that leads on from the most pages. It must lead on from the first."""
        pages = self._stop.pages
        ways = [how_of(found.query) for page in pages if (found := detect.next_page(page))]
        clicked = [turn.lead for turn in self._stop.turns[:1] if turn.lead]
        if not ways:
            ways += (
                how for lead in clicked if not lead.words[:1].isdecimal() for how in by_words(lead.element)
            )
            ways += (selector_for(lead, is_constant=False) for lead in clicked if not lead.words)
        fitting = [how for how in ways if matches(how, pages[0]) and self._repeater.goes_on(how)]
        best = max(fitting, key=lambda how: sum(bool(matches(how, page)) for page in pages), default=None)
        return self._follow(best) if best else None

    def _by_button(self) -> DraftEdge | None:
        page = self._stop.page
        for button in page.document.select(BUTTONS):
            if says_next(words_on(button)) and PageForms(page).clicked(button):
                how = next((how for how in by_words(button) if matches(how, page)[:1] == [button]), None)
                return self._follow(how) if how else None
        return None

    def _by_postback(self) -> DraftEdge | None:
        """By the link that says "next", else by the next number, else by the link that was clicked."""
        page, turn = self._stop.page, self._turn
        filling = turn.lead.filling if turn and turn.lead else None
        trigger = filling.trigger if filling else None
        if filling and not trigger:
            return None
        names = (
            postbacks.names_for(trigger, filling.changes) if filling and trigger else postbacks.USUAL_NAMES
        )
        function = postbacks.function_of(trigger) if trigger else postbacks.USUAL_FUNCTION
        links = [link for link in postbacks.links_of(page) if postbacks.function_of(link) == function]
        control = (("CSS", f"input[name={css_string(next(filter(None, names)))}]"),)
        for link, xpath in _ways_on(links, trigger):
            if matches((("XPath", xpath),), page)[:1] == [link] and matches(control, page):
                edge = self._follow(control, "form")
                readings = postbacks.readings(link, names, (("XPath", f"{xpath}/@href"),))
                edge.params = [
                    (name, self._draft.lead(self._node, "next", how)) for name, how in readings.items()
                ]
                return edge
        return None

    def _by_form(self, arrival: Arrival, lead: Trigger, filling: Filling) -> DraftEdge | None:
        """The page's own form, with a counter for a number that the user or a script set."""
        named = {name: values[0] for name, values in filling.changes.items()}
        button = filling.button
        is_numbered = button is not None and lead.words.isdecimal()
        if button is not None and is_numbered:
            named[button.attr("name") or ""] = button.attr("value") or ""
        counted = [(name, found) for name, value in named.items() if (found := _LAST_NUMBER.fullmatch(value))]
        counted = [(n, found) for n, found in counted if n != "__EVENTTARGET" and len(found[0]) < 20]
        worded = by_words(button) if button is not None and not is_numbered and not filling.changes else ()
        how = next((how for how in worded if matches(how, lead.page)[:1] == [button]), None)
        fixed = [value for name, value in named.items() if name not in dict(counted[:1])]
        is_of_one_page = any(value.isdecimal() or value not in arrival.page.text for value in fixed)
        if (filling.trigger and not counted) or is_of_one_page:
            # It would ask for the second page again and again.
            return None
        whole = lead if filling.spares_its_button else Trigger(lead.page, lead.element)
        edge = self._follow(how or selector_for(whole if counted else lead, is_constant=False))
        given = {}
        for name, found in counted[:1]:
            edge.counter, counter = self._repeater.counter(slug(name), None, int(found[2]))
            given[name] = found[1] + counter
        edge.params = self._writer.filled(arrival, filling, self._way, given)
        return edge

    def _by_address(self) -> DraftEdge | None:
        """The response names the next page's address."""
        page, turn = self._stop.page, self._turn
        ways = [_LINK_HEADER]
        if page.is_json:
            ways += (by_json(p) for p, v in outside_lists(page.json) if _is_next_address(p, v, turn, page))
        elif turn:
            texts = (turn.arrival.request.url, "/" + turn.arrival.request.url.split("/", 3)[3])
            found = filter(None, (source_of(text, page) for text in texts))
            ways += (how for how in found if value_of(how, turn.arrival.page))
        how = next((how for how in ways if value_of(how, page)), None)
        return self._follow(how) if how and self._stop.arrival.request.method == "GET" else None


def _ways_on(links: Sequence[Element], clicked: Element | None) -> Iterator[tuple[Element, str]]:
    """The links that may lead to the next page, the surest first, each with its XPath."""

    def worded(chosen: Iterable[Element]) -> Iterator[tuple[Element, str]]:
        return ((link, how[0][1]) for link in chosen for how in by_words(link) if how[0][0] == "XPath")

    yield from worded(link for link in links if says_next(words_on(link)) or words_on(link) in (">", "›"))
    yield from ((link, postbacks.after_the_current(link)) for link in links if words_on(link) == "2")
    if clicked is not None and slug(words_on(clicked)) not in ("last", "last_page"):
        yield from worded([clicked])


def _is_next_address(place: tuple[str | int, ...], value: object, turn: Turn | None, page: Page) -> bool:
    if not isinstance(value, str) or not value.startswith(("http", "/", "?")):
        return False
    is_named = "next" in slug(" ".join(map(str, place))).split("_")
    return is_named or bool(turn and resolve(value, page.url) == turn.arrival.request.url)


def previous_link(page: Page) -> How | None:
    for link in page.document.select(
        "a[href]:not([href^='#'], [href^='javascript:'], .disabled, .disabled *)"
    ):
        if resolve(link.attr("href") or "", page.base, page.charset) == page.url:
            continue
        if "prev" in (link.attr("rel") or "").split():
            return (("CSS", "a[rel~=prev]"),)
        if slug(words_on(link)) in ("prev", "previous", "previous_page", "newer"):
            return next(by_words(link), None)
    return None
