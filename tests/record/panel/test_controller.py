"""The panel's commands, with no browser."""

import random
import re

import pytest

from tests.support.panel import PAGES, User
from tests.support.scripts import HOST
from tests.support.visits import THINGS, cards, details, html, named, part
from wndl_scrapy.record.capture.traffic import RequestRole
from wndl_scrapy.record.panel.existing_script import open_script


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    user.sees("/list?kind=all")
    return user


def test_another_candidate_is_taken_and_undone(user):
    before = user.view["script"]
    assert not user.takes("news")
    assert [row["title"] for row in user.run()] == [f"A piece of news, number {n}" for n in range(3)]
    user.sends("undo")
    assert user.view["script"] == before


def test_a_dropped_column_still_leads_to_the_details_and_names_last(user):
    assert not user.sends("drop", name="url")
    assert not user.sends("rename", name="title", to="heading")
    user.sees("/thing/101")
    assert not user.sends("drop", name="code")
    user.sees("/list?kind=all")
    assert not user.sends("rename", name="price", to="list price")
    assert user.run()[0] == {
        "heading": "Red Lamp model 0",
        "list_price": 10.5,
        "detail_heading": "Red Lamp model 0",
        "maker": "Alder & Sons",
    }


@pytest.mark.parametrize(
    ("name", "why"), [("price", "taken"), ("", "letters"), ('a"<b', "letters"), ("script", "taken")]
)
def test_a_bad_name_is_refused(user, name, why):
    before = user.view["script"]
    assert why in user.sends("rename", name="title", to=name)
    assert user.view["script"] == before


def test_a_second_click_refines_a_column(tmp_path):
    def item(n):
        cost = f"<s>${n}9</s> <b class='now cost'>${n}5</b>" if n % 2 else f"<span class=cost>${n}5</span>"
        return f"<li><h3>The thing numbered {n}</h3><p>{cost}</p></li>"

    user = User(tmp_path, pages={"/": html(f"<ul>{''.join(map(item, range(1, 7)))}</ul>")})
    user.sees("/")
    name = user.columns[-1]
    for other in user.columns[1:-1]:
        user.sends("drop", name=other)
    assert not user.clicks("b", name=name)
    assert not user.clicks("span", name=name)
    assert [row[name] for row in user.run()] in ([f"${n}5" for n in range(1, 7)], list(range(15, 66, 10)))


def test_a_part_of_a_text_is_typed(user):
    user.sends("pick", what="column")
    assert not user.sends("point", text="13.50")
    assert [list(row.values())[-1] for row in user.run()] == [thing["price"][1:] for thing in THINGS[:10]]


def test_clicks_that_make_no_column_say_why(user):
    assert "none of the outlined records" in user.clicks("h1")
    assert "already the column price" in user.clicks(".price")
    assert "not on the page" in user.sends("point", text="no such words")


def test_what_scripts_add_to_a_page_stays_out_of_the_rule(tmp_path):
    user = User(tmp_path)
    user.sees(
        "/thing/100", PAGES["/thing/100"].replace("<main>", "<div>Cookies?</div><main><dl><dt>Ad<dd>Buy</dl>")
    )
    user.sends("drop", name="maker")
    assert not user.clicks("dd", 1)
    assert user.run()[0]["maker"] == "Alder & Sons" and "Render" not in user.view["script"]


def test_a_value_of_a_json_list_is_found_by_its_text(tmp_path):
    user = User(tmp_path, pages={"/": html(""), "/api": {"items": THINGS}})
    user.loads("/")
    user.loads("/api", RequestRole.DATA)
    user.shows("/", html(cards(THINGS)))
    user.sends("drop", name="price")
    assert "price" not in user.run()[0]
    assert not user.clicks(".price", 2)
    assert user.run()[0]["price"] == "$10.50"


@pytest.mark.parametrize("has_data", [True, False], ids=["data", "rendered"])
def test_a_pager_that_scripts_drew_and_nobody_used_gets_a_guard(tmp_path, has_data):
    user = User(tmp_path, pages={"/": html(""), "/api": part(1)})
    user.loads("/")
    if has_data:
        user.loads("/api", RequestRole.DATA)
    user.shows("/", html(f"<div>{cards(part(1))}</div><p><b>1</b> <a>2</a> <a>3</a>"))
    assert re.search('<Total [^>]*"`?6', user.view["script"])
    user.sends("unpage")
    assert "<Total" not in user.view["script"]


