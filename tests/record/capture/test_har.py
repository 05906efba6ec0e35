"""`wndl record --har` on files as browsers save them, and on broken ones."""

import base64
import copy
import json
import random
from contextlib import suppress

import pytest
from click.testing import CliRunner

from tests.support.scripts import HOST
from tests.support.simulation import plan_of, simulate
from tests.support.visits import THINGS, cards, details, has_more, html, named, part
from wndl_scrapy.cli import main
from wndl_scrapy.errors import InputError, LearnError
from wndl_scrapy.record.capture.har import read_har
from wndl_scrapy.record.infer.generalise import script_of

FORM = html(
    "<form method=post action=/in><input name=user><input type=password name=pw><input type=hidden name=t value=1></form>"
)
LIST = html(f"<div>{cards(part(1))}</div>")


def entry(path, body="", *, sent=None, status=200, kind="text/html; charset=utf-8", **content):
    request = {
        "method": "POST" if sent else "GET",
        "url": HOST + path,
        "headers": [],
        **({"postData": sent} if sent else {}),
    }
    return {
        "request": request,
        "response": {"status": status, "headers": [], "content": {"mimeType": kind, "text": body, **content}},
    }


def har(*entries):
    return json.dumps({"log": {"entries": entries}})


@pytest.fixture
def record(tmp_path):
    def record(text, *more):
        (tmp_path / "visit.har").write_bytes(text if isinstance(text, bytes) else text.encode())
        done = CliRunner().invoke(
            main, ["record", "--har", str(tmp_path / "visit.har"), "-o", str(tmp_path / "s.xml"), *more]
        )
        done.script = (tmp_path / "s.xml").read_text("utf-8") if (tmp_path / "s.xml").exists() else None
        return done

    return record


SIGN_IN = {"mimeType": "application/x-www-form-urlencoded", "text": "user=ann&pw=sesame&t=1"}


@pytest.mark.parametrize(
    ("text", "status", "why"),
    [
        ("", 2, "not a whole HAR file"),
        (har(entry("/", LIST))[:-20], 2, "not a whole HAR file"),
        ("[]", 2, "no log.entries"),
        (b"PK\x03\x04", 2, "unpack it"),
        (har(), 2, "no request for a page"),
        (har({"response": {}}), 2, "entry 1 is damaged"),
        (har(entry("/")), 2, "HAR with content"),
        (har(entry("/"), entry("/in", LIST, sent=SIGN_IN)), 2, "HAR with content"),
        (har(entry("/list"), entry("/thing/100", details()["/thing/100"])), 2, "/list is missing"),
        (har(entry("/", html("<p>Loading</p>"))), 4, "wndl record URL"),
    ],
    ids=range(10),
)
def test_a_file_that_makes_no_script_says_what_to_do(record, text, status, why):
    done = record(text)
    assert (done.exit_code, done.script) == (status, None) and why in done.stderr


@pytest.mark.parametrize(
    "sent",
    [
        SIGN_IN,
        {"params": [{"name": n, "value": v} for n, v in (("user", "ann"), ("pw", "sesame"), ("t", "1"))]},
    ],
    ids=["text", "params"],
)
def test_a_posted_form_in_either_notation(record, sent):
    done = record(har(entry("/", FORM), entry("/in", LIST, sent=sent)))
    assert "sesame" not in done.script + done.output and "WNDL_INPUT_password=" in done.stderr
    assert (
        simulate(done.script, {"/": FORM, "/in": LIST}, password="x").fetches[1].request.body
        == b"user=ann&pw=x&t=1"
    )


def test_a_body_in_base64_or_decoded_gives_the_same_script(record):
    page = html(
        f"<table><tr><th>書名<th>價格</tr>{''.join(f'<tr><td>書 {n}<td>{n} 元' for n in range(4))}</table>"
    )
    kind = "text/html; charset=big5"
    raw = record(
        har(entry("/", base64.b64encode(page.encode("big5")).decode(), kind=kind, encoding="base64"))
    ).script
    assert "書名" in raw and raw == record(har(entry("/", page, kind=kind))).script


def test_what_a_page_says_is_never_a_reference(record):
    done = record(har(entry("/?a=${b}&c=$d", LIST)))
    assert len(simulate(done.script, lambda fetch: LIST).rows) == 5


def test_a_first_page_of_several_with_no_way_on_fails_the_run(record):
    page = f"{LIST}<p>Page 1 of 5 <span onclick=onward()>▶</span>"
    assert simulate(record(har(entry("/", page))).script, {"/": page}).report.status == 4


@pytest.mark.parametrize(
    ("more", "rows"), [({}, 10), ({"day": "Monday", "total": "$5"}, 2)], ids=["sections", "orders"]
)
def test_json_records_that_hold_lists(record, more, rows):
    data = [{"title": f"Part {n}", "items": part(n), **more} for n in (1, 2)]
    script = record(har(entry("/", json.dumps(data), kind="application/json"))).script
    assert len(simulate(script, {"/": data}).rows) == rows


