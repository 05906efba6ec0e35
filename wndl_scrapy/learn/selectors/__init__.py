"""Candidate selectors for a node, each with a cost. Learning from examples, discovery and repair all use them.

`page_index` finds where a value stands on a page. `steps` describes one element, `paths` joins steps into
selectors, and `labels` adds the selectors that go by the words next to a value. The costs are in `weights`.
"""
