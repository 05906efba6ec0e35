"""The Scrapyd that the manager starts for itself: on loopback, with a password, and never outliving it."""

from __future__ import annotations

import asyncio
import logging
import os
import secrets
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from wndl_scrapy.manager.config import NodeEntry

logger = logging.getLogger("wndl.manager")

_USER = "manager"
# The manager decides how many jobs run, so Scrapyd's own limit is out of the way.
_CONFIG = """[scrapyd]
max_proc = 1000
launcher = wndl_scrapy.manager.job.launcher.ForkingLauncher
poll_interval = 0.1
finished_to_keep = 1
logs_dir = logs
eggs_dir = eggs
dbs_dir = dbs
items_dir =
jobs_dir =
"""


async def supervise(folder: Path, on_start: Callable[[NodeEntry], None]) -> None:
    """Keeps one Scrapyd running until cancelled. Results that an earlier one left are still served."""
    # Scrapyd and its jobs end by a kill, and cannot remove their own temporary files.
    with TemporaryDirectory(prefix="wndl-", ignore_cleanup_errors=True) as temporary:
        await _supervise(folder, temporary, on_start)


async def _supervise(folder: Path, temporary: str, on_start: Callable[[NodeEntry], None]) -> None:
    while True:
        for leftovers in "eggs", "dbs":
            shutil.rmtree(folder / leftovers, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        # Scrapyd reads this file last, so no other configuration on the machine overrides it.
        (folder / "scrapy.cfg").write_text(_CONFIG)
        password = secrets.token_urlsafe()
        environment = {
            name: value
            for name, value in os.environ.items()
            if name != "WNDL_TOKEN" and not name.startswith(("SCRAPYD_", "SCRAPY_"))
        }
        # Scrapyd would log this warning, which is about itself, for every job.
        environment["PYTHONWARNINGS"] = "ignore:pkg_resources is deprecated"
        with (folder / "scrapyd.log").open("wb") as log:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "wndl_scrapy.manager.scrapyd_main"),
                cwd=folder,
                env=environment
                | {"SCRAPYD_USERNAME": _USER, "SCRAPYD_PASSWORD": password, "TMPDIR": temporary},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        try:
            assert process.stdout
            if port := (await process.stdout.readline()).strip():
                on_start(NodeEntry(f"http://127.0.0.1:{int(port)}", 1, _USER, password))
            await process.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        last_line = (folder / "scrapyd.log").read_text(errors="replace").strip().rpartition("\n")[2]
        logger.warning(
            "Scrapyd stopped with status %s, and will start again. %s", process.returncode, last_line
        )
        await asyncio.sleep(1)
