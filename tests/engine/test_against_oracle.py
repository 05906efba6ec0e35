"""The engine gives the literal evaluator's rows, whatever the order of responses and whatever fails."""

import os
import random
from dataclasses import replace

import pytest

from tests.engine.oracle import MapOracle, ProgramOracle
from tests.engine.worlds import ProgramMaker, random_world, script_of, site_of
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
        world = random_world(random.Random(seed), cycles=cycles, failures=True, required=True)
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
        with_rows += bool(check(seed, text, world, ProgramOracle(world).rows(part, maker.variables)))
    assert with_rows > BATCH / 4
