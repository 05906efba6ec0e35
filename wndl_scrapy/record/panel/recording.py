"""A visit in progress, the user's choices about it, and the script that they make together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from wndl_scrapy.errors import InputError, ScriptError
from wndl_scrapy.language.source import Source
from wndl_scrapy.record.capture.traffic import Arrival, HttpExchange, RequestRole, arrivals
from wndl_scrapy.record.infer.draft import ScriptDraft
from wndl_scrapy.record.infer.generalise import generalise
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.page_lists import listings
from wndl_scrapy.record.infer.page_rule import one_record
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.searches import search_within
from wndl_scrapy.record.infer.visit_tree import visited_pages
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.existing_script import nodes_of
from wndl_scrapy.record.panel.pick_next import NextPageChoice
from wndl_scrapy.record.panel.pointing import PickedValue
from wndl_scrapy.web.page import Page


class ListOption(NamedTuple):
    visited: VisitedPage
    rule: Listing


@dataclass(frozen=True, eq=False)
class RecordingState:
    """Everything else is computed from these fields, so Undo only has to take an earlier state.

    The integers are the numbers of visited pages.
    """

    traffic: tuple[HttpExchange, ...] = ()
    # The name of the box that each value was typed into.
    typed: Mapping[str, str] = field(default_factory=dict)
    # The address that the page in front of the user was loaded from.
    address: str | None = None
    # The page that the user clicked in the panel's map.
    focus: int | None = None
    # The values that the user has pointed at, by page and column.
    picks: Mapping[tuple[int, str], tuple[PickedValue, ...]] = field(default_factory=dict)
    # An existing script, whose text each action changes at once. The fields below are only for a new script.
    opened: ScriptText | None = None
    chosen: Mapping[int, Listing] = field(default_factory=dict)
    # How many exchanges there had been when the last of them was chosen.
    chosen_at: int = 0
    # The rules that the user has worked on, the latest first. One comes back when its list is taken again.
    edited: tuple[Listing, ...] = ()
    # For a record's page, whether the user wants only that one.
    only: Mapping[int, bool] = field(default_factory=dict)
    next_pages: Mapping[int, NextPageChoice] = field(default_factory=dict)
    # In order: a parameter that became an input, or an input that became a constant.
    switched: tuple[tuple[str, bool], ...] = ()

    def opening(self, text: ScriptText) -> RecordingState:
        """The same visit, with this script in place of the user's choices."""
        return RecordingState(self.traffic, self.typed, self.address, opened=text)

    @cached_property
    def arrivals(self) -> list[Arrival]:
        return arrivals(self.traffic)

    @cached_property
    def _opened_nodes(self) -> dict[Arrival, str]:
        return nodes_of(self.opened.script, self.arrivals) if self.opened else {}

    @cached_property
    def visit(self) -> list[VisitedPage]:
        if self.opened is None:
            links = {number: choice.link for number, choice in self.next_pages.items() if choice.link}
            return visited_pages(self.arrivals, self.chosen, links)
        rules = {name: self.opened.listing(name) for name in set(self._opened_nodes.values())}
        chosen = {}
        for arrival, name in self._opened_nodes.items():
            rule = rules[name]
            if rule and rule.fields:
                chosen[arrival.number] = rule
        return visited_pages(self.arrivals, chosen, {})

    @cached_property
    def _generalised(self) -> tuple[Route, ScriptDraft] | None:
        if self.opened or not self.visit:
            return None
        made_inputs = {name for name, is_input in dict(self.switched).items() if is_input}
        for visited in self.visit:
            visited.takes_input = any(slot.name in made_inputs for slot in visited.sent.parameters)
        wanted = list(self.chosen)
        if wanted and (search := search_within(wanted[-1], self.visit, self.chosen_at)):
            search.chosen = search.chosen or self.chosen[wanted[-1]]
            wanted.append(search.number)
        route = Route(self.visit, wanted, self.only)
        return route, generalise(route, self.typed)

    @cached_property
    def nodes(self) -> dict[VisitedPage, str]:
        """The node's name for each page that is in the script."""
        if self._generalised:
            route, draft = self._generalised
            return {visited: draft.nodes[visited.number].name for visited in route.kept}
        return {
            visited: self._opened_nodes[visited.arrival]
            for visited in self.visit
            if visited.arrival in self._opened_nodes
        }

    def is_only(self, visited: VisitedPage) -> bool | None:
        """Whether the script opens only this record's page, and not every record's. None if there is no such choice."""
        if self._generalised is None or visited.is_lookup or visited.number < 0:
            return None
        if visited in self._generalised[0].singled_out:
            return True
        return False if visited.per_record else None

    @cached_property
    def text(self) -> ScriptText | None:
        if self._generalised is None:
            return self.opened
        text = ScriptText(Source("the script", self._generalised[1].text))
        for visited, node in self.nodes.items():
            if visited.number in self.next_pages:
                text = self.next_pages[visited.number].applied(text, node)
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
        sent: dict[str, str] = {}
        for visited in self.visit:
            if visited.submission:
                sent.update(visited.submission.sent)
        return _values_of_references(self.opened, sent) if self.opened else {}

    @property
    def notes(self) -> list[str]:
        """The draft's notes, except those on a node whose next page the user has settled."""
        settled = [
            f"node {node} " for visited, node in self.nodes.items() if visited.number in self.next_pages
        ]
        notes = self._generalised[1].notes if self._generalised else []
        return [note for note in notes if not note.startswith(tuple(settled))]

    @cached_property
    def here(self) -> list[Arrival]:
        """The page in front of the user, and then what it has asked for."""
        pages = [index for index, arrival in enumerate(self.arrivals) if arrival.role is RequestRole.PAGE]
        at_address = [index for index in pages if self.arrivals[index].page.url == self.address]
        start = max(at_address or pages, default=0)
        end = next((index for index in pages if index > start), None)
        return self.arrivals[start:end]

    def visited_page_of(self, arrival: Arrival) -> VisitedPage:
        return next(visited for visited in self.visit if arrival in visited.all_arrivals)

    @cached_property
    def current(self) -> VisitedPage | None:
        """The page whose records the panel shows."""
        if focused := next((visited for visited in self.visit if visited.number == self.focus), None):
            return focused
        return self._main_of([self.visited_page_of(arrival) for arrival in self.here])

    def _main_of(self, here: list[VisitedPage]) -> VisitedPage | None:
        collected = [each for each in here if self.rule_of(each) and not each.is_lookup]
        # A record's own page comes before what its scripts add to it.
        own_pages = [each for each in collected if each.per_record and not each.is_data_request]
        return next(iter(own_pages or collected[::-1] or here), None)

    def arrival_at(self, visited: VisitedPage) -> Arrival:
        """Of the pages of this kind, the one that the user sees, or else saw last."""
        own = visited.all_arrivals
        return next((arrival for arrival in reversed(self.here) if arrival in own), own[-1])

    def is_rendered(self, visited: VisitedPage) -> bool:
        """Whether the script has a browser load the page."""
        edges = self.text.script.edges if self.text else ()
        return any(edge.render and edge.dest == self.nodes.get(visited) for edge in edges)

    def rule_of(self, visited: VisitedPage) -> Listing | None:
        """The page's rule, with the names that the script gives its fields. None if it gives no column."""
        if self.text is None or visited not in self.nodes:
            return None
        rule = self.text.listing(self.nodes[visited])
        if rule is None or not (rule.records or rule.columns):
            return None
        return rule if self.opened else _with_dropped_fields(rule, visited.chosen)

    @cached_property
    def candidates(self) -> list[ListOption]:
        """What the user could collect from the current page, best first."""
        here = list(dict.fromkeys(map(self.visited_page_of, self.here)))
        if self.current is not None and self.current not in here:
            here = [self.current]
        useful = [option for option in _options(here) if option.rule.fields]
        return sorted(useful, key=lambda option: _rank(option.rule))


