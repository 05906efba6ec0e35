"""The words in the names of classes, parameters and inputs."""

from __future__ import annotations

import re

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def slug(text: str) -> str:
    """Lower-case words, joined by underscores."""
    return "_".join(re.findall(r"[^\W_]+", _CAMEL.sub(" ", text).lower()))


def any_of(words: str) -> re.Pattern[str]:
    """A pattern that finds any of the words, whole, in a `slug`."""
    return re.compile(rf"(?:^|_)(?:{'|'.join(words.split())})(?:_|$)")
