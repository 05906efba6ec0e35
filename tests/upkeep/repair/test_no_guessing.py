"""Places that only share a field's values are declined, and the repairs that resemble them are still made."""

import json

import pytest

from tests.support.scripts import each, edge, field, link_field, node, rule, script, start, tag
from tests.support.shop import CARD, Shop, Upkeep, products

SITE_NAME = "The Daily Kitchen Gazette"
STOCK = products(0, 6)


def detail_script(*fields):
    index = node("index", rule(each("a", link_field("to", "a"))), edge("$to", "page"))
    return script(start("/", "index"), index, node("page", rule(*fields)))


def pages(template, stock=STOCK):
    bodies = {f"/{p['number']}": template(p) if callable(template) else template.format(**p) for p in stock}
    frame = f"<title>Recipes</title><div class=top><span>{SITE_NAME}</span></div>"
    return {"/": "".join(f"<a href={path}>Open</a>" for path in bodies)} | {
        path: frame + body for path, body in bodies.items()
    }


def list_script(*fields):
    return script(start("/", "n"), node("n", rule(each("li", *fields))))


def listing(card, stock):
    return {"/": f"<ul>{''.join(f'<li>{card.format(**p)}</li>' for p in stock)}</ul>"}


def linked_data(**properties):
    return f"<script type=application/ld+json>{json.dumps({'@type': 'Product', **properties})}</script>"


BY_THE_SITE = [p | {"maker": SITE_NAME} for p in STOCK]
ARTICLE = detail_script(field("title", "h1"), field("author", ".writer"))


@pytest.mark.parametrize("stock", [BY_THE_SITE, [*BY_THE_SITE[:4], STOCK[4]]], ids=["all", "most"])
def test_the_sites_name_is_not_taken_for_an_author_that_has_gone(site, stock):
    upkeep = Upkeep(site, pages("<h1>{name}</h1><p class=writer>{maker}</p>", stock), ARTICLE)
    upkeep.declines(pages("<h1>{name}</h1><p>Enjoy it.</p>", stock[:4]), "author")


def test_an_author_that_is_the_sites_name_is_found_by_its_own_place(site):
    upkeep = Upkeep(site, pages("<h1>{name}</h1><p class=writer>{maker}</p>", BY_THE_SITE), ARTICLE)
    stock = [*BY_THE_SITE, *products(6, 8)]
    rows = [{"title": p["name"], "author": p["maker"]} for p in stock]
    upkeep.repairs(pages("<h1>{name}</h1><div><b class=author-name>{maker}</b></div>", stock), "author", rows)


QUOTES = list_script(field("name", "h3"), field("low", ".lo"))
SAME_FIGURES = [p | {"low": p["price"], "open": p["price"]} for p in products(0, 12)]


@pytest.mark.parametrize(
    "card", ["<span class=op>{open}</span>", "<span class=x>{open}</span>", "<p>{open}</p>"]
)
def test_a_column_does_not_take_its_look_alike_neighbour(site, card):
    then = listing("<h3>{name}</h3><span class=op>{open}</span><span class=lo>{low}</span>", SAME_FIGURES)
    reason = Upkeep(site, then, QUOTES).declines(listing("<h3>{name}</h3>" + card, SAME_FIGURES), "low")
    assert "its neighbour had the same" in reason


def test_one_record_in_which_the_two_differ_tells_them_apart(site):
    stock = [SAME_FIGURES[0] | {"low": "$1.25"}, *SAME_FIGURES[1:]]
    then = listing("<h3>{name}</h3><span class=op>{open}</span><span class=lo>{low}</span>", stock)
    today = listing("<h3>{name}</h3><p><i>{open}</i><u>{low}</u></p>", stock)
    Upkeep(site, then, QUOTES).repairs(today, "low", [{"name": p["name"], "low": p["low"]} for p in stock])


def test_a_field_that_has_gone_is_not_cut_out_of_the_text_beside_it(site):
    text = list_script(field("name", "h3"), field("maker", ".maker"))
    card = "<h3>{name}</h3><p class=post>Sent by {maker} today</p>"
    upkeep = Upkeep(site, listing(card + "<b class=maker>{maker}</b>", products(0, 12)), text)
    assert "stood beside the field" in upkeep.declines(listing(card, products(0, 12)), "maker")


