"""Each format, without a crawl."""

import io
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pytest
from pyarrow import parquet

from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableError, TableSchema
from wndl_scrapy.crawl.feeds.typed.writers import destination, export_table
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.column_type import ANY, BOOLEAN, DATE, NUMBER, TEXT, list_of, object_of
from wndl_scrapy.web.json_text import exact_float

PRICES = TableSchema("goods", {"name": TEXT, "price": NUMBER})
KEYED = TableSchema("goods", PRICES.columns, ("name",))
REVIEWS = list_of(object_of({"stars": NUMBER, "replies": list_of(object_of({"on": DATE}))}))


def only(*formats):
    return pytest.mark.parametrize("store", formats, indirect=True)


def goods(*pairs):
    return [{"name": name, "price": price} for name, price in pairs]


def test_types_come_from_the_schema_and_not_from_the_first_row(store):
    schema = TableSchema(
        "goods", {"name": TEXT, "price": NUMBER, "on": DATE, "new": BOOLEAN, "tags": list_of(TEXT)}
    )
    rows = [
        ("007", None, None, None, []),
        ("=1+1", 7, "2024-03-01", True, ["a"]),
        ("é", 4.5, None, False, None),
    ]
    store.write(schema, (dict(zip(schema.columns, row, strict=True)) for row in rows))
    day = {"xlsx": datetime(2024, 3, 1), "sqlite": "2024-03-01"}.get(store.format, date(2024, 3, 1))
    assert store.cells() == [rows[0], ("=1+1", 7, day, True, ["a"]), rows[2]]


@pytest.mark.parametrize("declared", [NUMBER, ANY], ids=["numbers", "JSON values"])
@pytest.mark.parametrize(
    "numbers",
    [[10 / 3, 1e-7], [2**63 - 1, 5], [10**30 + 1, exact_float("1234567890.123456789012"), 0.1]],
    ids=["floats", "64 bits", "more"],
)
def test_numbers_keep_their_digits_when_written_and_when_added_to(store, declared, numbers):
    schema = TableSchema("goods", {"n": declared})
    for number in numbers:
        store.write(schema, [{"n": number}])
    texts = [n.decode() if isinstance(n, bytes) else str(n) for (n,) in store.cells()]
    assert sorted(map(Decimal, texts)) == sorted(Decimal(repr(number)) for number in numbers)


@only("parquet", "postgresql")
def test_a_column_of_dates_grows_to_hold_a_time_and_a_zone(store):
    schema = TableSchema("goods", {"on": DATE})
    store.write(schema, [{"on": "2024-03-01"}])
    store.write(schema, [{"on": "2024-03-02T10:30:00"}])
    assert store.cells() == [(datetime(2024, 3, 1),), (datetime(2024, 3, 2, 10, 30),)]
    store.write(schema, [{"on": "2024-03-03T10:00:00+02:00"}])
    assert {on for (on,) in store.cells()} == {
        datetime(2024, 3, *rest, tzinfo=UTC) for rest in [(1,), (2, 10, 30), (3, 8)]
    }


def test_lists_of_objects_survive_being_added_to(store):
    schema = TableSchema("goods", {"name": TEXT, "reviews": REVIEWS})
    reviews = [{"stars": 4.5, "replies": [{"on": "2024-03-01"}]}, {"stars": None, "replies": []}]
    store.write(schema, [{"name": "a", "reviews": reviews}])
    store.write(schema, [{"name": "b", "reviews": []}])
    if store.format == "parquet":
        reviews[0]["replies"][0]["on"] = date(2024, 3, 1)
    assert store.cells() == [("a", reviews), ("b", [])]


