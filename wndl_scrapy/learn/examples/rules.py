"""Whole rules: for a page that is one record, and for a page that lists many."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wndl_scrapy.language.write import FieldSpec, write_rule
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.examples.alignment import LabelledRecord, record_elements
from wndl_scrapy.learn.examples.field_model import FieldExample, FieldScope, LearnedField
from wndl_scrapy.learn.examples.fields import learn_field
from wndl_scrapy.learn.examples.record_similarity import ExampleSimilarity
from wndl_scrapy.learn.examples.records import LearnedRecords, learn_records
from wndl_scrapy.learn.selectors.page_index import PageIndex, elements_up, fork, holds
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.dom import Element

_MOST_FAILED_GUESSES = 3


@dataclass(frozen=True, slots=True)
class RuleDraft:
    fields: tuple[LearnedField, ...]
    records: LearnedRecords | None = None
    # The fields that are read once for the page.
    outside: tuple[LearnedField, ...] = ()
    # The names of those that a whole run may lack.
    optional: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        fields, outside = map(self._spec, self.fields), map(self._spec, self.outside)
        return write_rule(fields, self.records.query if self.records else None, outside)

    def _spec(self, field: LearnedField) -> FieldSpec:
        return replace(field.text, is_optional=field.text.name in self.optional)

    @property
    def cost(self) -> float:
        fields = self.fields + self.outside
        cost = sum(field.cost for field in fields) / math.sqrt(len(fields))
        if self.records:
            discount = weights.PER_LOG_RECORDS_DISCOUNT * math.log(max(1.0, self.records.found))
            cost += self.records.cost - discount
        return cost

    @property
    def highest_field_cost(self) -> float:
        return max(field.cost for field in self.fields)

    @property
    def is_fragile(self) -> bool:
        """Whether the markup does little to separate the records or their fields."""
        if self.highest_field_cost > weights.IMPLAUSIBLE_FIELD:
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
    if many is not None:
        return drafter.many_records() if many else drafter.one_record()
    try:
        single = drafter.one_record()
    except NoSelectorError:
        # The second record of one page and the fifth of another have no selector but a list's.
        if listing := _plain_list(names, records, indexes):
            return listing
        raise
    listing = _plain_list(names, records, indexes) if _suggests_a_list(single, len(records)) else None
    return listing if listing and listing.cost < single.cost else single


def _suggests_a_list(single: RuleDraft, example_count: int) -> bool:
    """Whether a rule for one record has so many weak fields that the page may well be a list."""
    weak = sum(field.is_one_of_many or field.cost > weights.WEAK_FIELD for field in single.fields)
    if example_count == 1:
        return 2 * weak >= len(single.fields)
    # Someone who labels one record on each of several pages most likely has pages of one record.
    return weak == len(single.fields) > 1


def fits_plainly(
    names: Sequence[str], records: Sequence[LabelledRecord], indexes: Sequence[PageIndex], many: bool
) -> bool:
    """Whether the records have a rule with nothing implausible in it, which is quick to find out."""
    drafter = _Drafter(names, records, indexes, is_tentative=True)
    try:
        (drafter.many_records if many else drafter.one_record)()
    except NoSelectorError:
        return False
    return True


def _plain_list(
    names: Sequence[str], records: Sequence[LabelledRecord], indexes: Sequence[PageIndex]
) -> RuleDraft | None:
    """The rule for a list, if the page is plainly one."""
    if not all(record.is_shown for record in records):
        return None
    try:
        listing = _Drafter(names, records, indexes, is_tentative=True).many_records()
    except NoSelectorError:
        return None
    if len({field.text.attributes for field in listing.fields}) < len(names):
        return None
    fewest = weights.RECORDS_PER_EXAMPLE_IN_LIST * len(records)
    return listing if listing.records and listing.records.found > fewest else None


class _Drafter:
    """A tentative drafter accepts only plausible rules, and so gives up sooner."""

    def __init__(
        self,
        names: Sequence[str],
        records: Sequence[LabelledRecord],
        indexes: Sequence[PageIndex],
        is_tentative: bool = False,
    ) -> None:
        self._names, self._records, self._indexes = names, records, indexes
        self._is_tentative = is_tentative
        self._limit = weights.IMPLAUSIBLE_FIELD if is_tentative else math.inf
        values = itertools.chain.from_iterable(record.values.values() for record in records)
        self._all_values = frozenset(squash(value) for value in values if value)
        self._page_scopes = [_whole_page(record.index) for record in records]
        self._page_fields: dict[str, LearnedField | None] = {}

    def one_record(self) -> RuleDraft:
        labelled = {record.index for record in self._records}
        peers = [_whole_page(index) for index in self._indexes if index not in labelled]
        fields = {}
        for name in self._names:
            examples = self._examples(name, self._page_scopes)
            field = learn_field(name, examples, peers, self._all_values, self._limit)
            if field is None:
                raise NoSelectorError(name)
            fields[name] = field
        return RuleDraft(self._kept_apart(fields, self._page_scopes, peers))

    def many_records(self) -> RuleDraft:
        drafts: list[RuleDraft] = []
        failures: list[NoSelectorError] = []
        limit = self._limit
        for elements, doubt in record_elements(self._records):
            may_stop = drafts or self._is_tentative or len(failures) >= _MOST_FAILED_GUESSES
            if may_stop and doubt > weights.DOUBTFUL_GUESS:
                break
            try:
                drafts.append(self._with_records(elements, limit))
            except NoSelectorError as failure:
                failures.append(failure)
            else:
                limit = min(limit, drafts[-1].highest_field_cost + weights.FIELD_COST_MARGIN)
        if not drafts:
            raise failures[0] if failures else NoSelectorError(None)
        return min(drafts, key=lambda each: each.cost)

    def _with_records(self, elements: Sequence[Element], limit: float) -> RuleDraft:
        """The rule in which these elements are the example records."""
        examples = [FieldScope(r.index, element) for r, element in zip(self._records, elements, strict=True)]
        similarity = ExampleSimilarity(examples, self._indexes)
        scopes, peers = similarity.scopes()
        if self._is_tentative and not peers:
            raise NoSelectorError(None)
        fields, outside = {}, []
        for name in self._names:
            field = learn_field(name, self._examples(name, scopes), peers, self._all_values, limit)
            if page_field := self._better_outside(name, field, similarity):
                outside.append(page_field)
            elif field:
                fields[name] = field
            else:
                raise NoSelectorError(name)
        own = self._kept_apart(fields, scopes, peers)
        records = learn_records(similarity, own) if own else None
        if records is None:
            raise NoSelectorError(None)
        return RuleDraft(own, records, tuple(outside))

    def _better_outside(
        self, name: str, record_field: LearnedField | None, similarity: ExampleSimilarity
    ) -> LearnedField | None:
        """The field as one of the whole page, if that is better than reading it from each record."""
        example = similarity.examples[0]
        if self._is_tentative or (record_field and _reads_inside(record_field, example)):
            return None
        page_field = self._page_field(name)
        if page_field is None:
            return None
        node = page_field.node(_whole_page(example.index))
        if node is not None and any(map(similarity.is_in_place, elements_up(node))):
            # It is the value of one record, and only by chance that of the examples.
            return None
        return (
            page_field if record_field is None or _is_unrelated(page_field, record_field, example) else None
        )

    def _page_field(self, name: str) -> LearnedField | None:
        """The field outside the records, if it has one value for each page and one place for it."""
        if name not in self._page_fields:
            examples = list(dict.fromkeys(self._examples(name, self._page_scopes)))
            field = None
            if len(examples) == len({example.scope for example in examples}):
                field = learn_field(name, examples, [], self._all_values, weights.IMPLAUSIBLE_FIELD)
            self._page_fields[name] = field if field and not field.is_one_of_many else None
        return self._page_fields[name]

    def _examples(self, name: str, scopes: Sequence[FieldScope]) -> list[FieldExample]:
        pairs = zip(scopes, self._records, strict=True)
        return [FieldExample(scope, record.values[name]) for scope, record in pairs if name in record.values]

    def _kept_apart(
        self, fields: dict[str, LearnedField], scopes: Sequence[FieldScope], peers: Sequence[FieldScope]
    ) -> tuple[LearnedField, ...]:
        """Two fields that happen to be equal in the examples are two things, if there are two places."""
        examples = {name: self._examples(name, scopes) for name in fields}
        for one, other in itertools.combinations(fields, 2):
            scope = next(example.scope for example in examples[one] if example.value)
            if examples[one] != examples[other] or fields[one].node(scope) != fields[other].node(scope):
                continue
            if moved := self._one_moved(fields[one], fields[other], examples[one], peers):
                fields[moved.text.name] = moved
        return tuple(fields.values())

    def _one_moved(
        self,
        one: LearnedField,
        other: LearnedField,
        examples: list[FieldExample],
        peers: Sequence[FieldScope],
    ) -> LearnedField | None:
        """Of two fields that read the same node, the one that is cheaper to read elsewhere, learned again."""
        best, least_increase = None, math.inf
        for moving, staying in ((other, one), (one, other)):
            apart = [example._replace(excluded=staying.node(example.scope)) for example in examples]
            limit = moving.cost + weights.IMPLAUSIBLE_FIELD
            moved = learn_field(moving.text.name, apart, peers, self._all_values, limit)
            if moved and moved.cost - moving.cost < least_increase:
                best, least_increase = moved, moved.cost - moving.cost
        return best


def _reads_inside(field: LearnedField, record: FieldScope) -> bool:
    node = field.node(record)
    return node is not None and holds(record.context, node)


def _is_unrelated(page_field: LearnedField, record_field: LearnedField, record: FieldScope) -> bool:
    """Whether the value lies apart from the record, and the record's field only reaches out for it."""
    page_node = page_field.node(_whole_page(record.index))
    record_node = record_field.node(record)
    if page_node is None or record_node is None or fork(page_node, record.context) is None:
        return False
    is_same_place = fork(page_node, record_node) is None
    return is_same_place or record_field.cost > page_field.cost + weights.IMPLAUSIBLE_FIELD


def _whole_page(index: PageIndex) -> FieldScope:
    return FieldScope(index, index.page.document)
