"""Naming a column by what its values say: their unit, their first words, or their form."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.value_types import ValueType, common_format, kind_of

_MOST_VALUES = 0.7
# Few companies write their legal form, and few addresses their street, so a smaller share is telling.
_SOME_VALUES = 0.25
_LONGEST_SHORT_VALUE = 90
_FEWEST_DISTINCT = 3

_NUMBER = r"\d[\d.,]*"
# Each name with what its values have in them, and the share of the values that must.
_SIGNS = (
    ("number", r"^#\d+$", _MOST_VALUES),
    ("rating", rf"^{_NUMBER} ?(?:out of|von|sur|de|su|/) ?(?:5|10)\b|^[★☆]+$", _MOST_VALUES),
    ("area", rf"^\D{{0,12}}{_NUMBER} ?(?:m²|m2\b|qm\b|sq\.? ?(?:ft|m)|ft²|㎡)", _MOST_VALUES),
    ("duration", rf"^{_NUMBER} ?(?:h|hrs?|hours?|mins?|minutes?)\b\.?(?: ?\d+ ?m\w*)?$", _MOST_VALUES),
    ("phone", r"^(?:\+\d|\(\d{2,4}\))[\d ()./-]{6,}$", _MOST_VALUES),
    (
        "company",
        r"\w,? (?:GmbH|AG|SE|Inc|LLC|Ltd|Limited|Corp|PLC|S\.?A|B\.?V|SRL|Pty|Group)\b",
        _SOME_VALUES,
    ),
    (
        "address",
        r"(?:^|, ?)\d{4,5},? [A-ZÀ-Þ][a-zß-ÿ]|, [A-Z]{2} \d{5}\b|\b[A-Z]{1,2}\d\w? \d[A-Z]{2}\b"
        r"|\d .*\b(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Blvd)\b"
        r"|(?i:stra(?:ß|ss)e|str\.|allee|weg|platz|straat) ?\d|(?i:\b(?:rue|calle|avenida|ul\.) \w)",
        _SOME_VALUES,
    ),
)
_COMPILED_SIGNS = tuple((name, re.compile(pattern), share) for name, pattern, share in _SIGNS)
# A town and its region, as in "Linz, Austria" and "Austin, TX".
_PLACE = re.compile(r"[A-ZÀ-Ž][\w.' -]+(?:,| /) [A-ZÀ-Ž][\w.' -]+")
_COUNTED_WORD = re.compile(rf"\(?{_NUMBER}[kKM]?\+? ?([^\W\d_]{{2,}})\.?(?: [^\W\d_]+){{0,3}}\)?")
_OPENING_WORDS = re.compile(r"([^\W\d_]{3,}(?: by)?):? \S")
_FIRST_WORD = re.compile(r"[^\W\d_]{2,}:?(?= )")
_UNIT = re.compile(r"(?<=\d) ?([^\W\d_]{2,}|m²|%)|([$£€¥@])")
_PATH_WORD = re.compile(r"[a-z]{3,20}", re.IGNORECASE)


def name_of_format(values: Sequence[str]) -> str:
    """`price`, `date`, `area` and so on, for values whose form leaves little doubt. Otherwise it is empty."""
    written = common_format(values)
    if written and written != "number":
        return written
    short = [value for value in values if len(value) <= _LONGEST_SHORT_VALUE]
    kinds = Counter(map(kind_of, short))
    for name, kind in (("price", ValueType.PRICE), ("date", ValueType.DATE)):
        if kinds[kind] >= _MOST_VALUES * len(values):
            return name
    for name, pattern, share in _COMPILED_SIGNS:
        if sum(pattern.search(value) is not None for value in short) >= share * len(values):
            return name
    return ""


def name_in_values(values: Sequence[str]) -> str:
    """What the values count, as in "17 comments", or the words that they begin with, as in "Directed by …"."""
    counted = (found[1].lower() for value in values if (found := _COUNTED_WORD.fullmatch(value)))
    if word := _usual(counted, len(values)):
        return slug(word)
    if len(set(values)) < _FEWEST_DISTINCT or max(map(len, values)) > 2 * _LONGEST_SHORT_VALUE:
        return ""
    if _are_places(values):
        return "location"
    return slug(_usual((found[1] for value in values if (found := _OPENING_WORDS.match(value))), len(values)))


def name_in_addresses(addresses: Sequence[str], *, is_count: bool) -> str:
    """The last folder that all of them share, such as `stargazers` in `/NAME/stargazers`.

    What a number counts is at the very end of its address. An earlier folder names the record.
    """
    paths = [urlsplit(address).path.strip("/").split("/") for address in addresses]
    if len(set(addresses)) < 2 or not paths:
        return ""
    shared = [
        part
        for part in paths[0][-1 if is_count else 0 :]
        if _PATH_WORD.fullmatch(part) and all(part in path for path in paths)
    ]
    return shared[-1].lower() if shared else ""


def first_word(text: str) -> str:
    """The word that opens a text of several. It is empty if something else does."""
    found = _FIRST_WORD.match(text)
    return found[0] if found else ""


def units_in(text: str) -> list[str]:
    """The words that follow its numbers, and its signs of a currency or an email address."""
    return ["".join(unit) for unit in _UNIT.findall(text)]


def _are_places(values: Sequence[str]) -> bool:
    """Regions repeat. The first names in "Moss, Ida" do not."""
    regions = [re.split(",| /", value)[-1] for value in values if _PLACE.fullmatch(value)]
    towns = [re.split(",| /", value)[0] for value in values if _PLACE.fullmatch(value)]
    fewest_distinct = min(len(set(regions)), len(set(towns)))
    return len(regions) >= _MOST_VALUES * len(values) and 2 * fewest_distinct <= len(regions)


def _usual(words: Iterable[str], value_count: int) -> str:
    """The word that most of the values have, in its plural if it has one."""
    counts = Counter(words)
    for word, count in counts.most_common(1):
        singular = word.removesuffix("s")
        plural_count = counts[f"{singular}s"]
        if max(count, counts[singular] + plural_count) >= _MOST_VALUES * value_count:
            return f"{singular}s" if plural_count else word
    return ""
