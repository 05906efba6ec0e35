import csv
import json
from datetime import datetime
from io import BytesIO, StringIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.support.scripts import LIST, edge, episode, program, request, script, start, tag
from tests.support.simulation import plan_of
from wndl_scrapy.engine.inputs import Inputs
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.rows_file import RowsFile
from wndl_scrapy.web.spreadsheet import looks_like_formula

VARIABLES = tag("SessionVar", Name="q", Type="In", Label="Search words") + tag(
    "SessionVar", Name="n", Type="In", Default="1"
)
PLAN = plan_of(
    script(start("/", "list", ID="1"), LIST, program=program(episode("e", request("1")), more=VARIABLES))
)
ROWS = [{"q": "café, noir", "n": "007"}, {"q": "tea", "n": "1"}]


def read(text, encoding="utf-8", **arguments):
    return list(Inputs(PLAN, arguments, RowsFile("in.csv", BytesIO(text.encode(encoding)))))


@pytest.mark.parametrize("name", ["q", "Q", "Search words", "search WORDS"])
def test_an_argument_goes_by_name_or_label(name):
    assert list(Inputs(PLAN, {name: ""})) == [{"q": "", "n": "1"}]


def test_the_environment_gives_secrets_and_arguments_outrank_it():
    environment = {"WNDL_INPUT_Q": "hush", "WNDL_INPUT_n": "2", "WNDL_INPUT_other": "x"}
    inputs = Inputs(PLAN, {"n": 3}, None, environment)
    assert list(inputs) == [{"q": "hush", "n": "3"}]
    assert inputs.secrets == {"q": "hush"}


