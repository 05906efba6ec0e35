"""The Scrapy side: the spider, its add-on, middlewares and feeds."""