def test_a_value_becomes_an_input_and_a_constant_again(user):
    before = user.view["script"]
    assert user.view["values"] == [{"name": "kind", "value": "all", "isInput": False}]
    user.sends("switch", name="kind", isInput=True)
    user.pages = PAGES | {"/list?kind=a%26b": html(cards(THINGS[:2]))}
    assert len(user.run(kind="a&b")) == 2
    user.sends("switch", name="kind", isInput=False)
    assert user.view["script"] == before


def test_no_next_page(user):
    assert len(user.run()) == 10
    user.sends("unpage")
    assert len(user.run()) == 5 and "next" not in user.view["script"]


def test_work_is_on_disk_at_every_step_and_a_saved_script_stays(user, tmp_path):
    draft = tmp_path / "script.draft.xml"
    assert draft.read_text("utf-8") == user.view["script"]
    user.sends("save")
    saved = user.script.read_text("utf-8")
    assert user.view["isSaved"] and not draft.exists()
    user.sends("drop", name="url")
    assert user.autosave.close() == draft and user.script.read_text("utf-8") == saved != draft.read_text(
        "utf-8"
    )


OWN = f"""<wndl>
  <map>
    <entrance><edge url="{HOST}/list?kind=all" dest="all"/></entrance>
    <node name="all">
      <!-- 價格 -->
      <extractrule><records css=".card">
        <field name="cost" css=".old-price" as="Number"/>
        <field name="page" css="a::attr(href)"/>
      </records></extractrule>
      <edge url="$page" dest="one"/>
    </node>
    <node name="one"><extractrule><field name="maker" css="#gone"/></extractrule></node>
  </map>
</wndl>"""


def test_an_opened_script_is_repaired_where_its_rules_no_longer_fit(tmp_path):
    user = User(tmp_path, f'<?xml version="1.0" encoding="Big5"?>\r\n{OWN}'.encode("big5"))
    user.sees("/list?kind=all")
    assert not user.clicks(".price", name="cost")
    assert not user.sends("rename", name="page", to="address")
    assert not user.sends("drop", name="address")
    assert not user.clicks("h3 a")
    user.sees("/thing/102")
    assert not user.clicks("dd", name="maker")
    user.sends("save")
    assert "<!-- 價格 -->" in open_script(user.script).text
    assert list(user.run()[1].values()) == [13.5, "Blue Chair model 1", "Birchwood"]


def test_a_rule_file_is_left_as_it_is(tmp_path):
    rule = '<ExtractRule><Records CSS=".card"><Field Name="a" CSS="h3"/></Records></ExtractRule>'
    (tmp_path / "rule.xml").write_text(rule)
    user = User(
        tmp_path,
        f'<WNDL><Map><Entrance><Edge URL="{HOST}/list?kind=all" Dest="n"/></Entrance><Node Name="n"><ExtractRule File="rule.xml"/></Node></Map></WNDL>',
    )
    user.sees("/list?kind=all")
    assert not user.sends("rename", name="a", to="b")
    assert list(user.run()[0]) == ["b"] and (tmp_path / "rule.xml").read_text() == rule


@pytest.mark.parametrize("text", [None, OWN], ids=["new", "opened"])
@pytest.mark.parametrize("seed", range(6))
def test_any_steps_leave_a_valid_script_and_can_all_be_undone(tmp_path, seed, text):
    chance, user = random.Random(seed), User(tmp_path, text)
    user.sees("/list?kind=all")
    first = user.view["script"]
    for _ in range(25):
        name = chance.choice(user.columns or ["none"])
        element = chance.randrange(len(user.shown.document.select("main *")))
        chance.choice(
            [
                lambda: user.sees(chance.choice(list(PAGES)[:4])),
                lambda: user.sends("take", number=chance.randrange(3)),
                lambda name=name: user.sends(
                    "rename", name=name, to=chance.choice(["a", "url", "next", "link", "kind"])
                ),
                lambda name=name: user.sends("drop", name=name),
                lambda n=element: user.clicks("main *", n, chance.choice(["column", "next"])),
                lambda n=element, name=name: user.clicks("main *", n, name=name),
                lambda: user.sends("switch", name="kind", isInput=chance.random() < 0.5),
            ]
        )()
        assert "script" in user.view, user.view["message"]
    while user.view["canUndo"]:
        user.sends("undo")
    assert user.view["script"] == first


