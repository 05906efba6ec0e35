"""What a rendered edge sends and obeys, in a real browser."""

import gzip
import itertools
import signal
from pathlib import Path

import pytest

from tests.support.scripts import (
    HOST,
    LIST_RULE,
    TITLES,
    edge,
    field,
    link_field,
    listing,
    node,
    query,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import Respond, Site, finish, moved, run, wait_until, with_cookie
from tests.support.tls import self_signed
from wndl_scrapy.demo.catalogue import search

RENDER = tag("Render", WaitFor="li")
RENDERED = script(start("/", "list", RENDER), node("list", LIST_RULE))


def app(code):
    add = "const add = (t) => document.querySelector('ul').insertAdjacentHTML('beforeend', `<li><h3>${t}</h3>`);"
    return f"<!DOCTYPE html><ul></ul><a rel=next>more</a><script>{add}\n{code}</script>"


def shows(url, options="{}"):
    return app(f"fetch('{url}', {options}).then((response) => response.text()).then(add)")


def by_page(*children, render=RENDER):
    """Each input row opens its own page."""
    return script(start("/${page}", "list", render, *children), node("list", LIST_RULE))


def pages(crawl, *names):
    return "inputs=" + str(crawl.write("\n".join(["page", *names]), "pages.csv"))


def test_a_next_link_that_a_script_writes(crawl, site):
    code = """const p = Number(new URLSearchParams(location.search).get('p')); add('t' + p);
    if (p < 14) setTimeout(() => document.querySelector('a').href = '?p=' + (p + 7), 200)"""
    site.pages = {"/": app(code)}
    text = script(start("/", "list", RENDER), node("list", LIST_RULE, edge("$next", "list", RENDER)))
    crawl(text).gives(titled(["t0", "t7", "t14"]))
    assert site.targets == ["/", "/?p=7", "/?p=14"]


def test_an_app_that_routes_by_the_fragment(crawl, site):
    site.pages = {"/": app("add(location.hash); document.querySelector('a').href = '#/two'")}
    text = script(start("/#/one", "list", RENDER), node("list", LIST_RULE, edge("$next", "list", RENDER)))
    crawl(text).gives(titled(["#/one", "#/two"]))
    assert site.targets == ["/", "/"]


def test_max_bounds_the_clicks_and_says_so(crawl, site):
    site.pages = {"/": app("let n = 0; add(n); document.querySelector('a').onclick = () => add(++n)")}
    counted = node("list", rule(tag("Records", field("title", "h3"), CSS="li")))
    done = crawl(script(start("/", "list", tag("Render", Click="a:contains('more')", Max=2)), counted))
    done.gives(titled("012"))
    done.says(0, "reached its Max")


def test_a_total_counts_the_records_of_every_state(crawl, site):
    turns = "let n = 0; add(n); document.querySelector('a').onclick = () => { if (n < 2) { document.querySelector('li').remove(); add(++n) } }"
    site.pages = {"/all": app(turns) + "<b>3</b>", "/short": app(turns) + "<b>4</b>"}
    counted = node("list", rule(tag("Records", field("title", "h3"), CSS="li")), tag("Total", CSS="b"))
    done = crawl(
        script(start("/${page}", "list", tag("Render", Click="a")), counted), pages(crawl, "all", "short")
    )
    assert done.status, done.err
    assert "gave 3 of the 4 records" in done.err
    assert "of the 3 records" not in done.err


def test_a_script_from_a_site_with_a_bad_certificate_is_not_run(crawl, site, tmp_path):
    secure = Site(self_signed(tmp_path))
    secure.pages = {"/app.js": "add('a')"}
    site.pages = {"/": app("") + f'<script src="{secure.url}/app.js"></script>'}
    try:
        crawl(RENDERED, RETRY_TIMES=0).says(3, "certificate")
        assert not secure.log
        crawl(RENDERED, DOWNLOAD_VERIFY_CERTIFICATES=False).gives(titled("a"))
    finally:
        secure.close()


def test_scripts_come_at_once_and_data_politely_without_using_up_the_wait(crawl, site):
    scripts = "".join(f'<script src="/s.js?{n}"></script>' for n in range(12))
    code = "Promise.all([...'abcd'].map((t) => fetch('/data?' + t).then(() => add(t))))"
    packed = Respond(gzip.compress(b"var unpacked = true"), headers={"Content-Encoding": "gzip"})
    site.pages = {"/": scripts + app(f"unpacked && {code}"), "/s.js": packed, "/data": ""}
    text = script(start("/", "list", RENDER, tag("Timeout", Wait=5, Retry=0)), node("list", LIST_RULE))
    crawl(text, DOWNLOAD_DELAY=2, DOWNLOAD_DELAY_JITTER=0).gives(titled("abcd"))
    times = [got.time for got in site.log if got.target.startswith("/data")]
    assert times[-1] - times[0] > 5


def test_a_scripts_headers_reach_the_pages_own_requests_but_do_not_replace_its_own(crawl, site, other_site):
    site.pages = {
        "/": shows("/api", "{headers: {Authorization: 'page'}}")
        + f'<script src="{other_site.url}/s.js"></script>',
        "/api": "a",
    }
    other_site.pages = {"/s.js": ""}
    headers = (tag("Header", Name=name, Value="script") for name in ("X-Key", "Authorization", "User-Agent"))
    crawl(script(start("/", "list", *headers, RENDER), node("list", LIST_RULE))).gives(titled("a"))
    assert [(got.headers["X-Key"], got.headers["Authorization"]) for got in site.log] == [
        ("script", "script"),
        ("script", "page"),
    ]
    assert [got for got in other_site.log if "script" not in got.headers.values()] == other_site.log != []


def test_cookies_and_storage_pass_both_ways_within_each_input_row(crawl, site):
    site.pages = {
        "/": lambda got: with_cookie("hello", f"plain={got.params['who']}; HttpOnly"),
        "/hop": moved("/app", Set_Cookie="hop=1"),
        "/app": app(
            """document.cookie = 'hop=; max-age=0';
            fetch('/api').then((r) => r.text()).then((who) => { document.cookie = `script=${who}`; localStorage.who = who; add(who) })"""
        ),
        "/api": moved("/who", Set_Cookie="api=2"),
        "/who": lambda got: dict(pair.split("=") for pair in got.cookies.split("; "))["plain"],
        "/check": lambda got: "<p>" + " ".join(sorted(got.cookies.split("; "))),
        "/again": app("add(localStorage.who + ' ' + document.cookie.includes('plain'))"),
    }
    text = script(
        start("/", "door", query(who="$who")),
        node("door", edge("/hop", "app", RENDER)),
        node("app", rule(field("seen", "h3")), edge("/check", "check")),
        node("check", rule(field("cookies", "p")), edge("/again", "again", RENDER)),
        node("again", rule(field("stored", "h3"))),
    )
    inputs = crawl.write("who\nann\nbo\n", "in.csv")
    rows = [
        {"seen": w, "cookies": f"api=2 plain={w} script={w}", "stored": f"{w} false"} for w in ("ann", "bo")
    ]
    crawl(text.replace(HOST, site.url.replace("127.0.0.1", "localhost")), f"inputs={inputs}").gives(rows)
    assert all("hop=1" in got.cookies for got in site.log if got.target == "/app")


def test_a_form_that_a_script_fills_is_posted_in_its_charset_and_rendered(crawl, site):
    form = """<form method=post action=/find><input name=q><input name=token></form>
    <script>document.forms[0].token.value = '夢' + 6 * 7</script>"""
    site.pages = {
        "/": Respond(form.encode("big5"), headers={"Content-Type": "text/html; charset=big5"}),
        "/find": shows("/api", "{method: 'POST', body: new Uint8Array([0, 255])}"),
        "/api": "紅樓夢",
    }
    text = script(
        start("/", "door", tag("Render")),
        node("door", rule(link_field("form", "form")), edge("$form", "list", query(q="書"), RENDER)),
        node("list", LIST_RULE),
    )
    crawl(text).gives(titled(["紅樓夢"]))
    assert [(got.method, got.target, got.body) for got in site.log[1:]] == [
        ("POST", "/find", b"q=%AE%D1&token=%B9%DA42"),
        ("POST", "/api", b"\x00\xff"),
    ]
    assert (site.log[2].headers["Origin"], site.log[2].headers["Referer"]) == (site.url, f"{site.url}/find")


def test_a_password_goes_to_its_own_origin_only(crawl, site, other_site):
    cors = {"Access-Control-Allow-Origin": "*"}
    site.pages = {"/": shows("/api"), "/api": moved(f"{other_site.url}/data")}
    other_site.pages = {"/data": Respond("a", headers=cors)}
    crawl(RENDERED.replace(HOST, site.url.replace("//", "//me:pw@"))).gives(titled("a"))
    assert [got.headers["Authorization"] for got in site.log] == ["Basic bWU6cHc="] * 2
    assert [got.headers["Authorization"] for got in other_site.log] == [None]


RESOLVER = """
from scrapy.resolver import CachingThreadedResolver
from twisted.internet.defer import fail, succeed
from twisted.internet.error import DNSLookupError

class Resolver(CachingThreadedResolver):
    def getHostByName(self, name, timeout=()):
        return succeed(name) if name == "127.0.0.1" else fail(DNSLookupError(name))
"""


def test_no_script_can_lead_into_the_local_network(crawl, site, other_site):
    # The site is the proxy for every request, and the other site is all that there is to reach.
    inside, connections = other_site.url, []
    other_site.verify_request = lambda *connection: connections.append(connection) or True
    site.pages = {
        "/fetch": shows(inside),
        "/redirect": shows("/hop"),
        "/hop": moved(inside),
        "/navigate": app(f"location = '{inside}'"),
        "/others": app(
            f"""new WebSocket('{inside.replace("http", "ws")}'); new Image().src = '{inside}/image';
            navigator.sendBeacon('{inside}/beacon'); new EventSource('{inside}/events'); open('{inside}/window');
            new Worker(URL.createObjectURL(new Blob([`fetch('{inside}/worker')`])));
            document.body.insertAdjacentHTML('beforeend', '<iframe src="{inside}/frame"></iframe><link rel=preconnect href="{inside}">');
            setTimeout(add, 1500, 'a')"""
        ),
    }
    crawl.write(RESOLVER, "resolver.py")
    done = crawl(
        by_page(tag("Timeout", Wait=8)).replace(HOST, "http://public.test"),
        pages(crawl, "fetch", "redirect", "navigate", "others"),
        env={"http_proxy": site.url},
        TWISTED_DNS_RESOLVER="resolver.Resolver",
    )
    done.gives(titled("a"), status=3)
    assert done.err.partition("Summary")[2].count("is a loopback address, and no entrance is on one") == 3
    assert "live connection" in done.err
    assert not connections
    assert all(target.startswith("http://public.test/") for target in site.targets)


def test_robots_limits_and_dead_pages(crawl, site):
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /secret",
        "/robots": shows("/secret"),
        "/big-answer": shows("/big"),
        "/big": "x" * 30_000,
        "/big-page": app("add('x'.repeat(30000))"),
        "/leaves": app("location = '/missing'"),
        "/skips": app("fetch('/secret/tracker'); add('a')"),
    }
    names = "robots", "big-answer", "big-page", "leaves", "skips"
    done = crawl(
        by_page(), pages(crawl, *names), DOWNLOAD_MAXSIZE=20_000, WNDL_BROWSER_SKIP="tracker", RETRY_TIMES=0
    )
    done.gives(titled("a"), status=3)
    done.says(
        3, "/secret failed: Forbidden by robots.txt", "/big failed", "larger than DOWNLOAD_MAXSIZE", "/leaves"
    )
    assert not [target for target in site.targets if target.startswith("/secret")]


