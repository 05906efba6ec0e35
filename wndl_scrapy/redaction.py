"""Keeping secret inputs out of what a run writes."""

from __future__ import annotations

import dataclasses
import html
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

MASK = "[secret]"
_ESCAPED_BYTE = "%(?:25)*[0-9a-f]{2}"

_T = TypeVar("_T")


class Redactor:
    """Finds a secret as it is, and as an address, a quoted string, markup or JSON escapes it."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings: set[str] = set()
        for secret in filter(None, secrets):
            spellings.update(_spellings(secret))
        # The longest comes first, so that a secret that begins with another is masked whole.
        patterns = [_pattern(spelling) for spelling in sorted(spellings, key=len, reverse=True)]
        self._pattern = re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    def text(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def data(self, value: _T) -> _T:
        """A copy of lists, dicts and dataclasses, with every text in them redacted."""
        copied: Any = value
        if self._pattern is None:
            return value
        if isinstance(value, str):
            copied = self.text(value)
        elif isinstance(value, list):
            copied = [self.data(member) for member in value]
        elif type(value) is dict:
            copied = {key: self.data(member) for key, member in copied.items()}
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            copied = dataclasses.replace(value, **self.data(vars(value)))
        return copied  # type: ignore[no-any-return]

    def guard_logs(self) -> Callable[[], None]:
        """Redacts every log record, whoever handles it, until the function returned is called."""
        if self._pattern is None:
            return lambda: None
        return _LOG_GUARD.add(self)


class _LogGuard:
    """The process's one log record factory. Runs end in any order, so none may restore an earlier one."""

    def __init__(self) -> None:
        self._active: dict[object, Redactor] = {}
        self._make_plain_record: Callable[..., logging.LogRecord] | None = None

    def add(self, redactor: Redactor) -> Callable[[], None]:
        if self._make_plain_record is None:
            self._make_plain_record = logging.getLogRecordFactory()
            logging.setLogRecordFactory(self._make_record)
        key = object()
        self._active[key] = redactor

        def remove() -> None:
            self._active.pop(key, None)

        return remove

    def _make_record(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        assert self._make_plain_record is not None
        record = self._make_plain_record(*args, **kwargs)
        for redactor in list(self._active.values()):
            _redact_record(record, redactor)
        return record


_LOG_GUARD = _LogGuard()


def _redact_record(record: logging.LogRecord, redactor: Redactor) -> None:
    try:
        message = record.getMessage()
    except (TypeError, ValueError, KeyError):
        message = f"{record.msg} {record.args}"
    record.msg, record.args = redactor.text(message), None
    if record.exc_info:
        record.exc_text = logging.Formatter().formatException(record.exc_info)
        record.exc_info = None
    if record.exc_text:
        record.exc_text = redactor.text(record.exc_text)


def _spellings(secret: str) -> Iterator[str]:
    """The secret as markup and JSON write it."""
    escaped = html.escape(secret)
    yield secret
    yield json.dumps(secret)[1:-1]
    yield html.escape(secret, quote=False)
    yield escaped.encode("ascii", "xmlcharrefreplace").decode()
    for apostrophe in "&#x27;", "&#39;", "&#039;", "&apos;", "'":
        yield escaped.replace("&#x27;", apostrophe)


def _pattern(spelling: str) -> str:
    """Matches the text with any of its characters escaped by a percent sign or a backslash."""
    return "".join(map(_character_pattern, spelling))


def _character_pattern(character: str) -> str:
    if not character.isascii():
        # In Big5 and its kin, a character's second byte can be a letter, which is not escaped.
        return rf"(?:{character}|(?:{_ESCAPED_BYTE}){{1,4}}?[ -~]??|(?:\\[xu][0-9a-f]{{2,4}})+)"
    if character.isalnum():
        return character
    others = {" ": r"|\+|%2b", "\n": r"|\\n|%0d%0a", "\t": r"|\\t"}.get(character, "")
    return rf"(?:\\?{re.escape(character)}|%(?:25)*{ord(character):02x}{others})"
