"""Next pages that no link or form leads to: the same request again, with a cursor or a counter."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import RequestRole
from wndl_scrapy.record.infer.draft import DraftEdge, DraftNode, How, ScriptDraft, reference
from wndl_scrapy.record.infer.edges import EdgeWriter
from wndl_scrapy.record.infer.json_records import by_json, facts_of, outside_lists
from wndl_scrapy.record.infer.listing import Listing, matches, value_of
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.sources import source_of
from wndl_scrapy.record.infer.visit_tree import VisitedPage
from wndl_scrapy.record.infer.words import (
    CURSOR,
    HAS_MORE,
    OFFSET,
    OFFSET_END,
    PAGE_COUNT,
    PAGE_NUMBER,
    PAGE_SIZE,
    TOTAL,
    name_from,
)


def first_page(stop: VisitedPage) -> dict[ParamSlot, str]:
    """What to change in a request that began past the start, as "Load more" does."""
    if stop.each or stop.lead or not stop.listings or detect.next_page(stop.page):
        return {}
    size, starts = len(stop.listings[0].rows(stop.page)), {}
    turned = {slot for turn in stop.turns for slot in turn.changes}
    for slot, value in stop.sent.values.items():
        if detect.is_paging(slot) and value.isdecimal() and int(value) > 1 and not CURSOR.search(slot.word):
            # `p` may be a product, and `from` a year.
            if (
                slot.word in ("p", "from", "start")
                and slot not in turned
                and (int(value) > 10 * size or slot.word == "p")
            ):
                continue
            starts[slot] = "0" if OFFSET.fullmatch(slot.word) else "1"
    return starts


class Repeater:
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
        self._draft, self._writer, self._given = draft, writer, given
        self._turn = next(iter(stop.turns), None)
        # Its edge rests on no page that the visit turned.
        self.is_guessing = False

    def edge(self) -> DraftEdge | None:
        """None unless every value that changes from page to page can be worked out."""
        stop, turn = self._stop, self._turn
        model = turn.arrival if turn else stop.arrival
        values, given, counter, condition = RequestParams(model.request).values, dict(self._given), None, None
        for slot in self._moving_slots(values) or self._unsent_slots():
            value = values.get(slot, "")
            is_count = (value.isdecimal() or slot not in values) and not CURSOR.search(slot.word)
            if how := self._cursor(slot, value):
                given[slot] = self._draft.lead(self._node, "next", how)
            elif is_count and counter is None:
                counter, given[slot] = self.counter(slot.word, *self._numbers(slot, value))
                condition = self._within_pages(dict(counter))
            elif is_count and (follower := self._follower(slot, value)):
                given[slot] = follower
            elif turn or is_count:
                # Left as it is, it would hold the loop at the second page.
                return None
        if given == self._given:
            return None
        self.is_guessing = turn is None
        edge = self._writer.scripted(model, list(stop.lineage()), given)
        edge.counter, edge.condition = counter, self._has_more() or condition
        return edge

    def _moving_slots(self, values: Mapping[ParamSlot, str]) -> list[ParamSlot]:
        """Those of the `values` that differ from page to page."""
        turns, size = self._stop.turns, len(self._rule.rows(self._stop.page))
        if turns:
            slots = [slot for slot in turns[0].changes if detect.is_paging(slot)]
            # A page and the request for more of it differ in much else, so only like requests show the rest.
            alike = next((turn for turn in turns if turn.source.role is turn.arrival.role), None)
            slots += (slot for slot in (alike.changes if alike else ()) if values.get(slot, "page") != "page")
            others = [slot for slot in turns[0].changes if slot.part != "path"]
            slots = slots or [slot for slot in others if self._cursor(slot, values[slot])][:1]
            slots = slots or [slot for slot in others if values[slot] in ("1", "2", str(size))][:1]
            slots = [s for s in slots if s in self._stop.sent.values or not PAGE_SIZE.fullmatch(s.word)]
        else:
            slots = [
                slot
                for slot in values
                if detect.is_paging(slot) and self._stop.arrival.role is RequestRole.DATA
            ]
        starts = [
            int(values[slot]) for slot in slots if OFFSET.fullmatch(slot.word) and values[slot].isdecimal()
        ]
        for slot, value in values.items():
            if OFFSET_END.fullmatch(slot.word) and value.isdecimal():
                slots += [slot] * any(0 < int(value) - start <= size for start in starts)
        return list(dict.fromkeys(slots))

    def _follower(self, slot: ParamSlot, value: str) -> str | None:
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

    def _unsent_slots(self) -> list[ParamSlot]:
        """The first request often leaves out the page number or cursor that its answer speaks of."""
        if self._stop.arrival.request.method != "GET" or self._turn:
            return []
        for word, _, value in facts_of(self._stop.page):
            if value and word in ("next_cursor", "next_page_token", "next_page", "next_offset"):
                return [
                    ParamSlot(
                        "query", (), {"next_page_token": "pageToken"}.get(word, word.removeprefix("next_"))
                    )
                ]
        return [
            ParamSlot("query", (), word)
            for word, _, v in facts_of(self._stop.page)
            if (word, v) in (("page", 1), ("offset", 0))
        ][:1]

    def _cursor(self, slot: ParamSlot, value: str) -> How | None:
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
            return how if how and self.goes_on(how) else None
        said = [place for place, leaf in outside_lists(page.json) if str(leaf) == value]
        said.sort(key=lambda place: not CURSOR.search(slug(" ".join(map(str, place)))))
        if said and (not value.isdecimal() or CURSOR.search(slug(" ".join(map(str, said[0]))))):
            return by_json(said[0])
        if self._rule.records and not (PAGE_NUMBER.fullmatch(slot.word) or OFFSET.fullmatch(slot.word)):
            last = self._rule.rows(page)[-1]
            for field in (field for field in self._rule.fields if str(last[field.name]) == value):
                return (("JSON", f"{self._rule.records[0][1]} | [-1] | {field.how[0][1]}"),)
        return None

    def _numbers(self, slot: ParamSlot, value: str) -> tuple[int | None, int | None]:
        """A counter's value on the first page and on the second, where the visit shows them."""
        own = first_page(self._stop).get(slot) or self._stop.sent.values.get(slot, "")
        is_next = self._turn is not None and not first_page(self._stop)
        return int(own) if own.isdecimal() else None, int(value) if is_next else None

    def counter(self, word: str, first: int | None, second: int | None) -> tuple[How, str]:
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
        values = RequestParams(self._turn.arrival.request).values if self._turn else {}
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
                is_reached = word == "last_page" or counter.get("From", "0" if is_offset else "1") == "1"
                return f"${self._field('last', how)} {'>=' if is_reached else '>'} ${counter['Name']}"
        return None

    def goes_on(self, how: How) -> bool:
        """Whether the way to the second page can lead on from it. What a script fetches often has records alone."""
        if self._turn is None or self._turn.arrival.role is not RequestRole.DATA:
            return True
        first, second = self._turn.source.page, self._turn.arrival.page
        return bool(matches(how, second)) or len(self._rule.rows(second)) < len(self._rule.rows(first))
