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
from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.engine.rows import digest, summarize_fields
from wndl_scrapy.heuristics.page_signs import sign_of_refusal
from wndl_scrapy.language.model import Render


class _Stability(NamedTuple):
    """How long a page must stay as it is, and the longest of its timers that is waited for, in seconds."""

    quiet: float
    timer: float


# Going on to the next click or scroll needs less certainty than deciding that the list has ended.
_TO_GO_ON = _Stability(0.2, 2)
_TO_END = _Stability(1, 10)
_POLL_SECONDS = 0.1
# An application may show its sign-in form for a moment while it starts.
_REFUSAL_SECONDS = 5
_LONGEST_HELD_BACK_SECONDS = 300


@dataclass(frozen=True)
class DriverOptions:
    """The limits that the crawl sets a page, and the driver's ways to reach the crawl."""

    # Seconds for the page to load, and again for each click or scroll.
    wait: float
    max_bytes: int
    note: Callable[[str], None]
    is_stopping: Callable[[], bool]


class _DeadLinkError(Exception):
    """The browser has gone to a page that does not exist."""


class _SettleClock:
    """Times one wait for a page to settle."""

    def __init__(self) -> None:
        self.now = self._start = self._last_change = time.monotonic()
        self._held_back = 0.0
        self._identity: bytes | None = None

    def tick(self, is_held_back: bool) -> None:
        previous, self.now = self.now, time.monotonic()
        if is_held_back:
            self._held_back += self.now - previous

    @property
    def elapsed(self) -> float:
        """The time that our own limits kept the page's requests waiting does not count."""
        return self.now - self._start - min(self._held_back, _LONGEST_HELD_BACK_SECONDS)

    def seconds_showing(self, view: RenderedState) -> float:
        """How long the page has shown the records that it shows now."""
        identity = view.outcome.identity if isinstance(view.outcome, Extracted) else None
        if identity != self._identity:
            self._identity, self._last_change = identity, self.now
        return self.now - self._last_change


