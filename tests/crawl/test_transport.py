"""Bodies that are cut short, redirects, cookies, robots.txt and the HTTP cache, in real runs."""

import gzip

import brotli
import pytest

from tests.support.scripts import (
    BOOK,
    HOST,
    LIST,
    LIST_RULE,
    PRICES,
    TITLES,
    book_pages,
    edge,
    listing,
    node,
    priced,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import Respond, Site, moved, with_cookie
from tests.support.tls import self_signed

NO_LENGTH = {"Content-Length": None}


def at_first(first, later):
    answers = iter([first])
    return lambda got: next(answers, later)


def hang_up(got):
    raise ConnectionError


def test_a_body_that_is_cut_short_is_asked_for_again(crawl, site):
    packed = brotli.compress(b"<p>wrong</p>" + bytes(range(256)) * 99)
    cut = {
        "a": Respond("<p>wrong</p>", headers={"Content-Length": 99}, ending="close"),
        "b": Respond(
            "c\r\n<p>wrong</p>\r\n", headers={**NO_LENGTH, "Transfer-Encoding": "chunked"}, ending="close"
        ),
        "c": Respond("<p>wrong</p>", headers=NO_LENGTH, ending="reset"),
        "d": Respond(packed[:-9], headers={"Content-Encoding": "br"}),
        "e": Respond(gzip.compress(b"<p>wrong</p>")[:5], headers={"Content-Encoding": "gzip"}),
        "f": Respond("not brotli", 503, {"Content-Encoding": "br"}),
    }
    site.pages = {f"/book/{t}": at_first(first, f"<p>{t}$") for t, first in cut.items()}
    site.pages |= {"/": listing("abcdefg"), "/book/g": cut["c"]}
    done = crawl(PRICES, RETRY_TIMES=1)
    done.gives(priced("abcdef"), status=3)
    done.says(3, "/book/g (node book): the body is cut short")


def test_under_tls_a_close_ends_a_body_and_a_reset_does_not(crawl, tmp_path):
    secure = Site(self_signed(tmp_path))
    whole = Respond("<html><body><p>a$</p></body></html>", headers=NO_LENGTH, ending="close")
    reset = Respond(whole.body.replace("a$", "wrong"), headers=NO_LENGTH, ending="reset")
    secure.pages = {"/": listing("a"), "/book/a": at_first(reset, whole)}
    try:
        crawl(PRICES.replace(HOST, secure.url), DOWNLOAD_VERIFY_CERTIFICATES=False).gives(priced("a"))
    finally:
        secure.close()
    assert secure.targets == ["/", "/book/a", "/book/a"]


def test_no_layer_repeats_a_stateful_next_page(crawl, site):
    half = Respond(gzip.compress(listing("b").encode())[:30], headers={"Content-Encoding": "gzip"})
    mishaps = {"gateway": 504, "half": half, "dropped": hang_up}
    for name, mishap in mishaps.items():
        site.pages |= {f"/{name}": listing([name], f"/{name}/next"), f"/{name}/next": mishap}
    text = script(start("/${page}", "list"), node("list", LIST_RULE, edge("$next", "list")), Stateful="true")
    inputs = crawl.write("\n".join(["page", *mishaps]), "in.csv")
    crawl(text, f"inputs={inputs}").gives(titled(mishaps), status=3)
    assert sorted(site.targets) == sorted(site.pages)


def test_a_redirect_is_resolved_as_a_browser_does(crawl, site):
    targets = {
        "x//a": "/book/x//a",
        "\\b[1]?q=|": "/b[1]?q=|",
        "/caf\xc3\xa9?q=\xe9": "/caf%C3%A9?q=%E9",
        f"{site.url}/x/../%7ed": "/%7ed",
    }
    site.pages = {"/": listing("abcd")}
    for title, (location, target) in zip("abcd", targets.items(), strict=True):
        site.pages |= {f"/book/{title}": moved(location), target: f"<p>{title}$"}
    crawl(PRICES).gives(priced("abcd"))


def test_a_redirect_to_another_host_gets_that_hosts_limits_and_proxy(crawl, site, other_site):
    elsewhere = f"http://localhost:{other_site.server_port}"
    site.pages = {"/": listing("abc"), **{f"/book/{t}": moved(f"{elsewhere}/book/{t}") for t in "abc"}}
    other_site.pages = book_pages("abc")
    environment = {"http_proxy": site.url, "no_proxy": "localhost"}
    crawl(PRICES, env=environment, DOWNLOAD_SLOTS='{"localhost": {"delay": 0.5, "jitter": 0}}').gives(
        priced("abc")
    )
    assert other_site.log[-1].time - other_site.log[0].time > 0.5
    assert sorted(other_site.targets) == ["/book/a", "/book/b", "/book/c"]


HANDLER = """
from scrapy.http import HtmlResponse

class Handler:
    lazy = True

    async def download_request(self, request):
        if request.url.endswith("robots.txt"):
            return HtmlResponse(request.url, body=b"User-agent: *\\nDisallow: /private")
        if request.url.endswith("/"):
            return HtmlResponse(request.url, body=PAGE)
        to = {"a": "http://93.184.216.34/new", "b": "http://127.0.0.1/admin", "c": "http://93.184.216.34/private"}
        return HtmlResponse(to[request.url[-1]], body=b"<p>a$")

    async def close(self):
        pass
"""


def test_a_handler_that_follows_redirects_itself_is_held_to_the_same_rules(crawl):
    # The handler answers every request itself, so nothing is sent anywhere.
    crawl.write(HANDLER.replace("PAGE", repr(listing("abc").encode())), "handler.py")
    done = crawl(
        PRICES.replace(HOST, "http://93.184.216.34"), DOWNLOAD_HANDLERS='{"http": "handler.Handler"}'
    )
    done.gives(priced("a"), status=3)
    done.says(3, "127.0.0.1 is a loopback address", "Forbidden by robots.txt")


def test_a_scripts_cookie_joins_the_sites_and_stays_with_its_origin(crawl, site, other_site):
    site.pages = {
        "/": moved("/again", Set_Cookie=["sid=1", "shop=a"]),
        "/again": moved("/last", Set_Cookie="sid=2"),
        "/last": moved(f"{other_site.url}/"),
    }
    other_site.pages = {"/": listing("a")}
    crawl(script(start("/", "list", tag("Header", Name="Cookie", Value="shop=b")), LIST)).gives(titled("a"))
    assert [got.cookies for got in site.log] == ["shop=b", "shop=b; sid=1", "shop=b; sid=2"]
    assert other_site.log[0].cookies == "sid=2; shop=a"


def test_the_last_of_two_content_types_counts(crawl, site):
    types = ["text/html; charset=iso-8859-1", "text/html; charset=big5"]
    site.pages = {"/": Respond(listing(["茶"]).encode("big5"), headers={"Content-Type": types})}
    crawl(TITLES).gives(titled(["茶"]))


@pytest.mark.parametrize(("robots", "cause"), [(503, "HTTP 503"), (hang_up, "Download")])
def test_a_robots_txt_that_cannot_be_read_forbids_the_site(crawl, site, robots, cause):
    site.pages = {"/robots.txt": robots, "/": listing("a")}
    crawl(TITLES).says(3, f"robots.txt cannot be read, which forbids the whole site: {cause}")
    assert not site.log


def test_a_robots_txt_is_asked_for_until_it_answers_and_an_error_page_has_no_rules(crawl, site):
    answers = iter([500, 500, 500, Respond("User-agent: *\nDisallow: /", 404)])
    site.pages = {"/robots.txt": lambda got: next(answers), "/": listing("a")}
    crawl(TITLES).gives(titled("a"))


def test_a_scripts_user_agent_picks_its_group_whose_delay_autothrottle_keeps(crawl, site):
    robots = "\ufeffUser-agent: pricebot\nDisallow: /book/d\nCrawl-delay: 0.3\n\nUser-agent: *\nDisallow: /\n"
    site.pages = {"/robots.txt": robots, "/": listing("abcd"), **book_pages("abcd")}
    agent = tag("Header", Name="User-Agent", Value="PriceBot/1.0")
    text = script(start("/", "list", agent), node("list", LIST_RULE, edge("$url", "book", agent)), BOOK)
    crawl(text, AUTOTHROTTLE_ENABLED=True, AUTOTHROTTLE_START_DELAY=0).gives(priced("abc"), status=3)
    assert site.log[-1].time - site.log[0].time > 0.7


def test_the_http_cache_keeps_no_failure(crawl, site, tmp_path):
    half = Respond(gzip.compress(b"<p>b$")[:12], headers={"Content-Encoding": "gzip"})
    site.pages = {"/": listing("ab"), "/book/a": at_first(503, "<p>a$"), "/book/b": at_first(half, "<p>b$")}
    for _ in range(2):
        crawl(PRICES, HTTPCACHE_ENABLED=True, HTTPCACHE_DIR=tmp_path / "cache").gives(priced("ab"))
    assert len(site.log) == 5


def test_a_proxys_password_outlives_a_refresh(crawl, site):
    site.pages = {
        "/": with_cookie('<meta http-equiv="refresh" content="0; url=/on">', "a=1"),
        "/on": listing("a"),
    }
    crawl(TITLES, env={"http_proxy": site.url.replace("//", "//me:pw@")}).gives(titled("a"))
    assert [got.headers["Proxy-Authorization"] for got in site.log] == ["Basic bWU6cHc="] * 2
