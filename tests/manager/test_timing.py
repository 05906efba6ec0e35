"""Schedules, the scheduler, and the sharing of hosts."""

import asyncio
import random
import time
from collections import Counter
from datetime import datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.manager.politeness import Limit, admit
from wndl_scrapy.manager.schedule import Cron, Every, parse_duration
from wndl_scrapy.manager.scheduler import Scheduler
from wndl_scrapy.manager.store.database import Database

quick = settings(derandomize=True, deadline=None, database=None)
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


@quick
@given(
    st.dictionaries(st.sampled_from(list(UNITS)), st.integers(1, 99), min_size=1), st.sampled_from(["", " "])
)
def test_a_duration_is_the_sum_of_its_parts(parts, gap):
    text = gap.join(f"{count}{gap}{unit}" for unit, count in parts.items())
    assert parse_duration(text) == sum(count * UNITS[unit] for unit, count in parts.items())


@pytest.mark.parametrize("text", ["1.5H", "1 hour 30 minutes", "90 Min", " 1hr 1800secs "])
def test_a_unit_may_be_spelt_out(text):
    assert parse_duration(text) == 5400


@pytest.mark.parametrize(
    "text", ["", "h", "-1h", "1", "1ms", "1 month", "1h30", "1,5h", "9999w", "6M", "1h 5 x"]
)
def test_other_text_is_no_duration(text):
    with pytest.raises(ValueError, match="write"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("0 9 * * 0", "2027-01-01T00:00+01:00", ["2027-01-03T09:00+01:00", "2027-01-10T09:00+01:00"]),
        ("@Daily", "2027-01-01T09:00+01:00", ["2027-01-02T00:00+01:00", "2027-01-03T00:00+01:00"]),
        # Either the day or the weekday, as in cron.
        ("0 0 2 * mon", "2027-01-01T00:00+01:00", ["2027-01-02T00:00+01:00", "2027-01-04T00:00+01:00"]),
        # Once on the night when clocks go back.
        ("30 2 * * *", "2027-10-31T00:00+02:00", ["2027-10-31T02:30+02:00", "2027-11-01T02:30+01:00"]),
        # In the second turn of that hour, its first turn has passed.
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["2027-11-01T02:30+01:00", "2027-11-02T02:30+01:00"]),
        ("*/30 * * * *", "2027-10-31T02:10+01:00", ["2027-10-31T02:30+01:00", "2027-10-31T03:00+01:00"]),
    ],
)
def test_cron(expression, after, expected):
    cron = Cron.parse(expression, "Europe/Berlin")
    first = cron.next_time(datetime.fromisoformat(after).timestamp(), 0)
    assert [first, cron.next_time(first, 0)] == [
        datetime.fromisoformat(text).timestamp() for text in expected
    ]


def test_an_interval_keeps_its_phase_however_late_it_is_asked():
    assert [Every(60, "1m").next_time(after, 1000) for after in (1000, 1059, 1060, 7001)] == [
        1060,
        1060,
        1120,
        7060,
    ]


def test_the_scheduler_calls_again_and_again_and_follows_an_update(tmp_path):
    async def calls():
        called = asyncio.Queue()
        scheduler = Scheduler(Database(tmp_path, may_create=True), called.put_nowait)
        async with asyncio.timeout(120), asyncio.TaskGroup() as tasks:
            running = tasks.create_task(scheduler.run())
            names = []
            for name in "first", "second":
                scheduler.update({name: Every(0.01, "often"), "never": Cron.parse("0 0 29 2 *", "UTC")})
                while not called.empty():
                    called.get_nowait()
                names += [await called.get() for _ in range(3)]
            running.cancel()
        return names

    assert asyncio.run(calls()) == ["first"] * 3 + ["second"] * 3


def due_times(database, *versions):
    """Makes a scheduler, and gives it each version of the schedules in turn."""
    scheduler = Scheduler(database, lambda name: None)
    for schedules in versions:
        with database.writing() as sql:
            sql.executemany("INSERT OR IGNORE INTO agents (name) VALUES (?)", zip(schedules))
        scheduler.update(schedules)
    return dict(map(tuple, database.all("SELECT name, due FROM agents ORDER BY id")))


def test_cron_agents_start_apart_however_they_were_added(tmp_path):
    database, cron = Database(tmp_path, may_create=True), Cron.parse("0 0 29 2 *", "UTC")
    versions = [dict.fromkeys(map(str, range(size)), cron) for size in (1, 2, 3, 4, 700)]
    due_times(database, *versions[:3])
    times = sorted(due_times(database, *versions[3:]).values())
    assert min(later - earlier for earlier, later in pairwise(times)) > 0.2
    assert times[-1] - times[0] < 300


def test_starts_are_spread_and_a_restart_keeps_them_but_makes_up_a_missed_one(tmp_path):
    database = Database(tmp_path, may_create=True)
    schedules = {f"e{n}": Every(3600 + n, f"{3600 + n}s") for n in range(20)}
    schedules |= {f"c{n}": Cron.parse("0 0 29 2 *", "UTC") for n in range(20)}
    first = due_times(database, schedules)
    for kind in "ec":
        times = [due for name, due in first.items() if name.startswith(kind)]
        assert [round(later - earlier) for earlier, later in pairwise(times)] == [1] * 19
    for name, due in first.items():
        database.change("UPDATE agents SET due = ? WHERE name = ?", due + 1000, name)
    database.change("UPDATE agents SET due = 1 WHERE name = 'c7'")
    second = due_times(database, schedules)
    assert second.pop("c7") <= time.time()
    assert second == {name: first[name] + 1000 for name in second}


def test_no_host_ever_has_more_permits_out_than_its_limit_and_every_job_starts():
    for seed in range(200):
        chance = random.Random(seed)
        limits = {"*": Limit(chance.randint(1, 4), 0), "a": Limit(chance.randint(1, 8), 0)}
        waiting = {n: chance.sample("abcd", chance.randint(0, 3)) for n in range(12)}
        held = {}
        while waiting:
            if admitted := next(admit(list(waiting.items()), held.values(), limits, "ab"), None):
                job, held[job] = admitted
                assert held[job].keys() == set(waiting.pop(job))
            else:
                assert held, seed
                del held[chance.choice(list(held))]
            out = sum(map(Counter, held.values()), Counter())
            assert all(count <= limits.get(host, limits["*"]).concurrency for host, count in out.items()), (
                seed
            )


def test_a_job_leaves_room_only_on_a_host_that_others_use():
    assert list(admit([("job", ["own", "shared"])], [], {"*": Limit(4, 0)}, {"shared"})) == [
        ("job", {"own": 4, "shared": 2})
    ]


def test_later_jobs_do_not_starve_one_that_needs_two_hosts():
    waiting = [("both", ["a", "b"]), ("only b", ["b"]), ("only c", ["c"])]
    assert [job for job, _ in admit(waiting, [{"a": 1}], {"*": Limit(1, 0)}, ())] == ["only c"]
