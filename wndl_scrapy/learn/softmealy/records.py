"""Learning where records begin, and putting a whole transducer together."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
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
from wndl_scrapy.learn.softmealy import weights
from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.candidates import PageCandidates, ValueStarts
from wndl_scrapy.learn.softmealy.contexts import ContextSearch
from wndl_scrapy.learn.softmealy.endings import AT_PAGE_END
from wndl_scrapy.learn.softmealy.evaluate import TransducerEvaluation, evaluate
from wndl_scrapy.learn.softmealy.fields import FieldLearner
from wndl_scrapy.learn.softmealy.objective import Objective, first_window, stretch, whole_windows
from wndl_scrapy.learn.softmealy.task import LearningTask, NoContextError
from wndl_scrapy.learn.softmealy.token_table import Box, TokenTable
from wndl_scrapy.learn.softmealy.transitions import TransitionSearch, seeds_in

_MOST_EXCEPTIONS = 3
# With one example on each page, it takes this many records to make a list: on a single page, and on each of several.
_FEWEST_RECORDS_ON_ONE_PAGE = 2
_FEWEST_RECORDS_PER_PAGE = 3


class _RecordStarts(NamedTuple):
    """The windows at which records begin: the examples', the likely and the possible ones."""

    wanted: int
    likely: int
    possible: int


def transducers(
    table: TokenTable, records: Sequence[LabelledTokens], candidates: PageCandidates, many: bool | None
) -> Iterator[Transducer]:
    """Transducers for one alignment of the examples, best first. Raises NoContextError if there is none."""
    pages = len({record.page for record in records})
    if many or len(records) > pages:
        for evaluation in _list_evaluations(table, records, candidates):
            yield evaluation.transducer
        return
    # One record may be all that a page has, or all that the user cared to give.
    if many is None and (pages == 1 or len(candidates.starts) > 1):
        fewest = _FEWEST_RECORDS_ON_ONE_PAGE if pages == 1 else _FEWEST_RECORDS_PER_PAGE * pages
        yield from _possible_lists(table, records, candidates, fewest)
    no_candidates = {name: ValueStarts([], []) for name in candidates.starts}
    task = LearningTask(table, records, no_candidates, ContextSearch(table, records, is_list=False))
    yield _assembled(task, [])


def _possible_lists(
    table: TokenTable, records: Sequence[LabelledTokens], candidates: PageCandidates, fewest: int
) -> list[Transducer]:
    """The transducers for a list that find at least so many whole records."""
    if candidates.record_count < fewest:
        return []
    try:
        evaluations = _list_evaluations(table, records, candidates)
    except NoContextError:
        return []
    return [evaluation.transducer for evaluation in evaluations if evaluation.whole_records >= fewest]


def _assembled(task: LearningTask, record_contexts: Sequence[Context]) -> Transducer:
    """With no `record_contexts`, each page is one record."""
    opening = [Move(source, RB, context) for source, context in product((GB, ANYWHERE), record_contexts)]
    if not opening:
        opening = [Move(GB, RB)]
    fields = []
    for name in task.candidates:
        attribute = task.attribute(name)
        fields.append(
            FieldOptions(name, attribute=attribute) if attribute else FieldOptions(name, TagFilter.NO_TAG)
        )
    moves = [*opening, *FieldLearner(task, record_contexts).learn(), Move(ANYWHERE, GE, AT_PAGE_END)]
    return Transducer(tuple(fields), tuple(moves))


def _list_evaluations(
    table: TokenTable, records: Sequence[LabelledTokens], candidates: PageCandidates
) -> list[TransducerEvaluation]:
    """One for each way in which the records may begin, best first."""
    task = LearningTask(table, records, candidates.starts, ContextSearch(table, records, is_list=True))
    evaluations: list[TransducerEvaluation] = []
    failure = NoContextError(records[0].first_field)
    tried = set()
    for starts in _ways_to_begin(task, candidates):
        contexts = None if starts in tried else _record_contexts(task, starts)
        tried.add(starts)
        if not contexts:
            continue
        try:
            evaluations.append(evaluate(task, _assembled(task, contexts)))
        except NoContextError as error:
            failure = error
            continue
        if evaluations[-1].is_flawless:
            break
    if not evaluations:
        raise failure
    return sorted(evaluations, key=lambda evaluation: -evaluation.merit)


