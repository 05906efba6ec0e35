"""The data that a page keeps in its scripts."""

import base64
import html
import json
import random
from urllib.parse import quote

import pytest

from tests.support.rules import read, value
from tests.support.scripts import field, rule, tag
from wndl_scrapy.errors import PageError
from wndl_scrapy.web.javascript import parse_literal

BOOKS = [{"title": 'Emma’s "A&B"'}, {"title": "Kim"}]
STATE = json.dumps({"books": BOOKS})


def titles(*scripts, **selector):
    page = "".join(f"<script>{script}</script>" for script in scripts)
    return read(rule(tag("Records", field("title", JSON="title"), CSS="script", **selector)), page)


@pytest.mark.parametrize("selector", [{"After": "STATE", "JSON": "books"}, {"After": "books", "JSON": "@"}])
@pytest.mark.parametrize(
    "written",
    [
        f"JSON.parse({json.dumps(STATE)})",
        f"JSON.parse(decodeURIComponent('{quote(STATE)}'))",
        f"JSON.parse(atob('{base64.b64encode(STATE.encode()).decode()}'))",
        html.escape(STATE),
        STATE.replace("&", "&a;").replace('"', "&q;"),
        quote(STATE),
        """{open() { return "}" }, test: /[}'],/g, books: [{title: 'Emma’s "A' + `&B"`,}, /* } */ {title: "Kim"}]}""",
    ],
)
def test_state_is_read_however_it_is_written(written, selector):
    assert titles("var other = {a: 1};", f"window.STATE = {written};", **selector) == BOOKS


@pytest.mark.parametrize(
    "script",
    [
        f"STATE = {json.dumps(STATE)}",
        f"STATE = {{books: [{{title: 'default'}}]}}; STATE = {STATE}",
        f"STATE = (function(a,b){{return {{books:[{json.dumps(BOOKS[0])},{{title:a,note:b}}]}}}}('Kim'));",
    ],
)
def test_the_state_is_found_among_other_code(script):
    assert titles(script, After="STATE", JSON="books") == BOOKS


def test_a_bracket_in_a_comment_begins_nothing():
    assert titles(f"/* [ */ // {{\nS = {STATE}", JSON="books") == BOOKS


def test_a_name_with_no_value_does_not_take_the_next_list():
    assert titles('S = {"books": null, "ads": [{"title": "x"}]}', After="books", JSON="@") == []


@pytest.mark.parametrize(
    "state",
    ["{books: shelf}", "{books: [first]}", "{books: [{title: 'a' + b}]}", "{books: [{title: [f(1)]}]}"],
)
def test_what_a_script_computes_is_never_a_value(state):
    with pytest.raises(PageError, match="computes a value"):
        titles(f"S = {state}", After="S", JSON="books")


@pytest.mark.parametrize(
    "state", ["{books: [{title: 'a'}, {tit", "{books: [{title: 'a' note: 1}]}", "{books: [1"]
)
def test_a_broken_literal_is_not_repaired(state):
    with pytest.raises(PageError, match="malformed"):
        titles(f"S = {state}", After="S", JSON="books")


def test_the_constants_of_minified_code():
    text = r"[!0, !1, void 0, undefined, NaN, 0x1F, -.5, 1e3, 7n,, new Date('2024-03-04'), '\x41\ud83d\ude00\u{42}']"
    assert parse_literal(text)[0] == [
        True,
        False,
        None,
        None,
        None,
        31,
        -0.5,
        1000,
        7,
        None,
        "2024-03-04",
        "A😀B",
    ]


