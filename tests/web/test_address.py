import pytest

from wndl_scrapy.web.address import Reach, is_demo, reach, referrer, resolve
from wndl_scrapy.web.request import HttpRequest, Link, follow


@pytest.mark.parametrize(
    ("href", "charset", "expected"),
    [
        (" ../x\n/y z ", "utf-8", "http://shop.test/x/y%20z"),
        ("\\\\Other.test:80\\p", "utf-8", "http://other.test/p"),
        ("?a=%b7%zz", "utf-8", "http://shop.test/a/b?a=%b7%zz"),
        ("書?q=書😀", "big5", "http://shop.test/a/%E6%9B%B8?q=%AE%D1%26%23128512%3B"),
        ("http://[bad", "utf-8", None),
    ],
)
def test_resolving(href, charset, expected):
    assert resolve(href, "http://shop.test/a/b", charset) == expected


@pytest.mark.parametrize(
    "href", ["file:///etc/hostname", "data:,x", "ftp://shop.test/", "JavaScript:go()", "http://"]
)
def test_only_the_web_is_followed(href):
    assert follow(Link(href, "http://shop.test/", "utf-8")) is None


def test_parameters_replace_or_add_and_leave_the_rest_as_written():
    link = Link("/s?keep=%b7&a+b=1&a+b=2#f", "http://shop.test/", "utf-8")
    params = [("a b", "x&y"), ("n", "1"), ("n", "2")]
    assert follow(link, params) == HttpRequest("GET", "http://shop.test/s?keep=%b7&a+b=x%26y&n=1&n=2")
    assert follow(link, params, "POST")[1:3] == (
        "http://shop.test/s?keep=%b7&a+b=1&a+b=2",
        b"a+b=x%26y&n=1&n=2",
    )


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        (["127.9.9.9", "::1", "0.0.0.0", "::ffff:127.0.0.1", "localhost", "a.localhost."], Reach.LOOPBACK),
        (["10.0.0.1", "192.168.1.1", "100.64.0.1", "fd00::1"], Reach.PRIVATE),
        (["169.254.1.1", "fe80::1"], Reach.LINK_LOCAL),
        (["93.184.216.34"], Reach.PUBLIC),
        (["shop.test", "notlocalhost"], None),
    ],
)
def test_classes_of_address(hosts, expected):
    assert {reach(host) for host in hosts} == {expected}


def test_another_site_learns_only_the_origin_and_a_plain_one_nothing():
    targets = "https://a.test/x", "https://b.test/", "http://a.test/"
    assert [referrer("https://a.test/p?key=1", url) for url in targets] == [
        "https://a.test/p?key=1",
        "https://a.test/",
        None,
    ]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://books.demo.localhost/a", True),
        ("http://books.demo.localhost:8000/", False),
        ("http://books.demo.localhost.example/", False),
        ("https://shop.example/?from=books.demo.localhost", False),
    ],
)
def test_only_the_built_in_sites_are_the_demo(url, expected):
    assert is_demo(url) is expected
