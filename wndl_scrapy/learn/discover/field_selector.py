"""A selector for each column: the cheapest that gives the column's values and no other record's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import Selector
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.language.write import Query, is_writable
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.field_paths import FieldPath, field_paths, rests_on_a_value
from wndl_scrapy.learn.discover.look_alikes import guarded_paths
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.discover.runs import Run
from wndl_scrapy.learn.examples.field_model import compiled
from wndl_scrapy.learn.verify import squash

_MOST_MODELS = 4
# Records of several designs may each need a path of their own.
_MOST_ALTERNATIVES = 3
_GUARDED_TRIED = 60
# Runs that begin with this many parts of the same paths count as built alike.
_PARTS_COMPARED = 3
_CHEAPEST_TRIED = 150
# The dearest paths are the most exact, and may be the only ones that work.
_DEAREST_TRIED = 8


class FieldSelector(NamedTuple):
    query: Query
    # Whether it gives the column's value in every record tried.
    is_exact: bool
    # Whether it could take a neighbour's text in a record that lacks the value.
    may_shift: bool
    # The same selector in XPath, if it selects nodes.
    xpath: str


class _Choice(NamedTuple):
    paths: list[FieldPath]
    is_exact: bool
    may_shift: bool


@dataclass(frozen=True, slots=True)
class _Case:
    """One record, and what a selector should give for it."""

    anchor: Part
    run: Run | None
    # Without white space, and empty for none.
    wanted: str
    # The whole record's text, also without white space.
    record_text: str

    @property
    def has_value(self) -> bool:
        return bool(self.run and self.wanted)

    def cost_of(self, path: FieldPath) -> float:
        return path.cost + weights.VALUE_IN_PATH_COST * rests_on_a_value(path.xpath, self.record_text)


class FieldChooser:
    def __init__(self, anchors: Sequence[Part], texts: Sequence[str], outline: Outline) -> None:
        """`texts` are the whole texts of the anchors' records."""
        self._anchors = anchors
        self._texts = list(map(squash, texts))
        self._outline = outline
        self._page = outline.page
        self._values = PageValues(outline.page)

    def choose(self, column: AlignedColumn, values: Sequence[str | None]) -> FieldSelector | None:
        # Anchors of each tag get a path of their own, and the selector is the union of those.
        cases_by_tag: dict[str, list[_Case]] = {}
        for anchor, run, value, text in zip(self._anchors, column.runs, values, self._texts, strict=True):
            cases_by_tag.setdefault(anchor.tag, []).append(_Case(anchor, run, squash(value), text))
        paths, is_exact, may_shift = [], True, False
        for cases in cases_by_tag.values():
            choice = self._choice(column, cases, checks_anchor=len(cases_by_tag) > 1)
            paths += choice.paths
            is_exact &= choice.is_exact
            may_shift |= choice.may_shift
        if not paths:
            return None
        xpath = "" if any(path.join for path in paths) else " | ".join(path.xpath for path in paths)
        return FieldSelector(_query(paths), is_exact, may_shift, xpath)

    def _choice(self, column: AlignedColumn, cases: list[_Case], *, checks_anchor: bool) -> _Choice:
        paths, is_exact = self._best_paths(column, cases, checks_anchor)
        may_shift = not is_exact or self._may_shift(paths, column, cases)
        if may_shift and not checks_anchor and (guarded := self._guarded_path(column, cases)):
            return _Choice([guarded], is_exact=True, may_shift=False)
        return _Choice(paths, is_exact, may_shift)

    def fill(self, selector: FieldSelector, column: AlignedColumn, anchors: Sequence[Part]) -> float:
        """The share of the anchors in which it finds a value."""
        ready = compiled(selector.query, in_record=True)
        return sum(bool(ready and self._read(ready, column, anchor)) for anchor in anchors) / len(anchors)

    def _best_paths(
        self, column: AlignedColumn, cases: list[_Case], checks_anchor: bool
    ) -> tuple[list[FieldPath], bool]:
        """The paths whose union scores best, and whether it is right for every record."""
        unread = [case for case in cases if case.has_value]
        chosen: list[FieldPath] = []
        score, highest = 0, len(unread)
        while score < highest and len(chosen) < _MOST_ALTERNATIVES:
            best = self._best_addition(
                _candidates(column, _models(unread), checks_anchor), chosen, column, cases, score
            )
            if best is None:
                break
            path, selector, score = best
            chosen.append(path)
            # Joined nodes make one text, which is no alternative to another.
            unread = (
                []
                if path.join
                else [case for case in unread if not self._read(selector, column, case.anchor)]
            )
        return chosen, score == highest

    def _best_addition(
        self,
        paths: Iterable[FieldPath],
        chosen: list[FieldPath],
        column: AlignedColumn,
        cases: list[_Case],
        to_beat: int,
    ) -> tuple[FieldPath, Selector, int] | None:
        """The path that raises the score of the `chosen` ones most, with the selector and the score of them all."""
        best, highest = None, sum(case.has_value for case in cases)
        for path in paths:
            selector = compiled(_query([*chosen, path]), in_record=True)
            if selector and (score := self._score(selector, column, cases, highest, to_beat)) > to_beat:
                best, to_beat = (path, selector, score), score
            if to_beat == highest:
                break
        return best

    def _may_shift(self, paths: Sequence[FieldPath], column: AlignedColumn, cases: Sequence[_Case]) -> bool:
        if any(path.is_positional for path in paths):
            return True
        selector = compiled(_query(paths), in_record=True) if paths and not column.is_list else None
        return selector is not None and any(
            len(selector.all(case.anchor.node, self._page)) > 1 for case in cases
        )

    def _guarded_path(self, column: AlignedColumn, cases: list[_Case]) -> FieldPath | None:
        """One that is right for every record, and tells the value from its look-alikes."""
        with_values = [case for case in cases if case.has_value]
        if not with_values or column.is_list:
            return None
        model = with_values[0]
        assert model.run
        for path in islice(guarded_paths(model.run, model.anchor, column, self._outline), _GUARDED_TRIED):
            query, highest = _query([path]), len(with_values)
            selector = compiled(query, in_record=True) if is_writable(query.source) else None
            if selector and self._score(selector, column, cases, highest, highest - 1):
                return path
        return None

    def _score(
        self, selector: Selector, column: AlignedColumn, cases: list[_Case], highest: int, to_beat: int
    ) -> int:
        """The highest score, less the missing and wrong values. It is 0 as soon as it cannot beat `to_beat`."""
        score = highest
        for case in cases:
            got = self._read(selector, column, case.anchor)
            if got == case.wanted:
                continue
            is_from_another_record = column.is_plain_text and got not in case.record_text
            if case.wanted:
                score -= 1
            if got:
                score -= weights.WRONG_VALUE_PENALTY
            if is_from_another_record or score <= to_beat:
                return 0
        return score

    def _read(self, selector: Selector, column: AlignedColumn, anchor: Part) -> str:
        node, page = anchor.node, self._page
        try:
            matches = selector.all(node, page) if column.is_list else [selector.first(node, page)]
        except PageError:
            return ""
        texts = (self._values.text(match, TagFilter.NO_TAG) for match in matches if match is not None)
        return squash("".join(str(text) for text in texts if text is not None))