@pytest.mark.parametrize("keys", [(), ("name",), ("name", "shelf")])
def test_any_series_of_runs_leaves_what_a_list_of_rows_would(store, keys):
    chance, expected = random.Random(len(keys)), []
    schema = TableSchema("goods", {"name": TEXT, "shelf": NUMBER, "note": TEXT}, keys)

    def key(row):
        cells = row[: len(keys)]
        return cells if any(cell is not None for cell in cells) else row

    for _ in range(12):
        rows = [
            tuple(map(chance.choice, (["a", "b", None], [1, 2, None], "xy")))
            for _ in range(chance.randint(0, 6))
        ]
        replaces = chance.random() < 0.3
        expected = ([] if replaces else expected) + rows
        if keys:
            rows, expected = (list({key(row): row for row in each}.values()) for each in (rows, expected))
        store.write(schema, [dict(zip(schema.columns, row, strict=True)) for row in rows], replaces=replaces)
        found = [(name, shelf and int(shelf), note) for name, shelf, note in store.cells()]
        assert sorted(found, key=str) == sorted(expected, key=str)


@only("sqlite", "postgresql")
@pytest.mark.parametrize("replaces", [False, True])
def test_one_edit_changes_exactly_one_row(store, replaces):
    schema = TableSchema("goods", {**PRICES.columns, "reviews": REVIEWS}, ("name",))
    rows = [
        row | {"reviews": [{"stars": 1, "replies": []}]} for row in goods(("a", 1), ("b", None), ("c", 3.5))
    ]
    store.write(schema, rows)
    if store.format == "sqlite":
        store.sql("CREATE TABLE touched (name)")
        for event in "INSERT", "UPDATE", "DELETE":
            store.sql(
                f"CREATE TRIGGER t_{event} AFTER {event} ON goods BEGIN INSERT INTO touched VALUES (1); END"
            )
    rows[0]["price"] = 2
    store.write(schema, rows, replaces=replaces)
    newest = "SELECT 1 FROM goods WHERE age(xmin) = (SELECT min(age(xmin)) FROM goods)"
    assert len(store.sql("SELECT 1 FROM touched" if store.format == "sqlite" else newest)) == 1
    assert [row[:2] for row in store.cells()] == [("a", 2), ("b", None), ("c", 3.5)]


@pytest.mark.parametrize(
    ("keeps_values", "row"), [(True, ("a", 1, ["x"], "new")), (False, ("a", None, [], "new"))]
)
def test_only_a_run_in_doubt_keeps_a_value_that_it_lacks(store, keeps_values, row):
    schema = TableSchema("goods", {**PRICES.columns, "tags": list_of(TEXT), "note": TEXT}, ("name",))
    store.write(schema, [{"name": "a", "price": 1, "tags": ["x"], "note": "old"}])
    store.write(schema, [{"name": "a", "price": None, "tags": [], "note": "new"}], keeps_values=keeps_values)
    assert store.cells() == [row]


def test_a_job_replaces_its_own_rows_and_no_equal_ones(store):
    earlier = goods(("a", 1), ("a", 1), ("b", None))
    store.write(PRICES, goods(("a", 1), ("b", None), ("z", 9)) + earlier)
    store.write(PRICES, goods(("c", 3)), superseded=earlier)
    assert store.cells() == [("a", 1), ("b", None), ("c", 3), ("z", 9)]


def test_a_new_column_is_added_and_an_old_one_is_kept(store):
    store.write(TableSchema("goods", {"name": TEXT, "on": DATE}), [{"name": "a", "on": "2024-03-01"}])
    ((_, day),) = store.cells()
    store.destination.check(KEYED, appends=True)
    assert store.cells() == [("a", day)]
    store.write(KEYED, [{"name": "a", "price": 1, "from a pipeline": "x"}])
    assert store.cells() == [("a", day, 1, "x")]


@pytest.mark.parametrize(("old", "value", "new"), [(TEXT, "7", NUMBER), (NUMBER, 7, TEXT), (TEXT, "x", DATE)])
def test_a_clash_of_types_is_found_by_the_check(store, old, value, new):
    store.write(TableSchema("goods", {"price": old}), [{"price": value}])
    with pytest.raises(TableError, match=f"column price holds {old.kind}, and the script gives {new.kind}"):
        store.destination.check(TableSchema("goods", {"price": new}), appends=True)


