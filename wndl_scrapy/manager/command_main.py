"""`wndl` as the manager starts it: it ends with the manager, and its words come on standard input.

An agent's settings are among those words, and may hold a key that no command line should show.
"""

import json
import os
import runpy
import signal
import sys

from wndl_scrapy.manager.lifeline import when_the_parent_ends

if __name__ == "__main__":
    sys.argv = ["wndl", *json.loads(sys.stdin.readline())]
    # A repair that is being written finishes its renames before it obeys this signal.
    when_the_parent_ends(lambda: os.killpg(0, signal.SIGTERM))
    runpy.run_module("wndl_scrapy.cli", run_name="__main__")
