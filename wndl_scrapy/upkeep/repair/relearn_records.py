"""Candidates for a new `<Records>` selector, learned from the old records that today's pages still show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from wndl_scrapy.errors import LearnError
from wndl_scrapy.extract.selector import Selector, SelectorError
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.learn.examples.learner import learn_selectors
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.selectors.page_index import elements_up
from wndl_scrapy.learn.selectors.paths import inside
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.match_records import OldList, OldRecord
from wndl_scrapy.upkeep.repair.model import WrittenSelector
from wndl_scrapy.upkeep.repair.page_view import PageRegion, PageView
from wndl_scrapy.upkeep.repair.records import NewList
from wndl_scrapy.upkeep.repair.relearn_field import with_choice
from wndl_scrapy.web.dom import Element

_FEWEST_EXAMPLES = 2
_MOST_EXAMPLES = 4
# The examples come from so many pages. The learner sees so many in all, the others without labels.
_LABELLED_PAGES = 2
_PAGES = 3
# The learner is run so many times on one set of examples, which gains so many missed records each time.
_ROUNDS = 3
_ADDED_EXAMPLES = 2
_KEYS_TRIED_ALONE = 2
# How many levels above its key a record's element may be.
_LEVELS = 8


class LocatedRecord(NamedTuple):
    """An old record on one of today's pages, with those of its values that stand there."""

    view: PageView
    values: dict[str, str]

    def only(self, names: Sequence[str]) -> LocatedRecord:
        return LocatedRecord(self.view, {name: self.values[name] for name in names if name in self.values})


ExampleSet: TypeAlias = dict[OldRecord, LocatedRecord]


def candidate_lists(old: OldList, records: Selector, fields: Sequence[Field]) -> Iterator[NewList]:
    """Other ways than `records` to cut today's pages into records, the likeliest first."""
    if any(view.page.is_json for view in old.views.new):
        yield from _json_lists(old, fields)
        return
    if renamed := _renamed_list(old, records, fields):
        yield renamed
    tried: set[WrittenSelector | None] = set()
    for examples in example_sets(old):
        for learned in _learned_lists(old, examples, fields):
            if learned.choice not in tried:
                tried.add(learned.choice)
                yield learned
        for choice in _plain_selectors(old, examples):
            if choice not in tried:
                tried.add(choice)
                yield NewList(old, choice.selector(in_record=False), fields, choice, list(examples))
                break


