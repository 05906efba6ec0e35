"""What `scrapy crawl wndl` sends, and what it makes of the answers."""

import gzip
import itertools
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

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
    episode,
    link_field,
    listing,
    node,
    priced,
    prices,
    program,
    query,
    request,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import Respond, Site, moved, with_cookie
from tests.support.tls import self_signed
from wndl_scrapy.crawl.middlewares.backoff import retry_after


def test_no_default_of_scrapys_drops_a_request(crawl, site, other_site):
    hrefs = {
        "fragment": "/p?x=1#a",
        "order": "/p?x=1&x=2",
        "reorder": "/p?x=2&x=1",
        "long": "/p?" + "x" * 3000,
        "old": "/old1",
        "older": "/old2",
        "cookie": "/needs-cookie",
        "reloads": "/reloads",
        "offsite": f"{other_site.url}/p",
    }
    site.pages = other_site.pages = {
        "/": "".join(f'<li><h3>{title}</h3><a href="{href}">see</a>' for title, href in hrefs.items()),
        "/p": "<p>1",
        "/old1": moved("/p"),
        "/old2": moved("/p"),
        "/needs-cookie": lambda got: "<p>1" if got.cookies else moved("/needs-cookie", Set_Cookie="seen=1"),
        "/reloads": '<meta http-equiv="refresh" content="0"><p>1',
    }
    crawl(PRICES).gives([{"title": title, "price": "1"} for title in hrefs])


def test_an_address_goes_out_as_a_browser_sends_it(crawl, site):
    site.pages = {"/": '<li><h3>a</h3><a href="/b[1]?q=%b7|é y">see</a>', "/b[1]": "<p>a$"}
    crawl(PRICES).gives(priced("a"))
    assert site.targets[1] == "/b[1]?q=%b7|%C3%A9%20y"
    assert site.log[1].headers["Referer"] == f"{site.url}/"


def test_a_page_that_only_refreshes_is_passed_through(crawl, site):
    waits = iter(['<meta http-equiv="refresh" content="0">Please wait', "<p>b$"])
    site.pages = {
        "/": listing("ab"),
        "/book/a": '<meta http-equiv="refresh" content="0; url=/moved"><p>Redirecting',
        "/moved": '<meta http-equiv="refresh" content="5; url=/"><p>a$',
        "/book/b": lambda got: next(waits),
    }
    crawl(PRICES).gives(priced("ab"))


def test_each_input_row_has_its_own_cookies_even_with_the_http_cache(crawl, site, tmp_path):
    site.pages = {
        "/": lambda got: with_cookie("hello", f"who={got.params['who']}"),
        "/mine": lambda got: listing([got.cookies]),
    }
    text = script(start("/", "door", query(who="$who")), node("door", edge("/mine", "list")), LIST)
    inputs = crawl.write("who\nann\nbo\n", "in.csv")
    for _ in range(2):
        done = crawl(
            text,
            f"inputs={inputs}",
            HTTPCACHE_ENABLED=True,
            HTTPCACHE_DIR=tmp_path / "cache",
            CONCURRENT_REQUESTS=1,
        )
        done.gives(titled(["who=ann", "who=bo"]))
    assert len(site.log) == 4


def test_a_form_is_posted_with_its_token_and_cookie(crawl, site):
    form = "<form method=post action=/find><input type=hidden name=token value=t><input name=q></form>"
    site.pages = {"/": with_cookie(form, "s=1"), "/find": moved("/found", 303), "/found": listing("a")}
    home = node("home", rule(link_field("form", "form")), edge("$form", "list", query(q="$name")))
    crawl(script(start("/", "home"), home, LIST), "name=x y").gives(titled("a"))
    _, post, after = site.log
    assert (post.body, post.cookies, post.headers["Origin"]) == (b"token=t&q=x+y", "s=1", site.url)
    assert (after.method, after.headers["Origin"]) == ("GET", None)


def test_wait_bounds_each_attempt_and_retry_counts_the_further_ones(crawl, site):
    site.pages = {"/": listing("ab"), "/book/a": "<p>a$", "/book/b": lambda got: site.closing.wait() and 500}
    done = crawl(prices(tag("Timeout", Wait="1.5", Retry=1)))
    done.gives(priced("a"), status=3)
    done.says(3, f"failed: GET {site.url}/book/b (node book): DownloadTimeoutError")
    assert site.targets.count("/book/b") == 2


