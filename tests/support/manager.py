"""`wndl serve` and Scrapyd nodes, as real processes on loopback."""

import io
import json
import os
import re
import socket
import subprocess
from contextlib import suppress
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import psutil

from tests.support.scripts import HOST, LIST, each, edge, field, node, rule, script, start, tag
from tests.support.server import BIN, run, wait_until

TOKEN = "the-token-of-the-tests"
# A schedule that does not come while a test runs.
NEVER = {"cron": "0 0 29 2 *"}
IMPOLITE = '[hosts."*"]\nconcurrency = 16\ndelay = 0\n[defaults]\nsettings = { RETRY_TIMES = 0 }\n'
BY_WORD = script(edge(HOST + "/word/${word}", "list"), LIST, inputs=tag("Input", Name="word"))
TIMES = ("_first_seen", "_last_seen", "_run", "_time")
PRODUCTS = {
    "Kettle": "$24",
    "Toaster": "$31",
    "Café press": "$18",
    "Blender": "$45",
    "Scales": "$12",
    "Mixer": "$80",
}


def shop_page(prices, price_class="price"):
    items = (
        f'<li><h3>{name}</h3><span class="{price_class}">{price}</span></li>'
        for name, price in prices.items()
    )
    return f"<!DOCTYPE html><html><title>Shop</title><body><ul>{''.join(items)}</ul></body></html>"


def shop_script(path, key="name"):
    records = each("li", field("name", "h3"), field("price", ".price"))
    return script(
        start(path, "list"), node("list", rule(records)), inputs=tag("Key", Column=key) if key else ""
    )


def products(prices):
    return [{"name": name, "price": price} for name, price in prices.items()]


def titles_at(path):
    return script(start(path, "list"), LIST)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def table(heading, **keys):
    return "".join([f"{heading}\n", *(f"{key} = {toml(value)}\n" for key, value in keys.items())])


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Served:
    """A manager, with its agents file, scripts and data in one folder."""

    def __init__(self, folder, site, head=IMPOLITE):
        self.folder, self.site, self.head = folder, site, head
        self.entries, self.process = {}, None
        self.data = folder / "data"

    def write(self, name, text):
        draft = self.folder / "draft"
        draft.write_text(text.replace(HOST, self.site.url), "utf-8")
        draft.replace(self.folder / name)

    def enter(self, name, text=None, **keys):
        file = keys.pop("script", None) or re.sub(r"\W", "_", name) + ".xml"
        if text:
            self.write(file, text)
        schedule = {} if keys.keys() & {"every", "cron"} else NEVER
        self.entries[name] = table("[[agent]]", name=name, script=file, **schedule, **keys)

    def save(self):
        self.write("agents.toml", "\n".join([self.head, *self.entries.values()]))

    def add(self, name, text=None, **keys):
        """To a manager that is running."""
        self.enter(name, text, **keys)
        self.save()
        return self.until(name, lambda agent: agent.get("script") or agent.get("cause"))

    def start(self, **environment):
        self.save()
        with (self.folder / "manager.log").open("w") as log:
            self.process = subprocess.Popen(
                [BIN / "wndl", "serve", "agents.toml", "--data", "data", "--port", "0"],
                cwd=self.folder,
                env=os.environ | {"WNDL_TOKEN": TOKEN} | environment,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        wait_until(lambda: "agents can run" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = re.search(r"at (http\S+)/ ", self.log)[1]
        return self

    @property
    def log(self):
        return (self.folder / "manager.log").read_text("utf-8")

    @property
    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        family = self.family
        self.process.kill()
        self.process.wait()
        wait_until(lambda: all(map(is_gone, family)))

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(120) == 0, self.log
            assert "Traceback" not in self.log, self.log

    def ask(self, path, method="GET", headers=None, data=None):
        """The status, the body and the headers."""
        headers = {"Authorization": f"Bearer {TOKEN}"} if headers is None else headers
        request = Request(
            self.url + quote(path, safe="/?=&%"), data and json.dumps(data).encode(), headers, method=method
        )
        try:
            response = urlopen(request, timeout=120)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode(errors="surrogateescape"), response.headers

    def get(self, path):
        return json.loads(self.ask(f"/api{path}")[1])

    def act(self, name, action):
        status, body, _ = self.ask(f"/api/agents/{quote(name)}/{action}", "POST")
        assert status < 300, body
        return json.loads(body)

    def until(self, name, condition):
        return self._until(f"/agents/{quote(name)}", condition)

    def _until(self, path, condition):
        return wait_until(lambda: condition(view := self.get(path)) and view, pause=0.1)

    def finished(self, number):
        return self._until(f"/runs/{number}", lambda run: run["finished"])

    def run(self, name):
        return self.finished(self.act(name, "run")["run"])

    def rows(self, name, *options):
        return run("wndl", "rows", name, "--data", self.data, *options)

    def stored(self, name, view="all"):
        """The rows of a view, without their times."""
        lines = self.ask(f"/api/agents/{name}/export.jsonl?view={view}")[1].splitlines()
        return [{k: v for k, v in json.loads(line).items() if k not in TIMES} for line in lines]

    def export(self, name, file_format, query=""):
        status, body, _ = self.ask(f"/api/agents/{name}/export.{file_format}?{query}")
        assert status == 200, body
        return io.BytesIO(body.encode(errors="surrogateescape"))

    def events(self, name, without=("current",)):
        """Those that its site's /hook has had, each once."""
        posted = [json.loads(received.body) for received in self.site.log if received.target == "/hook"]
        posted = [event for event in posted if event["event"] not in without]
        return list({event["id"]: event for event in posted if event["agent"] == name}.values())


class Scrapyd:
    """As a user would start one on another machine."""

    def __init__(self, folder, options=""):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        folder.mkdir()
        (folder / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\n{options}")
        self.folder, self.url = folder, f"http://127.0.0.1:{port}"

    def start(self, **environment):
        self.process = subprocess.Popen(
            [BIN / "scrapyd", "--pidfile=", "--logfile=server.log"],
            cwd=self.folder,
            env=os.environ | environment,
            stderr=subprocess.DEVNULL,
        )
        return self

    def kill(self):
        """Only Scrapyd itself. Its jobs must end of their own accord."""
        if self.process.poll() is None:
            jobs = psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
            self.process.wait()
            wait_until(lambda: all(map(is_gone, jobs)))
