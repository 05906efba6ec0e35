import pytest

import wndl_scrapy
from tests.support.scripts import PRICES, listing
from tests.support.server import QUICK, Respond, moved
from wndl_scrapy.engine.fetch import FailureKind


def test_each_way_in_which_a_request_fails_has_its_kind(crawl, site):
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /book/d",
        "/": listing("abcdef"),
        "/book/a": 403,
        "/book/b": moved("/book/b"),
        "/book/c": '<meta http-equiv="refresh" content="0">',
        "/book/e": Respond("packed", headers={"Content-Encoding": "compress"}),
        "/book/f": Respond("<p>cut", headers={"Content-Length": 999, "Connection": "close"}),
    }
    with pytest.raises(wndl_scrapy.FetchError) as raised:
        list(wndl_scrapy.run(crawl.write(PRICES), settings=QUICK))
    assert {failure.url[-1]: (failure.kind, failure.status) for failure in raised.value.report.failures} == {
        "a": (FailureKind.HTTP_STATUS, 403),
        "b": (FailureKind.REDIRECT_LOOP, None),
        "c": (FailureKind.REDIRECT_LOOP, None),
        "d": (FailureKind.BLOCKED, None),
        "e": (FailureKind.UNREADABLE, None),
        "f": (FailureKind.CUT_SHORT, None),
    }
