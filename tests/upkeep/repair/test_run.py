"""`wndl repair` as a command, and what --write does to files."""

import codecs
import json
import os
import signal
import threading
from pathlib import Path

import pytest

from tests.support.scripts import HOST
from tests.support.server import finish, spawn
from tests.support.shop import CARD, DETAIL, SCRIPT, Shop
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.lookup import find_script
from wndl_scrapy.storage.atomic import save
from wndl_scrapy.upkeep.repair.model import WrittenSelector
from wndl_scrapy.upkeep.repair.patch import ScriptFiles

TODAY = Shop(card=CARD.replace('"price"', '"cost"'), detail=DETAIL.replace('"code"', '"sku"')).restocked()
RULE = """<ExtractRule>
        <Field Name="code" CSS=".code"/>
        <Field Name="maker" CSS=".maker"/>
      </ExtractRule>"""


def test_a_repair_is_shown_and_then_written_to_the_script_and_its_rule_file(workspace, site):
    (workspace.folder / "item.xml").write_text(f"<!-- shared -->\n{RULE}")
    workspace.take_snapshot(text=SCRIPT.replace(RULE, '<ExtractRule File="item.xml"/>'))
    workspace("repair", "shop.xml").says(0, "nothing to mend")
    workspace.script.chmod(0o640)
    site.pages, before = TODAY.pages, workspace.files
    shown = workspace("repair", "shop.xml")
    shown.says(
        0, 'shop.xml:8: node list, price: CSS=".cost"', "item.xml:3: node item, code", "Dusky", "--write"
    )
    assert (
        '-          <Field Name="price" CSS=".price"/>\n+          <Field Name="price" CSS=".cost"/>'
        in shown.out
    )
    assert workspace.files == before
    workspace("repair", "shop.xml", "--write").says(0, "repaired")
    assert workspace.files["shop.xml"] == before["shop.xml"].replace(b".price", b".cost")
    assert workspace.files["item.xml"] == before["item.xml"].replace(b".code", b".sku")
    assert workspace.script.stat().st_mode & 0o777 == 0o640
    assert b'class="cost"' in workspace.files["shop.snapshot/pages/list-01.html"]
    workspace("test", "shop.xml").says(0, "1 passed")
    workspace("run", "shop.xml").gives(TODAY.rows)


def test_the_snapshot_may_lie_in_another_folder(workspace, site):
    workspace.take_snapshot()
    workspace.snapshot.rename(workspace.folder / "kept")
    site.pages = TODAY.pages
    workspace("repair", "shop.xml", "--snapshot", "kept", "--write").says(0, "repaired")
    workspace("repair", "shop.xml", "--snapshot", "kept").says(0, "nothing to mend")
    assert not workspace.snapshot.exists()


def test_one_field_that_has_gone_holds_back_the_whole_repair(workspace, site):
    workspace.take_snapshot()
    site.pages, before = TODAY.but(card=CARD.replace("{price}", "In stock")).pages, workspace.files
    done = workspace("repair", "shop.xml", "--write", "--json")
    result = json.loads(done.out)
    assert (done.status, result["status"], result["outcome"], result["id"], result["diff"]) == (
        4,
        4,
        "declined",
        None,
        "",
    )
    assert [change["field"] for change in result["changes"]] == ["code"]
    assert [(each["node"], each["field"], each["place"]) for each in result["declined"]] == [
        ("list", "price", "shop.xml:8")
    ]
    assert workspace.files == before
    workspace.write(SCRIPT.replace('<Field Name="price" CSS=".price"/>', ""))
    workspace("repair", "shop.xml", "--write").says(0, "repaired")


def test_only_the_proposal_that_was_shown_is_accepted(workspace, site):
    workspace.take_snapshot()
    site.pages, before = TODAY.pages, workspace.files
    proposal = json.loads(workspace("repair", "shop.xml", "--json").out)
    assert (proposal["version"], proposal["outcome"], proposal["session"]) == (1, "proposed", None)
    assert proposal["changes"][0]["before"] == 'CSS=".price"'
    assert proposal["columns"] == list(TODAY.rows[0])
    assert len(proposal["rows"]) == 10
    assert all(row in TODAY.rows for row in proposal["rows"])
    site.pages = TODAY.but(card=CARD.replace('"price"', '"amount"')).pages
    workspace("repair", "shop.xml", "--write", "--only", proposal["id"]).says(4, "is not the proposal")
    assert workspace.files == before
    site.pages = TODAY.pages
    accepted = workspace("repair", workspace.script, "--write", "--only", proposal["id"], "--json")
    assert json.loads(accepted.out)["outcome"] == "written"


