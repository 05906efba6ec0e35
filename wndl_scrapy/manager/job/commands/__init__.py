"""The Scrapy commands of the egg that the manager deploys."""
