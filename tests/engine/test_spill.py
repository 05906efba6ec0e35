from tests.support.scripts import (
    HOST,
    TITLES,
    each,
    edge,
    field,
    link_field,
    listing,
    node,
    rule,
    script,
    start,
    titled,
)
from tests.support.simulation import simulate
from wndl_scrapy.engine.spill import SpillList, SpillStore


def test_an_iteration_gives_what_was_there_when_it_began():
    store = SpillStore()
    numbers, other = SpillList(store, 0), SpillList(store, 1)
    for n in range(200):
        numbers.add(n, b"odd" if n % 2 else b"even")
        other.add(-n, b"odd")
    odd = numbers.under(b"odd")
    store.forget(1)
    numbers.add(201, b"odd")
    assert list(odd) == list(range(1, 200, 2))
    assert list(numbers) == [*range(200), 201]
    assert not list(other)


def test_a_page_that_links_to_its_whole_site_is_followed_a_few_pages_at_a_time():
    def site(fetch):
        n = int(fetch.request.url.removeprefix(f"{HOST}/"))
        return f"<h1>{n}</h1>" + "".join(f'<a href="/{m}"></a>' for m in range(n, min(n + 100, 300)))

    page = node(
        "page", rule(field("title", "h1")), rule(each("a", link_field("to", "a"))), edge("$to", "page")
    )
    result = simulate(script(start("/0", "page"), page), site)
    result.gives(titled(map(str, range(300))))
    assert result.paths == [f"/{n}" for n in (*range(300), 299)]
    assert result.most_outstanding < 40


def test_very_long_lists_give_the_same_rows_and_end_their_chain_on_a_repeat():
    titles = [f"t{n}" for n in range(4500)]
    site = {"/": listing(titles, "/2"), "/2": listing([*titles[:-1], "z"], "/3"), "/3": listing(titles, "/4")}
    joined = node(
        "list",
        rule(link_field("next", "[rel=next]")),
        rule(each("li", field("title", "h3"))),
        edge("$next", "list"),
    )
    for text in TITLES, script(start("/", "list"), joined):
        result = simulate(text, site)
        result.gives(titled([*titles, *titles[:-1], "z"]))
        assert result.paths == ["/", "/2", "/3"]
