"""A rule must hold for the records that differ from its examples in the ways that real ones do."""

import json

import pytest

from wndl_scrapy.learn import Example, learn_rule
from wndl_scrapy.learn.verify import rows_of, rule_of
from wndl_scrapy.web.page import Page

HOST = "https://shop.example"
NAMES = ["Kettle", "Lantern", "Mirror", "Notebook", "Pitcher", "Quilt", "Rocker", "Satchel"]


def page(html):
    return Page(f"{HOST}/", html.encode())


def from_pages(*pairs):
    return learn_rule([Example("page", page(html), (values,)) for html, values in pairs], "selectors")


def from_list(html, records):
    return learn_rule([Example("page", page(html), tuple(records))], "selectors")


def rows(rule, html):
    return rows_of(rule_of(rule), page(html))


def blocks(facts):
    return f"<h1>A shop</h1><section>{''.join(f'<div>{fact}</div>' for fact in facts.values() if fact)}</section>"


@pytest.mark.parametrize("absent", ["street", "phone", "mail", "rent"])
def test_an_absent_block_shifts_no_other(absent):
    shops = [
        {"street": "4 Elm Row", "phone": "020 7946 0001", "mail": "elm@example.org", "rent": "£900"},
        {"street": "Old Wharf", "phone": "020 7946 0002", "mail": "wharf@example.org", "rent": "£1,200"},
    ]
    rule = from_pages(*((blocks(shop), shop) for shop in shops))
    other = {"street": "9 Fen End", "phone": "+44 (20) 7946-0003", "mail": "f@example.org", "rent": "£75"}
    other[absent] = None
    assert rows(rule, blocks(other)) == [other], rule


def projects(abouts):
    items = (
        f"<li><h3>{name}</h3>{f'<p class=line>{about}</p>' if about else ''}<p class=line>Updated {n + 2} May</p>"
        for n, (name, about) in enumerate(zip(NAMES, abouts, strict=False))
    )
    return f"<ul>{''.join(items)}</ul>"


@pytest.mark.parametrize("third", [None, "Shows a face"])
def test_the_line_after_an_absent_description_is_not_taken_for_it(third):
    abouts = ["Boils water", "Gives light", third, "Keeps notes"]
    rule = from_list(projects(abouts), [{"name": NAMES[n], "about": abouts[n]} for n in (0, 1)])
    others = [None, "Updated for the new season, with a longer handle and a wider base", "Pours", None]
    assert [row["about"] for row in rows(rule, projects(others))] == others, rule


def test_a_value_of_another_shape_in_its_usual_place_is_kept():
    def flats(rents):
        return "".join(
            f"<article><h2>Flat {n}</h2><b>{rent}</b><b>{n + 20} m²</b></article>"
            for n, rent in enumerate(rents)
        )

    rule = from_list(flats(["500 €", "650 €", "700 €"]), [{"rent": "500 €"}, {"rent": "650 €"}])
    assert rows(rule, flats(["On request", "90 €"])) == [{"rent": "On request"}, {"rent": "90 €"}], rule


@pytest.mark.parametrize("head", ["<tr><th>Shelf<th>Item<th>Count", ""])
def test_a_cell_that_spans_rows_belongs_to_each(head):
    html = (
        f"<table>{head}<tr><td>Top<td>Kettle<td>4<tr><td>Low<td>Quilt<td>7"
        "<tr><td rowspan=2>Back<td>Mirror<td>12<tr><td>Rocker<td>1</table>"
    )
    wanted = ["Top Kettle 4", "Low Quilt 7", "Back Mirror 12", "Back Rocker 1"]
    records = [dict(zip(("shelf", "item", "count"), row.split(), strict=True)) for row in wanted]
    assert rows(from_list(html, records[:2]), html) == records


def test_a_column_is_found_by_its_heading_when_it_moves():
    html = "<table><tr><th>Item<th>Count<tr><td><a href=/k>Kettle</a><td>4<tr><td><a href=/q>Quilt</a><td>7</table>"
    rule = from_list(html, [{"item": "Kettle", "count": "4"}, {"item": "Quilt", "count": "7"}])
    moved = "<table><tr><th>Item<th>Width<th>Count<tr><td><a href=/m>Mirror</a><td>60<td>12</table>"
    assert rows(rule, moved) == [{"item": "Mirror", "count": "12"}]


