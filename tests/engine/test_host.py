from dataclasses import replace

import pytest

from tests.support.scripts import (
    BOOK,
    HOST,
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
    titled,
)
from tests.support.simulation import bag, plan_of
from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone
from wndl_scrapy.engine.host import Answer, ExtraFetches, MachineWrapper, Observer, drive
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.plan.model import page_of
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

SITE = {"/": listing("ab", "/2"), "/2": listing("c"), **book_pages("abc")}


def path_of(fetch):
    return fetch.request.url.removeprefix(HOST)


def answer(fetch):
    html = SITE.get(path_of(fetch))
    return Answer(Gone(404) if html is None else Page(fetch.request.url, html.encode(), "text/html"))


def engine_of(text, *observers):
    return Engine(plan_of(text), [{}], observers=observers)


class Log(Observer):
    def __init__(self):
        self.pages, self.outcomes, self.rows, self.reports = [], {}, [], []

    def on_page(self, fetch, page, outcome, was_redirected):
        self.pages.append((path_of(fetch), type(outcome)))
        return outcome

    def on_outcome(self, fetch, outcome):
        self.outcomes[fetch] = outcome

    def on_row(self, row, columns):
        self.rows.append((row, columns))

    def on_finish(self, report):
        self.reports.append(report)


class RefusesPageTwo(Observer):
    def on_page(self, fetch, page, outcome, was_redirected):
        return Failed("it is a wall", FailureKind.REFUSED) if path_of(fetch) == "/2" else outcome


class FetchesAlso(MachineWrapper):
    """Fetches one more address, along with the first fetch."""

    def __init__(self, inner, path):
        super().__init__(inner)
        self.unsent, self.got = [HttpRequest("GET", HOST + path)], []

    def take(self):
        output = self.extra.take() or self.inner.take()
        if isinstance(output, Fetch) and self.unsent:
            self.extra.add(output, request=self.unsent.pop())
        return output

    def deliver(self, fetch, outcome):
        if fetch in self.extra:
            self.extra.finish(fetch)
            self.got.append(path_of(fetch))
        else:
            self.inner.deliver(fetch, outcome)


def test_every_observer_sees_the_whole_run():
    logs = Log(), Log()
    engine = engine_of(PRICES, logs[0])
    engine.observers.add(logs[1])
    rows = drive(engine, answer)
    assert bag(rows) == bag(priced("abc"))
    assert engine.take() is None
    for log in logs:
        assert sorted(path for path, _ in log.pages) == sorted(map(path_of, log.outcomes)) == sorted(SITE)
        assert [columns for _, columns in log.rows] == rows
        assert log.reports == [engine.report]


def test_the_run_has_not_finished_while_a_fetch_is_outstanding():
    log = Log()
    engine = engine_of(TITLES, log)
    fetch = engine.take()
    assert engine.take() is None
    assert (engine.outstanding, engine.has_finished, log.reports) == ([fetch], False, [])


def test_an_outcome_that_one_observer_changes_goes_to_the_next_and_to_the_report():
    log = Log()
    engine = engine_of(TITLES, RefusesPageTwo(), log)
    assert drive(engine, answer) == titled("ab")
    assert log.pages == [("/", Extracted), ("/2", Failed)]
    assert [(failure.reason, failure.kind) for failure in engine.report.failures] == [
        ("it is a wall", FailureKind.REFUSED)
    ]


def test_stacked_wrappers_each_get_their_own_extra_fetches_and_the_engine_none():
    log = Log()
    inner = FetchesAlso(engine_of(TITLES, log), "/book/a")
    outer = FetchesAlso(inner, "/missing")
    assert drive(outer, answer) == titled("abc")
    assert (inner.got, outer.got) == (["/book/a"], ["/missing"])
    assert list(map(path_of, log.outcomes)) == ["/", "/2"]
    assert (outer.has_finished, outer.report.status) == (True, 0)


def test_a_wrapper_has_not_finished_before_its_extra_fetch():
    machine = FetchesAlso(engine_of(TITLES), "/book/a")
    own, extra = machine.take(), machine.take()
    machine.deliver(own, Gone(404))
    list(iter(machine.take, None))
    assert machine.inner.has_finished
    assert (machine.has_finished, machine.outstanding, machine.fetch(extra.id)) == (False, [extra], extra)
    machine.deliver(extra, Gone(404))
    assert (machine.has_finished, machine.outstanding, machine.fetch(extra.id)) == (True, [], None)


def test_an_extra_fetch_is_outstanding_only_once_it_is_sent():
    original, extra = engine_of(TITLES).take(), ExtraFetches()
    extra.add(original, input_index=7)
    assert (len(extra), extra.outstanding) == (1, [])
    sent = extra.take()
    assert sent.id < 0
    assert (sent.input_index, extra.outstanding, extra.take()) == (7, [sent], None)
    assert extra.finish(sent) is original


class ForgetsFetchIds(Observer):
    """So does a job folder."""

    def on_page(self, fetch, page, outcome, was_redirected):
        return replace(outcome, page=replace(outcome.page, fetch_id=0))


@pytest.mark.parametrize("others", [(), (ForgetsFetchIds(),)])
def test_a_row_that_has_waited_in_a_fallback_still_names_the_fetches_of_its_pages(others):
    edges = edge("$url", "book"), edge("/spare", "book", Else="true")
    log = Log()
    drive(engine_of(script(start("/", "list"), node("list", LIST_RULE, *edges), BOOK), *others, log), answer)
    paths = {fetch.id: path_of(fetch) for fetch in log.outcomes}
    found = [[paths[row.values[page_of(name)].fetch_id] for name in ("list", "book")] for row, _ in log.rows]
    assert sorted(found) == [["/", "/book/a"], ["/", "/book/b"]]
