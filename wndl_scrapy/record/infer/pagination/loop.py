"""The loop over a list's pages: as the visit went through them, or else as its first page suggests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from wndl_scrapy.extract.quoting import css_string
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.heuristics.pagination.cursors import JsonMember
from wndl_scrapy.heuristics.pagination.fallback import USUAL_NUMBER_XPATH, usual_next_xpath
from wndl_scrapy.heuristics.pagination.links import previous_link
from wndl_scrapy.heuristics.pagination.words import NEXT_ARROWS, has_next_word, says_last, says_next
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.record.capture import postbacks
from wndl_scrapy.record.capture.json_paths import json_selector
from wndl_scrapy.record.capture.request_params import ParamSlot
from wndl_scrapy.record.capture.traffic import Arrival
from wndl_scrapy.record.capture.triggers import FormSubmission, Trigger, triggers_of
from wndl_scrapy.record.infer.draft import DraftEdge, DraftNode
from wndl_scrapy.record.infer.edges import EdgeWriter
from wndl_scrapy.record.infer.json_records import page_members
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.pagination.cursors import RepeatedRequest
from wndl_scrapy.record.infer.pagination.ranges import range_edge
from wndl_scrapy.record.infer.selectors import selector_for, selectors_by_text, unique_selector_by_text
from wndl_scrapy.record.infer.sources import after_origin, source_of
from wndl_scrapy.record.infer.visited_page import PaginationStep, VisitedPage
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.form import BUTTONS, PageForms
from wndl_scrapy.web.page import Page

_LINK_HEADER: Attributes = (("Header", "Link"), ("Rel", "next"))
# A control's value that ends in a number, such as `2` or `Page$2`. A longer one is a token.
_ENDS_IN_NUMBER = re.compile(r"(.*?)(\d{1,9})", re.DOTALL)
_LONGEST_COUNTED_VALUE = 19


class PaginationLoop:
    """Adds to a list's node the edge that leads back to it, for the next page."""

    def __init__(
        self,
        visited: VisitedPage,
        node: DraftNode,
        rule: Listing,
        writer: EdgeWriter,
        given: Mapping[ParamSlot, str],
    ) -> None:
        """`given` has the references that the request for the first page is made with."""
        self._visited, self._page, self._node, self._rule = visited, visited.page, node, rule
        self._writer, self._draft = writer, writer.draft
        self._path = list(visited.lineage())
        self._step, self._given = visited.first_step, given
        self._repeated = RepeatedRequest(visited, node, rule, writer, given)

    def add_loop(self) -> bool:
        """Returns whether the loop is certain: the visit showed it to work, or the page itself names it."""
        edge = self._next_page_edge()
        if edge is None:
            return False
        self._add(edge)
        if not edge.counter:
            self._draft.is_stateful |= self._server_keeps_position()
            # The visit may have begun in the middle of the list.
            if previous := _previous_page_selector(self._page):
                self._add(self._edge_to(previous, "previous"))
        return not self._repeated.is_guess and (self._step is not None or not edge.counter)

    def add_fallback_links(self) -> None:
        """For a list that had one page in the visit, but may have more on another day or for another input."""
        is_fallback = False
        for xpath in usual_next_xpath(self._page), USUAL_NUMBER_XPATH:
            selector = (("XPath", xpath),)
            # This page has no next page, so whatever matches here is something else.
            if not matches(selector, self._page):
                self._add(replace(self._edge_to(selector), is_fallback=is_fallback))
                is_fallback = True

    def _next_page_edge(self) -> DraftEdge | None:
        step = self._step
        if step and detect.extends_list(self._rule, step.source.page, step.arrival.page):
            # A loop would give the first records again with each page.
            return None
        if self._page.is_json:
            return self._by_address() or self._by_range() or self._repeated.edge()
        if step and step.trigger and step.submission:
            return self._by_postback() or self._by_form(step.arrival, step.trigger, step.submission)
        return self._edge_without_form()

    def _edge_without_form(self) -> DraftEdge | None:
        return (
            self._by_link()
            or self._by_address()
            or self._repeated.edge()
            or self._by_button()
            or self._by_postback()
        )

    def _server_keeps_position(self) -> bool:
        """Whether the request for every next page is the same, so that the map must be Stateful."""
        step = self._step
        if step and step.submission:
            return _same_form_leads_on(step.arrival, step.submission)
        if step and step.trigger and _same_link_leads_on(step.arrival):
            return True
        url = self._second_page_url()
        return url is not None and not self._page.is_json and not re.search(r"\d", after_origin(url))

    def _second_page_url(self) -> str | None:
        if self._step:
            return self._step.arrival.request.url
        found = detect.next_page(self._page)
        return found.url if found else None

    def _add(self, edge: DraftEdge) -> None:
        self._node.edges.append(replace(edge, dest=self._node.name))

    def _edge_to(self, selector: Attributes, stem: str = "next") -> DraftEdge:
        """An edge that follows the link, address or form which the selector finds."""
        edge = DraftEdge(self._draft.page_reference(self._node, stem, selector))
        model = self._step.arrival if self._step else self._visited.arrival
        edge.headers = self._writer.headers(model, self._path)
        return edge

    def _by_link(self) -> DraftEdge | None:
        """Takes the selector that leads on from the most pages. It must lead on from the first."""
        pages = self._visited.pages
        candidates = [found.query.attributes for found in map(detect.next_page, pages) if found]
        best, most = None, 0
        for selector in candidates or self._selectors_for_clicked_link():
            if matches(selector, pages[0]) and self._repeated.works_on_second_page(selector):
                count = sum(bool(matches(selector, page)) for page in pages)
                if count > most:
                    best, most = selector, count
        return self._edge_to(best) if best else None

    def _selectors_for_clicked_link(self) -> list[Attributes]:
        """A link with a number leads to one page only, so it gives none."""
        trigger = self._step.trigger if self._step else None
        if trigger is None or trigger.text[:1].isdecimal():
            return []
        selectors = list(selectors_by_text(trigger.element))
        if not trigger.text:
            selectors.append(selector_for(trigger, is_constant=False))
        return selectors

    def _by_address(self) -> DraftEdge | None:
        """For a response that names the next page's address in a header, a JSON member or an attribute."""
        if self._visited.arrival.request.method != "GET":
            return None
        for selector in self._address_selectors():
            if value_of(selector, self._page):
                return self._edge_to(selector)
        return None

    def _address_selectors(self) -> Iterator[Attributes]:
        yield _LINK_HEADER
        page, step = self._page, self._step
        for member in page_members(page):
            if _is_next_address(member, step, page):
                yield json_selector(member.place)
        if step and not page.is_json:
            url = step.arrival.request.url
            for address in url, f"/{after_origin(url)}":
                selector = source_of(address, page)
                if selector and value_of(selector, step.arrival.page):
                    yield selector

    def _by_range(self) -> DraftEdge | None:
        size = len(self._rule.rows(self._page))
        return range_edge(self._visited, self._node, size, self._writer, self._given)

    def _by_button(self) -> DraftEdge | None:
        for button in self._page.document.select(BUTTONS):
            if says_next(control_text(button)) and PageForms(self._page).clicked(button):
                selector = unique_selector_by_text(button, self._page)
                return self._edge_to(selector) if selector else None
        return None

    def _by_postback(self) -> DraftEdge | None:
        """Takes the postback link that the visit used as its model, or else assumes ASP.NET's."""
        submission = self._step.submission if self._step else None
        if submission is None:
            return self._postback_edge(postbacks.ASP_FUNCTION, postbacks.ASP_CONTROLS, None)
        clicked = submission.postback_link
        if clicked is None:
            return None
        controls = postbacks.controls_filled_by(clicked, submission.changes)
        return self._postback_edge(postbacks.function_of(clicked), controls, clicked)

    def _postback_edge(
        self, function: str, controls: Sequence[str], clicked: Element | None
    ) -> DraftEdge | None:
        page = self._page
        links = [link for link in postbacks.links_of(page) if postbacks.function_of(link) == function]
        # An edge to one of the form's controls submits the form without a button.
        control = (("CSS", f"input[name={css_string(next(filter(None, controls)))}]"),)
        for link, xpath in _next_page_postbacks(links, clicked):
            if matches((("XPath", xpath),), page)[:1] == [link] and matches(control, page):
                edge = self._edge_to(control, "form")
                href = (("XPath", f"{xpath}/@href"),)
                for name, selector in postbacks.argument_selectors(link, controls, href).items():
                    edge.params.append((name, self._draft.page_reference(self._node, "next", selector)))
                return edge
        return None

    def _by_form(self, arrival: Arrival, trigger: Trigger, submission: FormSubmission) -> DraftEdge | None:
        """Takes the page's own form, with a counter for a number that the user or a script set."""
        values = _values_set(trigger, submission)
        counted = _counted_control(values)
        fixed = [value for name, value in values.items() if counted is None or name != counted[0]]
        if (submission.postback_link and counted is None) or _name_one_page(fixed, arrival.page):
            # The edge would ask for the second page again and again.
            return None
        edge = self._edge_to(_form_selector(trigger, submission, has_counter=counted is not None))
        given = {}
        if counted:
            name, prefix, number = counted
            edge.counter, counter = self._repeated.counter(slug(name), None, number)
            given[name] = prefix + counter
        edge.params = self._writer.form_params(arrival, submission, self._path, given)
        return edge