def test_a_page_with_nothing_to_collect_writes_nothing(tmp_path):
    user = User(tmp_path, pages={"/": html("<p>Welcome.</p>")})
    user.sees("/")
    assert [step["name"] for step in user.view["map"]] == ["start"]
    assert "nothing to collect" in user.sends("save")
    assert user.autosave.close() is None and not list(tmp_path.iterdir())


@pytest.mark.parametrize("is_typed", [True, False], ids=["typed", "switched"])
def test_a_list_with_one_page_gets_a_loop_once_a_value_in_its_address_is_an_input(tmp_path, is_typed):
    user = User(tmp_path, pages=PAGES | {"/list?kind=few": html(f"<div>{cards(part(3))}</div>")})
    if is_typed:
        user.controller.from_page({"kind": "typed", "box": "what", "value": "few", "isPassword": False})
    user.sees("/list?kind=few")
    if not is_typed:
        assert "$next" not in user.view["script"]
        assert not user.sends("switch", name="kind", isInput=True)
    assert len(user.run(kind="all")) == 10


def test_a_renamed_column_keeps_its_key_and_leaves_a_longer_name_alone(tmp_path):
    script = f"""<WNDL><Key Column="price"/><Map>
      <Entrance><Edge URL="{HOST}/list?kind=all" Dest="all"/></Entrance>
      <Node Name="all">
        <ExtractRule><Records CSS=".card">
          <Field Name="price" CSS=".price"/><Field Name="price-old" CSS="a::attr(href)" Type="Edge"/>
        </Records></ExtractRule>
        <Edge URL="$price-old" Dest="one"/>
      </Node>
      <Node Name="one"><ExtractRule><Field Name="maker" CSS="dd"/></ExtractRule></Node>
    </Map></WNDL>"""
    user = User(tmp_path, script)
    user.sees("/list?kind=all")
    assert not user.sends("rename", name="price", to="cost")
    assert '<Key Column="cost"/>' in user.view["script"]
    assert user.run()[0] == {"cost": "$10.50", "maker": "Alder & Sons"}


def test_redo_takes_back_an_undo_until_something_else_is_changed(user):
    user.sends("rename", name="title", to="what")
    user.sends("undo")
    assert "title" in user.columns and user.view["canRedo"]
    user.sends("redo")
    assert "what" in user.columns
    user.sends("undo")
    user.sends("drop", name="url")
    assert "nothing to redo" in user.sends("redo")


def test_a_click_that_ends_a_rename_finds_its_column(user):
    user.sends("rename", name="price", to="cost")
    assert not user.sends("drop", name="price")
    assert user.columns == ["title", "url"]


def test_a_list_that_is_taken_again_has_its_renames(user):
    user.sends("rename", name="title", to="what")
    user.sends("drop", name="url")
    user.takes("news")
    user.takes("5 records")
    assert user.columns == ["what", "price"]


def test_a_second_search_keeps_the_renames_and_the_details(tmp_path):
    form = "<form action=/find><input name=q></form>"
    found = {
        f"/find?q={word}": html(f"{form}<div>{cards(named(word))}</div>") for word in ("red", "blue", "lamp")
    }
    user = User(tmp_path, pages={"/": html(form), **found, **details()})
    for path in "/", "/find?q=red", "/thing/100", "/find?q=red":
        user.sees(path)
    user.sends("rename", name="title", to="what")
    user.sees("/find?q=blue")
    assert "what" in user.columns and user.view["page"]["table"]["count"] == len(named("blue"))
    assert user.view["values"] == [{"name": "q", "value": "blue", "isInput": True}]
    rows = user.run(q="lamp")
    assert [(row["what"], row["maker"]) for row in rows] == [(t["name"], t["maker"]) for t in named("lamp")]
    assert not user.sends("switch", name="q", isInput=False)
    assert len(user.run()) == len(named("blue"))


