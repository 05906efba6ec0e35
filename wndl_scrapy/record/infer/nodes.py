"""Writing a node for each page of a route, with the edge that leads to it and the guards on it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

from wndl_scrapy.heuristics.page_purpose import page_name, reports_success
from wndl_scrapy.language.write import Attributes, FieldSpec
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.record.capture.json_paths import jmespath_to
from wndl_scrapy.record.capture.request_params import ParamSlot
from wndl_scrapy.record.infer.draft import DraftEdge, DraftNode, ScriptDraft, reference
from wndl_scrapy.record.infer.edges import EdgeWriter
from wndl_scrapy.record.infer.json_records import page_members
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.pagination.cursors import first_page_values
from wndl_scrapy.record.infer.pagination.detect import next_page
from wndl_scrapy.record.infer.pagination.loop import PaginationLoop
from wndl_scrapy.record.infer.pagination.totals import fills_its_limit, more_button, seems_longer, total_for
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.selectors import css_for, selector_for
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.form import PASSWORD_BOXES
from wndl_scrapy.web.page import Page

_NO_PASSWORD_BOX: Attributes = (("XPath", "not(//input[translate(@type, 'PASWORD', 'pasword')='password'])"),)


def add_nodes(
    draft: ScriptDraft, route: Route, known: Mapping[VisitedPage, DraftNode], typed: Mapping[str, str]
) -> None:
    """Gives each of the route's pages a node and the edge to it, except for those that are `known`."""
    _NodeWriter(draft, route, known, typed).write()


