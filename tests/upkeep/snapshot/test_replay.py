"""`wndl test`."""

import shutil
from xml.etree import ElementTree

import pytest

from tests.support.server import ROOT, run
from tests.support.shop import SCRIPT, Shop, products


def test_it_makes_no_request_and_shows_the_cells_that_differ(workspace, site):
    workspace.take_snapshot(Shop(products(0, 8)).pages)
    site.log.clear()
    workspace("test", "shop.xml").says(0, "passed  shop.xml: 8 rows")
    workspace.write(SCRIPT.replace('".price"', '".stock"'))
    price = products(1, 2)[0]["price"]
    workspace("test", "shop.xml").says(
        1, "8 changed", f'~ name "Brass lantern": price: "{price}" → "In stock"'
    )
    workspace("test", "shop.xml", "--update").says(0, "1 updated")
    workspace("test", "shop.xml").says(0, "1 passed")
    assert site.log == []


def test_other_requests_fail_and_cannot_be_updated(workspace):
    workspace.take_snapshot(Shop(products(0, 8)).pages)
    before = workspace.files["shop.snapshot/rows.jsonl"]
    workspace.write(SCRIPT.replace('<Edge URL="$next" Dest="list"/>', ""))
    workspace("test", "shop.xml", "--update").says(
        1, "2 lost", "no longer asks for GET", '- name "Granite rocker"'
    )
    workspace.write(SCRIPT.replace("/list", "/stock"))
    workspace("test", "shop.xml", "--update").says(1, "asks for a page that was not saved: GET")
    assert workspace.files["shop.snapshot/rows.jsonl"] == before


def test_a_folder_gives_a_status_and_a_junit_file(workspace):
    workspace.take_snapshot(
        Shop([each | {"name": f"<{each['name']}> & \x01]]>"} for each in products(0, 3)]).pages
    )
    text, deeper = workspace.script.read_text(), workspace.folder / "more"
    deeper.mkdir()
    (deeper / "new.xml").write_text(text)
    (deeper / "rule.xml").write_text('<ExtractRule><Field Name="a" CSS="a"/></ExtractRule>')
    workspace("test", ".").says(0, "1 passed, 1 skipped")
    workspace("test", ".", "--strict").says(2, "there is no snapshot")
    workspace("test", "more").says(2, "no script in more has a snapshot")
    shutil.copytree(workspace.snapshot, deeper / "edited.snapshot")
    (deeper / "edited.xml").write_text(text.replace('".code"', '".sku"'))
    workspace("test", ".").says(1, "1 failed")
    shutil.copytree(workspace.snapshot, deeper / "broken.snapshot")
    (deeper / "broken.xml").write_text(text[:100])
    shutil.copytree(workspace.snapshot, deeper / "orphan.snapshot")
    workspace("test", ".", "--junit", "report.xml").says(2, "no script has this snapshot's name")
    (suite,) = ElementTree.parse(workspace.folder / "report.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["5", "1", "2", "1"]
    assert {case.get("name"): [child.tag for child in case] for case in suite} == {
        "shop.xml": [],
        "more/broken.xml": ["error"],
        "more/edited.xml": ["failure"],
        "more/new.xml": ["skipped"],
        "more/orphan.snapshot": ["error"],
    }
    assert "→ null" in suite.find("*/failure").text


def test_a_script_that_is_named_must_have_a_snapshot(workspace):
    workspace.write()
    workspace("test", "shop.xml", "missing.xml").says(2, "there is no snapshot", "cannot read missing.xml")


@pytest.mark.parametrize("name", ["api", "compare", "dialect-2003", "fallback", "javascript", "stateful"])
def test_every_kind_of_script_replays_and_does_not_drift(tmp_path, name, chromium):
    shutil.copytree(ROOT / "scripts", tmp_path, dirs_exist_ok=True)
    for words in ["snapshot", "-s", "DOWNLOAD_DELAY=0"], ["test"], ["run", "-s", "DOWNLOAD_DELAY=0"]:
        run("wndl", *words, f"{name}.xml", cwd=tmp_path).says(0)
