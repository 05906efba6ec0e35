import random

from wndl_scrapy.learn.discover.align import align


def drawn(*words):
    slots = align([tuple(word) for word in words], lambda a, b: a == b)
    return [
        "".join("-" if slot[n] is None else word[slot[n]] for slot in slots) for n, word in enumerate(words)
    ]


def test_missing_tokens_become_gaps():
    assert drawn("abcd", "acd", "abd") == ["abcd", "a-cd", "ab-d"]


def test_what_the_centre_lacks_still_lines_up():
    assert drawn("ad", "ad", "ad", "axd", "ayxd")[2:] == ["a--d", "a-xd", "ayxd"]


def test_no_token_is_lost_and_a_slot_holds_like_tokens():
    chance = random.Random(0)
    for _ in range(200):
        words = ["".join(chance.choices("abc", k=chance.randint(0, 6))) for _ in range(chance.randint(1, 6))]
        lines = drawn(*words)
        assert [line.replace("-", "") for line in lines] == words
        assert all(len(set(slot) - {"-"}) == 1 for slot in zip(*lines, strict=True))
