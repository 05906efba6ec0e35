"""Repairing a script after a redesign, by relearning its broken selectors from its snapshot.

`run` samples the live site and `diagnose` goes through the script's rules. For each rule, `rules` does this:

1. `match_records` finds the snapshot's records on today's pages, by their values.
2. `locate_values` finds where each field's old value now stands in such a record.
3. `relearn_records`, `relearn_field`, `navigation` or `softmealy` proposes a selector from a few of them.
4. `records`, `validate`, `objections` and `shared_values` accept it only if the other records confirm it, and neither
   the page nor its structured data, the `witness`, speaks against it.

`patch` then changes the script's text. The thresholds of all these steps are in `weights`.
"""
