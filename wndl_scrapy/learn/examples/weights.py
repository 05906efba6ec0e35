"""The costs and scores by which a rule is chosen from examples.

Costs add to those in `learn/selectors/weights.py` and have the same unit: a selector of one well-named class
costs about 1, and the cheapest rule wins. The values were tuned together for the "Pages of one record" and
"Lists" scores in docs/learning.md, so measure both after a change.
"""

# Which node a value is read from.
PER_LEVEL_AROUND_WHOLE_VALUE = 0.5
PER_LEVEL_AROUND_PART = 0.2
# Any other figure in the element would be joined to the price and its cents.
PER_LEVEL_AROUND_TWO_PARTS = 1.5
# A heading is there on every page, and is a link only on some.
LINK_IN_HEADING = 0.6
# What holds one link here often holds several elsewhere, and the value is the link's.
AROUND_LINK = 0.6
# A path of bare tags. On a whole page it is right only by luck.
UNNAMED_ON_PAGE = 2.0
UNNAMED_IN_RECORD = 0.8

# The ways to read a value that are more than a path.
PROPERTY = 0.7
PROPERTY_OF_ANOTHER_NAME = 0.4
# On one page, the author may be the publisher too.
UNCONFIRMED_PROPERTY = 1.0
# It drops the zero of 7.50, which the user would write.
PROPERTY_IS_A_NUMBER = 1.0
# These tags are for a preview, and are often cut short or have the site's name added.
OPEN_GRAPH_PROPERTY = 1.0
TYPE_MAY_VARY = 0.6
PER_EARLIER_PROPERTY = 0.02
COLUMN_BY_HEADING = 0.7
COLUMN_BY_NUMBER = 0.8
CURRENCY_APART = 0.1
NOT_A_FORMER_PRICE = 0.2
# Where there is no former price, the element around it gives the current one.
AROUND_A_FORMER_PRICE = 6.0

# A selector that has several matches, of which the first is taken.
EQUAL_MATCHES = 0.2
DIFFERENT_MATCHES = 0.9
PER_LOG_PLACES = 0.8
PER_LOG_MATCHES = 0.1
AMBIGUITY_SHARE_IN_RECORD = 0.6

# What a selector finds in the unlabelled records. Each fault is a share of being wholly wrong in one record.
WRONG_IN_ALL_PEERS = 8.0
PEER_TAKES_NEIGHBOURS_VALUE = 2.0
# A former price where the examples have current ones, or the other way round.
PEER_HAS_OTHER_PRICE = 2.0
PEER_HAS_MORE_MATCHES = 0.1
PEER_HAS_MORE_TEXTS = 0.05
PEER_LACKS_REQUIRED_VALUE = 0.7
PEER_LACKS_OPTIONAL_VALUE = 0.1

# One selector for each of several templates.
PER_FURTHER_ALTERNATIVE = 4.0
ALTERNATIVE_MATCHES_ELSEWHERE = 1.5

# A Regex, and the text around its value.
REGEX = 0.9
PER_LOG_SURROUNDING_CHARACTERS = 0.25
SURROUNDING_CHARACTERS_PER_UNIT = 300
MOST_FOR_SURROUNDING_CHARACTERS = 3.0

# A Regex's border, by what it consists of.
SPACE_BORDER = 1.5
PUNCTUATION_BORDER = 0.6
DIGITS_IN_BORDER = 0.3
# Taken off, since ` - ` is a separator where `-` may be a hyphen.
PER_SPACE_DISCOUNT = 0.05
PER_PUNCTUATION_TOKEN = 0.02
DATA_BORDER = 2.2
PER_DATA_TOKEN = 0.1
LABEL_BORDER = 0.1
CONFIRMED_WORDS_BORDER = 0.3
UNCONFIRMED_WORDS_BORDER = 0.8
PER_WORD_TOKEN = 0.05

# A Regex's border, by how it is used.
NO_LEFT_BORDER = 0.7
NO_RIGHT_BORDER = 0.1
ANY_SPACING = 0.1
ANCHORED_BORDER = 0.05
OPTIONAL_LEFT_BORDER = 0.6
OPTIONAL_RIGHT_BORDER = 0.5
# What follows a mark such as ` (` is often an afterthought that other values lack.
OPTIONAL_RIGHT_MARK = -0.05
LAST_MARK = 0.4
COUNTED_MARKS = 0.3
PER_COUNTED_MARK = 0.1
# Other values have more words or fewer, so counting them is the last resort.
COUNTED_WORDS = 5.0
COUNTED_CODES = 1.2
PER_COUNTED_WORD = 0.3
BORDER_FOR_EACH_EXAMPLE = 4.0

