"""Renaming a field changes its references, and no text that only looks like one."""

import pytest

from wndl_scrapy.errors import InputError
from wndl_scrapy.language.references import referenced_names, rename_field
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import compile_script

# Each @ is the field's name. Every other `price` must stay.
SCRIPT = """<WNDL>
  <!-- $price is in euros -->
  <Key Column="@"/>
  <Map>
    <Entrance><Edge URL="https://shop.example/?under=${price}" Dest="list"/></Entrance>
    <Node Name="list">
      <Schema><Attr Name="@"/></Schema>
      <ExtractRule>
        <Records CSS="li">
          <Field Name="@" CSS=".price" Regex="\\$price|(.+)"/>
          <Field Name="price-old" CSS="s"/>
        </Records>
      </ExtractRule>
      <Set Name="saved" Expr="$price-old - $@"/>
      <Set Name="label" Value="$${price} is ${@}, was ${price-old}"/>
      <Where Test="$@ != '$price'"/>
      <Edge URL="https://shop.example/price/${@}" Dest="offer" If="$@ > 1">
        <EdgeInput><EdgeParam Name="@"/></EdgeInput>
        <Header Name="price" Value="$@"/>
        <Body><![CDATA[{"price": ${@}, "text": "<$price>"}]]></Body>
      </Edge>
    </Node>
    <Node Name="offer">
      <ExtractRule><Field Name="seller" CSS="h1"/></ExtractRule>
      <Set Name="twice" Expr="2*$@"/>
    </Node>
  </Map>
</WNDL>
"""
BEFORE = SCRIPT.replace("@", "price")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_field_is_renamed_with_its_references_and_its_key(line_end):
    renamed = rename_field(Source("s.xml", BEFORE.replace("\n", line_end)), "list", "price", "cost")
    assert renamed.text == SCRIPT.replace("@", "cost").replace("\n", line_end)
    assert list(compile_script(renamed).script.keys) == ["cost"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<Key ", '<Input Name="price"/><Key '),
        ('Name="seller"', 'Name="price"'),
        ('Name="twice"', 'Name="price"'),
        # On this way to the node, $price is an input.
        ("</Entrance>", '<Edge URL="https://shop.example/offer" Dest="offer"/></Entrance>'),
    ],
)
def test_a_name_with_two_meanings_is_not_renamed(old, new):
    with pytest.raises(InputError, match="another price"):
        rename_field(Source("s.xml", BEFORE.replace(old, new)), "list", "price", "cost")


def test_a_field_that_a_rule_file_also_has_is_not_renamed(tmp_path):
    (tmp_path / "r.xml").write_text('<ExtractRule><Field Name="seller" CSS="h2"/></ExtractRule>')
    text = BEFORE.replace('<Set Name="twice"', '<ExtractRule File="r.xml"/><Set Name="twice"')
    with pytest.raises(InputError, match="in an editor"):
        rename_field(Source("s.xml", text, tmp_path), "offer", "seller", "shop")


def test_only_references_count_as_uses_of_a_name():
    text = SCRIPT.replace("@", "cost").replace('${price}"', '${limit}"')
    assert referenced_names(Source("s.xml", text)) == {"limit", "cost", "price-old"}


def test_the_references_in_a_program_count():
    program = """<Program><Session Name="s"><Access><Episode Name="e" User="$a" Passwd="$b"><Loop><Try>
      <Request Edge="1" If="$c"><VarBind Name="x" Value="$d"/></Request><Else><Where Test="$e"/></Else>
    </Try></Loop></Episode></Access></Session></Program>"""
    assert referenced_names(Source("s.xml", f"<WNDL>{program}</WNDL>")) == set("abcde")
