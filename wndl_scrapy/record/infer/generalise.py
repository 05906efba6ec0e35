"""From a visit's stops to a script."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from wndl_scrapy.errors import InputError
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.learn.examples.model import LearnError
from wndl_scrapy.record.capture.har import HOW_TO_SAVE
from wndl_scrapy.record.capture.request_params import ParamSlot
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole, arrivals
from wndl_scrapy.record.infer.classify import is_aside
from wndl_scrapy.record.infer.draft import (
    DraftEdge,
    DraftField,
    DraftNode,
    How,
    ScriptDraft,
    how_of,
    reference,
)
from wndl_scrapy.record.infer.edges import EdgeWriter
from wndl_scrapy.record.infer.json_records import facts_of
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.pagination.cursors import first_page
from wndl_scrapy.record.infer.pagination.detect import next_page
from wndl_scrapy.record.infer.pagination.loop import PaginationLoop
from wndl_scrapy.record.infer.pagination.totals import fills_its_limit, more_button, seems_longer, total_for
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.triggers import css_for, selector_for, words_on
from wndl_scrapy.record.infer.visit_tree import VisitedPage, stops_of
from wndl_scrapy.record.infer.words import SIGN_OUT, SUCCESS, ending_of, name_from
from wndl_scrapy.redaction import Redactor
from wndl_scrapy.web.page import Page

_NO_PASSWORD_BOX: How = (("XPath", "not(//input[@type='password'])"),)


def script_of(traffic: Sequence[HttpExchange]) -> ScriptDraft:
    """The script for a whole visit, with the best candidates as its choices. Raises InputError and LearnError."""
    stops = stops_of(arrivals(traffic), {}, {})
    if not stops:
        raise InputError("no page of the visit was loaded; save a visit that reaches the records")
    route = Route(stops)
    draft = generalise(route)
    redactor = Redactor(draft.secrets.values())
    for stop in stops:
        if not stop.page.body and stop.arrival.role is RequestRole.PAGE and not is_aside(stop):
            lack = f"the content of {redactor.text(stop.page.url.partition('?')[0])} is missing"
            is_needed = any(s.parent is stop and s.arrival.changes_state for s in route.kept)
            # Without it, one record may pass for the whole of its list.
            is_needed |= stop.number < route.goal.number and not any(r.records for r in route.rules.values())
            if is_needed or (stop.lead and stop.lead.filling and stop not in route.kept):
                raise InputError(f"{lack}; {HOW_TO_SAVE}")
            draft.notes.append(f"{lack}, so none of its records or links are in the script")
    failed = (
        each
        for each in traffic
        if each.role is RequestRole.PAGE and each.status >= 400 and each.status != 401
    )
    draft.notes += dict.fromkeys(
        f"{redactor.text(each.page.url.partition('?')[0])} answered {each.status}, so it is not in the script"
        for each in failed
        if not each.page.url.endswith("/favicon.ico")
    )
    if not route.rules:
        raise LearnError(
            "no page of the visit has a list of records or labelled values; visit one that does, "
            "or if scripts draw it, use wndl record URL"
        )
    if not any(rule.records for rule in route.rules.values()):
        draft.notes.append(
            "no list was found on the way, so the script gives one row; to choose a list, use wndl record URL"
        )
    return draft


def generalise(route: Route, typed: Mapping[str, str] | None = None) -> ScriptDraft:
    """`typed` is the name of the box that each value was typed into."""
    draft = ScriptDraft(urlsplit(route.kept[0].page.url).hostname or "visit")
    draft.taken |= {field.name for stop in route.kept if stop.chosen for field in stop.chosen.columns}
    add_stops(draft, route, {}, typed or {})
    draft.notes += (
        f"node {draft.nodes[stop.number].name} is only the page that you opened, "
        "as nothing in it says how its scripts ask for the records of the others"
        for stop in route.narrowed
        if stop in route.kept
    )
    draft.notes += (
        f"{urlsplit(stop.page.url).path} had other records of the same kind, which the script does not collect"
        for stop in route.rivals()[:1]
    )
    last = route.goal.page
    is_member = not last.is_json and any(
        SIGN_OUT.search(slug(words_on(e))) for e in last.document.select("a, button")
    )
    if is_member and not any(stop.is_login for stop in route.kept):
        draft.notes.append(
            "the visit was signed in, but holds no login, so the script sees the site as a stranger does; "
            "if that matters, sign out and record again"
        )
    return draft


def add_stops(
    draft: ScriptDraft, route: Route, known: Mapping[VisitedPage, DraftNode], typed: Mapping[str, str]
) -> None:
    """Gives each of the route's stops a node, and the edge to it, but for those that are `known`."""
    nodes = dict(known)
    writer = EdgeWriter(draft, nodes, typed)
    lists, edges = [], {}
    for stop in (stop for stop in route.kept if stop not in known):
        rule = route.rules.get(stop)
        node = nodes[stop] = draft.nodes[stop.number] = draft.new_node(_name(stop, rule, route))
        name = node.name
        given = _from_record(stop, nodes, draft)
        edge = edges[stop] = _edge_to(stop, given, nodes, draft, writer)
        edge.dest = name
        if stop.parent:
            nodes[stop.parent].edges.append(edge)
        else:
            draft.entrance = edge
        node.within = next((arrival.within for arrival in stop.arrivals if arrival.within), None)
        node.expect = _sign_of_success(stop.page) if stop.is_login and stop.page.body else None
        if rule is None:
            continue
        node.records = rule.records
        node.fields = [
            f if stop.chosen else replace(f, name=_column(f.name, node, draft)) for f in rule.columns
        ]
        if (shown := stop.as_shown()) and rule.needs_scripts(stop.page, shown.page):
            _finish_rendered(shown, rule, node, edge, draft)
        elif rule.records:
            pager = PaginationLoop(stop, node, rule, draft, writer, {s: v for s, v in given.items() if s})
            lists.append((stop, rule, edge, pager))
    # Last, so that a node's way down stands before its way on.
    for stop, rule, edge, pager in lists:
        _finish_list(stop, rule, nodes[stop], edge, pager, draft)
    for stop, edge in edges.items():
        if preface := nodes[stop].preface:
            _put_before(preface, edge, stop, draft)
    draft.notes = list(dict.fromkeys(draft.notes))


