"""Settings for this project. Any of Scrapy's can go here; docs/settings.md lists the spider's defaults."""

BOT_NAME = "wndl"
SPIDER_MODULES = ["spiders"]
NEWSPIDER_MODULE = "spiders"
# The `crawl` command that gives exit statuses. Installing the package registers it too, but an egg does not.
COMMANDS_MODULE = "wndl_scrapy.crawl.commands"
LOG_VERSIONS: list[str] = []
