"""From a recorded run to a snapshot that replays."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from wndl_scrapy.errors import PageError, WndlError
from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.extract.selector import holds
from wndl_scrapy.extract.selector_rule import SelectorRule
from wndl_scrapy.extract.sources import ResponseHeader
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.compile import Compiled
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.upkeep.snapshot.replay import replay
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot, row_text
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, RecordedRun, Traffic
from wndl_scrapy.upkeep.snapshot.values import table_of, unwrapped
from wndl_scrapy.web.page import Page

# Style sheets, programs and embedded pictures are most of a modern page, and change with every deployment.
_BULK = re.compile(
    rb"(<(style|script)\b(?![^<>]*json)[^<>]*(?<!/)>)(.*?)(?=</\2\s*>|\Z)|(;base64,)[\w+/=]{200,}",
    re.IGNORECASE | re.DOTALL,
)


class UnfitError(WndlError):
    """A run would make a snapshot that proves nothing, or that does not replay."""

    status = 4


def take_snapshot(compiled: Compiled, plan: Plan, recording: RecordedRun) -> Snapshot:
    """Its rows are those of its own replay. Raises UnfitError."""
    nodes, name = compiled.script.nodes, compiled.script.place.file
    trips = (trip for trip in recording.traffic.trips if not trip.is_revisit)
    whole = replace(
        recording.traffic, trips=tuple(_with_needed_headers(trip, nodes[trip.node]) for trip in trips)
    )
    result = replay(plan, whole)
    if result.strays or result.report.status or len(result.rows) != recording.report.rows:
        raise UnfitError(
            f"{name}: the saved pages give {len(result.rows):,} rows where the run gave {recording.report.rows:,}, "
            "or other requests, so no snapshot was saved; the cause is a secret that is also ordinary text or a "
            "whole address, or a rendered page that drops records as it shows more"
        )
    if not result.rows:
        remedy = "raise --pages, or use --all" if whole.left_out else "give inputs that find something"
        raise UnfitError(f"{name}: the run gave no row, so no snapshot was saved; {remedy}")
    slim = replace(whole, trips=tuple(_slimmed(trip, nodes[trip.node], plan) for trip in whole.trips))
    again = replay(plan, slim)
    is_same = sorted(map(row_text, again.rows)) == sorted(map(row_text, result.rows))
    traffic = slim if is_same and not again.strays and not again.report.status else whole
    return Snapshot(plan.session, traffic, sheets_of(compiled, plan, traffic), tuple(result.rows))


def sheets_of(compiled: Compiled, plan: Plan, traffic: Traffic) -> tuple[PageTables, ...]:
    sheets = []
    for number, trip in enumerate(traffic.trips):
        if trip.page:
            node = compiled.script.nodes[trip.node]
            page = replace(trip.page, forced_charset=node.charset)
            with suppress(PageError):
                says_empty = node.passes.says_empty(page)
                if says_empty or all(holds(expected, page) for expected in node.expects):
                    tables = tuple(table_of(rule, page, plan.wants[node.name]) for rule in node.passes.rules)
                    sheets.append(PageTables(number, node.name, page.url, says_empty, tables))
    return tuple(sheets)


def _with_needed_headers(trip: RecordedRequest, node: Node) -> RecordedRequest:
    if trip.page is None:
        return trip
    rules = [rule for rule in map(unwrapped, node.passes.rules) if isinstance(rule, SelectorRule)]
    fields = [*(field for rule in rules for field in rule.selected), *filter(None, [node.total])]
    selectors = [
        *(field.selector for field in fields),
        *node.expects,
        *(e for rule in rules for e in rule.empty),
    ]
    needed = {"link", *(s.source.lower() for s in selectors if isinstance(s, ResponseHeader))}
    headers = {name: value for name, value in trip.page.headers.items() if name in needed}
    return replace(trip, answer=replace(trip.page, headers=headers))


def _slimmed(trip: RecordedRequest, node: Node, plan: Plan) -> RecordedRequest:
    """Without its bulk, unless a rule reads that. Every line keeps its number."""
    if trip.page is None or trip.page.is_json or trip.page.is_xml:
        return trip
    body = _BULK.sub(lambda found: found[4] or found[1] + b"\n" * found[3].count(b"\n"), trip.page.body)
    page, slim = replace(trip.page), replace(trip.page, body=body)
    wants = plan.wants[node.name]
    if body == page.body or _reading(node, slim, wants) != _reading(node, page, wants):
        return trip
    return replace(trip, answer=replace(slim))


def _reading(node: Node, page: Page, wants: ReadOptions) -> object:
    return [table_of(rule, page, wants) for rule in node.passes.rules]
