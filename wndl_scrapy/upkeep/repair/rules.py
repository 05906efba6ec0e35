"""Examining a whole rule: which parts are broken, and what repairs each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Rule
from wndl_scrapy.extract.selector import root_of
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.extract.softmealy.rule import SoftMealyRule
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.drift.field_stats import FieldStats
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.evidence import FieldEvidence, matches_needed
from wndl_scrapy.upkeep.repair.locate_values import MatchedValue
from wndl_scrapy.upkeep.repair.match_records import (
    OldList,
    PageViews,
    match_pages,
    record_fields,
    with_values,
)
from wndl_scrapy.upkeep.repair.model import (
    RECORDS,
    Findings,
    MatchedRecord,
    Refusal,
    RepairedPart,
    RepairTask,
    comparable,
    search_text,
)
from wndl_scrapy.upkeep.repair.navigation import repair_form, repair_next_link
from wndl_scrapy.upkeep.repair.nested import refusal_of_nested
from wndl_scrapy.upkeep.repair.page_view import PageRegion
from wndl_scrapy.upkeep.repair.records import NewList
from wndl_scrapy.upkeep.repair.relearn_field import Relearned, read_the_same, relearn
from wndl_scrapy.upkeep.repair.relearn_records import candidate_lists
from wndl_scrapy.upkeep.repair.softmealy import repair_softmealy
from wndl_scrapy.upkeep.repair.validate import SelectorValidator
from wndl_scrapy.upkeep.snapshot.values import form_of
from wndl_scrapy.web.page import Page

_MOST_CANDIDATE_LISTS = 6


def repair_rule(rule: Rule, task: RepairTask) -> Findings:
    """Nothing, if the rule reads today's pages as it read the snapshot's."""
    old_pages = [old._replace(page=rule.content_of(old.page)) for old in task.old_pages]
    new_pages = [new._replace(page=rule.content_of(new.page)) for new in task.new_pages]
    new_pages = [new for new in new_pages if _is_readable(new.page)]
    inner = rule.unwrapped()
    repairer = _REPAIRERS.get(type(inner))
    if repairer is None or not new_pages or not any(old.table for old in old_pages):
        return []
    return repairer(inner, replace(task, old_pages=old_pages, new_pages=new_pages))


def _repair_selectors(rule: SelectorRule, task: RepairTask) -> Findings:
    return _SelectorRepair(rule, task).findings()


# A kind of rule that is not listed is left as it is. If it is broken, the run that ends every repair says so.
_REPAIRERS: dict[type, Callable[[Any, RepairTask], Findings]] = {
    SelectorRule: _repair_selectors,
    SoftMealyRule: repair_softmealy,
}


def _is_readable(page: Page) -> bool:
    try:
        root_of(page)
    except PageError:
        return False
    return True


class _SelectorRepair:
    def __init__(self, rule: SelectorRule, task: RepairTask) -> None:
        self._rule, self._task, self._views = rule, task, PageViews(task)

    def findings(self) -> Findings:
        fields = self._fields_in_the_snapshot()
        of_records = [field for field in record_fields(self._rule) if self._rule.records and field in fields]
        of_pages = [field for field in fields if field not in of_records]
        findings = self._repair_list(of_records) if of_records else []
        if of_pages:
            evidence = self._page_evidence(of_pages, has_list=bool(of_records))
            findings += self._repair_fields(evidence, is_redesigned=bool(findings))[0]
        return findings

    def _fields_in_the_snapshot(self) -> list[Field]:
        """A field that was added since the snapshot has no evidence."""
        names: set[str] = set()
        for page in self._task.old_pages:
            names.update(page.table[0] if page.table else ())
        return [
            field
            for field in self._rule.selected
            if field.declared.name in names and not field.declared.is_response_metadata
        ]

    def _page_evidence(self, fields: Sequence[Field], has_list: bool) -> list[FieldEvidence]:
        """For the fields that are read once from each page."""
        matches = match_pages(
            self._views, [field.declared.name for field in fields], are_records=not has_list
        )
        matched = {match.new for match in matches}
        unmatched = [view.whole for view in self._views.new if view.whole not in matched]
        if has_list:
            # These fields are saved with each record, so a page without records does not show what they were.
            matches = [match for match in matches if self._views.old[match.old.view]]
        return [self._evidence(field, matches, unmatched, None) for field in fields]

    def _repair_list(self, fields: Sequence[Field]) -> Findings:
        """The first way to pick the records with which nothing is refused, or else the one that gets furthest."""
        old = OldList(self._views, [field.declared.name for field in fields], self._rule)
        attempts = []
        for candidate in self._lists_to_try(old, fields):
            findings = self._try_list(candidate, fields)
            if not any(isinstance(finding, Refusal) for finding in findings):
                return findings
            attempts.append(findings)
        if attempts:
            return min(attempts, key=_refusal_count)
        if old.occurrences:
            return [
                Refusal(
                    RECORDS, f"no selector picks the {counted(len(old.occurrences), 'record')} found again"
                )
            ]
        return [
            Refusal(
                RECORDS, f"none of the snapshot's {counted(len(old.records), 'record')} is on today's pages"
            )
        ]

    def _lists_to_try(self, old: OldList, fields: Sequence[Field]) -> Iterator[NewList]:
        assert self._rule.records
        own = NewList(old, self._rule.records, fields)
        if own.still_fits:
            yield own
        yield from itertools.islice(candidate_lists(old, self._rule.records, fields), _MOST_CANDIDATE_LISTS)

    def _try_list(self, candidate: NewList, fields: Sequence[Field]) -> Findings:
        choice = candidate.choice
        if choice and (fault := _fault_of(candidate)):
            return [Refusal(RECORDS, fault)]
        matches, unmatched = list(candidate.matches.values()), _unmatched_records(candidate)
        evidence = [self._evidence(field, matches, unmatched, candidate.old) for field in fields]
        already_used = frozenset(id(record.values) for record in candidate.learned_from)
        findings, working = self._repair_fields(evidence, choice is not None, already_used)
        if (findings or choice) and (false_match := candidate.false_match(working)):
            return [
                Refusal(RECORDS, f"the nearest selector also picks {false_match}, which is no record"),
                *findings,
            ]
        if choice is None:
            return findings
        proof = f"picks all {counted(len(matches), 'record')} found again"
        if unmatched:
            proof += f", and {len(unmatched):,} more like them"
        return [RepairedPart(RECORDS, choice, proof), *findings]

    def _evidence(
        self,
        field: Field,
        matches: Sequence[MatchedRecord],
        unmatched: Sequence[PageRegion],
        old: OldList | None,
    ) -> FieldEvidence:
        """`old` is None for a field that is read once from each page."""
        name = field.declared.name
        stats = self._old_stats(name, is_once_per_page=old is None)
        possible = stats.filled
        if old:
            possible = sum(comparable(record.values.get(name)) is not None for record in old.records)
        return FieldEvidence(
            field=field,
            matches=[MatchedValue(match, field, name in self._task.columns) for match in matches],
            unmatched=unmatched,
            stats=stats,
            old_texts=list(filter(None, map(search_text, self._task.old_values(name)))),
            possible_matches=possible,
            renamed=list(self._views.renaming.of(field.selector)),
            old_regions=[each.region for each in old.records]
            if old
            else [view.whole for view in self._views.old],
        )

    def _old_stats(self, name: str, is_once_per_page: bool) -> FieldStats:
        stats = FieldStats()
        for page in self._task.old_pages:
            if page.table or not self._rule.records:
                records = page.table[:1] if is_once_per_page else page.table
                stats.add([comparable(record.get(name)) for record in records] or [None])
        return stats

    def _repair_fields(
        self,
        evidence: Sequence[FieldEvidence],
        is_redesigned: bool,
        already_used: frozenset[int] = frozenset(),
    ) -> tuple[Findings, list[Field]]:
        """The findings, and the data fields that work once the repairs are made."""
        by_name = {each.name: each for each in evidence if each.stats.filled}
        results: dict[str, Relearned | Refusal | None] = {}
        data_fields = []
        for name, each in by_name.items():
            if each.field.members or each.field.within:
                results[name] = refusal_of_nested(each)
            elif any(map(form_of, self._task.old_values(name))):
                results[name] = repair_form(each, is_next_page=name in self._task.next_fields)
            elif self._is_next_link(each):
                results[name] = repair_next_link(each)
            else:
                data_fields.append(each)
        relearned, working = _relearn_all(data_fields, self._broken(data_fields, is_redesigned), already_used)
        results |= relearned
        in_order = filter(None, map(results.get, by_name))
        return [result.repair if isinstance(result, Relearned) else result for result in in_order], working

    def _is_next_link(self, evidence: FieldEvidence) -> bool:
        """Whether a field is a page's own link to the next page, and not a cursor or a part of an address."""
        task = self._task
        if (
            evidence.name not in task.next_fields
            or evidence.name not in task.options.link_fields
            or evidence.field.regex
        ):
            return False
        return not any(region.is_record or region.is_json for region in evidence.regions)

    def _broken(self, evidence: Sequence[FieldEvidence], is_redesigned: bool) -> set[str]:
        """The names of the fields that need a new selector."""
        validators = {each.name: SelectorValidator(each, each.field) for each in evidence}
        broken = set()
        for name, validator in validators.items():
            # The last page rightly has no cursor, so its nulls are no sign of anything.
            if validator.has_moved if name in self._task.next_fields else validator.is_broken:
                broken.add(name)
        is_redesigned = is_redesigned or bool(broken)
        if is_redesigned or self._views.renaming.is_new_template:
            unjudged = validators.keys() - broken - self._task.next_fields
            broken.update(name for name in unjudged if validators[name].is_suspect(is_redesigned))
        return broken


