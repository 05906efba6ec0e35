"""The spider that a Scrapy user would write."""

import scrapy


class Catalogue(scrapy.Spider):
    name = "catalogue"

    async def start(self):
        yield scrapy.Request(self.address)

    def parse(self, response):
        for product in response.css("article.product"):
            row = {
                "title": product.css("h3 a::text").get(),
                "price": product.css(".price::text").get(),
                "url": response.urljoin(product.css("h3 a::attr(href)").get()),
            }
            yield response.follow(row["url"], self.item, cb_kwargs=row) if self.job == "details" else row
        yield from response.follow_all(css="a[rel=next]")

    def item(self, response, **row):
        yield row | {
            "sku": response.css("#sku::text").get(),
            "stock": response.css("#stock::text").get(),
            "description": response.css(".description::text").get(),
        }
