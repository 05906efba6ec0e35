"""From a recorded run to a snapshot that replays."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from wndl_scrapy.errors import PageError, WndlError
from wndl_scrapy.extract.selector import holds
from wndl_scrapy.extract.sources import ResponseHeader
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.compile import Compiled
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.upkeep.snapshot.replay import PlainRow, Replay, replay
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot, row_text
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, RecordedRun, Traffic
from wndl_scrapy.upkeep.snapshot.values import Table, table_of
from wndl_scrapy.web.page import Page

# Style sheets, programs and embedded pictures are most of a modern page, and change with every deployment.
_BULK = re.compile(
    rb"(?P<start_tag><(?P<name>style|script)\b(?![^<>]*json)[^<>]*(?<!/)>)(?P<content>.*?)(?=</(?P=name)\s*>|\Z)"
    rb"|(?P<picture>;base64,)[\w+/=]{200,}",
    re.IGNORECASE | re.DOTALL,
)


class UnfitRunError(WndlError):
    """A run would make a snapshot that proves nothing, or that does not replay."""

    status = 4


def take_snapshot(compiled: Compiled, plan: Plan, recording: RecordedRun) -> Snapshot:
    """Its rows are those of its own replay. Raises UnfitRunError."""
    nodes = {hop.node.name: hop.node for hop in hops(plan.steps)}
    linked = [recorded for recorded in recording.traffic.requests if not recorded.is_revisit]
    requests = [_with_needed_headers(recorded, nodes[recorded.node]) for recorded in linked]
    whole = replace(recording.traffic, requests=tuple(requests))
    result = replay(plan, whole)
    _check_fitness(compiled.script.place.file, recording, result)
    slim_requests = [_without_bulk(recorded, nodes[recorded.node], plan) for recorded in requests]
    slim = replace(whole, requests=tuple(slim_requests))
    traffic = slim if _gives_rows(replay(plan, slim), result.rows) else whole
    return Snapshot(plan.session, traffic, page_tables_of(compiled, plan, traffic), tuple(result.rows))


def page_tables_of(compiled: Compiled, plan: Plan, traffic: Traffic) -> tuple[PageTables, ...]:
    """What the rules find on each page, other than those that a run would refuse."""
    found = []
    for index, recorded in enumerate(traffic.requests):
        # A sitemap has no node in the script.
        node = compiled.script.nodes.get(recorded.node)
        if recorded.page is None or node is None:
            continue
        page = replace(recorded.page, forced_charset=node.charset)
        with suppress(PageError):
            says_empty = node.rule_set.says_empty(page)
            if says_empty or all(holds(expected, page) for expected in node.expects):
                found.append(PageTables(index, node.name, page.url, says_empty, _tables(node, page, plan)))
    return tuple(found)


def _check_fitness(script_name: str, recording: RecordedRun, replayed: Replay) -> None:
    replayed_rows, live_rows = len(replayed.rows), recording.report.rows
    if replayed.request_differences or replayed.report.status or replayed_rows != live_rows:
        raise UnfitRunError(
            f"{script_name}: the saved pages give {replayed_rows:,} rows where the run gave {live_rows:,}, "
            "or other requests, so no snapshot was saved; the cause is a secret that is also ordinary text or a "
            "whole address, or a rendered page that drops records as it shows more"
        )
    if not replayed_rows:
        is_cut_short = bool(recording.traffic.left_out)
        remedy = "raise --pages, or use --all" if is_cut_short else "give inputs that find something"
        raise UnfitRunError(f"{script_name}: the run gave no row, so no snapshot was saved; {remedy}")


def _gives_rows(replayed: Replay, rows: list[PlainRow]) -> bool:
    if replayed.request_differences or replayed.report.status:
        return False
    return sorted(map(row_text, replayed.rows)) == sorted(map(row_text, rows))


def _with_needed_headers(recorded: RecordedRequest, node: Node) -> RecordedRequest:
    """Without the response headers that no rule reads."""
    if recorded.page is None:
        return recorded
    needed = _headers_read_by(node)
    headers = {name: value for name, value in recorded.page.headers.items() if name in needed}
    return replace(recorded, answer=replace(recorded.page, headers=headers))


def _headers_read_by(node: Node) -> set[str]:
    selectors = list(node.expects)
    if node.total:
        selectors.append(node.total.selector)
    for rule in node.rule_set.rules:
        selectors += (field.selector for field in rule.selected)
        selectors += rule.empty
    names = {selector.source.lower() for selector in selectors if isinstance(selector, ResponseHeader)}
    return names | {"link"}


def _without_bulk(recorded: RecordedRequest, node: Node, plan: Plan) -> RecordedRequest:
    """The bulk stays if a rule reads it. Every line keeps its number."""
    page = recorded.page
    if page is None or page.is_json or page.is_xml:
        return recorded
    body = _BULK.sub(_emptied, page.body)
    if body == page.body:
        return recorded
    # Copies are read, so that the pages that are kept hold no tree.
    if _tables(node, replace(page, body=body), plan) != _tables(node, replace(page), plan):
        return recorded
    return replace(recorded, answer=replace(page, body=body))


def _emptied(bulk: re.Match[bytes]) -> bytes:
    return bulk["picture"] or bulk["start_tag"] + b"\n" * bulk["content"].count(b"\n")


def _tables(node: Node, page: Page, plan: Plan) -> tuple[Table, ...]:
    return tuple(table_of(rule, page, plan.read_options[node.name]) for rule in node.rule_set.rules)
