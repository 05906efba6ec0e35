"""The manual's examples give the output that it shows, and the manual covers what there is."""

import re

import pytest

from tests.support.manual import BLOCK, run_page, shows
from tests.support.server import ROOT
from wndl_scrapy.cli import COMMANDS
from wndl_scrapy.crawl.defaults import DEFAULTS, FORCED
from wndl_scrapy.extract.softmealy.tokens import TokenKind
from wndl_scrapy.language.grammar import GRAMMAR

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXTS = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in PAGES}
A, B = '{"n": 1}', '{"n": 2}'


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if "```console" in text])
def test_examples(name, tmp_path):
    examples = list(run_page(TEXTS[name], tmp_path))
    assert len(examples) == len(re.findall(r"^\$ (?!echo \$\?)", TEXTS[name], re.MULTILINE))
    for example in examples:
        assert example.is_true, (
            f"`python -m tests.support.update_manual {name}` writes:\n{example.rewritten()}"
        )


@pytest.mark.parametrize(
    ("shown", "output", "is_true"),
    [
        ([B, A, "2 rows"], [A, B, "2 rows"], True),
        ([B, "…", "2 rows"], [A, B, "2 rows"], True),
        (["first", "…", "last"], ["first", "x", "y", "last"], True),
        (["took … s"], ["took 3 s"], True),
        (["2 rows"], ["shop: 2 rows"], False),
        ([A], [A, B], False),
        ([A, A], [A, B], False),
        ([A, "…"], [A], False),
        ([A, "…"], [A, B, "error"], False),
        (["first", "last"], ["first", "x", "last"], False),
        (["last", "first"], ["first", "last"], False),
        ([], ["error"], False),
    ],
)
def test_output_is_compared_by_whole_lines(shown, output, is_true):
    assert shows(shown, output) is is_true


@pytest.mark.parametrize("element", GRAMMAR)
def test_every_element_has_a_section_an_example_and_a_row(element):
    text = TEXTS["docs/language.md"]
    assert re.search(rf"^### .*\b{element}\b", text, re.MULTILINE)
    assert re.search(rf"<{element}\b", "".join(body for _, title, body in BLOCK.findall(text) if title))
    (row,) = re.findall(rf"^\| `{element}` \|.*", text, re.MULTILINE)
    assert not [attribute for attribute in GRAMMAR[element].attributes if f"`{attribute}`" not in row]


def test_every_setting_and_command_is_documented():
    settings = TEXTS["docs/settings.md"]
    assert not [name for name, value in DEFAULTS.items() if f"| `{name}` | `{value}` |" not in settings]
    assert not [name for name in FORCED if name not in settings]
    assert not [name for name in COMMANDS if f"`wndl {name}" not in TEXTS["docs/commands.md"]]


def test_every_softmealy_token_class_is_documented():
    assert not [kind for kind in TokenKind if f"`{kind}`" not in TEXTS["docs/softmealy.md"]]


def test_every_example_script_is_run():
    commands = "".join(re.findall(r"^\$ .*\n", "".join(TEXTS.values()), re.MULTILINE))
    scripts = [path.name for path in (ROOT / "scripts").glob("*.xml")]
    assert not [name for name in scripts if not re.search(rf"[ /=]{re.escape(name)}", commands)]


def test_the_index_lists_every_page():
    names = [path.name for path in PAGES if path.name != "README.md"]
    assert not [name for name in names if f"]({name})" not in TEXTS["docs/README.md"]]


def test_every_saved_file_is_named_just_before_its_block():
    """A block's title is not displayed, so the reader would not know what to call the file."""
    for name, text in TEXTS.items():
        for block in BLOCK.finditer(text):
            paragraph = text[: block.start()].rstrip().rpartition("\n\n")[2]
            assert not block[2] or f"`{block[2]}`" in paragraph, (name, block[2])


def anchors(path):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    broken = []
    for name, text in TEXTS.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
            path = (ROOT / name).parent / target if target else ROOT / name
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append((name, target, anchor))
    assert not broken


@pytest.mark.parametrize("name", ["docs/architecture.md", "docs/contributing.md"])
def test_the_paths_that_the_internals_name_exist(name):
    paths = re.findall(r"`([\w./-]+(?:/|\.py|\.xsd|\.md))`", TEXTS[name])
    assert paths
    assert not [
        path for path in paths if not (ROOT / path).exists() and not (ROOT / "wndl_scrapy" / path).exists()
    ]


def test_the_pages_that_the_source_cites_exist():
    sources = [
        path for folder in ("wndl_scrapy", "spiders", "tests") for path in (ROOT / folder).rglob("*.py")
    ]
    cited = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert cited <= TEXTS.keys()