def example_sets(old: OldList, names: Sequence[str] = ()) -> Iterator[ExampleSet]:
    """Records to learn from. A value may have changed, so the later sets have other records and fewer fields.

    With `names`, every set has just those fields.
    """
    located = _located(old, list(old.occurrences))
    count = max(_FEWEST_EXAMPLES, min(_MOST_EXAMPLES, len(located) // 2))
    for wanted in [tuple(names)] if names else _field_sets(old, located):
        complete = _complete_records(located, wanted)
        # The second choice leaves out the first record, which is often unlike the rest.
        choices = tuple(spread(complete, count)), tuple(spread(complete[1:], count))
        for chosen in dict.fromkeys(filter(None, choices)):
            yield {record: located[record].only(wanted) for record in chosen}


def as_examples(old: OldList, examples: ExampleSet) -> list[Example]:
    by_page: dict[PageView, list[dict[str, str]]] = {}
    for view, values in examples.values():
        by_page.setdefault(view, []).append(values)
    for view in old.views.new:
        if len(by_page) < _PAGES:
            by_page.setdefault(view, [])
    return [Example(view.page.url, view.page, tuple(records)) for view, records in by_page.items()]


def _located(old: OldList, records: Sequence[OldRecord]) -> ExampleSet:
    located = {}
    for record in records:
        view, values = old.locate(record)
        if view:
            located[record] = LocatedRecord(view, values)
    return located


def _field_sets(old: OldList, located: ExampleSet) -> list[tuple[str, ...]]:
    """The fields that most records still show; then only the keys among them; then the best keys alone."""
    counts = Counter[str]()
    for _, values in located.values():
        counts.update(values.keys())
    usual = tuple(name for name in old.names if counts[name] > weights.USUAL_FIELD_SHARE * len(located))
    keys = Counter[str]()
    for record in located:
        keys.update(name for name, _ in record.keys if name in usual)
    single_keys = [(name,) for name, _ in keys.most_common(_KEYS_TRIED_ALONE)]
    return list(dict.fromkeys(filter(None, [usual, tuple(keys), *single_keys])))


def _complete_records(located: ExampleSet, names: Sequence[str]) -> list[OldRecord]:
    """The records that show all these fields, on the pages that have most such records."""
    complete = [record for record in located if located[record].values.keys() >= set(names)]
    by_page = Counter(located[record].view for record in complete)
    best_pages = dict(by_page.most_common(_LABELLED_PAGES))
    return [record for record in complete if located[record].view in best_pages]


def _renamed_list(old: OldList, records: Selector, fields: Sequence[Field]) -> NewList | None:
    """The script's own selectors, with the class names and ids that today's pages use."""
    renamed_fields = list(filter(None, (_renamed_field(old, field) for field in fields)))
    for choice in old.views.renaming.of(records):
        with suppress(SelectorError):
            candidate = NewList(
                old, choice.selector(in_record=False), renamed_fields, choice, is_renamed=True
            )
            if candidate.still_fits:
                return candidate
    return None


def _renamed_field(old: OldList, field: Field) -> Field | None:
    choice = next(old.views.renaming.of(field.selector), None)
    if choice is None:
        return field
    regex = field.regex.pattern if field.regex else None
    return with_choice(field, choice._replace(regex=regex), in_record=True)


def _learned_lists(old: OldList, examples: ExampleSet, fields: Sequence[Field]) -> Iterator[NewList]:
    """After each, the records that it missed are added to `examples`. They may be of a second template."""
    by_name = {field.declared.name: field for field in fields}
    names = list(next(iter(examples.values())).values)
    for _ in range(_ROUNDS):
        try:
            draft = learn_selectors(as_examples(old, examples), many=True)
        except LearnError:
            return
        assert draft.records
        choice = WrittenSelector.of(draft.records.query.attributes)
        learned_fields = []
        for learned in draft.fields:
            spec = learned.text
            if field := with_choice(by_name[spec.name], WrittenSelector.of(spec.attributes), in_record=True):
                learned_fields.append(field)
        candidate = NewList(old, choice.selector(in_record=False), learned_fields, choice, list(examples))
        yield candidate
        if not _add_missed(candidate, examples, names):
            return


def _add_missed(candidate: NewList, examples: ExampleSet, names: Sequence[str]) -> bool:
    """Whether there were any to add."""
    missed = [record for record in candidate.missed[:_ADDED_EXAMPLES] if record not in examples]
    for record, located in _located(candidate.old, missed).items():
        examples[record] = located.only(names)
    return bool(missed)


def _plain_selectors(old: OldList, examples: ExampleSet) -> Iterator[WrittenSelector]:
    """Selectors made of the names of the smallest elements that hold each example's values."""
    holders = list(filter(None, (_smallest_holder(old, *example) for example in examples.items())))
    if len(set(holders)) < len(examples):
        return
    document = next(iter(examples.values())).view.page.document
    for path in sorted(inside(holders[0], document, frozenset()), key=lambda path: path.cost):
        is_plain = path.is_named and not path.is_positional
        if path.css and is_plain and all(element.matches(path.css) for element in holders):
            yield WrittenSelector("CSS", path.css)


def _smallest_holder(old: OldList, record: OldRecord, located: LocatedRecord) -> Element | None:
    holders = []
    for view, key in old.occurrences[record]:
        if view is not located.view:
            continue
        for element in elements_up(key.node)[:_LEVELS]:
            region = PageRegion(view, element)
            if all(region.places(text, looks_beside=False) for text in located.values.values()):
                holders.append(element)
    return min(holders, key=lambda element: len(element.text), default=None)


def _json_lists(old: OldList, fields: Sequence[Field]) -> list[NewList]:
    paths: set[str] = set()
    for view in old.views.new:
        paths.update(
            leaf.path for leaf in view.whole.leaves if isinstance(leaf.value, list) and "[" not in leaf.path
        )
    choices = [WrittenSelector("JSON", path) for path in sorted(paths)]
    candidates = [NewList(old, choice.selector(in_record=False), fields, choice) for choice in choices]
    # A list of best sellers may hold some of the records too, so only the fullest list counts.
    return sorted(candidates, key=lambda candidate: -len(candidate.matches))[:1]
