"""What the panel shows, as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.language.model import Edge, Node, Script
from wndl_scrapy.learn.prove.rule_spec import Row
from wndl_scrapy.phrases import shortened
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.page_lists import listings
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.record.panel.existing_script import rows_of
from wndl_scrapy.record.panel.pointing import path_of
from wndl_scrapy.record.panel.recording import ListOption, RecordingState
from wndl_scrapy.record.panel.trial import Trial
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.json_text import dump_json
from wndl_scrapy.web.page import Page

_ROWS_SHOWN = 50
_LONGEST_CELL = 200
_LONGEST_SAMPLE = 40
_MOST_OUTLINED = 300


def view_of(state: RecordingState) -> dict[str, Any]:
    text = state.text
    if text is None:
        return {}
    script = text.script
    values = [{"name": name, "value": each.default, "isInput": True} for name, each in script.inputs.items()]
    values += ({"name": name, "value": value, "isInput": False} for name, value in text.constants.items())
    return {
        "map": list(_map_entries(state, script, script.entrance, 0, set())),
        "page": _page(state, script),
        "values": values,
        "notes": state.notes,
        "script": text.text,
    }


def trial_view(trial: Trial) -> dict[str, Any]:
    result = trial.result
    table = _table(list(result.rows[0]) if result.rows else [], result.rows)
    said = {"verdict": result.verdict, "problems": result.problems, "summary": result.summary}
    return {**said, "pages": result.pages, "table": table, "script": trial.text.text}


def _table(columns: Sequence[str], rows: Sequence[Row]) -> dict[str, Any]:
    cells = [[_cell(row.get(column)) for column in columns] for row in rows[:_ROWS_SHOWN]]
    return {"columns": [_column(name, rows) for name in columns], "rows": cells, "count": len(rows)}


def _column(name: str, rows: Sequence[Row]) -> dict[str, Any]:
    values = [row[name] for row in rows if not is_blank(row.get(name))]
    return {"name": name, "sample": _cell(values[0]) if values else None, "filled": len(values)}


def _cell(value: object) -> str | None:
    if value is None:
        return None
    return (value if isinstance(value, str) else dump_json(value))[:_LONGEST_CELL]


def _map_entries(
    state: RecordingState, script: Script, edges: Sequence[Edge], depth: int, drawn: set[str]
) -> Iterator[dict[str, Any]]:
    """Each node with the edge that leads to it, and then those below it."""
    for edge in edges:
        if edge.source == edge.dest:
            continue
        node = script.nodes[edge.dest]
        yield _map_entry(state, script, edge, depth)
        if node.name not in drawn:
            drawn.add(node.name)
            has_branches = len({own.dest for own in node.edges} - {node.name}) > 1
            yield from _map_entries(state, script, node.edges, depth + 1 if has_branches else depth, drawn)


def _map_entry(state: RecordingState, script: Script, edge: Edge, depth: int) -> dict[str, Any]:
    pages = [visited for visited, name in state.nodes.items() if name == edge.dest]
    is_only = state.is_only(pages[-1]) if pages else None
    label = f"only {urlsplit(pages[-1].page.url).path}" if is_only else _edge_label(edge, script, pages)
    return {
        "name": edge.dest,
        "edge": f"{label}, in a browser" if edge.render else label,
        "depth": depth,
        "isOnly": is_only,
        "columns": len(_columns(script.nodes[edge.dest])),
        "isPaged": _is_paged(script, edge.dest),
        "isCurrent": state.current in pages,
        # A page that the route fetches a second time has a negative number, and cannot be shown.
        "page": pages[-1].number if pages and pages[-1].number >= 0 else None,
    }


def _columns(node: Node) -> list[str]:
    return [name for name, field in node.fields.items() if not field.is_edge]


def _is_paged(script: Script, name: str) -> bool:
    for edge in script.edges:
        loads_more = edge.render and (edge.render.click or edge.render.scroll)
        if edge.dest == name and (edge.source == name or loads_more):
            return True
    return False


def _edge_label(edge: Edge, script: Script, pages: Sequence[VisitedPage]) -> str:
    if edge.source and _is_per_record(edge, script.nodes[edge.source]):
        return "for each record"
    if edge.query:
        return f"send {', '.join(dict.fromkeys(param.name for param in edge.query))}"
    if edge.url.is_whole:
        caption = pages[-1].trigger.text if pages and pages[-1].trigger else ""
        return f"click “{shortened(caption, _LONGEST_SAMPLE)}”" if caption else "follow the link or form"
    return edge.url.written.partition("://")[2] or edge.url.written


def _is_per_record(edge: Edge, source: Node) -> bool:
    fields = source.fields
    has_records = any(rule.records for rule in source.rule_set.rules)
    has_values = any(field.is_repeated or not field.is_edge for field in fields.values())
    return (
        has_records
        and has_values
        and any(name in fields and not fields[name].is_repeated for name in edge.names)
    )


def _page(state: RecordingState, script: Script) -> dict[str, Any] | None:
    visited = state.current
    if visited is None:
        return None
    name, rule = state.nodes.get(visited), state.rule_of(visited)
    node = script.nodes[name] if name else None
    collecting = node if node and (rule or _columns(node)) else None
    table = _node_table(state, visited, collecting, rule) if collecting else _candidate_table(state)
    return {
        "node": name,
        "isCollected": collecting is not None,
        "isList": bool(rule.records) if rule else table["count"] > 1,
        "isPaged": node is not None and bool(node.total or _is_paged(script, node.name)),
        "table": table,
        **_candidates(state, visited, rule),
    }


def _node_table(
    state: RecordingState, visited: VisitedPage, node: Node, rule: Listing | None
) -> dict[str, Any]:
    arrival = state.arrival_at(visited)
    page = arrival.shown if arrival.shown and state.is_rendered(visited) else arrival.page
    # The node's own rule expects the JSON envelope, which the arrival has already taken off.
    rows = rule.rows(page) if rule and arrival.within else rows_of(node, page)
    return _table(_columns(node), rows)


def _candidate_table(state: RecordingState) -> dict[str, Any]:
    if not state.candidates:
        return _table([], [])
    best = state.candidates[0]
    return _table([field.name for field in best.rule.fields], _rows(state, best))


def _candidates(state: RecordingState, visited: VisitedPage, rule: Listing | None) -> dict[str, Any]:
    """A description of each candidate, and the index of the one that the script has taken."""
    descriptions, taken = [], []
    for index, option in enumerate(state.candidates):
        descriptions.append(_described(option.rule, _rows(state, option)))
        if (
            rule
            and option.visited is visited
            and option.rule.is_same_list(rule, state.arrival_at(visited).page)
        ):
            taken.append(index)
    return {"candidates": descriptions, "taken": taken[0] if taken else None}


def _rows(state: RecordingState, candidate: ListOption) -> list[Row]:
    rule, arrival = candidate.rule, state.arrival_at(candidate.visited)
    if arrival.shown and rule.needs_scripts(arrival.page, arrival.shown):
        return rule.rows(arrival.shown)
    return rule.rows(arrival.page)


def _described(rule: Listing, rows: Sequence[Row]) -> str:
    first_row = rows[0] if rows else {}
    sample = next((value for value in first_row.values() if isinstance(value, str)), "")
    kind = f"{len(rows)} records" if rule.records else "The page as one record"
    source = " from data" if rule.is_json else ""
    return f"{kind}{source}: {sample[:_LONGEST_SAMPLE]}"


def outlines(state: RecordingState, shown: Page) -> list[str]:
    """Selectors for the current records in the page as it is shown."""
    rule = state.rule_of(state.current) if state.current else None
    if rule and rule.is_json and rule.records:
        # Records from JSON have no elements, so the list that the page drew from them is outlined.
        rule = next((own for own in listings(shown) if own.is_data and not own.is_json), None)
    if rule is None or rule.is_json:
        return []
    return list(map(path_of, _outlined_elements(rule, shown)))


def _outlined_elements(rule: Listing, shown: Page) -> list[Element]:
    """A list's records, or the values of a page that is one record."""
    if rule.records:
        return rule.elements(shown)[:_MOST_OUTLINED]
    elements = []
    for field in rule.columns:
        if field.selects_elements:
            elements += Listing(field.attributes[:1], ()).elements(shown)[:1]
    return elements
