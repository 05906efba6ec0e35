import json
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.server import run
from wndl_scrapy.cli import main

SHELF = "<ul><li><b>Café</b> <i>1.50</i><li><b>Tea</b> <i>2.00</i><li><b>a=b</b> <i>3.00</i></ul>"
RECORDS = [{"t": "Café", "p": "1.50"}, {"t": "Tea", "p": "2.00"}]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("menu.html").write_text(SHELF, "utf-8-sig")
    return tmp_path


def wndl(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def titles(rule="rule.xml"):
    return [json.loads(line)["t"] for line in wndl("extract", rule, "menu.html").stdout.splitlines()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pages_are_found_beside_the_examples_file(encoding):
    Path("saved").mkdir()
    text = json.dumps([{"page": "../menu.html", "records": RECORDS}], ensure_ascii=False, indent=1)
    Path("saved/examples.json").write_text(text, encoding, newline="\r\n")
    result = wndl("learn", "saved/examples.json", "-o", "rule.xml")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "3 records, 2 of them given" in result.stderr
    assert titles() == ["Café", "Tea", "a=b"]


def test_a_number_is_taken_as_it_is_written():
    Path("e.json").write_text('[{"page": "menu.html", "records": [{"t": 1.50}, {"t": 2.00}]}]')
    wndl("learn", "e.json", "-o", "rule.xml")
    assert titles() == ["1.50", "2.00", "3.00"]


@pytest.mark.parametrize("method", ["selectors", "SoftMealy"])
def test_examples_on_the_command_line(method):
    result = wndl("learn", "menu.html", "t=Tea", "x=", "menu.html", "t=a=b", "--method", method, "-o", "rule")
    assert '"x" is null in every example' in result.stderr
    assert Path("rule").read_text().startswith("<") == (method == "selectors")
    assert titles("rule") == ["Café", "Tea", "a=b"]


def test_one_says_that_the_page_is_no_list():
    wndl("learn", "menu.html", "t=Tea", "--one", "-o", "rule.xml")
    assert titles() == ["Tea"]


def test_a_web_address_stands_for_a_file(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/menu.html?page=1"
        command = [sys.executable, "-m", "wndl_scrapy.cli", "learn", url, "t=Café", "t=Tea", "-o", "rule.xml"]
        done = subprocess.run(command, capture_output=True, timeout=60)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    assert titles() == ["Café", "Tea", "a=b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "e.json:1: the file is not JSON"),
        (b'[\n{"page": "menu.html",}]', "e.json:2: the file is not JSON"),
        (b"<html>", "to learn from a page, add name=value"),
        (b'["caf\xe9"]', "save it as UTF-8"),
        (b"[" * 100_000, "nests too deep"),
        (b"{}", "not a list of pages"),
        (b"[]", "there is no example"),
        (b"[1]", "entry 1 is not an object"),
        (b'[{"records": []}]', "entry 1 names no page"),
        (b'[{"page": "menu.html", "Records": []}]', 'entry 1 has "Records"'),
        (b'[{"page": "menu.html", "records": {"t": "Tea"}}]', "has no list of records"),
        (b'[{"page": "menu.html", "records": [{"t": ["Tea"]}]}]', 'record 1: "t" is not text'),
        (b'[{"page": "menu.html", "records": [{"t": "Tea", "t": "a=b"}]}]', '"t" stands twice'),
        (b'[{"page": "gone.html", "records": [{"t": "Tea"}]}]', "gone.html: cannot read the page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_examples_file_gets_its_cause(content, message):
    Path("e.json").write_bytes(content)
    result = wndl("learn", "e.json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("gone.json -o rule.xml", 2, "cannot read the examples"),
        ("t=Tea menu.html -o rule.xml", 2, "comes before any page"),
        ("menu.html t=Green Tea -o rule.xml", 2, "put a value with spaces in quotes"),
        ("menu.html t=Tea -o menu.html", 2, "would overwrite"),
        ("menu.html t=Tea -o gone/rule.xml", 2, "cannot write the file"),
        ("menu.html t=Tea --base shop -o rule.xml", 2, "is not an address"),
        ("menu.html t=Milk -o rule.xml", 4, '"t" = "Milk" is not on the page'),
    ],
)
def test_a_failure_loses_nothing(words, status, message, folder):
    Path("rule.xml").write_text("an earlier rule")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = wndl("learn", *words.split())
    assert result.exit_code == status
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_standard_output_holds_the_rule_alone():
    result = wndl("learn", "menu.html", "t=Café", "t=Tea")
    Path("rule.xml").write_text(result.stdout, "utf-8")
    assert titles() == ["Café", "Tea", "a=b"]
    assert "3 records" in result.stderr


def test_nulls_that_no_example_has_are_pointed_out():
    Path("menu.html").write_text(SHELF.replace("<i>3.00</i>", ""), "utf-8")
    told = wndl("learn", "menu.html", "t=Café", "p=1.50", "t=Tea", "p=2.00").stderr
    assert '"p" is null in 1 of the records, first in number 3' in told
    assert '"t" is null' not in told


def test_the_rule_is_tried_and_refitted_on_the_next_page(site):
    def listing(card, names, more=""):
        return f"<ul>{''.join(card.format(name) for name in names)}</ul>{more}"

    card = "<li class=dish><h3>{0}</h3><p class=about>Hot {0}</p>"
    link = '<a rel=next href="/2">Next</a>'
    second = listing("<li class=dish><h3>{0}</h3><p>New!</p><p class=about>Hot {0}</p>", ["Pie", "Stew"])
    site.pages = {
        "/1": lambda got: listing(card, ["Tea", "Soup", "Rice"], link) if got.headers.get("X-Key") else 403,
        "/2": second.replace("</ul>", "<li class=dish><h3>Jam</h3></ul>"),
    }
    words = "t=Tea", "about=Hot Tea", "t=Soup", "about=Hot Soup"
    options = "-H", "X-Key: k", "-s", "DOWNLOAD_DELAY=0", "-s", "AUTOTHROTTLE_ENABLED=0", "-o", "rule.xml"
    done = run("wndl", "learn", f"{site.url}/1", *words, *options, cwd=Path.cwd())
    done.says(0, "Tried on 2 pages: 6 records.", "about  5 of 6, optional")
    assert '<Field Name="about" CSS="p.about" Optional="true"/>' in Path("rule.xml").read_text()
