"""From one visit to a site to a script that collects all its records.

A HAR file (`har`) or a browser (`window`) gives the visit's `traffic`. Its pages become a tree of `stops`, each
with the link, form or request that led to it. `route` picks the stops that matter to its `goal`, and
`generalise` turns them into a `draft` of nodes, with their `edges` and `paging`.

In a browser the `desk` answers the panel: the user's `choices` make new states of a `recording`, and change an
`opened` script by `editing` its text.
"""
