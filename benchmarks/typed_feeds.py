"""The CPU time and peak memory of loading rows into each typed feed, at a tenth of the size and at the whole.

Run it from the project's root, as `python -m benchmarks.typed_feeds`. It starts a PostgreSQL of its own.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

from tests.support.postgresql import postgresql_server
from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableChange, TableSchema
from wndl_scrapy.crawl.feeds.typed.writers import destination
from wndl_scrapy.extract.column_type import NUMBER, TEXT, list_of

FORMATS = ("sqlite", "postgresql", "parquet", "xlsx")
SCHEMA = TableSchema("goods", {"url": TEXT, "price": NUMBER, "tags": list_of(TEXT)}, keys=("url",))


def load(feed_format, place, count):
    """Runs in a process of its own. The time is this process's, and leaves out the server's."""
    rows = ({"url": f"https://shop.example/{n}", "price": n / 4, "tags": ["new"]} for n in range(count))
    destination(feed_format, place).write(Spool(SCHEMA, rows), TableChange(replaces=True))
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FORMATS, help=", ".join(FORMATS))
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    print("format           rows   CPU s  peak MB")
    with postgresql_server() as address, tempfile.TemporaryDirectory() as folder:
        for name in options.formats:
            for count in options.rows // 10, options.rows:
                place = address if name == "postgresql" else Path(folder, f"{count}.{name}")
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    seconds, megabytes = pool.apply(load, (name, place, count))
                print(f"{name:11}{count:10,}{seconds:8.1f}{megabytes:9.0f}", flush=True)


if __name__ == "__main__":
    main()