def test_wait_bounds_each_attempt_and_retry_counts_them(crawl, site):
    answers = itertools.chain([503], itertools.repeat("a"))
    site.pages = {
        "/never": app(""),
        "/hangs": shows("/hanging"),
        "/hanging": lambda got: site.closing.wait() and "",
        "/spins": app("setTimeout(() => { for (;;); })"),
        "/recovers": shows("/flaky"),
        "/flaky": lambda got: next(answers),
    }
    done = crawl(
        by_page(tag("Timeout", Wait=4, Retry=1)), pages(crawl, "never", "hangs", "spins", "recovers")
    )
    done.gives(titled("a"), status=3)
    done.says(3, "after 4 s, the page had nothing that matches WaitFor=li", "/hanging", "stopped responding")
    assert [site.targets.count(page) for page in ("/never", "/hangs", "/spins", "/recovers")] == [2] * 4


def test_an_endless_list_can_be_interrupted_and_the_browser_has_no_port(crawl, site):
    site.pages = {
        "/": app("let n = 0; add(n); document.querySelector('a').onclick = () => { add(++n); fetch('/') }")
    }
    process = crawl.start(RENDERED.replace('WaitFor="li"', 'Click="a"'))
    try:
        wait_until(lambda: len(site.log) > 2)
        commands = [Path(f"/proc/{pid}/cmdline").read_bytes() for pid in descendants(process.pid)]
    finally:
        process.send_signal(signal.SIGINT)
    finish(process).says(1, "the run was interrupted")
    assert any(b"--remote-debugging-pipe" in command for command in commands)
    assert not any(b"--remote-debugging-port" in command for command in commands)


