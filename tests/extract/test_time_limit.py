import re
import signal
import time

import pytest

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.time_limit import TimeLimit


def test_a_pattern_that_backtracks_is_stopped_even_inside_another_limit():
    before = signal.getsignal(signal.SIGVTALRM)
    with pytest.raises(PageError, match="Regex"), TimeLimit(0.05).for_page(0), TimeLimit().for_page(0):
        re.search(r"^((\w+\s?)+)$", "long name " * 8 + "(USA)")
    assert signal.getsignal(signal.SIGVTALRM) == before
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)


def test_time_spent_waiting_for_the_processor_does_not_count():
    with TimeLimit(0.3).for_page(0):
        time.sleep(0.35)
        start = time.thread_time()
        while time.thread_time() < start + 0.15:
            assert signal.getitimer(signal.ITIMER_VIRTUAL)[1]