def _options(pages: list[VisitedPage]) -> Iterator[ListOption]:
    for visited in pages:
        for rule in listings(visited.page):
            yield ListOption(visited, rule)
    for visited in pages:
        if rendered := visited.rendered_listing:
            yield ListOption(visited, rendered)
    for visited in pages:
        if visited.page.body and (not visited.page.is_json or visited.per_record):
            yield ListOption(visited, one_record(visited))


def _rank(rule: Listing) -> tuple[bool, bool, bool]:
    """Lists of data come first, then the page as one record, then other lists, and menus last."""
    return not rule.is_data, rule.is_boilerplate, bool(rule.records)


def _with_dropped_fields(rule: Listing, chosen: Listing | None) -> Listing:
    """A new script leaves out the fields that the user dropped, but a later click may need one as a link."""
    fields = list(rule.fields) if rule.records else rule.columns
    known = {each.attributes for each in rule.fields}
    if chosen:
        fields += [each for each in chosen.fields if each.is_edge and each.attributes not in known]
    return replace(rule, fields=tuple(fields), picked=chosen.picked if chosen else frozenset())


def _values_of_references(text: ScriptText, sent: Mapping[str, str]) -> dict[str, str]:
    """For each `<QueryParam Value="$name">`, the name and the value that the visit sent in that control."""
    values = {}
    for edge in text.script.edges:
        for param in edge.query:
            if param.value.is_whole and param.name in sent:
                values[param.value.names[0]] = sent[param.name]
    return values


