"""A new selector for one field: learned from some of the matched records, and checked on the rest."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.extract.selector import Json, SelectorError
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.learn.examples.field_model import FieldExample
from wndl_scrapy.learn.examples.fields import learn_field
from wndl_scrapy.learn.selectors.paths import inside
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.learn.verify import quoted, squash
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.evidence import FieldEvidence, SelectorReadings
from wndl_scrapy.upkeep.repair.locate_values import MatchedValue
from wndl_scrapy.upkeep.repair.model import (
    Refusal,
    RepairedPart,
    WrittenSelector,
    comparable,
    folded,
    search_text,
)
from wndl_scrapy.upkeep.repair.page_view import PageRegion, ValuePlace
from wndl_scrapy.upkeep.repair.validate import SelectorValidator
from wndl_scrapy.upkeep.snapshot.values import SavedLink
from wndl_scrapy.web.dom import Element, Node, Text

_MOST_EXAMPLES = 4
_MOST_EXAMPLES_WITHOUT_A_VALUE = 2
_MOST_UNLABELLED_RECORDS = 12
# Each round adds a record that the last round's best selector read wrongly to the examples.
_ROUNDS = 3
_MOST_PLAIN_PATHS = 40
_ADDRESS_ATTRIBUTE = re.compile(r"::attr\((?:href|src)\)|/@(?:href|src)")


class Relearned(NamedTuple):
    repair: RepairedPart
    # The field with its new selector.
    field: Field


def relearn(
    evidence: FieldEvidence, rivals: Sequence[Field] = (), already_used: frozenset[int] = frozenset()
) -> Relearned | Refusal:
    """The new selector must not read what the `rivals`, which are other fields, do.

    `already_used` has the `id` of the values of each record that `<Records>` was learned from.
    """
    shown = [match for match in evidence.matches if match.text]
    if not shown:
        return Refusal(evidence.name, _why_absent(evidence))
    shown = [match for match in shown if match.is_plainly_there] or shown
    return _FieldSearch(evidence, shown, rivals, already_used).result()


class _FieldSearch:
    def __init__(
        self,
        evidence: FieldEvidence,
        shown: Sequence[MatchedValue],
        rivals: Sequence[Field],
        already_used: frozenset[int],
    ) -> None:
        """`shown` are the matches that still show the old value, and so can be examples."""
        self._evidence, self._shown, self._rivals, self._already_used = evidence, shown, rivals, already_used
        # So many records are never learned from, and so can check a selector.
        self._held_out = max(1, len(shown) // 3)
        # The best selector of each round that failed.
        self._failures: list[SelectorValidator] = []

    def result(self) -> Relearned | Refusal:
        for examples in self._example_sets():
            for _ in range(_ROUNDS):
                outcome = self._best_selector(examples)
                if isinstance(outcome, Relearned):
                    return outcome
                if outcome is None:
                    break
                self._failures.append(outcome)
                if not self._add_counterexample(outcome, examples):
                    break
        return Refusal(self._evidence.name, self._why_failed())

    def _example_sets(self) -> Iterator[list[MatchedValue]]:
        """The second set leaves out the first record, which is often unlike the rest."""
        shown, unfilled = self._shown, self._evidence.unfilled
        count = max(1, min(_MOST_EXAMPLES, len(shown) - self._held_out))
        without_a_value = unfilled[: min(_MOST_EXAMPLES_WITHOUT_A_VALUE, len(unfilled) // 2)]
        for chosen in dict.fromkeys([_some(shown, count), _some(shown[1:] or shown, count)]):
            yield [*chosen, *without_a_value]

    def _best_selector(self, examples: Sequence[MatchedValue]) -> Relearned | SelectorValidator | None:
        """The first candidate that is proved; or else the one that gives most old values, if there is any."""
        rejected = []
        for choice, field in _candidates(self._evidence, examples, self._rivals):
            validator = SelectorValidator(self._evidence, field)
            if validator.fault is None and not self._reads_a_rival(validator.readings):
                learned_from = self._already_used | {id(match.record.values) for match in examples}
                return Relearned(_described(choice, validator.readings, learned_from), field)
            rejected.append(validator)
        return max(rejected, key=_agreements, default=None)

    def _reads_a_rival(self, readings: SelectorReadings) -> bool:
        return any(read_the_same(readings.field, rival, readings.by_region) for rival in self._rivals)

    def _add_counterexample(self, validator: SelectorValidator, examples: list[MatchedValue]) -> bool:
        """Whether there was one to add."""
        unused = [match for match in validator.counterexamples if match not in examples]
        usable = [match for match in unused if match.text or not match.old_text]
        if not usable or len(set(self._shown) - {*examples, usable[0]}) < self._held_out:
            return False
        # Candidates are made from the first example, so that one must have a value.
        examples.insert(0 if usable[0].text else len(examples), usable[0])
        return True

    def _why_failed(self) -> str:
        if not self._failures:
            return f"its values are there, such as {quoted(self._shown[0].text)}, but no selector fits them"
        return max(self._failures, key=_agreements).fault or "its values stand only where another field's do"


def _agreements(validator: SelectorValidator) -> int:
    return len(validator.readings.agreeing)


def _some(matches: Sequence[MatchedValue], count: int) -> tuple[MatchedValue, ...]:
    return tuple(spread(matches, count) if count > 1 else matches[:1])


def _why_absent(evidence: FieldEvidence) -> str:
    filled = evidence.filled
    if not filled:
        return "the evidence is thin: no record that had it in the snapshot is on today's pages"
    verb = "shows" if len(filled) == 1 else "show"
    what = f"{counted(len(filled), 'record')} found again no longer {verb} it"
    if any(map(_is_shown_as_something_else, filled)):
        what += ", except under another name or as a former value"
    return f"it has gone, or all its values have changed: {what} (it was {quoted(filled[0].old_text)})"


def _is_shown_as_something_else(match: MatchedValue) -> bool:
    return any(match.is_labelled_otherwise(place.node) for place in match.region.places(match.old_text or ""))


def _described(
    choice: WrittenSelector, readings: SelectorReadings, learned_from: frozenset[int]
) -> RepairedPart:
    agreeing = readings.agreeing
    checked = sum(id(match.record.values) not in learned_from for match in agreeing)
    proof = f"gives the old value in {counted(len(agreeing), 'record')}"
    proof += f", {checked:,} of them not learned from" if checked else ", with no other to check it on"
    if others := readings.filled_count - len(agreeing):
        proof += f", and a value like it in {others:,} more"
    is_relinked = any(match.is_relinked and isinstance(match.old, SavedLink) for match in agreeing)
    return RepairedPart(readings.evidence.name, choice, proof, leads_elsewhere=is_relinked)


def read_the_same(field: Field, rival: Field, regions: Iterable[PageRegion]) -> bool:
    """Whether two fields read one value from one node in some record."""
    for region in regions:
        node = region.node(field)
        if node is None or node != region.node(rival):
            continue
        one, other = region.read(field), region.read(rival)
        if (
            one is not None
            and type(one) is type(other)
            and folded(comparable(one)) == folded(comparable(other))
        ):
            return True
    return False


def with_choice(field: Field, choice: WrittenSelector, in_record: bool) -> Field | None:
    """The field with another selector. None if a script could not hold that selector."""
    with suppress(SelectorError):
        regex = re.compile(choice.regex) if choice.regex else None
        return replace(field, selector=choice.selector(in_record), regex=regex)
    return None


def to_the_element(choice: WrittenSelector) -> WrittenSelector:
    """A selector of a link's address, changed to select the link itself. That gives its text too."""
    return choice._replace(source=_ADDRESS_ATTRIBUTE.sub("", choice.source) or ".")