def _values_set(trigger: Trigger, submission: FormSubmission) -> dict[str, str]:
    """The values that chose the page: the form's changes, and the value of a button that shows a number."""
    values = {name: sent[0] for name, sent in submission.changes.items()}
    button = submission.button
    if button is not None and trigger.text.isdecimal():
        values[button.attr("name") or ""] = button.attr("value") or ""
    return values


def _counted_control(values: Mapping[str, str]) -> tuple[str, str, int] | None:
    """The first control whose value ends in a number: its name, the text before the number, and the number."""
    for name, value in values.items():
        found = _ENDS_IN_NUMBER.fullmatch(value) if len(value) <= _LONGEST_COUNTED_VALUE else None
        if found and name != postbacks.ASP_TARGET:
            return name, found[1], int(found[2])
    return None


def _name_one_page(values: Sequence[str], second_page: Page) -> bool:
    """Whether one of the values is a number, or is not offered again by the second page."""
    return any(value.isdecimal() or value not in second_page.text for value in values)


def _form_selector(trigger: Trigger, submission: FormSubmission, *, has_counter: bool) -> Attributes:
    button = submission.button
    is_plain_click = not trigger.text.isdecimal() and not submission.changes
    if button is not None and is_plain_click and (selector := unique_selector_by_text(button, trigger.page)):
        return selector
    if has_counter and not submission.omits_its_button:
        # The counter stands in for the button that was clicked, so the edge goes to the form itself.
        trigger = Trigger(trigger.page, trigger.element)
    return selector_for(trigger, is_constant=False)


