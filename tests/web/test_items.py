"""JSON-LD, microdata and OpenGraph."""

import json
import random

import pytest

from tests.support.rules import page_of, read, value
from tests.support.scripts import each, field, rule, tag
from wndl_scrapy.errors import PageError
from wndl_scrapy.web.items import item_types, items_of

OFFERS = rule(
    tag("Records", field("name", JSON="name"), field("price", JSON="offers.price"), Item="Product", JSON="@")
)


def linked(*values):
    texts = (each if isinstance(each, str) else json.dumps(each) for each in values)
    return "".join(f'<script type="application/ld+json">{text}</script>' for text in texts)


def product(name, **more):
    return {"@type": "Product", "name": name, "offers": {"price": "4"}, **more}


def marked(name):
    offer = '<p itemprop="offers" itemscope><b itemprop="price" content="4">four</b></p>'
    return f'<li itemscope itemtype="http://schema.org/Product">{offer}<a itemprop="name" href="/">{name}</a></li>'


A, B = product("A&B"), product("C")


@pytest.mark.parametrize(
    "page",
    [
        linked(A, {"@type": "Person", "name": "x"}, B),
        linked([A, B]),
        linked({"@graph": [A, B]}),
        linked({"@type": "ItemList", "itemListElement": [{"item": A}, {"item": B}]}),
        linked(A | {"@type": ["Car", "schema:Product"]}, B | {"@type": "https://schema.org/product"}),
        linked(product("A&amp;B", offers=[{"url": "/"}, {"price": {"@value": "4"}}]), B),
        linked({"@graph": [product("A&B", offers={"@id": "#o"}), {"@id": "#o", "price": "4"}, B]}),
        linked({"@type": "Product", "@id": "#a", "name": "A&B"}, A | {"@id": "#a"}, B),
        linked(A | {"@id": "#same"}, B | {"@id": "#same"}),
        linked(A | {"isRelatedTo": product("x")}, B),
        linked(
            f"//<![CDATA[\n{json.dumps(A)[:-1]},}};\n{json.dumps(B)}\n//]]>", '{"@type": "WebSite", "name": '
        ),
        marked("A&amp;B") + marked("C"),
        linked({"@type": "Product", "name": "A&B"}) + marked("A&amp;B") + marked("C"),
        json.dumps({"@graph": [A, B]}),
    ],
)
def test_each_thing_is_one_record(page):
    assert read(OFFERS, page) == [{"name": "A&B", "price": "4"}, {"name": "C", "price": "4"}]


def test_malformed_json_ld_that_may_hold_a_record_is_an_error():
    page = linked(A, '{"@type": "Product", "name": "5" disk"}')
    with pytest.raises(PageError, match="JSON-LD on line 1"):
        read(OFFERS, page)
    assert value(page, Item="Product", JSON="name") == "A&B"


@pytest.mark.parametrize("offers", [{"price": 1}, [{"price": 1}]])
@pytest.mark.parametrize(
    "path", ["offers.price", "offers[0].price", "min(offers[*].price)", "offers[?price]|[0].price"]
)
def test_one_value_and_a_list_are_read_alike(offers, path):
    assert value(linked(product("A", offers=offers)), Item="Book Product", JSON=path) == 1


def test_many_takes_every_value_on_the_path():
    page = linked(product("A", offers=[{"price": 1}, {"price": 2}]))
    assert value(page, Item="Product", JSON="offers.price", Many="true") == [1, 2]


def test_a_field_in_a_record_reads_that_records_thing():
    text = rule(each("li", field("name", Item="Product", JSON="name")))
    assert read(text, marked("A") + f"<li>{linked(B)}</li>") == [{"name": "A"}, {"name": "C"}]


def test_microdata_values():
    page = page_of(
        """<div itemscope itemtype="https://schema.org/Book" itemref="far self" id="self">
        <img itemprop="image" data-src="a.jpg"><time itemprop="datePublished" datetime="1815">long ago</time>
        <i itemprop="genre keywords">novel</i><i itemprop="genre">comedy</i>
        <div itemscope itemtype="https://schema.org/Ad"><b itemprop="name">x</b></div></div>
        <p id="far" itemprop="name">Emma<br>I</p>"""
    )
    assert items_of(page, "Book") == [
        {
            "@type": "https://schema.org/Book",
            "image": "http://shop.test/a.jpg",
            "datePublished": "1815",
            "genre": ["novel", "comedy"],
            "keywords": "novel",
            "name": "Emma I",
        }
    ]
    assert item_types(page) == ["Book", "Ad"]


def test_open_graph():
    tags = [("og:image", "/1.jpg"), ("og:image:width", "9"), ("og:image", "/2.jpg"), ("article:tag", "x")]
    page = "".join(f'<meta property="{name}" content="{content}">' for name, content in tags)
    assert value(page, Item="OpenGraph", JSON="image") == "http://shop.test/1.jpg"
    assert len(value(page, Item="OpenGraph", JSON="image", Many="true")) == 2
    assert value(page, Item="opengraph", JSON='["image:width", "article:tag"]') == ["9", "x"]


def any_thing(chance, depth=0):
    thing = {"@type": "Part" if depth else "Product", "name": f"n{chance.random()}"}
    for name in chance.sample(["a", "b", "c"], chance.randrange(4) if depth < 3 else 0):
        members = [any_thing(chance, depth + 1) for _ in range(chance.randint(1, 2))]
        thing[name] = members if len(members) > 1 else members[0]
    return thing


def as_microdata(thing, name=""):
    parts = [f'<div><span itemprop="name">{thing["name"]}</span></div>']
    for key, members in thing.items():
        if key not in ("@type", "name"):
            parts += [
                as_microdata(each, key) for each in (members if isinstance(members, list) else [members])
            ]
    return f'<div itemscope itemprop="{name}" itemtype="{thing["@type"]}">{"".join(parts)}</div>'


def test_any_things_read_the_same_in_either_form_or_both():
    chance = random.Random(5)
    for _ in range(60):
        things = [any_thing(chance) for _ in range(chance.randint(1, 3))]
        forms = [linked(things), "".join(map(as_microdata, things))]
        for page in (*forms, "".join(forms)):
            assert items_of(page_of(page), "Product") == things


def test_references_in_a_circle_end():
    graph = [
        {"@type": "Product", "@id": f"#{n}", "name": str(n), "see": {"@id": f"#{1 - n}"}} for n in (0, 1)
    ]
    assert value(linked(graph), Item="Product", JSON="see.name") == "1"


@pytest.mark.parametrize(
    ("wanted", "stated", "is_found"),
    [
        ("Article", "NewsArticle", True),
        ("Article", ["Thing", "https://schema.org/LiveBlogPosting"], True),
        ("https://schema.org/LocalBusiness", "Bakery", True),
        ("NewsArticle", "Article", False),
        ("Product", "ProductGroup", False),
    ],
)
def test_a_type_includes_its_subtypes(wanted, stated, is_found):
    assert bool(items_of(page_of(linked({"@type": stated, "name": "a"})), wanted)) == is_found


def test_broken_json_ld_matters_only_if_it_names_a_subtype():
    assert items_of(page_of(linked('{"@type": "WebSite", "name": "Cards and a car" "x')), "Product") == []
    with pytest.raises(PageError):
        items_of(page_of(linked('{"@type": "Car", "name": "a" "x')), "Product")