def _candidates(
    evidence: FieldEvidence, examples: Sequence[MatchedValue], rivals: Sequence[Field]
) -> Iterator[tuple[WrittenSelector, Field]]:
    """The selectors that fit all the examples, best first."""
    first = examples[0]
    tried = set()
    for found in _json_paths(first) if first.region.is_json else _html_selectors(evidence, examples, rivals):
        for choice in _variants(found, evidence, first):
            if choice in tried:
                continue
            tried.add(choice)
            field = with_choice(evidence.field, choice, first.region.is_record)
            if field and all(_fits(match, field) for match in examples):
                yield choice, field


def _variants(
    found: WrittenSelector, evidence: FieldEvidence, example: MatchedValue
) -> Iterator[WrittenSelector]:
    """The field keeps its own Regex if it can, and a link keeps its text."""
    if regex := evidence.field.regex:
        yield found._replace(regex=regex.pattern)
    elif example.is_link_with_text and found not in evidence.renamed:
        yield to_the_element(found)
    yield found


def _fits(match: MatchedValue, field: Field) -> bool:
    got = match.region.read(field)
    if not match.old_text:
        return comparable(got) is None
    return match.agrees(got) and not match.is_labelled_otherwise(match.region.node(field))


def _json_paths(example: MatchedValue) -> Iterator[WrittenSelector]:
    paths = {place.node.path for place in example.places if isinstance(place.node, Json)}
    for leaf in example.region.leaves:
        contains_it = isinstance(leaf.value, str) and (example.text or "") in leaf.value
        if contains_it or leaf.value == comparable(example.old):
            paths.add(leaf.path)
    for path in sorted(paths, key=lambda path: (path.count("["), len(path), path)):
        yield WrittenSelector("JSON", path)


