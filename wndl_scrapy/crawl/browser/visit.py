"""Driving one page: waiting until it has shown what it has, and clicking or scrolling for more."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from playwright.async_api import Dialog, Error, Page

from wndl_scrapy.crawl.browser.merge import Merger
from wndl_scrapy.crawl.browser.network import Network
from wndl_scrapy.crawl.browser.page_errors import SKIP_HINT, PageErrors, RenderError, endpoint
from wndl_scrapy.crawl.browser.view import DomState, RenderedState
from wndl_scrapy.crawl.convert import to_page
from wndl_scrapy.engine.fetch import Extracted, Failed, Fetch, Gone, Outcome
from wndl_scrapy.engine.rows import contents, digest
from wndl_scrapy.language.model import Render


class _Calm(NamedTuple):
    """How long a page must stay as it is, and the longest of its timers that is waited for, in seconds."""

    quiet: float
    timer: float


_TO_GO_ON = _Calm(0.2, 2)
_TO_END = _Calm(1, 10)
_POLL_SECONDS = 0.1
_LONGEST_HELD_BACK_SECONDS = 300


@dataclass(frozen=True)
class Terms:
    """What the crawl allows a visit."""

    # Seconds for the page to load, and again for each click or scroll.
    wait: float
    max_bytes: int
    note: Callable[[str], None]
    is_stopping: Callable[[], bool]


class _DeadEndError(Exception):
    """The browser has gone to a page that does not exist."""


class PageDriver:
    # The state that was merged last.
    view: RenderedState
    _read: Extracted
    # The identity of the state that was clicked last.
    _clicked: bytes

    def __init__(
        self, fetch: Fetch, render: Render, network: Network, troubles: PageErrors, terms: Terms
    ) -> None:
        self._fetch, self._render, self._terms = fetch, render, terms
        self._network, self._troubles = network, troubles
        self._acts = bool(render.click or render.scroll)
        self._merger = Merger()
        self._latest: tuple[DomState, RenderedState] | None = None
        self._total: float | None = None
        self._has_popup = self._has_reached_max = False
        # What the page asked after the last click.
        self._question: str | None = None

    async def run(self, page: Page) -> Outcome:
        """Raises RenderError, PageError, TimeoutError or Playwright's Error."""
        self._page = page
        page.on("popup", lambda _: setattr(self, "_has_popup", True))
        page.on("dialog", self._decline)
        try:
            view = await self._settle(_TO_GO_ON if self._render.wait_for else _TO_END)
        except _DeadEndError:
            return Gone(self._network.document.status)
        self._take(view)
        if not view.sightings:
            self._troubles.check_end(says_empty=view.says_empty)
        if self._acts:
            try:
                await self._load_more()
            except _DeadEndError:
                self._troubles.check_end()
        return self._merged()

    async def _decline(self, dialog: Dialog) -> None:
        """Nobody knows what a yes would do. Leaving a page is the click's own purpose."""
        if dialog.type in ("confirm", "prompt"):
            self._question = dialog.message
        with suppress(Error):
            await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())

    def _merged(self) -> Extracted:
        records, passes, last = self._merger.records, self._fetch.hop.node.passes, self._read
        return replace(
            last,
            identity=digest((last.identity, [column.digest for column in contents(records)])),
            records=records,
            says_empty=last.says_empty and not records,
            size=passes.size(records),
            total=self._total,
            misreads=self._merger.misreads,
            has_reached_max=self._has_reached_max,
        )

    async def _load_more(self) -> None:
        render, loads = self._render, 0
        while loads != render.max and await self._load_once():
            loads += 1
        if loads == render.max:
            self._total, self._has_reached_max = None, True
            return
        self._troubles.check_end()
        if render.click and not loads and self.view.sightings and not self.view.has(render.click):
            self._terms.note(f"a page had nothing that matches Click={render.click} ({render.place})")

    async def _load_once(self) -> bool:
        """Whether more records could be brought out."""
        # A page that seems to have ended gets time to grow, or to show its button again.
        for is_last_try in False, True:
            has_moved = self._render.scroll
            while has_moved:
                has_moved = await self._scroll()
                if self._take(await self._settle(_TO_GO_ON)):
                    return True
            if await self._click():
                return await self._await_click() or await self._click_again()
            if not is_last_try and self._take(await self._settle(_TO_END)):
                return True
        return False

    async def _await_click(self) -> bool:
        for calm in _TO_GO_ON, _TO_END:
            if self._take(await self._settle(calm), by_click=True):
                return True
        if self._has_popup:
            raise RenderError("the click opened another window, which is not read", is_final=True)
        if self._question is not None:
            raise RenderError(f"the click asked {self._question[:80]!r}, and was told no", is_final=True)
        return False

    async def _click_again(self) -> bool:
        """A click that changed nothing may have come before the page's scripts were listening."""
        self._troubles.check_end()
        if (
            self._troubles.has_met_dead_link
            or self._read.identity != self._clicked
            or not await self._click()
        ):
            return False
        if await self._await_click():
            return True
        self._terms.note(
            f"a list ended though Click={self._render.click} could still be clicked ({self._render.place}); "
            "a <Total> would prove it whole"
        )
        return False

    async def _scroll(self) -> bool:
        return bool(
            await self._call("scroll", self.view.sightings[-1].element if self.view.sightings else None)
        )

    async def _click(self) -> bool:
        self._has_popup, self._question, self._clicked = False, None, self._read.identity
        point = (
            await self._call("aim", self.view.elements(self._render.click)) if self._render.click else None
        )
        if point:
            await asyncio.wait_for(self._page.mouse.click(*point), self._terms.wait)
        return point is not None

    def _take(self, view: RenderedState, *, by_click: bool = False) -> bool:
        """Merges a state, and says whether it had a new record."""
        if isinstance(view.outcome, Failed):
            raise RenderError(view.outcome.reason, is_final=True)
        self.view = view
        self._read = read = view.outcome
        if read.total is not None and (read.records or self._total is None):
            self._total = read.total
        if has_news := bool(self._merger.add(view.sightings, by_click=by_click, misreads=read.misreads)):
            self._troubles.records_came()
        return has_news

    async def _settle(self, calm: _Calm) -> RenderedState:
        """The page once it has what was waited for, asks for nothing and shows the same records."""
        network, wait = self._network, self._terms.wait
        start = since = now = time.monotonic()
        held_back, shown = 0.0, None
        lack: str | None
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self._terms.is_stopping():
                raise RenderError("the run ended before the page did", is_final=True)
            before, now = now, time.monotonic()
            held_back += now - before if network.is_held_back else 0
            is_late = now - start - min(held_back, _LONGEST_HELD_BACK_SECONDS) > wait
            if network.pending:
                lack = f"was still waiting for {network.pending[0].url}; {SKIP_HINT}"
            elif (snapshot := await self._snapshot()) is None:
                lack = "had not loaded"
            else:
                view = self._view(snapshot)
                if (seen := view.outcome.identity if isinstance(view.outcome, Extracted) else None) != shown:
                    since, shown = now, seen
                still, silent = now - since, 0 if network.pending else now - network.last_active
                if silent >= _TO_GO_ON.quiet:
                    self._check_document()
                # Having no record is a kind of end.
                needed = calm if view.sightings and not view.says_empty else _TO_END
                lack = self._lack(view, snapshot.timer, needed, still, silent)
                if not lack and (is_late or min(still, silent) >= needed.quiet):
                    if silent < needed.quiet <= still:
                        self._terms.note(f"a rendered page {self._restlessness}")
                    return view
            if is_late:
                self._troubles.check()
                raise RenderError(f"after {wait:g} s, the page {lack}{self._troubles.suspect}")

    def _lack(
        self, view: RenderedState, timer: float | None, calm: _Calm, still: float, silent: float
    ) -> str | None:
        if (selector := self._render.wait_for) and not view.has(selector) and not view.says_empty:
            return f"had nothing that matches WaitFor={selector}"
        if silent < _TO_GO_ON.quiet:
            return self._restlessness
        if still < _TO_GO_ON.quiet:
            return "was still changing its records"
        if timer is not None and timer <= calm.timer:
            return "was still waiting on a timer of its own"
        return None

    @property
    def _restlessness(self) -> str:
        return f"kept asking for {endpoint(self._network.last_url)}; {SKIP_HINT}"

    def _check_document(self) -> None:
        self._troubles.check()
        if self._network.document.status in (404, 410):
            raise _DeadEndError

    async def _snapshot(self) -> DomState | None:
        """None while the browser is between documents."""
        try:
            told = await self._call("snapshot", self._acts)
        except Error as error:
            if "navigat" not in error.message:
                raise
            return None
        snapshot = DomState(**told) if told else None
        if snapshot and snapshot.url.startswith("chrome-error:"):
            self._check_document()
            raise RenderError("the browser could not show the page that it was sent to")
        return snapshot if snapshot and snapshot.is_loaded else None

    def _view(self, snapshot: DomState) -> RenderedState:
        if self._latest is None or self._latest[0] != snapshot:
            headers = to_page(self._network.document, self._fetch).headers
            view = RenderedState(self._fetch, snapshot, headers, self._network.has_navigated)
            if 0 < (limit := self._terms.max_bytes) < len(view.page.body):
                raise RenderError(
                    f"the rendered page is larger than DOWNLOAD_MAXSIZE ({limit:,} bytes)", is_final=True
                )
            self._latest = snapshot, view
        return self._latest[1]

    async def _call(self, function: str, argument: object) -> Any:
        call = self._page.evaluate(f"argument => window.__wndl?.{function}(argument)", argument)
        return await asyncio.wait_for(call, self._terms.wait)