def _ways_to_begin(task: LearningTask, candidates: PageCandidates) -> Iterator[_RecordStarts]:
    """A record begins with its element, with the line of its first value, or with that value."""
    if candidates.boxes:
        yield _at_elements(task, candidates.boxes, candidates.record_depth)
    sure, maybe = set[int](), set[int]()
    for name in {record.first_field for record in task.records}:
        sure.update(task.candidates[name].sure)
        maybe.update(task.candidates[name].maybe)
    first_values = ValueStarts(sorted(sure), sorted(maybe))
    if at_lines := _at_lines(task, candidates, first_values):
        yield at_lines
    starts = [record.start for record in task.records]
    yield _leading_to(
        task.table, starts, candidates.record_starts(starts, first_values.sure), first_values.maybe
    )


def _at_elements(task: LearningTask, boxes: list[Box], depth: int) -> _RecordStarts:
    """`boxes` are the example records' elements."""
    table, paths = task.table, {box.path for box in boxes}
    reads_own_tag = not {box.opening for box in boxes}.isdisjoint(record.start for record in task.records)

    def windows(elements: Iterable[Box]) -> int:
        openings = table.separators.of(box.opening for box in elements if box.opening is not None)
        before = spread_back(openings, table.separators.blanks)
        # A record may also begin after its opening tag, unless that holds one of its values.
        return before if reads_own_tag else before | openings << 1

    def elements_around(indexes: Iterable[int]) -> list[Box]:
        elements = {table.boxes[n].at_depth(depth) for n in indexes}
        return [box for box in elements if box.path in paths]

    sure, maybe = list[Box](), list[Box]()
    for starts in task.candidates.values():
        sure += elements_around(starts.sure)
        maybe += elements_around(starts.maybe)
    return _RecordStarts(windows(boxes), windows(sure), windows(maybe))


def _at_lines(
    task: LearningTask, candidates: PageCandidates, first_values: ValueStarts
) -> _RecordStarts | None:
    """None if two examples share a line."""
    table = task.table
    lines = [table.line_head(record.start) for record in task.records]
    if any(line < earlier.stop for line, earlier in zip(lines[1:], task.records, strict=False)):
        return None
    likely = candidates.record_starts(lines, sorted(set(map(table.line_head, first_values.sure))))
    starts = _leading_to(table, lines, likely, map(table.line_head, first_values.maybe))
    # A record that begins on an empty line is empty, and does not count.
    return starts._replace(possible=starts.possible | table.lead_in(table.line_ends))


def _leading_to(
    table: TokenTable, wanted: Iterable[int], likely: Iterable[int], possible: Iterable[int]
) -> _RecordStarts:
    """The windows just before some tokens."""
    return _RecordStarts(
        *(table.lead_in(table.separators.of(tokens)) for tokens in (wanted, likely, possible))
    )


def _record_contexts(task: LearningTask, starts: _RecordStarts) -> list[Context] | None:
    separators = task.table.separators
    windows = listed(starts.wanted)
    inside = 0
    for record in task.records:
        inside |= stretch(windows[bisect_left(windows, record.start + 1) - 1], record.stop)
    # A record that began in the midst of its own bullet would take the rest of it as a value.
    marks = separators.matching(TokenPattern(TokenKind.PUNCTUATION))
    bullets = spread_back(starts.wanted, (marks | separators.blanks) & ~task.table.line_ends) & marks
    forbidden = (inside | bullets) & ~starts.wanted
    likely = starts.likely & ~starts.wanted & ~forbidden
    objective = Objective(starts.wanted, forbidden, likely, harmless=starts.possible & ~forbidden)
    transition = TransitionSearch(task.table, task.search).disjunction(objective)
    if transition is None:
        return None
    return [*transition.alternatives, *_exceptions(task, objective, transition.arrivals)]


def _exceptions(task: LearningTask, objective: Objective, fires: int) -> list[Context]:
    """Unlabelled records may begin in ways that no example does: the first of a list, or of each section."""
    contexts = []
    missed = objective.likely & ~whole_windows(fires, objective.likely)
    untried = missed & stretch(0, fires.bit_length())
    for _ in range(_MOST_EXCEPTIONS):
        if not untried:
            break
        window = first_window(untried)
        exception = replace(
            objective,
            wanted=window,
            likely=missed,
            harmless=objective.harmless | objective.likely | objective.wanted,
        )
        found = task.search.best(exception, seeds_in(window))
        untried &= ~window
        is_first = not fires & stretch(0, window.bit_length())
        least_merit = weights.FIRST_RECORD_EXCEPTION if is_first else weights.LATER_RECORD_EXCEPTION
        if found.score.is_consistent and found.score.merit > least_merit:
            contexts.append(found.context)
            missed &= ~whole_windows(task.table.separators.where(found.context), missed)
            untried &= missed
    return contexts
