"""`wndl test`."""

import shutil
from xml.etree import ElementTree

import pytest

from tests.support.server import ROOT, run
from tests.support.shop import SCRIPT, Shop, products


def test_it_makes_no_request_and_shows_the_cells_that_differ(desk, site):
    desk.keep(Shop(products(0, 8)).pages)
    site.log.clear()
    desk("test", "shop.xml").says(0, "passed  shop.xml: 8 rows")
    desk.write(SCRIPT.replace('".price"', '".stock"'))
    price = products(1, 2)[0]["price"]
    desk("test", "shop.xml").says(1, "8 changed", f'~ name "Brass lantern": price: "{price}" → "In stock"')
    desk("test", "shop.xml", "--update").says(0, "1 updated")
    desk("test", "shop.xml").says(0, "1 passed")
    assert site.log == []


def test_other_requests_fail_and_cannot_be_updated(desk):
    desk.keep(Shop(products(0, 8)).pages)
    before = desk.files["shop.snapshot/rows.jsonl"]
    desk.write(SCRIPT.replace('<Edge URL="$next" Dest="list"/>', ""))
    desk("test", "shop.xml", "--update").says(
        1, "2 lost", "no longer asks for GET", '- name "Granite rocker"'
    )
    desk.write(SCRIPT.replace("/list", "/stock"))
    desk("test", "shop.xml", "--update").says(1, "asks for a page that was not saved: GET")
    assert desk.files["shop.snapshot/rows.jsonl"] == before


def test_a_folder_gives_a_status_and_a_junit_file(desk):
    desk.keep(Shop([each | {"name": f"<{each['name']}> & \x01]]>"} for each in products(0, 3)]).pages)
    text, deeper = desk.script.read_text(), desk.folder / "more"
    deeper.mkdir()
    (deeper / "new.xml").write_text(text)
    (deeper / "rule.xml").write_text('<ExtractRule><Field Name="a" CSS="a"/></ExtractRule>')
    desk("test", ".").says(0, "1 passed, 1 skipped")
    desk("test", ".", "--strict").says(2, "there is no snapshot")
    desk("test", "more").says(2, "no script in more has a snapshot")
    shutil.copytree(desk.snapshot, deeper / "edited.snapshot")
    (deeper / "edited.xml").write_text(text.replace('".code"', '".sku"'))
    desk("test", ".").says(1, "1 failed")
    shutil.copytree(desk.snapshot, deeper / "broken.snapshot")
    (deeper / "broken.xml").write_text(text[:100])
    shutil.copytree(desk.snapshot, deeper / "orphan.snapshot")
    desk("test", ".", "--junit", "report.xml").says(2, "no script has this snapshot's name")
    (suite,) = ElementTree.parse(desk.folder / "report.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["5", "1", "2", "1"]
    assert {case.get("name"): [child.tag for child in case] for case in suite} == {
        "shop.xml": [],
        "more/broken.xml": ["error"],
        "more/edited.xml": ["failure"],
        "more/new.xml": ["skipped"],
        "more/orphan.snapshot": ["error"],
    }
    assert "→ null" in suite.find("*/failure").text


def test_a_script_that_is_named_must_have_a_snapshot(desk):
    desk.write()
    desk("test", "shop.xml", "missing.xml").says(2, "there is no snapshot", "cannot read missing.xml")


@pytest.mark.parametrize("name", ["api", "compare", "dialect-2003", "fallback", "javascript", "stateful"])
def test_every_kind_of_script_replays_and_does_not_drift(tmp_path, name, chromium):
    shutil.copytree(ROOT / "scripts", tmp_path, dirs_exist_ok=True)
    for words in ["snapshot", "-s", "DOWNLOAD_DELAY=0"], ["test"], ["run", "-s", "DOWNLOAD_DELAY=0"]:
        run("wndl", *words, f"{name}.xml", cwd=tmp_path).says(0)
