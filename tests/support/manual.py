"""Runs the examples of a page of the manual. docs/contributing.md says how they are written."""

import multiprocessing
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

from tests.support.server import BIN, ROOT
from wndl_scrapy.cli import main

BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
GAP = "…"
# Where the manual tells its reader to serve the folder site/. A test serves it on a free port.
SITE = "localhost:8000"
MOST_ROWS_SHOWN = 8
ROWS_BEFORE_A_GAP = 3
# This warning depends on who runs the tests.
_AS_ROOT = "Chromium runs without its sandbox"

_EXAMPLE = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?", re.MULTILINE)
_PLAIN_WNDL_COMMAND = re.compile(r"((?:\w+=\S+ )*)wndl ((?:'[^']*'|[^'|;&<>*$])*)")

# Most of a short run is the import of Scrapy, so commands are forked from a process that has done that once.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "tests.support.manual", "wndl_scrapy.cli.run"])


@dataclass
class Example:
    """A command of a page, with what the page shows for it and what it really did."""

    command: str
    span: tuple[int, int]
    shown: list[str]
    shown_status: int
    output: list[str]
    status: int

    @property
    def is_true(self):
        return self.status == self.shown_status and shows(self.shown, self.output)

    def rewritten(self):
        rows, others = _rows_and_others(self.output)
        lines = self.output if len(rows) <= MOST_ROWS_SHOWN else [*rows[:ROWS_BEFORE_A_GAP], GAP, *others]
        status = ["$ echo $?", str(self.status)] if self.status else []
        return "".join(f"{line}\n" for line in [f"$ {self.command}", *lines, *status])


def shows(shown, output):
    """Rows may come in any order, and a gap after one stands for more rows. Other lines keep their order."""
    rows, others = _rows_and_others(output)
    shown_rows, shown_others, has_more_rows = [], [], False
    for before, line in pairwise(["", *shown]):
        if _is_row(line):
            shown_rows.append(line)
        elif line == GAP and _is_row(before):
            has_more_rows = True
        else:
            shown_others.append(line)
    if Counter(shown_rows) - Counter(rows) or has_more_rows != (len(rows) > len(shown_rows)):
        return False
    pattern = "".join(map(_line_pattern, shown_others))
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in others)) is not None


def _is_row(line):
    return line.startswith('{"')


def _rows_and_others(lines):
    return [line for line in lines if _is_row(line)], [line for line in lines if not _is_row(line)]


def _line_pattern(line):
    if line == GAP:
        return r"(?:.*\n)+"
    return ".*".join(map(re.escape, line.split(GAP))) + r"\n"


def run_page(text, folder):
    """Saves the page's files in the folder, which becomes a project, and runs its commands in order."""
    for name in "scripts", "spiders":
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "scrapy.cfg", folder)
    with _serving(folder / "site") as host:
        for block in BLOCK.finditer(text):
            language, title, body = block.groups()
            if title:
                (folder / title).parent.mkdir(parents=True, exist_ok=True)
                (folder / title).write_text(body.replace(SITE, host), "utf-8")
            if language == "console":
                yield from (
                    _run_example(match, folder, host) for match in _EXAMPLE.finditer(text, *block.span(3))
                )


def _run_example(match, folder, host):
    command, shown, shown_status = match.groups()
    with tempfile.NamedTemporaryFile() as log:
        status = _run_command(command.replace(SITE, host), folder, log)
        output = Path(log.name).read_text("utf-8")
    output = output.replace(host, SITE)
    lines = [line.rstrip() for line in output.rstrip().splitlines() if _AS_ROOT not in line]
    return Example(command, match.span(), shown.splitlines(), int(shown_status or 0), lines, status)


def _run_command(command, folder, log):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "100"}
    plain = _PLAIN_WNDL_COMMAND.fullmatch(command)
    if not plain:
        return subprocess.call(command, shell=True, cwd=folder, env=environment, stdout=log, stderr=log)
    environment |= dict(word.split("=", 1) for word in shlex.split(plain[1]))
    words = shlex.split(plain[2])
    if words[0] == "run":
        words[1:1] = ["-s", "DOWNLOAD_DELAY=0"]
    child = _FORKS.Process(target=_wndl, args=(words, folder, environment, log.name))
    child.start()
    child.join()
    return child.exitcode


def _wndl(words, folder, environment, log_path):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    for stream in sys.stdout, sys.stderr:
        os.dup2(log, stream.fileno())
    main(words, prog_name="wndl")


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def _serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"localhost:{server.server_port}"
        finally:
            server.shutdown()
