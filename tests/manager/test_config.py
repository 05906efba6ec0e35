"""The agents file, and what is made of it."""

import json

import pytest

from tests.support.manager import BY_WORD, table
from tests.support.scripts import TITLES
from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.agents import AgentSet, load_agents
from wndl_scrapy.manager.config import read_config

GOOD = table("[[agent]]", name="好", script="titles.xml", every="1h")


@pytest.fixture
def load(tmp_path):
    (tmp_path / "titles.xml").write_text(TITLES)
    (tmp_path / "words.xml").write_text(BY_WORD)
    path = tmp_path / "agents.toml"

    def load(text, earlier=None, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return load_agents(path, earlier or AgentSet(read_config(path)))

    return load


def agent(**keys):
    keys = {"name": "bad", "script": "titles.xml", "every": "1h"} | keys
    return table("[[agent]]", **{key: value for key, value in keys.items() if value is not None})


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"every": None}, "needs one schedule"),
        ({"cron": "* * * * *"}, "needs one schedule"),
        ({"every": 60}, "`60` is not a length of time"),
        ({"every": "0s"}, "out of range"),
        ({"every": None, "cron": "61 * * * *"}, "not a cron schedule"),
        ({"every": None, "cron": "0 0 31 2 *"}, "not a cron schedule"),
        ({"every": None, "cron": "* * * * *", "timezone": "Mars/Olympus"}, "time zone `Mars/Olympus`"),
        ({"name": None}, "needs name"),
        ({"name": "../up"}, "must begin with a letter"),
        ({"name": "好"}, "an earlier agent has this name"),
        ({"script": 7}, "script must be text"),
        ({"script": "absent.xml"}, "absent.xml"),
        ({"script": "."}, "cannot read"),
        ({"script": "nul\0.xml"}, "cannot read"),
        ({"evry": "1h"}, "no key `evry`; did you mean every?"),
        ({"Every": "2h"}, "every is spelt in two ways"),
        ({"keep_rows": "6m"}, "months or minutes"),
        ({"settings": {"download_delay": 0}}, "share a host's limit"),
        ({"session": "none"}, "none"),
        ({"script": "words.xml"}, "word has no value; give word in the agent's inputs or secrets"),
        ({"feed": "rows.txt"}, "feed must be"),
        ({"feed": "mysql://u:hunter2@db.test/shop"}, "feed must be"),
        ({"script": "words.xml", "inputs": "absent.csv"}, "cannot read the inputs file"),
        ({"script": "words.xml", "inputs": ["a"]}, "inputs must be"),
        ({"script": "words.xml", "inputs": []}, "there are no rows"),
        ({"script": "words.xml", "inputs": {"wrod": "a"}}, "no input `wrod`"),
        ({"secrets": {"password": "VARIABLE"}}, "not one of its inputs"),
        ({"secrets": {"password": "hunter 2!"}}, "names of environment variables"),
        ({"settings": {"DOWNLOAD_DELAY": 0}}, "share a host's limit"),
        ({"settings": {"RETRY_TIMES": "many"}}, "RETRY_TIMES=many"),
        ({"settings": {"ITEM_PIPELINES": 3}}, "cannot be prepared"),
        ({"shard_size": 0}, "whole number"),
        ({"keep_runs": True}, "whole number"),
    ],
)
def test_a_fault_in_an_entry_stays_with_it(load, keys, phrase):
    agent_set = load(GOOD + agent(**keys))
    assert list(agent_set.agents) == ["好"]
    (problem,) = agent_set.problems.values()
    assert phrase in problem
    assert "hunter" not in problem


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("[[agent]\n", "line 1"),
        ("[agent]\nname = 'a'", "two pairs of brackets"),
        ("[[agents]]", "no key `agents`"),
        ("[defaults]\ntimeout = 'soon'", "[defaults]: timeout"),
        ("[manager]\nwebhook = 'example.test/hook'", "not an address"),
        ("[manager]\nwebhook_views = ['change']", "did you mean changes?"),
        ("[manager]\nwebhook_env = 'NOT_SET_ANYWHERE'", "not set"),
        ("[[node]]\nurl = 'http://u:hunter2@node.test'", "use user and password_env"),
        ("[[node]]\nurl = 'http://a.test'\n[[node]]\nurl = 'http://a.test/'", "same url"),
        ("[hosts.'a.test:80']\ndelay = 1", "name alone"),
        ("[hosts.a.test]\ndelay = 1", "in quotes"),
        ("[hosts.'a.test']\ndelay = nan", "delay must be"),
    ],
)
def test_a_fault_in_the_file_is_named(load, text, phrase):
    with pytest.raises(InputError) as raised:
        load(text)
    assert phrase in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(load, encoding):
    assert list(load(GOOD.replace("\n", "\r\n"), encoding=encoding).agents) == ["好"]


def test_keys_and_settings_may_be_in_any_letter_case(load):
    typed = table("[Defaults]", **{"Keep-Runs": 3, "SETTINGS": {"user_agent": "a", "retry_times": 1}})
    typed += table("[[Agent]]", Name="bad", Script="titles.xml", EVERY="1h", settings={"User_Agent": "b"})
    clean = agent(keep_runs=3, settings={"USER_AGENT": "b", "RETRY_TIMES": 1})
    assert load(typed).agents["bad"].entry == load(clean).agents["bad"].entry


def test_defaults_and_host_limits_are_inherited(load):
    head = table("[defaults]", keep_runs=3, settings={"A": 1, "B": 1}) + table('[hosts."*"]', delay=2)
    agent_set = load(head + table('[hosts."Bücher.test"]', concurrency=1) + agent(settings={"B": 2}))
    entry, limit = agent_set.agents["bad"].entry, agent_set.config.hosts["xn--bcher-kva.test"]
    assert (entry.keep_runs, entry.settings, limit.concurrency, limit.delay) == (3, {"A": 1, "B": 2}, 1, 2)


def test_shards_are_even_and_hold_each_input_once(load):
    words = [{"word": str(n)} for n in range(201)]
    ready = load(agent(script="words.xml", inputs=words)).agents["bad"]
    shards = [json.loads(ready.files[order])["inputs"] for order, _ in ready.shards]
    assert shards == [words[:101], words[101:]]


@pytest.mark.parametrize(("variable", "secrets"), [("WORD", {"word": "WORD"}), ("WNDL_INPUT_Word", None)])
def test_the_egg_names_a_secrets_variable_and_lacks_its_value(load, monkeypatch, variable, secrets):
    monkeypatch.setenv(variable, "hunter2")
    ready = load(agent(script="words.xml", secrets=secrets)).agents["bad"]
    assert "hunter2" not in str([ready.files, ready.shards])
    assert json.loads(ready.files[ready.shards[0][0]])["secrets"] == {"word": variable}


def test_only_a_change_to_the_work_makes_a_new_egg(load, tmp_path):
    first = load(GOOD)
    assert load(GOOD.replace("1h", "2h"), first).version == first.version
    (tmp_path / "titles.xml").write_text(TITLES.replace("h3", "h2, h3"))
    assert load(GOOD, first).version != first.version