# A Regex's body.
ANY_BODY = 0.3
# A code has no spaces. A name may have, though those of the examples have none.
ONE_WORD_BODIES = {r"\S+": 1.3, r"\w+": 1.5}
NO_DIGITS_BODY = 1.3
SIGNED_NUMBER_BODY = 0.2
NUMBER_BODY = 0.25
SHAPE_BODY = 0.6
LITERAL_BODY = 0.8
UP_TO_MARK_BODY = 0.9
COUNTED_DIGITS_BODY = 1.0

# Which elements are the example records.
KEY_COST_DIVISOR = 3
# Occurrences that cost this much more than a value's plainest one are ignored.
PLAIN_OCCURRENCE_MARGIN = 2
DIFFERENT_TAGS = 0.7
DIFFERENT_TAGS_EXPONENT = 0.7
# Users tend to list records in the page's order.
OUT_OF_ORDER = 0.5
PER_LEVEL_OF_RECORD = 0.2
LEVEL_LACKING_VALUES = 0.3

# How similar an unlabelled element is to the example records, where 1 is like them and 0 is in doubt.
# This is what it loses by lacking all the traits of one kind that the examples share.
TRAIT_KINDS = {
    "own": 0.9,
    "parts": 0.9,
    "links": 0.7,
    "above": 0.6,
    "rank": 0.6,
    "beside": 0.4,
    "list": 0.35,
    "looks": 0.4,
}
# The share of that which it loses by lacking any of them.
FIRST_TRAIT_SHARE = 0.5
# What one or two examples have in common may well be chance.
CONFIDENCE_PER_EXAMPLE = 0.25
# For lying under other tags than the examples do. It is less if they differ in that among themselves.
ELSEWHERE = 1.4
# A card of the list that lies elsewhere is not charged so, if it lacks less than this share of the parts.
LACKING_PARTS_OF_A_VARIANT = 1 / 3
# For lacking what an element that the user passed over lacks too.
LIKE_PASSED_OVER = 1.0
# Links to the same kind of page are a sign in themselves.
SAME_LINKS_BONUS = 0.3
LIKELY_RECORD = 0.5

# What an element is worth as a record, from 1 to -1. One fitting value may be chance, but several are not.
PER_FITTING_VALUE = 0.35
ODD_VALUES = 0.5
MISSING_VALUES = 1.2
# A card with the classes of the examples is a record though it lacks values, as a sold-out one lacks its price.
LEAST_WORTH_OF_A_CARD = 0.2
WORTH_SCALE = 2
# An element that gives no values is no record here, but one like it may give some on another page.
BLANK_WORTH = -0.1

# The `<Records>` selector.
PER_LOG_WRONG_RECORDS = 4.0
RECORD_TAG_DISCOUNT = 0.7
MIXED_TAGS = 3
POSITIONAL_RECORDS = 1
# Other pages hold other things, so a path of bare tags is safer with a little more context than works here.
UNNAMED_RECORDS = 2.4
PER_LEVEL_DISCOUNT = 0.5
LEAST_FOR_UNNAMED_RECORDS = 1.2

# Conditions that keep other elements out of `<Records>`. One that holds a step adds a share of the step's cost.
CONDITION_STEP_SHARE = 0.5
NOT_HEADING_ROW = 0.7
HAS_PART = 0.6
HAS_CHILD_COUNT = 1.4
HAS_NEXT_SIBLING = 1.0
NOT_NAMED = 1.0
HAS_NO_HEADING_OR_NESTED_RECORD = 1.0
HAS_NO_TAG = 2.2
POSITION_CONDITIONS = {
    ":not(:first-child)": 1.5,
    ":not(:last-child)": 1.8,
    ":first-child": 1.5,
    ":nth-of-type(odd)": 3.0,
    ":nth-of-type(even)": 3.0,
}

# Whole rules. A field that costs more than the first is weak, and more than the second, implausible.
WEAK_FIELD = 4.0
IMPLAUSIBLE_FIELD = 8.0
# Guesses at the record elements that cost this much more than the best are tried only if nothing else works.
DOUBTFUL_GUESS = 2.5
# A guess cannot win if it needs a field that costs this much more than any of the best draft's.
FIELD_COST_MARGIN = 5.0
PER_LOG_RECORDS_DISCOUNT = 3.0
# A page is plainly a list if it has more than this many records for each example.
RECORDS_PER_EXAMPLE_IN_LIST = 1.5
