"""From a visit's traffic to a script. `generalise.script_of` runs these steps:

1. `visit_tree` groups the pages by kind, and puts each kind under the page that led to it.
2. `target_page` guesses which of them the user came for.
3. `route` keeps that page, the way to it and the detail pages below it, and gives each its rule.
4. `nodes` writes a node for each into a `draft`, with its `edges` and its `pagination`.
"""
