"""Telling that two spellings name one thing, in any writing system."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from wndl_scrapy.language.model import Match

# Scripts that put no spaces between words, so a space beside one of their characters means nothing.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_NEEDLESS_SPACE = re.compile(f"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")
_ACCENT = re.compile("(?<=[a-zα-ω])[\u0300-\u036f]+|(?<=\\w)['’](?=\\w)")
# Letters whose stroke Unicode does not count as an accent, and signs that it would spell out.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ё": "е", "™": "", "℠": ""}
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
# Between digits a space matters: 3.1 is not 31.
_SPACE = re.compile(r"(?<!\d) | (?!\d)")
_NUMERALS = {
    word: str(number)
    for words in (
        "i ii iii iv v vi vii viii ix x xi xii xiii",
        "one two three four five six seven eight nine ten eleven twelve",
        "first second third fourth fifth sixth seventh eighth ninth tenth",
        "一 二 三 四 五 六 七 八 九 十",
    )
    for number, word in enumerate(words.split(), 1)
}
# What tells one volume, model or size from the next: numbers, lone letters and their like.
_DISTINGUISHER = re.compile(
    rf"(?:\b[a-z])?\d+|\b(?:{'|'.join(filter(str.isascii, _NUMERALS))}|[a-z]|x+[sl])\b"
    r"|(?<=[第卷])[一二三四五六七八九十]+|[上中下](?=[冊册卷集]|$)"
)
# A number that makes another work when only one of two titles has it.
_SEQUEL = re.compile(r"[2-9]|[1-9][0-9]")
# So that a score which equals the threshold is not lost to rounding.
_TOLERANCE = 1e-9


def normalised(name: str) -> str:
    """Without regard to letter case, accents, width, punctuation or spacing."""
    return _SPACE.sub("", _words(name)) or name


def _words(name: str) -> str:
    plain = _THOUSANDS.sub("", name).casefold().translate(_PLAIN_LETTERS)
    folded = _ACCENT.sub("", unicodedata.normalize("NFKD", plain).casefold().replace("&", " and "))
    # Marks are the vowels of many scripts, and + and # tell C++ from C#.
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "+#" else " " for c in folded)
    words = " ".join(unicodedata.normalize("NFC", "".join(kept)).split())
    return _NEEDLESS_SPACE.sub("", words) or name


class Matcher:
    """Compares names as a `<Match>` says: normalised, through its aliases and, with a threshold, by similarity."""

    def __init__(self, match: Match) -> None:
        self.threshold = match.threshold
        # For each key, its words: similarity depends on where they break.
        self._spellings: dict[str, str] = {}
        self._aliases = {self._remember(name): self._remember(means) for name, means in match.aliases.items()}

    def _remember(self, name: str) -> str:
        """Returns the name's normalised form, and keeps its spelling for `pairs`."""
        key = normalised(name)
        if self.threshold is not None:
            # Of several spellings the least is kept, so that the order of the pages does not matter.
            words = _words(name)
            self._spellings[key] = min(words, self._spellings.get(key, words))
        return key

    def key(self, name: str) -> str:
        """Names with one key are the same."""
        key = self._remember(name)
        # An alias may name another alias. This bound ends a circle of them.
        for _ in self._aliases:
            if self._aliases.get(key, key) == key:
                break
            key = self._aliases[key]
        return key

    def pairs(self, lefts: Collection[str], rights: Collection[str]) -> Iterator[tuple[str, str]]:
        """The keys that are each other's best match, above the threshold and with no tie."""
        best_left: dict[str, list[tuple[float, str]]] = defaultdict(list)
        best_right = {}
        for left, scores in self._scores(lefts, list(rights)):
            best_right[left] = _sole_best([(score, right) for right, score in scores.items()])
            for right, score in scores.items():
                best_left[right] = sorted([*best_left[right], (score, left)])[-2:]
        for left, chosen in best_right.items():
            if chosen is not None and _sole_best(best_left[chosen]) == left:
                yield left, chosen

    def _scores(
        self, lefts: Collection[str], rights: Sequence[str]
    ) -> Iterator[tuple[str, dict[str, float]]]:
        """The similarity of the characters, with the words as they stand or sorted, whichever is higher."""
        if self.threshold is None:
            return
        # It takes a while to import, and few scripts need it.
        from rapidfuzz import fuzz, process

        spelled = [self._spellings[right] for right in rights]
        letters = ["".join(sorted(right)) for right in spelled]
        sorted_rights = [_sorted_words(right) for right in spelled]
        cutoff = self.threshold * 100 - _TOLERANCE
        for key in lefts:
            left = self._spellings[key]
            in_order, scores = _sorted_words(left), {}
            # No order of its characters is more like a name than the sorted one, so one pass finds all candidates.
            near = process.extract(
                "".join(sorted(left)), letters, scorer=fuzz.ratio, score_cutoff=cutoff, limit=None
            )
            for _, _, n in near:
                score = max(fuzz.ratio(left, spelled[n]), fuzz.ratio(in_order, sorted_rights[n]))
                if score >= cutoff and _distinguishers_agree(left, spelled[n]):
                    scores[rights[n]] = score
            yield key, scores


def _distinguishers_agree(one: str, other: str) -> bool:
    """Volume 1 is very like volume 2, and is another book. One name may add a year or an initial."""
    ours, theirs = _distinguishers(one), _distinguishers(other)
    only_ours, only_theirs = ours - theirs, theirs - ours
    if only_ours and only_theirs:
        return False
    return not any(map(_SEQUEL.fullmatch, only_ours + only_theirs))


def _distinguishers(name: str) -> Counter[str]:
    """Numbers are in digits, however they were written."""
    return Counter(_NUMERALS.get(word, word.lstrip("0")) for word in _DISTINGUISHER.findall(name))


def _sorted_words(key: str) -> str:
    return " ".join(sorted(key.split()))


def _sole_best(scored: list[tuple[float, str]]) -> str | None:
    """The name with the highest score. None if there is a tie, or no name."""
    top = sorted(scored)[-2:]
    is_tie = len(top) == 2 and top[0][0] == top[1][0]
    return top[-1][1] if top and not is_tie else None