def descendants(pid, depth=2):
    for children in Path(f"/proc/{pid}/task").glob("*/children") if depth else ():
        for child in children.read_text().split():
            yield child
            yield from descendants(child, depth - 1)


@pytest.mark.parametrize("path", ["pages", "scroll"])
def test_the_demo(path, tmp_path):
    text = (Path(__file__).parents[3] / "scripts/javascript.xml").read_text()
    text = text.replace("localhost/", f"localhost/{path}").replace("Click=", 'Scroll="true" Click=')
    (tmp_path / "demo.xml").write_text(text)
    done = run("wndl", "run", tmp_path / "demo.xml", "keyword=the")
    assert [row["title"] for row in done.rows] == [book.title for book in search("the")], done.err


NO_PLAYWRIGHT = "import sys; sys.modules['scrapy_playwright'] = sys.modules['playwright'] = None"


def test_without_the_extra_only_a_script_that_renders_is_refused(crawl, site):
    site.pages = {"/": listing("a")}
    crawl.write(NO_PLAYWRIGHT, "sitecustomize.py")
    crawl(RENDERED).says(2, "test.xml:2", 'pip install ".[browser]"')
    assert not site.log
    crawl(TITLES).gives(titled("a"))


def test_a_missing_browser_or_a_bad_setting_is_refused_before_any_request(crawl, site, tmp_path):
    crawl(RENDERED, env={"PATH": str(tmp_path)}).says(2, "none is on PATH", "apt install chromium")
    crawl(RENDERED, WNDL_BROWSER=tmp_path / "none").says(2, "is not a program")
    crawl(RENDERED, WNDL_BROWSER_SKIP="(").says(2, "not a regular expression")
    assert not site.log


