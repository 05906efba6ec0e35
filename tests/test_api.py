import pytest

import wndl_scrapy
from tests.support.scripts import LIST, PRICES, TITLES, listing, priced, script, start, titled
from tests.support.server import QUICK


def test_it_runs_again_and_again_with_every_kind_of_input(crawl, site):
    site.pages = {"/": lambda got: listing(got.params["q"])}
    path = crawl.write(script(start("/?q=${q}", "list"), LIST))
    for inputs in {"q": "ab"}, [{"q": "a"}, {"q": "b"}], crawl.write("q\nab\n", "in.csv"):
        rows = wndl_scrapy.run(path, inputs, settings=QUICK)
        assert sorted(rows, key=str) == titled("ab")
        assert rows.report.nodes["list"].records == 2


def test_rows_arrive_while_the_run_goes_on_and_closing_ends_it(crawl, site):
    site.pages = {"/": listing("a", "/2"), "/2": lambda got: site.closing.wait() and 500}
    with wndl_scrapy.run(crawl.write(TITLES), settings=QUICK) as rows:
        assert next(rows) == {"title": "a"}
    assert list(rows) == []


def test_a_failure_is_raised_after_the_rows_that_there_are(crawl, site):
    site.pages = {"/": listing("ab"), "/book/a": "<p>a$", "/book/b": 403}
    rows = []
    with pytest.raises(wndl_scrapy.FetchError) as raised:
        rows.extend(wndl_scrapy.run(crawl.write(PRICES), settings=QUICK))
    assert rows == priced("a")
    assert [(failure.url, failure.reason) for failure in raised.value.report.failures] == [
        (f"{site.url}/book/b", "HTTP 403")
    ]


@pytest.mark.parametrize(
    ("text", "inputs", "settings", "error"),
    [
        ("<WNDL/>", None, {}, wndl_scrapy.ScriptError),
        (TITLES, {"q": 1}, {}, wndl_scrapy.InputError),
        (TITLES, None, {}, wndl_scrapy.ExtractionError),
        (TITLES, None, {"ITEM_PIPELINES": {"no.such.Pipeline": 1}}, wndl_scrapy.IncompleteError),
    ],
    ids=["script", "input", "extraction", "crash"],
)
def test_each_kind_of_failure_has_its_class(crawl, site, text, inputs, settings, error):
    site.pages = {"/": "<p>New look"}
    with pytest.raises(error):
        list(wndl_scrapy.run(crawl.write(text), inputs, settings=QUICK | settings))


def test_check_gives_each_problem_with_its_place(crawl):
    wndl_scrapy.check(crawl.write(TITLES))
    with pytest.raises(wndl_scrapy.ScriptError) as raised:
        wndl_scrapy.check(crawl.write(TITLES.replace("$next", "$nxt")))
    assert [problem.place.line for problem in raised.value.problems] == [3]
