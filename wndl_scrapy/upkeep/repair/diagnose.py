"""Checking every rule of a script against its snapshot and a sample of today's pages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Declared, ReadOptions, Rule
from wndl_scrapy.extract.selector import Selector, holds
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.heuristics.page_signs import sign_of_refusal
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.upkeep.field_roles import column_fields, next_page_fields
from wndl_scrapy.upkeep.repair.model import (
    RECORDS,
    NewPage,
    OldPage,
    Refusal,
    RepairedPart,
    RepairTask,
    WrittenSelector,
)
from wndl_scrapy.upkeep.repair.patch import ScriptChange, ScriptFiles
from wndl_scrapy.upkeep.repair.rules import repair_rule
from wndl_scrapy.upkeep.snapshot.mask import PLACEHOLDER
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot
from wndl_scrapy.upkeep.snapshot.traffic import Traffic
from wndl_scrapy.upkeep.snapshot.values import Table, table_of
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_TOTAL, _EXPECT, _EMPTY = "<Total>", "<Expect>", "<Empty>"


@dataclass(frozen=True)
class Diagnosis:
    """A part of the script that no longer fits the site."""

    node: str
    place: Place
    verdict: RepairedPart | Refusal
    # None for a refusal.
    change: ScriptChange | None = None


def diagnose(files: ScriptFiles, plan: Plan, snapshot: Snapshot, today: Traffic) -> list[Diagnosis]:
    nodes = {hop.node.name: hop.node for hop in hops(plan.steps)}
    next_fields, columns = next_page_fields(plan), column_fields(plan)
    tasks: dict[Place, tuple[Node, Rule, RepairTask]] = {}
    findings: list[Diagnosis] = []
    for name, node in nodes.items():
        pages = _NodePages(node, snapshot, today)
        new_pages = pages.new_with_records()
        for index, rule in enumerate(node.rule_set.rules):
            roles = frozenset(columns[name]), frozenset(next_fields[name])
            task = RepairTask(pages.old_with_records(index), new_pages, plan.read_options[name], *roles)
            # Nodes may share a rule file, and one rule must then fit the pages of all.
            if rule.place in tasks:
                first_node, _, earlier = tasks[rule.place]
                tasks[rule.place] = first_node, rule, _joined(earlier, task)
            else:
                tasks[rule.place] = node, rule, task
        for name_of_check, check in _checks(files, pages):
            findings += _repair_check(files, pages, name_of_check, check)
    for node, rule, task in tasks.values():
        for verdict in repair_rule(rule, task):
            findings.append(_diagnosis(files, node, _place(files, rule, verdict.name), verdict))
    return sorted(findings, key=lambda finding: finding.place)


def unfit_nodes(plan: Plan, snapshot: Snapshot, today: Traffic) -> dict[str, str]:
    """The nodes whose pages of today show nothing of a redesign, each with the reason."""
    nodes = {hop.node.name: hop.node for hop in hops(plan.steps)}
    reasons = {name: _NodePages(node, snapshot, today).why_unfit for name, node in nodes.items()}
    return {name: reason for name, reason in reasons.items() if reason}


class _Response(NamedTuple):
    # Equal for the same request in the snapshot and today.
    request: Hashable
    page: Page


class _NodePages:
    """One node's pages, in the snapshot and today."""

    def __init__(self, node: Node, snapshot: Snapshot, today: Traffic) -> None:
        self.node = node
        self.old = _responses(snapshot.traffic, node)
        self.answers = [NewPage(*response) for response in _responses(today, node).values()]
        self.new = _without_walls(self.answers, self.old.values())
        saved = [
            each for each in snapshot.page_tables if each.node == node.name and each.request_index in self.old
        ]
        self._trusts_empty = not any(each.is_falsely_empty for each in saved)
        self._saved_with_records: list[PageTables] = []
        self._were_empty: set[Hashable] = set()
        for each in saved:
            if each.says_empty and not each.is_falsely_empty:
                self._were_empty.add(self.old[each.request_index].request)
            else:
                self._saved_with_records.append(each)

    @property
    def why_unfit(self) -> str | None:
        """Why today's pages are not the node's own, if none is."""
        if self.answers and not self.new:
            return f"each of its pages is {sign_of_refusal(self.answers[0].page)}"
        were_different = len({_text(old.page) for old in self.old.values()}) > 1
        is_one_answer = (
            len({new.request for new in self.new}) > 1 and len({_text(new.page) for new in self.new}) == 1
        )
        if were_different and is_one_answer and self.new_with_records():
            return "every request got the same page, as from a site that is down for maintenance"
        return None

    def old_with_records(self, rule_index: int) -> list[OldPage]:
        """The snapshot's pages that were not empty, with what one of the node's rules found on them."""
        return [
            OldPage(*self.old[saved.request_index], self._table(saved, rule_index))
            for saved in self._saved_with_records
        ]

    def new_with_records(self) -> list[NewPage]:
        """Today's pages that ought to have records."""
        pages = [new for new in self.new if not self._is_empty(new)]
        # If no page has what is expected, it is the Expect that is broken.
        return [new for new in pages if _is_expected(self.node, new.page)] or pages

    def is_still_empty(self, new: NewPage) -> bool:
        """Whether a page that the snapshot has as empty has no records today, whatever it says."""
        if new.request not in self._were_empty:
            return False
        return not any(table_of(rule, new.page, ReadOptions()) for rule in self.node.rule_set.rules)

    def _is_empty(self, new: NewPage) -> bool:
        return (self._trusts_empty and _says_empty(self.node, new.page)) or self.is_still_empty(new)

    def _table(self, saved: PageTables, rule_index: int) -> Table:
        rules = self.node.rule_set.rules
        if len(saved.tables) == len(rules):
            return saved.tables[rule_index]
        # The node has gained or lost a rule since the snapshot.
        names = {field.name for field in rules[rule_index].fields}
        return next((table for table in saved.tables if table and names & table[0].keys()), [])


