"""The docs' examples run, and the docs cover what there is.

A block with title="name" is saved under that name. In a console block, each `$` line is run, and every other
line must be part of its output.
"""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.server import BIN, ROOT
from wndl_scrapy.cli import COMMANDS
from wndl_scrapy.crawl.defaults import DEFAULTS, FORCED
from wndl_scrapy.language.grammar import GRAMMAR

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: path.read_text("utf-8") for name, path in PAGES.items()}
BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if "```console" in text])
def test_examples(name, tmp_path):
    for folder in "scripts", "spiders":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "scrapy.cfg", tmp_path)
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for language, title, text in BLOCK.findall(TEXTS[name]):
        if title:
            (tmp_path / title).write_text(text, "utf-8")
        for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:] if language == "console" else ():
            command, *expected = example.splitlines()
            done = subprocess.run(
                command, shell=True, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, done.stderr
            for line in expected:
                assert line.strip() in done.stdout + done.stderr, command


def test_every_element_and_attribute_is_in_the_reference():
    for element, shape in GRAMMAR.items():
        (row,) = re.findall(rf"^\| `{element}` \|.*", TEXTS["language.md"], re.MULTILINE)
        assert not [attribute for attribute in shape.attributes if f"`{attribute}`" not in row], element


def test_every_setting_and_command_is_documented():
    assert not [
        name for name, value in DEFAULTS.items() if f"| `{name}` | `{value}` |" not in TEXTS["settings.md"]
    ]
    assert not [name for name in FORCED if name not in TEXTS["settings.md"]]
    assert not [name for name in COMMANDS if f"`wndl {name}" not in TEXTS["commands.md"]]


def test_every_example_script_is_run():
    everything = "".join(TEXTS.values())
    assert not [
        p.name
        for p in (ROOT / "scripts").glob("*.xml")
        if not re.search(rf"(?m)^\$ .*\b{p.name}", everything)
    ]


def test_links_lead_somewhere():
    for name, text in TEXTS.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
            path = PAGES[name].parent / (target or name)
            assert path.exists(), (name, target)
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ], (name, anchor)
