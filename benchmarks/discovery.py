"""CPU time of discovery, with parsing and the search for a next page, on generated pages of two sizes.

python benchmarks/discovery.py
"""

from __future__ import annotations

import random
import time
from collections.abc import Callable

from wndl_scrapy.learn.discover import discover, find_next_page
from wndl_scrapy.web.page import Page

SIZES = (200_000, 2_000_000)
WORDS = [a + b + c for a in ("ka", "lo", "mi", "tu", "ve") for b in "nrstl" for c in ("a", "en", "is", "or")]


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


def card(chance: random.Random, n: int) -> str:
    sale = f'<s class="old-price">${n % 90 + 10}.00</s>' if chance.random() < 0.3 else ""
    tags = "".join(f'<a class="tag" href="/t/{tag}">{tag}</a>' for tag in chance.sample(WORDS, n % 4))
    return (
        f'<div class="col"><article class="card p-4"><a href="/p/{n}"><img src="/i/{n}.jpg"></a>'
        f'<h3><a href="/p/{n}">{words(chance, 4)}</a></h3><p class="summary">{words(chance, 15)}</p>{sale}'
        f'<span class="price">${n % 90}.99</span><div>{tags}</div><button>Buy</button></article></div>\n'
    )


def row(chance: random.Random, n: int) -> str:
    return f"<tr><td>{n}<td><a href='/p/{n}'>{words(chance, 3)}</a><td>{words(chance, 2)}<td>{n % 97}.5\n"


def term(chance: random.Random, n: int) -> str:
    meaning = f"<dd>{words(chance, 20)}</dd>" if chance.random() < 0.9 else ""
    return f'<dt><a href="/w/{n}">{words(chance, 3)}</a></dt>{meaning}\n'


def result(chance: random.Random, n: int) -> str:
    text = f"{words(chance, 9)} <b>term</b> {words(chance, 12)}"
    return f'<a href="/r/{n}">{words(chance, 5)}</a><br>{text}<br><i>{n % 80} KB</i><br><br>\n'


LAYOUTS: dict[str, tuple[str, Callable[[random.Random, int], str]]] = {
    "cards": ("<div class='grid'>", card),
    "table rows": ("<table>", row),
    "dt and dd": ("<dl>", term),
    "lines with no wrapper": ("<div>", result),
}


def measure(opening: str, record: Callable[[random.Random, int], str], size: int) -> str:
    chance = random.Random(0)
    menu = "".join(f'<li><a href="/c/{word}">{word}</a>' for word in WORDS)
    parts = [f'<nav><ul>{menu}</ul></nav><p><a href="?page=2">Next</a></p>{opening}']
    length = len(parts[0])
    while length < size:
        parts.append(record(chance, len(parts)))
        length += len(parts[-1])
    page = Page("https://shop.example/", "".join(parts).encode())
    start = time.process_time()
    best, next_page = discover(page)[0], find_next_page(page)
    seconds = time.process_time() - start
    if len(best.records) != len(parts) - 1 or next_page is None:
        raise SystemExit(f"{opening}: found {len(best.records)} of {len(parts) - 1} records, and {next_page}")
    return f"{seconds:.2f} s ({len(best.records):,} records)"


if __name__ == "__main__":
    print("| Layout | 200 KB | 2 MB |\n|---|---|---|")
    for name, layout in LAYOUTS.items():
        print(f"| {name} | {' | '.join(measure(*layout, size) for size in SIZES)} |", flush=True)