def _relearn_all(
    evidence: Sequence[FieldEvidence], broken: set[str], already_used: frozenset[int]
) -> tuple[dict[str, Relearned | Refusal], list[Field]]:
    """The result for each broken field, and the fields that work in the end."""
    working = [each.field for each in evidence if each.name not in broken]
    as_written = {each.name: each.field for each in evidence}
    results = {}
    # No two fields may read the same thing, so those whose place is surest choose first.
    for each in sorted((each for each in evidence if each.name in broken), key=_certainty, reverse=True):
        rivals = [field for field in working if not _was_the_same(each, as_written[field.declared.name])]
        result = results[each.name] = relearn(each, rivals, already_used)
        if isinstance(result, Relearned):
            working.append(result.field)
    return results, working


def _was_the_same(evidence: FieldEvidence, other: Field) -> bool:
    """Whether the script already read one value into both fields."""
    old_regions = [match.record.old for match in evidence.matches[: weights.ENOUGH]]
    return read_the_same(evidence.field, other, old_regions)


def _certainty(evidence: FieldEvidence) -> tuple[float, float]:
    """The shares of a field's old values that stand under their old label, and that are plainly there."""
    labelled = plainly_there = 0
    for match in evidence.filled:
        labelled += any(match.has_old_label(place.node) for place in match.places)
        plainly_there += match.is_plainly_there
    count = len(evidence.filled) or 1
    return labelled / count, plainly_there / count


