"""A new selector for one field: learned from some of the records found again, and tried on the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.extract.selector import Json, SelectorError
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.examples import fields
from wndl_scrapy.learn.rule_text import is_writable
from wndl_scrapy.learn.selectors.paths import inside
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.learn.verify import quoted, squash
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.repair.locate_values import Clue
from wndl_scrapy.upkeep.repair.model import (
    Refusal,
    RepairedPart,
    WrittenSelector,
    folded,
    sought,
    text_sought,
)
from wndl_scrapy.upkeep.repair.page_view import Frame
from wndl_scrapy.upkeep.repair.validate import ENOUGH, FieldEvidence, SelectorValidator
from wndl_scrapy.upkeep.snapshot.values import Way
from wndl_scrapy.web.dom import Element, Node, Text

_EXAMPLES = 4
_PEERS = 12
_ROUNDS = 3
_PLAIN_PATHS = 40
# A selector that costs more fits the examples and little else.
_FAR_FETCHED = 14.0
TO_THE_ADDRESS = re.compile(r"::attr\((?:href|src)\)|/@(?:href|src)")


class Relearned(NamedTuple):
    mend: RepairedPart
    field: Field


def relearn(
    case: FieldEvidence, rivals: Sequence[Field] = (), seen: frozenset[int] = frozenset()
) -> Relearned | Refusal:
    """It must not read what `rivals` do. `seen` has the ids of the entries that `<Records>` was learned from."""
    there = [clue for clue in case.clues if clue.text]
    if not there:
        return Refusal(case.name, _absence(case))
    there = [clue for clue in there if clue.is_plainly_there] or there
    lacking = [clue for clue in case.clues if not clue.old_text]
    most = max(1, min(_EXAMPLES, len(there) - max(1, len(there) // 3)))
    faults = []
    for first in dict.fromkeys(tuple(_spread(there[start:], most)) for start in (0, min(1, len(there) - 1))):
        examples = [*first, *lacking[: min(2, len(lacking) // 2)]]
        for _ in range(_ROUNDS):
            trials = []
            for choice, field in _candidates(case, examples, rivals):
                trial = SelectorValidator(case, field)
                if trial.fault is None and not any(
                    collide(field, rival, list(trial.readings)) for rival in rivals
                ):
                    return Relearned(
                        _mend(case, choice, trial, {id(c.witness.entry) for c in examples} | seen), field
                    )
                trials.append(trial)
            if not trials:
                break
            best = max(trials, key=lambda trial: len(trial.agreeing))
            faults.append(
                (len(best.agreeing), best.fault or "its values stand only where another field's do")
            )
            more = [
                clue
                for clue in best.counterexamples
                if clue not in examples and (clue.text or not clue.old_text)
            ]
            # Some records must stay that it has not learned from.
            if not more or len(set(there) - {*examples, more[0]}) < max(1, len(there) // 3):
                break
            examples.insert(0 if more[0].text else len(examples), more[0])
    fault = max(faults, key=lambda pair: pair[0], default=(0, None))[1]
    return Refusal(
        case.name,
        fault or f"its values are there, such as {quoted(there[0].text)}, but no selector fits them",
    )


def _spread(clues: Sequence[Clue], count: int) -> list[Clue]:
    return spread(clues, count) if count > 1 else list(clues[:1])


def _absence(case: FieldEvidence) -> str:
    had = [clue for clue in case.clues if clue.old_text]
    if not had:
        return "the evidence is thin: no record that had it in the snapshot is on today's pages"
    what = f"{counted(len(had), 'record')} found again no longer show{'s' * (len(had) == 1)} it"
    if any(clue.is_misnamed(place.node) for clue in had for place in clue.frame.places(clue.old_text or "")):
        what += ", except under another name or as a former value"
    return f"it has gone, or all its values have changed: {what} (it was {quoted(had[0].old_text)})"


def _mend(
    case: FieldEvidence, choice: WrittenSelector, trial: SelectorValidator, learned_from: set[int]
) -> RepairedPart:
    checked = sum(id(clue.witness.entry) not in learned_from for clue in trial.agreeing)
    parts = [f"gives the old value in {counted(len(trial.agreeing), 'record')}"]
    parts[0] += f", {checked:,} of them not learned from" if checked else ", with no other to check it on"
    rest = sum(sought(got) is not None for got in trial.readings.values()) - len(trial.agreeing)
    parts += [f"and a value like it in {rest:,} more"] if rest else []
    is_relinked = any(clue.is_relinked and isinstance(clue.old, Way) for clue in trial.agreeing)
    return RepairedPart(case.name, choice, ", ".join(parts), is_relinked)


def collide(field: Field, rival: Field, frames: Sequence[Frame]) -> bool:
    """Whether two fields are one value in some record."""
    for frame in frames:
        node = frame.node(field)
        if node is not None and node == frame.node(rival):
            one, other = frame.read(field), frame.read(rival)
            if one is not None and type(one) is type(other) and folded(sought(one)) == folded(sought(other)):
                return True
    return False


def with_choice(field: Field, choice: WrittenSelector, in_record: bool) -> Field | None:
    if is_writable(choice.source):
        with suppress(SelectorError):
            regex = re.compile(choice.regex) if choice.regex else None
            return replace(field, selector=choice.selector(in_record), regex=regex)
    return None


def _candidates(
    case: FieldEvidence, examples: Sequence[Clue], rivals: Sequence[Field]
) -> Iterator[tuple[WrittenSelector, Field]]:
    """Best first. The field's own Regex stays if it can."""
    model, regex = examples[0], case.field.regex
    in_record = model.frame is not model.frame.view.whole
    # An element, and not its address, is what gives a link's text too.
    is_element = isinstance(model.old, Way) and model.old.text != model.old.to and not regex
    tried = set()
    for found in _json_paths(model) if model.frame.is_json else _selectors(case, examples, rivals, in_record):
        bare = (
            found._replace(source=TO_THE_ADDRESS.sub("", found.source) or ".")
            if is_element and found not in case.renamed
            else found
        )
        for choice in [*([bare._replace(regex=regex.pattern)] if regex else []), bare, found]:
            field = None if choice in tried else with_choice(case.field, choice, in_record)
            tried.add(choice)
            if field and all(_fits(clue, field) for clue in examples):
                yield choice, field