def test_a_script_that_is_edited_meanwhile_is_left_alone(workspace, site):
    workspace.take_snapshot()
    edited = workspace.script.read_text() + "<!-- mine -->"
    site.pages = TODAY.pages | {
        "/list": lambda got: workspace.script.write_text(edited) and TODAY.pages["/list"]
    }
    workspace("repair", "shop.xml", "--write").says(2, "has changed since the repair began")
    assert workspace.script.read_text() == edited


def test_it_needs_a_snapshot(workspace):
    workspace.write()
    done = workspace("repair", "shop.xml", "--json")
    done.says(2, "take one with wndl snapshot shop.xml")
    assert done.out == ""


LAID_OUT = f"""<!-- {{note}} <Field Name="price" CSS=".price"/> -->
<wndl name='{{note}}'><map>
\t<entrance><edge url="{HOST}/?a=1&amp;b=2" dest="n"/></entrance>

\t<node name="n"><extractrule>
\t\t<field   name='price'
\t\t         {{selector}}   as='number' /> <!-- {{note}} -->
\t</extractrule></node>
</map></wndl>"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("encoding", "label", "mark", "note", "written"),
    [
        ("utf-8", "", b"", "prix 💶", "價"),
        ("utf-8", "", codecs.BOM_UTF8, "prix €", "價"),
        ("utf-16-le", "UTF-16", codecs.BOM_UTF16_LE, "prix 💶", "價"),
        ("utf-16-be", "UTF-16", codecs.BOM_UTF16_BE, "prix €", "價"),
        ("latin-1", "ISO-8859-1", b"", "coût", "&#20729;"),
        ("big5", "Big5", b"", "價格，十許功", "價"),
        ("shift_jis", "Shift_JIS", b"", "値段～".replace("～", "〜"), "價"),
    ],
)
def test_nothing_but_the_selector_changes(tmp_path, newline, encoding, label, mark, note, written):
    def file(selector):
        declaration = f'<?xml version="1.0" encoding="{label}"?>\n' if label else ""
        text = declaration + LAID_OUT.format(note=note, selector=selector)
        return mark + text.replace("\n", newline).encode(encoding)

    path = tmp_path / "shop.xml"
    path.write_bytes(file("css = '.price'"))
    files = ScriptFiles(find_script(str(path)))
    (field,) = files.compiled.script.nodes["n"].rule_set.fields
    save(
        files.to_save(
            files.edited(
                files.replace_selector(field.place, WrittenSelector("XPath", "//p[b='價' and i<2]")).edits
            )
        )
    )
    assert path.read_bytes() == file(f"XPath=\"//p[b='{written}' and i&lt;2]\"")


@pytest.fixture
def pair(workspace):
    save({workspace.script: b"old", workspace.snapshot: {"pages/a": b"old"}})
    return {workspace.script: b"new", workspace.snapshot: {"pages/b": b"new"}}


@pytest.mark.parametrize(("call", "turn"), [("fsync", 1), ("replace", 1), ("rename", 1), ("rename", 2)])
def test_a_write_that_fails_at_any_step_changes_nothing(workspace, pair, monkeypatch, call, turn):
    before, real, turns = workspace.files, getattr(os, call), []

    def failing(*arguments):
        turns.append(arguments)
        if len(turns) == turn:
            raise OSError(28, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, call, failing)
    with pytest.raises(InputError, match="No space left on device; nothing was changed"):
        save(pair)
    assert workspace.files == before


def test_ctrl_c_waits_until_both_are_in_place(workspace, pair, monkeypatch):
    rename = Path.rename
    monkeypatch.setattr(Path, "rename", lambda *paths: signal.raise_signal(signal.SIGINT) or rename(*paths))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        save(pair)
    signal.signal(signal.SIGINT, previous)
    assert {name: data for name, data in workspace.files.items() if data} == {
        "shop.xml": b"new",
        "shop.snapshot/pages/b": b"new",
    }


def test_a_link_to_a_script_stays_a_link(workspace, pair):
    link = workspace.folder / "link.xml"
    link.symlink_to(workspace.script)
    save({link: b"new"})
    assert link.is_symlink()
    assert workspace.script.read_bytes() == b"new"


def test_a_killed_repair_leaves_no_crawl_behind(workspace, site):
    workspace.take_snapshot()
    has_begun = threading.Event()
    site.pages = dict.fromkeys(site.pages, lambda got: has_begun.set() or site.closing.wait())
    process = spawn("wndl", "repair", "shop.xml", "-s", "DOWNLOAD_TIMEOUT=600", cwd=workspace.folder)
    assert has_begun.wait(120)
    process.kill()
    # The pipes close only when the crawl, which shares them, has ended.
    assert finish(process).status == -signal.SIGKILL
