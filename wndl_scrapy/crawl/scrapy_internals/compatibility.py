"""Checking the installed Scrapy against what this package knows of it."""

from __future__ import annotations

import scrapy

from wndl_scrapy.errors import WndlError

# Add a minor version only once the whole test suite has passed on it with the speed-ups on.
TESTED_VERSIONS = ((2, 19),)


def is_tested_version() -> bool:
    return scrapy.version_info[:2] in TESTED_VERSIONS


def require(owner: object, *names: str, purpose: str, library: str = "Scrapy") -> None:
    """Raises WndlError unless the module or class has these attributes. `purpose` says what needs them."""
    for name in names:
        if not (hasattr(owner, name) or _is_set_by_init(owner, name)):
            raise WndlError(
                f"this version of {library} has no {getattr(owner, '__name__', owner)}.{name}, which is "
                f"needed {purpose}; upgrade wndl-scrapy, or install an earlier {library}"
            )


def _is_set_by_init(owner: object, name: str) -> bool:
    """The check comes before any instance exists, so that a run stops before it has touched a feed."""
    code = getattr(vars(owner).get("__init__"), "__code__", None)
    return code is not None and name in code.co_names
