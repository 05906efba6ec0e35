"""The Scrapy project of both Scrapy contenders: its settings and its pipeline."""

SPIDER_MODULES = ["by_hand"]
ITEM_PIPELINES = {"project.Check": 100}


class Check:
    def process_item(self, item):
        if not item["title"]:
            raise ValueError("a product has no title")
        return item
