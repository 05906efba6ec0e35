"""Finding a page's lists of records with no examples, after IEPAD.

1. `outline` reads the page into a list of its visible nodes.
2. `segment` encodes each element's children as tokens, and cuts them into records at their maximal `repeats`.
3. `rank` orders those lists by their `list_score`. `record_similarity`, `variants` and `trim` decide what belongs
   to each.
4. `table` makes a list's fields. It has the records split into `columns`, keeps the `data_columns`, gives each a
   `field_selector` and one of the `names`, and leaves out the `clutter`.
5. `record_selector` selects the records, and `lead_records` those that stand above the list.

The rule of each of the `candidates` is then printed, read back and run, so a caller sees exactly what it gives.
`site` goes on to the list's other pages and its records' own, and proves a whole `script` on them.
"""

from wndl_scrapy.heuristics.pagination.links import NextPage, find_next_page
from wndl_scrapy.learn.discover.candidates import MOST_BYTES, Candidate, DiscoveredRecord, discover, refitted

__all__ = [
    "MOST_BYTES",
    "Candidate",
    "DiscoveredRecord",
    "NextPage",
    "discover",
    "find_next_page",
    "refitted",
]
