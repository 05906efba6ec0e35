"""Feeds whose columns have types: XLSX, Parquet, SQLite and PostgreSQL.

Rows wait in a `Spool` until the run ends, and then go to a `Destination` in one step. Only `feed.py` needs Scrapy,
so rows from anywhere can be written: see `export_table` in `writers.py`.
"""
