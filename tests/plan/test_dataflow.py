from tests.support.scripts import BOOK, PRICES, TITLES, each, edge, link_field, node, rule, script, start
from tests.support.simulation import plan_of
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import field_of, page_of

TITLE, URL, NEXT = (field_of("list", name) for name in ("title", "url", "next"))
PRICE = field_of("book", "price")


def test_a_variable_is_live_from_where_it_is_bound_to_where_it_is_last_read():
    plan = plan_of(PRICES)
    dataflow, (to_list, to_book) = Dataflow(plan), plan.steps
    assert dataflow.live[to_list] == set()
    assert dataflow.live[to_book] == {TITLE, URL, page_of("list")}
    assert dataflow.live[dataflow.after[to_book]] == {TITLE, PRICE}
    assert NEXT in dataflow.next_links


def test_rows_that_only_lead_somewhere_merge_by_value_and_then_by_their_records():
    links = node("list", rule(each("a", link_field("url", "a"))), edge("$url", "book"))
    plan = plan_of(script(start("/", "list"), links, BOOK))
    after_list, after_book = map(Dataflow(plan).identity_after.get, plan.steps)
    assert (after_list.by_record, set(after_list.by_value)) == ((), {URL, page_of("list")})
    assert (after_book.by_record, after_book.by_value) == ((PRICE,), ())


def test_no_rows_are_remembered_where_each_record_has_a_column_of_its_own():
    assert not Dataflow(plan_of(TITLES)).identity_after
    assert not Dataflow(plan_of(PRICES)).identity_after
