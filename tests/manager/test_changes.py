"""Current rows, changes and history, as runs end. The jobs' results are given, so no process is started."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from tests.support.manager import PRODUCTS, products, shop_script, table
from tests.support.simulation import bag
from wndl_scrapy.manager.agents import AgentSet, load_agents
from wndl_scrapy.manager.config import read_config
from wndl_scrapy.manager.job.orders import Outcome
from wndl_scrapy.manager.run_states import RunStates
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.repository import Delivery
from wndl_scrapy.manager.ui.row_views import RowViews, likely_key

DOUBT = {"doubt": "its order may be unstable", "hides_rows": "the run is in doubt"}
FAILURE = {"status": 3, "hides_rows": "the run is not complete"}
DEAD_LINKS = {"has_dead_pages": True}
SHOP = products(PRODUCTS)
KETTLE, *OTHERS = SHOP
PRICELESS = {"name": "Kettle", "price": None}


class Shop:
    """One agent. Each of its runs is a day after the last."""

    def __init__(self, folder, key):
        (folder / "shop.xml").write_text(shop_script("/", key))
        (folder / "agents.toml").write_text(table("[[agent]]", name="shop", script="shop.xml", every="1d"))
        empty = AgentSet(read_config(folder / "agents.toml"))
        self.database, self.keys, self.time = Database(folder, may_create=True), (key,) if key else (), 0
        self.states = RunStates(self.database, empty)
        self.states.register(load_agents(folder / "agents.toml", empty))
        self.views = RowViews(self.states)

    def run(self, rows, **facts):
        """Gives the changes, each as a tuple of its kind, its values and any old ones."""
        states, outcome = self.states, replace(Outcome(0, "", rows=len(rows)), **facts)
        number, self.time = states.queue("shop"), self.time + 86400
        (job,) = states.jobs("waiting")
        states.send(job, "node", "egg", {}, 1)
        has_gaps = bool(outcome.hides_rows or outcome.has_dead_pages)
        states.repository.add(Delivery(1, number, 1, self.time, self.keys, has_gaps), rows)
        states.conclude(job, outcome, len(rows))
        self.last = self.database.one("SELECT * FROM runs WHERE id = ?", number)
        found = self.page(view="changes")["rows"]
        changes = ((row["_change"], *own(row).values(), *(row["_old"] or {}).values()) for row in found)
        return sorted(changes, key=str)

    def page(self, **query):
        return self.views.of_agent({"limit": "1000", **query}, "shop")

    @property
    def current(self):
        page = self.page(view="current")
        assert page["total"] == len(page["rows"])
        return list(map(own, page["rows"]))

    @property
    def ever_seen(self):
        page = self.page()
        assert page["total"] == len(page["rows"])
        return bag(map(own, page["rows"]))

    def history(self, name):
        row = self.page(q=name)["rows"][0]
        return self.views.history({}, "shop", row["_record"])


def own(row):
    return {column: value for column, value in row.items() if not column.startswith("_")}


@pytest.fixture
def keyed(tmp_path):
    return Shop(tmp_path, "name")


@pytest.fixture
def unkeyed(tmp_path):
    return Shop(tmp_path, None)


@pytest.fixture(params=["name", None])
def either(tmp_path, request):
    return Shop(tmp_path, request.param)


def test_a_price_falls_and_rises_again_and_products_come_and_go(keyed):
    assert len(keyed.run(SHOP)) == 6
    sale = products(PRODUCTS | {"Kettle": "$19", "Whisk": "$5"})
    assert keyed.run(sale) == [("added", "Whisk", "$5"), ("changed", "Kettle", "$19", "$24")]
    assert keyed.current == sale
    marks = [(row.get("_change"), row.get("_old")) for row in keyed.page(view="current")["rows"]]
    assert marks == [("changed", {"price": "$24"}), *[(None, None)] * 5, ("added", None)]
    assert keyed.run(SHOP) == [("changed", "Kettle", "$24", "$19"), ("removed", "Whisk", "$5")]
    assert keyed.run(SHOP) == []
    assert keyed.current == SHOP
    assert keyed.ever_seen == bag([*sale, KETTLE])
    history = keyed.history("kettle")
    assert [row["price"] for row in history["rows"]] == ["$24", "$19", "$24"]
    (chart,) = history["charts"]
    assert (chart["low"], chart["high"], [step["y"] for step in chart["steps"]]) == (
        "$19",
        "$24",
        [0, 100, 0],
    )
    assert keyed.history("whisk")["has_gone"]
    assert len(keyed.page(view="changes", since="1")["rows"]) == 4
    assert [row["_change"] for row in keyed.page(view="changes", since="0", q="whisk")["rows"]] == [
        "removed",
        "added",
    ]


def test_equal_rows_are_all_current_and_pages_lose_none(either):
    rows = [KETTLE, KETTLE, *OTHERS, KETTLE]
    either.run(rows)
    assert either.current == rows
    assert len(either.page(view="current", q="kettle")["rows"]) == 3
    first = either.page(view="current", limit="5")
    rest = either.page(view="current", before=str(first["before"]))
    assert list(map(own, first["rows"] + rest["rows"])) == rows
    assert either.run([]) == sorted(("removed", *row.values()) for row in SHOP)
    assert either.current == []


@pytest.mark.parametrize("facts", [DOUBT, FAILURE])
def test_a_run_in_doubt_removes_nothing_and_nulls_nothing(keyed, facts):
    keyed.run(SHOP)
    cheaper = {"name": "Toaster", "price": "$2"}
    assert keyed.run([PRICELESS, cheaper], **facts) == [("changed", "Toaster", "$2", "$31")]
    assert "removed rows are not reported" in keyed.last["note"]
    assert not keyed.last["may_expire"]
    assert (keyed.current, keyed.page(view="current")["runs_since"]) == (SHOP, 1)
    assert keyed.ever_seen == bag([*SHOP, cheaper])
    # The next sure run reports the rest, and nothing twice.
    assert Counter(change[0] for change in keyed.run([KETTLE, cheaper])) == {"removed": 4}


def test_a_doubt_that_costs_no_row_holds_nothing_back(keyed):
    keyed.run(OTHERS)
    keyed.run(SHOP, **DOUBT)
    assert keyed.current == SHOP
    assert keyed.database.value("SELECT doubt FROM agents") is None


def test_a_site_that_is_always_in_doubt_still_has_current_rows(keyed):
    keyed.run(SHOP, **DOUBT)
    assert keyed.run(OTHERS, **DOUBT) == []
    assert keyed.current == OTHERS


def test_the_user_may_accept_a_run_in_doubt(keyed):
    keyed.run(SHOP)
    keyed.run(OTHERS, **DOUBT)
    assert "unstable" in keyed.database.value("SELECT doubt FROM agents")
    keyed.states.accept_site("shop")
    assert keyed.run(OTHERS, **DOUBT) == [("removed", "Kettle", "$24")]
    assert keyed.current == OTHERS
    assert keyed.database.value("SELECT accepted_at FROM agents") is None


def test_after_a_max_the_rows_are_current_and_the_others_are_not_called_removed(keyed):
    keyed.run(SHOP)
    assert keyed.run(OTHERS, has_reached_max=True) == []
    assert (keyed.current, keyed.last["may_expire"]) == (OTHERS, 1)
    assert keyed.run(SHOP, has_reached_max=True) == []


def test_a_value_that_the_site_has_really_lost_is_a_change_and_a_row(keyed):
    keyed.run(SHOP)
    assert keyed.run([PRICELESS, *OTHERS]) == [("changed", "Kettle", None, "$24")]
    assert keyed.ever_seen == bag([*SHOP, PRICELESS])


def test_a_dead_link_leaves_no_null_twin_and_expires_no_good_row(either):
    either.run(SHOP)
    changes = either.run([PRICELESS, *OTHERS[1:]], **DEAD_LINKS)
    assert [change for change in changes if change[0] != "changed"] == [("removed", "Toaster", "$31")]
    assert (either.current, either.last["new_rows"]) == ([PRICELESS, *OTHERS[1:]], 0)
    assert either.ever_seen == bag(SHOP)
    either.states.repository.forget(1, either.time - 1)
    assert either.ever_seen == bag([KETTLE, *OTHERS[1:]])
    assert ("removed", "Toaster", "$31") in [
        (row["_change"], *own(row).values()) for row in either.page(view="changes")["rows"]
    ]


def test_a_null_twin_that_came_first_gives_way(either):
    either.run([PRICELESS, *OTHERS], **DEAD_LINKS)
    assert either.ever_seen == bag([PRICELESS, *OTHERS])
    either.run(SHOP)
    assert either.ever_seen == bag(SHOP)


def test_two_rows_that_one_run_gave_are_not_twins(unkeyed):
    unkeyed.run(OTHERS)
    unkeyed.run([PRICELESS, *SHOP], **DEAD_LINKS)
    assert unkeyed.ever_seen == bag([PRICELESS, *SHOP])


def test_a_renamed_column_keeps_its_rows_and_their_history(either):
    either.run(products(PRODUCTS | {"Kettle": "$30", "Whisk": "$5"}))
    either.run(SHOP)
    either.keys = ("title",) if either.keys else ()
    renamed = [{"title": row["name"], "cost": row["price"]} for row in SHOP]
    assert either.run(renamed) == []
    assert either.page()["columns"] == ["title", "cost"]
    assert either.ever_seen == bag(
        [*renamed, {"title": "Kettle", "cost": "$30"}, {"title": "Whisk", "cost": "$5"}]
    )
    if either.keys:
        assert [row["_old"] for row in either.history("kettle")["rows"]] == [{"cost": "$30"}, None]


def test_a_column_with_other_values_is_not_taken_for_a_renamed_one(keyed):
    keyed.run(SHOP)
    rated = [{"name": row["name"], "stars": 5} for row in SHOP]
    keyed.run(rated)
    assert keyed.ever_seen == bag(SHOP + rated)


def test_a_column_that_is_added_or_dropped_leaves_no_twins(either):
    names = [{"name": name} for name in PRODUCTS]
    for rows in names, SHOP, names:
        either.run(rows)
        assert either.current == rows
    assert either.ever_seen == bag(SHOP)


def test_a_key_that_is_added_later_finds_the_earlier_history(unkeyed):
    unkeyed.run(SHOP)
    assert unkeyed.page(view="current")["likely_key"] == "name"
    sale = products(PRODUCTS | {"Kettle": "19,50 €"})
    assert unkeyed.run(sale) == [("added", "Kettle", "19,50 €"), ("removed", "Kettle", "$24")]
    unkeyed.keys = ("name",)
    assert unkeyed.run(SHOP) == [("changed", "Kettle", "$24", "19,50 €")]
    assert unkeyed.history("kettle")["charts"][0]["low"] == "19,50 €"


def test_a_key_that_two_rows_share_or_one_lacks_is_told(keyed):
    keyed.run([*SHOP, {"name": "Kettle", "price": "$1"}])
    assert 'the key {"name": "Kettle"}' in keyed.database.value("SELECT doubt FROM agents")
    assert keyed.run([{"name": None, "price": "$24"}, *OTHERS]) == [("added", None, "$24")]
    assert "no value in its key" in keyed.last["note"]


@pytest.mark.parametrize(
    ("rows", "key"),
    [
        ([{"title": f"Book {n}", "url": f"https://shop.test/{n}"} for n in range(4)], "url"),
        ([{"stock": "yes", "price": f"${n}", "title": f"Book {n}"} for n in range(4)], "title"),
        ([{"stock": "yes", "price": f"${n}"} for n in range(4)], None),
        ([{"title": "Emma", "price": "$1"}, {"title": "Emma", "price": "$2"}], None),
        ([{"title": "Emma"}], None),
    ],
)
def test_the_likely_key(rows, key):
    assert likely_key(rows) == key


@pytest.mark.parametrize("seed", range(5))
def test_the_changes_always_add_up_to_the_last_sure_run(keyed, seed):
    chance, followed = random.Random(seed), {}
    for _ in range(25):
        site = {name: chance.choice(["$1", "$2", None]) for name in PRODUCTS if chance.random() < 0.7}
        facts = chance.choice([{}, {}, DEAD_LINKS, DOUBT, FAILURE])
        is_sure = "hides_rows" not in facts
        for kind, name, price, *old in keyed.run(products(site), **facts):
            assert (kind == "added") == (name not in followed)
            assert is_sure or kind == "added" or (kind == "changed" and price)
            assert old in ([], [followed.get(name)])
            followed[name] = price
            if kind == "removed":
                del followed[name]
        if is_sure:
            assert (followed, keyed.current) == (site, products(site))


@pytest.mark.parametrize(("values", "is_renamed"), [("yyynnn", True), ("ynynyn", False)])
def test_a_column_of_few_values_is_renamed_only_if_the_records_agree(either, values, is_renamed):
    before = [{"name": name, "in_stock": value} for name, value in zip(PRODUCTS, "yyynnn", strict=True)]
    after = [{"name": name, "on_sale": value} for name, value in zip(PRODUCTS, values, strict=True)]
    either.run(before)
    either.run(after)
    assert either.ever_seen == bag(after if is_renamed else before + after)


def test_a_number_too_large_to_draw_is_left_out_of_the_chart(keyed):
    for price in 1.5, 10**400, 5:
        keyed.run([{"name": "Kettle", "price": price}])
    (chart,) = keyed.history("kettle")["charts"]
    assert [step["value"] for step in chart["steps"]] == [1.5, 5]