def test_a_browser_that_does_not_start_fails_its_pages(crawl, site):
    site.pages = {"/": listing("a")}
    crawl(RENDERED, WNDL_BROWSER="false", RETRY_TIMES=0).says(3, "the browser failed")


def test_records_that_come_through_a_worker(crawl, site):
    def code(text):
        return Respond(text, headers={"Content-Type": "text/javascript"})

    register = "navigator.serviceWorker.register('/service.js'); navigator.serviceWorker.ready"
    site.pages = {
        "/shared": with_cookie(
            app("new SharedWorker('/js/shared.js').port.onmessage = (e) => add(e.data)"), "a=1"
        ),
        "/js/shared.js": code(
            "onconnect = async (e) => e.ports[0].postMessage(await (await fetch('data')).text())"
        ),
        "/js/data": lambda got: f"shared {got.cookies}",
        "/service": app(
            f"{register}.then(() => fetch('/data')).then((response) => response.text()).then(add)"
        ),
        "/data": "service",
    }
    done = crawl(by_page(), pages(crawl, "shared", "service"))
    done.gives(titled(["shared a=1", "service"]))
    done.says(0, "asked for a service worker")


def test_a_page_that_needs_its_service_worker_or_a_frame_of_another_site_gets_it(crawl, site, other_site):
    worker = """
    onactivate = (e) => e.waitUntil(clients.claim());
    onmessage = async (e) => e.source.postMessage(await (await fetch('/data')).text());
    onfetch = (e) => e.request.url.endsWith('/virtual') && e.respondWith(new Response('made up'));"""
    register = "const sw = navigator.serviceWorker; sw.register('/service.js');"
    frame = f"<iframe src='http://localhost:{other_site.server_port}/frame'></iframe>"
    site.pages = {
        "/service.js": Respond(worker, headers={"Content-Type": "text/javascript"}),
        "/data": "sent",
        "/message": app(
            f"add('first'); {register} sw.onmessage = (e) => add(e.data);"
            "sw.ready.then((registration) => registration.active.postMessage(1))"
        ),
        "/answer": app(
            f"{register} sw.oncontrollerchange = async () => add(await (await fetch('/virtual')).text())"
        ),
        "/framed": app("onmessage = (e) => add(e.data)") + frame,
    }
    other_site.pages = {
        "/frame": "<script>fetch('/data').then((r) => r.text()).then((t) => parent.postMessage(t, '*'))</script>",
        "/data": "framed",
    }
    done = crawl(by_page(render=tag("Render")), pages(crawl, "message", "answer", "framed"))
    done.gives(titled(["first", "sent", "made up", "framed"]))