def _put_before(preface: DraftNode, edge: DraftEdge, stop: VisitedPage, draft: ScriptDraft) -> None:
    """Makes the edge lead to the preface, which asks for the same page again."""
    # A page that lacks the values has no next page, but its own records still count.
    draft.lead(preface, "loaded", (("JSON", "`true`"),) if stop.page.is_json else (("XPath", "true()"),))
    again = replace(edge)
    if stop.page.url != stop.arrival.request.url:
        again = DraftEdge(draft.lead(preface, "address", (("Page", "URL"),)), edge.dest, render=edge.render)
    preface.edges.append(again)
    edge.dest, edge.render = preface.name, None


def _sign_of_success(page: Page) -> How | None:
    """A wrong password must fail the run, even where the site shows strangers a list too."""
    if not page.is_json:
        return None if page.document.select_one("input[type=password]") else _NO_PASSWORD_BOX
    signs = ((how[0][1], value) for word, how, value in facts_of(page) if SUCCESS.fullmatch(word))
    for path, value in signs:
        if value is True or value in ("ok", "OK", "success"):
            return (("JSON", f"{path} == `{json.dumps(value)}`"),)
    return None


def _finish_rendered(
    shown: VisitedPage, rule: Listing, node: DraftNode, edge: DraftEdge, draft: ScriptDraft
) -> None:
    edge.render = _render(rule, shown.page)
    draft.notes.append(f"scripts draw node {node.name} from no request that could be used, so it is rendered")
    if not rule.records:
        return
    if onward := next_page(shown.page):
        edge.render = (*(pair for pair in edge.render if pair[0] == "WaitFor"), ("Scroll", "false"))
        node.edges.append(
            DraftEdge(draft.lead(node, "next", how_of(onward.query)), node.name, render=edge.render)
        )
    node.total = total_for(shown, rule, is_sure=bool(onward) or "Click" in dict(edge.render))


