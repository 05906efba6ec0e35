"""Builds the egg that `scrapyd-deploy` sends. The wheel is built from pyproject.toml alone."""

from setuptools import Distribution, find_packages, setup


class Egg(Distribution):
    def parse_config_files(self, *args, **kwargs):
        """pyproject.toml describes the library, and would replace the entry point that Scrapyd needs."""


setup(
    distclass=Egg,
    name="wndl-project",
    version="1",
    packages=[*find_packages(include=["spiders*", "wndl_scrapy*"]), "scripts"],
    package_data={"scripts": ["**/*"], "wndl_scrapy.crawl.browser": ["page.js"]},
    entry_points={"scrapy": ["settings = spiders.settings"]},
)
