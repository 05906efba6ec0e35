"""How long it takes to learn a selector rule, on generated pages of two sizes.

Run it from the project's root: python benchmarks/learning.py
"""

from __future__ import annotations

import random
import time
from collections.abc import Callable

from wndl_scrapy.learn import Example, learn_rule
from wndl_scrapy.learn.verify import rows_of, rule_of
from wndl_scrapy.web.page import Page

SIZES = (200_000, 2_000_000)
WORDS = "amber birch cedar delta ember fjord grove heath inlet jetty knoll larch marsh north oasis".split()  # noqa: SIM905

Record = dict[str, str]


def card(n: int, record: Record) -> str:
    return (
        f'<li class="card"><a href="/item/{n}"><img src="/img/{n}.jpg" alt=""></a><div class="body">'
        f'<h3><a href="/item/{n}">{record["title"]}</a></h3><p class="by">by {record["maker"]}</p>'
        f'<span class="price">{record["price"]}</span><button>Add to basket</button></div></li>'
    )


def row(n: int, record: Record) -> str:
    return f"<tr><td>{n}<td><a href=/item/{n}>{record['title']}</a><td>{record['maker']}<td>{record['price']}"


def siblings(n: int, record: Record) -> str:
    return (
        f"<dt><a href=/item/{n}>{record['title']}</a></dt>"
        f"<dd>Maker: <b>{record['maker']}</b>, price: <b>{record['price']}</b>. Sent within a week.</dd>"
    )


def make_record(n: int, rng: random.Random) -> Record:
    title = " ".join(rng.choices(WORDS, k=4)).title()
    return {"title": f"{title} {n}", "maker": rng.choice(WORDS).title(), "price": f"${rng.randint(1, 99)}.50"}


def listing(opening: str, write: Callable[[int, Record], str], size: int) -> tuple[str, list[Record]]:
    rng = random.Random(size)
    parts, records, length = [opening], [], 0
    while length < size:
        records.append(make_record(len(records), rng))
        parts.append(write(len(records), records[-1]))
        length += len(parts[-1])
    return "".join(parts), records


def example(html: str, records: list[Record]) -> Example:
    return Example("page", Page("https://shop.example/", html.encode()), tuple(records))


def tasks(size: int) -> dict[str, tuple[list[Example], int]]:
    """For each, the examples and the number of records that the first page has."""
    found = {}
    for name, opening, write in (
        ("cards", "<ul>", card),
        ("table", "<table><tr><td>No.<td>Title<td>Maker<td>Price", row),
        ("sibling records", "<dl>", siblings),
    ):
        html, records = listing(opening, write, size)
        found[name] = [example(html, records[:3])], len(records)
    html, records = listing("<ul>", card, size)
    found["cards, one example"] = [example(html, [records[len(records) // 2]])], len(records)
    found["cards, all labelled"] = [example(html, records)], len(records)
    subjects = [make_record(-n, random.Random(n)) for n in (1, 2)]
    head = "<h1>{title}</h1><table><tr><th>Maker<td>{maker}<tr><th>Price<td>{price}</table>"
    found["two pages of one record"] = [example(head.format(**each) + html, [each]) for each in subjects], 1
    return found


def main() -> None:
    seconds: dict[str, list[float]] = {}
    for size in SIZES:
        for name, (examples, count) in tasks(size).items():
            start = time.process_time()
            rule = learn_rule(examples)
            seconds.setdefault(name, []).append(time.process_time() - start)
            if len(rows_of(rule_of(rule), examples[0].page)) != count:
                raise SystemExit(f"{name}: the rule does not find the page's {count} records\n{rule}")
    print(f"{'CPU seconds':24}" + "".join(f"{size // 1000:>7} KB" for size in SIZES))
    for name, times in seconds.items():
        print(f"{name:24}" + "".join(f"{each:10.2f}" for each in times))


if __name__ == "__main__":
    main()
