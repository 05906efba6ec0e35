import os
import pty
import re
import subprocess
from contextlib import suppress
from urllib.request import urlopen
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tests.support.scripts import LIST_RULE, PRICES, TITLES, listing, titled
from tests.support.server import BIN, ROOT, Done, run, spawn
from wndl_scrapy.cli import main


def wndl(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_run_needs_no_project_and_keeps_data_apart_from_the_rest(crawl, site, tmp_path):
    site.pages = {"/": listing("ab")}
    done = run("wndl", "run", crawl.write(TITLES), cwd=tmp_path)
    done.gives(titled("ab"))
    assert done.err.startswith("test: 2 rows, complete\n  node list: 1 page, 2 records")


def test_run_replaces_its_output_unless_told_to_append(crawl, site, tmp_path):
    site.pages = {"/": listing("a")}
    output = crawl.write("old", "a b:c.CSV")
    for flags in [], ["--append"]:
        assert run("wndl", "run", crawl.write(TITLES), "-o", output.name, *flags, cwd=tmp_path).status == 0
    assert output.read_text().split() == ["title", "a", "a"]


def test_run_writes_every_output_that_it_is_given(crawl, site, tmp_path):
    site.pages = {"/": listing("a")}
    done = run("wndl", "run", crawl.write(TITLES), "-o", "a.csv", "-o", "b.jsonl", "-o", "-", cwd=tmp_path)
    done.gives(titled("a"))
    assert (tmp_path / "a.csv").read_text().split() == ["title", "a"]
    assert (tmp_path / "b.jsonl").read_text() == done.out


def test_on_a_terminal_run_shows_progress_and_a_table_of_plain_text(crawl, site):
    site.pages = {"/": listing(["[red]a[/red]", "b\x1b]0;title\x07"])}
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    process = subprocess.Popen(
        [BIN / "wndl", "run", crawl.write(TITLES)], stdout=theirs, stderr=theirs, env=environment
    )
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            screen += chunk
    os.close(ours)
    assert process.wait() == 0
    assert b"\x1b]" not in screen
    text = re.sub(r"\x1b\[[0-9;?]*\w", "", screen.decode())
    assert re.search(r"(?s)pages: list.*title\s+─+\s+\[red\]a\[/red\].*2 rows, complete", text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wells"], "not NAME=VALUE"),
        (["q=1", "q=2"], "given twice"),
        (["-o", "rows.docx"], "format is unknown"),
    ],
)
def test_bad_arguments_of_run(arguments, message):
    result = wndl("run", "amazon.xml", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_check_goes_through_every_script(crawl):
    result = wndl("check", crawl.write("<WNDL/>", "bad.xml"), "absent.xml", crawl.write(PRICES))
    assert (result.exit_code, result.stdout) == (2, "")
    assert re.fullmatch(
        r".*bad.xml:1: .*\nabsent.xml: .*\n.*ok; inputs: none; columns: title, price\n", result.stderr
    )


def test_explain_draws_the_map_with_names_as_text(crawl, tmp_path):
    result = wndl(
        "explain", crawl.write(PRICES.replace('"book"', '"&lt;b&gt;"')), "--svg", tmp_path / "map.svg"
    )
    assert "$url ─▶ <b> [price]" in result.stdout
    assert "next pages: follow $next → list" in result.stdout
    texts = {element.text for element in ElementTree.parse(tmp_path / "map.svg").iter()}
    assert {"entrance", "list", "<b>", "$url", "$next", "price"} <= texts


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "scripts").glob("*.xml")))
def test_explain_describes_every_example(name):
    assert re.search(r"(?s)^Map of .*\nPlan.*\n  1\. ", wndl("explain", ROOT / "scripts" / name).stdout)


def test_extract_reads_files_and_addresses(crawl, site):
    site.pages = {"/": listing("b")}
    saved = crawl.write(listing("a"), "saved.html")
    done = run("wndl", "extract", crawl.write(LIST_RULE, "rule.xml"), saved, site.url)
    assert [(row["_page"], row["title"]) for row in done.rows] == [(str(saved), "a"), (site.url, "b")]


def test_extract_says_why_it_has_nothing(crawl):
    rule, page = crawl.write(LIST_RULE, "rule.xml"), crawl.write("<p>", "page.html")
    for arguments, status, message in [
        ((rule, page), 4, "matches no record"),
        ((rule, "absent.html"), 2, "cannot read the page"),
        ((page, page), 2, "page.html:1"),
    ]:
        result = wndl("extract", *arguments)
        assert (result.exit_code, message in result.stderr) == (status, True)


def test_demo_serves_a_shop_that_says_what_it_is():
    with spawn("wndl", "demo", "--port", 0) as process:
        try:
            port = re.search(r":(\d+)/", process.stdout.readline())[1]
            with urlopen(f"http://127.0.0.1:{port}/") as response:
                assert b"This is a demo" in response.read()
        finally:
            process.terminate()


def test_run_stops_quietly_when_its_reader_has_gone(crawl, site):
    site.pages = {"/": lambda got: listing([f"{got.target}-{n}" for n in range(1000)], f"/?{len(site.log)}")}
    process = spawn("wndl", "run", crawl.write(TITLES), "-s", "DOWNLOAD_DELAY=0")
    process.stdout.readline()
    process.stdout.close()
    with process:
        Done(process.wait(), "", process.stderr.read()).says(1, "Broken pipe")
