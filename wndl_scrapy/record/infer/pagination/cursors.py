"""Next pages that no link or form leads to: the same request again, with a cursor or a counter."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.cursors import JsonMember
from wndl_scrapy.heuristics.pagination.words import (
    AMBIGUOUS_PAGING_NAMES,
    CURSOR,
    FIRST_POSITIONS,
    HAS_MORE,
    OFFSET,
    OFFSET_END,
    PAGE_COUNT,
    PAGE_NUMBER,
    PAGE_SEGMENT,
    PAGE_SIZE,
    PARAMETER_FOR_MEMBER,
    TOTAL,
    cursor_leads_back,
    cursor_leads_on,
)
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.record.capture.json_paths import JsonPlace, json_selector
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams, query_slot
from wndl_scrapy.record.capture.traffic import RequestRole
from wndl_scrapy.record.infer.draft import DraftEdge, DraftNode, reference
from wndl_scrapy.record.infer.edges import EdgeWriter
from wndl_scrapy.record.infer.json_records import page_members
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.sources import json_places_of, source_of
from wndl_scrapy.record.infer.visited_page import PaginationStep, VisitedPage
from wndl_scrapy.web.page import Page

# A visit is not taken to begin more than this many pages into a list.
_FURTHEST_START = 10
# On a page with fewer records, an offset cannot be told from a page number.
_FEWEST_RECORDS_FOR_OFFSET = 3


def first_page_values(visited: VisitedPage) -> dict[ParamSlot, str]:
    """What to change in a request that began past the start of its list, as that of "Load more" does."""
    if visited.per_record or visited.trigger:
        return {}
    listing = visited.best_listing
    if listing is None or detect.next_page(visited.page):
        return {}
    starts = {}
    for slot, value in visited.sent.values.items():
        if _is_later_position(slot, value) and not _may_be_a_filter(slot, int(value), visited, listing):
            starts[slot] = "0" if OFFSET.fullmatch(slot.slug) else "1"
    return starts


def _is_later_position(slot: ParamSlot, value: str) -> bool:
    return detect.is_paging(slot) and not CURSOR.search(slot.slug) and value.isdecimal() and int(value) > 1


def _may_be_a_filter(slot: ParamSlot, number: int, visited: VisitedPage, listing: Listing) -> bool:
    """`p` may be a product, and `from` a year, unless the visit saw them change from page to page."""
    if slot.slug not in AMBIGUOUS_PAGING_NAMES or any(slot in step.changes for step in visited.steps):
        return False
    is_offset = OFFSET.fullmatch(slot.slug) is not None
    return not is_offset or number > _FURTHEST_START * len(listing.rows(visited.page))


class RepeatedRequest:
    """Writes the edge that asks for a list's next page by changing the values of a request."""

    def __init__(
        self,
        visited: VisitedPage,
        node: DraftNode,
        rule: Listing,
        writer: EdgeWriter,
        given: Mapping[ParamSlot, str],
    ) -> None:
        """`given` has the references that the request for the first page is made with."""
        self._visited, self._node, self._rule = visited, node, rule
        self._writer, self._draft, self._given = writer, writer.draft, given
        self._step = visited.first_step
        # The number of records on the first page.
        self._size = len(rule.rows(visited.page))
        self._members = page_members(visited.page)
        self._counter: Attributes | None = None
        self._counter_condition: str | None = None
        # Whether the edge was written although the visit never went to a second page.
        self.is_guess = False

    def edge(self) -> DraftEdge | None:
        """None unless every value that changes from page to page can be worked out."""
        model = self._step.arrival if self._step else self._visited.arrival
        values = RequestParams(model.request).values
        changes = self._next_page_values(values)
        if not changes:
            return None
        self.is_guess = self._step is None
        edge = self._writer.scripted_edge(model, list(self._visited.lineage()), {**self._given, **changes})
        edge.counter, edge.condition = self._counter, self._has_more_condition() or self._counter_condition
        return edge

    def _next_page_values(self, values: Mapping[ParamSlot, str]) -> dict[ParamSlot, str] | None:
        """A reference for each slot that changes, or None if one of them has no source."""
        changes = {}
        for slot in self._changing_slots(values):
            value = values.get(slot, "")
            if cursor := self._cursor(slot, value):
                changes[slot] = self._draft.page_reference(self._node, "next", cursor)
            elif _is_count(slot, values):
                count = self._count(slot, value)
                if count is None:
                    return None
                changes[slot] = count
            elif self._step:
                # Left as it is, the value would hold the loop at the second page.
                return None
        return changes

    def _count(self, slot: ParamSlot, value: str) -> str | None:
        """A reference to a number that grows from page to page. The first becomes the edge's counter."""
        if self._counter is not None:
            return self._second_counter(slot, value)
        self._counter, count = self.counter(slot.slug, *self._first_numbers(slot, value))
        self._counter_condition = self._last_page_condition(dict(self._counter))
        return count

    def _changing_slots(self, values: Mapping[ParamSlot, str]) -> list[ParamSlot]:
        """The slots that differ from page to page. `values` are those of the request that is repeated."""
        if self._step:
            slots = self._slots_seen_changing(self._step, values)
        elif self._visited.is_data_request:
            slots = list(filter(detect.is_paging, values))
        else:
            slots = []
        slots += self._range_ends(slots, values)
        return list(dict.fromkeys(slots)) or self._unsent_slot()

    def _slots_seen_changing(self, step: PaginationStep, values: Mapping[ParamSlot, str]) -> list[ParamSlot]:
        slots = list(filter(detect.is_paging, step.changes)) + self._changes_between_like_requests(values)
        if not slots:
            slots = self._likeliest_slot(step, values)
        first_request = self._visited.sent.values
        return [slot for slot in slots if slot in first_request or not PAGE_SIZE.fullmatch(slot.slug)]

    def _changes_between_like_requests(self, values: Mapping[ParamSlot, str]) -> list[ParamSlot]:
        """A page and a script's request for more of it differ in much that is not paging, so they do not count."""
        for step in self._visited.steps:
            if step.source.role is step.arrival.role:
                return [slot for slot in step.changes if slot in values and values[slot] != PAGE_SEGMENT]
        return []

    def _likeliest_slot(self, step: PaginationStep, values: Mapping[ParamSlot, str]) -> list[ParamSlot]:
        """Where no name tells: a value that the page gave, or else a number that fits a second page."""
        parameters = [slot for slot in step.changes if not slot.is_in_path]
        cursors = [slot for slot in parameters if self._cursor(slot, values[slot])]
        numbers = [slot for slot in parameters if values[slot] in ("1", "2", str(self._size))]
        return (cursors or numbers)[:1]

    def _range_ends(self, slots: Sequence[ParamSlot], values: Mapping[ParamSlot, str]) -> list[ParamSlot]:
        """The slots that move with an offset, as `to` does in `from=10&to=20`."""
        numbers = {slot: int(value) for slot, value in values.items() if value.isdecimal()}
        starts = [numbers[slot] for slot in slots if slot in numbers and OFFSET.fullmatch(slot.slug)]
        ends = []
        for slot, end in numbers.items():
            if OFFSET_END.fullmatch(slot.slug) and any(0 < end - start <= self._size for start in starts):
                ends.append(slot)
        return ends

    def _unsent_slot(self) -> list[ParamSlot]:
        """The first request often leaves out the page number or the cursor that its answer speaks of."""
        if self._visited.arrival.request.method != "GET" or self._step:
            return []
        for member in self._members:
            if member.value and member.name in PARAMETER_FOR_MEMBER:
                return [query_slot(PARAMETER_FOR_MEMBER[member.name])]
        for member in self._members:
            if (member.name, member.value) in FIRST_POSITIONS:
                return [query_slot(member.name)]
        return []

    def _cursor(self, slot: ParamSlot, value: str) -> Attributes | None:
        """The selector for the place where each page gives the slot's next value."""
        if self._step is None:
            return self._cursor_by_name(slot)
        page = self._step.source.page
        if page.is_json:
            return _cursor_member(value, page) or self._cursor_in_last_record(slot, value, page)
        selector = None if value.isdecimal() else source_of(value, page)
        return selector if selector and self.works_on_second_page(selector) else None

    def _cursor_by_name(self, slot: ParamSlot) -> Attributes | None:
        takes_cursor = CURSOR.search(slot.slug) is not None
        for member in self._members:
            if _is_forward_cursor(member) and (takes_cursor or cursor_leads_on(member.name)):
                return json_selector(member.place)
        return None

    def _cursor_in_last_record(self, slot: ParamSlot, value: str, page: Page) -> Attributes | None:
        """For keyset pagination, as in `after_id=120`."""
        if not self._rule.records or PAGE_NUMBER.fullmatch(slot.slug) or OFFSET.fullmatch(slot.slug):
            return None
        last = self._rule.rows(page)[-1]
        for field in self._rule.fields:
            if str(last[field.name]) == value:
                return (("JSON", f"{self._rule.records[0][1]} | [-1] | {field.attributes[0][1]}"),)
        return None

    def works_on_second_page(self, selector: Attributes) -> bool:
        """Whether what led to the second page can lead on from it. What a script fetches often has records alone."""
        if self._step is None or self._step.arrival.role is not RequestRole.DATA:
            return True
        first, second = self._step.source.page, self._step.arrival.page
        is_last_page = len(self._rule.rows(second)) < len(self._rule.rows(first))
        return is_last_page or bool(matches(selector, second))

    def _first_numbers(self, slot: ParamSlot, value: str) -> tuple[int | None, int | None]:
        """A counter's value on the first page and on the second, where the visit shows them."""
        rewound = first_page_values(self._visited)
        first = rewound.get(slot) or self._visited.sent.values.get(slot, "")
        saw_second_page = self._step is not None and not rewound
        return int(first) if first.isdecimal() else None, int(value) if saw_second_page else None

    def counter(self, parameter: str, first: int | None, second: int | None) -> tuple[Attributes, str]:
        """A `<Counter>` with these values on the first two pages, and a reference to it."""
        if self._is_offset(parameter, second):
            name = self._draft.new_name("offset")
            return self._offset_counter(name, first, second), reference(name)
        name = self._draft.new_name("page")
        if first is None:
            first = 0 if second == 1 else 1
        start = () if first == 1 else (("From", str(first)),)
        return (("Name", name), *start), reference(name)

    def _is_offset(self, parameter: str, second: int | None) -> bool:
        if OFFSET.fullmatch(parameter):
            return True
        if PAGE_NUMBER.fullmatch(parameter) or second is None:
            return False
        return second >= self._size >= _FEWEST_RECORDS_FOR_OFFSET

    def _offset_counter(self, name: str, first: int | None, second: int | None) -> Attributes:
        if first is None:
            first = 1 if second == self._size + 1 else 0
        stride = 0 if second is None else second - first
        if stride > self._size and stride in self._requested_sizes():
            # The server leaves records out of a page, so their number does not give the next offset.
            return ("Name", name), ("From", str(first)), ("Step", str(stride))
        start = () if first == 0 else (("From", str(first)),)
        return ("Name", name), ("Counts", "Records"), *start

    def _requested_sizes(self) -> list[int]:
        """How many records the request for the second page asks for."""
        values = RequestParams(self._step.arrival.request).values if self._step else {}
        return [
            int(value)
            for slot, value in values.items()
            if PAGE_SIZE.fullmatch(slot.slug) and value.isdecimal()
        ]

    def _second_counter(self, slot: ParamSlot, value: str) -> str | None:
        """An edge has only one counter, so a second number is computed from the page's own address."""
        first = self._visited.sent.values.get(slot, "")
        if slot.part != "query" or slot.outer or not first.isdecimal():
            return None
        stride = int(value) - int(first)
        if stride <= 0:
            stride = 1 if PAGE_NUMBER.fullmatch(slot.slug) else self._size
        selector = (("Page", "URL"), ("Regex", rf"[?&]{re.escape(slot.name)}=(\d+)"), ("As", "Number"))
        if value_of(selector, self._visited.page) is None:
            return None
        current = self._draft.page_field(self._node, name_from(slot.name, "number"), selector)
        name = self._draft.new_name(f"next_{current}")
        self._node.computed[name] = f"${current} + {stride}"
        return reference(name)

    def _has_more_flag(self) -> JsonMember | None:
        flags = (each for each in self._members if HAS_MORE.fullmatch(each.name) and type(each.value) is bool)
        return next(flags, None)

    def _has_more_condition(self) -> str | None:
        flag = self._has_more_flag()
        if flag is None:
            return None
        return f"${self._draft.page_field(self._node, 'has_more', json_selector(flag.place))}"

    def _last_page_condition(self, counter: Mapping[str, str]) -> str | None:
        """Stops a counter at the stated end, because some servers answer a page past the last with an error."""
        if self._has_more_flag():
            return None
        is_offset = "Counts" in counter or "Step" in counter
        end = self._number_over(TOTAL, self._size) if is_offset else self._number_over(PAGE_COUNT, 0)
        if end is None:
            return None
        counts_from_one = counter.get("From", "0" if is_offset else "1") == "1"
        operator = ">=" if counts_from_one or end.name == "last_page" else ">"
        last = self._draft.page_field(self._node, "last", json_selector(end.place))
        return f"${last} {operator} ${counter['Name']}"

    def _number_over(self, name: re.Pattern[str], least: int) -> JsonMember | None:
        for member in self._members:
            if name.fullmatch(member.name) and type(member.value) is int and member.value > least:
                return member
        return None


def _is_count(slot: ParamSlot, values: Mapping[ParamSlot, str]) -> bool:
    """A slot that the recorded request lacked is taken for a number, unless it is named as a cursor."""
    return (slot not in values or values[slot].isdecimal()) and not CURSOR.search(slot.slug)


def _is_forward_cursor(member: JsonMember) -> bool:
    is_cursor = bool(CURSOR.search(member.name)) and type(member.value) in (str, int)
    return is_cursor and not cursor_leads_back(member.name)


def _cursor_member(value: str, page: Page) -> Attributes | None:
    """The member that has the value. A number is in a response by chance, unless it is named as a cursor."""
    places = json_places_of(value, page)
    candidates = list(filter(_is_named_as_cursor, places))
    if not value.isdecimal():
        candidates += places
    return json_selector(candidates[0]) if candidates else None


def _is_named_as_cursor(place: JsonPlace) -> bool:
    return CURSOR.search(slug(" ".join(map(str, place)))) is not None
