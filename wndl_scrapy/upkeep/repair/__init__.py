"""Relearning the broken parts of a rule from what it found on a good day.

The snapshot's records are found again on today's pages by their values (`witnesses`). In each, a field's old
value shows where the field stands now (`clues`). A selector is learned from a few (`relearning`, `records`,
`navigation`), and accepted only if the rest bear it out and nothing speaks against it (`trial`).
"""

from wndl_scrapy.upkeep.repair.model import (
    RECORDS,
    After,
    Before,
    Refusal,
    RepairedPart,
    RepairTask,
    WrittenSelector,
)
from wndl_scrapy.upkeep.repair.rules import mend_rule

__all__ = [
    "RECORDS",
    "After",
    "Before",
    "Refusal",
    "RepairTask",
    "RepairedPart",
    "WrittenSelector",
    "mend_rule",
]
