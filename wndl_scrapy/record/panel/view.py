"""What the panel shows, as plain data."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from wndl_scrapy.language.model import Edge, Script
from wndl_scrapy.record.infer.listing import Listing, Row, listings
from wndl_scrapy.record.panel.existing_script import rows_of
from wndl_scrapy.record.panel.pick_field import path_of
from wndl_scrapy.record.panel.recording import ListOption, RecordingState
from wndl_scrapy.web.page import Page

_ROWS_SHOWN, _LONGEST_CELL, _MOST_OUTLINED = 50, 200, 300


def view_of(state: RecordingState) -> dict[str, Any]:
    text = state.text
    if text is None:
        return {}
    script = text.script
    values = [{"name": name, "value": each.default, "isInput": True} for name, each in script.inputs.items()]
    values += ({"name": name, "value": value, "isInput": False} for name, value in text.constants.items())
    return {
        "map": list(_steps(state, script, script.entrance, 0, set())),
        "page": _page(state, script),
        "values": values,
        "notes": state.notes,
        "script": text.text,
    }


def table_of(columns: Sequence[str], rows: Sequence[Row]) -> dict[str, Any]:
    cells = [[_cell(row.get(column)) for column in columns] for row in rows[:_ROWS_SHOWN]]
    return {"columns": list(columns), "rows": cells, "count": len(rows)}


def _cell(value: object) -> str | None:
    if value is None:
        return None
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:_LONGEST_CELL]


def _steps(
    state: RecordingState, script: Script, edges: Sequence[Edge], depth: int, drawn: set[str]
) -> Iterator[dict[str, Any]]:
    """Each node with the edge that leads to it, and then those below it."""
    for edge in (edge for edge in edges if edge.source != edge.dest):
        node = script.nodes[edge.dest]
        stops = [stop for stop, name in state.nodes.items() if name == node.name]
        yield {
            "name": node.name,
            "way": _way(edge, script),
            "depth": depth,
            "columns": sum(not field.is_edge for field in node.fields.values()),
            "isPaged": _is_paged(script, node.name),
            "isCurrent": state.current in stops,
            "stop": stops[-1].number if stops and stops[-1].number >= 0 else None,
        }
        if node.name not in drawn:
            drawn.add(node.name)
            forks = len({own.dest for own in node.edges} - {node.name}) > 1
            yield from _steps(state, script, node.edges, depth + forks, drawn)


def _is_paged(script: Script, name: str) -> bool:
    return any(
        e.dest == name and (e.source == name or (e.render and (e.render.click or e.render.scroll)))
        for e in script.edges
    )


def _way(edge: Edge, script: Script) -> str:
    fields = script.nodes[edge.source].fields if edge.source else {}
    is_list = any(field.is_repeated or not field.is_edge for field in fields.values()) and any(
        getattr(rule, "records", None) for rule in script.nodes[edge.source or ""].passes.rules
    )
    if is_list and any(name in fields and not fields[name].is_repeated for name in edge.names):
        way = "for each record"
    elif edge.query:
        way = f"send {', '.join(dict.fromkeys(param.name for param in edge.query))}"
    elif edge.url.is_whole:
        way = "follow the link or form"
    else:
        way = edge.url.written.partition("://")[2] or edge.url.written
    return way + ", in a browser" * bool(edge.render)


def _page(state: RecordingState, script: Script) -> dict[str, Any] | None:
    stop = state.current
    if stop is None:
        return None
    name, rule, arrival = state.nodes.get(stop), state.rule_of(stop), state.arrival_at(stop)
    is_rendered = any(edge.render and edge.dest == name for edge in script.edges)
    page = arrival.shown if is_rendered and arrival.shown else arrival.page
    node = script.nodes[name] if name else None
    columns = [each for each, field in node.fields.items() if not field.is_edge] if node else []
    if node and (columns or rule):
        table = table_of(columns, rule.rows(page) if rule and arrival.within else rows_of(node, page))
    elif state.candidates:
        best = state.candidates[0]
        table = table_of([field.name for field in best.rule.fields], _rows(state, best))
    else:
        table = table_of([], [])
    is_taken = [
        c.stop is stop and rule is not None and c.rule.records == rule.records for c in state.candidates
    ]
    return {
        "node": name,
        "isCollected": bool(columns or rule),
        "isList": bool(rule.records) if rule else table["count"] > 1,
        "isPaged": bool(node and (node.total or _is_paged(script, node.name))),
        "table": table,
        "candidates": [_described(each.rule, _rows(state, each)) for each in state.candidates],
        "taken": is_taken.index(True) if any(is_taken) else None,
    }


def _rows(state: RecordingState, candidate: ListOption) -> list[Row]:
    rule, arrival = candidate.rule, state.arrival_at(candidate.stop)
    return rule.rows(
        arrival.shown if arrival.shown and rule.needs_scripts(arrival.page, arrival.shown) else arrival.page
    )


def _described(rule: Listing, rows: Sequence[Row]) -> str:
    first = next((str(value) for row in rows[:1] for value in row.values() if isinstance(value, str)), "")
    kind = f"{len(rows)} records" if rule.records else "The page as one record"
    return f"{kind}{' from data' * rule.is_json}: {first[:40]}"


def outlines(state: RecordingState, shown: Page) -> list[str]:
    """Selectors for the current records in the page as it is shown."""
    rule = state.current and state.rule_of(state.current)
    if rule and rule.is_json and rule.records:
        rule = next((own for own in listings(shown) if own.is_data and not own.is_json), None)
    if not rule or rule.is_json:
        return []
    parts = (
        [rule]
        if rule.records
        else [Listing(field.how[:1], ()) for field in rule.columns if field.is_of_elements]
    )
    found = [
        element for part in parts for element in part.elements(shown)[: _MOST_OUTLINED if rule.records else 1]
    ]
    return list(map(path_of, found))
