"""The Scrapy settings of the egg. It is the first of our code that a job's process runs."""

import gc

SPIDER_MODULES = ["wndl_scrapy.crawl.generic"]
COMMANDS_MODULE = "wndl_scrapy.manager.job.commands"
LOG_LEVEL = "INFO"
LOG_VERSIONS: list[str] = []

# Most of a short job is imports, which make many objects and no garbage.
gc.freeze()
gc.set_threshold(50_000)
