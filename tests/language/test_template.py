import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.diagnostics import Diagnostics, Place
from wndl_scrapy.engine.rows import fill
from wndl_scrapy.language.template import parse_template


def filled(written, **values):
    diagnostics = Diagnostics()
    template = parse_template(written, Place("s.xml"), diagnostics)
    assert not diagnostics.problems
    return fill(template, values)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("$a", "1"),
        ("$$a", "$a"),
        ("$$$$a", "$$a"),
        ("x$a", "x$a"),
        ("${a}${a}", "11"),
        ("$${a}", "${a}"),
        ("$$${a}", "$1"),
        ("${b}x", None),
    ],
)
def test_references_and_escapes(written, expected):
    assert filled(written, a="1") == expected


@settings(derandomize=True, database=None)
@given(st.text("${}a ", max_size=12))
def test_a_value_is_never_read_as_a_reference(value):
    assert filled("<${v}>", v=value, a="leak") == f"<{value}>"
