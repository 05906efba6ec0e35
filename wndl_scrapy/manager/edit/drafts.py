"""Finding the rows at an address, for a new agent. A draft lives in memory until it is saved."""

from __future__ import annotations

import asyncio
import secrets
import signal
import threading
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from wndl_scrapy.crawl.child import ChildCrashedError, call_in_child
from wndl_scrapy.errors import InputError, LearnError, WndlError
from wndl_scrapy.learn.access import Access
from wndl_scrapy.learn.discover.site import ProvedScript
from wndl_scrapy.manager.politeness import one_permit_settings
from wndl_scrapy.manager.service import Manager
from wndl_scrapy.manager.wording import without_flags
from wndl_scrapy.record.discover_address import AddressOrder, page_and_script
from wndl_scrapy.web.address import is_web, resolve, split_login

_KEPT_DRAFTS = 20
_AT_ONCE = 3
_LONGEST_SECONDS = 600


@dataclass
class AgentDraft:
    url: str
    found: ProvedScript | None = None
    problem: str | None = None
    task: asyncio.Task[None] | None = None

    @property
    def is_done(self) -> bool:
        return bool(self.found or self.problem)


class Drafts:
    def __init__(self, manager: Manager) -> None:
        self._manager = manager
        self._drafts: dict[str, AgentDraft] = {}

    def get(self, draft: str) -> AgentDraft | None:
        return self._drafts.get(draft)

    def start(self, typed: str, *, with_details: bool) -> str:
        """Gives the draft's id. Raises InputError."""
        draft, identity = AgentDraft(_address(typed)), secrets.token_hex(8)
        done = [other for other, each in self._drafts.items() if each.is_done]
        if len(self._drafts) - len(done) >= _AT_ONCE:
            raise InputError(f"{_AT_ONCE} addresses are being read already; try again in a minute")
        for old in done[:-_KEPT_DRAFTS]:
            del self._drafts[old]
        self._drafts[identity] = draft
        draft.task = asyncio.create_task(self._find(draft, with_details))
        return identity

    async def _find(self, draft: AgentDraft, with_details: bool) -> None:
        config, hosts = self._manager.run_states.agent_set.config, [urlsplit(draft.url).hostname or ""]
        settings: dict[str, Any] = config.default_settings | one_permit_settings(hosts, config.hosts)
        order = AddressOrder(draft.url, Access(settings), with_details)
        try:
            async with self._manager.dispatcher.borrowing_a_permit(hosts):
                draft.found = await _discover_or_list(order)
        except ChildCrashedError:
            draft.problem = f"Reading the site crashed, or took over {_LONGEST_SECONDS // 60} minutes"
        except (WndlError, OSError) as error:
            draft.problem = without_flags(str(error))


def _address(typed: str) -> str:
    typed = typed.strip()
    url = resolve(typed if "://" in typed else f"https://{typed}")
    if not url or not is_web(url):
        raise InputError("That is not a web address; paste one that begins with http:// or https://")
    if split_login(url)[1]:
        raise InputError(
            "The address holds a password; upload a script, and give it the password as a secret"
        )
    return url


async def _discover_or_list(order: AddressOrder) -> ProvedScript:
    """Records that have no pages of their own are still worth having."""
    try:
        return await _in_a_child(order)
    except LearnError as error:
        if not order.with_details:
            raise
        found = await _in_a_child(replace(order, with_details=False))
        return replace(
            found, notes=(*found.notes, f"there are no details, as {str(error).partition(';')[0]}")
        )


async def _in_a_child(order: AddressOrder) -> ProvedScript:
    """The thread is a daemon, so the manager can stop meanwhile. The child then ends with it."""
    result = Future[ProvedScript]()

    def wait() -> None:
        result.set_running_or_notify_cancel()
        try:
            result.set_result(call_in_child(_discover, order))
        except (WndlError, OSError) as error:
            result.set_exception(error)

    threading.Thread(target=wait, daemon=True).start()
    return await asyncio.wrap_future(result)


def _discover(order: AddressOrder) -> ProvedScript:
    signal.alarm(_LONGEST_SECONDS)
    return page_and_script(order)[1]
