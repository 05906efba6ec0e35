"""The parameters that only tell a site where a visitor came from."""

from __future__ import annotations

import re

# Only names that mean nothing else. `ref` and `source` often choose the page.
_NAME = (
    r"utm_\w+|(?:fb|g|d|y|tw|tt)clid|msclkid|[gw]braid|gclsrc|srsltid|igshid|mc_[ce]id|_ga|_gl|_hs(?:enc|mi)"
    r"|mkt_tok|li_fat_id|_openstat|(?:pk|mtm)_(?:campaign|source|medium|kwd|keyword|content)"
)
_PARAMETER = re.compile(rf"(?<=[?&])(?:{_NAME})=[^&#]*&?")
_LEFT_OVER = re.compile(r"[?&]+(?=#|$)")


def may_have_tracking(text: str) -> bool:
    """A quick test for many addresses at once."""
    return "=" in text and _PARAMETER.search(text) is not None


def without_tracking(url: str) -> str:
    """The address as it is compared with others."""
    if "=" not in url:
        return url
    rest, count = _PARAMETER.subn("", url)
    return _LEFT_OVER.sub("", rest) if count else url
