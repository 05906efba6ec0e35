"""The manager's throughput, and the speed of its views.

    python benchmarks/manager.py runs               # 3,000 one-page agents on loopback, timed over 300 runs
    python benchmarks/manager.py runs --changing    # Each run finds a change, and so renews its snapshot
    python benchmarks/manager.py views              # 3,000 agents and a million rows

Each agent has its own script with a Key, and is watched: it has a snapshot that each run is checked against.
The sites are addresses in 127.0.0.0/8, which on Linux are all loopback, and politeness is the default.
"""

import json
import os
import random
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import click
import psutil

from wndl_scrapy.manager.agents import AgentSet, load_agents
from wndl_scrapy.manager.config import read_config
from wndl_scrapy.manager.store import changes
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.repository import Delivery, Repository
from wndl_scrapy.manager.store.values import key_of

TOKEN = "a token for the benchmark"
SCRIPT = """<WNDL><Key Column="url"/>
<Map><Entrance><Edge URL="{url}" Dest="list"/></Entrance><Node Name="list"><ExtractRule>
<Records CSS="li"><Field Name="title" CSS="a"/><Field Name="url" CSS="a::attr(href)"/></Records>
</ExtractRule></Node></Map></WNDL>"""
ROWS_ON_A_PAGE = 20


class Notices(BaseHTTPRequestHandler):
    is_changing = False

    def do_GET(self):
        first = random.randrange(1, 1000) if self.is_changing else 0
        numbers = range(first, first + ROWS_ON_A_PAGE)
        items = "".join(f'<li><a href="https://site.example/{n}">Notice {n}</a>' for n in numbers)
        body = b"" if self.path == "/robots.txt" else f"<ul>{items}</ul>".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def start_site(number):
    site = ThreadingHTTPServer((f"127.0.{number // 250}.{number % 250 + 1}", 0), Notices)
    threading.Thread(target=site.serve_forever, args=(60,), daemon=True).start()
    return "http://{}:{}".format(*site.server_address)


def write_agents(folder, count, sites, schedule):
    entries = []
    for n in range(count):
        (folder / f"{n}.xml").write_text(SCRIPT.format(url=f"{sites[n % len(sites)]}/{n}"))
        entries.append(f'[[agent]]\nname = "agent-{n}"\nscript = "{n}.xml"\ncollection = "all"\n{schedule}\n')
    (folder / "agents.toml").write_text("\n".join(entries))


@contextmanager
def manager(folder):
    """Gives the process, and a function that gets a path from it, once every agent has been read."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "wndl_scrapy.cli",
        "serve",
        "agents.toml",
        "--data=data",
        f"--port={port}",
    ]
    opener, began = build_opener(ProxyHandler({})), time.monotonic()

    def get(path):
        request = Request(f"http://127.0.0.1:{port}{path}", headers={"Authorization": f"Bearer {TOKEN}"})
        with opener.open(request) as response:
            return response.read()

    environment = os.environ | {"WNDL_TOKEN": TOKEN}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stderr=log) as process,
    ):
        try:
            while process.poll() is None:
                time.sleep(0.5)
                try:
                    if any(node["up"] for node in json.loads(get("/api/agents?limit=1"))["nodes"]):
                        break
                except OSError:
                    continue
            assert process.poll() is None, (folder / "log").read_text()
            print(f"Ready after {time.monotonic() - began:.1f} s")
            yield psutil.Process(process.pid), get
        finally:
            process.terminate()


def watch_all(folder, site):
    """All sites have the same page, so the snapshot that one real run takes is copied to every agent."""
    with tempfile.TemporaryDirectory() as name:
        write_agents(Path(name), 1, [site], 'every = "1d"')
        with manager(Path(name)) as (_, get):
            while not json.loads(get("/api/agents/agent-0"))["has_snapshot"]:
                time.sleep(0.5)
        snapshot = Database(Path(name, "data")).one("SELECT rows_digest, unfilled, baseline FROM snapshots")
    (folder / "data").mkdir(exist_ok=True)
    agents = load_agents(folder / "agents.toml", AgentSet(read_config(folder / "agents.toml"))).agents
    with Database(folder / "data", may_create=True).writing() as sql:
        for name, agent in agents.items():
            sql.execute("INSERT OR IGNORE INTO agents (name) VALUES (?)", (name,))
            # Or the broken ones would run at once, as if their scripts had just been mended.
            sql.execute("UPDATE agents SET edition = ? WHERE name = ?", (agent.revision, name))
            sql.execute(
                "INSERT INTO snapshots SELECT id, ?, ?, ?, ?, ? FROM agents WHERE name = ?",
                (time.time(), agent.script.folder, *snapshot, name),
            )


@click.group()
def main():
    print(f"{os.cpu_count()} cores; load average {os.getloadavg()[0]:.1f}")


@main.command()
@click.option("--agents", default=3000)
@click.option("--sites", default=100)
@click.option("--runs", "wanted", default=300)
@click.option("--changing", is_flag=True)
def runs(agents, sites, wanted, changing):
    """The schedule asks for more runs than the machine can make, so the rate is the machine's."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_agents(
            folder, agents, [start_site(n) for n in range(sites)], f'every = "{max(1, agents // 20)}s"'
        )
        watch_all(folder, start_site(sites))
        Notices.is_changing = changing
        with manager(folder) as (process, _):
            servers = [process, *process.children()]
            before = [sum(server.cpu_times()[:2]) for server in servers]
            database = sqlite3.connect(folder / "data/manager.sqlite")
            query = "SELECT started, finished, state, rows, cpu_seconds FROM runs WHERE finished ORDER BY finished"
            while len(done := database.execute(query).fetchall()) < wanted:
                assert process.status() != psutil.STATUS_ZOMBIE, "the manager stopped"
                time.sleep(1)
            own, scrapyd = (sum(s.cpu_times()[:2]) - b for s, b in zip(servers, before, strict=True))
            memory = process.memory_info().rss
    right = sum(run[2:4] == ("complete", ROWS_ON_A_PAGE) for run in done)
    seconds = done[-1][1] - min(run[0] for run in done)
    job = statistics.mean(run[4] for run in done)
    each = job + (own + scrapyd) / len(done)
    print(f"{agents:,} agents: {right} of {len(done)} runs complete in {seconds:.0f} s")
    print(f"{right / seconds * 3600:,.0f} runs an hour; the manager holds {memory / 2**20:.0f} MB")
    print(f"CPU a run: job {job:.2f} s, manager {own / len(done):.3f} s, Scrapyd {scrapyd / len(done):.3f} s")
    print(f"That CPU time allows {os.cpu_count() * 3600 / each:,.0f} runs an hour")
    sys.exit(right < len(done))


