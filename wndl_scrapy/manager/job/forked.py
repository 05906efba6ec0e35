"""Where a forked job begins. It is apart from the launcher, whose imports install the wrong reactor."""

from __future__ import annotations

import multiprocessing
import os
import sys

from scrapyd.runner import main


def run(arguments: list[str], variables: dict[str, str]) -> None:
    parent = multiprocessing.parent_process()
    assert parent
    # As under Scrapyd's own launcher, standard input closes when Scrapyd ends.
    os.dup2(parent.sentinel, 0)
    os.environ.update(variables)
    sys.argv = arguments
    main()
