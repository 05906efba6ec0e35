"""The sizes past which input is refused. docs/settings.md states them."""

MEGABYTE = 1024 * 1024

SCRIPT_BYTES = 2 * MEGABYTE
SCRIPT_DEPTH = 40
SCRIPT_PROBLEMS = 200
INPUTS_BYTES = 256 * MEGABYTE
PLAN_STEPS = 5000
PLAN_DEPTH = 100
PAGE_BYTES = 64 * MEGABYTE
# Browsers stop nesting at this depth and move deeper text to another element.
PAGE_DEPTH = 512
PAGE_RECORDS = 1_000_000
FUZZY_PAIRS = 1_000_000_000
RETRY_AFTER_SECONDS = 300
# Processor time for one page's rules.
RULES_SECONDS = 5
RULES_SECONDS_PER_MEGABYTE = 20
# S3 takes at most 5 GB in one piece.
FILE_BYTES = 4096 * MEGABYTE
# A workbook's XML takes several times the room of its cells as a page.
WORKBOOK_BYTES = 4 * PAGE_BYTES
# The values that the references in a page's JSON-LD or state may unfold to.
PAGE_VALUES = 5_000_000
# The objects in one row's Nest, at any depth.
NEST_OBJECTS = 1_000_000
# Indexes within indexes. The protocol allows one.
SITEMAP_DEPTH = 20
