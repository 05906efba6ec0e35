"""Each rule is made from the pages of some records, and then run on that of another."""

import json

import pytest

from wndl_scrapy.learn.details import detail_rule, without_repeats
from wndl_scrapy.web.page import Page

NOTICE = "We send all orders within two working days, and you may return anything that you do not like."
NAMES = ["Amber", "Basil", "Cedar", "Delta"]


def page_of(main):
    frame = (
        '<header><h1><a href="/">The Shop</a></h1></header>'
        f'<div>{main}<div class="terms"><p>{NOTICE}</p></div></div>'
        '<div><span class="phone">555 0100</span></div><footer><p>Since 1890, and still going.</p></footer>'
    )
    return Page("https://shop.example/item", frame.encode())


LIST = page_of("<ul><li>Amber<li>Basil</ul>")


def sentences(name, count):
    return [f"{name} grows in part {n} of the garden, and needs little water there." for n in range(count)]


def paragraphs(name, count):
    return "".join(f"<p>{sentence}</p>" for sentence in sentences(name, count))


def comments(name, count):
    each = f'<li><b class="author">Reader of {name}</b><div class="text">{paragraphs(name + " too", 9)}</div></li>'
    return f'<ol class="comments">{each * count}</ol>'


def post(text):
    return (
        f'<div class="comment"><div><a href="/ann">ann</a> wrote</div><div class="markup">{text}</div></div>'
    )


BODIES = {
    "in an element of its own, above longer comments": lambda name, n: (
        f'<h1>{name}</h1><div class="entry">{paragraphs(name, 3)}</div>{comments(name, n)}'
    ),
    "beside the heading": lambda name, _: (
        f'<article><h1>{name}</h1>{paragraphs(name, 3)}<ul class="row"><li><a href="/k">Kelp</a></ul></article>'
    ),
    "in several sections": lambda name, _: (
        f'<h1>{name}</h1><div class="story">'
        + "".join(f"<section><p>{sentence}</p></section>" for sentence in sentences(name, 3))
        + "</div>"
    ),
    "with a byline, contents and a form among its paragraphs": lambda name, _: (
        f'<h1>{name}</h1><div class="entry"><footer>Filed on a {name} day</footer><!-- cached -->'
        f'<div role="navigation">Contents</div>{paragraphs(name, 3)}<script>count()</script>'
        '<div class="related">See also our other plants</div><form><button>Vote</button></form></div>'
    ),
    "the opening post of a thread": lambda name, n: (
        f"<h1>{name}</h1><div>{post(paragraphs(name, 3))}{post(paragraphs(name + ' too', 20)) * n}</div>"
    ),
}


@pytest.mark.parametrize("layout", BODIES)
@pytest.mark.parametrize("count", [1, 3])
def test_the_body_is_whole_and_has_no_furniture(layout, count):
    pages = [page_of(BODIES[layout](name, n + 1)) for n, name in enumerate(NAMES)]
    rows = detail_rule(pages[:count], LIST).rows(pages[3])
    assert rows == [{"heading": "Delta", "body": " ".join(sentences("Delta", 3))}]


@pytest.mark.parametrize("address", ["/category/", "/wiki/Category:"])
def test_what_a_record_is_filed_under_is_told_by_the_links_addresses(address):
    def page(name, *kinds):
        links = ", ".join(f'<a href="{address}{kind}">{kind}</a>' for kind in kinds)
        menu = f'<nav><a href="{address}All">All</a></nav>'
        return page_of(f'{menu}<h1>{name}</h1><div class="foot"><p>In {links}.</p></div>')

    rule = detail_rule([page("Amber", "Herbs"), page("Basil", "Herbs")], LIST)
    assert rule.rows(page("Cedar", "Trees", "Woods")) == [
        {"heading": "Cedar", "category": ["Trees", "Woods"]}
    ]


def test_a_link_to_a_category_in_a_sentence_is_no_field():
    text = '<div class="entry"><p>{} is unlike most of our <a href="/category/herbs">herbs</a> in its taste.</p></div>'
    pages = [page_of(f"<h1>{name}</h1>{text.format(name * 9)}") for name in NAMES]
    assert [field.name for field in detail_rule(pages, LIST).fields] == ["heading", "body"]


def product(name, n):
    data = {
        "@type": "Product",
        "name": name,
        "gtin": f"400{n}",
        "brand": {"@type": "Brand", "name": f"{name} Co"},
    }
    maker = f"<tr><th>Maker<td>{name} Works" if n % 2 else ""
    return page_of(
        f'<script type="application/ld+json">{json.dumps(data)}</script><h1>{name}</h1>'
        f'<p class="price">${n}.50</p><p class="flavour">Taste {n}</p><p class="promise">Always fresh</p>'
        f'<p class="byline">By <a href="/u/{n}">Cook {n}</a></p><table>{maker}<tr><th>Code<td>K{n}</table>'
    )


def test_values_are_taken_by_label_markup_and_structured_data():
    pages = [product(name, n) for n, name in enumerate(NAMES[:3])]
    assert detail_rule(pages, LIST).rows(product("Fjord", 8)) == [
        {
            "heading": "Fjord",
            "code": "K8",
            "price": "$8.50",
            "author": "Cook 8",
            "maker": None,
            "flavour": "Taste 8",
            "gtin": "4008",
            "brand": "Fjord Co",
        }
    ]


def test_what_the_list_says_is_not_taken_again():
    pages = [product(name, n) for n, name in enumerate(NAMES)]
    listed = [{"title": name, "price": f"${n}.50"} for n, name in enumerate(NAMES)]
    names = [field.name for field in without_repeats(detail_rule(pages, LIST), pages, listed).fields]
    assert "code" in names
    assert not {"heading", "price"} & set(names)
