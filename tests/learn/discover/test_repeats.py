import random

import pytest

from wndl_scrapy.learn.discover.repeats import MaximalRepeat, maximal_repeats


def by_definition(string, longest):
    found = set()
    for length in range(1, longest + 1):
        for pattern in {string[n : n + length] for n in range(len(string) - length + 1)}:
            positions = tuple(n for n in range(len(string)) if string[n : n + length] == pattern)
            before = {string[n - 1 : n] for n in positions}
            after = {string[n + length : n + length + 1] for n in positions}
            if len(before) > 1 and (len(after) > 1 or length == longest):
                found.add(MaximalRepeat(length, positions))
    return found


@pytest.mark.parametrize("longest", [3, 50])
def test_the_repeats_are_those_of_the_definition(longest):
    chance = random.Random(0)
    for _ in range(200):
        string = tuple(chance.choices(range(chance.randint(1, 4)), k=chance.randint(0, 25)))
        found = list(maximal_repeats(string, longest))
        assert len(found) == len(set(found))
        assert set(found) == by_definition(string, longest), string


def test_the_measures_of_a_repeat():
    even, uneven = MaximalRepeat(2, (0, 4, 8)), MaximalRepeat(2, (0, 2, 8))
    assert (even.irregularity, even.density, even.reach) == (0, 0.5, 10)
    assert uneven.irregularity == 0.5