class Recording:
    """The current state, and the others for Undo and Redo."""

    def __init__(self, opened: ScriptText | None = None) -> None:
        self.state = RecordingState(opened=opened)
        self._earlier: list[RecordingState] = []
        self._undone: list[RecordingState] = []
        # The last state whose script the user has seen.
        self._seen = self.state
        # The exchanges from here on came after the user last clicked or typed.
        self._fresh = 0
        self._passwords: dict[str, str] = {}

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def add_exchange(self, exchange: HttpExchange) -> None:
        state = self.state
        if exchange.role is RequestRole.PAGE:
            self._fresh = len(state.traffic)
            state = replace(state, address=exchange.page.url, focus=None)
        exchange = replace(exchange, passwords=frozenset(self._passwords.values()))
        self.state = replace(state, traffic=(*state.traffic, exchange))

    def set_shown_page(self, shown: Page) -> None:
        """Attaches the page, as its scripts have left it, to the requests that made it so."""
        state = replace(self.state, address=shown.url)
        latest = next((e for e in reversed(state.traffic) if e.role is RequestRole.PAGE), None)
        if latest and latest.page.url == shown.url:
            fresh = (replace(exchange, shown=shown) for exchange in state.traffic[self._fresh :])
            state = replace(state, traffic=(*state.traffic[: self._fresh], *fresh))
        self.state = state

    def note_interaction(self) -> None:
        """What the page shows after this click or key is no longer the work of the earlier requests."""
        traffic = self.state.traffic
        self._fresh = next(
            (n for n in range(self._fresh, len(traffic)) if not traffic[n].shown), len(traffic)
        )
        if self.state.focus is not None:
            self.state = replace(self.state, focus=None)

    def note_typing(self, box: str, value: str, *, is_password: bool) -> None:
        if is_password:
            self._passwords[box] = value
        else:
            others = {
                text: name
                for text, name in self.state.typed.items()
                if name != box or not value.startswith(text)
            }
            self.state = replace(self.state, typed={**others, value: box})

    def checkpoint(self) -> None:
        """Makes the browsing since the last checkpoint a step that can be undone, if it changed the script."""
        before, now = self._seen, self.state
        if before.text and len(now.traffic) > len(before.traffic):
            # It goes in first, so that a page which makes no script at all can be undone too.
            if before not in self._earlier[-1:]:
                self._earlier.append(before)
            if now.text and now.text.text == before.text.text:
                self._earlier.pop()
            else:
                self._undone.clear()
        self._seen = now

    def change(self, state: RecordingState) -> None:
        """Raises InputError, and changes nothing, if the script would be wrong."""
        try:
            _ = state.text and state.text.script
        except ScriptError as error:
            raise InputError(f"That would break the script: {error.problems[0].what}.") from None
        self.checkpoint()
        self._earlier.append(self.state)
        self._undone.clear()
        self.state = self._seen = state

    def undo(self) -> str | None:
        """The address to go back to, if the step was one of browsing."""
        if not self._earlier:
            raise InputError("There is nothing to undo.")
        self._undone.append(self.state)
        return self._restore(self._earlier.pop())

    def redo(self) -> str | None:
        """The address to go on to, if the step was one of browsing."""
        if not self._undone:
            raise InputError("There is nothing to redo.")
        self._earlier.append(self.state)
        return self._restore(self._undone.pop())

    def _restore(self, state: RecordingState) -> str | None:
        address = self.state.address
        self.state = self._seen = state
        self._fresh = len(state.traffic)
        return state.address if state.address != address else None
