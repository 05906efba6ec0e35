"""Telling that two spellings name one thing, in any script."""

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
# Numbers, and the other words that tell one volume from the next.
_NUMBER = re.compile(
    r"\d+|\b(?:i{2,3}|iv|vi{0,3}|ix|xi{0,3}|i$)\b|(?<=[第卷])[一二三四五六七八九十]+|[上中下](?=[冊册卷集]|$)"
)


def normalised(name: str) -> str:
    """Without regard to letter case, accents, width, punctuation or spacing."""
    folded = _ACCENT.sub("", unicodedata.normalize("NFKD", name).casefold().replace("&", " and "))
    # Marks are the vowels of many scripts, and + and # tell C++ from C#.
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "+#" else " " for c in folded)
    words = " ".join(unicodedata.normalize("NFC", "".join(kept)).split())
    return _NEEDLESS_SPACE.sub("", words) or name


class Matcher:
    def __init__(self, match: Match) -> None:
        self.threshold = match.threshold
        self._aliases = {normalised(name): normalised(means) for name, means in match.aliases.items()}

    def key(self, name: str) -> str:
        """Names with one key are the same."""
        key = normalised(name)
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

        letters = ["".join(sorted(right)) for right in rights]
        sorted_rights = [_sorted_words(right) for right in rights]
        cutoff = self.threshold * 100 - 1e-9
        for left in lefts:
            in_order, scores = _sorted_words(left), {}
            # No order of its characters is more like a name than the sorted one, so one pass finds all candidates.
            near = process.extract(
                "".join(sorted(left)), letters, scorer=fuzz.ratio, score_cutoff=cutoff, limit=None
            )
            for _, _, n in near:
                score = max(fuzz.ratio(left, rights[n]), fuzz.ratio(in_order, sorted_rights[n]))
                if score >= cutoff and _numbers_agree(left, rights[n]):
                    scores[rights[n]] = score
            yield left, scores


def _numbers_agree(one: str, other: str) -> bool:
    """Volume 1 is very like volume 2, and is another book."""
    ours, theirs = (Counter(_NUMBER.findall(name)) for name in (one, other))
    return ours <= theirs or theirs <= ours


def _sorted_words(key: str) -> str:
    return " ".join(sorted(key.split()))


def _sole_best(scored: list[tuple[float, str]]) -> str | None:
    top = sorted(scored)[-2:]
    return top[-1][1] if top and (len(top) == 1 or top[0][0] < top[1][0]) else None
