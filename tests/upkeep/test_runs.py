"""The drift check in real runs, with a job folder and a seen file too."""

import signal

import pytest

import wndl_scrapy
from tests.support.server import QUICK, finish, wait_until
from tests.support.shop import CARD, DETAIL, SCRIPT, Shop, products

SHOP = Shop()
UNPRICED = SHOP.but(card=CARD.replace("{price}", "Ask us"))


def test_drift_is_status_4_and_the_rows_are_still_given(workspace, crawl, site):
    workspace.take_snapshot()
    argument = f"script={workspace.script}"
    site.pages = SHOP.restocked().pages
    crawl(None, argument).gives(SHOP.restocked().rows)
    site.pages = UNPRICED.pages
    done = crawl(None, argument)
    done.says(4, "drift in node list: the field price held prices", '"Ask us"', "wndl repair")
    assert len(done.rows) == 15
    crawl(None, argument, WNDL_DRIFT=False).says(0)
    with pytest.raises(wndl_scrapy.ExtractionError, match="the field price"):
        list(wndl_scrapy.run(workspace.script, settings=QUICK))


def test_a_run_that_drifted_reports_no_removal(workspace, site):
    workspace.take_snapshot(text=SCRIPT.replace("<Map>", '<Key Column="name"/><Map>'))
    assert len(workspace("run", "shop.xml", "seen=seen.db").rows) == 15
    site.pages = SHOP.but(next='<a href="{to}">Next</a>').pages
    done = workspace("run", "shop.xml", "seen=seen.db")
    done.says(4, "finds no next page", "removed rows are not reported")
    assert done.rows == []
    site.pages = Shop(products(0, 14)).pages
    workspace("run", "shop.xml", "seen=seen.db").gives([SHOP.rows[14] | {"_change": "removed"}])


def test_pages_that_drifted_are_not_replayed(workspace, site):
    workspace.take_snapshot()
    site.pages = UNPRICED.pages
    workspace("run", "shop.xml", "-s", "JOBDIR=job").says(4, "the field price")
    site.pages = SHOP.pages
    workspace("run", "shop.xml", "-s", "JOBDIR=job").gives(SHOP.rows)
    site.log.clear()
    workspace("run", "shop.xml", "-s", "JOBDIR=job").gives(SHOP.rows)
    assert site.log == []


@pytest.mark.parametrize(
    ("today", "message"),
    [
        (UNPRICED, "the field price held prices"),
        (SHOP.but(next='<a href="{to}">Next</a>'), "the field next finds no next page"),
    ],
)
def test_a_resumed_run_finds_the_drift_in_pages_that_it_does_not_fetch(
    workspace, crawl, site, today, message
):
    workspace.take_snapshot()
    last = today.stock[-1 if today is UNPRICED else 5]["number"]
    site.pages = today.pages | {f"/item/{last}": lambda got: site.closing.wait() and DETAIL}
    site.log.clear()
    job = {"JOBDIR": workspace.folder / "job"}
    process = crawl.start(None, f"script={workspace.script}", **job)
    wait_until(lambda: f"/item/{last}" in site.targets)
    process.send_signal(signal.SIGKILL)
    finish(process)
    site.pages = SHOP.pages
    site.log.clear()
    crawl(None, f"script={workspace.script}", **job).says(4, message)
    assert not [target for target in site.targets if target.startswith("/list")]
