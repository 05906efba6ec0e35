"""The tuned numbers of discovery. Limits that only bound its work stand beside the code that they bound.

Each section names the score on labelled pages of real sites that it answers to, and which has to be measured
again when one of its numbers changes. `docs/learning.md` describes the pages and gives the F1 for records.
"""

# The weight of content. This section and the next three answer to the F1 of the best candidate's records.

# A text weighs its length, up to this. A longer one is prose, and no more a sign of data.
LONGEST_VALUE = 200
# A text that the page has n times weighs 1 / n ** this.
REPETITION_EXPONENT = 0.5
PICTURE_WEIGHT = 20
# An element with more than this share of the page's weight is a wrapper, though it be called `with-sidebar`.
WRAPPER_SHARE = 0.75

# Repeats, and cutting siblings into records.

# IEPAD allows about 0.5. Here a long gap does less harm, because its record is cut short later.
MOST_IRREGULARITY = 1.5
MOST_DENSITY = 2.0
OCCURRENCES_EXPONENT = 0.5
# A block that fewer than one record in this many has is a heading or an advertisement between records.
RARE_BLOCK_ONE_IN = 5

# Which elements belong to a list.

# A feature that this share of the records has is one that every record should have.
CORE_FEATURE_SHARE = 0.7
# Each triple is: the least similarity of a record, as a share of the list's median; the same for an
# incomplete record; and the completeness below which a record is incomplete.
OUTLIER_LIMITS_WITHIN = (0.35, 0.55, 0.5)
OUTLIER_LIMITS_AT_AN_END = (0.5, 0.75, 0.75)
OUTLIER_LIMITS_WITHOUT_A_LINK = (0.5, 0.9, 1.0)
# So many rows at either end of a list may be its heading or its pager.
END_ROWS = 3
# If a greater share of the records has no link, lacking one means nothing.
MOST_UNLINKED_SHARE = 0.25
# What an element beside a list needs to join it: by its parts' classes, or else by its structure.
JOINING_CLASS_COMPLETENESS = 0.6
JOINING_COMPLETENESS = 0.8
JOINING_SIMILARITY = 0.6

# Ranking the lists.

LEAST_SIMILARITY = 0.4
# A list that scores less than this share of the best one is not offered.
WEAKEST_SHARE = 0.02
# A list takes the records of a fuller one that scores this share of its own score.
FULLER_LIST_SHARE = 0.85
# One of a family of like elements is tried alone if it has a 20th of the family's weight.
ALONE_ONE_IN = 20
# No record counts for more than this many times the median record.
HEAVIEST_RECORD = 1.5
# More records raise the score quickly up to this count, and slowly after it.
LONG_LIST = 25
COUNT_EXPONENT = 0.3
LONG_COUNT_EXPONENT = 0.05
# Each of three signs multiplies the score by this: records named as such, pictures of their own, and prices.
SIGN_FACTOR = 1.4
LONGEST_PRICE = 30
# The share of the score that is lost if each record seems to be two.
DOUBLE_RECORD_PENALTY = 0.6
DOUBLE_RECORD_SIMILARITY = 0.8
DOUBLE_RECORD_FEWEST_PARTS = 5
# What is left of a list's score in boilerplate, at most, and outside the page's main content.
IN_BOILERPLATE_FACTOR = 0.3
BESIDE_MAIN_FACTOR = 0.4
# A list of this many records with this data score comes before any prose.
FEWEST_RECORDS_OF_DATA = 3
LEAST_DATA_SCORE = 0.55
# A record is prose if its long paragraphs have this share of its weight.
PROSE_SHARE = 0.5
SEVERAL_PARENTS_FACTOR = 0.95
# A list over several parents that looks less like data than this is a menu, and gains little past this length.
MENU_DATA_SCORE = 0.2
LONG_MENU = 20
# How much a record looks like data, by the number of kinds of value in it: 0, 1, 2, and 3 or more.
DATA_SCORE_BY_KINDS = (0.35, 0.35, 0.75, 1.0)
UNLINKED_FACTOR_BY_KINDS = (0.4, 0.4, 0.4, 0.6)
MOSTLY_LINKS_SHARE = 0.9
# A record of little but a link scores in proportion to its longest text, up to this length.
LONG_TITLE = 60
SHORT_TITLE_FACTOR = 0.3

