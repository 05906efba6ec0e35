"""The costs and scores by which a SoftMealy rule is chosen.

The values were tuned together for the "Lists, `--method softmealy`" score in docs/learning.md, and to pass the
cases in tests/learn/softmealy. There are two scales, one for aligning examples and one for choosing contexts.
"""

# Aligning: how well a place fits an example's value. A feature that every example has there is worth 1.5.
SHARED_FEATURE = 1.5
FEATURE_OF_MODEL = 0.5
BORDERED_BY_TAG = 0.6
IN_MAIN_HEADING = 0.6
IN_ATTRIBUTE = -1.5
TOUCHES_A_WORD = -1
SPANS_LINES = -0.5
IN_BOILERPLATE = -1.5
# No context was found for it in an earlier attempt.
AVOIDED_PLACE = -10
# Users mostly give the first records, so of two equal places the earlier wins.
AT_END_OF_PAGES = -0.01

# Aligning: what is taken off for the distance between two values of a record.
PER_LEVEL_APART = 0.4
MOST_LEVELS_APART = 8
# With no element to go by, a line is the best sign of a record.
LEVELS_FOR_ANOTHER_LINE = 5
PER_LOG_LINES_APART = 0.4
PER_LOG_NEAR_TOKENS_APART = 0.4
MOST_LOG_NEAR_TOKENS = 3
PER_LOG_TOKENS_APART = 0.05
NOT_IN_GIVEN_ORDER = 0.5
NOT_IN_MODEL_ORDER = 1.5
# A page's only record may be spread all over it.
DISTANCE_SHARE_FOR_LONE_RECORD = 0.25
# Alignments this close to the best are compared by their lists' lengths. Twice the length is worth as much.
CLOSE_FIT = 0.4

# Contexts. From here on, the unit is one unlabelled value found, and a cost stands for the chance that a pattern
# is an accident of the example pages. First, the patterns for a tag or a comment.
TAG = 0.1
EMPHASIS_TAG = 0.13
ANY_BLOCK_TAG = 0.16
ANY_INLINE_TAG = 0.3
ANY_COMMENT = 0.2
LITERAL_COMMENT = 0.15
# These add to the tag's cost. A number in a name is often a record's own, or a build's.
NAMING_ATTRIBUTE = 0.02
PER_DIGIT_IN_NAME = 0.1
MOST_DIGITS_IN_NAME = 4
LAYOUT_ATTRIBUTE = 0.1
ANY_ADDRESS = 0.08
ADDRESS_FOLDER = 0.15

# The patterns for white space, where it is layout and where it is only the source's.
SPACES = 0.1
LAYOUT_GAP = 0.04
LAYOUT_BREAK = 0.05
LAYOUT_TAB_COUNT = 0.04
LAYOUT_LINE_COUNT = 0.2
SOURCE_GAP = 0.09
SOURCE_BREAK = 0.4

# The patterns for text.
ANY_TEXT_RUN = 0.14
ANY_TEXT = 0.13
ANY_NUMBER = 0.12
ANY_NUMBER_IN_VALUE = 0.22
ANY_WORD = 0.2
WORD_OF_SAME_CASE = 0.3
WHOLE_PUNCTUATION = 0.06
PART_OF_PUNCTUATION = 0.08
PUNCTUATION_IN_VALUE = 0.16
LABEL = 0.07
OTHER_WORDS = 0.22
PER_TOKEN_OF_PART = 0.02
DATA_WORDS = 0.6
# The share of all values that a wildcard for text, or a word of the data, must gain to be worth its risk.
FIRST_WILDCARD_SHARE = 0.05
WILDCARD_SHARE = 0.5

# Whole contexts.
RIGHT_SIDE_FACTOR = 1.1
UNNAMED_CONTEXT = 0.3
# The more often a context holds, the sooner it holds in a wrong place on another page.
PER_LOG_FIRINGS_IN_LIST = 0.02
PER_LOG_FIRINGS_ON_PAGE = 0.06
FITS_ANOTHER_FIELD = 0.5

# How promising a side of a context is while it grows.
PROMISE_PER_REACHABLE_VALUE = 0.8
PROMISE_PER_MERIT = 0.2
PROMISE_OF_CONSISTENCY = 0.5
PROMISE_PER_LOG_FIRINGS = -0.05
# A side that cannot come this close to the best consistent one is dropped.
PRUNING_MARGIN = 0.1

# Transitions. A context that costs more than the first is vague enough for a landmark to be worth looking for.
DOUBTFUL_CONTEXT = 0.4
LANDMARK = 0.1
PER_PATTERN_AFTER_LANDMARK = 0.15
COUNTING = 0.3
PER_COUNTED_STEP = 0.02
# A move is perfect if it finds every likely value and costs less than this.
PERFECT_MOVE_COST = 0.5
# A move from anywhere still works when the field before it is missing.
FROM_ANYWHERE_BONUS = 0.25

# Records. The merit that a further context needs, for the first record of a list and for any other.
FIRST_RECORD_EXCEPTION = 0.2
LATER_RECORD_EXCEPTION = 1
# A border of the list that fails on another page loses its records, so only a cheap one is worth having.
COSTLIEST_LIST_BORDER = 0.45
# A record that is split in two finds as many values, in more rows.
PER_ROW = 0.1
