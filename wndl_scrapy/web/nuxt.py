"""The state of a Nuxt 3 page: a flat list of values, in which each object and list holds the others' positions."""

from __future__ import annotations

from typing import Any

from wndl_scrapy import limits
from wndl_scrapy.web.javascript import Code

NUXT_DATA = "script#__NUXT_DATA__, script[data-nuxt-data]"

# A list that begins with a text is a value of that type.
_WRAPPERS = frozenset({"Reactive", "ShallowReactive", "Ref", "ShallowRef", "EmptyRef", "EmptyShallowRef"})
_NEGATIVE_ZERO = -6


def unflattened(values: Any) -> Any:
    """Raises ValueError."""
    try:
        return _Unflattener(values).value(0, ())
    except (LookupError, TypeError, RecursionError):
        raise ValueError("it is not Nuxt's list of values") from None


class _Unflattener:
    def __init__(self, values: list[Any]) -> None:
        self._values = values
        self._budget = limits.PAGE_VALUES

    def value(self, position: int, around: tuple[int, ...]) -> Any:
        self._budget -= 1
        if self._budget < 0:
            raise ValueError(f"its references unfold to over {limits.PAGE_VALUES:,} values")
        if position < 0:
            # The others stand for undefined, NaN and the like.
            return 0 if position == _NEGATIVE_ZERO else None
        if position in around:
            return Code("a value that holds itself")
        value, around = self._values[position], (*around, position)
        if isinstance(value, dict):
            return {key: self.value(member, around) for key, member in value.items()}
        if not isinstance(value, list):
            return value
        if value and isinstance(value[0], str):
            return self._typed(value[0], value[1:], around)
        return [self.value(member, around) for member in value]

    def _typed(self, kind: str, parts: list[Any], around: tuple[int, ...]) -> Any:
        if kind in _WRAPPERS:
            return None if kind.startswith("Empty") else self.value(parts[0], around)
        match kind:
            case "Date" | "URL":
                return parts[0]
            case "BigInt":
                return int(parts[0])
            case "Set":
                return [self.value(member, around) for member in parts]
            case "Map" | "null":
                return self._mapping(parts, around)
        return Code(kind)

    def _mapping(self, parts: list[Any], around: tuple[int, ...]) -> dict[str, Any]:
        keys = (key if isinstance(key, str) else str(self.value(key, around)) for key in parts[::2])
        return {key: self.value(member, around) for key, member in zip(keys, parts[1::2], strict=True)}
