import pytest

from wndl_scrapy.heuristics.pagination.buttons import more_button, more_button_after
from wndl_scrapy.web.page import Page


@pytest.mark.parametrize(
    ("control", "is_plain", "suits_a_list"),
    [
        ("<button>Load more</button>", True, True),
        ("<p><span role=button>Show more books</span></p>", True, True),
        ("<button>Weiter</button>", True, True),
        ("<button>More</button>", False, True),
        ("<input type=button value='View more'>", False, True),
        ("<a href='#'>Load more</a>", False, True),
        ("<a href='?page=2'>Next</a>", False, True),
        ("<a href='/offers'>See more</a>", False, False),
        ("<button disabled>Load more</button>", False, False),
        ("<button aria-disabled=true>Next</button>", False, False),
        ("<p class=disabled><button>Next</button></p>", False, False),
        ("<button>More filters</button>", False, False),
    ],
)
def test_which_controls_ask_for_more(control, is_plain, suits_a_list):
    page = Page("https://shop.example/", f"<ul><li>One<li id=last>Two</ul>{control}".encode())
    assert (more_button(page) is not None) == is_plain
    assert (more_button_after(page.document.select_one("#last")) is not None) == suits_a_list


def test_a_slide_show_before_the_list_is_not_its_pager():
    body = b"<div class=hero-carousel><button>Next</button></div><ul><li>One<li id=last>Two</ul>"
    page = Page("https://shop.example/", body)
    assert more_button(page) is None
    assert more_button_after(page.document.select_one("#last")) is None
