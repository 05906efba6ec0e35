import pytest

from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.verify import Mismatch, first_mismatch
from wndl_scrapy.web.page import Page

PAGE = Page("https://shop.example/", "<li><a href=/1>Café noir</a><i>$1</i><li><a href=/2>Tea</a>".encode())
RULE = """<ExtractRule><Records CSS="li">
  <Field Name="t" CSS="a"/><Field Name="u" CSS="a::attr(href)"/><Field Name="p" CSS="i"/>
</Records></ExtractRule>"""


@pytest.mark.parametrize(
    ("records", "fault"),
    [
        ([{"t": "Tea", "p": None}, {"t": "Café noir", "p": "$1"}], None),
        ([{"t": " Cafe\u0301\n noir"}], None),
        ([{"u": "/1"}, {"u": "https://shop.example/2"}], None),
        ([{"t": "Tea", "p": "$1"}], (1, "t", "Tea", "Café noir")),
        ([{"t": "Café noir", "u": "/1", "p": None}], (1, "p", None, "$1")),
        ([{"t": "Tea"}, {"t": "Tea"}], (2, "t", "Tea", "Café noir")),
        ([{"t": "Tea"}, {"t": "Café noir"}, {"t": "Tea"}], (3, "t", "Tea", None)),
        ([{"t": "tea", "u": "/2"}], (1, "t", "tea", "Tea")),
    ],
)
def test_each_example_needs_a_record_of_its_own(records, fault):
    assert first_mismatch(RULE, [Example("menu", PAGE, tuple(records))]) == (
        fault and Mismatch("menu", *fault)
    )


def test_a_mismatch_names_the_field_and_value():
    mismatch = first_mismatch(RULE, [Example("menu", PAGE, ({"t": "Milk\x1b"},))])
    assert str(mismatch).startswith('menu: record 1: no rule gives "t" = "Milk\\u001b"')
