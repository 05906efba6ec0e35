"""Reading JSON so that every value can be written to any feed."""

from __future__ import annotations

import json
import math
import re
from typing import Any

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


# Not strict, as pages put raw line breaks in strings.
_DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)


def parse_json(text: str, *, is_whole: bool = True) -> Any:
    """Unless `is_whole`, anything may follow the value. Raises ValueError."""
    try:
        value = _DECODER.decode(text) if is_whole else _DECODER.raw_decode(text.lstrip())[0]
        if _SURROGATE_ESCAPE.search(text):
            # Half of a pair, as in a text cut through an emoji, is no character.
            halves = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
            value = json.loads(halves.decode("utf-16", "replace"))
    except RecursionError:
        raise ValueError("it nests too deep") from None
    return value
