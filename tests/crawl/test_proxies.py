"""WNDL_PROXIES, with real proxies."""

import re
from collections import defaultdict

import pytest
from scrapy.settings import Settings

from tests.support.proxy import LOGIN, Tinyproxy, free_port
from tests.support.scripts import HOST, LIST_RULE, TITLES, edge, listing, node, script, start, tag, titled
from tests.support.server import Site
from tests.support.tls import self_signed
from wndl_scrapy.crawl.proxy_list import read_proxy_list
from wndl_scrapy.crawl.proxy_pool import FIRST_REST_SECONDS, ProxyPool
from wndl_scrapy.errors import InputError

PAGED = node("list", LIST_RULE, edge("$next", "list"))
RECORDS = tag("Records", tag("Field", Name="title", CSS="h3"), CSS="li")
SEARCH = script(start("/?q=${q}", "list"), PAGED)


@pytest.fixture
def proxies(tmp_path):
    both = [Tinyproxy(tmp_path, name) for name in ("one", "two")]
    yield both
    for proxy in both:
        proxy.stop()


def two_pages(got):
    word = got.params["q"]
    return listing([f"{word}2"]) if "p" in got.params else listing([f"{word}1"], f"/?q={word}&p=2")


def found(words):
    return titled([f"{word}{page}" for word in words for page in "12"])


def searches(crawl, words):
    return "inputs=" + str(crawl.write("\n".join(["q", *words]), "in.csv"))


def routes(site):
    used = defaultdict(list)
    for got in site.log:
        used[got.params["q"]].append(got.headers["X-Proxy"])
    return used


def entries(text):
    return read_proxy_list(Settings({"WNDL_PROXIES": text}))


def test_rows_are_spread_and_pass_over_proxies_that_are_dead_or_refuse_the_login(
    crawl, site, proxies, tmp_path
):
    site.pages = {"/": two_pages}
    one, two = (proxy.url for proxy in proxies)
    listed = [f"http://{LOGIN}@127.0.0.1:{free_port()}", one.replace("ann", "bob"), one, two]
    environment = {"WNDL_PROXIES": ",".join(listed)}
    done = crawl(
        SEARCH, searches(crawl, "abcdefgh"), env=environment, LOG_LEVEL="DEBUG", JOBDIR=tmp_path / "job"
    )
    done.gives(found("abcdefgh"))
    assert {tuple(route) for route in routes(site).values()} == {("one", "one"), ("two", "two")}
    assert re.findall(r"note: proxy (\d)", done.err) in (["1", "2"], ["2", "1"])
    stored = b"".join(path.read_bytes() for path in (tmp_path / "job").iterdir())
    assert "s3cret" not in done.err + stored.decode("latin-1")


def test_a_row_moves_on_when_its_proxy_dies_but_not_for_what_the_site_says(crawl, site, proxies):
    mishaps = iter([429, 503, 502])

    def page(got):
        if got.params.get("p") == "3":
            return listing("c")
        if got.params.get("p") == "2":
            proxies[0].stop()
            return listing("b", "/?q=x&p=3")
        return next(mishaps, listing("a", "/?q=x&p=2"))

    site.pages = {"/": page}
    crawl(SEARCH, "q=x", WNDL_PROXIES=",".join(proxy.url for proxy in proxies)).gives(titled("abc"))
    assert routes(site)["x"] == ["one"] * 5 + ["two"] * 2


def test_a_proxys_own_refusal_is_not_the_sites_answer(crawl, site, proxies, tmp_path):
    site.pages = {"/": two_pages}
    proxies.append(Tinyproxy(tmp_path, "closed", "Deny 127.0.0.1"))
    done = crawl(SEARCH, "q=x", WNDL_PROXIES=f"{proxies[2].url},{proxies[0].url}")
    done.gives(found("x"))
    assert "note: proxy 1" in done.err