def test_a_search_in_a_list_that_was_worked_on_takes_its_place_with_its_names(tmp_path):
    form = "<form action=/><input name=q></form>"
    pages = {f"/?q={word}": html(f"{form}<div>{cards(named(word))}</div>") for word in ("red", "lamp")}
    user = User(tmp_path, pages={"/": html(f"{form}<div>{cards(THINGS)}</div>"), **pages})
    user.sees("/")
    user.sends("rename", name="title", to="what")
    user.sees("/?q=red")
    assert [row["what"] for row in user.run(q="lamp")] == [thing["name"] for thing in named("lamp")]
    user.sees("/")
    user.sends("take", number=0)
    assert [row["what"] for row in user.run()] == [thing["name"] for thing in THINGS]


@pytest.mark.parametrize("is_picked", [False, True])
def test_a_renamed_column_is_still_fitted_to_later_pages_unless_it_was_picked(tmp_path, is_picked):
    def page(number, kind):
        return html(
            f"<div>{cards(part(number))}</div>".replace('span class="price"', f'span class="{kind}"')
            + onward * (number < 2)
        )

    onward = "<a href=/?page=2>Next</a>"
    user = User(tmp_path, pages={"/": page(1, "price sale"), "/?page=2": page(2, "sale")})
    user.sees("/")
    if is_picked:
        assert not user.clicks(".price", name="price")
    user.sends("rename", name="price", to="cost")
    before = re.search('Name="cost" ([^ ]*)', user.view["script"])[1]
    user.sees("/?page=2")
    if is_picked:
        assert before in user.view["script"]
    else:
        assert ".price" in before and all(row["cost"] for row in user.run())


def test_only_this_record_and_then_every_record_again(user):
    user.sees("/thing/102")
    step = user.view["map"][-1]
    assert step["isOnly"] is False and len(user.run()) == 10
    user.sends("only", page=step["page"], isOnly=True)
    assert [row["maker"] for row in user.run()] == ["Cedar Works"]
    user.sends("only", page=step["page"], isOnly=False)
    assert [row["maker"] for row in user.run()] == [thing["maker"] for thing in THINGS[:10]]


def test_saving_never_overwrites_what_an_editor_wrote(user, tmp_path):
    user.sends("save")
    theirs = user.view["script"].replace("<Map>", "<!-- Mine. --><Map>")
    user.script.write_text(theirs, "utf-8")
    user.sends("drop", name="url")
    mine = user.view["script"]
    assert "changed by another program" in user.sends("save")
    assert user.script.read_text("utf-8") == theirs
    user.sends("overwrite")
    assert user.script.read_text("utf-8") == mine
    assert (tmp_path / "script.other.xml").read_text("utf-8") == theirs


def test_what_an_editor_wrote_can_be_opened_in_place_of_the_work(user, tmp_path):
    user.script.write_text(OWN, "utf-8")
    mine = user.view["script"]
    assert "changed by another program" in user.sends("save")
    user.sends("reload")
    assert user.view["script"] == OWN and user.view["isSaved"]
    user.sends("rename", name="page", to="address")
    assert "Saved" in user.sends("save")
    assert (tmp_path / "script.draft.xml").read_text("utf-8") == mine


def test_records_whose_class_has_changed_keep_their_fields_and_comments(tmp_path):
    own = OWN.replace('".card">', '".tile"><!-- Net. -->').replace(".old-price", ".price")
    user = User(tmp_path, own)
    user.sees("/list?kind=all")
    assert not user.takes("5 records")
    assert re.sub("<records [^>]*", "", user.view["script"]) == re.sub("<records [^>]*", "", own)
    assert [column["sample"] for column in user.view["page"]["table"]["columns"]] == [
        "10.5",
        f"{HOST}/thing/100",
    ]


def test_another_list_for_an_opened_script_keeps_the_rules_comments(tmp_path):
    user = User(tmp_path, OWN.replace('".card">', '".card"><!-- Net. -->'))
    user.sees("/list?kind=all")
    assert not user.takes("news")
    assert "<!-- Net. -->" in user.view["script"]


def test_named_records_are_left_as_they_are(tmp_path):
    named_records = '<records name="news" css="li"><field name="cost" css="i"/></records>'
    user = User(tmp_path, OWN.replace("<extractrule><records", f"<extractrule>{named_records}<records"))
    user.sees("/list?kind=all")
    assert not user.clicks(".price", name="cost")
    assert "in an editor" in user.takes("A piece of news")
    assert named_records in user.view["script"] and user.columns == ["news", "cost", "page"]