def test_retries_back_off_and_obey_retry_after(crawl, site):
    answers = iter([500, 503, Respond("", 429, {"Retry-After": "1"}), listing("a")])
    site.pages = {"/": lambda got: next(answers)}
    crawl(TITLES, WNDL_RETRY_BACKOFF=0.1).gives(titled("a"))
    gaps = [later.time - earlier.time for earlier, later in itertools.pairwise(site.log)]
    assert all(gap >= least for gap, least in zip(gaps, (0.07, 0.14, 0.95), strict=True))


def test_a_retry_after_of_over_five_minutes_is_a_failure_at_once(crawl, site):
    site.pages = {"/": Respond("", 503, {"Retry-After": "3600"})}
    crawl(TITLES).says(3, "HTTP 503 with Retry-After: 3600")
    assert len(site.log) == 1


def test_retry_after_may_be_a_date():
    header = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after(header.encode()) == pytest.approx(3600, abs=600)
    assert retry_after(b"soon") is None


def test_robots_txt_is_obeyed_with_its_crawl_delay(crawl, site):
    robots = Respond("User-agent: *\nDisallow: /book/b\nCrawl-delay: 0.1\n")
    site.pages = {"/robots.txt": robots, "/": listing("ab"), **book_pages("ab")}
    done = crawl(PRICES)
    done.gives(priced("a"), status=3)
    done.says(3, "/book/b (node book): Forbidden by robots.txt", "asks for 0.1 s between requests")


def test_a_site_that_is_down_gets_a_message(crawl, site):
    site.close()
    crawl(TITLES).says(3, "ConnectionRefused")


def test_bad_pages_cost_only_their_own_rows(crawl, site):
    site.pages = {
        "/": listing("abcde") + '<li><h3>f</h3><a href="http://[">see</a>',
        **book_pages("a"),
        "/book/b": "<p>" + "x" * 20_000,
        "/book/c": moved("/book/c"),
        "/book/d": Respond("<p>", headers={"Content-Type": "text/xml"}),
        "/book/e": moved("file:///etc/hostname"),
    }
    done = crawl(PRICES, DOWNLOAD_MAXSIZE=10_000)
    done.gives([*priced("a"), {"title": "f", "price": None}], status=3)
    done.says(3, "/book/b", "max redirections", "XML is malformed", "HTTP 302 to file:")


def test_certificates_are_verified(crawl, tmp_path):
    secure = Site(self_signed(tmp_path))
    secure.pages = {"/": listing("a")}
    try:
        crawl(TITLES.replace(HOST, secure.url)).says(3, "certificate")
        crawl(TITLES.replace(HOST, secure.url), DOWNLOAD_VERIFY_CERTIFICATES=False).gives(titled("a"))
    finally:
        secure.close()


def test_a_password_stays_with_its_origin_and_out_of_the_log(crawl, site, other_site):
    secret, header = "pä ss&word", "Basic bWU6cMOkIHNzJndvcmQ="

    def guarded(page):
        return lambda got: page if got.headers["Authorization"] == header else 401

    links = {
        "here": "/here",
        "hop": "/hop",
        "there": f"{other_site.url}/there",
        "back": f"{other_site.url}/back",
        "fails": "/fails",
    }
    site.pages = {
        "/": guarded(
            "".join(f'<li><h3>{title}</h3><a href="{href}">see</a>' for title, href in links.items())
        ),
        "/here": guarded("<p>1"),
        "/hop": guarded(moved(f"{other_site.url}/there")),
        "/fails": 500,
    }
    other_site.pages = {"/there": "<p>1", "/back": moved(f"{site.url}/here")}
    steps = request("in", title="$title", url="$url"), request("open", price="$price")
    text = script(
        start("/", "list", query(key="$password"), ID="in"),
        node("list", LIST_RULE, edge("$url", "book", ID="open")),
        BOOK,
        program=program(
            episode("e", *steps, User="me", Passwd="$password"), In="password", Out="title price", Tmp="url"
        ),
    )
    done = crawl(text, env={"WNDL_INPUT_password": secret}, LOG_LEVEL="DEBUG")
    done.gives([{"title": title, "price": "1"} for title in ("here", "hop", "there", "back")], status=3)
    assert not any(
        got.headers["Authorization"] or "key" in (got.headers["Referer"] or "") for got in other_site.log
    )
    assert "/?key=[secret]" in done.err
    assert "word" not in done.err.replace("password", "")


RESOLVER = """
from scrapy.resolver import CachingThreadedResolver
from twisted.internet.defer import succeed

class Resolver(CachingThreadedResolver):
    def getHostByName(self, name, timeout=()):
        return succeed(name if name[0].isdigit() else "93.184.216.34" if name == "public.test" else "127.0.0.1")
"""


