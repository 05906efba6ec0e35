"""From the pages that a visit went through to a next-page loop.

`detect` tells which steps of the visit were pagination. `loop` writes the edge to the next page, with `cursors` for
requests that no link or form makes. `totals` adds the check that fails a run with too few records.
"""
