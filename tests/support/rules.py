"""Applying a rule to a body, with no run around it."""

from tests.support.scripts import field, rule
from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.web.page import Page


def page_of(body, content_type="text/html; charset=utf-8", path="/", **headers):
    data = body if isinstance(body, bytes) else body.encode()
    return Page(f"http://shop.test{path}", data, content_type, headers=headers)


def read(text, body, *args):
    """The records as dicts. `body` is a page, or the first of `page_of`'s arguments."""
    loaded = load_rule(Source("rule.xml", text))
    names = [declared.name for declared in loaded.fields]
    page = body if isinstance(body, Page) else page_of(body, *args)
    return [dict(zip(names, found.values, strict=True)) for found in loaded.read(page, ReadOptions())]


def value(body, *args, **attributes):
    records = read(rule(field("v", **attributes)), body, *args)
    return records[0]["v"] if records else None