def test_names_and_values_are_never_sql(store):
    table, column, value = 'x"; DROP TABLE y; --%s', 'a"), b %(c)s ?', "'); --\\N\t\\u0000\n%s"
    schema = TableSchema(table, {column: TEXT, "rowid": TEXT, "copy": TEXT}, (column,))
    for _ in range(2):
        store.write(schema, [{column: value, "rowid": "x", "copy": "y"}])
    assert store.rows(table) == [{column: value, "rowid": "x", "copy": "y"}]


@only("sqlite", "postgresql")
def test_a_change_that_fails_is_undone(store):
    store.sql("CREATE TABLE goods (name text, price numeric CHECK (price > 0))")
    store.write(PRICES, goods(("a", 1)))
    with pytest.raises(TableError, match=r"(?i)check constraint"):
        store.write(PRICES, [{"name": "b", "price": -1, "more": 1}], replaces=True)
    assert store.cells() == [("a", 1)]


def test_runs_that_add_at_once_lose_nothing(store):
    def add(name):
        type(store)(store.format, store.place).write(KEYED, goods((name, 1), ("same", 2)))

    with ThreadPoolExecutor() as pool:
        list(pool.map(add, "abcd"))
    assert [name for name, _ in store.cells()] == [*"abcd", "same"]


@only("postgresql")
def test_what_postgresql_cannot_hold(store):
    store.write(TableSchema("goods", {"a": TEXT, "b": list_of(TEXT)}), [{"a": "\0", "b": ["\0", "\\u0000"]}])
    assert store.cells() == [("\ufffd", ["\ufffd", "\\u0000"])]
    with pytest.raises(TableError, match="63 bytes"):
        store.destination.check(TableSchema("goods", {"é" * 32: TEXT}), appends=True)


@only("xlsx")
def test_what_a_cell_cannot_hold_is_text_or_refused(store):
    schema = TableSchema("a/b" * 20, {"text": TEXT, "on": DATE})
    rows = [
        {"text": "\x01 _x0041_\r", "on": "1815-12-23"},
        {"text": "#N/A", "on": "2024-03-01T10:00:00+02:00"},
    ]
    store.write(schema, rows)
    assert list(store.destination.read(schema.columns)) == rows
    with pytest.raises(TableError, match="32,767 characters"):
        store.write(schema, [{"text": "x" * 40_000}])
    assert len(store.rows()) == 2


@only("xlsx")
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda book: book.create_sheet("mine"), "several sheets"),
        (lambda book: book.active.append(["total", "=SUM(B2)"]), "formulas"),
        (lambda book: book.active.append(["b", 2, "my note"]), "column with no name"),
    ],
)
def test_a_workbook_with_work_of_the_user_is_not_added_to(store, edit, cause):
    store.write(PRICES, goods(("a", 1)))
    book = openpyxl.load_workbook(store.place)
    edit(book)
    book.save(store.place)
    with pytest.raises(TableError, match=cause):
        store.destination.check(PRICES, appends=True)


@only("xlsx", "parquet", "sqlite")
def test_a_check_makes_no_file_and_refuses_a_foreign_one(store):
    store.destination.check(PRICES, appends=True)
    assert not store.place.exists()
    store.place.write_text("my notes\n" * 100)
    with pytest.raises(TableError):
        store.destination.check(PRICES, appends=True)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(goods(("a", 1), ("a", 2)), "have the key {'name': 'a'}"), (goods(("a", "7")), 'cannot take "7"')],
)
def test_a_row_that_does_not_fit_is_refused(rows, cause):
    with pytest.raises(ValueError, match=cause):
        Spool(KEYED, rows)


def test_rows_can_be_exported_to_a_stream():
    file = io.BytesIO()
    export_table(
        file, "parquet", TableSchema("goods", {"a": ANY, "b": ANY}), [{"a": 1, "b": "x"}, {"b": [2]}]
    )
    assert parquet.read_table(file).to_pylist() == [{"a": 1, "b": "x"}, {"a": None, "b": "[2]"}]


def test_a_missing_library_names_its_extra(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "wndl_scrapy.crawl.feeds.typed.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"needs pyarrow; .* '\.\[parquet\]'"):
        destination("parquet", tmp_path / "rows.parquet")
