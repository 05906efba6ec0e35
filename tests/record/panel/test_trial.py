import threading

import pytest

from tests.support.scripts import HOST
from tests.support.server import QUICK
from tests.support.simulation import simulate
from tests.support.visits import THINGS, cards, details, html
from wndl_scrapy.language.source import Source
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.trial import Trial, Verdict, judge


def script(extra="h3", link="a::attr(href)", host=HOST):
    return f"""<WNDL><Map><Entrance><Edge URL="{host}/" Dest="all"/></Entrance>
      <Node Name="all">
        <ExtractRule><Records CSS=".card">
          <Field Name="price" CSS=".price"/><Field Name="extra" CSS="{extra}"/><Field Name="url" CSS="{link}" Type="Edge"/>
        </Records></ExtractRule>
        <Edge URL="$url" Dest="one"/>
      </Node>
      <Node Name="one"><ExtractRule><Field Name="maker" CSS="dd"/></ExtractRule></Node>
    </Map></WNDL>"""


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (script(), None),
        (script(extra="a[href$='2'], a[href$='4']"), None),
        (script(extra=".gone"), "the column extra is empty in every row"),
        (script(extra="a[href$='103']"), "the column extra is filled in only 1 of 12 rows"),
        (script(link=".gone"), "node one was never reached"),
    ],
)
def test_it_works_only_if_every_node_was_reached_and_every_column_filled(text, problem):
    run = simulate(text, {"/": html(cards(THINGS[:12])), **details()})
    result = judge(run.report, run.rows)
    assert (result.verdict is Verdict.WORKS) == (problem is None)
    assert problem in result.problems if problem else not result.problems


def test_a_failure_comes_with_its_whole_reason(site):
    site.pages = {"/": 403}
    trial = Trial(ScriptText(Source("script.xml", script(host=site.url))), {})
    trial.run(QUICK, lambda: None)
    assert trial.result.verdict is Verdict.FAILED
    assert f"{site.url}/ (node all)" in trial.result.problems[0] and "403" in trial.result.problems[0]


def test_a_trial_is_cancelled_while_it_waits_for_a_page(site):
    trial = Trial(ScriptText(Source("script.xml", script(host=site.url))), {})
    has_returned = threading.Event()

    def slow(request):
        trial.cancel()
        has_returned.wait(120)
        return html(cards(THINGS))

    site.pages = {"/": slow}
    trial.run(QUICK, lambda: None)
    has_returned.set()
    assert trial.result.verdict is Verdict.RUNNING and site.targets == ["/"]
