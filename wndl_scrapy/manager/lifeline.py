"""Ending a process with its parent, which holds the other end of its standard input and never writes."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable


def when_the_parent_ends(act: Callable[[], object]) -> None:
    """However the parent ends its side of the pipe closes, even if that was before this call."""

    def wait() -> None:
        os.read(0, 1)
        act()

    threading.Thread(target=wait, daemon=True).start()