def test_a_position_that_the_next_text_has_moved_into_is_not_healthy(site):
    text = detail_script(field("title", "h1"), field("code", "h1 + p"))
    upkeep = Upkeep(site, pages("<div><h1>{name}</h1><p>The {name} set</p><p>Sent in 2 days</p></div>"), text)
    upkeep.declines(pages("<div><h1>{name}</h1><p>Ask about the model {code}</p></div>"), "code")


def test_a_field_whose_class_went_to_the_record_is_not_given_the_whole_record(site):
    text = list_script(field("name", ".thing"), field("price", "b"))
    upkeep = Upkeep(site, listing("<h3 class=thing>{name}</h3><b>{price}</b>", products(0, 9)), text)
    today = listing("<div class=thing><h4>{name}</h4><b>{price}</b></div>", products(2, 11))
    upkeep.repairs(today, "name", [{"name": p["name"], "price": p["price"]} for p in products(2, 11)])


def test_a_selector_that_gives_all_of_a_new_record_is_declined(site):
    text = script(start("/", "n"), node("n", rule(each("li", field("name", "h3")))))
    upkeep = Upkeep(site, listing("<h3>{name}</h3>", products(0, 12)), text)
    about = "<b>{name}</b><p>By {maker}, and sent to you within a week.</p><p>{price}, with the code {code} on it</p>"
    today = {
        "/": listing("{name}", products(0, 12))["/"].replace(
            "</ul>", listing(about, products(12, 13))["/"][4:]
        )
    }
    upkeep.declines(today, "name")


TITLES = detail_script(field("title", "h1"), field("code", ".code"))
TITLED = "<h1>{name}</h1><b class=code>{code}</b>"
UNDER_THE_SITES_HEADING = "<h1>Welcome to our shop</h1><h2>{name}</h2><b class=code>{code}</b>"


@pytest.mark.parametrize("stock", [STOCK[:2], products(20, 24)], ids=["the same records", "others"])
def test_a_title_that_became_the_sites_heading_is_drift(site, stock):
    (alarm,) = Upkeep(site, pages(TITLED), TITLES).drift(pages(UNDER_THE_SITES_HEADING, stock))
    assert 'title had a value of its own in each record, and is now "Welcome to our shop"' in alarm


def test_a_title_that_became_the_sites_heading_is_repaired(site):
    rows = [{"title": p["name"], "code": p["code"]} for p in STOCK[:3]]
    Upkeep(site, pages(TITLED, STOCK[:3]), TITLES).repairs(
        pages(UNDER_THE_SITES_HEADING, STOCK[:3]), "title", rows
    )


def test_other_records_that_share_a_maker_are_no_drift(site):
    text = detail_script(field("title", "h1"), field("maker", "b"))
    then = [p | {"maker": f"The works of {p['name']}"} for p in STOCK]
    today = [then[0], *(p | {"maker": then[0]["maker"]} for p in products(20, 26))]
    template = "<h1>{name}</h1><b>{maker}</b>"
    assert not Upkeep(site, pages(template, then), text).drift(pages(template, today))


def test_one_page_is_too_little_without_a_label_or_structured_data(site):
    text = detail_script(field("title", "h1"), field("sku", ".code"))
    one = STOCK[:1]
    upkeep = Upkeep(site, pages("<h1>{name}</h1><p>Item: <b class=code>{code}</b></p>", one), text)
    assert "one record only" in upkeep.declines(pages("<h1>{name}</h1><div><i>{code}</i></div>", one), "sku")
    rows = [{"title": one[0]["name"], "sku": one[0]["code"]}]
    upkeep.repairs(pages("<h1>{name}</h1><dl><dt>Item<dd>{code}</dl>", one), "sku", rows)
    upkeep.repairs(
        pages(lambda p: f"<h1>{p['name']}</h1>{linked_data(sku=p['code'])}<i>{p['code']}</i>", one),
        "sku",
        rows,
    )


def priced(markup, change=0):
    def template(p):
        stated = linked_data(offers={"price": f"{float(p['price'][1:]) + change:.2f}"})
        return f"<h1>{p['name']}</h1>{stated}{markup.format(**p)}"

    return pages(template)


