"""One Scrapyd node, as the manager talks to it."""

from __future__ import annotations

import gzip
import json
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, nullcontext
from dataclasses import asdict
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import aiohttp

from wndl_scrapy.manager.config import NodeEntry
from wndl_scrapy.manager.job.orders import ARGUMENT, OUTCOME, RESULTS, SPIDER, JobArgument, Outcome
from wndl_scrapy.storage.atomic import replacing

# Scrapyd answers nothing while it lists a new egg's spiders, which starts a process.
_SLOW_SECONDS = 180


class NodeError(Exception):
    """The node cannot be reached, or it refused."""


class ScrapydNode:
    def __init__(self, name: str, entry: NodeEntry, project: str, session: aiohttp.ClientSession) -> None:
        self.name, self.entry = name, entry
        self._project, self._session = project, session
        self.timeout: float = 30
        # The egg that it is known to have, and the older ones that it still holds.
        self.egg: str | None = None
        self._old_eggs: set[str] = set()
        # The attempts that it has accepted since it was last down. One that leaves no outcome has crashed.
        self.accepted: set[int] = set()
        # For each attempt under way: when it was first seen, and when its log was last copied.
        self.followed: dict[int, tuple[float, float]] = {}
        self.problem: str | None = None
        self.last_heard = time.monotonic()

    @property
    def is_up(self) -> bool:
        return self.egg is not None

    def mark_down(self, problem: str) -> None:
        self.egg, self.problem = None, problem
        self.accepted.clear()
        self.followed.clear()

    async def deploy(self, version: str, egg: bytes) -> None:
        versions = (await self._call("GET", "listversions.json"))["versions"]
        if version not in versions or not await self._can_open(version):
            form = aiohttp.FormData({"project": self._project, "version": version})
            form.add_field("egg", egg, filename="agents.egg")
            await self._call("POST", "addversion.json", form, _SLOW_SECONDS)
        self.egg, self._old_eggs = version, set(versions) - {version}

    async def _can_open(self, version: str) -> bool:
        """A kill may have left half an egg. A whole one is not sent again, as jobs may be reading it."""
        try:
            await self._call("GET", "listspiders.json", {"_version": version}, _SLOW_SECONDS)
        except NodeError:
            return False
        return True

    async def drop_old_eggs(self, in_use: Collection[str]) -> None:
        for version in self._old_eggs.difference(in_use):
            await self._call("POST", "delversion.json", {"project": self._project, "version": version})
            self._old_eggs.remove(version)

    async def jobs(self) -> set[str]:
        """The IDs of the jobs under way."""
        listed = await self._call("GET", "listjobs.json")
        if not self.problem:
            self.last_heard = time.monotonic()
        return {job["id"] for job in (*listed["pending"], *listed["running"])}

    async def start(self, attempt: int, version: str, argument: JobArgument) -> None:
        form = {"project": self._project, "spider": SPIDER, "_version": version, "jobid": str(attempt)}
        text = json.dumps(asdict(argument), separators=(",", ":"))
        await self._call("POST", "schedule.json", form | {ARGUMENT: text})
        self.accepted.add(attempt)

    async def signal(self, job: str, name: str) -> None:
        await self._call("POST", "cancel.json", {"project": self._project, "job": job, "signal": name})

    async def outcome(self, attempt: int) -> Outcome | None:
        async with self._request("GET", self._result(attempt, OUTCOME)) as response:
            # A power cut can leave the file empty.
            text = await response.read() if response.ok else b""
            return Outcome(**json.loads(text)) if text.endswith(b"}") else None

    async def read(self, attempt: int, kind: str) -> bytes:
        """A small file, which is empty if the node has none."""
        async with self._request("GET", self._result(attempt, kind)) as response:
            return await response.read() if response.ok else b""

    async def download(self, attempt: int, kind: str, target: Path, *, compresses: bool = True) -> bool:
        """Writes the file to `target`, whole or not at all. False if the node has no such file."""
        async with self._request("GET", self._result(attempt, kind)) as response:
            if not response.ok:
                return False
            target.parent.mkdir(parents=True, exist_ok=True)
            # This runs in the event loop, which a sync to disk would hold up.
            with (
                replacing(target, fsync=False) as draft,
                gzip.GzipFile("", "wb", compresslevel=3, fileobj=draft)
                if compresses
                else nullcontext(draft) as file,
            ):
                async for chunk in response.content.iter_any():
                    file.write(chunk)
            return True

    def _result(self, attempt: int, kind: str) -> str:
        return f"logs/{self._project}/{RESULTS}/{attempt}.{kind}"

    async def _call(self, method: str, path: str, form: Any = None, seconds: float | None = None) -> Any:
        query = ""
        if method == "GET":
            query, form = f"?{urlencode({'project': self._project, **(form or {})})}", None
        async with self._request(method, path + query, form, seconds) as response:
            reply = json.loads(await response.read())
            if reply["status"] != "ok":
                raise NodeError(f"it refused {path}: {reply['message'].strip().splitlines()[-1]}")
            return reply

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, form: object = None, seconds: float | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        login = b64encode(f"{self.entry.user}:{self.entry.password}".encode()).decode()
        try:
            async with self._session.request(
                method,
                f"{self.entry.url}/{path}",
                data=form,
                headers={"Authorization": f"Basic {login}"} if self.entry.user else {},
                timeout=aiohttp.ClientTimeout(sock_connect=self.timeout, sock_read=seconds or self.timeout),
                allow_redirects=False,
            ) as response:
                if response.status == HTTPStatus.UNAUTHORIZED:
                    raise NodeError("it refused the password; check user and password_env")
                if response.status not in (HTTPStatus.OK, HTTPStatus.NOT_FOUND):
                    raise NodeError(f"it answered HTTP {response.status}")
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NodeError(f"it does not answer: {str(error) or 'timed out'}") from None
        except (ValueError, KeyError, TypeError, IndexError):
            raise NodeError("its answer is not Scrapyd's; check the url") from None
