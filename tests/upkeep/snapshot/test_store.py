"""`wndl snapshot`, and the files that it saves."""

import base64
import json
import random
import re
import shutil
from pathlib import Path
from urllib.parse import quote_plus

import pytest

from tests.support.scripts import each, edge, field, link_field, node, query, rule, script, start, tag
from tests.support.server import Respond, moved, run, with_cookie
from tests.support.shop import CARD, SCRIPT, Shop, Upkeep, products
from tests.support.simulation import bag
from wndl_scrapy.upkeep.snapshot.store import StoredSnapshot, files_of
from wndl_scrapy.upkeep.snapshot.suite import ReplayVerdict, results

# What earlier releases stored must open whole, so these files are never made again.
STORED = Path(__file__).with_name("version_1")


def saved_rows(workspace):
    return [json.loads(line) for line in (workspace.snapshot / "rows.jsonl").read_text("utf-8").splitlines()]


def test_a_sample_is_bounded_and_has_only_whole_rows(workspace, site):
    shop = Shop(products(0, 80))
    workspace.take_snapshot(shop.pages, SCRIPT, "--pages", "3").says(
        0, "3 rows from 6 requests", "node item: left out 15"
    )
    assert len(site.log) == 6
    assert all(row in shop.rows for row in saved_rows(workspace))
    workspace("snapshot", "shop.xml").says(0, "3 rows from 6 requests")
    workspace("snapshot", "shop.xml", "--all").says(0, "80 rows")
    assert bag(saved_rows(workspace)) == bag(shop.rows)


def test_an_unchanged_site_gives_the_same_files_without_bulk_or_dead_links_lost(workspace):
    pages = Shop(
        products(0, 5), frame="<style>p {{ color: teal }}</style><script>track()</script><ul>{cards}</ul>"
    ).pages
    workspace.take_snapshot(pages | {"/item/2": 404})
    first = workspace.files
    workspace("snapshot", "shop.xml").says(0)
    assert workspace.files == first
    assert not re.search(rb"teal|track", first["shop.snapshot/pages/list-01.html"])
    assert [row["name"] for row in saved_rows(workspace) if row["code"] is None] == ["Cedar mirror"]


def test_a_bad_day_never_replaces_a_snapshot_unless_it_is_accepted(workspace, site):
    workspace.take_snapshot()
    before = workspace.files
    site.pages["/item/1"] = 500
    workspace("snapshot", "shop.xml").says(3, "/item/1", "The snapshot is as it was")
    site.pages = Shop(card=CARD.replace('"price"', '"cost"')).pages
    workspace("snapshot", "shop.xml").says(4, "the field price is empty", "--accept")
    assert workspace.files == before
    workspace("snapshot", "shop.xml", "--accept").says(0, "the column price is empty in every row")
    workspace("run", "shop.xml").says(0)


def test_what_cannot_be_saved_is_refused_and_nothing_is_lost(workspace, site):
    site.pages = Shop(stock=[]).pages
    workspace.write()
    workspace("snapshot", "shop.xml").says(4, "the run gave no row")
    assert list(workspace.files) == ["shop.xml"]
    workspace("snapshot", "shop.xml", "-s", "JOBDIR=job").says(2, "leave out seen= and JOBDIR")
    workspace.snapshot.mkdir()
    (workspace.snapshot / "notes.txt").write_text("mine")
    workspace("snapshot", "shop.xml", "--accept").says(2, "notes.txt is no part of a snapshot")
    assert (workspace.snapshot / "notes.txt").read_text() == "mine"


PASSWORD = 'tr0ub4dor & "hörse"'
SECRETS = {
    "cookie": "c00k1e5f3a9b7d2e",
    "csrf": "qwertyuiopasdf",
    "key": "k3y-4-the-api-0001",
    "account": "acct-77120",
    "link": "A1B2C3D4E5F6G7H8I9",
    "embedded": "eyJhbGciOi.9f8e7d6c5b4a",
    "basic": "b4sic-p4ss",
}


