"""The choice of method, the refusals, and the promise that a rule gives its examples."""

import random
import re
from html import escape

import pytest

from wndl_scrapy.errors import InputError, PageError
from wndl_scrapy.learn import Example, LearnError, learn_rule, unlearned_fields
from wndl_scrapy.learn.verify import rows_of, rule_of, squash
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

SHELF = "<ul><li><b>Odes</b> <i>$1</i><li><b>Emma</b> <i>$2</i><li><b>Kim</b> <i>$3</i></ul><h2>Sale</h2>"
STAFF = [("Ash", "101"), ("Birch", "102"), ("Cedar", "215"), ("Elm", "330"), ("Fir", "331")]
STAFF_RECORDS = [{"name": name, "room": room} for name, room in STAFF]


def example(html, *records):
    return Example("shelf.html", Page("https://shop.example/", html.encode()), records)


def test_markup_gets_selectors_unless_softmealy_is_asked_for():
    examples = [example(SHELF, {"t": "Odes", "p": "$1"}, {"t": "Emma", "p": "$2"})]
    assert learn_rule(examples).startswith("<ExtractRule>")
    assert not learn_rule(examples, "softmealy").startswith("<")


@pytest.mark.parametrize(("frame", "separator"), [("<pre>{}</pre>", "\n"), ("<p>{}</p>", "<br>")])
def test_records_that_are_no_elements_are_all_found(frame, separator):
    html = frame.format(separator.join(f"{name}, room {room}" for name, room in STAFF))
    given = example(html, *STAFF_RECORDS[:3])
    assert rows_of(rule_of(learn_rule([given])), given.page) == STAFF_RECORDS


def test_selectors_alone_refuse_records_in_one_text():
    given = example("<pre>Ash, room 101\nBirch, room 102</pre>", *STAFF_RECORDS[:2])
    with pytest.raises(LearnError, match="has no element of its own"):
        learn_rule([given], "selectors")


@pytest.mark.parametrize("method", [None, "selectors"])
def test_a_value_that_is_not_on_the_page_is_named_with_the_nearest_text(method):
    with pytest.raises(LearnError) as raised:
        learn_rule([example(SHELF, {"t": "Odes"}, {"t": "EMMA"})], method)
    assert (
        str(raised.value)
        == 'shelf.html: record 2: "t" = "EMMA" is not on the page; the nearest text is "Emma"'
    )


def test_a_wrong_value_among_many_is_named():
    html = "<ul>" + "".join(f"<li><b>Book {n}</b> <i>${n}.00</i>" for n in range(30))
    records = [{"t": f"Book {n}", "p": f"${n}.00"} for n in range(30)]
    records[7]["p"] = "$7.01"
    with pytest.raises(LearnError, match=re.escape('record 8: "p" = "$7.01" is not on the page')):
        learn_rule([example(html, *records)], "selectors")


def test_an_example_that_contradicts_the_others_is_blamed():
    records = [{"t": "Odes", "p": "$1"}, {"t": "Emma", "p": None}, {"t": "Kim", "p": "$3"}]
    with pytest.raises(LearnError, match='record 2: "p" = null fits no selector'):
        learn_rule([example(SHELF, *records)], "selectors")


def test_a_value_from_the_wrong_record_is_refused():
    records = [{"t": "Odes", "p": "$1"}, {"t": "Emma", "p": "$3"}]
    with pytest.raises(LearnError, match=r"record 2: .* fits no selector"):
        learn_rule([example(SHELF, *records)])


@pytest.mark.parametrize("method", ["selectors", "softmealy"])
def test_a_field_that_is_always_null_is_left_out(method):
    examples = [example(SHELF, {"t": "Odes", "was": None}, {"t": "Emma", "was": " "})]
    assert unlearned_fields(examples) == ["was"]
    assert [field.name for field in rule_of(learn_rule(examples, method)).fields] == ["t"]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "there is no example"),
        ([{"t": None}], "there is no example"),
        ([{"": "Odes"}], "no name for a field"),
        ([{"t ": "Odes"}], "no name for a field"),
        ([{"a\x1bb": "Odes"}], r"a\\u001bb"),
        ([{f"f{n}": "Odes" for n in range(201)}], "201 fields"),
    ],
)
def test_malformed_examples_are_refused(records, message):
    with pytest.raises(InputError, match=message):
        learn_rule([example(SHELF, *records)])


