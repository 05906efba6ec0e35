"""A learned rule of either kind, proved on all the pages that there are, and with its rare fields marked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.printing import rule_text
from wndl_scrapy.language.read.rule import load_softmealy_rule
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.examples.model import Example, all_records
from wndl_scrapy.learn.examples.rules import RuleDraft
from wndl_scrapy.learn.prove import Proof, RuleSpec, prove
from wndl_scrapy.learn.prove.rule_spec import Row
from wndl_scrapy.learn.verify import has_values, rows_of, rule_of, squash
from wndl_scrapy.web.page import Page


class LearnedRule(NamedTuple):
    text: str
    proof: Proof


@dataclass(frozen=True)
class _WrittenRule(RuleSpec):
    """A rule that is proved by its text. Its `fields` only name the columns."""

    text: str = ""

    def rows(self, page: Page) -> list[Row]:
        return [dict(row) for row in rows_of(rule_of(self.text), page)]


def proved(learned: RuleDraft | str, examples: Sequence[Example]) -> LearnedRule:
    """`learned` is a draft of selectors, or the text of a SoftMealy rule."""
    text = learned if isinstance(learned, str) else learned.text
    nullable = _null_in_an_example(examples)
    columns = (FieldSpec(each.name, (), is_optional=each.name in nullable) for each in rule_of(text).fields)
    # The values stay as the user gave them, so nothing is converted.
    proof = prove(
        _WrittenRule(None, tuple(columns), text=text), [each.page for each in examples], converts=False
    )
    optional = frozenset(field.name for field in proof.rule.fields if field.is_optional)
    if isinstance(learned, str):
        return LearnedRule(_softmealy_with(optional, learned), proof)
    return LearnedRule(replace(learned, optional=optional).text, proof)


def _null_in_an_example(examples: Sequence[Example]) -> set[str]:
    records = filter(has_values, all_records(examples))
    return {name for record in records for name, value in record.items() if not squash(value)}


def _softmealy_with(optional: frozenset[str], text: str) -> str:
    transducer = load_softmealy_rule(text).transducer
    fields = tuple(replace(field, is_optional=field.name in optional) for field in transducer.fields)
    return rule_text(replace(transducer, fields=fields))
