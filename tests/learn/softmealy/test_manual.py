"""The examples in docs/softmealy.md."""

import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from wndl_scrapy.cli import main
from wndl_scrapy.extract.softmealy.tokens import TokenKind

MANUAL = (Path(__file__).parents[3] / "docs" / "softmealy.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)


def wndl(command):
    done = CliRunner().invoke(main, shlex.split(command)[1:])
    assert done.exit_code == 0, done.output
    rows = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return [{name: value for name, value in row.items() if name != "_page"} for row in rows]


@pytest.mark.parametrize(
    ("rule", "page", "rows"), list(zip(*map(blocks, ["softmealy", "html", "jsonl"]), strict=True))
)
def test_each_rule_gives_the_records_shown(tmp_path, monkeypatch, rule, page, rows):
    monkeypatch.chdir(tmp_path)
    Path("rule.txt").write_text(rule)
    Path("page.html").write_text(page)
    expected = [json.loads(row) for row in rows.splitlines()]
    assert wndl("wndl extract rule.txt page.html --base http://site.example/") == expected


def test_the_commands_learn_all_five_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("staff.txt").write_text(blocks("text")[0])
    Path("examples.json").write_text(blocks("json")[0])
    learn, extract = blocks("sh")[0].splitlines()
    wndl(learn)
    assert wndl(extract)[3:] == [
        {"name": "Di Fenn", "city": "St. Paul", "phone": "555-0142"},
        {"name": "Ed Roe", "city": "Cork", "phone": None},
    ]
    assert "Required" in Path("staff.rule").read_text()


@pytest.mark.parametrize("kind", TokenKind)
def test_every_token_class_is_described(kind):
    assert f"`{kind}`" in MANUAL
