"""What counts as drift, and what is ordinary change."""

import random

import pytest

from tests.support.scripts import each, edge, field, node, rule, script, start, tag
from tests.support.shop import CARD, DETAIL, SCRIPT, Shop, Upkeep, products

SHOP = Shop()
PRICE = '<span class="price">{price}</span>'
SALE = SCRIPT.replace('<Field Name="stock"', '<Field Name="sale" CSS=".sale"/><Field Name="stock"')


def with_sale(numbers):
    return lambda each: CARD.replace(
        "<h3>", '<i class="sale">Sale</i><h3>' if each["number"] in numbers else "<h3>"
    )


@pytest.mark.parametrize(
    ("today", "message"),
    [
        (
            SHOP.but(card=CARD.replace('"price"', '"cost"')),
            "node list: the field price is empty in all 15 records",
        ),
        (SHOP.but(card=CARD.replace("{price}", "Ask us")), "node list: the field price held prices"),
        (SHOP.but(card=CARD.replace("{stock}", "{price}")), "node list: the field stock held words"),
        (SHOP.but(card=CARD.replace('"more"', '"go"')), "node list: the field link is empty"),
        (SHOP.but(detail=DETAIL.replace('"maker"', '"brand"')), "node item: the field maker is empty"),
        (SHOP.but(detail="<p>Gone fishing</p>"), "node item: the fields code, maker are all empty"),
        (SHOP.but(next='<a href="{to}">Next</a>'), "node list: the field next finds no next page"),
        (SHOP.but(next='<a href="{to}">Next</a>', paging="/list/{}"), "the field next finds no next page"),
        (SHOP.but(next='<a href="{to}">Next</a>', size=4), "the field next finds no next page"),
        (
            SHOP.but(
                card=CARD.replace("<h3>{name}", "<h3>{stock}").replace('"stock">{stock}', '"stock">{name}')
            ),
            "node list: the field stock now holds the values that the field name had",
        ),
    ],
)
def test_drift_names_its_node_and_field(upkeep, today, message):
    report = upkeep.run(today).report
    assert report.status == 4
    assert message in "\n".join(report.drift)


@pytest.mark.parametrize(
    "today",
    [
        SHOP,
        SHOP.restocked(),
        SHOP.but(stock=products(40, 85)),
        SHOP.but(stock=products(40, 41)),
        SHOP.but(stock=products(40, 46)),
        SHOP.but(stock=[]),
        SHOP.but(size=20),
        SHOP.but(card=lambda each: CARD if each["number"] % 4 else CARD.replace(PRICE, "")),
        SHOP.but(card=lambda each: CARD if each["number"] % 4 else CARD.replace("{price}", "Free")),
        SHOP.but(detail=lambda each: DETAIL if each["number"] % 5 else DETAIL.partition("<p>Made")[0]),
        SHOP.but(card=CARD.replace("{stock}", "Sold out")),
        SHOP.but(card=CARD.replace("<h3>", '<img src="/p.png"><h3 class="big">')),
    ],
)
def test_ordinary_change_is_no_drift_and_needs_no_repair(upkeep, today):
    assert upkeep.run(today).report.status == 0
    result = upkeep.repair(today)
    assert (result.status, result.findings) == (0, [])


def test_no_stock_of_one_template_is_drift(upkeep):
    chance = random.Random(7)
    for _ in range(25):
        stock = chance.sample(products(0, 90), chance.randint(1, 20))
        assert upkeep.drift(SHOP.but(stock=stock)) == []


def test_titles_that_begin_like_a_month_are_not_dates(site):
    def shop(*titles):
        return SHOP.but(
            stock=[each | {"name": title} for each, title in zip(SHOP.stock, titles, strict=False)]
        )

    upkeep = Upkeep(
        site, shop("Pegasus Pro Black", "Vomero Plus White", "Structure Road Blue", "Invincible Red")
    )
    assert (
        upkeep.run(shop("Marathon 10 Black", "Decker 2 White", "Junior 5 Blue", "Octane 3 Red")).report.status
        == 0
    )
    dates = shop("March 10, 2024", "Dec 2, 2023", "June 5, 2024", "Oct 3, 2022")
    assert "now holds dates" in upkeep.drift(dates)[0]


def test_a_rare_field_may_be_missing_throughout(site):
    upkeep = Upkeep(site, SHOP.but(card=with_sale({2, 3})), SALE)
    assert upkeep.drift(SHOP.but(stock=products(20, 40))) == []