def test_a_label_is_found_in_any_markup_on_a_site_that_has_several():
    def facts(code):
        table = f"<table><tr><th>Width<td>3<tr><th>Depth<td>4<tr><th>Code<td>{code}</table>"
        return table + "<dl><dt>Sent by<dd>post<dt>Returns<dd>free<dt>Cover<dd>a year</dl>"

    rule = from_pages(*((facts(code), {"code": code}) for code in ("K-17", "Q-40")))
    assert rows(rule, "<ul><li><b>Width:</b> 2<li><b>Code :</b> M-88</ul>") == [{"code": "M-88"}], rule


@pytest.mark.parametrize(
    ("values", "wanted"), [(["Heron", "Otter"], "Vole and Sons"), (["Heron Press", "Otter Books"], "Vole")]
)
def test_a_regex_does_not_count_words(values, wanted):
    templates = ["<p class=by>Visit {}</p>", "<p class=by>Maker: {}</p>"]
    rule = from_pages(
        *((each.format(value), {"v": value}) for each, value in zip(templates, values, strict=True))
    )
    assert rows(rule, templates[1].format(wanted)) == [{"v": wanted}], rule


def test_a_regex_does_not_count_the_words_around_its_value():
    line = "<p class=meta>Posted on {} by {}</p>"
    rule = from_pages(
        (line.format("3 May 2024", "Ida"), {"on": "3 May 2024"}),
        (line.format("9 June 2023", "Jo"), {"on": "9 June 2023"}),
    )
    assert rows(rule, line.format("1 July 2022", "Al de Ruiz")) == [{"on": "1 July 2022"}], rule


SALES = {
    "struck out": "<del><span class=amount>{was}</span></del> <ins><span class=amount>{now}</span></ins>",
    "by a class": "<span class='amount amount--old'>{was}</span> <span class=amount>{now}</span>",
    "by a style": "<span class=amount style='text-decoration:line-through'>{was}</span><span class=amount>{now}</span>",
}


def goods(sale, on_sale):
    cards, records = [], []
    for n, name in enumerate(NAMES):
        now, was = f"${n + 10}.50", f"${n + 30}.00" if n in on_sale else None
        prices = sale.format(now=now, was=was) if was else f"<span class=amount>{now}</span>"
        cards.append(f"<li class=good><h3>{name}</h3><p class=cost>{prices}</p>")
        records.append({"name": name, "price": now, "was": was})
    return f"<ul>{''.join(cards)}</ul>", records


@pytest.mark.parametrize(
    "on_sale", [{5}, {0, 1, 5}, {1, 6}], ids=["no example", "each example", "one example"]
)
@pytest.mark.parametrize("sale", SALES.values(), ids=SALES)
def test_current_and_former_prices_keep_their_roles(sale, on_sale):
    html, records = goods(sale, on_sale)
    rule = from_list(html, records[:2])
    html, records = goods(sale, {0, 2, 3})
    found = rows(rule, html)
    assert found == [{name: record[name] for name in found[0]} for record in records], rule


@pytest.mark.parametrize(
    ("markup", "value"),
    [
        ("${}<sup>{}</sup>", "${}.{}"),
        ("${}<sup>{}</sup>", "{}.{}"),
        ("<i>$</i><b>{}</b><sup>{}</sup>", "${}.{}"),
        ("{}€<sup>{}</sup>", "{},{}"),
        ("<b>{}</b><span class=cents>{}</span> zł", "{},{} zł"),
    ],
)
def test_raised_cents_belong_to_their_price(markup, value):
    prices = [("19", "99"), ("7", "50"), ("120", "05"), ("3", "00")]
    cards = [
        f"<li class=good><h3>{name}</h3><p class=cost>{markup.format(*price)}</p>"
        for name, price in zip(NAMES, prices, strict=False)
    ]
    records = [
        {"name": name, "price": value.format(*price)} for name, price in zip(NAMES, prices, strict=False)
    ]
    html = f"<ul>{''.join(cards)}<li class=good><h3>Quilt</h3></ul>"
    rule = from_list(html, records[:2])
    assert rows(rule, html) == [*records, {"name": "Quilt", "price": None}], rule


@pytest.mark.parametrize("eager", [0, 3])
def test_pictures_that_load_late(eager):
    sources = [f"src=/{name}.jpg" if n < eager else f"data-src=/{name}.jpg" for n, name in enumerate(NAMES)]
    html = "".join(
        f"<article><img {source}><h3>{name}</h3></article>"
        for source, name in zip(sources, NAMES, strict=True)
    )
    records = [{"name": name, "image": f"{HOST}/{name}.jpg"} for name in NAMES]
    rule = from_list(html, records[:2])
    assert rows(rule, html) == records
    assert "::attr(src)" in rule


