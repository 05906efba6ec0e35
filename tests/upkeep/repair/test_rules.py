"""What is repaired and what is declined. A repair counts only if a whole run then gives the shop's true rows."""

import pytest

from tests.support.scripts import HOST, each, edge, field, link_field, node, query, rule, script, start, tag
from tests.support.shop import CARD, DETAIL, SCRIPT, Shop, Upkeep, products
from wndl_scrapy.learn import Example, learn_rule
from wndl_scrapy.web.page import Page

TODAY = Shop().restocked()
PRICE = '<span class="price">{price}</span>'
ROW = '<tr><td><a href="{link}">{name}</a></td><td>{stock}</td><td>{price}</td></tr>'
TABLE = (
    "<table><tr><th>Product</th><th>Supply</th><th>Cost</th></tr>{cards}</table><nav>{previous} {next}</nav>"
)
TILE = (
    '<div class="tile"><div class="t"><a href="{link}">{name}</a></div>'
    '<div class="foot"><em>{stock}</em><strong>{price}</strong></div></div>'
)
TILES = '<section class="grid">{cards}</section><nav>{previous} {next}</nav>'
BARE_LINKS = {
    "previous": '<a class="step" href="{to}">Prev</a>',
    "next": '<a class="step" href="{to}">Next</a>',
}


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        ({"card": CARD.replace('"price"', '"cost"')}, "price"),
        ({"card": CARD.replace('"item"', '"product"')}, "<Records>"),
        ({"card": CARD.replace('"more"', '"go"')}, "link"),
        ({"card": CARD.replace(PRICE, "<div><b>{price}</b></div>")}, "price"),
        ({"card": CARD.replace(PRICE, '<s class="price">$199.00</s><b class="now">{price}</b>')}, "price"),
        ({"card": CARD.replace(PRICE, '<p class="cost">Now only {price} each</p>')}, "price"),
        ({"card": TILE, "frame": TILES}, "<Records> name price stock link"),
        ({"card": ROW, "frame": TABLE}, "<Records> name price stock link"),
        ({"card": CARD.replace('"more"', '"go"'), "link": "/p?n={number}"}, "link"),
        ({"detail": "<h1>{name}</h1><dl><dt>Made by<dd>{maker}<dt>Code<dd>{code}</dl>"}, "code maker"),
        (
            {"card": CARD.replace('"more"', '"go"'), "detail": DETAIL.replace('"code"', '"sku"')},
            "link code",
        ),
        ({"next": '<a class="forward" href="{to}">Next</a>'}, "next"),
        ({"next": '<a href="{to}">Older ›</a>', "paging": "/list/{}"}, "next"),
        (BARE_LINKS, "next"),
        (BARE_LINKS | {"frame": "<ul>{cards}</ul><nav>{next} {previous}</nav>"}, "next"),
        ({"previous": '<a class="next" href="{to}">Prev</a>', "next": '<a href="{to}">Next</a>'}, "next"),
    ],
)
def test_only_what_is_broken_is_relearned(upkeep, changes, names):
    upkeep.repairs(TODAY.but(**changes), names)


def test_a_repair_is_checked_on_records_that_it_did_not_learn_from(upkeep):
    (finding,) = upkeep.repairs(TODAY.but(card=CARD.replace('"price"', '"cost"')), "price").findings
    assert (
        "in 10 records, 6 of them not learned from, and a value like it in 6 more" in finding.verdict.evidence
    )


def test_columns_that_swapped_places(site):
    text = SCRIPT.replace("li.item", "tr").replace('"h3"', '"td a"').replace("a.more", "a")
    text = text.replace(".stock", "td:nth-child(2)").replace(".price", "td:nth-child(3)")
    upkeep = Upkeep(site, Shop(card=ROW, frame=TABLE), text)
    card = ROW.replace("{stock}</td><td>{price}", "{price}</td><td>{stock}")
    frame = TABLE.replace("Supply</th><th>Cost", "Cost</th><th>Supply")
    upkeep.repairs(TODAY.but(card=card, frame=frame), "price stock")


def test_a_column_of_the_same_kind_that_was_put_before_a_field(site):
    text = SCRIPT.replace("li.item", "tr").replace('"h3"', '"td a"').replace("a.more", "a")
    row = '<tr><td class="price">{price}<td><a href="{link}">{name}</a><td>{stock}'
    frame = "<table>{cards}</table>{previous} {next}"
    upkeep = Upkeep(site, Shop(card=row, frame=frame), text.replace(".stock", "td:nth-child(3)"))
    upkeep.repairs(TODAY.but(card=row.replace("<td>{stock}", "<td>{maker}<td>{stock}"), frame=frame), "stock")