def test_structured_data_is_a_witness_against_a_price_that_no_longer_holds(site):
    upkeep = Upkeep(
        site,
        priced("<b class=cost>{price}</b>"),
        detail_script(field("title", "h1"), field("price", ".cost")),
    )
    assert "structured data says" in upkeep.declines(priced("<div><u>{price}</u></div>", change=-5), "price")
    upkeep.repairs(
        priced("<div><u>{price}</u></div>"),
        "price",
        [{"title": p["name"], "price": p["price"]} for p in STOCK],
    )


def test_a_field_of_structured_data_that_has_gone_is_read_from_the_page(site):
    text = detail_script(field("title", "h1"), field("sku", Item="Product", JSON="sku", Optional="true"))
    upkeep = Upkeep(site, pages(lambda p: f"<h1>{p['name']}</h1>{linked_data(sku=p['code'])}"), text)
    rows = [{"title": p["name"], "sku": p["code"]} for p in STOCK]
    result = upkeep.repairs(pages("<h1>{name}</h1><b class=sku>{code}</b>"), "sku", rows)
    assert '<Field Name="sku" CSS="b.sku" Optional="true">' in result.draft.text


NESTED = script(
    start("/", "n"),
    node(
        "n",
        rule(
            tag("Records", field("said", "q"), Name="notes", CSS="aside p"),
            each(
                "li",
                field("name", "h3"),
                tag("Records", field("code", "b"), field("price", "i"), Name="sizes", CSS=".size"),
            ),
        ),
    ),
)
SIZED = "<h3>{name}</h3><p class=size><b>{code}</b><i>{price}</i></p>"


def noted(page):
    return {"/": page["/"] + "<aside><p><q>Good value</q></p></aside>"}


def test_named_records_are_kept_while_the_list_around_them_is_repaired(site):
    upkeep = Upkeep(site, noted(listing(SIZED, STOCK)), NESTED)
    today = {"/": noted(listing(SIZED, STOCK))["/"].replace("li>", "article>")}
    rows = [
        {
            "notes": [{"said": "Good value"}],
            "name": p["name"],
            "sizes": [{"code": p["code"], "price": p["price"]}],
        }
        for p in STOCK
    ]
    upkeep.repairs(today, "<Records>", rows)


@pytest.mark.parametrize("card", [SIZED.replace("=size", "=fit"), SIZED.replace("i>", "u>")])
def test_broken_named_records_are_declined(site, card):
    upkeep = Upkeep(site, noted(listing(SIZED, STOCK)), NESTED)
    assert "not relearned" in upkeep.declines(noted(listing(card, STOCK)), "sizes")


@pytest.mark.parametrize(
    "notice",
    [
        "<h1>Back soon</h1><p>Code: <b>503</b></p>",
        "<h1>Sign in</h1><form method=post><input name=user><input type=password name=word></form>",
    ],
)
def test_nothing_is_learned_from_a_notice_in_the_pages_place(upkeep, notice):
    result = upkeep.repair(Shop(card=CARD.replace('"price"', '"cost"'), detail=notice))
    assert (result.status, result.draft) == (3, None)
    assert "node item" in result.problems[0]


def test_a_field_that_read_former_prices_is_not_repaired_from_current_ones_alone(site):
    def on_sale(number, name):
        return lambda p: (
            f"<h1>{p['name']}</h1><p class={name}>"
            + (f"<s>{p['price']}</s> <b>$5.00</b>" if p["number"] == number else f"<b>{p['price']}</b>")
        )

    upkeep = Upkeep(
        site, pages(on_sale(0, "cost")), detail_script(field("title", "h1"), field("price", ".cost > *"))
    )
    today = pages(on_sale(6, "'sum new'"), products(1, 7))
    assert "read former ones too" in upkeep.declines(today, "price")


def test_a_title_that_has_gone_is_not_read_from_a_pictures_caption(site):
    def captioned(p):
        return (
            f"<b class=code>{p['code']}</b>{linked_data(image={'caption': p['name']})}<img alt='{p['name']}'>"
        )

    Upkeep(site, pages(TITLED, STOCK[:4]), TITLES).declines(pages(captioned, STOCK[:4]), "title")