def test_what_a_style_sheet_hides_is_not_text(crawl, site):
    style = "<style>.key { display: none } .twin { visibility: hidden }</style>"
    site.pages = {"/": app("add('<i class=key>Moss, Ida</i>Ida <i class=twin><b>I.</b></i>Moss')") + style}
    crawl(RENDERED).gives(titled(["Ida Moss"]))


def test_a_scripts_cookie_joins_the_browsers_own(crawl, site):
    site.pages = {"/": with_cookie(shows("/data"), "sid=1"), "/data": lambda got: got.cookies}
    text = script(
        start("/", "list", RENDER, tag("Header", Name="Cookie", Value="shop=b")), node("list", LIST_RULE)
    )
    crawl(text).gives(titled(["shop=b; sid=1"]))


def test_a_blob_is_posted_whole_and_a_frame_of_another_site_is_noted(crawl, site, other_site):
    frame = f"<iframe src='http://localhost:{other_site.server_port}/frame'></iframe>"
    site.pages = {
        "/blob": shows("/echo", "{method: 'POST', body: new Blob(['blob'])}"),
        "/echo": lambda got: got.body.decode() or "lost",
        "/framed": app("add('framed')") + frame,
    }
    other_site.pages = {"/frame": "<script>fetch('/data')</script>"}
    done = crawl(by_page(render=tag("Render")), pages(crawl, "blob", "framed"))
    done.gives(titled(["blob", "framed"]))
    done.says(0, "a frame of another site in a rendered page asked localhost for data")
    assert other_site.targets == ["/frame"]


def test_a_rendered_page_is_judged_as_a_plain_one(crawl, site):
    form = "<form><input name=user><input type=password></form>"
    answers = iter([app("add('wrong')") + "<div cla", Respond(app("add('wrong')"), 202)])
    site.pages = {
        "/late": lambda got: next(answers, app("add('a')")),
        "/private": app(f"document.body.innerHTML = '{form}'"),
    }
    done = crawl(by_page(), pages(crawl, "late", "private"), RETRY_TIMES=2)
    done.gives(titled("a"), status=3)
    done.says(3, "sign-in page")
