import json
import logging
import sys
from pathlib import Path

from scrapling.spiders import Spider

job, address, output = sys.argv[1:]


class Catalogue(Spider):
    name = "catalogue"
    start_urls = (address,)
    concurrent_requests = 16
    logging_level = logging.WARNING

    async def parse(self, response):
        for product in response.css("article.product"):
            row = {
                "title": product.css("h3 a::text").get(),
                "price": product.css(".price::text").get(),
                "url": response.urljoin(product.css("h3 a::attr(href)").get()),
            }
            yield response.follow(row["url"], callback=self.item, meta=row) if job == "details" else row
        if more := response.css("a[rel=next]::attr(href)").get():
            yield response.follow(more, callback=self.parse)

    async def item(self, response):
        yield {name: response.meta[name] for name in ("title", "price", "url")} | {
            "sku": response.css("#sku::text").get(),
            "stock": response.css("#stock::text").get(),
            "description": response.css(".description::text").get(),
        }


with Path(output).open("w") as file:
    file.writelines(json.dumps(row) + "\n" for row in Catalogue().start().items)
