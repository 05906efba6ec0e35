"""The name under which a file is stored: the site's own, made safe on any system."""

from __future__ import annotations

import mimetypes
import re
import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from wndl_scrapy.web.headers import attachment_name

# File systems allow 255 bytes.
_LONGEST_NAME_BYTES = 200
_LONGEST_SUFFIX = 16
_FORBIDDEN = frozenset('<>:"|?*')
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d) *(?:\..*)?", re.IGNORECASE)


def file_name(asked_url: str, url: str, headers: Mapping[str, str]) -> str:
    """The name that the response gives; else that in its address, or in the link if only that has a suffix."""
    if given := _safe(attachment_name(headers.get("content-disposition", "")) or ""):
        return given
    final, asked = (_safe(unquote(urlsplit(address).path.rstrip("/"))) for address in (url, asked_url))
    if "." in final or "." in asked:
        return final if "." in final else asked
    media_type = headers.get("content-type", "").partition(";")[0].strip()
    suffix = "" if media_type == "application/octet-stream" else mimetypes.guess_extension(media_type)
    return final or f"file{suffix or ''}"


def _safe(path: str) -> str:
    """One plain name with no folder in it, or an empty text."""
    name = path.replace("\\", "/").rpartition("/")[2]
    # Control characters include those that turn text round, to disguise a suffix.
    name = "".join("_" if c in _FORBIDDEN or unicodedata.category(c).startswith("C") else c for c in name)
    name = _shortened(name.strip(". ")).rstrip(". ")
    return f"_{name}" if _WINDOWS_DEVICE.fullmatch(name) else name


def _shortened(name: str) -> str:
    if len(name.encode()) <= _LONGEST_NAME_BYTES:
        return name
    suffix = PurePosixPath(name).suffix[:_LONGEST_SUFFIX]
    return name.encode()[: _LONGEST_NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix
