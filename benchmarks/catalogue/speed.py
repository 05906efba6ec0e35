"""CPU time, wall time and peak memory of WNDL and its rivals on the same jobs. Run it with `make benchmark`."""

import argparse
import sys
from statistics import median

from measure import HERE, catalogue, measure, scrapy, wndl

# The script, the list's pages and the records on each.
JOBS = {"details": ("details", 100, 20), "lists": ("list", 1000, 100), "start-up": ("list", 1, 20)}
BASELINE = "Scrapy by hand"


def contenders(script, address):
    by_hand = ["crawl", "catalogue"], [f"job={script}", f"address={address}"]
    ours = script, f"start={address}"
    others = {"Scrapling": "scrapling", "Crawlee": "crawlee", "Bare aiohttp": "aiohttp"}
    return {
        BASELINE: scrapy(*by_hand),
        "The same, CONCURRENT_ITEMS=1": scrapy(*by_hand, "CONCURRENT_ITEMS=1"),
        "WNDL": wndl(*ours),
        "WNDL with JOBDIR": wndl(*ours, settings=["JOBDIR=job"]),
        **{
            name: [sys.executable, HERE / f"with_{module}.py", script, address, "rows.jsonl"]
            for name, module in others.items()
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=[""], help="beginnings of the contenders' names")
    options = parser.parse_args()
    with catalogue() as site:
        for job in options.jobs:
            script, pages, size = JOBS[job]
            commands = contenders(script, f"{site}/list/{pages}/{size}/0")
            results = {name: [] for name in commands if name.startswith((BASELINE, *options.only))}
            for _ in range(options.rounds):
                for name, runs in results.items():
                    runs.append(run := measure(commands[name]))
                    if (run.rows, run.checksum) != (pages * size, results[BASELINE][0].checksum):
                        sys.exit(f"{name} gave other rows: {run.rows:,} for {pages * size:,}")
            print(f"\n{job:30}  CPU s  ratio  wall s  peak MB  (medians of {options.rounds})")
            for name, runs in results.items():
                cpu, wall, peak = (median(run[n] for run in runs) for n in range(3))
                ratio = median(run.cpu / base.cpu for run, base in zip(runs, results[BASELINE], strict=True))
                print(f"{name:30} {cpu:6.2f} {ratio:6.2f} {wall:7.2f} {peak:8.0f}", flush=True)


if __name__ == "__main__":
    main()
