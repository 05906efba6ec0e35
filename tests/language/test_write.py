"""Any text reads back from the XML that is written, or is refused."""

from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.errors import LearnError
from wndl_scrapy.language.write import (
    FieldSpec,
    Query,
    element,
    is_writable,
    legal_xml,
    text_element,
    write_rule,
)

AWKWARD = st.text(st.sampled_from("ab1-_'\"\\ \t\n<>&.:#[]()é書\xa0\x7f"), min_size=1, max_size=8)
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@quick
@given(AWKWARD, AWKWARD, AWKWARD)
def test_a_written_rule_reads_back(name, source, regex):
    text = write_rule([FieldSpec.of(name, Query("XPath", source), regex)], Query("CSS", source))
    records = ElementTree.fromstring(text).find("Records")
    assert records.attrib == {"CSS": source}
    assert records.find("Field").attrib == {"Name": name, "XPath": source, "Regex": regex}


def test_what_xml_cannot_hold_is_refused():
    assert not is_writable("a\x01")
    with pytest.raises(LearnError, match="XML cannot"):
        write_rule([FieldSpec.of("a\x01", Query("CSS", "p"))])


def test_children_are_indented_and_absent_attributes_are_left_out():
    body = text_element("Body", [("Type", None)], "a < b\nc")
    assert element("Edge", [("URL", ""), ("If", None)], body) == [
        '<Edge URL="">',
        "  <Body>a &lt; b\nc</Body>",
        "</Edge>",
    ]


def test_only_what_xml_cannot_hold_is_replaced():
    assert legal_xml("a\x00\t\r\n\ud800\uffff\U0001f600") == "a\ufffd\t\r\n\ufffd\ufffd\U0001f600"


@pytest.mark.parametrize("character", ["\ufdd0", "\ufffd"])
def test_what_the_script_reader_reserves_is_not_writable(character):
    assert not is_writable(character)
