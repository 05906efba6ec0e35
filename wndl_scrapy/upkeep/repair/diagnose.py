"""Holding every rule of a script against its snapshot and a sample of today's pages."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Declared, ReadOptions, Rule
from wndl_scrapy.extract.selector import Selector, holds
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.model import Follow, Plan, hops, walk
from wndl_scrapy.upkeep.drift.pagination import next_fields
from wndl_scrapy.upkeep.repair import (
    RECORDS,
    After,
    Before,
    Refusal,
    RepairedPart,
    RepairTask,
    WrittenSelector,
    mend_rule,
)
from wndl_scrapy.upkeep.repair.patch import ScriptChange, Texts
from wndl_scrapy.upkeep.snapshot.mask import STAND_IN
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot
from wndl_scrapy.upkeep.snapshot.traffic import Traffic
from wndl_scrapy.upkeep.snapshot.values import Table, table_of, unwrapped
from wndl_scrapy.web.page import Page


@dataclass(frozen=True)
class Diagnosis:
    """A part of the script that no longer fits the site."""

    node: str
    place: Place
    verdict: RepairedPart | Refusal
    # For a Mend.
    change: ScriptChange | None = None


class _Visit(NamedTuple):
    request: Hashable
    page: Page


def examine(texts: Texts, plan: Plan, snapshot: Snapshot, today: Traffic) -> list[Diagnosis]:
    nodes = {hop.node.name: hop.node for hop in hops(plan.steps)}
    then, now = _visits(snapshot.traffic, nodes), _visits(today, nodes)
    pagers, columns = next_fields(plan), _columns(plan)
    sheets: dict[str, list[PageTables]] = defaultdict(list)
    for sheet in snapshot.sheets:
        sheets[sheet.node] += [sheet] if sheet.trip in then[sheet.node] else []
    # Nodes may share a rule file, and one rule must then fit the pages of all.
    lessons: dict[Place, tuple[Node, Rule, RepairTask]] = {}
    findings: list[Diagnosis] = []
    for name, node in nodes.items():
        old, new = then[name], list(now[name].values())
        empties = {sheet.trip for sheet in sheets[name] if sheet.says_empty and not sheet.is_falsely_empty}
        emptied = {old[trip].request for trip in empties}
        trusts_empty = not any(sheet.is_falsely_empty for sheet in sheets[name])
        full = [
            After(*v)
            for v in new
            if not (trusts_empty and _says_empty(node, v.page))
            and not (v.request in emptied and _is_bare(node, v.page))
        ]
        if any(_is_expected(node, each.page) for each in full):
            full = [each for each in full if _is_expected(node, each.page)]
        for number, rule in enumerate(node.passes.rules):
            before = [
                Before(*old[s.trip], _table(s, number, rule, node))
                for s in sheets[name]
                if s.trip not in empties
            ]
            lesson = RepairTask(
                before, full, plan.wants[name], frozenset(columns[name]), frozenset(pagers[name])
            )
            shared = lessons.get(rule.place)
            lessons[rule.place] = (
                (shared[0], rule, _joined(shared[2], lesson)) if shared else (node, rule, lesson)
            )
        findings += _of_the_marks(texts, node, list(old.values()), new, emptied)
    for node, rule, lesson in lessons.values():
        findings += (_finding(texts, node, _place(texts, rule, v.name), v) for v in mend_rule(rule, lesson))
    return sorted(findings, key=lambda finding: finding.place)


def _visits(traffic: Traffic, nodes: dict[str, Node]) -> dict[str, dict[int, _Visit]]:
    """Each node's pages, by their trips' numbers. A body may hold a token, so its turn stands for it."""
    visits: dict[str, dict[int, _Visit]] = defaultdict(dict)
    turns = Counter[Hashable]()
    for number, trip in enumerate(traffic.trips):
        if trip.page and trip.node in nodes:
            request = trip.node, trip.sent.input_index, trip.sent.method, STAND_IN.sub("", trip.sent.url)
            turns[request] += 1
            page = replace(trip.page, forced_charset=nodes[trip.node].charset)
            visits[trip.node][number] = _Visit((request, turns[request]), page)
    return visits


def _columns(plan: Plan) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for step in walk(plan.steps):
        if isinstance(step, Follow):
            node, binds = step.hop.node, (pair for take in step.takes for pair in take.binds)
            found[node.name].update(node.passes.names[n] for n, v in binds if v in plan.columns.values())
    return found


def _table(sheet: PageTables, number: int, rule: Rule, node: Node) -> Table:
    """The node may have gained or lost a rule since the snapshot."""
    if len(sheet.tables) == len(node.passes.rules):
        return sheet.tables[number]
    names = {field.name for field in rule.fields}
    return next((table for table in sheet.tables if table and names & table[0].keys()), [])


def _joined(one: RepairTask, other: RepairTask) -> RepairTask:
    wants = replace(one.wants, leads=one.wants.leads | other.wants.leads)
    before, after = [*one.before, *other.before], [*one.after, *other.after]
    return RepairTask(before, after, wants, one.columns | other.columns, one.pagers | other.pagers)


def _holds(selector: Selector, page: Page) -> bool:
    with suppress(PageError):
        return holds(selector, page)
    return False


def _says_empty(node: Node, page: Page) -> bool:
    with suppress(PageError):
        return node.passes.says_empty(page)
    return False


def _is_expected(node: Node, page: Page) -> bool:
    return all(_holds(selector, page) for selector in node.expects)


def _is_bare(node: Node, page: Page) -> bool:
    return not any(table_of(rule, page, ReadOptions()) for rule in node.passes.rules)


def _place(texts: Texts, rule: Rule, name: str) -> Place:
    if name == RECORDS:
        return texts.children(rule.place, "Records")[0]
    is_selected = isinstance(unwrapped(rule), SelectorRule)
    return next((field.place for field in rule.fields if field.name == name and is_selected), rule.place)


def _finding(texts: Texts, node: Node, place: Place, verdict: RepairedPart | Refusal) -> Diagnosis:
    if isinstance(verdict, Refusal):
        return Diagnosis(node.name, place, verdict)
    choice = verdict.choice
    change = (
        texts.reselect(place, choice) if isinstance(choice, WrittenSelector) else texts.rewrite(place, choice)
    )
    return Diagnosis(node.name, place, verdict, change)


def _of_the_marks(
    texts: Texts, node: Node, old: Sequence[_Visit], new: Sequence[_Visit], emptied: set[Hashable]
) -> Iterator[Diagnosis]:
    """`<Total>`, `<Expect>` and `<Empty>` that match no page. Each is mended as a field that reads its text."""
    marks = [("<Total>", node.total, new)] if node.total else []
    for place, selector in zip(texts.children(node.place, "Expect"), node.expects, strict=False):
        marks.append(("<Expect>", Field(Declared("", place), selector), new))
    for rule in map(unwrapped, node.passes.rules):
        if isinstance(rule, SelectorRule) and any(
            v.request in emptied and _is_bare(node, v.page) for v in new
        ):
            pairs = zip(texts.children(rule.place, "Empty"), rule.empty, strict=True)
            marks += (("<Empty>", Field(Declared("", place), selector), new) for place, selector in pairs)
    for name, field, visits in marks:
        pages = [v for v in visits if name == "<Empty>" or not _says_empty(node, v.page)]
        if any(_holds(field.selector, visit.page) for visit in pages):
            continue
        place = field.declared.place
        rule = SelectorRule(place, (replace(field, declared=Declared(name, place)),))
        before = [Before(*visit, table_of(rule, visit.page, ReadOptions())) for visit in old]
        for verdict in mend_rule(rule, RepairTask(before, [After(*visit) for visit in pages])):
            if (
                isinstance(verdict, RepairedPart)
                and isinstance(verdict.choice, WrittenSelector)
                and verdict.choice.regex
                and field is not node.total
            ):
                verdict = Refusal(name, "its text is now only a part of an element's")
            yield _finding(texts, node, place, verdict)
