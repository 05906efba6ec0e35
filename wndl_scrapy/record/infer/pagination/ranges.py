"""Next pages that a request names by a range, such as `range=[10,19]`, or in one of its headers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias
from urllib.parse import quote

from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival
from wndl_scrapy.record.infer.credentials import script_headers
from wndl_scrapy.record.infer.draft import DraftEdge, DraftNode, reference
from wndl_scrapy.record.infer.edges import EdgeWriter
from wndl_scrapy.record.infer.sources import source_of
from wndl_scrapy.record.infer.visited_page import VisitedPage

# The query's values by slot, and the headers' by name.
_Values: TypeAlias = dict[ParamSlot | str, str]

_POSITION = re.compile(r"(\D*)(\d{1,9})(?:(\D{1,3})(\d{1,9}))?(\D*)")
_NOT_A_DIGIT_IN_AN_ADDRESS = r"(?:%..|[^\d&%])"
_END_OF_CONTENT_RANGE: Attributes = (("Header", "Content-Range"), ("Regex", r"\d-(\d+)"))


class _Position(NamedTuple):
    """One number, or the two of a range, with the texts around them."""

    before: str
    start: int
    between: str
    end: int | None
    after: str


def range_edge(
    visited: VisitedPage, node: DraftNode, size: int, writer: EdgeWriter, given: Mapping[ParamSlot, str]
) -> DraftEdge | None:
    """None unless the one value that changes from page to page is a range or a header. A page has `size` records."""
    model = visited.steps[0].arrival if visited.steps else visited.arrival
    first, second = _values(visited.arrival), _values(model)
    places = _changing_places(first, second if visited.steps else None, size)
    if len(places) != 1 or not visited.is_data_request:
        return None
    (place,) = places
    value = _NextValue(visited, node, writer, size)
    text = value.written(place, first.get(place, ""), second[place])
    if text is None:
        return None
    changes = {place: text} if isinstance(place, ParamSlot) else {}
    edge = writer.scripted_edge(model, list(visited.lineage()), {**given, **changes})
    edge.headers = [(name, text if name.lower() == place else old) for name, old in edge.headers]
    edge.counter = value.counter
    return edge


def _changing_places(first: _Values, second: _Values | None, size: int) -> list[ParamSlot | str]:
    """If no second page was seen, they are those with a range that the first page just fills."""
    if second is None:
        return [place for place, value in first.items() if _is_first_range(value, size)]
    return [place for place, value in second.items() if first.get(place) != value]


def _values(arrival: Arrival) -> _Values:
    values = RequestParams(arrival.request).whole_values
    in_query = [(slot, value) for slot, value in values.items() if slot.part == "query"]
    return dict([*in_query, *script_headers(arrival).items()])


def _position(value: str) -> _Position | None:
    found = _POSITION.fullmatch(value)
    if found is None:
        return None
    return _Position(found[1], int(found[2]), found[3] or "", int(found[4]) if found[4] else None, found[5])


def _is_first_range(value: str, size: int) -> bool:
    position = _position(value)
    return position is not None and (position.start, position.end) == (0, size - 1)


class _NextValue:
    """Writes the value that asks for the next page, and adds the fields that it needs to the node."""

    def __init__(self, visited: VisitedPage, node: DraftNode, writer: EdgeWriter, size: int) -> None:
        self._visited, self._node, self._draft, self._size = visited, node, writer.draft, size
        self.counter: Attributes | None = None

    def written(self, place: ParamSlot | str, first_value: str, second_value: str) -> str | None:
        first, second = _position(first_value), _position(second_value)
        if first is None or second is None:
            return self._cursor(second_value) if isinstance(place, str) else None
        # A query's single number is an ordinary counter.
        if first.end is None and isinstance(place, ParamSlot):
            return None
        return self._counted(place, first, second.start - first.start or self._size)

    def _cursor(self, value: str) -> str | None:
        selector = source_of(value, self._visited.page)
        return self._draft.page_reference(self._node, "next", selector) if selector else None

    def _counted(self, place: ParamSlot | str, first: _Position, stride: int) -> str | None:
        if first.start > 1 or stride < 1:
            return None
        end = "" if first.end is None else self._next_end(place, first.end, stride)
        if end is None:
            return None
        name = self._draft.new_name("page" if stride == 1 else "offset")
        self.counter = (("Name", name), ("From", str(first.start)), ("Step", str(stride)))
        return f"{first.before}{reference(name)}{first.between}{end}{first.after}"

    def _next_end(self, place: ParamSlot | str, end: int, stride: int) -> str | None:
        """An edge has only one counter, so the range's end is computed from that of the page before."""
        selector = _END_OF_CONTENT_RANGE
        if isinstance(place, ParamSlot):
            other = _NOT_A_DIGIT_IN_AN_ADDRESS
            selector = (
                ("Page", "URL"),
                ("Regex", rf"[?&]{re.escape(quote(place.name))}={other}*\d+{other}+(\d+)"),
            )
        if value_of(selector, self._visited.page) != str(end):
            return None
        current = self._draft.page_field(self._node, "end", (*selector, ("As", "Number")))
        name = self._draft.new_name(f"next_{current}")
        self._node.computed[name] = f"${current} + {stride}"
        return reference(name)
