"""WNDL's peak memory on five kinds of job, each at one size and at ten times that."""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import catalogue, measure, wndl


def pages(site, scale, folder):
    return "details", f"start={site}/list/{100 * scale}/20/0", 2000 * scale


def links(site, scale, folder):
    return "links", f"start={site}/links/{10_000 * scale}", 10_000 * scale


def records(site, scale, folder):
    return "list", f"start={site}/list/1/{10_000 * scale}/0", 10_000 * scale


def inputs(site, scale, folder):
    with Path(folder, "inputs.csv").open("w") as file:
        file.write("start\n")
        file.writelines(f"{site}/list/1/1/{n}\n" for n in range(10_000 * scale))
    return "list", f"inputs={file.name}", 10_000 * scale


def join(site, scale, folder):
    return "join", f"start={site}/list/{100 * scale}/100/0", 10_000 * scale


JOBS = {job.__name__: job for job in (pages, links, records, inputs, join)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    print("job        rows  peak MB     rows  peak MB  ratio")
    with catalogue() as site, tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().jobs:
            runs = []
            for scale in 1, 10:
                script, argument, rows = JOBS[name](site, scale, folder)
                runs.append(measure(wndl(script, argument)))
                if runs[-1].rows != rows:
                    sys.exit(f"{name} gave {runs[-1].rows:,} rows for {rows:,}")
            figures = "".join(f"{run.rows:8,} {run.megabytes:8.0f} " for run in runs)
            print(f"{name:7}{figures}{runs[1].megabytes / runs[0].megabytes:6.2f}", flush=True)


if __name__ == "__main__":
    main()