class _NodeWriter:
    def __init__(
        self,
        draft: ScriptDraft,
        route: Route,
        known: Mapping[VisitedPage, DraftNode],
        typed: Mapping[str, str],
    ) -> None:
        self._draft, self._route = draft, route
        self._nodes = dict(known)
        self._writer = EdgeWriter(draft, self._nodes, typed, route.abandoned_terms)
        # The edge that leads to each new node.
        self._edges: dict[VisitedPage, DraftEdge] = {}
        self._loops: dict[VisitedPage, PaginationLoop] = {}

    def write(self) -> None:
        for visited in self._route.kept:
            if visited not in self._nodes:
                self._add_node(visited)
        # Loops come last, so that a node's edge to its details stands before that to its next page.
        for visited, loop in self._loops.items():
            self._paginate(visited, loop)
        for visited in self._edges:
            if before := self._nodes[visited].before:
                self._insert_before(before, visited)
        self._draft.notes = list(dict.fromkeys(self._draft.notes))

    def _add_node(self, visited: VisitedPage) -> None:
        node = self._draft.new_node(self._node_name(visited))
        self._nodes[visited] = self._draft.nodes[visited.number] = node
        keys = self._record_keys(visited)
        inputs_before = self._draft.ordinary_inputs
        edge = self._edges[visited] = self._edge_to(visited, keys)
        visited.takes_input |= self._draft.ordinary_inputs != inputs_before
        for name in self._draft.ordinary_inputs - inputs_before:
            default = self._draft.inputs[name] or ""
            self._draft.inputs[name] = visited.later_terms.get(default, default)
        edge.dest = node.name
        if visited.parent:
            self._nodes[visited.parent].edges.append(edge)
        else:
            self._draft.entrance = edge
        node.within = next((arrival.within for arrival in visited.arrivals if arrival.within), None)
        if visited.is_login and visited.page.body:
            node.expect = _login_check(visited.page)
        if rule := self._route.rules.get(visited):
            self._add_rule(visited, rule, keys)

    def _node_name(self, visited: VisitedPage) -> str:
        rule = self._route.rules.get(visited)
        if rule is None:
            return self._name_without_rule(visited)
        if visited.is_lookup:
            return name_from(page_name(visited.page.url), "lookup")
        if not rule.records:
            return "detail"
        return "results" if visited.submission and not visited.is_login else "list"

    def _name_without_rule(self, visited: VisitedPage) -> str:
        if any(other.parent is visited and other.is_login for other in self._route.kept):
            return "login"
        if visited.is_login:
            return "signed_in"
        if visited.parent is None:
            return "start"
        name = page_name(visited.page.url)
        return name_from(name, "page") if name.isalpha() else "page"

    def _record_keys(self, visited: VisitedPage) -> dict[ParamSlot, str]:
        """References to the fields of the parent's record that the request is made of."""
        if visited.per_record is None or visited.parent is None:
            return {}
        return {slot: self._record_field(visited.parent, field) for slot, field in visited.per_record.keys}

    def _record_field(self, list_page: VisitedPage, wanted: FieldSpec) -> str:
        """A reference to a field of a list's records. It is added if the list has none with that selector."""
        node = self._nodes[list_page]
        name = _field_like(wanted, node, list_page.page)
        if name is None:
            name = self._draft.new_name(wanted.name)
            node.fields.append(FieldSpec(name, wanted.attributes, is_edge=True))
        node.sent.add(name)
        return reference(name)

    def _edge_to(self, visited: VisitedPage, keys: Mapping[ParamSlot, str]) -> DraftEdge:
        if visited.per_record and (lookup := visited.per_record.lookup):
            values = {slot: lookup.before + key + lookup.after for slot, key in keys.items()}
            arrival = replace(visited.arrival, request=lookup.request)
            return self._writer.scripted_edge(arrival, visited.ancestors(), values)
        if visited in self._route.singled_out and visited.trigger is None:
            # Its address may hold an input's value by chance, as a project's does its owner's name.
            keys = {slot: quote(value) for slot, value in visited.sent.values.items() if slot.is_in_path}
        return self._edge_as_visited(visited, keys)

    def _edge_as_visited(self, visited: VisitedPage, keys: Mapping[ParamSlot, str]) -> DraftEdge:
        path, submission = visited.ancestors(), visited.submission
        link = self._record_link(visited)
        if link is None and submission and submission.unticked and not visited.is_login:
            return self._writer.spelled_out_form(visited.arrival, submission, path)
        link = link or self._page_link(visited)
        if link is None:
            return self._writer.scripted_edge(visited.arrival, path, {**keys, **first_page_values(visited)})
        edge = DraftEdge(link)
        if submission:
            given = {slot.name: value for slot, value in keys.items()}
            edge.params = self._writer.form_params(visited.arrival, submission, path, given)
        edge.headers = self._writer.headers(visited.arrival, path)
        return edge

    def _record_link(self, visited: VisitedPage) -> str | None:
        """A reference to the link or form that each of the parent's records has."""
        if visited.parent and visited.per_record and visited.per_record.link:
            return self._record_field(visited.parent, visited.per_record.link)
        return None

    def _page_link(self, visited: VisitedPage) -> str | None:
        """A reference to a link or form that the parent's page has once."""
        if visited.trigger is None or visited.parent is None:
            return None
        selector = selector_for(visited.trigger, is_constant=not visited.parent.varies)
        stem = "form" if visited.submission else "link"
        return self._draft.page_reference(self._nodes[visited.parent], stem, selector)

    def _add_rule(self, visited: VisitedPage, rule: Listing, keys: Mapping[ParamSlot, str]) -> None:
        node = self._nodes[visited]
        node.records = rule.records
        node.fields = (
            rule.columns if visited.chosen else [self._column(field, node) for field in rule.columns]
        )
        if visited.page.is_json and rule.records:
            node.empty = (("JSON", f"{rule.records[0][1]} == `[]`"),)
        shown = visited.as_shown()
        if shown and rule.needs_scripts(visited.page, shown.page):
            self._render(shown, rule, node, self._edges[visited])
        elif rule.records and not visited.is_lookup:
            self._loops[visited] = PaginationLoop(visited, node, rule, self._writer, keys)

    def _column(self, field: FieldSpec, node: DraftNode) -> FieldSpec:
        stem = f"{node.name}_{field.name}" if field.name in self._draft.taken else field.name
        return replace(field, name=self._draft.new_name(stem))

    def _render(self, shown: VisitedPage, rule: Listing, node: DraftNode, edge: DraftEdge) -> None:
        """Has a browser load a page whose records only its scripts put there."""
        edge.render, node.is_rendered = _render_options(rule, shown.page), True
        self._draft.notes.append(
            f"scripts draw node {node.name} from no request that could be used, so it is rendered"
        )
        if not rule.records:
            return
        link = next_page(shown.page)
        if link:
            edge.render = (*_wait_for(rule), ("Scroll", "false"))
            url = self._draft.page_reference(node, "next", link.query.attributes)
            node.edges.append(DraftEdge(url, node.name, render=edge.render))
        node.total = total_for(shown, rule, has_certain_loop=link is not None or "Click" in dict(edge.render))

    def _paginate(self, visited: VisitedPage, loop: PaginationLoop) -> None:
        """Sees to it that a run gets all of a list's pages, or fails."""
        node, rule = self._nodes[visited], self._route.rules[visited]
        is_certain = loop.add_loop()
        has_loop = node.has_loop
        if not has_loop and not visited.page.is_json:
            is_certain = self._paginate_without_loop(visited, loop)
        node.total = total_for(visited, rule, has_certain_loop=is_certain)
        if has_loop:
            return
        if not is_certain and seems_longer(visited, rule):
            self._draft.notes.append(_unreachable_pages_note(visited, node))
        elif not node.total and fills_its_limit(visited, rule):
            self._draft.notes.append(
                f"node {node.name} has just as many records as its request asks for; "
                "if the site has more, record again, and turn a page"
            )

    def _paginate_without_loop(self, visited: VisitedPage, loop: PaginationLoop) -> bool:
        """For a list to whose next page no request is known. Returns whether a run is sure to get all its pages."""
        node, rule = self._nodes[visited], self._route.rules[visited]
        if not visited.is_data_request and more_button(visited.page, rule):
            self._edges[visited].render = _render_options(rule, visited.page)
            self._draft.notes.append(
                f"node {node.name} has a button for more pages, and no request of it could be used, so it is rendered"
            )
            return True
        if not visited.steps and visited.varies and not seems_longer(visited, rule):
            loop.add_fallback_links()
            self._draft.notes.append(
                f"node {node.name} had one page, so the script can only look for the usual links to more; "
                "to be sure, show it a list that has several"
            )
        return False

    def _insert_before(self, before: DraftNode, visited: VisitedPage) -> None:
        """Makes the page's edge lead to the node `before`, which then asks for the same page again."""
        edge = self._edges[visited]
        # This field always matches. A page that lacks the others has no next page, but its records still count.
        always = (("JSON", "`true`"),) if visited.page.is_json else (("XPath", "true()"),)
        self._draft.page_field(before, "loaded", always)
        if visited.page.url == visited.arrival.request.url:
            before.edges.append(replace(edge))
        else:
            final_address = self._draft.page_reference(before, "address", (("Page", "URL"),))
            before.edges.append(DraftEdge(final_address, edge.dest, render=edge.render))
        edge.dest, edge.render = before.name, None


