"""The CPU time and peak memory of following a long sitemap, and of downloading a large file, at two sizes each.

Run it from the project's root, as `python -m benchmarks.sitemaps_and_files`. The sitemap goes through the engine alone,
and each page that it lists is a dead link. The file goes through a whole run, from a server on loopback.
"""

import argparse
import multiprocessing
import resource
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import wndl_scrapy
from tests.support.scripts import BOOK, HOST, field, node, rule, script, start
from tests.support.simulation import plan_of
from wndl_scrapy.engine.fetch import Gone
from wndl_scrapy.engine.host import Answer, drive
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.limits import MEGABYTE
from wndl_scrapy.web.page import Page

PART = 50_000


def follow_sitemap(count):
    def answer(fetch):
        path = fetch.request.url.removeprefix(HOST)
        if path.startswith("/book/"):
            return Answer(Gone(404))
        if path == "/index":
            entries = (f"<sitemap><loc>{HOST}/{first}</loc></sitemap>" for first in range(0, count, PART))
            text = f"<sitemapindex>{''.join(entries)}</sitemapindex>"
        else:
            first = int(path[1:])
            entries = (
                f"<url><loc>{HOST}/book/{n}</loc></url>" for n in range(first, min(count, first + PART))
            )
            text = f"<urlset>{''.join(entries)}</urlset>"
        return Answer(Page(fetch.request.url, text.encode(), "application/xml; charset=utf-8"))

    engine = Engine(plan_of(script(start("/index", "book", Sitemap="/book/"), BOOK)), [{}])
    drive(engine, answer)
    assert engine.report.nodes["book"].dead_links.count == count
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def download_file(megabytes):
    """`wndl_scrapy.run` crawls in a child process, which is the one that is measured."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=name))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (folder / "index.html").write_text('<a href="large.bin">Download</a>')
        with (folder / "large.bin").open("wb") as file:
            file.truncate(megabytes * MEGABYTE)
        text = script(start("/", "page"), node("page", rule(field("file", "a", As="File"))))
        (folder / "s.xml").write_text(text.replace(HOST, f"http://127.0.0.1:{server.server_port}"))
        [row] = wndl_scrapy.run(folder / "s.xml", settings={"FILES_STORE": str(folder / "store")})
        assert (folder / "store" / row["file"]).stat().st_size == megabytes * MEGABYTE
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--addresses", type=int, default=1_000_000)
    parser.add_argument("--megabytes", type=int, default=1024)
    options = parser.parse_args()
    print("job                   size   CPU s  peak MB")
    for job, whole in (download_file, options.megabytes), (follow_sitemap, options.addresses):
        for size in whole // 10, whole:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, megabytes = pool.submit(job, size).result()
            print(f"{job.__name__:16}{size:10,}{seconds:8.1f}{megabytes:9.0f}", flush=True)


if __name__ == "__main__":
    main()