def test_several_examples_are_not_one_record():
    with pytest.raises(InputError, match="has 2 examples"):
        learn_rule([example(SHELF, {"t": "Odes"}, {"t": "Emma"})], many=False)


def test_a_page_that_cannot_be_read_is_named():
    with pytest.raises(PageError, match=r"shelf\.html: the XML is malformed"):
        learn_rule([example("<?xml version='1.0'?><a>Odes", {"t": "Odes"})])


TAGS = ["div", "p", "span", "b", "li", "a", "h2", "o:p", "x-y", "dd", "svg", "font"]
NAMES = ["a", "1st", "md:w-1/2", "it's", 'say"', "a,b", "é", "\x01", "x]", "-", "::text", "\\"]
TEXTS = [
    "Price:",
    'it\'s "so"',
    "a\xa0b",
    "(1)",
    "$5",
    "5",
    "價格：",
    "\x02",
    "e\u0301",
    "²",
    "[*",
    "--",
    "<&>",
    "Kim",
]


def random_markup(rng, depth):
    if not depth or rng.random() < 0.2:
        return escape(" ".join(rng.choices(TEXTS, k=rng.randint(1, 3))))
    tag, attribute = rng.choice(TAGS), rng.choice(["class", "id", "name", "href", "data-test:x", "title"])
    inner = "".join(random_markup(rng, depth - 1) for _ in range(rng.randint(1, 3)))
    return f'<{tag} {attribute}="{escape(rng.choice(NAMES))}">{inner}</{tag}>'


@pytest.mark.parametrize("seed", range(40))
def test_any_element_of_any_page_can_be_learned(seed):
    rng = random.Random(seed)
    page = example(f"<div>{random_markup(rng, 4)}{random_markup(rng, 3)}</div>").page
    texts = [text for element in page.document.select("body *") if (text := visible_text(element))]
    record = {'one <&">': rng.choice(texts), "part": rng.choice(rng.choice(texts).split())}
    rule = learn_rule([Example("page", page, (record,))], "selectors", many=False)
    (row,) = rows_of(rule_of(rule), page)
    assert {name: squash(value) for name, value in row.items()} == {n: squash(v) for n, v in record.items()}


@pytest.mark.parametrize("seed", range(25))
def test_any_records_give_a_true_rule_or_a_learn_error(seed):
    rng = random.Random(seed)
    page = example("".join(f"<section>{random_markup(rng, 2)}</section>" for _ in range(5))).page
    records = tuple(
        {"all": visible_text(section), "word": rng.choice([None, *visible_text(section).split()])}
        for section in rng.sample(page.document.select("section"), 2)
    )
    try:
        rule = learn_rule([Example("page", page, records)], "selectors")
    except LearnError as error:
        assert re.match(r'page: record [12]: .*"(all|word)" = ', str(error))
        return
    rows = [(squash(row["all"]), squash(row.get("word"))) for row in rows_of(rule_of(rule), page)]
    assert all((squash(record["all"]), squash(record["word"])) in rows for record in records)


@pytest.mark.parametrize("method", ["selectors", "softmealy"])
def test_a_record_of_nulls_does_not_count(method):
    given = example(SHELF, {"t": "Odes"}, {"t": None}, {"t": "Emma"})
    assert len(rows_of(rule_of(learn_rule([given], method)), given.page)) == 3


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<h1>A</h1><script>{"sku": "B-52"}</script>', "only in a script"),
        ('[{"sku": "B-52"}, {"sku": "C-3"}]', "is JSON"),
    ],
)
def test_a_value_in_json_is_sent_to_json_selectors(body, cause):
    example = Example("page", Page("https://shop.example/", body.encode()), ({"sku": "B-52"},))
    with pytest.raises(LearnError, match=cause):
        learn_rule([example], "selectors")
