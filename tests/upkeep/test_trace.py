"""`wndl trace`."""

from urllib.parse import urlsplit

from tests.support.scripts import field, node, rule, script, start
from tests.support.server import run
from tests.support.shop import CARD, SCRIPT, Shop, products


def test_each_cell_has_its_requests_its_rule_and_its_place(workspace, site):
    site.pages = Shop().pages
    workspace.write()
    (trace,) = workspace("trace", "shop.xml", "--where", "NAME=heavy", "--json").rows
    assert trace["row"] == Shop().rows[7]
    lines = workspace.script.read_text().splitlines()
    for cell in trace["cells"]:
        (origin,) = cell["origins"]
        route = [step["url"].removeprefix(site.url) for step in origin["requests"]]
        assert route == ["/list", "/list?page=2", "/item/7"][: 2 + (origin["node"] == "item")]
        assert (
            f'Name="{cell["column"]}" CSS="{origin["selector"]}"'
            in lines[int(origin["rule"].split(":")[1]) - 1]
        )
        source = site.pages[route[-1]].splitlines()[origin["line"] - 1][origin["column"] - 1 :]
        assert source.partition(">")[2].startswith(cell["value"])


def test_a_null_says_why_and_a_snapshot_needs_no_request(workspace, site):
    shop = Shop(products(0, 4), lambda each: CARD.replace('"price"', '"x"') if each["number"] == 2 else CARD)
    workspace.take_snapshot(shop.pages | {"/item/2": 404})
    site.log.clear()
    done = workspace("trace", "shop.xml", "--snapshot", "-w", "price=")
    assert 'name = "Cedar mirror"\n  field name, by the rule at shop.xml:7: h3 in each li.item\n' in done.out
    assert "/html/body/main/ul/li[3]/h3\n" in done.out
    assert "where it matched nothing" in done.out
    assert "code = null\n  the row got no record from node item" in done.out
    assert len(workspace("trace", "shop.xml", "--snapshot", "-n", "9", "--json").rows) == 4
    workspace("trace", "shop.xml", "--snapshot", "-w", "name=zebra").says(1, "No row has name=zebra")
    workspace("trace", "shop.xml", "--snapshot", "-w", "prize=1").says(
        2, "there is no column `prize`", "price"
    )
    assert site.log == []


def test_a_row_that_waited_for_a_fallback_keeps_its_whole_route(workspace, site):
    site.pages = Shop(products(0, 3)).pages
    link = '<Edge URL="$link" Dest="item"/>'
    workspace.write(
        SCRIPT.replace(link, f'{link}<Edge URL="/mirror?name=${{name}}" Dest="item" Else="true"/>')
    )
    assert "to node item, from request 1 by the edge" in workspace("trace", "shop.xml").out


def test_it_stops_once_it_has_the_row(workspace, site):
    site.pages = Shop(products(0, 90), size=90).pages
    workspace.write()
    assert workspace("trace", "shop.xml").status == 0
    assert len(site.log) < 45


def test_a_computed_cell_has_the_origins_of_its_operands():
    (trace,) = run(
        "wndl", "trace", "exchange.xml", "-w", "merchant=bookshop", "--json", "-s", "DOWNLOAD_DELAY=0"
    ).rows
    price = trace["cells"][-1]
    assert "computed by the <Set> of NTD" in price["note"]
    origins = {origin["field"]: urlsplit(origin["requests"][-1]["url"]).path for origin in price["origins"]}
    assert origins == {"price": "/books", "rate": "/rates"}


def test_a_form_is_shown_without_its_password():
    done = run("wndl", "trace", "login.xml", "password=open-sesame", "-s", "DOWNLOAD_DELAY=0")
    assert "user=reader&password=[secret]" in done.out
    assert "ending at http://books.demo.localhost/account" in done.out
    assert "open-sesame" not in done.out + done.err


def test_a_page_cannot_write_to_the_terminal(workspace, site):
    site.pages = {"/": "<p>a\x1b[2Jb\x9b</p>"}
    workspace.write(script(start("/", "n"), node("n", rule(field("text", "p")))))
    out = workspace("trace", "shop.xml").out
    assert "text = " in out
    assert not {"\x1b", "\x9b"} & set(out)
