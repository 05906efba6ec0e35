"""A visit in progress, the user's choices about it, and the script that they make together."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from wndl_scrapy.errors import InputError, ScriptError
from wndl_scrapy.language.source import Source
from wndl_scrapy.record.capture.traffic import Arrival, HttpExchange, RequestRole, arrivals
from wndl_scrapy.record.infer.draft import How, ScriptDraft
from wndl_scrapy.record.infer.generalise import generalise
from wndl_scrapy.record.infer.listing import Listing, listings
from wndl_scrapy.record.infer.route import Route, one_record
from wndl_scrapy.record.infer.visit_tree import VisitedPage, rendered, stops_of
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.existing_script import nodes_of
from wndl_scrapy.record.panel.pick_field import PickedValue
from wndl_scrapy.web.page import Page


class ListOption(NamedTuple):
    stop: VisitedPage
    rule: Listing


class NextPageChoice(NamedTuple):
    """The way to a list's next page: a link, or a `<Render>` that clicks. With neither, there is no next page."""

    link: How | None = None
    render: How | None = None

    def applied(self, text: ScriptText, node: str) -> ScriptText:
        text = text.with_next(node, self.link)
        return text.with_render(node, self.render) if self.render else text


@dataclass(frozen=True, eq=False)
class RecordingState:
    """All else follows from these fields, so to undo is to take an earlier state. Numbers are those of stops."""

    traffic: tuple[HttpExchange, ...] = ()
    # The name of the box that each value was typed into.
    typed: Mapping[str, str] = field(default_factory=dict)
    # The address that the page in front of the user was loaded from.
    address: str | None = None
    # The stop that the user asked to see.
    focus: int | None = None
    lessons: Mapping[tuple[int, str], tuple[PickedValue, ...]] = field(default_factory=dict)
    # A script that existed before. Choices change its text at once; those below are for a new one.
    opened: ScriptText | None = None
    chosen: Mapping[int, Listing] = field(default_factory=dict)
    onward: Mapping[int, NextPageChoice] = field(default_factory=dict)
    # In order: a parameter that became an input, or an input that became a constant.
    switched: tuple[tuple[str, bool], ...] = ()

    @cached_property
    def arrivals(self) -> list[Arrival]:
        return arrivals(self.traffic)

    @cached_property
    def _walked(self) -> dict[Arrival, str]:
        return nodes_of(self.opened.script, self.arrivals) if self.opened else {}

    @cached_property
    def stops(self) -> list[VisitedPage]:
        if self.opened is None:
            marked = {number: way.link for number, way in self.onward.items() if way.link}
            return stops_of(self.arrivals, self.chosen, marked)
        rules = {name: self.opened.listing(name) for name in set(self._walked.values())}
        chosen = {a.number: rule for a, name in self._walked.items() if (rule := rules[name]) and rule.fields}
        return stops_of(self.arrivals, chosen, {})

    @cached_property
    def _generalised(self) -> tuple[Route, ScriptDraft] | None:
        if self.opened or not self.stops:
            return None
        route = Route(self.stops, list(self.chosen))
        return route, generalise(route, self.typed)

    @cached_property
    def nodes(self) -> dict[VisitedPage, str]:
        """The stops that are in the script."""
        if self._generalised:
            route, draft = self._generalised
            return {stop: draft.nodes[stop.number].name for stop in route.kept}
        return {stop: self._walked[stop.arrival] for stop in self.stops if stop.arrival in self._walked}

    @cached_property
    def text(self) -> ScriptText | None:
        if self._generalised is None:
            return self.opened
        text = ScriptText(Source("the script", self._generalised[1].text))
        for stop, node in self.nodes.items():
            text = self.onward[stop.number].applied(text, node) if stop.number in self.onward else text
        for name, is_input in self.switched:
            if is_input and name in text.constants:
                text = text.with_input(name)
            elif not is_input and name in text.script.inputs:
                text = text.without_input(name)
        return text

    @property
    def secrets(self) -> Mapping[str, str]:
        """What was typed for each secret input."""
        if self._generalised:
            return self._generalised[1].secrets
        boxes = {
            name: value
            for stop in self.stops
            if stop.lead and stop.lead.filling
            for name, value in stop.lead.filling.sent
        }
        params = (param for edge in (self.opened.script.edges if self.opened else ()) for param in edge.query)
        return {p.value.names[0]: boxes[p.name] for p in params if p.value.is_whole and p.name in boxes}

    @property
    def notes(self) -> list[str]:
        settled = [f"node {node} " for stop, node in self.nodes.items() if stop.number in self.onward]
        notes = self._generalised[1].notes if self._generalised else []
        return [note for note in notes if not note.startswith(tuple(settled))]

    @cached_property
    def here(self) -> list[Arrival]:
        """The page in front of the user, and then what it has asked for."""
        pages = [n for n, arrival in enumerate(self.arrivals) if arrival.role is RequestRole.PAGE]
        start = next(
            (n for n in reversed(pages) if self.arrivals[n].page.url == self.address), max(pages, default=0)
        )
        return self.arrivals[start : next((n for n in pages if n > start), None)]

    def stop_of(self, arrival: Arrival) -> VisitedPage:
        return next(stop for stop in self.stops if arrival in stop.arrivals)

    @cached_property
    def current(self) -> VisitedPage | None:
        """The stop whose records the panel shows."""
        if focused := next((stop for stop in self.stops if stop.number == self.focus), None):
            return focused
        stops = [self.stop_of(arrival) for arrival in self.here]
        return next((stop for stop in reversed(stops) if self.rule_of(stop)), next(iter(stops), None))

    def arrival_at(self, stop: VisitedPage) -> Arrival:
        """The stop's page that the user sees, or else saw last."""
        return next(
            (arrival for arrival in reversed(self.here) if arrival in stop.arrivals), stop.arrivals[-1]
        )

    def rule_of(self, stop: VisitedPage) -> Listing | None:
        """With the names that the script gives its fields. None if the script takes no column from the stop."""
        rule = self.text.listing(self.nodes[stop]) if self.text and stop in self.nodes else None
        if rule is None or (not rule.records and not rule.columns):
            return None
        dropped = [f for f in (stop.chosen.fields if stop.chosen else ()) if f.is_edge and not self.opened]
        known = {each.how for each in rule.fields}
        own = [each for each in rule.fields if self.opened or not each.is_edge or rule.records]
        return replace(rule, fields=(*own, *(each for each in dropped if each.how not in known)))

    @cached_property
    def candidates(self) -> list[ListOption]:
        """What the user could collect from the current page."""
        stops = list(dict.fromkeys(map(self.stop_of, self.here)))
        stops = stops if self.current is None or self.current in stops else [self.current]
        found = [ListOption(stop, rule) for stop in stops for rule in listings(stop.page)]
        found += (ListOption(stop, rule) for stop in stops if (rule := rendered(stop)))
        found += (
            ListOption(stop, one_record(stop))
            for stop in stops
            if stop.page.body and (not stop.page.is_json or stop.each)
        )
        useful = (candidate for candidate in found if candidate.rule.fields)
        return sorted(useful, key=lambda c: (not c.rule.is_data, c.rule.is_furniture, bool(c.rule.records)))


