"""Generated shops with mishaps, answered in shuffled order: a run has the true rows, or it fails."""

import random

import pytest

from tests.engine.verdicts.shops import SIGN_IN, SIGN_IN_FORM, WALLS, Shop, books, shop_script
from tests.support.scripts import HOST, framed
from tests.support.simulation import Moved, bag, simulate
from wndl_scrapy.web.page import Page

SEEDS = range(40)
FRAMES = [{}, {"head": SIGN_IN_FORM}, {"foot": "<form><div data-sitekey=k></div></form>"}]


def random_shop(chance, **options):
    titles = [f"t{n}" for n in range(chance.randint(6, 24))]
    return Shop(titles, chance.randint(2, 5), **chance.choice(FRAMES), **options)


def paths_of(shop):
    lists = [f"/list?from={n}" for n in range(shop.size, len(shop.titles), shop.size)]
    return lists + [f"/book?id={title}" for title in shop.titles]


def mishap(chance, shop, path):
    whole = shop.page(path)
    return chance.choice(
        [
            *WALLS,
            "",
            Moved("/door", SIGN_IN),
            Page(HOST + path, whole.encode(), "text/html", status=202),
            whole[: chance.randrange(whole.index("<main>") + 1, whole.index("</main>"))],
        ]
    )


def spoil(chance, shop, times):
    """Some of the pages are no answer, the first so many times."""
    paths = chance.sample(paths_of(shop), chance.randint(1, 4))
    answers = {path: mishap(chance, shop, path) for path in paths}
    shop.instead = lambda path, asked: answers.get(path) if asked <= times else None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_healthy_shop_gives_every_row_and_asks_for_each_page_once(seed):
    chance = random.Random(seed)
    shop = random_shop(chance)
    result = simulate(shop_script(has_total=seed % 2), shop, seed=seed, window=chance.choice([1, 3, 1000]))
    result.gives(books(shop.titles))
    assert set(shop.asked.values()) == {1}
    assert not result.report.is_in_doubt


@pytest.mark.parametrize("seed", SEEDS)
def test_mishaps_that_pass_are_got_over(seed):
    chance = random.Random(seed)
    shop = random_shop(chance)
    spoil(chance, shop, chance.randint(1, 2))
    simulate(shop_script(), shop, seed=seed).gives(books(shop.titles))


@pytest.mark.parametrize("seed", SEEDS)
def test_mishaps_that_last_fail_alike_in_any_order_and_give_no_wrong_row(seed):
    verdicts = []
    for order in None, seed, seed + 1:
        chance = random.Random(seed)
        shop = random_shop(chance)
        spoil(chance, shop, 99)
        result = simulate(shop_script(), shop, seed=order)
        assert result.report.status == 3
        assert bag(result.rows) < bag(books(shop.titles))
        verdicts.append((bag(result.rows), {failure.url for failure in result.report.failures}))
    assert verdicts[0] == verdicts[1] == verdicts[2]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_wall_fails_a_run_that_takes_one_page_at_a_time(seed):
    chance = random.Random(seed)
    shop = random_shop(chance)
    spoil(chance, shop, 99)
    assert simulate(shop_script(), shop, window=1).report.status == 3


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_outlives_its_sessions(seed):
    chance = random.Random(seed)
    guests = [Moved("/door", SIGN_IN), SIGN_IN, 401, 403, 404, framed("<p>Nothing here.</p>")]
    shop = random_shop(chance, session=chance.randint(3, 9), guest=chance.choice(guests))
    shop.frame = {}
    simulate(shop_script(signs_in=True), shop, seed=seed).gives(books(shop.titles))


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_a_list_that_moves_gives_each_lasting_record_once_or_fails(seed):
    chance = random.Random(seed)
    shop = random_shop(chance)
    lasting, moves = set(shop.titles), chance.randint(1, 2)

    def move(path, times):
        nonlocal moves
        if moves and path.startswith("/list?") and chance.random() < 0.5:
            moves -= 1
            count, kind = chance.randint(1, 3), chance.choice(["add", "remove", "bump"])
            if kind == "add":
                shop.titles[:0] = [f"new{moves}-{n}" for n in range(count)]
            elif kind == "remove":
                lasting.difference_update(shop.titles[:count])
                del shop.titles[:count]
            else:
                shop.titles.insert(0, shop.titles.pop())

    shop.instead = move
    result = simulate(shop_script(has_total=True), shop, seed=seed)
    titles = [row["title"] for row in result.rows]
    assert len(titles) == len(set(titles))
    assert result.report.status == 4 or (result.report.status == 0 and lasting <= set(titles))
