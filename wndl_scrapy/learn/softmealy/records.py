"""Learning where records begin, and putting a whole transducer together."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.softmealy.model import (
    ANYWHERE,
    GB,
    GE,
    RB,
    Context,
    FieldOptions,
    Move,
    TokenPattern,
    Transducer,
)
from wndl_scrapy.extract.softmealy.separators import listed, spread_back
from wndl_scrapy.extract.softmealy.tokens import TokenKind
from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.candidates import Alike, Likeness
from wndl_scrapy.learn.softmealy.contexts import ContextSearch
from wndl_scrapy.learn.softmealy.endings import AT_PAGE_END
from wndl_scrapy.learn.softmealy.evaluate import TransducerEvaluation, fenced
from wndl_scrapy.learn.softmealy.fields import FieldLearner
from wndl_scrapy.learn.softmealy.objective import Goal, stretch, union
from wndl_scrapy.learn.softmealy.task import LearningTask, NoContextError
from wndl_scrapy.learn.softmealy.token_table import TokenTable
from wndl_scrapy.learn.softmealy.transitions import Router, first_window, seeds_in, whole_windows

_MOST_EXCEPTIONS = 3


class _Heads(NamedTuple):
    """The windows at which records begin: the examples', the likely and the possible ones."""

    wanted: int
    likely: int
    possible: int


def transducers(
    sheet: TokenTable, records: Sequence[LabelledTokens], likeness: Likeness, many: bool | None
) -> Iterator[Transducer]:
    """Transducers for one placing of the examples, best first. Raises NoContextError if there is none."""
    alike = likeness.alike
    pages = len({record.page for record in records})
    is_list = bool(many) or len(records) > pages
    # One record may be all that a page has, or all that the user cared to give.
    least = 2 if pages == 1 else 3 * pages
    may_be_list = many is None and (pages == 1 or len(alike) > 1) and likeness.fewest >= least
    if is_list or may_be_list:
        task = LearningTask(sheet, records, alike, ContextSearch(sheet, records, is_list=True))
        try:
            trials = _list_trials(task, likeness)
        except NoContextError:
            if is_list:
                raise
            trials = []
        yield from (trial.transducer for trial in trials if is_list or trial.whole_records >= least)
    if not is_list:
        nothing = {name: Alike([], []) for name in alike}
        task = LearningTask(sheet, records, nothing, ContextSearch(sheet, records, is_list=False))
        yield _assembled(task, [])


def _assembled(task: LearningTask, record_contexts: Sequence[Context]) -> Transducer:
    """With no `record_contexts`, each page is one record."""
    opening = [Move(source, RB, context) for source in (GB, ANYWHERE) for context in record_contexts] or [
        Move(GB, RB)
    ]
    fields = []
    for name in task.alike:
        attribute = task.attribute(name)
        fields.append(
            FieldOptions(name, attribute=attribute) if attribute else FieldOptions(name, TagFilter.NO_TAG)
        )
    moves = [*opening, *FieldLearner(task, record_contexts).learn(), Move(ANYWHERE, GE, AT_PAGE_END)]
    return Transducer(tuple(fields), tuple(moves))


def _list_trials(task: LearningTask, likeness: Likeness) -> list[TransducerEvaluation]:
    trials: list[TransducerEvaluation] = []
    first = task.records[0]
    failure = NoContextError(min(first.spans, key=first.spans.__getitem__))
    tried = set()
    for heads in _ways_to_begin(task, likeness):
        contexts = None if heads in tried else _record_contexts(task, heads)
        tried.add(heads)
        if not contexts:
            continue
        try:
            trials.append(fenced(task, _assembled(task, contexts)))
        except NoContextError as error:
            failure = error
            continue
        if trials[-1].is_flawless:
            break
    if not trials:
        raise failure
    return sorted(trials, key=lambda trial: -trial.merit)


def _ways_to_begin(task: LearningTask, likeness: Likeness) -> Iterator[_Heads]:
    """A record begins with its element, with the line of its first value, or with that value."""
    sheet, separators = task.sheet, task.sheet.separators
    if likeness.boxes:
        paths = {box.path for box in likeness.boxes}
        tiers = [{box.opening for box in likeness.boxes}]
        for tier in zip(*task.alike.values(), strict=True):
            boxes = {sheet.boxes[n].at_depth(likeness.record_depth) for starts in tier for n in starts}
            tiers.append({box.opening for box in boxes if box.path in paths})
        places = (separators.of(n for n in openings if n is not None) for openings in tiers)
        reads_own_tag = any(record.start in tiers[0] for record in task.records)
        yield _Heads(*(spread_back(p, separators.blanks) | (0 if reads_own_tag else p << 1) for p in places))
    leads = {min(record.spans, key=record.spans.__getitem__) for record in task.records}
    starts = [record.start for record in task.records]
    sure, maybe = (sorted({n for name in leads for n in task.alike[name][tier]}) for tier in (0, 1))
    lines = [sheet.line_head(n) for n in starts]
    if all(line >= earlier.stop for line, earlier in zip(lines[1:], task.records, strict=False)):
        likely = likeness.record_starts(lines, sorted(set(map(sheet.line_head, sure))))
        wanted, likely_heads, possible = (
            sheet.lead_in(separators.of(n)) for n in (lines, likely, map(sheet.line_head, maybe))
        )
        # A record that begins on an empty line is empty, and does not count.
        yield _Heads(wanted, likely_heads, possible | sheet.lead_in(sheet.line_ends))
    yield _Heads(
        *(sheet.lead_in(separators.of(n)) for n in (starts, likeness.record_starts(starts, sure), maybe))
    )


def _record_contexts(task: LearningTask, heads: _Heads) -> list[Context] | None:
    separators = task.sheet.separators
    windows = listed(heads.wanted)
    inside = union(stretch(windows[bisect_left(windows, r.start + 1) - 1], r.stop) for r in task.records)
    # A record that began in the midst of its own bullet would take the rest of it as a value.
    marks = (
        separators.matching(TokenPattern(TokenKind.PUNCTUATION)) | separators.blanks
    ) & ~task.sheet.line_ends
    bullets = spread_back(heads.wanted, marks) & separators.matching(TokenPattern(TokenKind.PUNCTUATION))
    forbidden = (inside | bullets) & ~heads.wanted
    goal = Goal(
        heads.wanted, forbidden, heads.likely & ~heads.wanted & ~forbidden, heads.possible & ~forbidden
    )
    route = Router(task.sheet, task.search).disjunction(goal)
    if route is None:
        return None
    contexts, fires = list(route.alternatives), route.arrivals
    missed = goal.likely & ~whole_windows(fires, goal.likely)
    # Unlabelled records may begin in ways that no example does: the first of a list, or of each section.
    untried = missed & stretch(0, fires.bit_length())
    for _ in range(_MOST_EXCEPTIONS):
        if not untried:
            break
        window = first_window(untried)
        exception = replace(
            goal, wanted=window, likely=missed, harmless=goal.harmless | goal.likely | goal.wanted
        )
        found = task.search.best(exception, seeds_in(window))
        untried &= ~window
        is_first = not fires & stretch(0, window.bit_length())
        if found.score.is_consistent and found.score.merit > (0.2 if is_first else 1):
            contexts.append(found.context)
            missed &= ~whole_windows(separators.where(found.context), missed)
            untried &= missed
    return contexts
