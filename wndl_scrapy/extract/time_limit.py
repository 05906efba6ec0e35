"""A bound on the processor time that rules may spend on one page, since a regular expression can take years."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError

_CHECK_EVERY_SECONDS = 0.1
# After one page has run out of time the run has failed, and the pages in hand must not hold up Ctrl-C.
_SECONDS_AFTER_A_FAILURE = 0.2


class _OutOfTime(BaseException):
    """No Exception, so that the code that it interrupts cannot take it for an error of its own."""


class TimeLimit:
    """For one node's rules. It counts the thread's own time, so a busy machine does not use it up.

    Only a signal can stop Python's regular expressions. So there is no bound on Windows, or off the main thread.
    """

    def __init__(self, seconds: float = limits.RULES_SECONDS) -> None:
        self._seconds = seconds

    @contextmanager
    def for_page(self, size: int) -> Iterator[None]:
        """`size` is the page's, in bytes. Raises PageError."""
        if not _can_start_timer():
            yield
            return
        seconds = self._seconds + limits.RULES_SECONDS_PER_MEGABYTE * size / limits.MEGABYTE
        deadline = time.thread_time() + seconds

        def check(*_: object) -> None:
            if time.thread_time() > deadline:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                raise _OutOfTime

        previous = signal.signal(signal.SIGVTALRM, check)
        try:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, _CHECK_EVERY_SECONDS, _CHECK_EVERY_SECONDS)
                yield
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except _OutOfTime:
            self._seconds = min(self._seconds, _SECONDS_AFTER_A_FAILURE)
            remedy = r"look for a Regex that repeats a repeat, as (\w+\s?)+ does, or an XPath that searches the page"
            raise PageError(f"the rules take too long on this page; {remedy}") from None
        finally:
            signal.signal(signal.SIGVTALRM, previous)


def _can_start_timer() -> bool:
    """Not if one is running, such as that of an outer limit."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    return hasattr(signal, "setitimer") and is_main_thread and not signal.getitimer(signal.ITIMER_VIRTUAL)[1]
