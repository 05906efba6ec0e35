"""The engine gives the literal evaluator's rows, whatever the order of responses and whatever fails."""

import os
import random
import re
from dataclasses import replace
from functools import partial

import pytest

from tests.engine.oracle import MapOracle, ProgramOracle
from tests.engine.worlds import COLUMNS, ProgramMaker, add_nests, random_world, script_of, site_of
from tests.support.simulation import bag, simulate
from wndl_scrapy.errors import ScriptError

BATCHES = range(int(os.environ.get("PROPERTY_BATCHES", 6)))
BATCH = 100


def check(seed, text, world, expected):
    """Gives the number of rows."""
    for order, window in (None, 1000), (seed, 1000), (seed + 1, 1):
        result = simulate(text, site_of(world), seed=order, window=window)
        assert bag(result.rows) == bag(expected), f"seed {seed}\n{text}\n{world.pages}"
        asked = [
            (fetch.hop.step, fetch.request)
            for fetch in result.fetches
            if not (fetch.attempt or fetch.reading)
        ]
        assert len(asked) == len(set(asked))
        assert result.finished_inputs == [0]
        if any(world.pages[path] == 500 for path in result.paths):
            assert result.report.status == 3
        elif 500 in world.pages.values():
            # No page failed for this run, so it must give what the site gives when nothing fails.
            healed = replace(world, pages={path: 404 if p == 500 else p for path, p in world.pages.items()})
            assert bag(simulate(text, site_of(healed)).rows) == bag(result.rows)
    return len(expected)


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("cycles", [False, True])
def test_maps(batch, cycles):
    with_rows = 0
    for seed in range(batch * BATCH, (batch + 1) * BATCH):
        world = random_world(
            random.Random(seed), cycles=cycles, failures=True, required=True, lists=batch % 2
        )
        with_rows += bool(check(seed, script_of(world), world, MapOracle(world).rows()))
    assert with_rows > BATCH / 3


@pytest.mark.parametrize("batch", BATCHES)
def test_programs(batch):
    with_rows = 0
    for seed in range(batch * BATCH * 2, (batch + 1) * BATCH * 2):
        chance = random.Random(seed)
        world = random_world(chance, cycles=True, failures=True, required=True)
        maker = ProgramMaker(chance, world)
        part = maker.part(set(), set())
        text = script_of(world, maker.text(part))
        try:
            simulate(text, {})
        except ScriptError as error:
            assert all("binds no variable" in problem.what for problem in error.problems), f"seed {seed}"
            continue
        columns = [name for name in COLUMNS if name in maker.variables]
        with_rows += bool(check(seed, text, world, ProgramOracle(world).rows(part, columns)))
    assert with_rows > BATCH / 4


def in_any_order(value):
    if isinstance(value, dict):
        return {name: in_any_order(member) for name, member in sorted(value.items())}
    return sorted(map(in_any_order, value), key=repr) if isinstance(value, list) else value


def check_nested(seed, text, world, find_expected, has_cycles=False):
    """Gives whether any row has a nested object. A cycle's order is checked only for being the same each time."""
    try:
        results = [
            simulate(text, site_of(world), seed=order, window=window)
            for order, window in ((None, 1000), (seed, 1000), (seed + 1, 1))
        ]
    except ScriptError as error:
        assert all(re.search("would hold (nothing|itself)", problem.what) for problem in error.problems), text
        return False
    story = f"seed {seed}\n{text}\n{world.pages}"
    assert bag(results[0].rows) == bag(results[1].rows) == bag(results[2].rows), story
    rows, expected = results[0].rows, find_expected()
    if has_cycles:
        rows, expected = in_any_order(rows), in_any_order(expected)
    if any("unstable" in text for text in results[0].report.shortfalls.examples):
        # A list whose order is in doubt holds its parent back.
        assert bag(rows) <= bag(expected), story
    else:
        assert bag(rows) == bag(expected), story
    return any(value for row in rows for name, value in row.items() if name.startswith(("from", "nest")))


@pytest.mark.parametrize("batch", BATCHES[::2])
@pytest.mark.parametrize("cycles", [False, True])
def test_maps_with_nests(batch, cycles):
    with_objects = 0
    for seed in range(batch * BATCH, (batch + 1) * BATCH):
        chance = random.Random(seed)
        world = random_world(chance, cycles=cycles, failures=not cycles, required=True, lists=True)
        add_nests(chance, world)
        with_objects += check_nested(seed, script_of(world), world, MapOracle(world).rows, cycles)
    assert with_objects > BATCH / 20


@pytest.mark.parametrize("batch", BATCHES[::2])
def test_programs_with_nests(batch):
    with_objects = 0
    for seed in range(batch * BATCH, (batch + 1) * BATCH):
        chance = random.Random(seed)
        world = random_world(chance, cycles=True, failures=True, required=True, lists=True)
        maker = ProgramMaker(chance, world)
        part, columns = maker.nested_part()
        find_expected = partial(ProgramOracle(world).rows, part, columns)
        with_objects += check_nested(seed, script_of(world, maker.text(part)), world, find_expected)
    assert with_objects > BATCH / 20
