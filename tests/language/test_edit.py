"""An edit changes what it names, and nothing else in the file."""

import codecs

import pytest

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language import edit
from wndl_scrapy.language.markup import parse_markup
from wndl_scrapy.language.source import Source, open_source

TEXT = "<a>\n  <!-- note -->\n  <b x='1' />\n  <c>old</c>\n</a>\n"


def parsed(text):
    source = Source("s.xml", text)
    return source, {tag.name: tag for tag in parse_markup(source, Diagnostics()).walk()}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("change", "name", "arguments", "old", "new"),
    [
        (edit.set_attribute, "b", ("X", "<2>"), "x='1'", 'X="&lt;2>"'),
        (edit.set_attribute, "b", ("y", "2"), "x='1'", "x='1' y=\"2\""),
        (edit.set_attribute, "c", ("y", "2"), "<c>", '<c y="2">'),
        (edit.replace_element, "c", (["<d>", "</d>"],), "<c>old</c>", "<d>\n  </d>"),
        (edit.replace_element, "c", ([],), "\n  <c>old</c>", ""),
        (edit.insert_before, "c", (["<d/>"],), "<c>", "<d/>\n  <c>"),
        (edit.append_children, "a", (["<d/>"],), "</c>", "</c>\n  <d/>"),
        (edit.append_children, "b", (["<d/>"],), "/>", ">\n    <d/>\n  </b>"),
        (edit.set_text, "c", ("1 &\n2",), "old", "1 &amp;\n2"),
        (edit.set_text, "b", ("new",), "/>", ">new</b>"),
    ],
)
def test_an_edit_keeps_the_rest_and_the_line_ends(line_end, change, name, arguments, old, new):
    source, tags = parsed(TEXT.replace("\n", line_end))
    edited = edit.apply_edits(source, [change(source, tags[name], *arguments)])
    assert edited.text == TEXT.replace(old, new).replace("\n", line_end)


def test_edits_apply_together_and_only_to_their_own_file():
    source, tags = parsed(TEXT)
    edits = [
        edit.set_text(source, tags["c"], "new"),
        edit.remove(source, tags["b"].at("x")),
        edit.Edit("other.xml", 0, 3, ""),
    ]
    assert edit.apply_edits(source, edits).text == TEXT.replace(" x='1'", "").replace("old", "new")


def test_overlapping_edits_are_refused():
    source, tags = parsed(TEXT)
    with pytest.raises(ValueError, match="overlap"):
        edit.apply_edits(
            source, [edit.remove(source, tags["b"].place), edit.remove(source, tags["b"].at("x"))]
        )


@pytest.mark.parametrize(
    ("old", "text", "new"),
    [
        ("<!--1-->x<!--2-->", "y", "<!--1--><!--2-->y"),
        ("<![CDATA[<!--x-->]]>", "<y>", "<![CDATA[<y>]]>"),
        ("<![CDATA[x]]>", "a[b[0]]>1", "a[b[0]]&gt;1"),
    ],
)
def test_new_text_keeps_comments_and_cdata(old, text, new):
    source, tags = parsed(f"<a>{old}</a>")
    assert edit.apply_edits(source, [edit.set_text(source, tags["a"], text)]).text == f"<a>{new}</a>"


@pytest.mark.parametrize(
    "data",
    [
        "<a>書</a>".encode(),
        "<a>書</a>".encode("utf-8-sig"),
        codecs.BOM_UTF16_BE + "<a>書</a>".encode("utf-16-be"),
        "<?xml version='1.0' encoding='Big5'?><a>書</a>".encode("big5"),
    ],
)
def test_a_file_is_saved_in_its_own_encoding(tmp_path, data):
    (tmp_path / "s.xml").write_bytes(data)
    assert edit.encoded(open_source(tmp_path / "s.xml", Diagnostics()), data) == data