def test_a_public_site_cannot_lead_into_the_local_network(crawl, site, other_site):
    # The site is the proxy for every request, so nothing leaves this machine whatever the guard does.
    port = other_site.server_port
    links = {
        "fine": "/p",
        "ip": f"{other_site.url}/p",
        "name": f"http://inside.test:{port}/p",
        "redirect": "/hop",
    }
    site.pages = {
        "/": "".join(f'<li><h3>{title}</h3><a href="{href}">see</a>' for title, href in links.items()),
        "/p": "<p>1",
        "/hop": moved(f"http://localhost:{port}/p"),
    }
    crawl.write(RESOLVER, "resolver.py")
    text = PRICES.replace(HOST, "http://public.test")
    done = crawl(text, env={"http_proxy": site.url}, TWISTED_DNS_RESOLVER="resolver.Resolver")
    done.gives([{"title": "fine", "price": "1"}], status=3)
    assert done.err.count("is a loopback address, and no entrance is on one") == 3
    assert all(target.startswith("http://public.test/") for target in site.targets)


def test_half_a_page_is_never_taken_for_a_whole_one(crawl, site):
    whole = gzip.compress(("<p>a$</p>" + "".join(map(str, range(5000)))).encode())
    site.pages = {
        "/": listing("abcd"),
        "/book/a": Respond(whole + b"\n", headers={"Content-Encoding": "gzip"}),
        "/book/b": Respond(whole[:2000], headers={"Content-Encoding": "gzip"}),
        "/book/c": Respond("<p>c", 206),
        "/book/d": Respond("Please wait", headers={"Refresh": "0"}),
    }
    done = crawl(PRICES)
    done.gives(priced("a"), status=3)
    done.says(3, "cut short", "HTTP 206", "still refreshes")


def test_a_hosts_limit_holds_without_a_delay(crawl, site):
    places = threading.Semaphore(2)

    def book(got):
        if not places.acquire(blocking=False):
            return 403
        time.sleep(0.05)
        places.release()
        return f"<p>{got.target[-1]}$"

    site.pages = {"/": listing("abcdefgh"), **{f"/book/{t}": book for t in "abcdefgh"}}
    crawl(PRICES, CONCURRENT_REQUESTS_PER_DOMAIN=2).gives(priced("abcdefgh"))


def test_retry_after_holds_back_the_requests_that_are_queued(crawl, site):
    answers = iter([Respond("", 429, {"Retry-After": "1"})])
    site.pages = {
        "/": listing("abc"),
        **{f"/book/{t}": lambda got, t=t: next(answers, f"<p>{t}$") for t in "abc"},
    }
    crawl(PRICES, CONCURRENT_REQUESTS_PER_DOMAIN=1).gives(priced("abc"))
    assert site.log[2].time - site.log[1].time >= 0.95


def test_the_first_cookie_fetches_no_suffix_list(crawl, site, other_site, tmp_path):
    site.pages = {"/": with_cookie(listing("a"), "a=1")}
    cold = {"TLDEXTRACT_CACHE": str(tmp_path / "cache"), "https_proxy": other_site.url}
    crawl(TITLES, env=cold).says(0, "1 row, complete")
    assert not (tmp_path / "cache").exists()


def test_a_script_header_does_not_follow_a_redirect_to_another_origin(crawl, site, other_site):
    site.pages, other_site.pages = (
        {"/": moved("/in", 307), "/in": moved(f"{other_site.url}/")},
        {"/": listing("a")},
    )
    sent = (
        tag("Header", Name="X-Key", Value="k"),
        tag("Header", Name="User-Agent", Value="me"),
        tag("Body", '{"a": 1}'),
    )
    crawl(script(start("/", "list", *sent), LIST)).gives(titled("a"))
    assert [(got.headers["X-Key"], got.headers["User-Agent"], got.body) for got in site.log] == [
        ("k", "me", b'{"a": 1}')
    ] * 2
    assert other_site.log[0].headers["X-Key"] is None


def test_a_stateful_next_page_whose_answer_is_lost_is_not_asked_for_again(crawl, site):
    site.pages = {"/": listing("a", "/next"), "/next": lambda got: site.closing.wait() and 500}
    text = script(
        start("/", "list"),
        node("list", LIST_RULE, edge("$next", "list", tag("Timeout", Wait=1))),
        Stateful="true",
    )
    crawl(text).gives(titled("a"), status=3)
    assert site.targets == ["/", "/next"]