class Recording:
    def __init__(self, opened: ScriptText | None = None) -> None:
        self.state = RecordingState(opened=opened)
        self._earlier: list[RecordingState] = []
        # The last state whose script the user has seen.
        self._seen = self.state
        # The exchanges from here on came after the user last touched the page.
        self._fresh = 0
        self._passwords: dict[str, str] = {}

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def heard(self, exchange: HttpExchange) -> None:
        state = self.state
        if exchange.role is RequestRole.PAGE:
            self._fresh, state = len(state.traffic), replace(state, address=exchange.page.url, focus=None)
        exchange = replace(exchange, passwords=frozenset(self._passwords.values()))
        self.state = replace(state, traffic=(*state.traffic, exchange))

    def saw(self, shown: Page) -> None:
        """The page as its scripts have left it belongs to the requests that made it so."""
        state = replace(self.state, address=shown.url)
        latest = next((e for e in reversed(state.traffic) if e.role is RequestRole.PAGE), None)
        if latest and latest.page.url == shown.url:
            fresh = (replace(exchange, shown=shown) for exchange in state.traffic[self._fresh :])
            state = replace(state, traffic=(*state.traffic[: self._fresh], *fresh))
        self.state = state

    def touched(self) -> None:
        traffic = self.state.traffic
        self._fresh = next(
            (n for n in range(self._fresh, len(traffic)) if not traffic[n].shown), len(traffic)
        )
        if self.state.focus is not None:
            self.state = replace(self.state, focus=None)

    def typed(self, box: str, value: str, *, is_password: bool) -> None:
        if is_password:
            self._passwords[box] = value
        else:
            others = {
                text: name
                for text, name in self.state.typed.items()
                if name != box or not value.startswith(text)
            }
            self.state = replace(self.state, typed={**others, value: box})

    def settle(self) -> None:
        """Browsing that has changed the script can be undone, as a choice can."""
        before, now = self._seen, self.state
        if before.text and len(now.traffic) > len(before.traffic):
            # It goes in first, so that a page which makes no script at all can be undone too.
            self._earlier += [before] * (before not in self._earlier[-1:])
            if now.text and now.text.text == before.text.text:
                self._earlier.pop()
        self._seen = now

    def change(self, state: RecordingState) -> None:
        """Raises InputError, and changes nothing, if the script would be wrong."""
        try:
            _ = state.text and state.text.script
        except ScriptError as error:
            raise InputError(f"That would break the script: {error.problems[0].what}.") from None
        self.settle()
        self._earlier.append(self.state)
        self.state = self._seen = state

    def undo(self) -> str | None:
        """The address to go back to, if the step was one of browsing."""
        if not self._earlier:
            raise InputError("There is nothing to undo.")
        address = self.state.address
        self.state = self._seen = self._earlier.pop()
        self._fresh = len(self.state.traffic)
        return self.state.address if self.state.address != address else None
