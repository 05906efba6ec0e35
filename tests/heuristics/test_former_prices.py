import pytest

from wndl_scrapy.heuristics.former_prices import former_mark, is_shown_as_former
from wndl_scrapy.web.page import Page


def figure(html):
    return Page("https://shop.example/", html.encode()).document.select_one("#it")


@pytest.mark.parametrize(
    ("html", "mark"),
    [
        ("<del><b id=it>$9</b></del>", "del"),
        ("<b id=it style='text-decoration: line-through'>$9</b>", "[style*=line-through]"),
        ("<b id=it class='price price--old'>$9</b>", ".price--old"),
        ("<p class=line-through><b id=it>$9</b></p>", ".line-through"),
        ("<p id=it> <s>$9</s></p>", None),
        ("<p>Was <b id=it>$9</b></p>", None),
        ("<p>UVP <b id=it>9 €</b></p>", None),
        ("<table><tr><th>List price<td id=it>$9</table>", None),
    ],
)
def test_a_former_price(html, mark):
    assert is_shown_as_former(figure(html))
    assert former_mark(figure(html)) == mark


@pytest.mark.parametrize(
    "html",
    [
        "<p><del>$9</del> <b id=it>$7</b></p>",
        "<p id=it><s>$9</s> $7</p>",
        "<p>Was $9 <b id=it>$7</b></p>",
        "<p class=has-old-price><s>$9</s><b id=it>$7</b></p>",
        "<p>The old man and the sea <b id=it>$7</b></p>",
        "<b id=it class='bold gold'>$7</b>",
    ],
)
def test_a_current_price(html):
    assert not is_shown_as_former(figure(html))
