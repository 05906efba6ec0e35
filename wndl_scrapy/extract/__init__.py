"""Applying extraction rules to a page, which gives its records.

`rule.py` has the interface of every kind of rule, and `rule_set.py` combines the rules of one node.
"""
