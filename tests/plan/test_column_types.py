import pytest

from tests.support.scripts import each, edge, field, node, rule, script, start, tag
from wndl_scrapy.extract.column_type import ANY, BOOLEAN, DATE, NUMBER, TEXT, list_of, object_of
from wndl_scrapy.plan.column_types import column_types
from wndl_scrapy.plan.compile import compile_script


@pytest.fixture
def types_of(tmp_path):
    def types_of(*parts):
        (tmp_path / "s.xml").write_text(script(start("/", "n"), node("n", *parts)))
        return column_types(compile_script(tmp_path / "s.xml").plan())

    return types_of


@pytest.mark.parametrize(
    ("attributes", "declared"),
    [
        ({"CSS": "b"}, TEXT),
        ({"CSS": "b", "As": "Number"}, NUMBER),
        ({"CSS": "b", "As": "Date", "Many": "true"}, list_of(DATE)),
        ({"JSON": "b"}, ANY),
        ({"JSON": "b", "Regex": "x"}, TEXT),
        ({"JSON": "b", "As": "Number"}, NUMBER),
        ({"XPath": "//p"}, TEXT),
        ({"XPath": "string(//p)"}, TEXT),
        ({"XPath": "count(//b)"}, NUMBER),
        ({"XPath": "number(//b)"}, NUMBER),
        ({"XPath": "boolean(//b)"}, BOOLEAN),
    ],
)
def test_a_field(types_of, attributes, declared):
    assert types_of(rule(tag("Field", Name="x", **attributes))) == {"x": declared}


@pytest.mark.parametrize(
    ("attributes", "declared"),
    [
        ({"Expr": "$n * 2"}, NUMBER),
        ({"Expr": "$n = 2"}, BOOLEAN),
        ({"Expr": "concat($n, 'x')"}, TEXT),
        ({"Expr": "$n"}, NUMBER),
        ({"Value": "$n"}, NUMBER),
        ({"Value": "${n} kg"}, TEXT),
    ],
)
def test_a_set(types_of, attributes, declared):
    assert types_of(rule(field("n", "b", As="Number")), tag("Set", Name="x", **attributes))["x"] == declared


def test_named_records(types_of):
    replies = tag("Records", field("on", "time", As="Date"), Name="replies", CSS="p")
    reviews = tag("Records", field("by", "b"), replies, Name="reviews", CSS="li")
    members = {"by": TEXT, "replies": list_of(object_of({"on": DATE}))}
    assert types_of(rule(reviews)) == {"reviews": list_of(object_of(members))}


def test_fields_that_disagree_and_an_address(types_of):
    rules = rule(each("li", field("x", "b", As="Number"))), rule(each("p", field("x", "b")))
    assert types_of(*rules, rule(field("url", "a")), edge("$url", "n")) == {"x": ANY, "url": TEXT}
