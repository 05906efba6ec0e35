"""Times a fuzzy join of two generated lists in which no title is spelled the same: python benchmarks/fuzzy_join.py"""

import random
import time

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.language.model import Match
from wndl_scrapy.plan.fuzzy_match import Matcher

TITLES = 10_000


def latin_title(chance, words):
    return " ".join(chance.choices(words, k=chance.randint(4, 8)))


def chinese_title(chance, words):
    return "".join(chr(0x4E00 + chance.randrange(2000)) for _ in range(chance.randint(8, 16)))


def with_a_typo(chance, title):
    at = chance.choice([n for n, character in enumerate(title) if character != " "])
    return f"{title[:at]}q{title[at:]}"


def main():
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlcumwfgyp", k=chance.randint(3, 9))) for _ in range(3000)]
    for make in latin_title, chinese_title:
        titles = [make(chance, words) for _ in range(TITLES)]
        others = [with_a_typo(chance, title) for title in titles]
        matcher, start = Matcher(Match(Place("benchmark"), 0.85, {})), time.process_time()
        lefts, rights = list(map(matcher.key, titles)), list(map(matcher.key, others))
        found = set(matcher.pairs(lefts, rights))
        right = len(found & set(zip(lefts, rights, strict=True)))
        print(
            f"{make.__name__}: {time.process_time() - start:.1f} s, {right:,} right, {len(found) - right} wrong"
        )


if __name__ == "__main__":
    main()
