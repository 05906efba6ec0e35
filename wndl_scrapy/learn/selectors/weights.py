"""What each part of a selector costs.

A cost stands for the chance that a selector fails on a page not yet seen. The parts' costs are added, and the
cheapest selector that fits the examples wins. The unit is one class that a person named, such as `.price`.

The values were tuned together for the "Pages of one record" and "Lists" scores in docs/learning.md. Discovery
and repair choose among the same selectors, so measure their scores too after a change.
"""

# Where a value occurs: how much less likely it is that the user meant this place.
PART_OF_TEXT = 1.5
CUTS_A_WORD = 3.0
IN_ATTRIBUTE = 1.5
# It describes a picture, and is the title word for word only in some records.
IN_ALT_TEXT = 1.5
# In a title bar, a menu or a comment, which only mention the page's subject.
IN_BOILERPLATE = 2.0
IN_UNSELECTED_OPTION = 8.0

# One element, by its tag. A landmark says what its content is, and a page has few of them.
LANDMARK_TAGS = {
    "h1": 0.5,
    "title": 1.0,
    "main": 1.0,
    "article": 1.1,
    "time": 1.1,
    "address": 1.1,
    "caption": 1.3,
}
SUBHEADING_TAG = 0.2
OTHER_TAG = 0.3

# One element, by its classes.
CLASS = 1.0
# The start of a class that ends in a hash.
CLASS_PREFIX = 1.3
# A variant of a part, as `card--wide` is. Other records have other variants.
MODIFIER_CLASS = 1.3
NUMBERED_CLASS = 1.4
LAYOUT_CLASS = 1.9
UNSTABLE_CLASS = 2.8
SECOND_CLASS = 0.5
EXACT_CLASS_ATTRIBUTE = 0.7

# One element, by another attribute. An id that ends in a number is often one of a series.
ID = 0.9
NUMBERED_ID = 1.6
UNSTABLE_ID = 3.5
ID_PREFIX = 1.7
SELECTED_ATTRIBUTE = 0.5
ITEMPROP = 0.8
MEANINGFUL_ATTRIBUTE = 1.2
TEST_ID = 0.85
UNSTABLE_ATTRIBUTE = 3.5
PRESENTATIONAL_ATTRIBUTE = 1.7
STYLE_ATTRIBUTE = 2.2
ADDRESS_PART = 1.7
# The deeper a folder, the likelier it is to name this page's subject and not the kind of link.
PER_FOLDER_DEPTH = 0.1
# Taken off for a name that shares a word with the field's name.
HINT_DISCOUNT = 0.4
TAGLESS_DISCOUNT = 0.02

# One element or text, by its position. A table's columns are the one place where a position has a meaning.
COLUMN_POSITION = 0.9
FIRST_POSITION = 1.3
LATER_POSITION = 1.8
PER_POSITION = 0.15
LAST_POSITION = 2.2
FIRST_TEXT = 0.6
LAST_TEXT = 2.0

# From an ancestor down. The farther up it is, the more can come between.
PER_ANCESTOR_HEIGHT = 0.06
BELOW_PARENT = 0.15
BELOW_ANCESTOR = 0.1
CHILD_TAG = 0.2
AFTER_SIBLING = 1.2

# From a record to a value outside it.
TO_ANCESTOR = 2.0
TO_SIBLING = 1.0
PER_LEVEL_CLIMBED = 0.5
# Counting back is less safe, since what is optional mostly follows what it belongs to.
BACKWARDS = 0.5
TO_NEAREST = 4.0

# Along the siblings.
ADJACENT_TEXT = 0.3
PER_TEXT_PASSED = 0.6
PER_MATCH_PASSED = 0.7
PER_ELEMENT_PASSED = 0.5
# Nothing stops the step at the next record.
UNGUARDED = 1.5
# Within a line, an icon or a remark may come between on another page.
INLINE_SIBLING = 0.7
NAMED_GUARD = 0.3
GUARD_SHARE = 0.1
UNNAMED_GUARD = 0.6

# A text as a label. It is confirmed when examples with different values share it.
LABEL_LIKE_FIELD_NAME = 0.3
MARKED_LABEL = 0.6
EMPHASISED_LABEL = 1.3
PLAIN_LABEL = 1.8
# The text of a link or an item is more often a neighbouring value than a label.
LINK_OR_ITEM_LABEL = 3.5
UNCONFIRMED_HEADING = 1.0
UNCONFIRMED_LABEL = 2.5
DIGITS_IN_CONFIRMED_LABEL = 0.3
DIGITS_IN_UNCONFIRMED_LABEL = 1.5
UNMARKED_DIGITS_FACTOR = 2

# Where the label stands.
PER_TEXT_TO_LABEL = 1.0
LABEL_AFTER_VALUE = 2.0
# Just less than naming the tags, on a page that shows them to vary.
ANY_MARKUP = 0.28
COLUMN_HEADING = 0.8
LABEL_AMONG_OTHER_TEXT = 0.6
PER_LEVEL_ABOVE_LABEL = 0.2
FOLLOWING_ON_PAGE = 1.2
# In a record that lacks the value, `following::` would take the next record's.
FOLLOWING_IN_RECORD = 3.0

# How the label is matched, if not by its whole text.
OWN_LABEL_AT_START = 0.1
PART_OF_LABEL = 0.3
# Headings are often decorated, and are few enough that a part of one is as telling as the whole.
PART_OF_HEADING = -0.1
STEM_OF_LABEL = 0.5
