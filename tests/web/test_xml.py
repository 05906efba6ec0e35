"""An XML response gives all its text, or is refused."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.selector import XPath, css
from wndl_scrapy.web.page import Page

FEED = """
<?xml version="1.0"?><!-- made today -->
<feed xmlns="urn:a" xmlns:dc="urn:b" xmlns:unused="urn:c">
  <Entry Id="1"><dc:by>Ann</dc:by><part xmlns="urn:d" xmlns:dc="urn:other"><t>a<![CDATA[<b>]]>c</t></part></Entry>
</feed>"""


def page_of(text):
    return Page("https://feeds.example/", text.encode(), "application/xml")


def root_of(text):
    return page_of(text).document.select_one("*")


@pytest.mark.parametrize(
    ("selector", "texts"),
    [
        (XPath("/feed/Entry/@Id"), ["1"]),
        (XPath("//Entry/dc:by"), ["Ann"]),
        (XPath("//part/t/text()"), ["a<b>c"]),
        (XPath("//unused:by"), []),
        (css(r"Entry > dc\:by"), ["Ann"]),
        (css("entry"), []),
    ],
)
def test_names_keep_their_case_and_prefix_and_have_no_default_namespace(selector, texts):
    page = page_of(FEED)
    assert [match.text for match in selector.all(page.document, page)] == texts


@pytest.mark.parametrize(
    ("document", "text"),
    [
        ('<!DOCTYPE a [<!ENTITY co "<b>Acme</b>]>">]><a>&co; Ltd</a>', "Acme]> Ltd"),
        ('<a><![CDATA[<svg xmlns="urn:x"> &amp;]]></a>', '<svg xmlns="urn:x"> &amp;'),
        ('<a>write xmlns="urn:x" > here</a>', 'write xmlns="urn:x" > here'),
        ("<a>AT&T & Co &amp; &lt;b&gt; &#233;&#x;</a>", "AT&T & Co & <b> é&#x;"),
        ("<a>R&D<![CDATA[ & &copy;]]><!-- & --></a>", "R&D & &copy;"),
        ("<a>1&nbsp;&euro;</a>", "1\xa0€"),
        ('<!DOCTYPE a SYSTEM "absent.dtd"><a>caf&eacute;</a>', "café"),
        ('<!DOCTYPE a [<!ENTITY copy "own">]><a>&copy; & more</a>', "own & more"),
        ('<a xmlns="not an address"><b xml:id="1">x</b><b xml:id="1">y</b></a>', "xy"),
        ("<a>" * 300 + "deep" + "</a>" * 300, "deep"),
    ],
)
def test_all_the_text_is_read(document, text):
    assert root_of(document).text == text


def test_a_text_may_be_as_long_as_a_page():
    assert len(root_of(f"<a>{'x' * 11_000_000}</a>").text) == 11_000_000


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text("&ab1=# é", max_size=12))
def test_a_bare_ampersand_loses_nothing(text):
    root = root_of(f'<a href="{text}">{text}</a>')
    assert (root.attr("href") or "", root.text) == (text, text)


def test_a_document_cut_anywhere_is_refused():
    whole = '<feed><i u="?a&b">R&D</i><i><![CDATA[&]]></i><!-- & --></feed>'
    assert root_of(whole).text == "R&D&"
    for length in range(len(whole)):
        with pytest.raises(PageError, match="the XML is malformed"):
            root_of(whole[:length])


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("<a>R&D\n<b></a>", "line 2 .*mismatch"),
        ("<a>&unknown;</a>", "unknown"),
        ('<!DOCTYPE a SYSTEM "absent.dtd"><a b="&unknown;"/>', "unknown"),
        ("<a/><a/>", "Extra content"),
        ("<a><x:b/></a>", "prefix x"),
        ("<a>" + '<b xmlns="not an address"/>' * 150, "malformed"),
    ],
)
def test_other_faults_are_refused_with_their_cause(document, cause):
    with pytest.raises(PageError, match=cause):
        root_of(document)


@pytest.mark.parametrize(
    ("doctype", "content"),
    [
        ('SYSTEM "{}"', '<!ENTITY e "private">'),
        ('[<!ENTITY % p SYSTEM "{}"> %p;]', '<!ENTITY e "private">'),
        ('[<!ENTITY e SYSTEM "{}">]', "private"),
    ],
)
def test_no_dtd_or_external_entity_is_loaded(tmp_path, doctype, content):
    file = tmp_path / "outside"
    file.write_text(content)
    with pytest.raises(PageError, match="not defined"):
        root_of(f"<!DOCTYPE a {doctype.format(file.as_uri())}><a>&e;</a>")


def test_entity_expansion_is_bounded():
    entities = "".join('<!ENTITY e{} "{}">'.format(n + 1, f"&e{n};" * 10) for n in range(7))
    with pytest.raises(PageError, match=r"amplification|loop"):
        root_of(f'<!DOCTYPE a [<!ENTITY e0 "ten bytes.">{entities}]><a>&e7;</a>')