def test_no_secret_is_saved_and_the_snapshot_replays_without_any(workspace, site):
    cookie, csrf, key, account, link, embedded, basic = SECRETS.values()
    form = f'<form action="/in" method="post"><input type="hidden" name="csrf" value="{csrf}"><input type="password" name="word"></form>'
    home = (
        f'<p title="{PASSWORD.replace("&", "&amp;").replace(chr(34), "&quot;")}">{account} {key} {cookie}</p>'
        f'<a href="/out;jsessionid={link}">Out</a><script type="application/json">{{"accessToken": "{embedded}"}}</script>'
        "<li><h3>Amber kettle</h3></li>"
    )
    pages = {
        "/": with_cookie(form, f"sid={cookie}"),
        "/in": lambda got: moved(f"/home?who={account}") if got.params["word"] == PASSWORD else 403,
        "/home": Respond(home, headers={"Set-Cookie": f"again={cookie}", "X-Session": cookie}),
    }
    sent = query(word="$word", who="$account"), tag("Header", Name="X-Api-Key", Value="$key")
    text = script(
        edge(site.url.replace("//", f"//ann:{basic}@") + "/", "door"),
        node(
            "door",
            rule(link_field("form", "form"), field("token", "input::attr(value)")),
            edge("$form", "home", *sent),
        ),
        node("home", rule(each("li", field("name", "h3")))),
        inputs="".join(tag("Input", Name=name) for name in ("word", "account", "key")),
    )
    given, environment = [f"word={PASSWORD}", f"key={key}"], {"WNDL_INPUT_account": account}
    workspace.take_snapshot(pages, text, *given, env=environment).says(0, "the input word is secret")
    saved = b"\n".join(data for name, data in workspace.files.items() if data and name != "shop.xml").decode()
    spellings = "tr0ub4dor", quote_plus("hörse"), base64.b64encode(f"ann:{basic}".encode()).decode()
    assert [secret for secret in (*SECRETS.values(), *spellings) if secret in saved] == []
    workspace("test", "shop.xml").says(0, "1 passed")
    # The token is a column, and its placeholder is no evidence of what kind of value it holds.
    workspace("run", "shop.xml", *given, env=environment).says(0)
    workspace("repair", "shop.xml").says(2, "word")
    workspace("repair", "shop.xml", *given, env=environment).says(0, "nothing to mend")


@pytest.mark.parametrize("name", ["userPwd", "senha"])
def test_a_password_in_a_json_login_is_not_saved_whatever_it_is_called(workspace, name):
    body = tag("Body", f'{{"{name}": "${{{name}}}"}}', Type="JSON")
    text = script(
        start("/in", "home", body, Method="POST"),
        node("home", rule(field("name", JSON="name"))),
        inputs=tag("Input", Name=name),
    )
    workspace.take_snapshot({"/in": {"name": "Amber kettle"}}, text, f"{name}=hunter-two")
    assert not [file for file, data in workspace.files.items() if data and b"hunter-two" in data]
    workspace("test", "shop.xml").says(0, "1 passed")


def test_data_that_is_only_named_like_a_token_is_kept(workspace):
    rows = [{"session_date": f"2024-03-1{n}", "token_name": f"Lightcoin{n}"} for n in range(3)]
    fields = field("session_date", JSON="session_date", As="Date"), field("token_name", JSON="token_name")
    workspace.take_snapshot(
        {"/": rows}, script(start("/", "n"), node("n", rule(tag("Records", *fields, JSON="@"))))
    )
    assert saved_rows(workspace) == rows


def test_data_that_is_only_named_like_a_password_is_kept(site):
    rows = [{"passCount": f"1200{n}-total", "boardingPass": f"BP-4471{n}", "pin": "teal"} for n in range(3)]
    fields = [field(name, JSON=name) for name in rows[0]]
    records = rule(tag("Records", *fields, JSON="@"))
    text = script(
        start("/?pinColor=${pinColor}", "n"), node("n", records), inputs=tag("Input", Name="pinColor")
    )
    snapshot = Upkeep(site, {"/": rows}, text, pinColor="teal").snapshot
    assert list(snapshot.rows) == rows
    assert snapshot.traffic.inputs == ({"pinColor": "teal"},)


@pytest.mark.parametrize("header", ["X-Senha", "X-UserPwd"])
def test_a_credential_header_is_not_stored_but_an_older_snapshot_that_has_one_replays(copy, site, header):
    element = tag("Header", Name=header, Value="hunter-two")
    text = script(start("/", "n", element), node("n", rule(field("name", "p"))))
    stored = files_of(Upkeep(site, {"/": "<p>Amber kettle</p>"}, text).snapshot)
    assert header.encode() not in stored["snapshot.json"]

    # The first release did not know these names, and stored such a header with its request.
    script_file, index = copy.with_suffix(".xml"), json.loads((copy / "snapshot.json").read_text())
    script_file.write_text(script_file.read_text().replace('Dest="book"/>', f'Dest="book">{element}</Edge>'))
    assert element in script_file.read_text()
    for request in index["requests"]:
        if request["node"] == "book":
            request["headers"] = [f"{header}: hunter-two"]
    (copy / "snapshot.json").write_text(json.dumps(index))
    assert verdict_on(copy) == (ReplayVerdict.PASSED, "")


