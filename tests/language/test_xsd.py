import pytest
from lxml import etree

from tests.support.scripts import TITLES
from tests.support.server import ROOT
from wndl_scrapy.language.dialect_2003 import is_2003
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.xsd import xml_schema

SCHEMA = etree.XMLSchema(etree.fromstring(xml_schema().encode()))


def test_the_shipped_schema_is_the_readers():
    assert (ROOT / "wndl_scrapy/language/wndl.xsd").read_text("utf-8") == xml_schema(), "run `make schema`"


def test_every_example_is_valid():
    paths = [
        path for path in (ROOT / "scripts").rglob("*.xml") if not is_2003(Source("", path.read_text("utf-8")))
    ]
    assert paths
    for path in paths:
        SCHEMA.assertValid(etree.parse(path))


@pytest.mark.parametrize(
    ("old", "new"), [("Records", "Rows"), (' Dest="list"', ""), ('Type="Edge"', 'Type="Link"')]
)
def test_it_rejects_what_the_reader_rejects(old, new):
    assert SCHEMA.validate(etree.fromstring(TITLES))
    assert not SCHEMA.validate(etree.fromstring(TITLES.replace(old, new)))
