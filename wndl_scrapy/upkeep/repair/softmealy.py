"""Relearning a SoftMealy rule. Its transitions depend on each other, so it is learned and checked as a whole."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from wndl_scrapy.errors import LearnError, PageError
from wndl_scrapy.extract.rule import Rule, TagFilter
from wndl_scrapy.extract.softmealy.model import FieldOptions
from wndl_scrapy.extract.softmealy.printing import rule_text
from wndl_scrapy.extract.softmealy.rule import SoftMealyRule
from wndl_scrapy.language.read.rule import load_softmealy_rule
from wndl_scrapy.learn.softmealy import learn_softmealy
from wndl_scrapy.learn.verify import quoted
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.drift.field_stats import FieldStats, changes
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.match_records import NamedText, OldList, OldRecord, PageViews
from wndl_scrapy.upkeep.repair.model import (
    Findings,
    Refusal,
    RepairedPart,
    RepairTask,
    comparable,
    folded,
    search_text,
)
from wndl_scrapy.upkeep.repair.relearn_records import ExampleSet, as_examples, example_sets
from wndl_scrapy.upkeep.snapshot.values import SavedRecord, Table, table_of, text_of

WHOLE_RULE = "<ExtractRule>"


def repair_softmealy(rule: SoftMealyRule, task: RepairTask) -> Findings:
    if not _drift(rule, task):
        return []
    if any(field.is_many for field in rule.fields):
        return [Refusal(WHOLE_RULE, "a SoftMealy rule with a Many field is not relearned; use wndl learn")]
    old = OldList(PageViews(task), [field.name for field in rule.fields])
    # For each old record that today's pages show, the values that they show of it.
    shown = {record: old.locate(record)[1] for record in old.occurrences}
    return [_lack_of_evidence(old, shown) or _relearned(rule, task, old, shown)]


def _lack_of_evidence(old: OldList, shown: dict[OldRecord, dict[str, str]]) -> Refusal | None:
    needed = weights.ENOUGH + 1
    if len(shown) < needed:
        found = f"{len(shown):,} of the snapshot's {counted(len(old.records), 'record')}"
        return Refusal(
            WHOLE_RULE, f"the evidence is thin: today's pages show {found}, and {needed} are needed"
        )
    for name in old.names:
        if sum(name in values for values in shown.values()) < weights.ENOUGH:
            return Refusal(
                name, "it has gone, or its values have changed: the records found again do not show them"
            )
    return None


def _relearned(
    rule: SoftMealyRule, task: RepairTask, old: OldList, shown: dict[OldRecord, dict[str, str]]
) -> RepairedPart | Refusal:
    fault = "no rule fits the records found again"
    for examples in example_sets(old, old.names):
        try:
            text = _learned_text(rule, old, examples)
        except (LearnError, PageError):
            continue
        learned = load_softmealy_rule(text)
        problem = _drift(learned, task) or next(_mismatches(learned, task, old, shown), None)
        if problem is None:
            checked = len(shown) - len(examples)
            proof = f"gives all {len(shown):,} records found again, {checked:,} not learned from"
            return RepairedPart(WHOLE_RULE, text, proof)
        fault = f"with the nearest rule, {problem}"
    return Refusal(WHOLE_RULE, fault)


def _learned_text(rule: SoftMealyRule, old: OldList, examples: ExampleSet) -> str:
    learned = load_softmealy_rule(learn_softmealy(as_examples(old, examples), many=True)).transducer
    by_name = {field.name: field for field in learned.fields}
    fields = tuple(_merged_options(field, by_name[field.name]) for field in rule.transducer.fields)
    return rule_text(replace(learned, fields=fields))


def _merged_options(old: FieldOptions, learned: FieldOptions) -> FieldOptions:
    """The field keeps what it means. Where it is read from is the learner's to say."""
    tag_filter = old.tag_filter if old.tag_filter is TagFilter.KEEP_ALL else learned.tag_filter
    return replace(old, attribute=learned.attribute, tag_filter=tag_filter)


def _drift(rule: Rule, task: RepairTask) -> str | None:
    names = [field.name for field in rule.fields if field.name not in task.next_fields]
    before = _stats((old.table for old in task.old_pages), names)
    after = _stats((table_of(rule, new.page, task.options) for new in task.new_pages), names)
    return next((f"the field {change.field} {change.what}" for change in changes(before, after)), None)


def _stats(tables: Iterable[Table], names: Sequence[str]) -> dict[str, FieldStats]:
    stats: dict[str, FieldStats] = defaultdict(FieldStats)
    for table, name in itertools.product(tables, names):
        stats[name].add([comparable(record.get(name)) for record in table] or [None])
    return stats


def _mismatches(
    rule: Rule, task: RepairTask, old: OldList, shown: dict[OldRecord, dict[str, str]]
) -> Iterator[str]:
    """How a new rule's records differ from the old ones that today's pages show."""
    by_text = _records_by_text(rule, task, old)
    for record, shown_values in shown.items():
        keys = [(name, folded(text)) for name, text in record.keys]
        new = next((by_text[key] for key in keys if key in by_text), None)
        if new is not None:
            yield from _wrong_values(record.values, new, old.names, shown_values)
        elif old.amounts_to_a_record(shown_values):
            yield f"the record of {quoted(record.keys[0][1])} is missing"


def _records_by_text(rule: Rule, task: RepairTask, old: OldList) -> dict[NamedText, SavedRecord]:
    by_text = {}
    for view in old.views.new:
        for record in table_of(rule, view.page, task.options):
            for name, value in record.items():
                by_text[name, folded(comparable(value))] = record
                by_text[name, folded(text_of(value))] = record
    return by_text


def _wrong_values(
    old: SavedRecord, new: SavedRecord, names: Sequence[str], shown: dict[str, str]
) -> Iterator[str]:
    """A value may differ only if the page no longer shows the old one, and the new one was not there before."""
    old_texts = {folded(comparable(value)) for value in old.values() if value is not None}
    for name in names:
        before, after = comparable(old.get(name)), comparable(new[name])
        if folded(before) == folded(after):
            continue
        is_misread = before is None or folded(after) in old_texts or folded(before) in folded(after)
        if name in shown or (after is not None and is_misread):
            yield f"the field {name} gives {quoted(search_text(after))} for {quoted(search_text(before))}"