def any_value(chance, depth=0):
    kind = chance.randrange(6 if depth < 3 else 4)
    text = "".join(chance.choices("ab'\"`\\/*\n{}[],:$é😀", k=chance.randrange(6)))
    if kind < 4:
        return [text, chance.randint(-99, 10**20), chance.random(), chance.choice([True, False, None])][kind]
    members = [any_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    return (
        members
        if kind == 4
        else {chance.choice([f"k{n}", f"{text}{n} "]): each for n, each in enumerate(members)}
    )


def as_literal(data, chance):
    gap = chance.choice(["", " ", "\n", "/* ] */", "// }\n"])
    if isinstance(data, str) and chance.random() < 0.5:
        return gap + "'" + data.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
    if isinstance(data, list):
        members, brackets = [as_literal(each, chance) for each in data], "[]"
    elif isinstance(data, dict):
        keys = [key if key.isidentifier() else as_literal(key, chance) for key in data]
        members = [f"{key}:{as_literal(each, chance)}" for key, each in zip(keys, data.values(), strict=True)]
        brackets = "{}"
    else:
        return gap + json.dumps(data)
    return f"{gap}{brackets[0]}{','.join(members)}{chance.choice(['', ',']) if members else ''}{gap}{brackets[1]}"


def test_any_literal_is_read_back_and_no_part_of_it_is():
    chance = random.Random(3)
    for _ in range(500):
        data = [any_value(chance)]
        text = as_literal(data, chance)
        assert parse_literal(text + "; go()") == (data, len(text))
        with pytest.raises(ValueError, match="is missing"):
            parse_literal("[" + text[: chance.randrange(len(text))].replace("/", ""))


def pushed(stream, *cuts):
    pieces = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    return [
        "(self.__next_f=self.__next_f||[]).push([0])",
        *(f"self.__next_f.push({json.dumps([1, p])})" for p in pieces),
    ]


def test_flight_data_is_read_wherever_it_is_cut():
    long = BOOKS[0]["title"] + "\n"
    stream = (
        f'1:I[7,["a.js"],""]\n:HL["/books"]\n2:T{len(long.encode()):x},{long}'
        '3:["$","ul",null,{"href":"/books","ads":[1],"last":{"title":"Kim"},"books":"$a"}]\n'
        'a:[{"title":"$2"},"$3:props:last",{"title":"$$5"},{"title":"$undefined"}]\n'
    )
    chance = random.Random(4)
    for _ in range(100):
        scripts = pushed(stream, *sorted(chance.sample(range(len(stream)), 3)))
        assert titles(*scripts, After="books", JSON="@") == [
            {"title": long},
            {"title": "Kim"},
            {"title": "$5"},
        ]


@pytest.mark.parametrize(
    "stream", ['1:{"books":[{"title":"a"},{"ti', '1:{"books":"$9"}\n', '1:{"books":["$1:books"]}\n']
)
def test_flight_data_that_is_not_whole_is_an_error(stream):
    with pytest.raises(PageError):
        value("".join(f"<script>{s}</script>" for s in pushed(stream)), CSS="script", After="books", JSON="@")


def flattened(data, values):
    position = len(values)
    values.append(None)
    if isinstance(data, dict):
        data = {key: flattened(member, values) for key, member in data.items()}
    elif isinstance(data, list):
        data = [flattened(member, values) for member in data]
    values[position] = data
    return position


def nuxt(values, path):
    return value(f'<script id="__NUXT_DATA__">{json.dumps(values)}</script>', CSS="script", JSON=path)


def test_any_state_is_read_back_from_nuxts_list():
    chance = random.Random(7)
    for _ in range(100):
        data, values = {"state": [any_value(chance)]}, [["Reactive", 1]]
        flattened(data, values)
        assert nuxt(values, "@") == data


def test_nuxts_special_values():
    values = [{"a": 1, "b": -1, "c": 2, "self": 0}, ["Date", "2024-03-04"], ["Map", 3, 4], "k", ["Set", 3]]
    assert nuxt(values, "[a, b, c]") == ["2024-03-04", None, {"k": ["k"]}]
    with pytest.raises(PageError, match="holds itself"):
        nuxt(values, "self")


@pytest.mark.parametrize("comment", ["// {}", "  /*\n{}\n*/"])
def test_old_state_in_a_comment_is_passed_over(comment):
    old = comment.format('STATE = {"books": [{"title": "Old"}]};')
    assert titles(f"{old}\nSTATE = {STATE};", After="STATE", JSON="books") == BOOKS


def test_state_that_is_only_in_a_comment_is_read():
    assert titles(f"//<![CDATA[ STATE = {STATE}; use(STATE)", After="STATE", JSON="books") == BOOKS


def test_octal_escapes():
    assert parse_literal(r"'caf\351\0\477'")[0] == "café\0'7"


def test_flight_data_has_sets_and_maps():
    rows = '1:["a"]\n2:[["k","$-0"]]\n3:{"book":{"tags":"$W1","stock":"$Q2"}}\n'
    page = f"<script>self.__next_f.push([1,{json.dumps(rows)}])</script>"
    assert value(page, CSS="script", After="book", JSON="@") == {"tags": ["a"], "stock": {"k": 0}}


def test_nuxts_negative_zero_is_a_number():
    page = '<script id="__NUXT_DATA__">[{"change":-6,"note":-1}]</script>'
    assert value(page, CSS="script", JSON="@") == {"change": 0, "note": None}
