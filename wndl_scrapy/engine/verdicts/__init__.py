"""Missing data needs a reason: telling a good page from an empty one and from a refusal.

`profile` describes a page as plain data, and `evidence` gathers what a node's pages are like. `comparison` sets the two
side by side, and `rules` gives the verdict, with the tests in `walls` and `similarity`.

`judge` holds each page until it has a verdict, and asks again for those that are refused, after `sign_in`
has renewed the session if need be. `dead_fields` checks the run as a whole, and `pagination` checks each list.
"""
