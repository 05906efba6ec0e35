"""The checks that a recorded script is given."""

import pytest

from tests.support.scripts import HOST, field, framed, node, rule, script, start, tag
from tests.support.simulation import simulate
from wndl_scrapy.record.infer.nodes import _login_check
from wndl_scrapy.web.page import Page


@pytest.mark.parametrize(("box", "status"), [("password", 3), ("Password", 3), ("PASSWORD", 3), ("text", 0)])
def test_the_login_check_knows_a_password_box_in_any_letter_case(box, status):
    expect = tag("Expect", **dict(_login_check(Page(HOST, b"<h1>Welcome</h1>"))))
    text = script(start("/", "home"), node("home", expect, rule(field("heading", "h1"))))
    page = framed(f"<h1>Hello</h1><form><input type={box}></form>")
    assert simulate(text, lambda _: page).report.status == status
