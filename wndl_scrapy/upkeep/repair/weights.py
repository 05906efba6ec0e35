"""The thresholds by which repair judges its evidence.

They are judgements, checked against `python -m benchmarks.upkeep`, whose figures are in the manual. A wrong
repair costs far more than a declined one, so run it after any change: the count of wrong repairs must not rise.
Limits that only bound the work stand in the modules that use them.
"""

# Values that identify a record. Lengths are in characters.

# A shorter value is in many records by chance. Two characters are a word in Chinese.
SHORTEST_DISTINCTIVE_NUMBER = 5
SHORTEST_DISTINCTIVE_ASCII = 3
SHORTEST_DISTINCTIVE_OTHER = 2
# Words of this many bytes mean the same thing wherever they stand.
SHORTEST_UNMISTAKABLE_BYTES = 16
# The share of a field's values that must be unique for it to identify records.
KEY_SHARE = 0.8
# Keys are ranked by length, and one that is longer than this is no better.
LONGEST_USEFUL_KEY = 40

# Matching an old record to one of today's. Each old value that is there adds to a score.

KEY_SCORE = 2
VALUE_SCORE = 1
# The factor for a value that is only a part of a text.
PARTIAL_FACTOR = 0.35
MATCHING_SCORE = 1

# Finding a value on a page.

# How many text nodes a value may lie from its record's element, and from its record's key.
REACH_FROM_RECORD = 30
REACH_FROM_KEY = 25
# How many levels of elements are a value's immediate surroundings.
SURROUNDING_LEVELS = 3
# A text that holds a value is still about it if it is at most so many times as long, plus a margin.
SURROUNDING_TEXT_FACTOR = 3
SURROUNDING_TEXT_MARGIN = 40
# A longer text is not tried as another way to write a number or a date.
LONGEST_FIGURE = 40

# Whether a `<Records>` selector is right. Shares are of the matched records.

# It may miss fewer records than the larger of these, since a record may be mentioned outside the list.
MISSED_RECORDS = 2
MISSED_SHARE = 0.1
DUPLICATED_SHARE = 0.1
# So many of a record's values must stand together before the page is taken to show that record.
VALUES_THAT_SHOW_A_RECORD = 2
# A list that has shrunk to this share of its old length may be a side list.
SHORT_LIST_SHARE = 2 / 3
# A record in which this share of the required fields is missing, or of another type, is none.
ODD_FIELD_SHARE = 0.5
# Records are learned from the fields that more than this share of them still show.
USUAL_FIELD_SHARE = 0.5

# Whether a field's selector is broken. Shares are of the matched records that had a value.

# The old value is there but is not read: the selector gives null, or it gives another value.
LOST_SHARE = 0.1
MOVED_SHARE = 0.3
# The selector reads what the page plainly calls something else.
DISPLACED_SHARE = 0.6
FEWEST_DISPLACED = 2
# After a redesign, so many wrong values, or nulls in a field that had none, call for a new selector.
COUNTEREXAMPLE_SHARE = 0.1
GAP_SHARE = 0.1
# A field's values are lasting, as names are, if this share of them are distinct words or addresses.
LASTING_SHARE = 0.8
# A selector must still give this share of such values.
LASTING_KEPT_SHARE = 0.5
# A template has been replaced if it had so many class names and ids, and more than this share have gone.
FEWEST_TEMPLATE_NAMES = 5
GONE_NAME_SHARE = 0.5

# Whether a new selector is proved.

# So many different values that all agree are no coincidence.
ENOUGH = 3
# This share of the old values is proof in itself.
SURE_AGREEMENT = 0.9
# With less, at least these shares must agree, and be unlikely to do so by chance.
LEAST_LASTING_AGREEMENT = 0.7
LEAST_CHANGING_AGREEMENT = 0.25
HIGHEST_CHANCE = 0.001
# The chance that an unrelated value equals the old one: by the shortest value's length, or else the usual one.
CHANCE_BY_LENGTH = {1: 0.3, 2: 0.05}
USUAL_CHANCE = 0.01
# A value this short differs by chance. Such weak counterexamples count only above this share.
LONGEST_CHANCE_VALUE = 2
WEAK_COUNTEREXAMPLE_SHARE = 0.25
# More than this share of the records that had no value must not have gained one.
GAINED_SHARE = 1 / 3
# More than this share of lasting values must not have become a part of a longer text.
EXTENDED_SHARE = 0.1
# The structured data must not say otherwise on more than this share of the pages.
CONTRADICTED_SHARE = 0.1
# A figure this long that stands only once in its record is the field's.
SHORTEST_UNIQUE_FIGURE = 4
# A selector that costs the learner more fits the examples and little else.
HIGHEST_SELECTOR_COST = 14.0

# Links and forms.

# The share of their controls that an old form and a new one with the same action must have in common.
SAME_FORM_SHARE = 0.5
# A link to new addresses is proved if the pages there have this share of the old pages' values.
SAME_DESTINATION_SHARE = 0.25
SHORTEST_DESTINATION_VALUE = 4
