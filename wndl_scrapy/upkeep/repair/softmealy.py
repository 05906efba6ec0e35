"""Relearning a SoftMealy rule. Its moves depend on each other, so it is learned and tried as a whole."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Rule, TagFilter
from wndl_scrapy.extract.softmealy.model import FieldOptions
from wndl_scrapy.extract.softmealy.printing import rule_text
from wndl_scrapy.extract.softmealy.rule import SoftMealyRule
from wndl_scrapy.learn.examples.model import LearnError
from wndl_scrapy.learn.softmealy import learn_softmealy
from wndl_scrapy.learn.verify import quoted, rule_of
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.drift.field_stats import Profile, changes
from wndl_scrapy.upkeep.repair.match_records import PageViews, Roll
from wndl_scrapy.upkeep.repair.model import Refusal, RepairedPart, RepairTask, folded, sought, text_sought
from wndl_scrapy.upkeep.repair.records import as_examples, example_sets, located
from wndl_scrapy.upkeep.repair.validate import ENOUGH
from wndl_scrapy.upkeep.snapshot.values import Entry, Table, table_of, text_of

WHOLE_RULE = "<ExtractRule>"


def mend_softmealy(rule: Rule, lesson: RepairTask) -> list[RepairedPart | Refusal]:
    assert isinstance(rule, SoftMealyRule)
    views, names = PageViews(lesson), [field.name for field in rule.fields]
    if not _drift(rule, lesson):
        return []
    if any(field.is_many for field in rule.fields):
        return [Refusal(WHOLE_RULE, "a SoftMealy rule with a Many field is not relearned; use wndl learn")]
    roll = Roll(views, names)
    shown = {known: located(roll, known)[1] for known in roll.sightings}
    if len(shown) <= ENOUGH:
        found = f"{len(shown):,} of the snapshot's {counted(len(roll.everyone), 'record')}"
        return [
            Refusal(
                WHOLE_RULE, f"the evidence is thin: today's pages show {found}, and {ENOUGH + 1} are needed"
            )
        ]
    for name in names:
        if sum(name in values for values in shown.values()) < ENOUGH:
            return [
                Refusal(
                    name, "it has gone, or its values have changed: the records found again do not show them"
                )
            ]
    fault = "no rule fits the records found again"
    for chosen in example_sets(roll, names):
        try:
            learned = rule_of(learn_softmealy(as_examples(roll, chosen), many=True))
        except (LearnError, PageError):
            continue
        assert isinstance(learned, SoftMealyRule)
        own = {field.name: field for field in learned.transducer.fields}
        options = tuple(_options(field, own[field.name]) for field in rule.transducer.fields)
        text = rule_text(replace(learned.transducer, fields=options))
        mended = rule_of(text)
        entries = [entry for view in views.today for entry in table_of(mended, view.page, lesson.wants)]
        if (problem := _drift(mended, lesson) or next(_mismatches(roll, entries), None)) is None:
            evidence = (
                f"gives all {len(shown):,} records found again, {len(shown) - len(chosen):,} not learned from"
            )
            return [RepairedPart(WHOLE_RULE, text, evidence)]
        fault = f"with the nearest rule, {problem}"
    return [Refusal(WHOLE_RULE, fault)]


def _options(old: FieldOptions, learned: FieldOptions) -> FieldOptions:
    """The field keeps what it means. Where it is read from is the learner's to say."""
    tag_filter = old.tag_filter if old.tag_filter is TagFilter.KEEP_ALL else learned.tag_filter
    return replace(old, attribute=learned.attribute, tag_filter=tag_filter)


def _profiles(tables: Iterable[Table], names: Sequence[str]) -> dict[str, Profile]:
    profiles: dict[str, Profile] = defaultdict(Profile)
    for table, name in itertools.product(tables, names):
        profiles[name].add([sought(entry.get(name)) for entry in table] or [None])
    return profiles


def _drift(rule: Rule, lesson: RepairTask) -> str | None:
    names = [field.name for field in rule.fields if field.name not in lesson.pagers]
    before = _profiles((each.table for each in lesson.before), names)
    after = _profiles((table_of(rule, each.page, lesson.wants) for each in lesson.after), names)
    return next((f"the field {change.field} {change.what}" for change in changes(before, after)), None)


def _mismatches(roll: Roll, entries: Sequence[Entry]) -> Iterator[str]:
    """A value may differ only if the page no longer shows the old one, and the new one was not there before."""
    by_key = {
        (name, folded(form)): entry
        for entry in entries
        for name, value in entry.items()
        for form in (sought(value), text_of(value))
    }
    for known in roll.sightings:
        shown = located(roll, known)[1]
        entry = next(filter(None, (by_key.get((name, folded(text))) for name, text in known.keys)), None)
        if entry is None:
            if len(shown) >= min(2, len(roll.names)):
                yield f"the record of {quoted(known.keys[0][1])} is missing"
            continue
        olds = {folded(sought(value)) for value in known.entry.values() if value is not None}
        for name in roll.names:
            old, new = sought(known.entry.get(name)), sought(entry[name])
            is_borrowed = new is not None and (
                old is None or folded(new) in olds or folded(old) in folded(new)
            )
            if folded(old) != folded(new) and (name in shown or is_borrowed):
                yield f"the field {name} gives {quoted(text_sought(new))} for {quoted(text_sought(old))}"
