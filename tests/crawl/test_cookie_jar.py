import random
from datetime import UTC, datetime, timedelta

import pytest
from scrapy import Request
from scrapy.http import Response

from wndl_scrapy.crawl.middlewares.cookies import StandardCookies, merge_cookies

SHOP = "http://shop.example.com/a/b"
PAST, FUTURE = "Thu, 01 Jan 1970 00:00:00 GMT", "Fri, 31 Dec 9999 23:59:59 GMT"


@pytest.fixture(autouse=True)
def bundled_suffix_list():
    from wndl_scrapy.crawl.scrapy_internals.cookies import use_bundled_suffix_list

    use_bundled_suffix_list()


def sent(set_cookies, to=SHOP, source=SHOP, **headers):
    cookies = StandardCookies()
    lines = [line.encode("latin-1") for line in set_cookies]
    cookies.process_response(Request(source), Response(source, headers={"Set-Cookie": lines, **headers}))
    request = Request(to)
    cookies.process_request(request)
    return (request.headers.get("Cookie") or b"").decode("latin-1")


@pytest.mark.parametrize(
    "pair",
    [
        "a=1",
        "a=",
        'a="x y"',
        'a={"b":[1,2]}',
        "a=M\xfcn",
        "a=\xe8\x8c\xb6",
        "a=b=c",
        "alone",
        "a[0]=1",
        "$a=1",
        "path=1",
    ],
)
def test_a_cookie_goes_back_as_it_came(pair):
    assert sent([pair]) == pair


@pytest.mark.parametrize(
    "attributes",
    [
        "Path=shop",
        "Path",
        "Path=/a/",
        "Domain=",
        "Domain",
        "Domain=.EXAMPLE.com",
        "Version=1",
        'Version="1"; Port="9"',
        "Max-Age=soon",
        "Max-Age=1.5",
        "Expires=0",
        "Expires=Session",
        "Expires=Mon, 31 Feb 2001 00:00:00 GMT",
        f"Expires={FUTURE}",
        f"Expires={PAST}; Max-Age=60",
        "SameSite=None; Partitioned;; HttpOnly",
    ],
)
def test_an_odd_attribute_loses_no_cookie(attributes):
    assert sent([f"a=1; {attributes}"]) == "a=1"


@pytest.mark.parametrize(
    "attributes", ["Max-Age=0", "Max-Age=-1", f"Expires={PAST}", "expires=Sun Nov  6 08:49:37 1994"]
)
def test_a_cookie_is_deleted(attributes):
    assert sent(["a=1", "b=2", f"a=gone; {attributes}"]) == "b=2"


@pytest.mark.parametrize(
    ("attributes", "source", "to", "is_sent"),
    [
        ("", "http://example.com/", "http://www.example.com/", False),
        ("", "http://example.com/", "https://example.com:8443/", True),
        ("Domain=example.com", "http://example.com/", "http://a.b.example.com/", True),
        ("Domain=example.com", "http://a.example.com/", "http://example.com/", True),
        ("Domain=example.com", "http://example.com/", "http://badexample.com/", False),
        ("Domain=other.com", "http://example.com/", "http://other.com/", False),
        ("Domain=co.uk", "http://a.co.uk/", "http://b.co.uk/", False),
        ("Domain=github.io", "http://a.github.io/", "http://b.github.io/", False),
        ("Domain=localhost", "http://localhost/", "http://localhost/", True),
        ("Domain=intranet", "http://intranet/", "http://intranet/", True),
        ("Domain=10.0.0.1", "http://10.0.0.1/", "http://10.0.0.1/", True),
        ("Domain=0.0.1", "http://10.0.0.1/", "http://11.0.0.1/", False),
        ("", "http://[::1]/", "http://[::1]/", True),
        ("Secure", "https://example.com/", "http://example.com/", False),
        ("Path=/a", SHOP, "http://shop.example.com/ab", False),
        ("", SHOP, "http://shop.example.com/", False),
        ("", SHOP, "http://shop.example.com/a", True),
    ],
)
def test_where_a_cookie_goes(attributes, source, to, is_sent):
    assert sent([f"a=1; {attributes}"], to, source) == ("a=1" if is_sent else "")


def test_longer_paths_come_first_and_then_older_cookies():
    assert sent(["z=1; Path=/", "y=2; Path=/", "z=3; Path=/a", "z=4; Path=/"]) == "z=3; z=4; y=2"


def test_an_expiry_is_on_the_servers_clock():
    date = "Mon, 01 Jan 2001 00:00:00 GMT"
    assert sent(["a=1; Expires=Mon, 01 Jan 2001 01:00:00 GMT", f"b=2; Expires={PAST}"], Date=date) == "a=1"


def test_dates_in_any_usual_form():
    chance = random.Random(1)
    forms = [
        "%a, %d %b %Y %H:%M:%S GMT",
        "%A, %d-%b-%y %H:%M:%S UTC",
        "%a %b %d %H:%M:%S %Y",
        "%d %B %Y %H:%M:%S",
    ]
    for _ in range(200):
        days = chance.choice([-1, 1]) * chance.randint(1, 5000)
        date = (datetime.now(UTC) + timedelta(days)).strftime(chance.choice(forms))
        assert sent([f"a=1; Expires={date}"]) == ("a=1" if days > 0 else ""), date


def test_a_site_that_sets_a_new_cookie_on_every_page_loses_the_oldest():
    assert sent([f"c{n}=1" for n in range(200)]).split("; ") == [f"c{n}=1" for n in range(20, 200)]


def test_a_written_cookie_wins_over_the_jars():
    assert merge_cookies(b"shop=b;x=1;", b"sid=1; shop=a") == b"shop=b; x=1; sid=1"
