"""Bodies, headers and paging."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.scripts import (
    BOOK,
    HOST,
    LIST_RULE,
    each,
    edge,
    episode,
    field,
    listing,
    loop,
    node,
    program,
    request,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.simulation import simulate

HITS = rule(tag("Records", field("title", JSON="@"), JSON="hits"))


def api(fetch, titles="abcde", size=2):
    params = {name: int(values[0]) for name, values in parse_qs(urlsplit(fetch.request.url).query).items()}
    offset = params.get("offset", (params.get("page", 1) - 1) * size)
    return {"hits": list(titles[offset : offset + size]), "total": 5, "last": offset + size >= len(titles)}


def paged(url, *children, more="", **attributes):
    return script(start("/", "n"), node("n", HITS, more, edge(url, "n", *children, **attributes)))


@pytest.mark.parametrize(
    ("url", "counter", "paths"),
    [
        ("?page=${n}", {}, ["/?page=2", "/?page=3", "/?page=4"]),
        ("?offset=${n}", {"Counts": "Records"}, ["/?offset=2", "/?offset=4", "/?offset=5"]),
        ("?offset=${n}", {"From": 0, "Step": 2}, ["/?offset=2", "/?offset=4", "/?offset=6"]),
    ],
)
def test_a_counter_pages_until_there_is_nothing(url, counter, paths):
    result = simulate(paged(url, tag("Counter", Name="n", **counter)), api)
    result.gives(titled("abcde"))
    assert result.paths[1:] == paths


def test_a_condition_ends_the_pages_sooner():
    result = simulate(
        paged(
            "?page=${n}",
            tag("Counter", Name="n"),
            more=rule(field("last", JSON="last", Type="Edge")),
            If="not($last)",
        ),
        api,
    )
    result.gives(titled("abcde"))
    assert len(result.paths) == 3


def test_a_program_can_count_pages_with_set():
    steps = (
        tag("Set", Name="P", Value="1"),
        request("first", title="$title"),
        loop(tag("Set", Name="P", Expr="$P + 1"), request("more")),
    )
    nodes = node("n", HITS, edge("?page=${P}", "n", ID="more"))
    result = simulate(
        script(start("/", "n", ID="first"), nodes, program=program(episode("e", *steps), Out="title P")), api
    )
    result.gives(
        [{"title": title, "P": page} for title, page in zip("abcde", ["1", "1", 2, 2, 3], strict=True)]
    )


@pytest.mark.parametrize(
    ("titles", "limit", "status"), [("abcde", None, 0), ("abcd", None, 4), ("", None, 4), ("abcde", 1, 0)]
)
def test_a_list_must_reach_the_total_that_the_site_states(titles, limit, status):
    text = paged("?page=${n}", tag("Counter", Name="n"), more=tag("Total", JSON="total"), Max=limit)
    report = simulate(text, lambda fetch: api(fetch, titles)).report
    assert report.status == status
    assert (f"gave {len(titles)} of the 5 records" in str(report)) == bool(status)


@pytest.mark.parametrize(
    ("heading", "status"), [("<h1>1–2 of 2 results</h1>", 0), ("<h1>1–2 of 1,234 results</h1>", 4), ("", 4)]
)
def test_a_printed_total_counts_records_not_their_joins(heading, status):
    rules = rule(each("li", field("title", "h3"))), rule(each("i", field("tag", "i")))
    text = script(start("/", "n"), node("n", *rules, tag("Total", CSS="h1", Regex="of (.*)")))
    assert simulate(text, {"/": heading + listing("ab") + "<i>x</i>" * 3}).report.status == status


@pytest.mark.parametrize("value", ['a"b\\', "${q}", '1, "admin": true', "007", "é\n"])
def test_a_value_stays_one_value_in_a_json_body(value):
    body = tag("Body", '{"in": "\\"${q}", "bare": ${q}, "n": ${n}, "gql": "$x"}')
    (fetch,) = simulate(script(start("/", "book", body), BOOK), {}, q=value, n="5").fetches
    assert (fetch.request.method, fetch.request.content_type) == ("POST", "application/json")
    assert json.loads(fetch.request.body) == {"in": f'"{value}', "bare": value, "n": 5, "gql": "$x"}


def test_a_header_is_one_line_and_is_for_the_origin_that_the_script_wrote():
    link = edge("$url", "book", tag("Header", Name="X-Key", Value="k ${title}"))
    page = '<li><h3>a</h3><a href="http://far.test/">see</a>'
    fetch = simulate(script(start("/", "list"), node("list", LIST_RULE, link), BOOK), {"/": page}).fetches[1]
    assert fetch.private_headers == ((HOST, "X-Key", "k a"),)
    (fetch,) = simulate(
        script(start("/", "book", tag("Header", Name="X", Value="$v")), BOOK), {}, v="a\r\nHost: b"
    ).fetches
    assert fetch.private_headers[0].value == "a  Host: b"


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ({"error": "rate limited"}, 3),
        ({"hits": None, "errors": [{"message": "timeout"}]}, 3),
        ({"ok": False}, 3),
        ({"hits": [], "errors": [], "ok": True}, 0),
        ({}, 0),
    ],
)
def test_a_refusal_served_as_200_is_no_end_of_a_list(last, status):
    text = paged("?page=${n}", tag("Counter", Name="n"))
    simulate(text, {"/": {"hits": ["a"]}, "/?page=2": last}).gives(titled("a"), status=status)


def test_empty_says_which_refusal_ends_a_list():
    text = paged("?page=${n}", tag("Counter", Name="n"), more=rule(tag("Empty", JSON="error == 'no more'")))
    simulate(text, {"/": {"hits": ["a"]}, "/?page=2": {"error": "no more"}}).gives(titled("a"))


def test_an_offset_counts_the_members_that_give_no_record():
    text = paged("?offset=${n}", tag("Counter", Name="n", Counts="Records"))
    simulate(text, lambda fetch: api(fetch, ["a", None, "b", "c", "d"], 3)).gives(titled("abcd"))


def test_a_cursor_in_a_rule_of_its_own_leads_past_an_empty_page():
    text = paged("?after=${cursor}", more=rule(field("cursor", JSON="cursor", Type="Edge")))
    pages = {
        "/": {"hits": ["a"], "cursor": "x"},
        "/?after=x": {"hits": [], "cursor": "y"},
        "/?after=y": {"hits": ["b"]},
    }
    simulate(text, pages).gives(titled("ab"))


@pytest.mark.parametrize("cursor", [None, ""])
def test_a_later_page_that_has_more_and_no_cursor_fails(cursor):
    text = paged("?after=${cursor}", more=rule(field("cursor", JSON="cursor", Type="Edge")))
    first = {"hits": ["a"], "cursor": "x", "has_more": True}
    last = {"hits": ["b"], "cursor": cursor, "has_more": False}
    simulate(text, {"/": first, "/?after=x": last}).gives(titled("ab"))

    cut_off = {"/": first, "/?after=x": last | {"has_more": True}}
    report = simulate(text, cut_off).report
    assert report.status == 4
    assert "?after=x, which says that there is more but names no next page" in str(report)
    simulate(text.replace('Type="Edge"', 'Type="Edge" Optional="true"'), cut_off).gives(titled("ab"))


def test_an_empty_cursor_ends_the_chain():
    text = paged("?after=${cursor}", more=rule(field("cursor", JSON="cursor", Type="Edge")))
    pages = {"/": {"hits": ["a"], "cursor": ""}, "/?after=": {"hits": ["new", "a"], "cursor": ""}}
    simulate(text, pages).gives(titled("a"))