def test_a_value_with_hidden_text_in_its_midst():
    html = "".join(f"<li><p>{name} <span hidden>zz</span>set</p><b>{n}</b>" for n, name in enumerate(NAMES))
    records = [{"name": f"{name} set"} for name in NAMES]
    assert rows(from_list(html, records[:2]), html) == records


def card(n, kind="card card--plain", badge=""):
    return f"<div class='{kind}'>{badge}<h3 class=name>{NAMES[n]}</h3><span class=price>${n + 1}</span></div>"


def test_variant_and_sponsored_cards_are_records_but_a_side_list_is_not():
    listed = card(0) + card(1) + card(2, "card card--wide") + card(3, "card card--paid", "<i>Sponsored</i>")
    html = (
        f"<main>{listed}<div class=extra>{card(4)}</div>{card(5)}</main><aside><div>{card(7)}</div></aside>"
    )
    records = [{"name": NAMES[n], "price": f"${n + 1}"} for n in range(6)]
    assert rows(from_list(html, records[:2]), html) == records


@pytest.mark.parametrize(
    "template",
    [
        "<article class='post-{n} tag-{build} entry'><p>New</p><p class=about>{name}</p></article>",
        "<div class=Card_root__{build}><p>New</p><p class=Card_about__{build}>{name}</p></div>",
        "<div data-testid=card class={build}><p>New</p><p class=x{build} data-testid=about>{name}</p></div>",
    ],
)
def test_names_of_one_record_or_one_build_are_not_used(template):
    def listing(build, first):
        return "".join(template.format(n=first + n, name=name, build=build) for n, name in enumerate(NAMES))

    records = [{"about": name} for name in NAMES]
    rule = from_list(listing("a1B2c", 10), records[:2])
    assert rows(rule, listing("z9Y8x", 50).replace("<p>New</p>", "")) == records, rule


def described(kind, name, price, shown):
    data = {"@type": kind, "name": name, "offers": [{"@type": "Offer", "price": price}]}
    return f"<script type=application/ld+json>{json.dumps(data)}</script><h1>{name}</h1>{shown}"


@pytest.mark.parametrize(
    "shown", ["<div><span class=x9f3k2>€{}</span></div>", ""], ids=["shown", "not shown"]
)
def test_structured_data_is_preferred_to_a_generated_class(shown):
    pairs = [(name, price) for name, price in zip(NAMES, ["7.50", "12.00"], strict=False)]
    rule = from_pages(
        *((described("Product", *pair, shown.format(pair[1])), {"price": pair[1]}) for pair in pairs)
    )
    on_sale = described("Product", "Quilt", "4.00", "<div><span class=x9f3k2>€9.00</span><b>€4.00</b></div>")
    assert rows(rule, on_sale) == [{"price": "4.00"}], rule


def test_a_type_that_may_vary_does_not_displace_a_named_element():
    rule = from_pages(
        *(
            (described("Movie", name, "1", f"<p class=title>{name}</p>"), {"title": name})
            for name in NAMES[:2]
        )
    )
    assert rows(rule, described("TVSeries", "Quilt", "1", "<p class=title>Quilt</p>")) == [{"title": "Quilt"}]


@pytest.mark.parametrize("method", ["selectors", "softmealy"])
def test_only_a_field_that_records_lack_is_optional(method):
    html = "".join(f"<li><b>{name}</b> {'<i>New</i>' if n < 2 else ''}</li>" for n, name in enumerate(NAMES))
    records = tuple({"name": name, "flag": "New"} for name in NAMES[:2])
    examples = [
        Example("page", page(f"<ul class=all>{html}</ul>"), (*records, {"name": NAMES[2], "flag": None}))
    ]
    rule = rule_of(learn_rule(examples, method))
    assert [field.name for field in rule.fields if field.is_optional] == ["flag"]


def test_a_heading_over_plain_lines_costs_no_record_that_lacks_a_field():
    def staff(lines):
        return Page(f"{HOST}/", f"Staff list\n\n{lines}".encode(), "text/plain")

    people = [
        {"name": f"{name} Roe", "city": f"{city} Bay"} for name, city in zip(NAMES, NAMES[::-1], strict=True)
    ]
    first = staff("".join(f"{each['name']}, {each['city']}\n" for each in people))
    rule = learn_rule([Example("staff", first, tuple(people[:3]))], "softmealy")
    assert rows_of(rule_of(rule), first) == people
    found = rows_of(rule_of(rule), staff("Ada Quill, Oslo\nBen Marsh\nCy Dale, Lima\n"))
    assert [row["name"] for row in found] == ["Ada Quill", "Ben Marsh", "Cy Dale"], rule
