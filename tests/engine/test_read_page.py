import pytest

from tests.support.scripts import HOST, edge, field, node, rule, script, start, tag
from tests.support.simulation import simulate
from wndl_scrapy.engine.fetch import FailureKind
from wndl_scrapy.web.page import Page

RULE = rule(
    tag("Records", field("title", JSON="title"), JSON="items"), field("next", JSON="next", Type="Edge")
)
API = script(start("/", "list"), node("list", RULE, edge("$next", "list")))
FIRST = {"items": [{"title": "a"}], "next": "/2"}
EXPECTING = script(start("/", "book"), node("book", tag("Expect", CSS="h1"), rule(field("price", "p"))))


@pytest.mark.parametrize(
    ("text", "site", "kind", "status"),
    [
        (API, {}, FailureKind.HTTP_STATUS, 404),
        (API, {"/": FIRST, "/2": 503}, FailureKind.HTTP_STATUS, 503),
        (API, {"/": FIRST, "/2": {"error": "too many requests"}}, FailureKind.REFUSED, None),
        (API, {"/": Page(HOST, b'{"items": [', "application/json")}, FailureKind.UNREADABLE, None),
        (EXPECTING, {"/": "<p>Sign in</p>"}, FailureKind.REFUSED, None),
    ],
    ids=["missing entrance", "server error", "API error", "malformed", "unexpected"],
)
def test_a_failure_has_its_kind_and_status(text, site, kind, status):
    [failure] = simulate(text, site).report.failures
    assert (failure.kind, failure.status) == (kind, status)
