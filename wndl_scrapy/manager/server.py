"""Starting and stopping the whole manager."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import aiohttp
from aiohttp import web
from filelock import FileLock, Timeout

from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.config import Config, read_config
from wndl_scrapy.manager.service import Manager
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.upgrade import open_data
from wndl_scrapy.manager.ui.access import load_token
from wndl_scrapy.manager.ui.routes import application

# Long enough for a manager that was just killed to be gone.
_LOCK_SECONDS = 3


def serve(agents: Path, data: Path, host: str, port: int, on_ready: Callable[[str, str], None]) -> None:
    """Runs until SIGINT or SIGTERM. `on_ready` is given the page's address and the token. Raises InputError."""
    config = read_config(agents)
    lock = FileLock(data / "lock")
    try:
        data.mkdir(0o700, parents=True, exist_ok=True)
        lock.acquire(_LOCK_SECONDS)
        token = load_token(data)
    except Timeout:
        raise InputError(
            f"{data}: another manager is using this folder; stop it, or choose another"
        ) from None
    except OSError as error:
        raise InputError(f"{data}: cannot keep data here: {error.strerror}; choose another --data") from None
    database = open_data(data.absolute(), may_create=True)
    with lock, database.explaining(), suppress(asyncio.CancelledError):
        asyncio.run(_serve(agents, config, database, (host, port), token, on_ready))


async def _serve(
    agents: Path,
    config: Config,
    database: Database,
    address: tuple[str, int],
    token: str,
    on_ready: Callable[[str, str], None],
) -> None:
    task = asyncio.current_task()
    assert task
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
        manager = Manager(agents, config, database, session)
        runner = web.AppRunner(application(manager, token), access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            on_ready(await _listen(runner, *address), token)
            await manager.run()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int) -> str:
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
        raise InputError(f"cannot listen on {host} port {port}: {cause}; check --host and --port") from None
    return f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/"
