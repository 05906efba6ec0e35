"""This Scrapy project's spiders and settings."""
