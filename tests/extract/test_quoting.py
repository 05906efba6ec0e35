"""Whatever a page calls its parts stays text in a selector."""

from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.extract.quoting import css_name, css_string, xpath_has_class, xpath_string
from wndl_scrapy.web import dom

AWKWARD = st.text(st.sampled_from("ab1-_'\"\\ \t\n<>&.:#[]()é書\xa0\x7f"), min_size=1, max_size=8)
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def two_paragraphs(attribute, value):
    document = dom.parse("<p>other</p><p>this</p>")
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