def test_a_short_list_of_old_records_is_not_taken_for_the_list(site):
    def cards(kind, first, end):
        card = f"<div class='{kind}'><h3>{{name}}</h3><b>{{price}}</b></div>"
        return "".join(card.format(**each) for each in products(first, end))

    text = script(start("/", "n"), node("n", rule(each(".item", field("name", "h3"), field("price", "b")))))
    upkeep = Upkeep(site, {"/": cards("item", 0, 12)}, text)
    today = {"/": f"<div>{cards('seen', 0, 4)}</div><main>{cards('tile', 20, 32)}</main>"}
    assert "only in a short list, beside another of 12" in upkeep.declines(today, "<Records>")


def test_an_empty_that_always_matches_hides_nothing(site):
    notice = '<p class="none" hidden>Nothing is for sale.</p>'
    upkeep = Upkeep(site, Shop(frame=notice + Shop().frame))
    today = TODAY.but(card=CARD.replace('"item"', '"product"'), frame=notice + Shop().frame)
    assert upkeep.run(today).report.status == 4
    upkeep.repairs(today, "<Records>")


def test_a_selector_is_not_loosened_to_fill_a_gap(site):
    """The new product has no maker, and its page has another list."""

    def detail(box):
        facts = f'<div class="{box}"><ul><li>{{maker}}</ul></div>'
        advice = '<div class="advice"><ul><li>Wash it by hand</ul></div>'
        return lambda each: (
            f'<div class="page"><h1>{{name}}</h1><b class="code">{{code}}</b>{facts if each["number"] < 4 else advice}</div>'
        )

    upkeep = Upkeep(site, Shop(products(0, 4), detail=detail("facts")), SCRIPT.replace(".maker", ".facts li"))
    today = Shop(products(1, 5), detail=detail("about"))
    upkeep.repairs(today, "maker", [*today.rows[:3], today.rows[3] | {"maker": None}])


def test_a_field_keeps_its_conversion_and_its_regex(site):
    text = SCRIPT.replace('".price"', '".price" As="Number"').replace('".code"', r'".code" Regex="-(\d+)"')
    today = TODAY.but(card=CARD.replace('"price"', '"cost"'), detail=DETAIL.replace('"code"', '"sku"'))
    rows = [row | {"price": float(row["price"][1:]), "code": row["code"][4:]} for row in today.rows]
    Upkeep(site, Shop(), text).repairs(today, "price code", rows)


def test_a_list_that_has_moved_on_still_proves_a_detail_field(upkeep):
    """The snapshot's products are in no list now, but their pages are there."""
    old, new = (
        Shop(stock, detail=DETAIL.replace('"code"', '"sku"')) for stock in (products(0, 15), products(30, 40))
    )
    upkeep.repairs(old.pages | new.pages, "code", new.rows)


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"card": CARD.replace(PRICE, "")}, "price"),
        ({"card": CARD.replace(PRICE, '<span class="price">In stock</span>')}, "price"),
        ({"card": TILE.replace("{price}", "In stock"), "frame": TILES}, "price"),
        ({"card": CARD.replace(PRICE, '<span class="postage">$4.50</span>')}, "price"),
        ({"card": CARD.replace(PRICE, "<del>{price}</del> Sign in for our price")}, "price"),
        (
            {"card": CARD.replace(PRICE, '<span class="a">{price}</span> <span class="b">$1.05</span>')},
            "price",
        ),
        (
            {
                "card": CARD.replace(
                    '<a class="more" href="{link}">Details</a>', '<a href="/buy/{number}">Buy</a>'
                )
            },
            "link",
        ),
        (
            {"detail": DETAIL.replace('Made by: <b class="maker">{maker}', "Sold by: <b>The corner shop")},
            "maker",
        ),
    ],
)
def test_a_field_that_has_gone_is_declined(upkeep, changes, name):
    upkeep.declines(TODAY.but(**changes), name)


@pytest.mark.parametrize("button", ['<button data-to="{to}">Next</button>', "<button>Load more</button>"])
def test_prev_is_not_taken_for_a_next_link_that_has_gone(upkeep, button):
    result = upkeep.repair(TODAY.but(next=button, previous='<a class="next" href="{to}">Prev</a>'))
    assert (result.status, result.draft) == (4, None)
    assert "the field next finds no next page" in result.problems[0]


def test_names_that_became_one_caption_are_not_healthy(site):
    text = script(start("/", "n"), node("n", rule(each("li", field("name", "a"), field("price", "b")))))
    upkeep = Upkeep(
        site, {"/": "".join("<li><a>{name}</a><b>{price}</b>".format(**p) for p in products(0, 9))}, text
    )
    upkeep.declines(
        {"/": "".join("<li><a>Details</a><b>{price}</b>".format(**p) for p in products(2, 11))}, "name"
    )


def test_a_refusal_says_what_the_field_was(upkeep):
    reason = upkeep.declines(TODAY.but(card=CARD.replace(PRICE, "")), "price")
    assert "it has gone" in reason
    assert f'(it was "{products(3, 4)[0]["price"]}")' in reason


@pytest.mark.parametrize("first", [13, 40])
def test_thin_evidence_is_declined(upkeep, first):
    today = Shop(products(first, first + 12), CARD.replace(PRICE, "<b>{price}</b>"))
    assert "the evidence is thin" in upkeep.declines(today, "price")