def test_each_session_has_its_own_snapshot(workspace, site):
    def session(name):
        request = tag("Request", tag("VarBind", Name="name", Value="$name"), Edge=name)
        variables = tag("VarDeclr", tag("SessionVar", Name="name"))
        return tag("Session", variables, tag("Access", tag("Episode", request, Name="e")), Name=name)

    entrances = start("/a", "n", ID="a") + start("/b", "n", ID="b")
    workspace.write(
        script(entrances, node("n", rule(field("name", "p"))), program=tag("Program", *map(session, "ab")))
    )
    site.pages = {"/a": "<p>Amber</p>", "/b": "<p>Brass</p>"}
    workspace("snapshot", "shop.xml", "session=b").says(0, "Saved shop.b.snapshot")
    workspace("test", ".").says(0, "passed  shop.xml session=b", "1 passed, 1 skipped")


def test_snapshots_of_version_1_open_whole(tmp_path):
    run("wndl", "test", STORED).says(0, "details.xml: 3 rows", "login.xml: 5 rows", "2 passed")
    for folder in STORED.glob("*.snapshot"):
        on_disk = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
        assert files_of(StoredSnapshot(folder, folder.name).load()) == on_disk
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    text = (tmp_path / "details.xml").read_text().replace('CSS="h3"', 'CSS="h2"')
    (tmp_path / "details.xml").write_text(text)
    run("wndl", "repair", "details.xml", "-s", "DOWNLOAD_DELAY=0", cwd=tmp_path).says(0, 'title: CSS="h3"')


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    return tmp_path / "details.snapshot"


def verdict_on(folder):
    (result,) = results([str(folder.with_suffix(".xml"))], is_strict=False, updates=False)
    return result.verdict, "\n".join(result.details)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("snapshot.json", None, "snapshot.json: no such file"),
        ("snapshot.json", lambda data: data[:200], "damaged (snapshot.json"),
        ("snapshot.json", lambda data: b"[]", "damaged (snapshot.json"),
        ("snapshot.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "upgrade wndl-scrapy"),
        ("snapshot.json", lambda data: data.replace(b'"list-01', b'"../../x'), "is no name for a page"),
        ("rows.jsonl", lambda data: data.partition(b"\n")[2], "it has 2 lines, and was saved with 3"),
        ("rows.jsonl", lambda data: b"<<<<<<< HEAD\n" + data, "rows.jsonl: line 1 is not a JSON object"),
        ("records.jsonl", lambda data: b"", "damaged (records.jsonl"),
        ("records.jsonl", lambda data: data.partition(b"\n")[2], "damaged (records.jsonl"),
        ("pages/book-01.html", None, "pages/book-01.html: no such file"),
    ],
)
def test_damage_is_named(copy, file, damage, message):
    path = copy / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    verdict, details = verdict_on(copy)
    assert verdict is ReplayVerdict.UNREADABLE
    assert message in details


def test_an_edited_page_is_named_as_the_cause(copy):
    (copy / "pages/book-01.html").write_text("<p>cut")
    verdict, details = verdict_on(copy)
    assert verdict is ReplayVerdict.FAILED
    assert "pages/book-01.html was edited or damaged" in details


def test_files_that_an_editor_saved_still_pass(copy):
    for path in copy.glob("*.json*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert verdict_on(copy) == (ReplayVerdict.PASSED, "")


def test_no_value_out_of_place_is_a_crash(copy):
    chance, verdicts = random.Random(1), set()
    values = re.compile(rb'(?<=: )(?:"[^"]*"|\d+|null|\[]|{[^{}]*})')
    for path in [copy / "snapshot.json", copy / "records.jsonl", copy / "rows.jsonl"] * 25:
        whole = path.read_bytes()
        found = chance.choice(list(values.finditer(whole)))
        wrong = chance.choice([b"null", b"-1", b"[[]]", b'{"a": 1}', b'""', b"true"])
        path.write_bytes(whole[: found.start()] + wrong + whole[found.end() :])
        verdicts.add(verdict_on(copy)[0])
        path.write_bytes(whole)
    assert verdicts == {ReplayVerdict.PASSED, ReplayVerdict.FAILED, ReplayVerdict.UNREADABLE}


def test_every_command_refuses_a_damaged_snapshot_before_any_request(workspace, site):
    workspace.take_snapshot()
    (workspace.snapshot / "records.jsonl").write_text("{")
    site.log.clear()
    for words in ["run"], ["repair", "--write"], ["snapshot"], ["test"], ["trace", "--snapshot"]:
        workspace(*words, "shop.xml").says(
            2, "shop.snapshot: the snapshot is damaged", "wndl snapshot --accept"
        )
    assert site.log == []
    workspace("snapshot", "shop.xml", "--accept").says(0, "Saved")
