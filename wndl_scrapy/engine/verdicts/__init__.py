"""Missing data needs a reason: telling a good page from an empty one and from a refusal.

`look` describes a page as plain data, `evidence` gathers what a node's pages are like, and `rules` compares the
two. `judge` holds each page until it has a verdict, and asks again for those that are refused, after `sign_in`
has renewed the session if need be. `dead_fields` checks the run as a whole, and `pagination` checks each list.
"""
