"""Whole rules: for a page that is one record, and for a page that lists many."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from wndl_scrapy.learn.examples.alignment import LabelledRecord, record_elements
from wndl_scrapy.learn.examples.fields import FieldExample, FieldScope, LearnedField, learn_field
from wndl_scrapy.learn.examples.record_similarity import Resemblance
from wndl_scrapy.learn.examples.records import LearnedRecords, learn_records
from wndl_scrapy.learn.rule_text import write_rule
from wndl_scrapy.learn.selectors.page_index import PageIndex, elements_up, fork, holds
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.dom import Element

_DOUBT_WORTH_TRYING = 2.5
_FAILURES = 3
_WEAK = 4.0
_FAR_FETCHED = 8.0
# What it is worth to find e times as many records.
_REACH_WORTH = 3.0


@dataclass(frozen=True, slots=True)
class RuleDraft:
    fields: tuple[LearnedField, ...]
    records: LearnedRecords | None = None
    # Read once for the page.
    outside: tuple[LearnedField, ...] = ()

    @property
    def text(self) -> str:
        fields, outside = ([field.text for field in group] for group in (self.fields, self.outside))
        return write_rule(fields, self.records.query if self.records else None, outside)

    @property
    def cost(self) -> float:
        cost = sum(field.cost for field in self.fields + self.outside) / math.sqrt(
            len(self.fields + self.outside)
        )
        if self.records:
            cost += self.records.cost - _REACH_WORTH * math.log(max(1.0, self.records.found))
        return cost

    @property
    def is_strained(self) -> bool:
        """Whether the markup does little to separate the records or their fields."""
        if any(field.cost > _FAR_FETCHED for field in self.fields):
            return True
        return self.records is not None and self.records.are_separators


class NoSelectorError(Exception):
    """Names the field that no selector gives, or None if the records cannot be told apart."""

    def __init__(self, field: str | None) -> None:
        super().__init__(field)
        self.field = field


def draft(
    names: Sequence[str], records: Sequence[LabelledRecord], indexes: Sequence[PageIndex], many: bool | None
) -> RuleDraft:
    """If `many` is None, a page is a list when its example is hard to single out and others like it fit."""
    drafter = _Drafter(names, records, indexes)
    if many:
        return drafter.many_records()
    try:
        single = drafter.one_record()
    except NoSelectorError:
        # The second record of one page and the fifth of another have no selector but a list's.
        if many is None and (listing := _plain_list(names, records, indexes)):
            return listing
        raise
    weak = sum(field.is_one_of_many or field.cost > _WEAK for field in single.fields)
    # Someone who labels one record on each of several pages most likely has pages of one record.
    if many is None and (2 * weak >= len(names) if len(records) == 1 else weak == len(names) > 1):
        listing = _plain_list(names, records, indexes)
        if listing and listing.cost < single.cost:
            return listing
    return single


def fits_plainly(
    names: Sequence[str], records: Sequence[LabelledRecord], indexes: Sequence[PageIndex], many: bool
) -> bool:
    """Whether the records have a rule with nothing far-fetched in it, which is quick to find out."""
    drafter = _Drafter(names, records, indexes, is_guess=True)
    try:
        (drafter.many_records if many else drafter.one_record)()
    except NoSelectorError:
        return False
    return True


def _plain_list(
    names: Sequence[str], records: Sequence[LabelledRecord], indexes: Sequence[PageIndex]
) -> RuleDraft | None:
    """The rule for a list, if the page is plainly one."""
    try:
        listing = _Drafter(names, records, indexes, is_guess=True).many_records()
    except NoSelectorError:
        return None
    if len({(field.text.query, field.text.regex) for field in listing.fields}) < len(names):
        return None
    return listing if listing.records and listing.records.found > 1.5 * len(records) else None


class _Drafter:
    def __init__(
        self,
        names: Sequence[str],
        records: Sequence[LabelledRecord],
        indexes: Sequence[PageIndex],
        is_guess: bool = False,
    ) -> None:
        self._names, self._records, self._indexes, self._is_guess = names, records, indexes, is_guess
        self._limit = _FAR_FETCHED if is_guess else math.inf
        self._data = frozenset(
            squash(value) for record in records for value in record.values.values() if value
        )
        self._page_fields: dict[str, LearnedField | None] = {}

    def one_record(self) -> RuleDraft:
        scopes = [_whole(record.index) for record in self._records]
        labelled = {record.index for record in self._records}
        peers = [_whole(index) for index in self._indexes if index not in labelled]
        fields = {}
        for name in self._names:
            if (
                field := learn_field(name, self._cases(name, scopes), peers, self._data, self._limit)
            ) is None:
                raise NoSelectorError(name)
            fields[name] = field
        return RuleDraft(self._kept_apart(fields, scopes, peers))

    def many_records(self) -> RuleDraft:
        drafts: list[RuleDraft] = []
        failures: list[NoSelectorError] = []
        for elements, doubt in record_elements(self._records):
            if (drafts or self._is_guess or len(failures) >= _FAILURES) and doubt > _DOUBT_WORTH_TRYING:
                break
            # A guess that needs a far dearer field than the best draft has cannot win.
            dearest = min((max(field.cost for field in each.fields) for each in drafts), default=math.inf)
            try:
                drafts.append(self._around(elements, min(self._limit, dearest + _WEAK + 1)))
            except NoSelectorError as failure:
                failures.append(failure)
        if not drafts:
            raise failures[0] if failures else NoSelectorError(None)
        return min(drafts, key=lambda each: each.cost)

    def _around(self, elements: Sequence[Element], limit: float) -> RuleDraft:
        """The rule in which these elements are the example records."""
        examples = [FieldScope(r.index, element) for r, element in zip(self._records, elements, strict=True)]
        resemblance = Resemblance(examples, self._indexes)
        scopes, peers = resemblance.scopes()
        if self._is_guess and not peers:
            raise NoSelectorError(None)
        fields, outside = {}, []
        for name in self._names:
            field = learn_field(name, self._cases(name, scopes), peers, self._data, limit)
            node = field.node(examples[0]) if field else None
            is_own = node is not None and holds(elements[0], node)
            shared = None if is_own or self._is_guess else self._of_the_page(name)
            place = shared.node(_whole(examples[0].index)) if shared else None
            if place is not None and any(map(resemblance.is_in_place, elements_up(place))):
                # It is the value of one record, and only by chance that of the examples.
                shared = None
            if shared and (field is None or _is_apart(shared, field, examples[0])):
                outside.append(shared)
            elif field:
                fields[name] = field
            else:
                raise NoSelectorError(name)
        own = self._kept_apart(fields, scopes, peers)
        learned = learn_records(resemblance, own) if own else None
        if learned is None:
            raise NoSelectorError(None)
        return RuleDraft(own, learned, tuple(outside))

    def _cases(self, name: str, scopes: Sequence[FieldScope]) -> list[FieldExample]:
        pairs = zip(scopes, self._records, strict=True)
        return [FieldExample(scope, record.values[name]) for scope, record in pairs if name in record.values]

    def _kept_apart(
        self, fields: dict[str, LearnedField], scopes: Sequence[FieldScope], peers: Sequence[FieldScope]
    ) -> tuple[LearnedField, ...]:
        """Two fields that happen to be equal in the examples are two things, if there are two places."""
        cases = {name: self._cases(name, scopes) for name in fields}
        for one, other in itertools.combinations(fields, 2):
            scope = next(case.scope for case in cases[one] if case.value)
            if cases[one] != cases[other] or fields[one].node(scope) != fields[other].node(scope):
                continue
            moves = []
            for name, rival in ((other, fields[one]), (one, fields[other])):
                apart = [case._replace(rival=rival.node(case.scope)) for case in cases[name]]
                if moved := learn_field(name, apart, peers, self._data, fields[name].cost + _FAR_FETCHED):
                    moves.append((moved.cost - fields[name].cost, name, moved))
            if moves:
                _, name, moved = min(moves, key=lambda move: move[0])
                fields[name] = moved
        return tuple(fields.values())

    def _of_the_page(self, name: str) -> LearnedField | None:
        """The field outside the records, if it has one value for each page and one place for it."""
        if name not in self._page_fields:
            cases = list(dict.fromkeys(self._cases(name, [_whole(r.index) for r in self._records])))
            is_constant = len(cases) == len({case.scope for case in cases})
            field = learn_field(name, cases, [], self._data, _FAR_FETCHED) if is_constant else None
            self._page_fields[name] = field if field and not field.is_one_of_many else None
        return self._page_fields[name]


def _is_apart(of_the_page: LearnedField, of_the_record: LearnedField, example: FieldScope) -> bool:
    """Whether both read one element, which has nothing to do with the record."""
    node = of_the_page.node(_whole(example.index))
    own = of_the_record.node(example)
    if node is None or own is None or fork(node, example.context) is None:
        return False
    return fork(node, own) is None or of_the_record.cost > of_the_page.cost + _FAR_FETCHED


def _whole(index: PageIndex) -> FieldScope:
    return FieldScope(index, index.page.document)