def _fault_of(candidate: NewList) -> str | None:
    """Why a new `<Records>` selector cannot be accepted, whatever its fields give."""
    old_count, matched = len(candidate.old.records), len(candidate.matches)
    needed = matches_needed(old_count)
    if matched < needed:
        found = f"{matched:,} of the snapshot's {counted(old_count, 'record')}"
        return f"the evidence is thin: today's pages show {found}, and {needed} are needed"
    if not candidate.is_renamed and candidate.missed:
        return f"the nearest selector misses {len(candidate.missed):,} of the records found again"
    if not candidate.is_renamed and candidate.duplicates:
        return f"the nearest selector repeats {candidate.duplicates:,} of the records found again"
    if longer := candidate.longer_list():
        return f"the old records are only in a short list, beside another of {longer:,}"
    return None


def _unmatched_records(candidate: NewList) -> list[PageRegion]:
    """A heading or a spacer gives no record, so it must not count as a record that lacks its fields."""
    if with_values(candidate.regions, candidate.fields):
        return with_values(candidate.unmatched, candidate.fields)
    return candidate.unmatched


def _refusal_count(findings: Findings) -> float:
    """An attempt that got no further than the records is the worst, since it says least."""
    refused = [finding.name for finding in findings if isinstance(finding, Refusal)]
    return math.inf if refused == [RECORDS] and len(findings) == 1 else len(refused)
