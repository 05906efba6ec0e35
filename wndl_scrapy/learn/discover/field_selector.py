"""A selector for each column: the cheapest that gives the column's values and no other record's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import Selector
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.language.write import Query, is_writable
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.field_paths import FieldPath, field_paths
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.discover.runs import Run
from wndl_scrapy.learn.examples.field_model import compiled
from wndl_scrapy.learn.verify import squash

_MOST_MODELS = 4
# Runs that begin with this many parts of the same paths count as built alike.
_PARTS_COMPARED = 3
_CHEAPEST_TRIED = 150
# The dearest paths are the most exact, and may be the only ones that work.
_DEAREST_TRIED = 8


class FieldSelector(NamedTuple):
    query: Query
    # Whether it gives the column's value in every record tried.
    is_exact: bool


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


class FieldChooser:
    def __init__(self, anchors: Sequence[Part], texts: Sequence[str], outline: Outline) -> None:
        """`texts` are the whole texts of the anchors' records."""
        self._anchors = anchors
        self._texts = list(map(squash, texts))
        self._page = outline.page
        self._values = PageValues(outline.page)

    def choose(self, column: AlignedColumn, values: Sequence[str | None]) -> FieldSelector | None:
        # Anchors of each tag get a path of their own, and the selector is the union of those.
        cases_by_tag: dict[str, list[_Case]] = {}
        for anchor, run, value, text in zip(self._anchors, column.runs, values, self._texts, strict=True):
            cases_by_tag.setdefault(anchor.tag, []).append(_Case(anchor, run, squash(value), text))
        paths, are_all_exact = [], True
        for cases in cases_by_tag.values():
            path, is_exact = self._best_path(column, cases, checks_anchor=len(cases_by_tag) > 1)
            are_all_exact &= is_exact
            if path:
                paths.append(path)
        return FieldSelector(_query(paths), are_all_exact) if paths else None

    def _best_path(
        self, column: AlignedColumn, cases: list[_Case], *, checks_anchor: bool
    ) -> tuple[FieldPath | None, bool]:
        """The path that scores best, and whether it is right for every record."""
        with_values = [case for case in cases if case.has_value]
        best, best_score = None, 0
        for path, selector in _candidates(column, _models(with_values), checks_anchor):
            score = self._score(selector, column, cases, len(with_values), best_score)
            if score == len(with_values):
                return path, True
            if score > best_score:
                best, best_score = path, score
        return best, not with_values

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


def _candidates(
    column: AlignedColumn, models: Sequence[_Case], checks_anchor: bool
) -> Iterator[tuple[FieldPath, Selector]]:
    """Each distinct path that can be written and compiled, the cheapest of each model first."""
    tried: set[Query] = set()
    for model in models:
        assert model.run
        paths = sorted(
            field_paths(model.run, model.anchor, column, checks_anchor), key=lambda path: path.cost
        )
        for path in paths[:_CHEAPEST_TRIED] + paths[_CHEAPEST_TRIED:][-_DEAREST_TRIED:]:
            query = _query([path])
            if query in tried or not is_writable(query.source):
                continue
            tried.add(query)
            if selector := compiled(query, in_record=True):
                yield path, selector


def _query(paths: Sequence[FieldPath]) -> Query:
    if paths[0].css:
        return Query("CSS", paths[0].css)
    union = " | ".join(path.xpath for path in paths)
    # Of the calls that join nodes, the one that keeps lines apart sorts last.
    join = max(path.join for path in paths)
    return Query("XPath", join.format(union) if join else union)
