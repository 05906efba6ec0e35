"""Examining a whole rule: which parts are broken, and what mends each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Rule
from wndl_scrapy.extract.selector import root_of
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.extract.within import Within
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.drift.field_stats import Profile
from wndl_scrapy.upkeep.repair.locate_values import Clue
from wndl_scrapy.upkeep.repair.match_records import PageViews, Roll, alive, own_fields, pages_again
from wndl_scrapy.upkeep.repair.model import (
    RECORDS,
    MatchedRecord,
    Refusal,
    RepairedPart,
    RepairTask,
    sought,
    text_sought,
)
from wndl_scrapy.upkeep.repair.navigation import mend_form, mend_next_link
from wndl_scrapy.upkeep.repair.page_view import Frame
from wndl_scrapy.upkeep.repair.records import CurrentRecords, listings
from wndl_scrapy.upkeep.repair.relearning import Relearned, collide, relearn
from wndl_scrapy.upkeep.repair.softmealy import mend_softmealy
from wndl_scrapy.upkeep.repair.validate import (
    ENOUGH,
    FieldEvidence,
    SelectorValidator,
    is_by_position,
    needed_of,
)
from wndl_scrapy.upkeep.snapshot.values import FormSignature, Way
from wndl_scrapy.web.page import Page

Findings: TypeAlias = list[RepairedPart | Refusal]
_LISTINGS_TRIED = 6


def mend_rule(rule: Rule, lesson: RepairTask) -> Findings:
    """Nothing, if the rule reads today's pages as it read the snapshot's."""
    if isinstance(rule, Within):
        before = [each._replace(page=rule.html(each.page)) for each in lesson.before]
        after = [each._replace(page=rule.html(each.page)) for each in lesson.after]
        return mend_rule(rule.rule, replace(lesson, before=before, after=after))
    lesson = replace(lesson, after=[each for each in lesson.after if _is_readable(each.page)])
    if not lesson.after or not any(each.table for each in lesson.before):
        return []
    if not isinstance(rule, SelectorRule):
        return mend_softmealy(rule, lesson)
    return _Examination(rule, lesson).findings()


def _is_readable(page: Page) -> bool:
    try:
        root_of(page)
    except PageError:
        return False
    return True


class _Examination:
    def __init__(self, rule: SelectorRule, lesson: RepairTask) -> None:
        self._rule, self._lesson, self._views = rule, lesson, PageViews(lesson)
        # A field that was added since the snapshot has no evidence.
        known = {name for each in lesson.before for entry in each.table[:1] for name in entry}
        self._fields = [f for f in rule.selected if f.declared.name in known and not f.declared.is_ambient]

    def findings(self) -> Findings:
        own = [field for field in self._fields if self._rule.records and field in own_fields(self._rule)]
        findings = self._of_the_list(own) if own else []
        once = [field for field in self._fields if field not in own]
        names = [field.declared.name for field in once]
        witnesses = pages_again(self._views, names, are_records=not own) if once else []
        found = {witness.today for witness in witnesses}
        others = [view.whole for view in self._views.today if view.whole not in found]
        if own:
            # Only a page with records shows what its own fields were.
            witnesses = [witness for witness in witnesses if self._views.then[witness.then.view]]
        cases = [self._case(field, witnesses, others, None) for field in once]
        return findings + self._of_the_fields(cases, is_redesigned=bool(findings))[0]

    def _of_the_list(self, fields: Sequence[Field]) -> Findings:
        assert self._rule.records
        roll = Roll(self._views, [field.declared.name for field in fields], self._rule)
        current = CurrentRecords(roll, self._rule.records, fields)
        attempts: list[Findings] = []
        if current.holds:
            findings = self._with(current, fields)
            if not any(isinstance(finding, Refusal) for finding in findings):
                return findings
            attempts.append(findings)
        for listing in itertools.islice(listings(roll, self._rule.records, fields), _LISTINGS_TRIED):
            attempts.append(self._with(listing, fields))
            if not any(isinstance(finding, Refusal) for finding in attempts[-1]):
                break
        if attempts:
            return min(attempts, key=_unmended)
        if roll.sightings:
            return [
                Refusal(
                    RECORDS, f"no selector picks the {counted(len(roll.sightings), 'record')} found again"
                )
            ]
        return [
            Refusal(
                RECORDS, f"none of the snapshot's {counted(len(roll.everyone), 'record')} is on today's pages"
            )
        ]

    def _with(self, listing: CurrentRecords, fields: Sequence[Field]) -> Findings:
        witnesses, roll = list(listing.witnesses.values()), listing.roll
        if listing.choice and len(witnesses) < (needed := needed_of(len(roll.everyone))):
            found = f"{len(witnesses):,} of the snapshot's {counted(len(roll.everyone), 'record')}"
            return [
                Refusal(RECORDS, f"the evidence is thin: today's pages show {found}, and {needed} are needed")
            ]
        if listing.choice and not listing.is_renamed and (listing.missed or listing.doubled):
            what = f"misses {len(listing.missed):,}" if listing.missed else f"repeats {listing.doubled:,}"
            return [Refusal(RECORDS, f"the nearest selector {what} of the records found again")]
        if listing.choice and (longer := listing.overshadowed_by):
            return [
                Refusal(RECORDS, f"the old records are only in a short list, beside another of {longer:,}")
            ]
        # A heading or a spacer gives no record, and so is none that lacks a field.
        others = (
            alive(listing.others, listing.fields) if alive(listing.frames, listing.fields) else listing.others
        )
        cases = [self._case(field, witnesses, others, roll) for field in fields]
        seen = frozenset(id(known.entry) for known in listing.learned_from)
        findings, final = self._of_the_fields(cases, listing.choice is not None, seen)
        if (findings or listing.choice) and (stranger := listing.stranger(final)):
            return [
                Refusal(RECORDS, f"the nearest selector also picks {stranger}, which is no record"),
                *findings,
            ]
        if listing.choice:
            evidence = f"picks all {counted(len(witnesses), 'record')} found again"
            evidence += f", and {len(others):,} more like them" if others else ""
            findings.insert(0, RepairedPart(RECORDS, listing.choice, evidence))
        return findings

    def _case(
        self, field: Field, witnesses: Sequence[MatchedRecord], others: Sequence[Frame], roll: Roll | None
    ) -> FieldEvidence:
        name, profile = field.declared.name, Profile()
        for each in self._lesson.before:
            if each.table or not self._rule.records:
                values = [sought(entry.get(name)) for entry in (each.table if roll else each.table[:1])]
                profile.add(values or [None])
        possible = (
            sum(sought(k.entry.get(name)) is not None for k in roll.everyone) if roll else profile.filled
        )
        clues = [Clue(witness, field, name in self._lesson.columns) for witness in witnesses]
        texts = [
            text
            for each in self._lesson.before
            for entry in each.table
            if (text := text_sought(entry.get(name)))
        ]
        return FieldEvidence(
            field, clues, others, profile, possible, texts, list(self._views.renaming.of(field.selector))
        )

    def _of_the_fields(
        self, cases: Sequence[FieldEvidence], is_redesigned: bool, seen: frozenset[int] = frozenset()
    ) -> tuple[Findings, list[Field]]:
        """Also the fields as they would be, without those that cannot be mended."""
        cases = [case for case in cases if case.profile.filled]
        ways = {case.name: self._of_a_way(case) for case in cases if self._is_a_way(case)}
        trials = {case.name: SelectorValidator(case, case.field) for case in cases if case.name not in ways}
        broken = {
            case.name for case in cases if case.name in trials and self._is_broken(case, trials[case.name])
        }
        if (needs_proof := is_redesigned or bool(broken)) or self._views.renaming.is_thorough:
            broken |= {
                c.name for c in cases if c.name in trials and self._is_suspect(c, trials[c.name], needs_proof)
            }
        final = {case.name: case.field for case in cases if case.name in trials and case.name not in broken}
        results = dict(ways)
        by_name = {case.name: case for case in cases}
        # The fields whose place is surest choose first.
        for case in sorted((by_name[name] for name in by_name if name in broken), key=_uncertainty):
            rivals = [field for name, field in final.items() if not _were_one(case, by_name[name])]
            results[case.name] = result = relearn(case, rivals, seen)
            if isinstance(result, Relearned):
                final[case.name] = result.field
        found = (results.get(case.name) for case in cases)
        return [r.mend if isinstance(r, Relearned) else r for r in found if r], list(final.values())

    def _is_broken(self, case: FieldEvidence, trial: SelectorValidator) -> bool:
        if case.name in self._lesson.pagers:
            # The last page rightly has none.
            return trial.has_moved
        return bool(trial.drift) or trial.has_moved or trial.reads_another_thing

    def _is_suspect(self, case: FieldEvidence, trial: SelectorValidator, needs_proof: bool) -> bool:
        """On a page that has been redesigned, a selector that still finds something may find the wrong thing."""
        if case.name in self._lesson.pagers:
            return False
        if not any(sought(got) is not None for got in trial.readings.values()):
            return bool(trial.readings)
        if case.renamed or (needs_proof and is_by_position(case.field) and trial.fault):
            return True
        return len(trial.counterexamples) > 0.1 * len(case.clues) or trial.is_out_of_step

    def _is_a_way(self, case: FieldEvidence) -> bool:
        return _is_a_form(case, self._lesson) or (
            case.name in self._lesson.pagers
            and case.name in self._lesson.wants.leads
            and not case.field.regex
            and all(frame is frame.view.whole and not frame.is_json for frame in _frames(case))
        )

    def _of_a_way(self, case: FieldEvidence) -> Relearned | Refusal | None:
        if _is_a_form(case, self._lesson):
            return mend_form(case, case.name in self._lesson.pagers)
        return mend_next_link(case)


def _frames(case: FieldEvidence) -> Iterator[Frame]:
    return itertools.chain((clue.frame for clue in case.clues), case.others)


def _is_a_form(case: FieldEvidence, lesson: RepairTask) -> bool:
    values = (entry.get(case.name) for each in lesson.before for entry in each.table)
    return any(isinstance(value, Way) and isinstance(value.to, FormSignature) for value in values)


def _were_one(case: FieldEvidence, other: FieldEvidence) -> bool:
    return collide(case.field, other.field, [clue.witness.then for clue in case.clues[:ENOUGH]])


def _uncertainty(case: FieldEvidence) -> tuple[float, float]:
    given = [clue for clue in case.clues if clue.old_text]
    labelled = sum(
        any(c.frame.view.label(p.node) == c.old_label for p in c.places) for c in given if c.old_label
    )
    return -labelled / (len(given) or 1), -sum(clue.is_plainly_there for clue in given) / (len(given) or 1)


def _unmended(findings: Findings) -> float:
    """An attempt that got no further than the records says least."""
    refused = [finding.name for finding in findings if isinstance(finding, Refusal)]
    return math.inf if refused == [RECORDS] and len(findings) == 1 else len(refused)
