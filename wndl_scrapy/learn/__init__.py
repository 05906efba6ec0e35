"""Rules from examples, or from a page alone. Nothing here reads a file or opens a socket."""

from wndl_scrapy.learn.examples.model import Example, LearnError
from wndl_scrapy.learn.induce import Method, learn_rule, unlearned_fields

__all__ = ["Example", "LearnError", "Method", "learn_rule", "unlearned_fields"]
