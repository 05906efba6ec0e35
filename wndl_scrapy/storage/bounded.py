"""Reading a file that a user names, without ever holding more of it than a limit allows."""

from __future__ import annotations

from pathlib import Path

from wndl_scrapy import limits
from wndl_scrapy.errors import InputError


def read_bounded(path: Path, limit: int, what: str, remedy: str) -> bytes:
    """The whole file. Raises InputError if it cannot be read, or has more than `limit` bytes.

    `what` names it for a message, as in "the agents file", and `remedy` says what to do if it is too large.
    """
    data = read_start(path, limit + 1, what)
    if len(data) > limit:
        raise InputError(f"{path}: {what} is larger than {limit / limits.MEGABYTE:g} MB; {remedy}")
    return data


def read_start(path: Path, size: int, what: str) -> bytes:
    """At most `size` bytes. The file may be a pipe, so its size is not asked for. Raises InputError."""
    try:
        with path.open("rb") as stream:
            return stream.read(size)
    except OSError as error:
        raise InputError(f"{path}: cannot read {what}: {error.strerror}; check the path") from None
