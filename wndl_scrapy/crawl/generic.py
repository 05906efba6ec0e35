"""The spider module that the add-on gives a project."""

from wndl_scrapy.crawl.spider import WndlSpider


class GenericSpider(WndlSpider):
    name = "wndl"
