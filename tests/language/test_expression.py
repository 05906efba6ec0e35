import random
import re

import pytest
from lxml import etree

from wndl_scrapy.diagnostics import Diagnostics, Place
from wndl_scrapy.language.evaluation import EvaluationError, evaluate
from wndl_scrapy.language.expression import parse_expression
from wndl_scrapy.web.json_text import dump_json, parse_json

VALUES = {
    "usd": 31.49,
    "rate": "30.5",
    "title": "Core Java",
    "none": None,
    "tags": ["a", "b"],
    "prices": [0.1, 0.2],
}


def parsed(text):
    diagnostics = Diagnostics()
    return parse_expression(text, Place("s.xml", 1), diagnostics), [
        str(problem) for problem in diagnostics.problems
    ]


def value(text):
    expression, problems = parsed(text)
    assert not problems
    return evaluate(expression, VALUES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$usd * $rate", 960.445),
        ("1000.10 - 1000", 0.1),
        ("sum($prices) = 0.3", True),
        ("round(1.005, 2)", 1.01),
        ("concat('$', $usd * $rate)", "$960.445"),
        ("10.5 * 30", 315),
        ("concat(100 * 10, '')", "1000"),
        ("1 div 0", None),
        ("$none + 1", None),
        ("$none = $none", False),
        ("not($none)", True),
        ("$none < 1", False),
        ("string($none)", None),
        ("$tags = 'b'", True),
        ("count($tags)", 2),
        ("string-join($tags, '/')", "a/b"),
        ("lower-case($title)", "core java"),
        ("number($title) = number($title)", False),
        ("false() and $title > 1", False),
        ("'2026-03-02' > '2025-12-31'", True),
        ("'2026-03-02T23:00' <= '2026-03-02'", True),
        ("'2026-03-02T13:00+02:00' < '2026-03-02T12:00'", True),
        ("'' < '2026-03-02'", False),
    ],
)
def test_values(text, expected):
    result = value(text)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    "text", ["$title * 2", "$title > 1", "round(1, 99999999)", "'2026-03-02' > 1", "$title < '2026-03-02'"]
)
def test_text_is_not_silently_taken_for_a_number(text):
    with pytest.raises(EvaluationError):
        value(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("$a / 2", "write div"),
        ("$a == 1", "write ="),
        ("price * 2", "write $price"),
        ("(1", "add )"),
        ("", "end comes too soon"),
        ("__import__('os')", "no function"),
        ("round()", "has 0 arguments"),
        ("'open", "out of place"),
        ("(" * 999, "nest"),
        ("1" + "+1" * 999, "nest"),
    ],
    ids=lambda text: text[:12],
)
def test_mistakes(text, message):
    (problem,) = parsed(text)[1]
    assert message in problem


def random_expression(chance, kind, depth):
    def part(kind):
        return random_expression(chance, kind, depth - 1)

    if depth == 0:
        return chance.choice(
            {
                "number": ["0", "1", "2.5", "7", "-3"],
                "text": ["''", "'ab'", "' a  b '", "'bca'"],
                "test": ["true()", "false()"],
            }[kind]
        )
    forms = {
        "number": [
            "({number} + {number})",
            "{number} - {number}",
            "{number} * {number}",
            "({number} mod 4)",
            "({number} div 2)",
            "floor({number})",
            "ceiling({number})",
            "round({number})",
            "string-length({text})",
        ],
        "text": [
            "concat({text}, {text})",
            "substring({text}, {number})",
            "substring({text}, {number}, {number})",
            "substring-before({text}, {text})",
            "substring-after({text}, {text})",
            "translate({text}, {text}, {text})",
            "normalize-space({text})",
            "string({test})",
        ],
        "test": [
            "{number} < {number}",
            "{number} = {number}",
            "{text} != {text}",
            "({test}) = {text}",
            "{test} or {test} and {test}",
            "not({text})",
            "contains({text}, {text})",
            "starts-with({text}, {text})",
        ],
    }
    return re.sub(r"{(\w+)}", lambda slot: part(slot[1]), chance.choice(forms[kind]))


def test_it_agrees_with_libxml2_where_floats_are_exact():
    chance, element = random.Random(0), etree.Element("x")
    for _ in range(2000):
        text = random_expression(chance, chance.choice(["number", "text", "test"]), chance.randint(1, 3))
        expected = element.xpath(text)
        assert value(text) == (None if expected == "" else expected), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("concat('k', $id)", f'"k{10**38 + 1}"'),
        ("$id + 1", str(10**38 + 2)),
        ("$id mod 10", "1"),
        ("$id div 1", str(10**38 + 1)),
        ("$amount * 2", "2469135780.246913578024"),
        ("round($id div 2, 2)", f"{10**38 // 2}.5"),
        ("1 div 3", "0.3333333333333333"),
    ],
)
def test_long_numbers_keep_their_digits(text, expected):
    values = {"id": 10**38 + 1, "amount": parse_json("1234567890.123456789012")}
    assert dump_json(evaluate(parsed(text)[0], values)) == expected