def _finish_list(
    stop: VisitedPage,
    rule: Listing,
    node: DraftNode,
    edge: DraftEdge,
    pager: PaginationLoop,
    draft: ScriptDraft,
) -> None:
    """Sees that a run gets all of the list's pages, or fails."""
    assert rule.records
    is_sure = pager.add_loop()
    has_loop = any(own.dest == node.name for own in node.edges)
    if stop.page.is_json:
        node.empty = (("JSON", f"{rule.records[0][1]} == `[]`"),)
    elif not has_loop and stop.arrival.role is not RequestRole.DATA and more_button(stop.page, rule):
        edge.render, is_sure = _render(rule, stop.page), True
        draft.notes.append(
            f"node {node.name} has a button for more pages, and no request of it could be used, so it is rendered"
        )
    elif not has_loop and not stop.turns and stop.varies and not seems_longer(stop, rule):
        pager.add_usual_link()
        draft.notes.append(
            f"node {node.name} had one page, so the script can only look for the usual links to more; "
            "to be sure, show it a list that has several"
        )
    node.total = total_for(stop, rule, is_sure=is_sure)
    if not is_sure and seems_longer(stop, rule) and not has_loop:
        draft.notes.append(
            f"node {node.name} has more pages, but the script cannot ask for them as the site does, "
            "so a run will fail; in the panel, take the list as the page shows it, and mark its next page"
            if stop.turns
            else f"node {node.name} seems to have more pages, but no way to them was found, so a run will fail; "
            "record again, and turn a page"
        )
    elif not has_loop and not node.total and fills_its_limit(stop, rule):
        draft.notes.append(
            f"node {node.name} has just as many records as its request asks for; "
            "if the site has more, record again, and turn a page"
        )


def _name(stop: VisitedPage, rule: Listing | None, route: Route) -> str:
    if rule and rule.records:
        return "results" if stop.lead and stop.lead.filling and not stop.is_login else "list"
    if rule:
        return "detail"
    if any(other.parent is stop and other.is_login for other in route.kept):
        return "login"
    if stop.is_login:
        return "signed_in"
    ending = ending_of(stop.page.url)
    return (name_from(ending, "page") if ending.isalpha() else "page") if stop.parent else "start"


def _column(name: str, node: DraftNode, draft: ScriptDraft) -> str:
    return draft.new_name(f"{node.name}_{name}" if name in draft.taken else name)


def _from_record(
    stop: VisitedPage, nodes: Mapping[VisitedPage, DraftNode], draft: ScriptDraft
) -> dict[ParamSlot | None, str]:
    """References to the fields of the parent's record that the request is made of."""
    if not (stop.each and stop.parent):
        return {}
    fields, given = nodes[stop.parent].fields, {}
    for slot, wanted in stop.each.fields:
        found = next((field for field in fields if field.how == wanted.how), None)
        if found is None:
            fields.append(found := DraftField(draft.new_name(wanted.name), wanted.how, is_edge=True))
        given[slot] = reference(found.name)
    return given


def _edge_to(
    stop: VisitedPage,
    given: Mapping[ParamSlot | None, str],
    nodes: Mapping[VisitedPage, DraftNode],
    draft: ScriptDraft,
    writer: EdgeWriter,
) -> DraftEdge:
    way, lead = list(stop.lineage())[1:], stop.lead
    if None in given:
        edge = DraftEdge(given[None])
    elif lead and lead.filling and lead.filling.unticked and not stop.is_login:
        return writer.spelled_out(stop.arrival, lead.filling, way)
    elif lead and stop.parent:
        how = selector_for(lead, is_constant=not stop.parent.varies)
        edge = DraftEdge(draft.lead(nodes[stop.parent], "form" if lead.filling else "link", how))
    else:
        return writer.scripted(stop.arrival, way, {s: v for s, v in given.items() if s} | first_page(stop))
    if lead and lead.filling:
        named = {slot.name: value for slot, value in given.items() if slot}
        edge.params = writer.filled(stop.arrival, lead.filling, way, named)
    edge.headers = writer.headers(stop.arrival, way)
    return edge


def _render(rule: Listing, shown: Page) -> How:
    how = rule.records or rule.fields[0].how
    render = [("WaitFor", how[0][1])] if how[0][0] == "CSS" and "::" not in how[0][1] else []
    if button := more_button(shown, rule):
        return (*render, ("Click", css_for(button, shown)))
    return (*render, ("Scroll", "true" if rule.records else "false"))