def _models(cases: Sequence[_Case]) -> list[_Case]:
    """The records to take paths from: the first, the last, and one of each way in which the value is built.

    The first nearly always suggests the answer. The others help if it is an odd one.
    """
    by_structure = {}
    for case in reversed(cases):
        assert case.run
        by_structure[tuple(part.path for part in case.run[:_PARTS_COMPARED])] = case
    by_anchor = {case.anchor: case for case in [*cases[:1], *cases[-1:], *by_structure.values()]}
    return list(by_anchor.values())[:_MOST_MODELS]


def _candidates(column: AlignedColumn, models: Sequence[_Case], checks_anchor: bool) -> Iterator[FieldPath]:
    """Each distinct path that can be written, the cheapest of each model first."""
    tried: set[Query] = set()
    for model in models:
        assert model.run
        paths = sorted(field_paths(model.run, model.anchor, column, checks_anchor), key=model.cost_of)
        for path in paths[:_CHEAPEST_TRIED] + paths[_CHEAPEST_TRIED:][-_DEAREST_TRIED:]:
            query = _query([path])
            if query in tried or not is_writable(query.source):
                continue
            tried.add(query)
            yield path


def _query(paths: Sequence[FieldPath]) -> Query:
    if all(path.css for path in paths):
        return Query("CSS", ", ".join(path.css or "" for path in paths))
    union = " | ".join(path.xpath for path in paths)
    # Of the calls that join nodes, the one that keeps lines apart sorts last.
    join = max(path.join for path in paths)
    return Query("XPath", join.format(union) if join else union)