# Aligning records into columns, and naming those. These answer to the share of labelled values that one
# well-named column holds.

# The similarity of two tokens is the sum of what they share.
SAME_TAG = 1.0
SAME_CLASSES = 1.0
SAME_LINKING = 1.0
SAME_KIND_OF_TEXT = 0.5
SAME_LABEL = 2.0
SAME_TEXT = 1.0
TWO_LINE_BREAKS = 0.75
# An element is part of the prose around it if this share of its occurrences stands among changing words.
AMID_WORDS_SHARE = 0.25
# A column that is the title has at least this share of distinct values.
DISTINCT_TITLES_SHARE = 0.6
# A column whose median value is longer than this is called `description`.
LONGEST_PLAIN_TEXT = 70
# So is one of this many words, in any element and in a `p`.
FEWEST_WORDS_IN_SENTENCE = 6
FEWEST_WORDS_IN_PARAGRAPH = 4
LONGEST_TITLE = 250

# Which columns are kept. These answer to the same share, which is lowered for each column too many.

# A column that a smaller share of the records has is left out.
LEAST_FILL = 0.1
# A record's whole text is a column if a text that this share of the records has fits no selector.
LEAST_FILL_OF_LOST_TEXT = 0.5
# A column is worth its fill, times these: by the source of its name from none to a label, for one value
# throughout, and for an address.
WORTH_BY_NAME_SOURCE = (0.65, 0.75, 0.9, 1.0, 1.0)
CONSTANT_WORTH = 0.2
ADDRESS_WORTH = 0.35
# Past this many columns, only those of this worth are kept.
USUAL_MOST_COLUMNS = 15
WORTH_BEYOND_THE_MOST = 0.85

# The costs of selectors, on the scale of `learn/selectors/`. The cheapest selector that works is written. Any
# of them works on the page itself, so these answer to whether a rule also reads the site's other pages.

# A bare tag finds something else as soon as another page has one more of its kind.
UNNAMED_COST = 1.5

# A field's selector.
CHILD_STEP_COST = 0.3
NEXT_TEXT_COST = 0.2
AFTER_LABEL_COST = 1.4
NODE_RANGE_COST = 2.0
OPEN_RANGE_COST = 1.0
LINE_UNDER_TITLE_COST = 1.5
COMMENT_FILTER_COST = 1.0
# For a part of an address that is one of the values, which only this page may have throughout.
VALUE_IN_PATH_COST = 5.0
# When a selector is scored, a wrong value counts as this many missing ones.
WRONG_VALUE_PENALTY = 2

# The records' selector.
TAG_ALONE_COST = 3.0
POSITIONAL_COST = 2.0
FALSE_MATCH_COST = 10.0

# The conditions that may be added to it. One that rests on a name also pays this share of that step's cost.
STEP_SHARE = 0.5
OWN_MARK_COST = 0.3
LACKS_MARK_COST = 0.5
HAS_PART_COST = 0.7
# What a record could do without, such as an icon, is a poor sign of one.
TEXTLESS_PART_COST = 0.5
NOT_HEADING_ROW_COST = 0.8
HAS_PATH_COST = 1.0
PATH_STEP_COST = 0.15
NEIGHBOUR_COST = 1.2
NEIGHBOUR_DISTANCE_COST = 0.3
CELL_COUNT_COST = 1.3
LACKS_PART_COST = 1.3
OTHER_PARENT_COST = 1.5
HAS_LABEL_COST = 1.8
LINE_POSITION_COST = 2.0
NOT_FIRST_COST = 2.2
NOT_LAST_COST = 2.4
EVERY_NTH_COST = 3.0
