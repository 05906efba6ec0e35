"""Changing the agents file and scripts from the page."""

import pytest

from tests.support.scripts import PRICES
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.source import Source
from wndl_scrapy.manager.edit.agents_file import AgentsFile
from wndl_scrapy.manager.edit.scripts import with_columns, with_key
from wndl_scrapy.plan.compile import compile_script

TEXT = """# Our agents.
[[Agent]]
name   = 'first'   # The oldest.
script = "a.xml"
Every  = "1h"      # Ask Ida first.

[Agent.settings]
USER_AGENT = "ours"

[hosts."a.test"]
delay = 2

# About the second.
[[Agent]]
name = "second"
script = "b.xml"
inputs = [
  { word = "x" },
]
cron = "0 6 * * *"

# About the third.
[[Agent]]  # The last.
name = "第三"
script = "c.xml"
every = "1d\""""


@pytest.fixture(params=[("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")], ids=str)
def changed(tmp_path, request):
    """Gives the text after a change, once its encoding and line ends are seen to be kept."""
    (encoding, line_end), path = request.param, tmp_path / "agents.toml"

    def changed(change):
        path.write_bytes(TEXT.replace("\n", line_end).encode(encoding))
        change(AgentsFile.read(path)).save()
        text = path.read_text(encoding)
        assert path.read_bytes() == text.replace("\n", line_end).encode(encoding)
        return text

    return changed


def test_an_agent_is_added_at_the_end_and_its_text_stays_text(changed):
    entry = {"name": 'a "b" [[c]]', "inputs": {"a word": "x\n[manager]"}}
    added = '\n\n[[Agent]]\nname = "a \\"b\\" [[c]]"\ninputs = {"a word" = "x\\n[manager]"}\n'
    assert changed(lambda file: file.with_agent(entry)) == TEXT + added


@pytest.mark.parametrize(
    ("name", "timer", "old", "new"),
    [
        ("first", {"every": "5m"}, '"1h"', '"5m"'),
        ("first", {"cron": "@daily"}, 'Every  = "1h"', 'cron  = "@daily"'),
        ("second", {"every": "2h"}, 'cron = "0 6 * * *"', 'every = "2h"'),
        ("第三", {"every": "2d"}, '"1d"', '"2d"'),
    ],
)
def test_a_timer_is_changed_in_its_place(changed, name, timer, old, new):
    assert changed(lambda file: file.with_timer(name, timer)) == TEXT.replace(old, new)


@pytest.mark.parametrize(
    ("name", "first", "after"),
    [
        ("first", "[[Agent]]\nname   =", "[hosts"),
        ("second", '[[Agent]]\nname = "second', "# About the third"),
    ],
)
def test_an_agent_is_removed_and_the_comments_around_it_stay(changed, name, first, after):
    assert (
        changed(lambda file: file.without_agent(name))
        == TEXT[: TEXT.index(first)] + TEXT[TEXT.index(after) :]
    )


def test_an_edit_that_someone_made_meanwhile_is_not_lost(tmp_path):
    path = tmp_path / "agents.toml"
    path.write_text(TEXT)
    file = AgentsFile.read(path).without_agent("first")
    path.write_text("# Mine.\n" + TEXT)
    with pytest.raises(InputError, match="edited just now"):
        file.save()
    assert path.read_text() == "# Mine.\n" + TEXT
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "text",
    [
        'agent = [{ name = "a", script = "a.xml", every = "1h" }]',
        '[[agent]]\nname = "a"\nevery = "1h"\ninputs = { word = """\n[[agent]]\n""" }',
    ],
)
def test_a_layout_that_cannot_be_changed_safely_is_refused(tmp_path, text):
    (tmp_path / "agents.toml").write_text(text)
    with pytest.raises(InputError, match="edit it by hand"):
        AgentsFile.read(tmp_path / "agents.toml").without_agent("a")


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        ({"title": "name", "price": "price"}, ["name", "price"]),
        ({"title": "price", "price": "title"}, ["price", "title"]),
        ({"title": None, "price": "title"}, ["title"]),
    ],
)
def test_columns_are_renamed_and_dropped(names, columns):
    source = with_key(with_columns(Source("shop.xml", PRICES), names), None, columns[0])
    plan = compile_script(source).plan(None)
    assert (list(plan.columns), plan.keys) == (columns, (columns[0],))


@pytest.mark.parametrize(
    ("names", "phrase"),
    [
        ({"title": "a", "price": "a"}, "Two columns are named a"),
        ({"title": None, "price": None}, "at least one"),
        ({"title": 'a"/><b', "price": "price"}, "cannot name a column"),
        ({"title": "next", "price": "price"}, "for something else"),
        ({"absent": "a"}, "no column absent"),
    ],
)
def test_names_that_would_spoil_the_script_are_refused(names, phrase):
    with pytest.raises(InputError, match=phrase):
        with_columns(Source("shop.xml", PRICES), names)


def test_a_first_timer_has_the_files_own_line_end(tmp_path):
    path = tmp_path / "agents.toml"
    path.write_bytes(b'[[agent]]\r\nname = "a"\r\n')
    assert AgentsFile.read(path).with_timer("a", {"every": "3h"}).data.endswith(b'"a"\r\nevery = "3h"\r\n')
