import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.server import ROOT, moved, run
from wndl_scrapy.cli import main
from wndl_scrapy.learn.access import Access
from wndl_scrapy.record.discover_address import AddressOrder, discover_address

MANUAL = (ROOT / "docs" / "discovery.md").read_text("utf-8")
BLOCKS = dict(re.findall(r"^```(\w+).*?\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL))
BOOKS = BLOCKS["html"]
QUICK = ("-s", "DOWNLOAD_DELAY=0")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("books.html").write_text(BOOKS, "utf-8")


def wndl(*words, columns=100):
    return CliRunner().invoke(main, words, catch_exceptions=False, env={"COLUMNS": str(columns)})


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def without(key, records):
    return [{name: value for name, value in record.items() if name != key} for record in records]


def shelf(number, last, path="/list"):
    items = "".join(
        f'<li><a href="/b/{number}{n}">Book {number}{n}</a> <i>${n}.50</i></li>' for n in range(3)
    )
    back = f'<a href="{path}?page={number - 1}">« Zurück</a>' * (number > 1)
    on = f'<a href="{path}?page={number + 1}">Weiter »</a>' * (number < last)
    return f"<ul>{items}</ul><p>{back} {on}</p>"


def test_each_candidates_rule_gives_its_records():
    (answer,) = lines(wndl("discover", "books.html", "--json"))
    assert answer["_page"] == "books.html"
    assert answer["next"]["url"].endswith("books.html?page=2")
    assert answer["candidates"][0]["records"][1]["_text"] == "Dracula by Bram Stoker"
    for candidate in answer["candidates"]:
        Path("rule.xml").write_text(candidate["rule"], "utf-8")
        extracted = lines(wndl("extract", "rule.xml", "books.html"))
        assert without("_page", extracted) == without("_text", candidate["records"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_page_as_an_editor_saves_it(encoding):
    usual = wndl("discover", "books.html", "--json").stdout
    Path("books.html").write_text(BOOKS, encoding, newline="\r\n")
    assert wndl("discover", "books.html", "--json").stdout == usual


def test_the_script_for_an_address_reads_every_page(site):
    site.pages["/list"] = lambda request: shelf(int(request.params.get("page", 1)), 3)
    run("wndl", "discover", f"{site.url}/list?q=${{a}}&b=$c", "-o", "s.xml", cwd=Path.cwd()).says(
        0, "Wrote s.xml"
    )
    run("wndl", "run", "s.xml", "-o", "rows.jsonl", cwd=Path.cwd()).says(0)
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text("utf-8").splitlines()]
    assert sorted(row["title"] for row in rows) == [f"Book {page}{n}" for page in (1, 2, 3) for n in range(3)]
    assert [request.params for request in site.log].count({"q": "${a}", "b": "$c"}) == 2


def rows_of_run(*words, **options):
    run("wndl", "run", "s.xml", "-o", "rows.jsonl", *QUICK, *words, cwd=Path.cwd(), **options).says(0)
    return [json.loads(line) for line in Path("rows.jsonl").read_text("utf-8").splitlines()]


def discovered(address, *words):
    return run("wndl", "discover", address, "-o", "s.xml", *QUICK, *words, cwd=Path.cwd())


def members_only(page):
    return lambda request: page(request) if request.cookies == "session=k9" else moved("/login")


def test_details_behind_a_login(site):
    site.pages["/login"] = (
        "<h1>Sign in</h1><form method=post><input name=user><input type=password name=pw></form>"
    )
    site.pages["/list"] = members_only(lambda request: shelf(int(request.params.get("page", 1)), 2))
    books = [f"{page}{n}" for page in (1, 2) for n in range(3)]
    for book in books:
        details = f"<h1>Book {book}</h1><dl><dt>Shelf<dd>S{book}</dl>"
        site.pages[f"/b/{book}"] = members_only(lambda _, details=details: details)

    discovered(f"{site.url}/list").says(3, "/login, which is a sign-in page", "--cookie")
    assert not Path("s.xml").exists()
    discovered(f"{site.url}/list", "--details", "--cookie", "session=k9").says(
        0, "Tried node details on 6 pages", "WNDL_INPUT_cookie"
    )
    assert "k9" not in Path("s.xml").read_text("utf-8")
    rows = rows_of_run(env={"WNDL_INPUT_cookie": "session=k9"})
    assert sorted((row["title"], row["shelf"]) for row in rows) == [(f"Book {b}", f"S{b}") for b in books]


def test_an_address_that_answers_in_json(site):
    books = [{"id": 7 + n, "title": f"Book {n}"} for n in range(4)]
    site.pages["/api"] = {"books": books}
    discovered(f"{site.url}/api").says(0, "Wrote s.xml")
    assert rows_of_run() == books


def test_a_list_that_a_script_draws(site):
    books = [{"id": 7 + n, "title": f"The book of number {n}", "price": n + 0.5} for n in range(5)]
    site.pages["/api"] = {"books": books}
    site.pages["/"] = """<ul></ul><script>fetch("/api").then(r => r.json()).then(data => {
        document.querySelector("ul").innerHTML =
            data.books.map(b => `<li><h3>${b.title}</h3><i>$${b.price}</i></li>`).join("")})</script>"""
    discovered(site.url).says(0, "Wrote s.xml")
    assert rows_of_run() == books
    run("wndl", "discover", site.url, "--render", *QUICK, cwd=Path.cwd()).says(0, "Save one with")


def test_a_list_that_goes_on_by_a_button_never_passes_for_complete(site):
    site.pages["/list"] = shelf(1, 1) + "<button>Load more</button>"
    discovered(f"{site.url}/list", "--pick", "1").says(0, "goes on by a control")
    run("wndl", "run", "s.xml", cwd=Path.cwd()).says(4)


def test_a_pager_that_cannot_be_followed_fails_the_run(site):
    site.pages["/"] = shelf(1, 1) + "<p>Page 1 of 3 <span>more below</span></p>"
    discovered(site.url).says(0, "Wrote s.xml")
    run("wndl", "run", "s.xml", "-o", "rows.jsonl", *QUICK, cwd=Path.cwd()).says(4, "3 of the 4")


def test_a_search_gets_the_sites_message_for_no_result(site):
    def results(request):
        return (
            shelf(1, 1) if request.params["q"] == "book" else "<p class=no-results>We have no such thing</p>"
        )

    site.pages["/search"] = results
    proved = discover_address(AddressOrder(f"{site.url}/search?q=book", Access({"DOWNLOAD_DELAY": "0"})))
    assert (proved.columns, proved.key, len(proved.rows)) == (("title", "url", "price"), "url", 3)
    assert '<Empty CSS=".no-results"/>' in proved.text


def test_a_password_stays_out_of_the_script():
    wndl("discover", "books.html", "--base", "https://ann:hunter2@shop.example/", "-o", "s.xml")
    assert "hunter2" not in Path("s.xml").read_text("utf-8")
    assert "inputs: password" in wndl("check", "s.xml").output


def test_examples_in_another_folder_teach_the_learner():
    Path("saved").mkdir()
    wndl("discover", "books.html", "--examples", "saved/examples.json")
    assert wndl("learn", "saved/examples.json", "-o", "rule.xml").exit_code == 0
    assert [row["price"] for row in lines(wndl("extract", "rule.xml", "books.html"))] == [
        "£7.50",
        None,
        "£6.25",
    ]


def test_pick_chooses_the_candidate():
    Path("books.html").write_text(BOOKS + shelf(1, 1), "utf-8")
    (answer,) = lines(wndl("discover", "books.html", "--json"))
    assert "Candidate 2" in wndl("discover", "books.html", "--pick", "2", "--rule", "rule.xml").stdout
    assert Path("rule.xml").read_text("utf-8") == answer["candidates"][1]["rule"]


def test_a_table_too_wide_is_turned_on_its_side():
    shown = wndl("discover", "books.html", "--top", "1", columns=40).stdout
    assert re.search(r"^author +Jane Austen", shown, re.MULTILINE)


def test_what_a_page_says_is_shown_as_text():
    Path("books.html").write_text(BOOKS.replace("Emma", "[red]\x1b[2J"), "utf-8")
    shown = wndl("discover", "books.html").stdout
    assert "[red]\ufffd[2J" in shown


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["empty.html", "--rule", "kept.xml"], 4, "empty.html: no records found"),
        (["absent.html", "--rule", "kept.xml"], 2, "absent.html: cannot read the page"),
        (["books.html", "-o", "kept.xml"], 2, "add --base URL"),
        (["books.html", "--base", "shop.example", "-o", "kept.xml"], 2, "is not an address"),
        (["books.html", "--details", "--rule", "kept.xml"], 2, "is a file; give its address"),
        (["books.html", "--render", "--rule", "kept.xml"], 2, "is a file; give its address"),
        (["books.html", "-H", "no colon", "--rule", "kept.xml"], 2, "--header takes"),
        (["books.html", "--cookie", "bare", "--rule", "kept.xml"], 2, "--cookie takes"),
        (["books.html", "--pick", "9", "--rule", "kept.xml"], 2, "the page has only"),
        (["books.html", "--rule", "books.html"], 2, "would overwrite"),
        (["books.html", "--rule", "kept.xml", "--examples", "./kept.xml"], 2, "would overwrite"),
        (["books.html", "--rule", "absent/rule.xml"], 2, "cannot write the file"),
    ],
)
def test_a_failure_names_its_cause_and_changes_no_file(words, status, message):
    Path("empty.html").write_text("<p>Nothing here</p>", "utf-8")
    Path("kept.xml").write_text("kept", "utf-8")
    result = wndl("discover", *words)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr
    assert (Path("kept.xml").read_text("utf-8"), Path("books.html").read_text("utf-8")) == ("kept", BOOKS)


def test_the_manuals_script_and_python():
    wndl("discover", "books.html", "--base", "https://shop.example/", "-o", "books.xml")
    names = {}
    exec(BLOCKS["python"], names)
    assert Path("books.xml").read_text("utf-8") == BLOCKS["xml"] == names["script"]
