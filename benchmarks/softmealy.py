"""CPU time and memory of learning and running SoftMealy rules, on generated pages of 200 KB and 2 MB.

python benchmarks/softmealy.py
"""

from __future__ import annotations

import random
import time
import tracemalloc
from collections.abc import Callable

from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.softmealy import learn_softmealy
from wndl_scrapy.learn.verify import rows_of, rule_of
from wndl_scrapy.web.page import Page

SIZES = (200_000, 2_000_000)
WORDS = ["Amber", "Birch", "Cedar", "Dune", "Elm", "Fjord", "Grove", "Heath", "Isle", "Juniper"]
# For each kind of page: its content type, its frame, and one record.
LAYOUTS = {
    "cards": (
        "text/html",
        "<h1>Shop</h1><ul>{}</ul>",
        '<li class="card"><h3><a href="/p/{code}">{name}</a></h3><p class="place">{place}</p>'
        "<p>Code: {code}</p><span class=price>{price}</span></li>\n",
    ),
    "table": (
        "text/html",
        "<table>{}</table>",
        "<tr><td>{name}</td><td>{place}</td><td>{code}</td><td>-</td><td>{price}</td></tr>\n",
    ),
    "<br> list": ("text/html", "<h1>Shop</h1><p>{}</p>", "{name}, {place} ({code}) - {price}<br>\n"),
    "plain text": ("text/plain", "Stock list\n\n{}", "{name:16}{place:10}{code:10}{price:>8}\n"),
    "Chinese": ("text/html", "<p>{}</p>", "品名：{name}，產地：{place}，編號：{code}，價格：{price}<br>"),
}


def generated(layout: str, size: int) -> tuple[Page, list[dict[str, str]]]:
    content_type, frame, template = LAYOUTS[layout]
    chance = random.Random(1)
    records, parts = [], []
    while size > 0:
        record = {
            "name": " ".join(chance.sample(WORDS, 2)),
            "place": chance.choice(WORDS),
            "code": str(100_000 + len(records)),
            "price": f"{chance.uniform(1, 999):.2f}",
        }
        records.append(record)
        parts.append(template.format(**record))
        size -= len(parts[-1].encode())
    body = frame.format("".join(parts)).encode()
    return Page("http://shop.example/", body, f"{content_type}; charset=utf-8"), records


def timed(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def measure(layout: str, size: int) -> str:
    page, records = generated(layout, size)
    texts: list[str] = []
    learning = timed(lambda: texts.append(learn_softmealy([Example("page", page, tuple(records[:3]))])))
    rule = rule_of(texts[0])
    reading = timed(lambda: rows_of(rule, Page(page.url, page.body, page.content_type)))
    tracemalloc.start()
    rows = rows_of(rule, page)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if rows != records:
        raise SystemExit(f"the rule for {layout} gives wrong records:\n{texts[0]}")
    return f"{layout:11}{size // 1000:6} KB{len(rows):9}{learning:9.2f} s{reading:9.2f} s{peak / 1e6:9.0f} MB"


if __name__ == "__main__":
    print(f"{'page':11}{'size':>9}{'records':>9}{'learning':>11}{'reading':>11}{'its memory':>12}")
    for name in LAYOUTS:
        for page_size in SIZES:
            print(measure(name, page_size), flush=True)
