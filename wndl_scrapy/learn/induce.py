"""From examples to a rule, by whichever method fits them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from wndl_scrapy.errors import InputError, LearnError, PageError
from wndl_scrapy.heuristics.pagination.links import find_next_page
from wndl_scrapy.heuristics.value_profile import ValueProfile
from wndl_scrapy.language.write import is_writable
from wndl_scrapy.learn.examples.learner import learn_selectors
from wndl_scrapy.learn.examples.model import Example, all_records, field_names
from wndl_scrapy.learn.examples.rules import RuleDraft
from wndl_scrapy.learn.learned_rule import LearnedRule, proved
from wndl_scrapy.learn.prove.sample import FetchPages, following_pages
from wndl_scrapy.learn.softmealy import learn_softmealy
from wndl_scrapy.learn.verify import Row, has_values, quoted, rows_of, rule_of, squash

Method: TypeAlias = Literal["selectors", "softmealy"]

MOST_FIELDS = 200
_PAGES_OF_A_LIST = 3


def learn_rule(examples: Sequence[Example], method: Method | None = None, *, many: bool | None = None) -> str:
    """The text of a rule that gives the examples. The text has been run on them.

    With no `method` it is selectors, unless SoftMealy fits better. `many` says whether a page with
    one example lists more records; None leaves that to the page. A page with no records is evidence of what
    other pages look like. The `unlearned_fields` are left out, and a field that some records lack is marked `Optional`.

    Raises InputError for examples that are malformed, PageError for a page that cannot be read, and
    LearnError, with the field and value at fault, if no rule fits.
    """
    return learn_and_prove(examples, method, many=many).text


def learn_and_prove(
    examples: Sequence[Example], method: Method | None = None, *, many: bool | None = None
) -> LearnedRule:
    """Like `learn_rule`, and also gives what the rule finds on all the pages."""
    _check(examples, many)
    examples = _without(set(unlearned_fields(examples)), examples)
    return proved(_learned(examples, method, many), examples)


def learn_along_the_list(
    first: Example, fetch: FetchPages, method: Method | None, many: bool | None
) -> LearnedRule:
    """Learns from one page, and then again with the next pages of its list as evidence."""
    learned = learn_and_prove([first], method, many=many)
    next_page = find_next_page(first.page) if len(learned.proof.rows) > 1 else None
    if next_page is None:
        return learned
    sample = following_pages(first.page, next_page.query, fetch, _PAGES_OF_A_LIST)
    unlabelled = [Example(page.url, page, ()) for page in sample.pages[1:]]
    learned = learn_and_prove([first, *unlabelled], method, many=True) if unlabelled else learned
    if sample.failed_url is None:
        return learned
    doubts = (*learned.proof.doubts, f"the next page, {sample.failed_url}, could not be fetched")
    return learned._replace(proof=replace(learned.proof, doubts=doubts))


def _learned(examples: Sequence[Example], method: Method | None, many: bool | None) -> RuleDraft | str:
    try:
        if method == "softmealy":
            return _softmealy(examples, many)
        return learn_selectors(examples, many=many) if method else _by_either_method(examples, many)
    except LearnError:
        if name := next((example.name for example in examples if example.page.is_json), None):
            raise LearnError(
                f'{name} is JSON, whose keys name its values already; write <Records JSON="items"> '
                'with a <Field Name="title" JSON="title"/> for each'
            ) from None
        raise


def _by_either_method(examples: Sequence[Example], many: bool | None) -> RuleDraft | str:
    try:
        selectors = learn_selectors(examples, many=many)
    except LearnError as error:
        try:
            return _softmealy(examples, many)
        except LearnError:
            raise error from None
    if not (selectors.records and selectors.is_fragile):
        return selectors
    try:
        softmealy = _softmealy(examples, many)
    except (LearnError, PageError):
        return selectors
    finds_the_same_and_more = _likely_records(softmealy, examples) > _likely_records(selectors.text, examples)
    return softmealy if finds_the_same_and_more else selectors


def unlearned_fields(examples: Sequence[Example]) -> list[str]:
    """The fields that are null in every example, so that nothing says where they are."""
    records = all_records(examples)
    return [name for name in field_names(examples) if not any(squash(record.get(name)) for record in records)]


def _check(examples: Sequence[Example], many: bool | None) -> None:
    if not any(map(has_values, all_records(examples))):
        raise InputError("there is no example; give the values of at least one record")
    _check_names(field_names(examples))
    for example in examples:
        if many is False and len(example.records) > 1:
            raise InputError(f"{example.name} has {len(example.records)} examples, so it is not one record")
        try:
            _ = example.page.document
        except PageError as error:
            raise PageError(f"{example.name}: {error}") from None


def _check_names(names: Sequence[str]) -> None:
    if len(names) > MOST_FIELDS:
        raise InputError(f"the examples have {len(names):,} fields; a rule may be learned for {MOST_FIELDS}")
    for name in names:
        if not name or name != name.strip() or not name.isprintable() or not is_writable(name):
            raise InputError(f"{quoted(name)} is no name for a field; use a word, with no space around it")


def _without(names: set[str], examples: Sequence[Example]) -> list[Example]:
    def trimmed(record: Row) -> Row:
        return {name: value for name, value in record.items() if name not in names}

    return [replace(example, records=tuple(map(trimmed, example.records))) for example in examples]


def _softmealy(examples: Sequence[Example], many: bool | None) -> str:
    labelled = (replace(example, records=tuple(filter(has_values, example.records))) for example in examples)
    return learn_softmealy([example for example in labelled if example.records])


def _likely_records(rule_text: str, examples: Sequence[Example]) -> Counter[tuple[str, ...]]:
    """Those of a rule's records whose values are all like the examples'."""
    records = all_records(examples)
    profiles = {}
    for name in field_names(examples):
        profiles[name] = ValueProfile(record[name] for record in records if name in record)
    rule = rule_of(rule_text)
    likely: Counter[tuple[str, ...]] = Counter()
    for example in examples:
        for row in rows_of(rule, example.page):
            if all(profile.admits(row.get(name)) for name, profile in profiles.items()):
                likely[tuple(squash(row.get(name)) for name in profiles)] += 1
    return likely