class PageDriver:
    # The state that was merged last.
    view: RenderedState
    _read: Extracted
    # The identity of the state that was clicked last.
    _clicked: bytes

    def __init__(
        self, fetch: Fetch, render: Render, network: Network, errors: PageErrors, options: DriverOptions
    ) -> None:
        self._fetch, self._render, self._options = fetch, render, options
        self._network, self._errors = network, errors
        self._acts = bool(render.click or render.scroll)
        self._merger = Merger()
        self._latest: tuple[DomState, RenderedState] | None = None
        self._total: float | None = None
        self._has_reached_max = False
        self._is_loading = True
        # What the page asked after the last click.
        self._question: str | None = None

    async def run(self, page: Page) -> Outcome:
        """Raises RenderError, PageError, TimeoutError or Playwright's Error."""
        self._page = page
        page.on("dialog", self._decline)
        try:
            view = await self._settle(_TO_GO_ON if self._render.wait_for else _TO_END)
        except _DeadLinkError:
            return Gone(self._network.document.status)
        self._is_loading = False
        if isinstance(view.outcome, Failed):
            # The spider judges it, as it does a plain page.
            self.view = view
            return view.outcome
        self._merge(view)
        if not view.shown_records:
            self._errors.check_end(says_empty=view.says_empty)
        if self._acts:
            try:
                await self._load_more()
            except _DeadLinkError:
                self._errors.check_end()
        return self._merged()

    async def _decline(self, dialog: Dialog) -> None:
        """Nobody knows what a yes would do. Leaving a page is the click's own purpose."""
        if dialog.type in ("confirm", "prompt"):
            self._question = dialog.message
        with suppress(Error):
            await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())

    def _merged(self) -> Extracted:
        records, rule_set, last = self._merger.records, self._fetch.hop.node.rule_set, self._read
        return replace(
            last,
            identity=digest((last.identity, [column.digest for column in summarize_fields(records)])),
            records=records,
            says_empty=last.says_empty and not records,
            size=rule_set.size(records),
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
        self._errors.check_end()
        if render.click and not loads and self.view.shown_records and not self.view.has(render.click):
            self._options.note(f"a page had nothing that matches Click={render.click} ({render.place})")

    async def _load_once(self) -> bool:
        """Whether more records could be brought out."""
        # A page that seems to have ended gets time to grow, or to show its button again.
        for is_last_try in False, True:
            has_moved = self._render.scroll
            while has_moved:
                has_moved = await self._scroll()
                if self._merge(await self._settle(_TO_GO_ON)):
                    return True
            if await self._click():
                return await self._await_click() or await self._click_again()
            if not is_last_try and self._merge(await self._settle(_TO_END)):
                return True
        return False

    async def _await_click(self) -> bool:
        for stability in _TO_GO_ON, _TO_END:
            if self._merge(await self._settle(stability), by_click=True):
                return True
        if self._network.has_opened_window:
            raise RenderError("the click opened another window, which is not read", is_final=True)
        if self._question is not None:
            raise RenderError(f"the click asked {self._question[:80]!r}, and was told no", is_final=True)
        return False

    async def _click_again(self) -> bool:
        """A click that changed nothing may have come before the page's scripts were listening."""
        self._errors.check_end()
        if self._errors.has_met_dead_link or self._read.identity != self._clicked or not await self._click():
            return False
        if await self._await_click():
            return True
        self._options.note(
            f"a list ended though Click={self._render.click} could still be clicked ({self._render.place}); "
            "a <Total> would prove it whole"
        )
        return False

    async def _scroll(self) -> bool:
        return bool(
            await self._call(
                "scroll", self.view.shown_records[-1].element if self.view.shown_records else None
            )
        )

    async def _click(self) -> bool:
        self._network.has_opened_window = False
        self._question, self._clicked = None, self._read.identity
        point = (
            await self._call("aim", self.view.elements(self._render.click)) if self._render.click else None
        )
        if point:
            await asyncio.wait_for(self._page.mouse.click(*point), self._options.wait)
        return point is not None

    def _merge(self, view: RenderedState, *, by_click: bool = False) -> bool:
        """Merges a state, and says whether it had a new record."""
        if isinstance(view.outcome, Failed):
            raise RenderError(view.outcome.reason, is_final=True, kind=view.outcome.kind)
        self.view = view
        self._read = read = view.outcome
        if read.total is not None and (read.records or self._total is None):
            self._total = read.total
        if has_new_records := bool(
            self._merger.add(view.shown_records, by_click=by_click, misreads=read.misreads)
        ):
            self._errors.records_came()
        return has_new_records

    async def _settle(self, stability: _Stability) -> RenderedState:
        """Waits until the page has what was waited for, asks for nothing and shows the same records."""
        clock = _SettleClock()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self._options.is_stopping():
                raise RenderError("the run ended before the page did", is_final=True)
            clock.tick(self._network.is_held_back)
            is_late = clock.elapsed > self._options.wait
            obstacle: str | None
            if self._network.pending:
                obstacle = f"was still waiting for {self._network.pending[0].url}; {SKIP_HINT}"
            elif (dom_state := await self._read_dom()) is None:
                obstacle = "had not loaded"
            else:
                view = self._view(dom_state)
                obstacle, is_settled = self._assess(view, dom_state.timer, stability, clock, is_late)
                if is_settled or self._is_refused(view, clock, is_late):
                    return view
            if is_late:
                self._errors.check()
                raise RenderError(
                    f"after {self._options.wait:g} s, the page {obstacle}{self._errors.suspect}"
                )

    def _is_refused(self, view: RenderedState, clock: _SettleClock, is_late: bool) -> bool:
        """Whether a sign-in page or a wall has come to rest, where the first records are awaited."""
        is_still = is_late or clock.now - self._network.last_active >= _REFUSAL_SECONDS
        if not (is_still and self._is_loading and self._lacks_awaited(view)):
            return False
        sign = sign_of_refusal(view.page, self._fetch.request.url)
        if sign:
            view.outcome = Failed(f"the browser showed {sign}", FailureKind.REFUSED)
        return bool(sign)

    def _lacks_awaited(self, view: RenderedState) -> bool:
        selector = self._render.wait_for
        return bool(selector and not view.has(selector) and not view.says_empty)

    def _assess(
        self,
        view: RenderedState,
        timer: float | None,
        stability: _Stability,
        clock: _SettleClock,
        is_late: bool,
    ) -> tuple[str | None, bool]:
        """What keeps a loaded page from being ready, if anything, and whether the wait for it is over."""
        unchanged_for = clock.seconds_showing(view)
        idle_for = 0 if self._network.pending else clock.now - self._network.last_active
        if idle_for >= _TO_GO_ON.quiet:
            self._check_document()
        # Having no record is a kind of end.
        needed = stability if view.shown_records and not view.says_empty else _TO_END
        obstacle = self._obstacle(view, timer, needed, unchanged_for, idle_for)
        is_settled = not obstacle and (is_late or min(unchanged_for, idle_for) >= needed.quiet)
        if is_settled and idle_for < needed.quiet <= unchanged_for:
            self._options.note(f"a rendered page {self._repeated_request}")
        return obstacle, is_settled

    def _obstacle(
        self,
        view: RenderedState,
        timer: float | None,
        stability: _Stability,
        unchanged_for: float,
        idle_for: float,
    ) -> str | None:
        if self._lacks_awaited(view):
            return f"had nothing that matches WaitFor={self._render.wait_for}"
        if idle_for < _TO_GO_ON.quiet:
            return self._repeated_request
        if unchanged_for < _TO_GO_ON.quiet:
            return "was still changing its records"
        if timer is not None and timer <= stability.timer:
            return "was still waiting on a timer of its own"
        return None

    @property
    def _repeated_request(self) -> str:
        return f"kept asking for {endpoint(self._network.last_url)}; {SKIP_HINT}"

    def _check_document(self) -> None:
        self._errors.check()
        if self._network.document.status in (404, 410):
            raise _DeadLinkError

    async def _read_dom(self) -> DomState | None:
        """None while the browser is between documents."""
        try:
            fields = await self._call("snapshot", self._acts)
        except Error as error:
            if "navigat" not in error.message:
                raise
            return None
        if fields and (use := fields.pop("service_worker")):
            self._errors.service_worker(was_messaged=use == "messaged")
        dom_state = DomState(**fields) if fields else None
        if dom_state and dom_state.url.startswith("chrome-error:"):
            self._check_document()
            raise RenderError("the browser could not show the page that it was sent to")
        return dom_state if dom_state and dom_state.is_loaded else None

    def _view(self, dom_state: DomState) -> RenderedState:
        if self._latest is None or self._latest[0] != dom_state:
            headers = to_page(self._network.document, self._fetch).headers
            view = RenderedState(self._fetch, dom_state, headers, self._network.has_navigated)
            if 0 < (limit := self._options.max_bytes) < len(view.page.body):
                raise RenderError(
                    f"the rendered page is larger than DOWNLOAD_MAXSIZE ({limit:,} bytes)", is_final=True
                )
            self._latest = dom_state, view
        return self._latest[1]

    async def _call(self, function: str, argument: object) -> Any:
        call = self._page.evaluate(f"argument => window.__wndl?.{function}(argument)", argument)
        return await asyncio.wait_for(call, self._options.wait)
