"""The names that a page's structured data has for the values that the page shows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from wndl_scrapy.heuristics.column_words import OWN_VALUE_KEYS
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.json_text import parse_json
from wndl_scrapy.web.page import Page

_LONGEST_VALUE = 300
_FEWEST_DISTINCT = 3
_LEAST_SHARE = 0.6
_RECORD_KEYS = frozenset({"", "item", "node", "data", "product", "attributes"})


class EmbeddedNames:
    """Reads JSON-LD, and the state that a page carries for its scripts."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        for page in pages:
            for script in page.document.select("script[type*=json]"):
                with suppress(ValueError, RecursionError):
                    for name, value in _named_texts(parse_json(script.text)):
                        self._names[squash(value)].add(name)

    def name_of(self, values: Sequence[str]) -> str:
        """The member that holds most of the values. It is empty if there is none."""
        distinct = set(map(squash, values))
        if len(distinct) < _FEWEST_DISTINCT:
            return ""
        counts = Counter(name for value in distinct for name in self._names.get(value, ()))
        names = [name for name, count in counts.items() if count >= _LEAST_SHARE * len(distinct)]
        return min(names, key=lambda name: (-counts[name], len(name), name), default="")


def _named_texts(data: object) -> Iterator[tuple[str, str]]:
    """Each short text with its member's name. A list's objects are records, so its name is not theirs."""
    pending: list[tuple[str, object]] = [("", data)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += ((_member_name(key, name), member) for key, member in value.items())
        elif isinstance(value, list):
            pending += (("" if isinstance(member, dict) else name, member) for member in value)
        elif isinstance(value, str) and name and len(value) <= _LONGEST_VALUE:
            yield slug(name), value


def _member_name(key: str, owner: str) -> str:
    is_owners_value = key in OWN_VALUE_KEYS and owner not in _RECORD_KEYS and owner.isalpha()
    return owner if is_owners_value else key
