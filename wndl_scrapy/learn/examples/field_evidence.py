"""What counts against a selector that fits the examples: its further matches, and the unlabelled records."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from wndl_scrapy.extract.selector import Selector
from wndl_scrapy.heuristics.value_profile import ValueProfile
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.examples.field_model import FieldExample, FieldScope, node_of
from wndl_scrapy.learn.examples.patterns import apply

_MATCHES_COUNTED = 30
_MATCHES_COMPARED = 4


class PeerText(NamedTuple):
    """What a selector gives in an unlabelled record."""

    text: str | None
    # How unlike the examples' the match is: in another record, or with more to it than they have.
    oddness: float


class _Finding(NamedTuple):
    """What a selector finds in one record."""

    text: str | None
    is_neighbours: bool
    matches: int
    # How many text nodes the first match's element has.
    texts: int
    is_former_price: bool

    @classmethod
    def of(cls, selector: Selector, scope: FieldScope, is_price: bool) -> _Finding:
        index = scope.index
        matches = scope.all(selector)
        first = next(iter(matches), None)
        node = node_of(first)
        texts = 0
        if node is not None and node in index.extents:
            texts = index.texts_between(index.extents[node].start, index.extents[node].end)
        is_former = is_price and node is not None and index.is_former_price(node)
        return cls(scope.text(first), scope.is_neighbours(first), len(matches), texts, is_former)


def ambiguity_cost(selector: Selector, examples: Sequence[FieldExample]) -> float:
    """Being the first of several matches is a kind of position, and is worse if they are unrelated."""
    mean = sum(_ambiguity_in(example.scope, selector) for example in examples) / len(examples)
    return mean * weights.AMBIGUITY_SHARE_IN_RECORD if examples[0].scope.is_record else mean


def _ambiguity_in(scope: FieldScope, selector: Selector) -> float:
    matches = scope.all(selector)[:_MATCHES_COUNTED]
    if len(matches) <= 1:
        return 0.0
    if len({scope.text(match) for match in matches[:_MATCHES_COMPARED]}) == 1:
        return weights.EQUAL_MATCHES
    places = {scope.index.lineage(node) for node in map(node_of, matches) if node is not None}
    return (
        weights.DIFFERENT_MATCHES
        + weights.PER_LOG_PLACES * math.log(len(places) or 1)
        + weights.PER_LOG_MATCHES * math.log(len(matches))
    )


def read_peers(
    selector: Selector, examples: Sequence[FieldExample], peers: Sequence[FieldScope], is_price: bool
) -> list[PeerText]:
    """`examples` are those that have a value, and `peers` are the unlabelled records."""
    if not peers:
        return []
    usual = [_Finding.of(selector, example.scope, is_price) for example in examples]
    findings = [_Finding.of(selector, scope, is_price) for scope in peers]
    return [PeerText(finding.text, _oddness(finding, usual)) for finding in findings]


def _oddness(finding: _Finding, usual: list[_Finding]) -> float:
    oddness = 0.0
    if finding.is_neighbours and not any(map(attrgetter("is_neighbours"), usual)):
        oddness += weights.PEER_TAKES_NEIGHBOURS_VALUE
    if finding.matches > 1 and max(each.matches for each in usual) == 1:
        oddness += weights.PEER_HAS_MORE_MATCHES
    if finding.texts > 1 and max(each.texts for each in usual) == 1:
        oddness += weights.PEER_HAS_MORE_TEXTS
    if finding.is_former_price not in map(attrgetter("is_former_price"), usual):
        oddness += weights.PEER_HAS_OTHER_PRICE
    return oddness


def peers_cost(peer_texts: list[PeerText], regex: str, profile: ValueProfile) -> float:
    """What it costs that the unlabelled records' values are missing, or are unlike the examples'."""
    if not peer_texts:
        return 0.0
    total = 0.0
    for text, oddness in peer_texts:
        value = apply(regex, text) if regex else text
        if value is not None:
            total += oddness + profile.oddness(value)
        elif profile.is_required:
            total += weights.PEER_LACKS_REQUIRED_VALUE
        else:
            total += weights.PEER_LACKS_OPTIONAL_VALUE
    # Even one in many is a real fault, so the first few weigh most.
    return weights.WRONG_IN_ALL_PEERS * math.sqrt(total / len(peer_texts))
