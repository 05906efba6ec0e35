"""`wndl` as the manager starts it: it ends with the manager, and its arguments come on standard input.

An agent's settings are among those arguments, and may hold a key that no command line should show.
"""

import json
import os
import runpy
import signal
import sys
import time

from wndl_scrapy.crawl.child import when_parent_ends

_GRACE_SECONDS = 10


def _watch(command: int) -> None:
    """Scrapy takes SIGTERM for itself, so a crawl that the command has started would outlive it."""

    def stop() -> None:
        # A repair that is being written finishes its renames before it obeys this signal.
        os.kill(command, signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
        os.killpg(0, signal.SIGKILL)

    when_parent_ends(stop)
    os.waitpid(command, 0)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    sys.argv = ["wndl", *json.loads(sys.stdin.readline())]
    if child := os.fork():
        _watch(child)
    else:
        runpy.run_module("wndl_scrapy.cli", run_name="__main__")
