"""How a page marks a figure that no longer holds, such as the price before a sale."""

from __future__ import annotations

from wndl_scrapy.heuristics.names import any_of, slug

STRUCK_OUT_CSS = "del, s, strike, [style*=line-through]"

_FORMER = any_of(r"was old strike\w* struck rrp msrp prev previous original compare before former")


def says_former(text: str) -> bool:
    """Whether a text, a label or a name has a word such as "was", "old" or "RRP"."""
    return _FORMER.search(slug(text)) is not None
