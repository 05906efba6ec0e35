"""Serving the catalogue, and measuring a whole process that crawls it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
SCRAPY = Path(sys.executable).with_name("scrapy")
# Only politeness is lifted.
SETTINGS = (
    "DOWNLOAD_DELAY=0",
    "CONCURRENT_REQUESTS_PER_DOMAIN=16",
    "LOG_LEVEL=INFO",
)


class Measure(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    rows: int
    # Equal for equal rows in any order.
    checksum: int


@contextmanager
def catalogue():
    with subprocess.Popen([sys.executable, HERE / "server.py"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def scrapy(words, arguments, *settings):
    flagged = [("-a", argument) for argument in arguments] + [("-s", s) for s in (*SETTINGS, *settings)]
    return [SCRAPY, *words, "-O", "rows.jsonl", *(word for pair in flagged for word in pair)]


def wndl(script, *arguments, settings=()):
    spiders = "SPIDER_MODULES=wndl_scrapy.crawl.generic"
    return scrapy(["crawl", "wndl"], [f"script={HERE / script}.xml", *arguments], spiders, *settings)


def measure(command):
    """The command runs in a new folder, and writes rows.jsonl there."""
    environment = os.environ | {"PYTHONPATH": str(HERE), "SCRAPY_SETTINGS_MODULE": "project"}
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        began = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.monotonic() - began, status
        if status:
            sys.exit(f"{command} failed:\n{Path(log.name).read_text()[-3000:]}")
        # A child's peak counts its parent's size at the fork, so this process holds no rows.
        rows = checksum = 0
        with Path(folder, "rows.jsonl").open() as file:
            for line in file:
                rows, checksum = rows + 1, checksum + hash(frozenset(json.loads(line).items()))
    return Measure(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, rows, checksum)
