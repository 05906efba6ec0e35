"""In a user's own project."""

import json

import pytest

from tests.support.scripts import PRICES, book_pages, listing, priced
from tests.support.server import run

SETTINGS = """
SPIDER_MODULES = ["shop.spiders"]
ADDONS = {"wndl_scrapy.Addon": 0}
USER_AGENT = "my-bot"
DOWNLOADER_MIDDLEWARES = {"shop.parts.Tracer": 500}
ITEM_PIPELINES = {"shop.parts.Shouter": 100}
"""
PARTS = """
import json
from itemadapter import ItemAdapter

class Tracer:
    def process_request(self, request):
        request.headers["X-Bindings"] = json.dumps(request.meta.get("wndl", {}).get("bindings"))

class Shouter:
    def process_item(self, item):
        ItemAdapter(item)["title"] = ItemAdapter(item)["title"].upper()
        return item
"""
SPIDERS = """
from dataclasses import dataclass
import scrapy
from wndl_scrapy import WndlSpider

@dataclass
class Offer:
    title: str
    currency: str

class Offers(WndlSpider):
    name = "offers"
    script = "prices.xml"
    currency = "USD"

    def process_row(self, row):
        return None if row["title"] == "b" else Offer(row["title"], self.currency)

class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        yield {"title": f"{self.settings['DOWNLOAD_TIMEOUT']} {self.settings['DUPEFILTER_CLASS']}"}
"""


@pytest.fixture
def project(crawl, site, tmp_path):
    site.pages = {"/": listing("ab"), **book_pages("ab")}
    files = {
        "shop/settings.py": SETTINGS,
        "shop/parts.py": PARTS,
        "shop/spiders.py": SPIDERS,
        "shop/__init__.py": "",
    }
    for name, text in {
        **files,
        "scrapy.cfg": "[settings]\ndefault = shop.settings",
        "scripts/prices.xml": PRICES,
    }.items():
        crawl.write(text, name)
    return tmp_path


def test_the_add_on_brings_the_spider_and_the_projects_parts_apply(crawl, site, project):
    done = crawl(None, "script=prices.xml", cwd=project / "shop")
    done.gives([{**row, "title": row["title"].upper()} for row in priced("ab")])
    assert {got.headers["User-Agent"] for got in site.log} == {"my-bot"}
    (book,) = (got for got in site.log if got.target == "/book/a")
    assert json.loads(book.headers["X-Bindings"])["title"] == "a"
    assert "telnet" not in done.err.lower().replace("telnetconsole_enabled", "")
    assert "RemoteControl" not in done.err


def test_a_subclass_has_its_own_script_arguments_and_items(crawl, project):
    crawl(None, "currency=EUR", spider="offers", cwd=project).gives([{"title": "A", "currency": "EUR"}])


def test_other_spiders_are_left_alone(project):
    quiet = "-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0"
    done = run("scrapy", "crawl", "plain", "-o", "-:jsonl", *quiet, cwd=project)
    done.gives([{"title": "180 SCRAPY.DUPEFILTERS.RFPDUPEFILTER"}])


@pytest.mark.parametrize("settings", [{"TWISTED_REACTOR_ENABLED": False}, {"FORCE_CRAWLER_PROCESS": True}])
def test_scrapys_other_ways_of_running(crawl, site, project, settings):
    with (project / "shop/settings.py").open("a") as file:
        file.writelines(f"{name} = {value}\n" for name, value in settings.items())
    site.pages["/book/b"] = 500
    crawl(None, "script=prices.xml", cwd=project).gives([{"title": "A", "price": "a$"}], status=3)
    crawl(None, "script=absent.xml", cwd=project).says(2, "absent.xml")
