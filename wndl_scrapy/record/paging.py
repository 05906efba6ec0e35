"""The loop over a list's pages: as the visit turned them, or else as its first page suggests."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from turbohtml import Element

from wndl_scrapy.learn.css import css_string
from wndl_scrapy.learn.discover.next_page import says_next
from wndl_scrapy.record import postbacks, turning
from wndl_scrapy.record.draft import Draft, Edge, How, Node, how_of, reference
from wndl_scrapy.record.edges import EdgeWriter
from wndl_scrapy.record.json_records import by_json, facts_of, outside_lists
from wndl_scrapy.record.leads import Filling, Lead, by_words, leads_to, selector_for, words_on
from wndl_scrapy.record.listing import Listing, matches, value_of
from wndl_scrapy.record.sent import Sent, Slot
from wndl_scrapy.record.sources import source_of
from wndl_scrapy.record.stops import Stop, Turn
from wndl_scrapy.record.traffic import Arrival, Role
from wndl_scrapy.record.words import (
    CURSOR,
    HAS_MORE,
    OFFSET,
    OFFSET_END,
    PAGE_COUNT,
    PAGE_NUMBER,
    PAGE_SIZE,
    TOTAL,
    name_from,
    slug,
)
from wndl_scrapy.web.address import resolve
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


def first_page(stop: Stop) -> dict[Slot, str]:
    """What to change in a request that began past the start, as "Load more" does."""
    if stop.each or stop.lead or not stop.listings or turning.next_page(stop.page):
        return {}
    size, starts = len(stop.listings[0].rows(stop.page)), {}
    turned = {slot for turn in stop.turns for slot in turn.changes}
    for slot, value in stop.sent.values.items():
        if turning.is_paging(slot) and value.isdecimal() and int(value) > 1 and not CURSOR.search(slot.word):
            # `p` may be a product, and `from` a year.
            if (
                slot.word in ("p", "from", "start")
                and slot not in turned
                and (int(value) > 10 * size or slot.word == "p")
            ):
                continue
            starts[slot] = "0" if OFFSET.fullmatch(slot.word) else "1"
    return starts


class Pager:
    def __init__(
        self, stop: Stop, node: Node, rule: Listing, draft: Draft, writer: EdgeWriter, given: dict[Slot, str]
    ) -> None:
        """`given` are the references that the stop's own request is made with."""
        self._stop, self._node, self._rule = stop, node, rule
        self._draft, self._writer, self._given = draft, writer, given
        self._way = list(stop.lineage())
        self._turn = next(iter(stop.turns), None)
        self._is_guessing = False

    def add_loop(self) -> bool:
        """Whether there is a way on that the visit has shown to work, or that the page itself names."""
        stop, turn = self._stop, self._turn
        if turn and turning.adds_to(self._rule, turn.source.page, turn.arrival.page):
            # A loop would give the first records again with each page.
            return False
        if stop.page.is_json:
            edge = self._by_address() or self._by_request()
        elif turn and turn.lead and turn.lead.filling:
            edge = self._by_postback() or self._by_form(turn.arrival, turn.lead, turn.lead.filling)
        else:
            edge = self._by_link() or self._by_address() or self._by_request()
            edge = edge or self._by_button() or self._by_postback()
        if edge:
            self._add(edge)
            self._draft.is_stateful |= not edge.counter and self._repeats_its_request()
            # The visit began in the middle of the list.
            if not stop.page.is_json and not edge.counter and (way_back := previous_link(stop.page)):
                self._add(self._follow(way_back, "previous"))
        return edge is not None and not self._is_guessing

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
        found = turning.next_page(self._stop.page)
        url = turn.arrival.request.url if turn else found.url if found else None
        if (
            turn
            and turn.lead
            and any(says_next(lead.words) for lead in leads_to(turn.arrival.request, turn.arrival.page))
        ):
            return True
        return url is not None and not self._stop.page.is_json and not re.search(r"\d", url.split("/", 3)[3])

    def _add(self, edge: Edge) -> None:
        self._node.edges.append(replace(edge, dest=self._node.name))

    def _follow(self, how: How, stem: str = "next") -> Edge:
        edge = Edge(self._draft.lead(self._node, stem, how))
        model = self._turn.arrival if self._turn else self._stop.arrival
        edge.headers = self._writer.headers(model, self._way)
        return edge

    def _by_link(self) -> Edge | None:
        """The selector that leads on from the most pages. It must lead on from the first."""
        pages = self._stop.pages
        ways = [how_of(found.query) for page in pages if (found := turning.next_page(page))]
        clicked = [turn.lead for turn in self._stop.turns[:1] if turn.lead]
        if not ways:
            ways += (
                how for lead in clicked if not lead.words[:1].isdecimal() for how in by_words(lead.element)
            )
            ways += (selector_for(lead, is_constant=False) for lead in clicked if not lead.words)
        fitting = [how for how in ways if matches(how, pages[0]) and self._goes_on(how)]
        best = max(fitting, key=lambda how: sum(bool(matches(how, page)) for page in pages), default=None)
        return self._follow(best) if best else None

    def _goes_on(self, how: How) -> bool:
        """Whether the way to the second page can lead on from it. What a script fetches often has records alone."""
        if self._turn is None or self._turn.arrival.role is not Role.DATA:
            return True
        first, second = self._turn.source.page, self._turn.arrival.page
        return bool(matches(how, second)) or len(self._rule.rows(second)) < len(self._rule.rows(first))

    def _by_button(self) -> Edge | None:
        page = self._stop.page
        for button in page.document.select(BUTTONS):
            if says_next(words_on(button)) and PageForms(page).clicked(button):
                how = next((how for how in by_words(button) if matches(how, page)[:1] == [button]), None)
                return self._follow(how) if how else None
        return None

    def _by_postback(self) -> Edge | None:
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

    def _by_form(self, arrival: Arrival, lead: Lead, filling: Filling) -> Edge | None:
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
        if filling.trigger and not counted:
            # It would ask for the second page again and again.
            return None
        whole = lead if filling.spares_its_button else Lead(lead.page, lead.element)
        edge = self._follow(how or selector_for(whole if counted else lead, is_constant=False))
        given = {}
        for name, found in counted[:1]:
            edge.counter, counter = self._counter(slug(name), None, int(found[2]))
            given[name] = found[1] + counter
        edge.params = self._writer.filled(arrival, filling, self._way, given)
        return edge

    def _by_address(self) -> Edge | None:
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

    def _by_request(self) -> Edge | None:
        """The same request again, with a cursor from the response or with a counter."""
        stop, turn = self._stop, self._turn
        model = turn.arrival if turn else stop.arrival
        values, given, counter, condition = Sent(model.request).values, dict(self._given), None, None
        for slot in self._moving_slots(values) or self._unsent_slots():
            value = values.get(slot, "")
            is_count = (value.isdecimal() or slot not in values) and not CURSOR.search(slot.word)
            if how := self._cursor(slot, value):
                given[slot] = self._draft.lead(self._node, "next", how)
            elif is_count and counter is None:
                counter, given[slot] = self._counter(slot.word, *self._numbers(slot, value))
                condition = self._within_pages(dict(counter))
            elif is_count and (follower := self._follower(slot, value)):
                given[slot] = follower
            elif turn or is_count:
                # Left as it is, it would hold the loop at the second page.
                return None
        if given == self._given:
            return None
        self._is_guessing = turn is None
        edge = self._writer.scripted(model, self._way, given)
        edge.counter, edge.condition = counter, self._has_more() or condition
        return edge

    def _moving_slots(self, values: Mapping[Slot, str]) -> list[Slot]:
        """Those of the `values` that differ from page to page."""
        turns, size = self._stop.turns, len(self._rule.rows(self._stop.page))
        if turns:
            slots = [slot for slot in turns[0].changes if turning.is_paging(slot)]
            # A page and the request for more of it differ in much else, so only like requests show the rest.
            alike = next((turn for turn in turns if turn.source.role is turn.arrival.role), None)
            slots += (slot for slot in (alike.changes if alike else ()) if values.get(slot, "page") != "page")
            others = [slot for slot in turns[0].changes if slot.part != "path"]
            slots = slots or [slot for slot in others if self._cursor(slot, values[slot])][:1]
            slots = slots or [slot for slot in others if values[slot] in ("1", "2", str(size))][:1]
            slots = [s for s in slots if s in self._stop.sent.values or not PAGE_SIZE.fullmatch(s.word)]
        else:
            slots = [
                slot for slot in values if turning.is_paging(slot) and self._stop.arrival.role is Role.DATA
            ]
        starts = [
            int(values[slot]) for slot in slots if OFFSET.fullmatch(slot.word) and values[slot].isdecimal()
        ]
        for slot, value in values.items():
            if OFFSET_END.fullmatch(slot.word) and value.isdecimal():
                slots += [slot] * any(0 < int(value) - start <= size for start in starts)
        return list(dict.fromkeys(slots))

    def _follower(self, slot: Slot, value: str) -> str | None:
        """An edge has one counter, so a second number goes on from what the page's own address says."""
        stop = self._stop
        if slot.part != "query" or slot.outer or not stop.sent.values.get(slot, "").isdecimal():
            return None
        step = int(value) - int(stop.sent.values[slot])
        step = (
            step if step > 0 else 1 if PAGE_NUMBER.fullmatch(slot.word) else len(self._rule.rows(stop.page))
        )
        how = (("Page", "URL"), ("Regex", rf"[?&]{re.escape(slot.name)}=(\d+)"), ("As", "Number"))
        if value_of(how, stop.page) is None:
            return None
        own = self._field(name_from(slot.name, "number"), how)
        self._node.computed[name := self._draft.new_name(f"next_{own}")] = f"${own} + {step}"
        return reference(name)

    def _unsent_slots(self) -> list[Slot]:
        """The first request often leaves out the page number or cursor that its answer speaks of."""
        if self._stop.arrival.request.method != "GET" or self._turn:
            return []
        for word, _, value in facts_of(self._stop.page):
            if value and word in ("next_cursor", "next_page_token", "next_page", "next_offset"):
                return [
                    Slot("query", (), {"next_page_token": "pageToken"}.get(word, word.removeprefix("next_")))
                ]
        return [
            Slot("query", (), word)
            for word, _, v in facts_of(self._stop.page)
            if (word, v) in (("page", 1), ("offset", 0))
        ][:1]

    def _cursor(self, slot: Slot, value: str) -> How | None:
        turn = self._turn
        if turn is None:
            named = [
                (word, how)
                for word, how, v in facts_of(self._stop.page)
                if CURSOR.search(word) and type(v) in (str, int)
            ]
            is_cursor = bool(CURSOR.search(slot.word))
            return next(
                (h for w, h in named if "prev" not in w and "start" not in w and (is_cursor or "next" in w)),
                None,
            )
        page = turn.source.page
        if not page.is_json:
            how = None if value.isdecimal() else source_of(value, page)
            return how if how and self._goes_on(how) else None
        said = [place for place, leaf in outside_lists(page.json) if str(leaf) == value]
        said.sort(key=lambda place: not CURSOR.search(slug(" ".join(map(str, place)))))
        if said and (not value.isdecimal() or CURSOR.search(slug(" ".join(map(str, said[0]))))):
            return by_json(said[0])
        if self._rule.records and not (PAGE_NUMBER.fullmatch(slot.word) or OFFSET.fullmatch(slot.word)):
            last = self._rule.rows(page)[-1]
            for field in (field for field in self._rule.fields if str(last[field.name]) == value):
                return (("JSON", f"{self._rule.records[0][1]} | [-1] | {field.how[0][1]}"),)
        return None

    def _numbers(self, slot: Slot, value: str) -> tuple[int | None, int | None]:
        """A counter's value on the first page and on the second, where the visit shows them."""
        own = first_page(self._stop).get(slot) or self._stop.sent.values.get(slot, "")
        is_next = self._turn is not None and not first_page(self._stop)
        return int(own) if own.isdecimal() else None, int(value) if is_next else None

    def _counter(self, word: str, first: int | None, second: int | None) -> tuple[How, str]:
        size = len(self._rule.rows(self._stop.page))
        is_offset = bool(OFFSET.fullmatch(word)) or (
            not PAGE_NUMBER.fullmatch(word) and second is not None and size > 2 and second >= size
        )
        if first is None:
            first = (1 if second == size + 1 else 0) if is_offset else (0 if second == 1 else 1)
        name = self._draft.new_name("offset" if is_offset else "page")
        if is_offset and second is not None and second - first > size and second - first in self._limits():
            # The server leaves records out of a page, so their number does not give the next offset.
            return (("Name", name), ("From", str(first)), ("Step", str(second - first))), reference(name)
        counter = [("Name", name), *[("Counts", "Records")] * is_offset]
        return (*counter, *[("From", str(first))] * (first != (0 if is_offset else 1))), reference(name)

    def _limits(self) -> list[int]:
        """How many records the request for the second page asks for."""
        values = Sent(self._turn.arrival.request).values if self._turn else {}
        return [int(v) for slot, v in values.items() if PAGE_SIZE.fullmatch(slot.word) and v.isdecimal()]

    def _field(self, stem: str, how: How) -> str:
        self._draft.lead(self._node, stem, how)
        return next(field.name for field in self._node.outside if field.how == how)

    def _has_more(self) -> str | None:
        flags = (
            how
            for word, how, value in facts_of(self._stop.page)
            if HAS_MORE.fullmatch(word) and type(value) is bool
        )
        return next((f"${self._field('has_more', how)}" for how in flags), None)

    def _within_pages(self, counter: dict[str, str]) -> str | None:
        """Some servers answer a page past the last with an error."""
        if any(
            HAS_MORE.fullmatch(word) and type(value) is bool for word, _, value in facts_of(self._stop.page)
        ):
            return None
        is_offset = "Counts" in counter or "Step" in counter
        pattern = TOTAL if is_offset else PAGE_COUNT
        size = len(self._rule.rows(self._stop.page)) if is_offset else 0
        for word, how, value in facts_of(self._stop.page):
            if pattern.fullmatch(word) and type(value) is int and value > size:
                starts_at_one = counter.get("From", "0" if "Counts" in counter else "1") == "1"
                return f"${self._field('last', how)} {'>=' if starts_at_one else '>'} ${counter['Name']}"
        return None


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