def _html_selectors(
    evidence: FieldEvidence, examples: Sequence[MatchedValue], rivals: Sequence[Field]
) -> Iterator[WrittenSelector]:
    yield from evidence.renamed
    if not evidence.field.declared.is_many and (learned := _learned_selector(evidence, examples, rivals)):
        yield learned
    first = examples[0]
    paths: list[tuple[float, WrittenSelector]] = []
    for place in first.places[:_MOST_EXAMPLES]:
        paths += _plain_paths(place, first.region, evidence.name)
    paths.sort(key=lambda pair: pair[0])
    yield from (choice for _, choice in paths[:_MOST_PLAIN_PATHS])


def _learned_selector(
    evidence: FieldEvidence, examples: Sequence[MatchedValue], rivals: Sequence[Field]
) -> WrittenSelector | None:
    unlabelled = list(evidence.unmatched)
    # The learner does not see the records that are kept for the check, unless there are too few others.
    if len(unlabelled) < weights.ENOUGH:
        unlabelled += (match.region for match in evidence.matches if match not in examples)
    peers = [region.scope for region in spread(unlabelled, _MOST_UNLABELLED_RECORDS) if not region.is_json]
    labelled, texts = [], set[str]()
    for match in examples:
        labelled.append(FieldExample(match.region.scope, match.text, _node_of_a_rival(match, rivals)))
        texts.update(squash(search_text(value)) for value in match.record.values.values())
    with _hiding_false_places(examples):
        learned = learn_field(evidence.name, labelled, peers, frozenset(texts), weights.HIGHEST_SELECTOR_COST)
    return WrittenSelector.of(learned.text.attributes) if learned else None


def _plain_paths(place: ValuePlace, region: PageRegion, name: str) -> Iterator[tuple[float, WrittenSelector]]:
    """The selectors that reach a place without counting, each with its cost."""
    occurrence, context = place.occurrence, region.context
    assert occurrence and isinstance(context, Node)
    element = place.node.parent if isinstance(place.node, Text) else place.node
    if not isinstance(element, Element) or context not in [element, *element.ancestors]:
        return
    penalty = region.view.index.doubt(occurrence)
    for path in inside(element, context, words_of(name)):
        if not path.is_positional and (path.is_named or region.is_record):
            whole_path = path.to_attribute(occurrence.attribute) if occurrence.attribute else path
            yield path.cost + penalty, WrittenSelector.of(whole_path.query(region.is_record).attributes)


def _node_of_a_rival(match: MatchedValue, rivals: Sequence[Field]) -> Node | None:
    """The node of another field that has an equal value."""
    for rival in rivals:
        if match.text and match.region.read(rival) == match.text:
            node = match.region.node(rival)
            if isinstance(node, Node):
                return node
    return None


@contextmanager
def _hiding_false_places(examples: Sequence[MatchedValue]) -> Iterator[None]:
    # All are found before any is hidden, since finding them uses the index.
    false_places = {match: match.false_places for match in examples}
    for match, places in false_places.items():
        match.region.view.index.hidden.update(place.occurrence for place in places if place.occurrence)
    try:
        yield
    finally:
        for match in examples:
            match.region.view.index.hidden.clear()