def _fits(clue: Clue, field: Field) -> bool:
    if not clue.old_text:
        return sought(clue.frame.read(field)) is None
    return clue.agrees(clue.frame.read(field)) and not clue.is_misnamed(clue.frame.node(field))


def _json_paths(model: Clue) -> Iterator[WrittenSelector]:
    whole = [leaf for leaf in model.frame.leaves if leaf.value == sought(model.old)]
    leaves = [*whole, *(place.node for place in model.places if isinstance(place.node, Json))]
    leaves += (
        leaf
        for leaf in model.frame.leaves
        if isinstance(leaf.value, str) and (model.text or "") in leaf.value
    )
    for path in sorted({leaf.path for leaf in leaves}, key=lambda path: (path.count("["), len(path), path)):
        yield WrittenSelector("JSON", path)


def _selectors(
    case: FieldEvidence, examples: Sequence[Clue], rivals: Sequence[Field], in_record: bool
) -> Iterator[WrittenSelector]:
    """What the learner finds, then the plain ways to the first example's value."""
    model = examples[0]
    assert isinstance(model.frame.context, Node)
    yield from case.renamed
    if not case.field.declared.is_many:
        # The records that are kept for the check are no peers, unless there are too few others.
        spare = (
            [clue.frame for clue in case.clues if clue not in examples] if len(case.others) < ENOUGH else []
        )
        peers = [frame.scope for frame in spread([*case.others, *spare], _PEERS) if not frame.is_json]
        cases = [fields.FieldExample(clue.frame.scope, clue.text, _taken(clue, rivals)) for clue in examples]
        texts = (text_sought(value) for clue in examples for value in clue.witness.entry.values())
        with _keeping_to_their_places(examples):
            learned = fields.learn_field(case.name, cases, peers, frozenset(map(squash, texts)), _FAR_FETCHED)
        if learned:
            yield WrittenSelector(learned.text.query.language, learned.text.query.source, learned.text.regex)
    paths = []
    for place in model.places[:_EXAMPLES]:
        assert isinstance(place.node, Element | Text) and place.sighting
        target = place.node.parent if isinstance(place.node, Text) else place.node
        if isinstance(target, Element) and target in [model.frame.context, *model.frame.context.descendants]:
            attribute, doubt = place.sighting.attribute, model.frame.view.index.doubt(place.sighting)
            for path in inside(target, model.frame.context, words_of(case.name)):
                if not path.is_positional and (path.is_named or in_record):
                    paths.append((path.cost + doubt, path.to_attribute(attribute) if attribute else path))
    for _, path in sorted(paths, key=lambda pair: pair[0])[:_PLAIN_PATHS]:
        query = path.query(in_record)
        yield WrittenSelector(query.language, query.source)


def _taken(clue: Clue, rivals: Sequence[Field]) -> Node | None:
    """The node of another field that has an equal value."""
    nodes = (clue.frame.node(rival) for rival in rivals if clue.text and clue.frame.read(rival) == clue.text)
    return next((node for node in nodes if isinstance(node, Node)), None)


@contextmanager
def _keeping_to_their_places(clues: Sequence[Clue]) -> Iterator[None]:
    barred = [
        (clue.frame.view.index, place.sighting) for clue in clues for place in clue.barred if place.sighting
    ]
    for index, sighting in barred:
        index.barred.add(sighting)
    try:
        yield
    finally:
        for index, _ in barred:
            index.barred.clear()
