"""The add-on that gives an existing Scrapy project the `wndl` spider."""

from __future__ import annotations

from scrapy.settings import BaseSettings


class Addon:
    """It changes nothing for a project's other spiders: a WNDL spider brings its own settings."""

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        settings.add_to_list("SPIDER_MODULES", "wndl_scrapy.crawl.generic")
