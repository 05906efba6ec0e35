"""The functions that the child calls are the standard library's, as it cannot import a test module."""

import operator
import os
import sys

import pytest

from wndl_scrapy import ScriptError, check
from wndl_scrapy.crawl.child import ChildCrashedError, call_in_child, stream_from_child


def test_the_function_runs_in_another_process_and_its_result_comes_back():
    assert call_in_child(os.getppid) == os.getpid()


def test_what_the_function_sends_is_yielded():
    assert list(stream_from_child(operator.call, {"title": "Emma"})) == [{"title": "Emma"}]


def test_printing_and_reading_do_not_disturb_the_messages(capfd):
    assert call_in_child(os.write, 1, b"noise") == 5
    assert capfd.readouterr() == ("", "noise")
    assert call_in_child(os.read, 0, 1) == b""


def test_an_error_of_ours_is_raised_in_the_parent(tmp_path):
    (tmp_path / "bad.xml").write_text("<WNDL/>")
    with pytest.raises(ScriptError, match=r"bad\.xml"):
        call_in_child(check, tmp_path / "bad.xml")


def test_a_child_that_ends_without_a_result_is_an_error():
    with pytest.raises(ChildCrashedError, match="status 7"):
        call_in_child(sys.exit, 7)