@pytest.mark.parametrize(
    "text",
    [
        'q,n\n"café, noir",007\ntea,\n',
        'q,n\r\n"café, noir",007\r\ntea',
        'q,n\r"café, noir",007\rtea,\r',
        "\n Search Words ;N;;\n\ncafé, noir; 007;;\n;;;\ntea;;;\n",
        "sep=;\nq;n\ncafé, noir;007\ntea;\n",
        "n\tq\n007\tcafé, noir\n\ttea\n",
        'Searches for May\n\nq,n\n"café, noir",007\ntea,\n',
        "My list, 2025;;\nq;Notes;n\ncafé, noir;urgent;007\n;ask Jo;\ntea;;\n",
        'q,n,Who asked\n"café, noir","=""007""",Jo\nq,n,Who asked\ntea,,\n',
        "```csv\nq;n\ncafé,\u00a0noir;007\ntea;\n```\n",
        '```json\n[{"q": "café, noir", "n": "007"}, {"q": "tea"}]\n```\n',
        '// May\n/* all\nof them */\n{"q": "café, noir", "n": "007"}\n# later\n{"q": "tea"}',
        "[Draft] searches\nq;n\ncafé, noir;007\ntea;\n",
        "q|n\ncafé, noir|007\ntea|\n",
        '{"q": "café, noir", "n": "007"}\n\n{"q": "tea", "n": null}\n',
        '[\n {"q": "café, noir", "n": "007"},\n {"Q": "tea", "n": 1}\n]',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(text, encoding):
    assert read(text, encoding) == ROWS


def test_json_numbers_stay_as_written():
    assert read('{"q": 1.10, "n": true}') == [{"q": "1.10", "n": "true"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("q,n\n", "no rows"),
        ("Search wrods\na\nb\n", r"in.csv:2: there is no input `Search wrods`; did you mean Search words\?$"),
        ("q,n\na,1\n,2\n", "in.csv:3: the input Search words has no value"),
        ("q\nSmith, John\n", "in.csv:2: `John` is under no heading"),
        ("q,page\na,2\n", "there is no input `page`"),
        ("Sorted by,q\nq,Who\na,Jo\n", "in.csv:2: this row or in.csv:1 may be the header"),
        ("q\n9.78031E+12\n", "a spreadsheet has rounded"),
        ("q\na\n#N/A\n", "in.csv:3: `#N/A` is the error of a spreadsheet's formula"),
        ('```json\n{"q": }\n```', "in.csv:2: the JSON is malformed"),
        ("q,Q\na,b\n", "given twice"),
        ('q\n"open\nb\n', "CSV is malformed"),
        ('{"q": "a"}\n{"q": }', "in.csv:2: the JSON is malformed"),
        ('["a"]', "row 1: the row is not an object"),
        ('{"q": ["a"]}', "not one value"),
        ('{"q": "\\ud800"}', "not valid text"),
        ("[" * 100_000, "nests too deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("crème", "cp1252"),
        ("Größe", "cp1252"),
        ("Łódź", "cp1250"),
        ("Rīga", "cp1257"),
        ("да", "cp1251"),
        ("東京", "cp932"),
        ("台北", "cp950"),
        ("café", "mac-roman"),
    ],
)
def test_an_encoding_that_would_be_a_guess_is_refused(word, encoding):
    with pytest.raises(InputError, match=r"in\.csv:2: the file is not UTF-8.*code page"):
        read(f"q\n{word}\n", encoding)


def test_our_own_csv_feed_gives_its_values_back():
    values = ["@alice", "+49 30 1234", "=1+1", "-5", "'tis", "'-5"]
    text = "q,n,price\n" + "".join(f"{chr(39) * looks_like_formula(value)}{value},1,5\n" for value in values)
    assert [row["q"] for row in read(text)] == values


def workbook(**sheets):
    book, file = Workbook(), BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "old" else "visible"
        for row in rows:
            sheet.append(row)
        sheet["C4"].number_format = "000"
    book.save(file)
    return file.getvalue()


def read_bytes(data):
    return list(Inputs(PLAN, {}, RowsFile("in.xlsx", BytesIO(data))))


def test_a_workbook_as_people_lay_it_out():
    rows = [["Searches for May"], [], [None, "Q", "n"], [None, "café, noir", 7, "ask Jo"], [None, "tea"]]
    assert read_bytes(workbook(about=[["Read me"]], old=[["q"], ["x"]], new=rows)) == ROWS


def test_a_workbooks_cells_are_read_as_they_are_shown():
    cells = [9780306406157, 40.0, 0.1 + 0.2, datetime(2025, 3, 4), datetime(2025, 3, 4, 9, 30), True]
    rows = read_bytes(workbook(a=[["q"], *([cell] for cell in cells)]))
    assert [row["q"] for row in rows] == [
        "9780306406157",
        "40",
        "0.3",
        "2025-03-04",
        "2025-03-04T09:30:00",
        "true",
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (workbook(a=[["q"], ["x"]], b=[["q"], ["y"]]), "the sheets a and b have inputs"),
        (workbook(a=[["q", "n"], [None, 2]]), "a, row 2: the input Search words has no value"),
        (workbook(a=[["q"], ["x"]])[:900], "no readable .xlsx"),
        (b"\xd0\xcf\x11\xe0", r"old \.xls"),
    ],
    ids=range(4),
)
def test_a_bad_workbook_gets_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        read_bytes(data)


@settings(derandomize=True, database=None)
@given(
    st.lists(st.text('ab ,;|"\né茶').map(str.strip).filter(bool), min_size=1, max_size=15),
    st.sampled_from(",;\t|"),
    st.lists(st.sampled_from([["A title, too"], [], ["Made", "today"]]), max_size=4),
)
def test_any_table_gives_its_values_back(values, separator, title):
    file = StringIO()
    csv.writer(file, delimiter=separator).writerows([*title, ["Notes", "q"], *([v, v] for v in values)])
    assert [row["q"] for row in read(file.getvalue())] == values


def test_an_argument_fills_a_column_but_may_not_compete_with_one():
    assert read("q\na\n", n="5") == [{"q": "a", "n": "5"}]
    with pytest.raises(InputError, match="also given as an argument"):
        read("q\na\n", q="b")


def test_missing_and_unknown_inputs_are_reported_together():
    with pytest.raises(InputError, match=r"(?s)no input `search word`.*Search words has no value"):
        Inputs(PLAN, {"search word": "a"})


@pytest.mark.parametrize("url", ["shop.test", "file:///etc/hostname", ""])
def test_an_input_that_makes_no_web_address_is_refused(url):
    with pytest.raises(InputError, match="makes no web address of url"):
        Inputs(plan_of(script(edge("$url", "list"), LIST)), {"url": url})


MANY = [{"q": f"茶\n{n}" + "x" * 300, "n": str(n)} for n in range(3000)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "q,n\r\n" + "".join(f'"{row["q"]}",{row["n"]}\r\n' for row in MANY),
        "\n".join(json.dumps(row, ensure_ascii=False) for row in MANY),
        "".join(json.dumps(row, indent=1) for row in MANY),
        json.dumps(MANY, indent=1),
    ],
    ids=["csv", "lines", "objects", "list"],
)
def test_a_long_file_serves_two_readers_at_once(text, encoding):
    inputs = Inputs(PLAN, {}, RowsFile("in.csv", BytesIO(text.encode(encoding))))
    assert list(zip(inputs, inputs, strict=True)) == list(zip(MANY, MANY, strict=True))


@pytest.mark.parametrize("fault", ["{]", "7", "\0"])
def test_a_fault_late_in_a_long_file_has_its_line(fault):
    lines = [json.dumps(row) for row in MANY]
    lines[1999] = fault
    with pytest.raises(InputError, match=r"in\.csv:2000: "):
        read("\n".join(lines))


def test_a_formula_with_no_saved_value_is_refused_only_as_an_input():
    assert read_bytes(workbook(list=[["q", "Notes"], ["tea", "=1+1"]])) == ROWS[1:]
    with pytest.raises(InputError, match="row 2: a formula has no saved value"):
        read_bytes(workbook(list=[["q", "n"], ["tea", "=1+1"]]))
