import pytest

from tests.support.scripts import each, field, rule, tag
from wndl_scrapy.extract.rule import Coverage, ReadOptions
from wndl_scrapy.extract.rule_set import RuleSet
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.web.page import Page


def coverage(text, body):
    rules, page = RuleSet((load_rule(Source("rule.xml", text)),)), Page("http://shop.test/", body.encode())
    found = rules.coverage(page, rules.read(page, ReadOptions()), ReadOptions())
    return {each.name: each for each in found}


@pytest.mark.parametrize(
    ("selector", "has_match"),
    [
        ({"CSS": "i"}, True),
        ({"CSS": "u"}, False),
        ({"CSS": "i::text"}, True),
        ({"CSS": "u::text"}, False),
        ({"CSS": "i ::text"}, True),
        ({"CSS": "i::attr(title)"}, True),
        ({"CSS": "i::attr(lang)"}, False),
        ({"CSS": "b + i::text"}, True),
        ({"CSS": "i", "Many": "true"}, True),
        ({"CSS": "u", "Many": "true"}, False),
        ({"XPath": ".//i/text()"}, True),
        ({"XPath": ".//u/text()"}, False),
        ({"XPath": "normalize-space(.//i)"}, True),
        ({"XPath": "normalize-space(.//u)"}, False),
        ({"XPath": "substring-after(., ':')"}, False),
        ({"CSS": "b", "As": "Number"}, True),
        ({"CSS": "b", "Regex": r"\d+"}, False),
        ({"CSS": "i", "Regex": r"\d+"}, True),
        ({"Column": "Note"}, True),
        ({"Column": "Price"}, False),
        ({"Column": "Note", "CSS": "u"}, False),
    ],
)
def test_a_blank_element_is_a_match(selector, has_match):
    page = "<table><tr><th>Name<th>Note" + "<tr><td><b>Emma</b><i></i><td><i title=''> </i>" * 2
    text = rule(each("tr", field("name", "b"), field("v", **selector)))
    assert coverage(text, page)["v"] == Coverage("v", 2, has_match)


@pytest.mark.parametrize(
    ("path", "has_match"),
    [
        ("sale", True),
        ("sale.amount", True),
        ("sale[*].amount", True),
        ("to_number(sale)", True),
        ("tags[0]", True),
        ("maker.town", True),
        ("maker.land", False),
        ("discount", False),
        ("to_number(discount)", False),
    ],
)
def test_a_json_null_is_a_match(path, has_match):
    page = '[{"name": "Emma", "sale": null, "tags": [], "maker": {"town": null}}]'
    text = rule(tag("Records", field("name", JSON="name"), field("v", JSON=path), JSON="@"))
    assert coverage(text, page)["v"].has_match == has_match


@pytest.mark.parametrize(
    ("page", "has_match"), [("<b>Emma</b><i></i><hr>", True), ("<b>Emma</b><hr>", False)]
)
def test_a_softmealy_field_that_is_entered_is_a_match(page, has_match):
    text = """R(GB,RB)::; L(RB,name):Ptag(<b>); R(name,@name):Ttag(</b>); L(@name,v):Ptag(<i>);
        R(v,RE):Ttag(</i>); R(@name,RE):Ptag(<hr>);"""
    assert coverage(text, page)["v"].has_match == has_match
    assert "v" not in coverage(text + "Field(v):Optional;", page)


def test_an_optional_field_is_not_looked_for():
    assert list(coverage(rule(field("name", "b"), field("v", "u", Optional="true")), "<b>Emma</b>")) == [
        "name"
    ]