def _responses(traffic: Traffic, node: Node) -> dict[int, _Response]:
    """A node's pages, by the index of their requests."""
    responses = {}
    counts = Counter[Hashable]()
    for index, recorded in enumerate(traffic.requests):
        if recorded.page and recorded.node == node.name:
            sent = recorded.sent
            # A body may hold a token, so requests to one address are told apart by their order instead.
            key = node.name, sent.input_index, sent.method, PLACEHOLDER.sub("", sent.url)
            counts[key] += 1
            responses[index] = _Response(
                (key, counts[key]), replace(recorded.page, forced_charset=node.charset)
            )
    return responses


def _without_walls(answers: Iterable[NewPage], old: Iterable[_Response]) -> list[NewPage]:
    # A node that signs in rightly has a sign-in page.
    usual_signs = {None, *(sign_of_refusal(each.page) for each in old)}
    return [new for new in answers if sign_of_refusal(new.page) in usual_signs]


def _text(page: Page) -> str | bytes:
    with suppress(PageError):
        return (not page.is_json and visible_text(page.document)) or page.body
    return page.body


def _joined(one: RepairTask, other: RepairTask) -> RepairTask:
    return RepairTask(
        old_pages=[*one.old_pages, *other.old_pages],
        new_pages=[*one.new_pages, *other.new_pages],
        options=replace(one.options, link_fields=one.options.link_fields | other.options.link_fields),
        columns=one.columns | other.columns,
        next_fields=one.next_fields | other.next_fields,
    )


def _holds(selector: Selector, page: Page) -> bool:
    with suppress(PageError):
        return holds(selector, page)
    return False


def _says_empty(node: Node, page: Page) -> bool:
    with suppress(PageError):
        return node.rule_set.says_empty(page)
    return False


def _is_expected(node: Node, page: Page) -> bool:
    return all(_holds(selector, page) for selector in node.expects)


def _place(files: ScriptFiles, rule: Rule, name: str) -> Place:
    if name == RECORDS:
        return files.children(rule.place, "Records")[0]
    return next((field.declared.place for field in rule.selected if field.declared.name == name), rule.place)


def _diagnosis(files: ScriptFiles, node: Node, place: Place, verdict: RepairedPart | Refusal) -> Diagnosis:
    if isinstance(verdict, Refusal):
        return Diagnosis(node.name, place, verdict)
    if isinstance(verdict.choice, WrittenSelector):
        return Diagnosis(node.name, place, verdict, files.replace_selector(place, verdict.choice))
    return Diagnosis(node.name, place, verdict, files.replace_softmealy(place, verdict.choice))


def _checks(files: ScriptFiles, pages: _NodePages) -> Iterator[tuple[str, Field]]:
    """A node's `<Total>`, `<Expect>` and `<Empty>` elements, each as a field that reads what it matches."""
    node = pages.node
    if node.total:
        yield _TOTAL, node.total
    for place, selector in zip(files.children(node.place, "Expect"), node.expects, strict=False):
        yield _EXPECT, Field(Declared("", place), selector)
    # An <Empty> can be judged only on a page that ought to match it.
    if any(map(pages.is_still_empty, pages.new)):
        for rule in node.rule_set.rules:
            for place, selector in zip(files.children(rule.place, "Empty"), rule.empty, strict=False):
                yield _EMPTY, Field(Declared("", place), selector)


def _repair_check(files: ScriptFiles, pages: _NodePages, name: str, check: Field) -> Iterator[Diagnosis]:
    """A check is broken if it matches none of today's pages."""
    node, place = pages.node, check.declared.place
    new_pages = [new for new in pages.new if name == _EMPTY or not _says_empty(node, new.page)]
    if any(_holds(check.selector, new.page) for new in new_pages):
        return
    rule = SelectorRule(place, (replace(check, declared=Declared(name, place)),))
    old_pages = [OldPage(*old, table_of(rule, old.page, ReadOptions())) for old in pages.old.values()]
    for verdict in repair_rule(rule, RepairTask(old_pages, new_pages)):
        # Of the three, only a <Total> can have a Regex.
        if name != _TOTAL and _needs_regex(verdict):
            verdict = Refusal(name, "its text is now only a part of an element's")
        yield _diagnosis(files, node, place, verdict)


def _needs_regex(verdict: RepairedPart | Refusal) -> bool:
    choice = verdict.choice if isinstance(verdict, RepairedPart) else None
    return isinstance(choice, WrittenSelector) and bool(choice.regex)
