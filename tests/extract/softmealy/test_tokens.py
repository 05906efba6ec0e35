import pytest

from wndl_scrapy.extract.softmealy.tokens import BLANKS, PageTokens
from wndl_scrapy.web.page import Page


def read(text, content_type="text/html; charset=utf-8"):
    return PageTokens(Page("http://site.example/", text.encode(), content_type))


def solid(source):
    return [(str(token.kind), token.key) for token in source.tokens[:-1] if token.kind not in BLANKS]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("USA Oslo iPod", [("CAlph", "USA"), ("C1Alph", "Oslo"), ("0Alph", "iPod")]),
        ("a1.5_", [("0Alph", "a"), ("Num", "1"), ("Punc", "."), ("Num", "5"), ("Punc", "_")]),
        ("Caf&eacute; Cafe\u0301", [("C1Alph", "Café"), ("C1Alph", "Café")]),
        ("台北，x", [("Big5", "台"), ("Big5", "北"), ("Punc", "，"), ("0Alph", "x")]),
        ("हिन्दी", [("0Alph", "हिन्दी")]),
        ("<P a='>'><!-- a\n b --></P>", [("Ptag", "p"), ("Ptag", "<!--ab-->"), ("Ttag", "p")]),
        ("<script>a<b>c</script>", [("Ptag", "script"), ("Ttag", "script")]),
        ("<template><template></template>a</template>", [("Ptag", "template"), ("Ttag", "template")]),
        ("<noscript><b></noscript>", [("Ptag", "noscript"), ("Ptag", "b"), ("Ttag", "noscript")]),
        ("", []),
    ],
)
def test_classes(text, tokens):
    assert solid(read(text)) == tokens


def test_plain_text_has_no_tags_or_entities():
    assert [key for _, key in solid(read("<b>&lt;", "text/plain"))] == ["<", "b", ">", "&", "lt", ";"]


def test_xml_character_data_is_text():
    source = read("<a><script/><![CDATA[<b>]]></a>", "application/xml")
    assert [key for _, key in solid(source)] == ["a", "script", "script", "<", "b", ">", "a"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_positions_are_the_sources_whatever_entities_and_scripts_come_before(line_end):
    source = read(line_end.join(["<script>", "x</script>&amp;&eacute; one", "  <i>two"]))
    places = {token.key: source.position(n) for n, token in enumerate(source.tokens)}
    assert (places["one"], places["i"], places["two"]) == ((2, 24), (3, 2), (3, 5))
