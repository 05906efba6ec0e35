"""Running the engine on pages held in memory."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field

from tests.support.scripts import HOST
from wndl_scrapy.engine.fetch import Failed, FailureKind, Fetch, Gone
from wndl_scrapy.engine.host import Answer, InputDone, deliver_answer
from wndl_scrapy.engine.inputs import Inputs
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.web.page import Page


@dataclass
class Moved:
    to: str
    page: object = None


def bag(rows):
    """Rows in no order, with equal ones counted."""
    return Counter(json.dumps(row, sort_keys=True, ensure_ascii=False) for row in rows)


def plan_of(text, session=None):
    return compile_script(Source("test.xml", text)).plan(session)


@dataclass
class Result:
    engine: Engine
    # Fetches, rows and finished input rows, in the order in which the engine gave them.
    events: list = field(default_factory=list)
    most_outstanding: int = 0

    @property
    def report(self):
        return self.engine.report

    @property
    def rows(self):
        return [event for event in self.events if isinstance(event, dict)]

    @property
    def fetches(self):
        return [event for event in self.events if isinstance(event, Fetch)]

    @property
    def finished_inputs(self):
        return [event.input_index for event in self.events if isinstance(event, InputDone)]

    @property
    def paths(self):
        return [fetch.request.url.removeprefix(HOST) for fetch in self.fetches]

    def gives(self, rows, status=0):
        assert bag(self.rows) == bag(rows)
        assert self.report.status == status, str(self.report)


def simulate(text, site, inputs=None, *, seed=None, window=1000, session=None, **arguments):
    """`site` maps a path to a page, a status or Moved; or it is a function of the fetch."""
    plan = plan_of(text, session)
    result = Result(Engine(plan, Inputs(plan, arguments, inputs), window))
    chance, pending = random.Random(seed), []
    while True:
        while (event := result.engine.take()) is not None:
            result.events.append(event)
            pending += [event] if isinstance(event, Fetch) else []
        if not pending:
            assert result.engine.has_finished
            return result
        result.most_outstanding = max(result.most_outstanding, len(pending))
        assert len(result.events) < 500_000, "the run does not end"
        fetch = pending.pop(0 if seed is None else chance.randrange(len(pending)))
        deliver_answer(result.engine, fetch, _answer(fetch, site))


def _answer(fetch, site):
    url = fetch.request.url
    page = site(fetch) if callable(site) else site.get(url.removeprefix(HOST), 404)
    if was_redirected := isinstance(page, Moved):
        url, page = HOST + page.to, page.page or ("" if callable(site) else site[page.to])
    if isinstance(page, int):
        return Answer(
            Gone(page) if page in (404, 410) else Failed(f"HTTP {page}", FailureKind.HTTP_STATUS, page)
        )
    if not isinstance(page, Page):
        is_json = isinstance(page, dict | list)
        body = json.dumps(page) if is_json else page
        page = Page(url, body.encode(), "application/json" if is_json else "text/html; charset=utf-8")
    return Answer(page, was_redirected)
