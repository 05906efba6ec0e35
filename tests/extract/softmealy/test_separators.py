"""The bit sets, against a matcher that just tries every way."""

import random

from wndl_scrapy.extract.softmealy.model import Context, TokenPattern
from wndl_scrapy.extract.softmealy.separators import Separators, listed
from wndl_scrapy.extract.softmealy.tokens import PageTokens
from wndl_scrapy.web.page import Page

PIECES = ["a", "B", "7", ",", " ", "\n", "\n  ", "<b>", "</b>", "<br>", "台"]
TEXT = {"CAlph", "C1Alph", "0Alph", "Big5", "Num", "Punc"}
BLANK = {"Spc", "NL"}
CLASSES = {
    "Text": TEXT,
    "Html": {"Ptag", "Ttag"},
    "Num": {"Num"},
    "Big5": {"Big5"},
    "Spc": {"Spc"},
    "NL": {"NL"},
}


def ends(tokens, patterns, start):
    """Every separator at which the patterns can end, if they begin at `start`."""
    if not patterns:
        return {start}
    pattern, *rest = patterns
    found = ends(tokens, rest, start) if pattern.repeat == "*" else set()
    at = start
    while pattern.kind not in BLANK and at < len(tokens) and tokens[at].kind in BLANK:
        at += 1
    if (
        at < len(tokens)
        and tokens[at].kind in CLASSES[pattern.kind]
        and pattern.literal in (None, tokens[at].key)
    ):
        at += 1
        while pattern == TokenPattern("Big5") and tokens[at].kind == "Big5":
            at += 1
        found |= ends(tokens, [pattern._replace(repeat="*"), *rest] if pattern.repeat else rest, at)
    return found


def random_pattern(chance):
    kind = chance.choice(list(CLASSES))
    if kind == "Text" and chance.random() < 0.4:
        return TokenPattern(kind, chance.choice("a,台"))
    return TokenPattern(kind, repeat="" if kind in BLANK else chance.choice(["", "", "+", "*"]))


def test_contexts_hold_where_a_naive_matcher_says():
    chance = random.Random(1)
    firings = 0
    for _ in range(400):
        text = "".join(chance.choices(PIECES, k=chance.randrange(30)))
        tokens = PageTokens(Page("http://site.example/", text.encode(), "text/html; charset=utf-8")).tokens
        left, right = ([random_pattern(chance) for _ in range(chance.randrange(3))] for _ in "LR")
        after = set().union(*(ends(tokens, left, start) for start in range(len(tokens))))
        expected = [n for n in range(len(tokens)) if n in after and ends(tokens, right, n)]
        assert listed(Separators(tokens).where(Context(tuple(left), tuple(right)))) == expected, (
            text,
            left,
            right,
        )
        firings += len(expected)
    assert firings > 1000
