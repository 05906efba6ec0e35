"""Whatever a page calls its parts stays text in a selector and in a rule file."""

from xml.etree import ElementTree

import pytest
import turbohtml
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.learn.css import css_name, css_string, is_stable, xpath_has_class, xpath_string
from wndl_scrapy.learn.examples.model import LearnError
from wndl_scrapy.learn.rule_text import FieldText, Query, is_writable, write_rule

AWKWARD = st.text(st.sampled_from("ab1-_'\"\\ \t\n<>&.:#[]()é書\xa0\x7f"), min_size=1, max_size=8)
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def two_paragraphs(attribute, value):
    document = turbohtml.parse("<p>other</p><p>this</p>")
    document.select("p")[1].attrs[attribute] = value
    return document


@quick
@given(AWKWARD)
def test_an_escaped_name_or_string_selects_just_its_element(text):
    document = two_paragraphs("id", text)
    for found in (
        document.select(f"#{css_name(text)}"),
        document.select(f"[id={css_string(text)}]"),
        document.xpath(f"//p[@id={xpath_string(text)}]"),
    ):
        assert [element.text for element in found] == ["this"]


def test_a_class_test_takes_whole_names():
    document = two_paragraphs("class", "old price")
    assert [len(document.xpath(f"//p[{xpath_has_class(name)}]")) for name in ("price", "rice")] == [1, 0]


@quick
@given(AWKWARD, AWKWARD, AWKWARD)
def test_a_written_rule_reads_back(name, source, regex):
    text = write_rule([FieldText(name, Query("XPath", source), regex)], Query("CSS", source))
    records = ElementTree.fromstring(text).find("Records")
    assert records.attrib == {"CSS": source}
    assert records.find("Field").attrib == {"Name": name, "XPath": source, "Regex": regex}


def test_what_xml_cannot_hold_is_refused():
    assert not is_writable("a\x01")
    with pytest.raises(LearnError, match="XML cannot"):
        write_rule([FieldText("a\x01", Query("CSS", "p"))])


@pytest.mark.parametrize("name", ["price_color", "productName", "wprm-recipe-name", "h2", "ctl00_lblPrice"])
def test_names_that_a_person_chose_are_stable(name):
    assert is_stable(name)


@pytest.mark.parametrize("name", ["post-1234", "css-1x2y3z", "a8Kd9", "row-odd", "is-open", "md:flex", "--"])
def test_keys_hashes_and_states_are_not(name):
    assert not is_stable(name)
