import json

import pytest

from wndl_scrapy.heuristics.pagination.cursors import SignOfMore, has_more_flag, has_next_cursor, sign_of_more
from wndl_scrapy.web.page import Page


def page_of(members):
    body = json.dumps({"items": [{"id": 1}, {"id": 2}], **members})
    return Page("https://shop.example/api?after=asked", body.encode())


@pytest.mark.parametrize(
    ("members", "sign"),
    [
        ({"pageInfo": {"endCursor": "abcd", "hasNextPage": True}}, SignOfMore(("pageInfo", "hasNextPage"))),
        ({"next": "/api?page=2"}, SignOfMore(("next",))),
        ({"totalPages": 3}, SignOfMore(("totalPages",), is_page_count=True)),
        ({"has_more": False, "cursor": "abcd"}, None),
        ({"has_more": 0, "cursor": "abcd"}, None),
        ({"next": None, "prev_cursor": "abcd", "pages": 1}, None),
    ],
)
def test_the_sign_of_more_pages(members, sign):
    assert sign_of_more(page_of(members)) == sign


@pytest.mark.parametrize(
    ("members", "flag", "has_cursor"),
    [
        ({"hasMore": True}, True, False),
        ({"more_results": False, "nextPageToken": "abcd"}, False, True),
        ({"links": {"next": {"href": "/api?page=2"}}}, None, True),
        ({"after": "asked"}, None, False),
        ({"cursor": "abcd", "next": ""}, None, False),
        ({"items": [{"more": True, "next": "chapter 2"}]}, None, False),
    ],
)
def test_flags_and_cursors(members, flag, has_cursor):
    assert has_more_flag(page_of(members)) is flag
    assert has_next_cursor(page_of(members)) is has_cursor
