"""The generic spider. Subclasses with their own names, scripts or `process_row` go beside it."""

from wndl_scrapy import WndlSpider


class Wndl(WndlSpider):
    name = "wndl"