def _field_like(wanted: FieldSpec, node: DraftNode, page: Page) -> str | None:
    """The name of the node's field that gives the same values. It may have been fitted to more pages since."""
    for field in node.fields:
        if field.attributes == wanted.attributes:
            return field.name
    rule = Listing(node.records, ())
    values = rule.values_of(wanted, page) if wanted.selects_elements and not wanted.is_edge else ()
    return next(
        (field.name for field in node.fields if values and rule.values_of(field, page) == values), None
    )


def _unreachable_pages_note(visited: VisitedPage, node: DraftNode) -> str:
    if visited.steps:
        return (
            f"node {node.name} has more pages, but the script cannot ask for them as the site does, "
            "so a run will fail; in the panel, take the list as the page shows it, and mark its next page"
        )
    return (
        f"node {node.name} seems to have more pages, but no way to them was found, so a run will fail; "
        "record again, and turn a page"
    )


def _login_check(page: Page) -> Attributes | None:
    """An `<Expect>`. A wrong password must fail the run, even if the site shows anonymous visitors a list too."""
    if not page.is_json:
        return None if page.document.select_one(PASSWORD_BOXES) else _NO_PASSWORD_BOX
    for member in page_members(page):
        if reports_success(member.name, member.value):
            return (("JSON", f"{jmespath_to(member.place)} == `{json.dumps(member.value)}`"),)
    return None


def _render_options(rule: Listing, shown: Page) -> Attributes:
    if button := more_button(shown, rule):
        return *_wait_for(rule), ("Click", css_for(button, shown))
    return *_wait_for(rule), ("Scroll", "true" if rule.records else "false")


def _wait_for(rule: Listing) -> Attributes:
    """A browser can wait only for a CSS selector of elements."""
    language, selector = (rule.records or rule.fields[0].attributes)[0]
    return (("WaitFor", selector),) if language == "CSS" and "::" not in selector else ()