def test_a_page_that_failed_is_noted(record):
    assert (
        "/thing/100 answered 500"
        in record(har(entry("/", LIST), entry("/thing/100", "Oops", status=500))).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ([], "give the URL"),
        (["ftp://shop.test/"], "not a web address"),
        ([HOST, "--har", "visit.har"], "not from both"),
        ([HOST, "-s", "WNDL_BROWSER=no-such-browser"], "apt install chromium"),
        ([HOST], "no display"),
    ],
)
def test_a_visit_that_cannot_begin(tmp_path, chromium, arguments, why):
    done = CliRunner(env={"DISPLAY": None, "WAYLAND_DISPLAY": None}).invoke(
        main, ["record", *arguments, "-o", str(tmp_path / "s.xml")]
    )
    assert done.exit_code == 2 and why in done.stderr


def holders(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        yield from holders(member) if isinstance(member, dict | list) else ()


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_gives_a_valid_script_or_a_message(tmp_path, seed):
    chance = random.Random(seed)
    data = json.dumps({"items": THINGS[:5], "next": "c5", "total": 23})
    whole = [entry("/", FORM), entry("/in", LIST, sent=SIGN_IN), entry("/thing/101", details()["/thing/101"])]
    whole.append(entry("/api?page=1", data, kind="application/json"))
    odd = [
        None,
        "",
        0,
        302,
        [],
        {},
        True,
        "\ud800",
        "\0",
        "[",
        "{}",
        "[[]]",
        '[{"\\u0000": 1, "b": 2}]',
        "<",
        "http://[",
        HOST,
        LIST,
        data,
    ]
    for _ in range(100):
        entries = copy.deepcopy(chance.sample(whole, chance.randint(1, 4)))
        holder, key = chance.choice(list(holders(entries)))
        holder[key] = chance.choice(odd)
        (tmp_path / "visit.har").write_text(har(*entries))
        with suppress(InputError, LearnError):
            assert plan_of(script_of(read_har(tmp_path / "visit.har")).text).columns


def test_a_result_that_leads_to_another_site_does_not_take_the_place_of_its_list(record):
    hits = "".join(
        f'<li><a href="http://site{n}.test/">The site numbered {n}</a><p>About {n}</p></li>' for n in range(5)
    )
    outing = entry("", details()["/thing/100"])
    outing["request"]["url"] = "http://site2.test/"
    script = record(har(entry("/", html(f"<ol>{hits}</ol>")), outing)).script
    assert len(simulate(script, {"/": html(f"<ol>{hits}</ol>")}).rows) == 5


def search_site(next_link, language):
    """Its search for "clock" has one page of results, and that for "model" has five."""
    form = "<form action=/search><input name=q><button>Go</button></form>"

    def results(word, number):
        found = named(word)
        link = (
            f'<a href="/search?q={word}&page={number + 1}">{next_link}</a>' if has_more(number, found) else ""
        )
        return html(f"<div>{cards(part(number, found))}</div><p>{link}</p>")

    pages = {"/": html(form), "/search?q=clock": results("clock", 1), "/search?q=model": results("model", 1)}
    pages |= {f"/search?q=model&page={number}": results("model", number) for number in range(2, 6)}
    return {path: page.replace("<title>", f"<html{language}><title>") for path, page in pages.items()}


@pytest.mark.parametrize(
    ("next_link", "language"),
    [
        ("Next", ""),
        ("Weiter", ""),
        ("Weiter »", " lang=de-AT"),
        ("Next", " lang=de"),
        ("Weiter", " lang=en"),
        ("Page suivante", " lang=fr"),
    ],
)
def test_a_search_that_had_one_page_follows_a_next_link_in_the_sites_language(record, next_link, language):
    pages = search_site(next_link, language)
    done = record(har(entry("/", pages["/"]), entry("/search?q=clock", pages["/search?q=clock"])))
    assert len(simulate(done.script, pages, q="model").rows) == len(THINGS)


def test_a_search_that_had_one_page_follows_no_link_that_only_begins_with_next(record):
    pages = search_site("Next day delivery", "")
    done = record(har(entry("/", pages["/"]), entry("/search?q=clock", pages["/search?q=clock"])))
    assert len(simulate(done.script, pages, q="model").rows) == len(part(1))


def test_a_visit_that_began_at_a_search_with_one_page_gets_a_loop_and_a_note(record):
    pages = search_site("Next", "")
    done = record(har(entry("/search?q=clock", pages["/search?q=clock"])))
    assert len(simulate(done.script, pages, q="model").rows) == len(THINGS)
    assert "had one page" in done.output


def test_a_list_that_takes_no_input_and_had_one_page_gets_no_loop(record):
    done = record(har(entry("/list?kind=all", LIST)))
    assert "$next" not in done.script and "had one page" not in done.output