def test_a_page_that_fails_is_status_3_and_no_repair(upkeep):
    result = upkeep.repair(TODAY.but(card=CARD.replace('"price"', '"cost"')).pages | {"/list?page=2": 500})
    assert (result.status, result.draft) == (3, None)
    assert "/list?page=2 (node list) failed: HTTP 500" in result.problems[0]


def test_an_advertisement_among_the_records_is_not_taken(upkeep):
    advertisement = '<div class="tile promo"><div class="t"><a href="/club">Join our club</a></div></div>'
    frame = TILES.replace("{cards}", advertisement + "{cards}")
    upkeep.repairs(TODAY.but(card=TILE, frame=frame), "<Records> name price stock link")


SEARCH = SCRIPT.replace(
    f'<Edge URL="{HOST}/list" Dest="list"/></Entrance>',
    start("/", "home")
    + "</Entrance>"
    + node("home", rule(link_field("form", "#search")), edge("$form", "list", query(q="pots"))),
)
NEWSLETTER = '<form action="/subscribe" method="post"><input name="q"><button>Join</button></form>'


def with_home(shop, form, action="/find"):
    pages = shop.pages
    return pages | {
        "/": NEWSLETTER + form,
        action: lambda got: pages["/list"] if got.params == {"q": "pots"} else 400,
    }


@pytest.fixture
def searcher(site):
    return Upkeep(site, with_home(Shop(), '<form id="search" action="/find"><input name="q"></form>'), SEARCH)


@pytest.mark.parametrize("action", ["/find", "/results"])
def test_a_form_is_found_again(searcher, site, action):
    pages = with_home(
        TODAY, f'<div><form class="finder" action="{action}"><input name="q"></form></div>', action
    )
    searcher.repairs(pages, "form", TODAY.rows)
    assert "/subscribe" not in site.targets


def test_a_control_that_was_renamed_is_drift_and_is_left_to_the_user(searcher):
    pages = TODAY.pages
    pages |= {"/": '<form id="search" action="/find"><input name="words"></form>', "/find": pages["/list"]}
    assert searcher.drift(pages) == [
        "drift in node home: the field form is a form that no longer has the control q"
    ]
    assert searcher.repair(pages).status == 4


def test_another_form_is_never_submitted_for_one_that_has_gone(searcher, site):
    assert "no form has the action" in searcher.declines(with_home(TODAY, ""), "form")
    assert "/subscribe" not in site.targets


def test_json_members_and_their_cursor(site):
    records = tag("Records", field("name", JSON="name"), field("price", JSON="price"), JSON="items")
    rules = rule(records, field("cursor", JSON="next", Type="Edge"))
    text = script(start("/", "n"), node("n", rules, edge("/?after=${cursor}", "n")))
    then = {"/": {"items": products(0, 6), "next": "cD02"}, "/?after=cD02": {"items": products(6, 12)}}

    def items(first, end):
        return [
            {"title": p["name"], "offer": {"amount": p["price"], "was": "$199.00"}}
            for p in products(first, end)
        ]

    today = {"/": {"data": items(2, 8), "paging": {"after": "cD02"}}, "/?after=cD02": {"data": items(8, 14)}}
    rows = [{"name": each["name"], "price": each["price"]} for each in products(2, 14)]
    Upkeep(site, then, text).repairs(today, "<Records> name price cursor", rows)


def test_a_softmealy_rule_is_relearned_whole(site):
    def text_page(line, stock):
        return "<h1>Prices</h1><p>" + "\n".join(line.format(**each) for each in stock) + "</p>"

    def rows(stock):
        return [{"name": each["name"], "price": each["price"]} for each in stock]

    then = text_page("<b>{name}</b> at <i>{price}</i><br>", products(0, 12))
    example = Example("page", Page(HOST, then.encode(), "text/html"), tuple(rows(products(0, 3))))
    learned = learn_rule([example], "softmealy", many=True)
    upkeep = Upkeep(site, {"/": then}, script(start("/", "n"), node("n", rule(f"<![CDATA[{learned}]]>"))))
    today = {"/": text_page("<u>{name}</u> costs <tt>{price}</tt><br>", products(3, 16))}
    upkeep.repairs(today, "<ExtractRule>", rows(products(3, 16)))
    upkeep.declines({"/": text_page("<u>{name}</u> is <tt>{stock}</tt><br>", products(3, 16))}, "price")


def test_a_total_and_an_expectation(site):
    marks = '<Node Name="list"><Total CSS=".count" Regex="(\\d+)"/><Expect CSS="h2.heading"/>'
    frame = '<h2 class="heading">All our products</h2><p class="count">15 products</p>' + Shop().frame
    upkeep = Upkeep(site, Shop(frame=frame), SCRIPT.replace('<Node Name="list">', marks))
    upkeep.repairs(Shop(frame=frame.replace("heading", "top").replace("count", "sum")), "<Total> <Expect>")
