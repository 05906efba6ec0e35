"""What a feed's address says: whether it is a database's, its password, and whether a run overwrites it."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from wndl_scrapy.redaction import Redactor

POSTGRESQL_SCHEMES = ("postgresql", "postgres")
# A password may hold an @ that nobody escaped, so it runs to the last one before the parameters.
_PASSWORD = re.compile(r"[?&]password=([^&]+)|(?<=://)[^:/]*:((?:(?![?&]\w+=).)+|[^/@]+)@")
_TIME_PARAMETER = re.compile(r"%\((?:batch_)?time\)")


def scheme_of(address: str) -> str:
    """Empty for a path."""
    return address.partition("://")[0] if "://" in address else ""


def password_in(address: str) -> str | None:
    found = _PASSWORD.search(address) if scheme_of(address) not in ("", "file") else None
    return found[1] or found[2] if found else None


def password_spellings(address: str) -> list[str]:
    """The password with what stands beside it in an address, so that a password such as `books` masks no more."""
    password = password_in(address)
    return [f":{password}@", f"password={password}"] if password else []


def shown(address: str) -> str:
    """The address without its password."""
    if password := password_in(address):
        return address.replace(f":{password}@", "@").replace(f"password={password}", "password=")
    return address


def hide_password(message: str, address: str) -> str:
    """For a library's message, which may quote the password alone."""
    password = password_in(address) or ""
    return Redactor(f'"{spelling}"' for spelling in (password, unquote(password)) if spelling).text(
        message.replace(address, shown(address))
    )


def is_overwritten(address: str, options: Mapping[str, Any]) -> bool:
    """Whether running the same command again would replace what this run writes."""
    if address.startswith("stdout:"):
        return _is_stdout_overwritten()
    if _TIME_PARAMETER.search(address):
        return False
    appends_by_default = scheme_of(address) in ("", "file", *POSTGRESQL_SCHEMES)
    return bool(options.get("overwrite", not appends_by_default))


def _is_stdout_overwritten() -> bool:
    """As after a shell's `> FILE`, and not after `>> FILE` or into a pipe."""
    descriptor = sys.stdout.fileno()
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        return False
    if sys.platform == "win32":
        return True
    import fcntl

    return not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND
