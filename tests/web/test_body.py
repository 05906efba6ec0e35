"""A body is read as what it really is."""

import csv
import gzip
import io
import json
import random
import zipfile
from datetime import datetime

import pytest
from openpyxl import Workbook

from tests.support.rules import page_of, read, value
from tests.support.scripts import each, field, rule, tag
from wndl_scrapy import limits
from wndl_scrapy.errors import PageError

BOOKS = [{"title": "Emma"}, {"title": "Kim"}]
AS_JSON = json.dumps(BOOKS)
AS_LINES = "".join(json.dumps(book) + "\r\n" for book in BOOKS)
FEED = "<rss><item><title><![CDATA[Emma]]></title></item><item><title>Kim</title></item></rss>"
STOCK = rule(each("tr", field("name", Column="Name"), field("count", Column="Count")))


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.csv", text)
    return buffer.getvalue()


def workbook(**sheets):
    book = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("content_type", ["application/json", "text/html", "application/javascript", ""])
@pytest.mark.parametrize(
    "body",
    [
        f")]}}',\n{AS_JSON}",
        f"\ufeff)]}}'\n{AS_JSON}",
        f"while(1);{AS_JSON}",
        f"for (;;);{AS_JSON}",
        f"{{}}&&{AS_JSON}",
        f"jQuery11_22({AS_JSON});",
        f"/**/ typeof cb === 'function' && cb({AS_JSON});\n",
        f"try{{a.b[0]( {AS_JSON} )}}catch(e){{}}",
        f"({AS_JSON})",
        "cb([{title: 'Emma'}, {title: 'Kim'}])",
        AS_LINES,
        gzip.compress(AS_LINES.encode()),
        gzip.compress(gzip.compress(AS_JSON.encode())),
    ],
)
def test_json_is_unwrapped(body, content_type):
    assert read(rule(tag("Records", field("title", JSON="title"), JSON="@")), body, content_type) == BOOKS


def test_a_refresh_header_may_hold_raw_utf_8():
    page = page_of("", refresh="0; url=/café".encode().decode("latin-1"))
    assert page.refresh == (0, "http://shop.test/caf%C3%A9")


def test_one_json_line_is_still_a_list():
    assert page_of('{"a": "x\u2028y"}\n', "application/x-ndjson").json == [{"a": "x\u2028y"}]


@pytest.mark.parametrize(
    "body",
    [
        AS_LINES[:-5],
        f"cb({AS_JSON}",
        f"cb({AS_JSON}); cb({AS_JSON});",
        AS_JSON + "x",
        "<b>Warning</b>" + AS_JSON,
    ],
)
def test_json_that_is_not_whole_is_an_error(body):
    with pytest.raises(PageError, match="malformed"):
        value(body, "application/json", JSON="@")


@pytest.mark.parametrize(
    "body", ["[1] A footnote", "see(the) page", "{curly} text", "a, b\nc, d\ne, f\n", "x"]
)
def test_text_that_only_resembles_data_is_text(body):
    assert value(body, "text/plain", CSS="body") == " ".join(body.split())


@pytest.mark.parametrize("content_type", ["text/html", "text/plain", "application/json", ""])
@pytest.mark.parametrize(
    "body",
    [
        FEED,
        f'\n<?xml version="1.0"?><?xml-stylesheet href="a"?><!-- c -->{FEED}',
        gzip.compress(FEED.encode()),
    ],
)
def test_a_feed_is_xml_whatever_its_type(body, content_type):
    assert read(rule(each("item", field("title", "title"))), body, content_type) == BOOKS


def test_a_control_character_in_a_feed_is_a_space():
    assert value("<rss><title>a\x1db&#3;c&#xB;d&#33;</title></rss>", CSS="title") == "a b c d!"


@pytest.mark.parametrize("content_type", ["text/html", "text/csv", "application/json", "application/xml"])
def test_a_page_is_html_whatever_its_type(content_type):
    assert (
        value('<?xml version="1.0"?><!DOCTYPE html><p>a,b<br>c', content_type, "/a.csv", CSS="p") == "a,b c"
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (gzip.compress(FEED.encode())[:-9], "cut short"),
        (gzip.compress(b" " * 2000), "unpacks to over"),
        (zipped(a=" " * 2000), "unpacks to over"),
        (zipped(a="a", b="b"), "holds 2 files"),
        (zipped(a="a")[:-30], "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1", "old .xls"),
        ("Name,Count,Note\n" + "Nails,40,\n" * 4 + "Glue,1", "cut short"),
        ('Name,Count\n"Nails,4\n', "malformed"),
        ("Name,Count\nNails,4\nNuts, small,5\nGlue,1", "row 3 .* more cells"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(body, message, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", 1000)
    with pytest.raises(PageError, match=message):
        read(STOCK, body, "text/csv")


TABLE = "Name,Count\nCrème,4\n<b>,\n"


@pytest.mark.parametrize(
    "page",
    [
        page_of(TABLE, "text/csv"),
        page_of(TABLE.replace(",", "\t"), "text/tab-separated-values"),
        page_of(TABLE.replace(",", "\t").encode("utf-16"), "application/vnd.ms-excel"),
        page_of(TABLE.replace(",", ";").encode("cp1252"), "text/csv; charset=iso-8859-1"),
        page_of("sep=|\r\n" + TABLE.replace(",", "|"), "text/csv"),
        page_of("Stock list,\nAs of,today,,\n\n" + TABLE.replace("\n", ",a,b,c\n"), "text/csv"),
        page_of(TABLE.replace("\n", "\r"), "application/octet-stream", "/stock.CSV?v=1"),
        page_of(TABLE, "text/html", **{"content-disposition": 'attachment; filename="stock.csv"'}),
        page_of(gzip.compress(TABLE.encode()), "application/gzip", "/stock.csv.gz"),
        page_of(zipped(stock=TABLE), "application/zip"),
        page_of(workbook(a=[["Stock"], [], ["Name", None, "Count"], ["Crème", None, 4], ["<b>"]]), ""),
    ],
)
def test_a_spreadsheet_is_a_table(page):
    assert read(STOCK, page) == [{"name": "Crème", "count": "4"}, {"name": "<b>", "count": None}]
    assert read(STOCK, page.unpacked()) == read(STOCK, page)


@pytest.mark.parametrize(
    ("text", "second"),
    [
        ("Name;Price\nA;1,5\nB;2,5\n", ["1,5", "2,5"]),
        ("A;1,5\nB;2,5\nC;3\n", ["1,5", "2,5", "3"]),
        ("Land,2023\nA,7\nB,8\n", ["7", "8"]),
        ("Emma,1901\nKim,1902\nA,1903\n", ["1901", "1902", "1903"]),
        ('Name\tSize\nA\t"5" wide\nB\t6\nC\t7\n', ['"5" wide', "6", "7"]),
        ("Name\tNote\tSize\nA\t\t5\nB\tx\t6\n", ["x"]),
    ],
)
def test_the_header_is_no_record_and_no_record_is_the_header(text, second):
    assert [row["v"] for row in read(rule(each("tr", field("v", Column="2"))), text, "text/csv")] == second


def test_a_table_that_nothing_names_is_recognised():
    assert len(read(STOCK, "Name,Count\nA,1\nB,2\n", "text/plain")) == 2


def test_each_sheet_is_a_table():
    body = workbook(Old=[["Name"], ["A"]], New=[["Name"], [datetime(2024, 3, 4)]])
    assert value(body, CSS="[data-sheet=New] td") == "2024-03-04"


def test_any_table_is_read_back():
    chance = random.Random(2)
    for _ in range(200):
        names = [f"c{n}" for n in range(chance.randint(2, 5))]
        rows = [
            ["x" + "".join(chance.choices('a1 ,;\t|"\n<&é', k=chance.randrange(6))) for _ in names]
            for _ in range(chance.randint(1, 6))
        ]
        csv.writer(text := io.StringIO(), delimiter=chance.choice(",;\t|")).writerows([names, *rows])
        found = read(
            rule(each("tr", *(field(name, Column=name) for name in names))), text.getvalue(), "text/csv"
        )
        assert [list(row.values()) for row in found] == [
            [" ".join(cell.split()) for cell in row] for row in rows
        ]


def test_a_damaged_body_gives_records_or_a_page_error():
    state = "<script>S = {a: [1, 'x', f(/}/)], b: JSON.parse('[2]')}</script>"
    things = '<script type="application/ld+json">{"@type": "A", "@id": "1", "b": [{"@id": "1"}]}</script>'
    flight = '<script>self.__next_f.push([1,"1:T1,x2:{\\"S\\":\\"$1\\"}\\n"])</script>'
    texts = [AS_LINES, f"cb({AS_JSON})", FEED, TABLE, state, things, flight]
    bodies = [
        *(text.encode() for text in texts),
        gzip.compress(FEED.encode()),
        zipped(a=TABLE),
        workbook(a=[["a"]]),
    ]
    fields = field("a", "script", After="S", JSON="@"), field("b", Item="A", JSON="b"), field("c", "td")
    chance, outcomes = random.Random(8), set()
    for _ in range(600):
        body = bytearray(chance.choice(bodies))
        start = chance.randrange(len(body))
        body[start : start + chance.randrange(3)] = chance.choice(
            [b"", b'"', b"\\", b"[", b"}", b"\0", b"\xff"]
        )
        try:
            read(
                rule(chance.choice(fields)), bytes(body), chance.choice(["", "text/csv", "application/json"])
            )
            outcomes.add("read")
        except PageError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_a_formula_with_no_saved_value_fails_only_a_field_that_reads_it():
    data = workbook(stock=[["title", "cost"], ["Emma", "=2*3"]])
    assert read(rule(each("tr", field("title", Column="title"))), data) == BOOKS[:1]
    with pytest.raises(PageError, match="a formula that has no saved value"):
        read(rule(each("tr", field("cost", Column="cost", As="Number"))), data)
