"""Handing a page the requests that do not pass through it: those of its workers, and of other sites' frames."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from playwright.async_api import Browser, CDPSession, Error

from wndl_scrapy.crawl.browser.network import Network, answer


class SharedWorkers:
    """It listens to the whole browser, and so gets every request that no page has taken."""

    _session: CDPSession

    def __init__(self) -> None:
        # By the id of the browser context.
        self._networks: dict[str, Network] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def attach(self, browser: Browser) -> None:
        self._session = await browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._on_request)
        await self._session.send("Fetch.enable")

    @contextmanager
    def served_by(self, network: Network) -> Iterator[None]:
        self._networks[network.context_id] = network
        try:
            yield
        finally:
            del self._networks[network.context_id]

    def _on_request(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._route(event))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _route(self, event: dict[str, Any]) -> None:
        target = await self._target(event["frameId"])
        network = self._networks.get(target.get("browserContextId", ""))
        if network and (network.is_in_full or target["type"] == "shared_worker"):
            await network.serve(self._session, event)
        elif not (network and target["type"] == "iframe" and network.leaves_unanswered(event)):
            with suppress(Error):
                await answer(self._session, event["requestId"], None)

    async def _target(self, target_id: str) -> dict[str, str]:
        try:
            found = await self._session.send("Target.getTargetInfo", {"targetId": target_id})
        except Error:
            return {}
        return dict(found["targetInfo"])
