"""Starting Chromium in its sandbox, for rendering and for the recorder. Both run strangers' scripts."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from typing import Any

from playwright.async_api import Browser, BrowserType, Error

logger = logging.getLogger("wndl.browser")

NO_SANDBOX = "Chromium runs without its sandbox"
_OPTION = "chromium_sandbox"


async def launch_chromium(chromium: BrowserType, options: Mapping[str, Any]) -> Browser:
    """Goes without the sandbox only where it cannot start, and says so. An option that names it is final."""
    if _OPTION in options:
        return await chromium.launch(**options)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        cause = "which refuses root; run as another user"
    else:
        try:
            return await chromium.launch(**options, chromium_sandbox=True)
        except Error as error:
            if not _is_about_sandbox(error):
                raise
        cause = "which this system does not allow; allow user namespaces"
    browser = await chromium.launch(**options, chromium_sandbox=False)
    logger.warning("%s, %s", NO_SANDBOX, cause)
    return browser


def _is_about_sandbox(error: Error) -> bool:
    """The message also quotes the command line, whose switches are no evidence."""
    lines = (line for line in error.message.lower().splitlines() if "<launching>" not in line)
    return any("sandbox" in line or "namespace" in line for line in lines)