def test_a_common_field_may_not(site):
    upkeep = Upkeep(site, SHOP.but(card=with_sale(range(13))), SALE)
    assert "the field sale is empty" in upkeep.drift(SHOP.but(stock=products(20, 40)))[0]


def test_nor_may_one_that_half_the_records_of_every_page_had(site):
    upkeep = Upkeep(site, SHOP.but(card=with_sale(range(0, 15, 2))), SALE)
    assert "the field sale is empty" in upkeep.drift(SHOP)[0]


def test_pictures_that_became_one_placeholder_are_drift(site):
    def pictured(attributes, **changes):
        return SHOP.but(card=CARD.replace("<h3>", f"<img {attributes}><h3>"), **changes)

    upkeep = Upkeep(site, pictured('src="/{code}.jpg"'), SALE.replace(".sale", "img::attr(src)"))
    assert upkeep.drift(pictured('src="/{code}.jpg"', stock=products(30, 40))) == []
    assert upkeep.drift(pictured('src="/blank.gif" data-src="/{code}.jpg"')) == []
    lazy = pictured('src="/blank.gif" data-picture="/{code}.jpg"')
    assert "blank.gif in all 15" in upkeep.drift(lazy)[0]
    assert upkeep.repair(lazy).status == 4


def test_a_next_link_that_only_later_pages_lose_is_drift(upkeep):
    pages = SHOP.pages
    pages["/list?page=2"] = pages["/list?page=2"].replace('class="next"', "")
    assert "does not lead to the next page of" in upkeep.drift(pages)[0]


def test_prices_that_became_words_are_drift_though_they_convert_to_null(site):
    upkeep = Upkeep(site, SHOP, SCRIPT.replace('".price"', '".price" As="Number"'))
    assert upkeep.drift(SHOP.restocked()) == []
    assert "the field price is empty" in upkeep.drift(SHOP.but(card=CARD.replace("{price}", "Ask us")))[0]


def test_a_cursor_that_was_renamed_is_drift(site):
    records = tag("Records", field("name", JSON="name"), JSON="items")
    rules = rule(records, field("cursor", JSON="next", Type="Edge"))
    text = script(start("/", "n"), node("n", rules, edge("/?after=${cursor}", "n")))

    def api(member, cursor):
        return {
            "/": {"items": products(0, 5), member: cursor},
            f"/?after={cursor}": {"items": products(5, 8)},
        }

    upkeep = Upkeep(site, api("next", "cD0yMDI0"), text)
    assert upkeep.drift(api("next", "cD0yMDI1")) == []
    assert upkeep.drift({"/": {"items": products(0, 5), "next": None}}) == []
    assert "finds no next page" in upkeep.drift(api("nextCursor", "cD0yMDI0"))[0]
    assert "finds no next page" in upkeep.drift(api("nextCursor", "cD0yMDI1"))[0]


def test_a_next_link_that_now_leads_back_is_drift(site):
    """Page 2 then leads to page 1, and the run would end there as if the list did."""
    text = SCRIPT.replace('"a.next"', '"nav a:last-child[title]"')
    then = SHOP.but(next='<a title="on" href="{to}">Next</a>')
    upkeep = Upkeep(site, then, text)
    today = then.but(
        previous='<a title="back" href="{to}">Prev</a>', frame="<ul>{cards}</ul><nav>{next} {previous}</nav>"
    )
    assert "the field next" in upkeep.drift(today)[0]
    upkeep.repairs(today, "next")


def test_two_rules_of_one_node_are_each_watched(site):
    text = script(
        start("/", "n"), node("n", rule(each("li", field("name", "h3"))), rule(field("shop", "header")))
    )
    upkeep = Upkeep(site, {"/": SHOP.pages["/list"]}, text)
    (problem,) = upkeep.drift({"/": SHOP.pages["/list"].replace("header", "div")})
    assert "the field shop is empty" in problem


NESTED = SCRIPT.replace(
    '<Field Name="stock"',
    '<Records Name="prices" CSS=".price"><Field Name="text" XPath="self::span"/></Records><Field Name="stock"',
)


def test_a_field_inside_named_records_is_watched(site):
    upkeep = Upkeep(site, SHOP, NESTED)
    assert upkeep.run(SHOP).report.drift == []
    report = upkeep.run(SHOP.but(card=CARD.replace("{price}", "Ask us"))).report
    assert "the field prices.text held prices" in "\n".join(report.drift)