def _same_form_leads_on(second: Arrival, submission: FormSubmission) -> bool:
    for trigger in triggers_of(second.request, second.page):
        if trigger.submission and trigger.submission.form.fingerprint == submission.form.fingerprint:
            return True
    return False


def _same_link_leads_on(second: Arrival) -> bool:
    return any(says_next(trigger.text) for trigger in triggers_of(second.request, second.page))


def _next_page_postbacks(links: Sequence[Element], clicked: Element | None) -> Iterator[tuple[Element, str]]:
    """The links that may lead to the next page, the surest first, each with its XPath."""
    for link in links:
        if says_next(control_text(link)) or control_text(link) in NEXT_ARROWS:
            yield from _with_text_xpath(link)
    for link in links:
        if control_text(link) == "2":
            yield link, postbacks.next_number_xpath(link)
    if clicked is not None and not says_last(control_text(clicked)):
        yield from _with_text_xpath(clicked)


def _with_text_xpath(link: Element) -> Iterator[tuple[Element, str]]:
    for selector in selectors_by_text(link):
        if xpath := dict(selector).get("XPath"):
            yield link, xpath


def _is_next_address(member: JsonMember, step: PaginationStep | None, page: Page) -> bool:
    if not isinstance(member.value, str) or not member.value.startswith(("http", "/", "?")):
        return False
    if has_next_word(" ".join(map(str, member.place))):
        return True
    return step is not None and resolve(member.value, page.url) == step.arrival.request.url


def _previous_page_selector(page: Page) -> Attributes | None:
    link = None if page.is_json else previous_link(page)
    if link is None:
        return None
    if "prev" in (link.attr("rel") or "").split():
        return (("CSS", "a[rel~=prev]"),)
    return next(selectors_by_text(link), None)
