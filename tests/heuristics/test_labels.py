import pytest

from wndl_scrapy.heuristics.labels import column_heading, has_label_class, label_of, leading_label
from wndl_scrapy.web.dom import parse


def value_in(html):
    return parse(html).select_one("#v")


@pytest.mark.parametrize(
    "html",
    [
        "<p id=v>Weight: 2 kg</p>",
        "<b>Weight:</b> <script>x = 1</script><span id=v>2 kg</span>",
        "<dl><dt>Weight</dt><dd><span id=v>2 kg</span></dd></dl>",
        "<span class=spec-label>Weight</span><span id=v>2 kg</span>",
        "<table><tr><td>Colour<td>red<tr><td>Weight<td id=v>2 kg</table>",
        "<table><tr><th>Name<th>Size<th>Weight<tr><td>Pan<td>L<td id=v>2 kg</table>",
        "<table><tr><th colspan=3>Pans<tr><th>Name<th>Size<th>Weight<tr><td>Pan<td>L<td id=v>2 kg</table>",
    ],
)
def test_a_label_is_found_in_before_or_above_its_value(html):
    assert label_of(value_in(html)) == "Weight"


@pytest.mark.parametrize(
    "html",
    [
        "<h1>Pan</h1><p id=v>2 kg</p>",
        "<p id=v>Sapiens: A Brief History of Humankind</p>",
        "<p id=v>urn:isbn:0451450523</p>",
        "<dl><dt>2024</dt><dd id=v>2 kg</dd></dl>",
        "<table><tr><td>Pot<td>M<td>1 kg<tr><td>Pan<td>L<td id=v>2 kg</table>",
    ],
)
def test_other_neighbours_are_no_labels(html):
    assert label_of(value_in(html)) is None


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("ISBN-13: 978", "ISBN-13:"),
        ("價格：5", "價格："),
        ("Price:5", "Price:"),
        ("Opens 10:30", ""),
        ("See https://example.com", ""),
    ],
)
def test_leading_label(text, label):
    assert leading_label(text) == label


def test_a_plain_first_row_may_be_a_heading_but_has_none():
    assert column_heading(value_in("<table><tr><td>A<td>B<tr><td>1<td id=v>2</table>")).text == "B"
    assert column_heading(value_in("<table><tr><td>A<td id=v>B<tr><td>1<td>2</table>")) is None


def test_label_classes():
    assert has_label_class(value_in("<i id=v class='small specLabel'>"))
    assert not has_label_class(value_in("<i id=v class='label-success monkey'>"))