def test_a_stateful_page_that_a_proxy_has_lost_is_not_sent_through_another(crawl, site, proxies):
    site.pages = {"/": listing("a", "/next"), "/next": lambda got: proxies[0].stop() or listing("b")}
    text = script(start("/", "list"), PAGED, Stateful="true")
    crawl(text, WNDL_PROXIES=",".join(proxy.url for proxy in proxies)).gives(titled("a"), status=3)
    assert site.targets == ["/", "/next"]


def test_https_goes_through_a_tunnel_and_never_without_a_proxy(crawl, proxies, tmp_path):
    secure = Site(self_signed(tmp_path))
    secure.pages = {"/": listing("a")}
    text, wrong = TITLES.replace(HOST, secure.url), proxies[0].url.replace("ann", "bob")
    try:
        done = crawl(text, WNDL_PROXIES=wrong, DOWNLOAD_VERIFY_CERTIFICATES=False)
        done.says(3, "the proxy failed", f"127.0.0.1:{proxies[0].port}")
        assert not secure.log
        crawl(text, WNDL_PROXIES=f"{wrong},{proxies[1].url}", DOWNLOAD_VERIFY_CERTIFICATES=False).gives(
            titled("a")
        )
    finally:
        secure.close()
    assert secure.log[0].headers["Proxy-Authorization"] is None


def test_an_input_names_the_proxy_of_a_rendered_page_and_of_its_requests(crawl, site, proxies):
    code = (
        "fetch('/price').then((r) => r.text()).then((t) => (document.body.innerHTML = `<li><h3>${t}</h3>`))"
    )
    site.pages = {"/": f"<body><script>{code}</script>", "/price": lambda got: got.headers["X-Proxy"]}
    text = script(start("/", "list", tag("Render", WaitFor="li")), node("list", tag("ExtractRule", RECORDS)))
    text = text.replace("<Map", '<Input Name="country" Type="InOut" Proxy="true"/><Map')
    listed = f"fr={proxies[0].url}, de=http://127.0.0.1:{free_port()}, DE={proxies[1].url}"
    done = crawl(text, "inputs=" + str(crawl.write("country\nde\nFR\n", "in.csv")), WNDL_PROXIES=listed)
    done.gives([{"country": "de", "title": "two"}, {"country": "FR", "title": "one"}])
    assert all(got.headers["X-Proxy"] for got in site.log)
    site.log.clear()
    crawl(text, "country=us", WNDL_PROXIES=listed).says(2, "asks for the proxy `us`")
    assert not site.log


@pytest.mark.parametrize(
    "entry",
    ["host:3128:ann:s3cret", "http://ann:s3cret/x@host:1", "http://ann:s3cret", "socks5://ann:s3cret@host:1"],
)
def test_a_bad_entry_is_refused_without_its_password(entry):
    with pytest.raises(InputError, match="WNDL_PROXIES") as caught:
        entries(f"http://fine:1,{entry}")
    assert "s3cret" not in str(caught.value)


def test_a_list_as_users_write_it():
    read = entries("a:1, ann:p=q@b:2/\n\nDE=http://ann:p@ss@c:3\r\n")
    assert [(entry.name, entry.address) for entry in read] == [
        (None, "http://a:1"),
        (None, "http://b:2"),
        ("de", "http://c:3"),
    ]


def test_a_dead_proxy_rests_longer_each_time_and_is_then_tried_again():
    now = [0]
    pool = ProxyPool(entries("a:1,b:1"), clock=lambda: now[0])
    first, second = pool.proxies
    pool.failed(pool.proxy_for(0), 0)
    assert [pool.proxy_for(row) for row in (0, 1, 2)] == [second] * 3
    now[0] += FIRST_REST_SECONDS
    assert [pool.proxy_for(row) for row in (0, 4)] == [second, first]
    pool.failed(first, 4)
    now[0] += FIRST_REST_SECONDS
    assert pool.proxy_for(6) is second
    now[0] += FIRST_REST_SECONDS
    assert pool.proxy_for(8) is first
