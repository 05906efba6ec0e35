"""From a visit's stops to a script."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from wndl_scrapy.errors import InputError
from wndl_scrapy.learn.examples import LearnError
from wndl_scrapy.record.draft import Draft, Edge, Field, How, Node, reference, unused
from wndl_scrapy.record.edges import EdgeWriter
from wndl_scrapy.record.har import HOW_TO_SAVE
from wndl_scrapy.record.leads import selector_for
from wndl_scrapy.record.listing import Listing
from wndl_scrapy.record.paging import Pager, first_page, scripted_next
from wndl_scrapy.record.route import Route, is_aside
from wndl_scrapy.record.sent import Slot
from wndl_scrapy.record.stops import Stop, stops_of
from wndl_scrapy.record.traffic import Exchange, Role, arrivals
from wndl_scrapy.record.words import name_from
from wndl_scrapy.redaction import Redactor

_NO_PASSWORD_BOX: How = (("XPath", "not(//input[@type='password'])"),)


def script_of(traffic: Sequence[Exchange]) -> Draft:
    """The script for a whole visit, with the best candidates as its choices. Raises InputError and LearnError."""
    stops = stops_of(arrivals(traffic), {})
    if not stops:
        raise InputError("no page of the visit was loaded; save a visit that reaches the records")
    route = Route(stops)
    draft = generalise(route)
    redactor = Redactor(draft.secrets.values())
    for stop in stops:
        if not stop.page.body and stop.arrival.role is Role.PAGE and not is_aside(stop):
            lack = f"the content of {redactor.text(stop.page.url.partition('?')[0])} is missing"
            is_needed = any(s.parent is stop and s.arrival.changes_state for s in route.kept)
            if is_needed or (stop.lead and stop.lead.filling and stop not in route.kept):
                raise InputError(f"{lack}; {HOW_TO_SAVE}")
            draft.notes.append(f"{lack}, so none of its records or links are in the script")
    if not any(rule.records or len(rule.fields) > 1 for rule in route.rules.values()):
        raise LearnError(
            "no page of the visit has a list of records or labelled values; visit one that does, "
            "or if scripts draw it, use wndl record URL"
        )
    return draft


def generalise(route: Route, typed: Mapping[str, str] | None = None, taken: Collection[str] = ()) -> Draft:
    """`typed` is the name of the box that each value was typed into. No new name will be one of `taken`."""
    draft = Draft(urlsplit(route.kept[0].page.url).hostname or "visit", taken=set(taken))
    nodes: dict[Stop, Node] = {}
    writer = EdgeWriter(draft, nodes, typed or {})
    names = set(taken)
    loops = []
    for stop in route.kept:
        rule = route.rules.get(stop)
        node = nodes[stop] = draft.nodes[stop.number] = Node(unused(_name(stop, rule, route), names))
        names.add(node.name)
        given = _from_record(stop, nodes, draft)
        edge = _edge_to(stop, given, nodes, draft, writer)
        edge.dest = node.name
        if stop.parent:
            nodes[stop.parent].edges.append(edge)
        else:
            draft.entrance = edge
        if stop.is_login and stop.lead and stop.page.body and not stop.page.is_json:
            # A wrong password must fail the run, even where the site shows strangers a list too.
            node.expect = None if stop.page.document.select_one("input[type=password]") else _NO_PASSWORD_BOX
        if rule is None:
            continue
        node.records = rule.records
        node.fields = [replace(f, name=_column(f.name, node, draft, stop)) for f in rule.fields]
        if stop.arrival.shown and not rule.rows(stop.page) and rule.rows(stop.arrival.shown):
            edge.render = _render(rule, stop)
            draft.notes.append(f"scripts draw node {node.name} from no request that could be used, so it is rendered")
        elif rule.records:
            if stop.page.is_json:
                node.empty = (("JSON", f"{rule.records[0][1]} == `[]`"),)
            loops.append(Pager(stop, node, rule, draft, writer, {s: v for s, v in given.items() if s}))
    for pager in loops:
        pager.add_loop()
    draft.notes = list(dict.fromkeys(draft.notes))
    return draft


def _name(stop: Stop, rule: Listing | None, route: Route) -> str:
    if rule and rule.records:
        return "results" if stop.lead and stop.lead.filling and not stop.is_login else "list"
    if rule:
        return "detail"
    if any(other.parent is stop and other.is_login for other in route.kept):
        return "login"
    if stop.is_login:
        return "signed_in"
    ending = urlsplit(stop.page.url).path.rstrip("/").rpartition("/")[2].partition(".")[0]
    return name_from(ending, "page") if stop.parent and ending.isalpha() else "page" if stop.parent else "start"


def _column(name: str, node: Node, draft: Draft, stop: Stop) -> str:
    if stop.is_known:
        return name
    return draft.new_name(f"{node.name}_{name}" if name in draft.taken else name)


def _from_record(stop: Stop, nodes: Mapping[Stop, Node], draft: Draft) -> dict[Slot | None, str]:
    """References to the fields of the parent's record that the request is made of."""
    if not (stop.each and stop.parent):
        return {}
    fields, given = nodes[stop.parent].fields, {}
    for slot, wanted in stop.each.fields:
        found = next((field for field in fields if field.how == wanted.how), None)
        if found is None:
            fields.append(found := Field(draft.new_name(wanted.name), wanted.how, is_edge=True))
        given[slot] = reference(found.name)
    return given


def _edge_to(
    stop: Stop, given: Mapping[Slot | None, str], nodes: Mapping[Stop, Node], draft: Draft, writer: EdgeWriter
) -> Edge:
    way, lead = list(stop.lineage())[1:], stop.lead
    if None in given:
        edge = Edge(given[None])
    elif lead and stop.parent:
        how = selector_for(lead, is_constant=not any(above.each or _has_inputs(above) for above in way))
        edge = Edge(draft.lead(nodes[stop.parent], "form" if lead.filling else "link", how))
    else:
        return writer.scripted(stop.arrival, way, {s: v for s, v in given.items() if s} | first_page(stop))
    edge.params = writer.filled(lead.filling, way, {}) if lead and lead.filling else []
    edge.headers = writer.headers(stop.arrival, way)
    return edge


def _has_inputs(stop: Stop) -> bool:
    """Whether the page may be another one on another run."""
    return bool(stop.lead and stop.lead.filling and stop.lead.filling.typed) and not stop.is_login


def _render(rule: Listing, stop: Stop) -> How:
    assert stop.arrival.shown
    how = rule.records or rule.fields[0].how
    render = [("WaitFor", how[0][1])] if how[0][0] == "CSS" and "::" not in how[0][1] else []
    button = scripted_next(stop.arrival.shown) if rule.records else None
    return (*render, ("Click", button) if button else ("Scroll", "true" if rule.records else "false"))