def fill(folder, agents, rows):
    """Rows go in as a run's do. Each agent has 30 runs, and one in fifty is broken.

    A tenth of its rows are a record's second version, which its last run found.
    """
    (folder / "data").mkdir()
    database, chance, now = Database(folder / "data", may_create=True), random.Random(1), time.time()
    words = [f"word{n}" for n in range(20_000)]
    characters = [chr(0x4E00 + n) for n in range(300)]
    for n in range(agents):
        titles = [
            " ".join(["notice", *chance.choices(words, k=5), "".join(chance.choices(characters, k=8))])
            for _ in range(rows // agents + (n < rows % agents))
        ]
        with database.writing() as sql:
            number = sql.execute(
                "INSERT INTO agents (name, collection, last_complete, broken_since) VALUES (?, 'all', ?, ?)",
                (f"agent-{n}", now, None if n % 50 else now),
            ).lastrowid
            sql.executemany(
                "INSERT INTO runs (agent, state, queued, started, finished, last_old_row, status, rows, new_rows)"
                " VALUES (?1, 'complete', ?2, ?2, ?2, 0, 0, ?3, 0)",
                [(number, now - 3600 * age, chance.randrange(100)) for age in range(30, 0, -1)],
            )
            sql.execute(
                "INSERT INTO jobs (run, shard, work, hosts, state) SELECT id, 1, '', '[]', 'done' "
                "FROM runs WHERE agent = ?",
                (number,),
            )
            last_run = database.value("SELECT max(id) FROM runs")
            records = len(titles) - len(titles) // 10
            found = [
                {"title": title, "url": f"https://site.example/{n}/{k % records}"}
                for k, title in enumerate(titles)
            ]
            later = found[records:] + found[len(found) - records : records]
            for run, given in (last_run - 1, found[:records]), (last_run, later):
                Repository(database).add(Delivery(number, run, 1, now, ("url",)), given)
                changes.report_changes(sql, number, run, now, may_null=True, may_remove=True)
                changes.make_current(sql, number, run, now, is_sure=True)


@main.command()
@click.option("--agents", default=3000)
@click.option("--rows", default=1_000_000)
def views(agents, rows):
    searches = ["notice", "word77", "notice word77", "absent", "noti", "一丁", "一丁丂七"]
    # The last is the worst case: each word is in every row, and the phrase is in none.
    searches += ['"notice word77"', '"example notice"']
    paths = ["/", "/?status=broken", "/?q=agent-29", "/?page=30", "/agents/agent-0", "/agents/agent-0/rows"]
    paths += [
        "/agents/agent-0/rows?q=notice",
        "/collections",
        "/collections/all",
        "/collections/all?before=500",
        "/runs/60",
    ]
    paths += ["/agents/agent-1", "/collections/all?view=current", "/collections/all?view=current&q=notice"]
    paths += [
        f"/agents/agent-1/rows?view={view}&q={q}"
        for view in ("current", "changes&since=0")
        for q in ("", "notice")
    ]
    paths += [f"/agents/agent-1/records/{key_of({'url': 'https://site.example/1/0'}, ['url']).hex()}"]
    paths += [f"/collections/all?q={search}" for search in searches]
    with tempfile.TemporaryDirectory() as name:
        folder, began = Path(name), time.process_time()
        fill(folder, agents, rows)
        size = (folder / "data/manager.sqlite").stat().st_size / 2**20
        print(f"Stored {rows:,} rows in {time.process_time() - began:.0f} s of CPU; {size:,.0f} MB")
        site = start_site(0)
        write_agents(folder, agents, [site], 'cron = "0 0 29 2 *"')
        watch_all(folder, site)
        with manager(folder) as (process, get):
            for path in paths:
                times, cpu = [], sum(process.cpu_times()[:2])
                for _ in range(5):
                    began = time.perf_counter()
                    get(quote(path, safe="/?=&"))
                    times.append(1000 * (time.perf_counter() - began))
                cpu = 1000 * (sum(process.cpu_times()[:2]) - cpu) / len(times)
                print(
                    f"median {statistics.median(times):4.0f} ms, slowest {max(times):4.0f}, CPU {cpu:4.0f}  {path}"
                )


if __name__ == "__main__":
    main()
