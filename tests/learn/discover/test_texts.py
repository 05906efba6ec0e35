import pytest

from wndl_scrapy.learn.discover.texts import cut, pieces


@pytest.mark.parametrize(
    ("values", "labels", "first"),
    [
        (["Price: $1", "Price: $2", "Price: $3"], ["Price:"], ["$1"]),
        (["by Ann", "by Bo", "by Cy"], ["by"], ["Ann"]),
        (["a | 1 | x |", "b | 2 | y |", "c | 3 | z |"], ["", "", ""], ["a", "1", "x"]),
        (
            ["Size: 1 K, Year: 2001", "Size: 2 K, Year: 2002", "Size: 9 M, Year: 1999"],
            ["Size:", "Year:"],
            ["1 K", "2001"],
        ),
        (["a - b", "c", "d - e"], [""], ["a - b"]),
        (["http://a.example", "http://b.example", "http://c.example"], [""], ["http://a.example"]),
        (["a - b", "c - d"], [""], ["a - b"]),
    ],
)
def test_a_text_is_cut_only_at_what_every_record_has(values, labels, first):
    found = pieces(values)
    assert [piece.label for piece in found] == labels
    assert [cut(values[0], piece.regex) for piece in found] == first


def test_a_text_without_the_separator_is_not_lost():
    found = pieces(["Name: a - 1", "Name: b - 2", "Name: c - 3"])
    assert [cut("unknown", piece.regex) for piece in found] == ["unknown", None]
