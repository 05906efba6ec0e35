import pytest

from tests.support.scripts import columns, episode, grid, node, program, request, script, start, tag
from tests.support.simulation import simulate
from wndl_scrapy import limits
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.plan.fuzzy_match import Matcher, normalised


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Café  Olé!", "CAFE OLE", True),
        ("Tom & Jerry's", "tom and jerrys", True),
        ("《紅樓夢》 （上）", "紅樓夢(上)", True),
        ("ＡＢＣ 手機", "abc手機", True),
        ("Spider-Man, U.S.A.", "Spiderman USA", True),
        ("Søren™ in Łódź 1,000", "Soren in Lodz 1000", True),
        ("Windows 3.1", "Windows 31", False),
        ("C++", "C#", False),
        ("パン", "ハン", False),
        ("किला", "कला", False),
        ("?", "!", False),
    ],
)
def test_normalising(one, other, is_same):
    assert (normalised(one) == normalised(other)) == is_same


def joined(match, keep=None, after=()):
    second = episode("two", request("b", x="$name", y="$b"), after=after)
    steps = program(episode("one", request("a", x="$name", y="$a")), second, Out="name a b")
    steps = steps.replace("<Access>", f'<Access Keep="{keep or "Matched"}">{match}')
    return script(
        start("/a", "t", ID="a") + start("/b", "t", ID="b"), node("t", columns("x", "y")), program=steps
    )


def numbered(names):
    return grid(*((name, n) for n, name in enumerate(names)))


def pairs(result):
    return sorted(f"{row['a']}{row['b']}" for row in result.rows)


FUZZY = tag("Match", Name="name", By="Fuzzy", Threshold="0.8")


@pytest.mark.parametrize("after", [(), ["one"]], ids=["join", "filter"])
@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (["Core Java Fundamentals"], ["Core Jive Fundamental", "Core Java Fundamental", "Cooking"], ["01"]),
        (["Horstmann, Cay"], ["Cay Horstman"], ["00"]),
        (["哈利波特：神秘的魔法石"], ["哈利波特：消失的密室", "哈利波特與神秘的魔法石"], ["01"]),
        (
            ["Core Java, Volume 1", "Rocky II", "三國演義故事全集第一卷"],
            ["Core Java, Volume 2", "Rocky III", "三國演義故事全集第二卷"],
            [],
        ),
        (
            [
                "Toy Story",
                "Galaxy phone S23",
                "Vitamin C tablets",
                "Wool shirt size XL",
                "Core Java Volume One",
            ],
            [
                "Toy Story 2",
                "Galaxy phone A23",
                "Vitamin D tablets",
                "Wool shirt size L",
                "Core Java Volume Two",
            ],
            [],
        ),
        (["The Godfather II", "John F. Kennedy"], ["The Godfather 2", "John Kennedy"], ["00", "11"]),
        (["colour chart"], ["colour charts", "colour charty"], []),
    ],
    ids=["best only", "word order", "chinese", "other volumes", "other models", "the same volume", "a tie"],
)
def test_fuzzy(ours, theirs, expected, after):
    assert (
        pairs(simulate(joined(FUZZY, after=after), {"/a": numbered(ours), "/b": numbered(theirs)}))
        == expected
    )


def test_one_name_is_not_the_match_of_two():
    assert pairs(
        simulate(
            joined(FUZZY),
            {"/a": numbered(["the long title", "the long titles"]), "/b": numbered(["the long title."])},
        )
    ) == ["00"]


@pytest.mark.parametrize(
    ("keep", "expected"), [(None, ["00"]), ("First", ["00", "1None"]), ("All", ["00", "1None", "None1"])]
)
def test_unmatched_rows_are_counted_and_can_be_kept(keep, expected):
    match = tag("Match", tag("Alias", Name="I.B.M.", Means="Big Blue"), Name="name")
    result = simulate(
        joined(match, keep), {"/a": numbered(["i b m", "x"]), "/b": numbered(["BIG BLUE", "y"])}
    )
    assert pairs(result) == expected
    assert result.report.dropped.total() + result.report.kept.total() == 2


def test_a_row_is_not_called_unmatched_when_its_match_may_be_on_a_failed_page():
    simulate(joined(FUZZY, "First"), {"/a": numbered("a"), "/b": 500}).gives([], status=3)


def test_a_join_too_large_to_compare_fails_the_run(monkeypatch):
    monkeypatch.setattr(limits, "FUZZY_PAIRS", 3)
    assert "4 pairs of names" in str(
        simulate(joined(FUZZY), {"/a": numbered("ab"), "/b": numbered("cd")}).report
    )


def test_aliases_from_a_file(tmp_path):
    (tmp_path / "names.csv").write_text("Name;Means\n台大;臺灣大學\nNTU;台大\n", "utf-8-sig")
    (tmp_path / "s.xml").write_text(joined(tag("Match", Name="name", Aliases="names.csv")))
    assert (
        Matcher(compile_script(tmp_path / "s.xml").script.sessions["main"].matches["name"]).key("ntu")
        == "臺灣大學"
    )
