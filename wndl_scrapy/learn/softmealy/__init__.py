"""Learning a SoftMealy rule from a few examples. Start at `learner.py`."""

from wndl_scrapy.learn.softmealy.learner import learn_softmealy

__all__ = ["learn_softmealy"]
