"""Learning extraction rules. Nothing here reads a file or opens a socket.

`examples` learns selectors from example values, `softmealy` learns a SoftMealy rule from them, and `induce`
chooses between the two. `discover` needs no examples. `selectors` suggests the selectors that learners choose from.
"""

from wndl_scrapy.errors import LearnError
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.induce import Method, learn_rule, unlearned_fields

__all__ = ["Example", "LearnError", "Method", "learn_rule", "unlearned_fields"]
