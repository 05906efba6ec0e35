import copy
import json
import pickle
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.web.json_text import dump_json, load_json, parse_json

LONG = "1234567890.123456789012"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(derandomize=True, database=None)
@given(st.from_regex(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?", fullmatch=True))
def test_any_number_keeps_its_value_through_reading_storing_and_writing(digits):
    value = parse_json(f'{{"a": [{digits}], "cut": "\\ud83d"}}')
    stored = load_json(dump_json(pickle.loads(pickle.dumps(copy.deepcopy(value))), indent=1).encode())
    assert stored == value
    assert json.loads(dump_json(stored), parse_float=Decimal)["a"] == [Decimal(digits)]


@settings(derandomize=True, database=None)
@given(VALUES)
def test_other_values_are_written_as_the_standard_library_writes_them(value):
    expected = json.dumps(value, ensure_ascii=False, sort_keys=True)
    assert dump_json(value, sort_keys=True) == expected
    assert dump_json([value, parse_json(LONG)], sort_keys=True) == f"[{expected}, {LONG}]"


def test_numbers_that_differ_beyond_a_float_are_not_equal():
    first, second = parse_json(f"[{LONG}, {LONG}1]")
    assert first != second
    assert len({first, second, parse_json(LONG)}) == 2
    assert f"{first} {first!s}" == f"{LONG} {LONG}"


@pytest.mark.parametrize("text", ["NaN", "Infinity", "-Infinity", "1e999"])
def test_what_is_not_finite_is_null(text):
    assert parse_json(f"[{text}]") == [None]
    assert dump_json({"a": [float(text)]}) == '{"a": [null]}'
