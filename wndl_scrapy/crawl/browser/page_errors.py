"""Which of the things that went wrong in a page may have cost records.

Pages are full of requests that fail and do not matter, such as a tracker's. So an error is either fatal, and fails
the page at once, or doubtful, and fails it only if no new record follows.
"""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import urlsplit

from tldextract import TLDExtract

from wndl_scrapy.engine.fetch import FailureKind

SKIP_HINT = "if the records do not need it, match it with WNDL_BROWSER_SKIP"

_split_host = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


class RenderError(Exception):
    """The page cannot be trusted to have shown its records. If `is_final`, trying again would not help."""

    def __init__(
        self,
        reason: str,
        *,
        is_final: bool = False,
        kind: FailureKind = FailureKind.NO_ANSWER,
        status: int | None = None,
    ) -> None:
        super().__init__(reason)
        self.is_final, self.kind, self.status = is_final, kind, status


class PageErrors:
    def __init__(self, page_url: str, note: Callable[[str], None]) -> None:
        self._site, self._note = _site(page_url), note
        # By address, so that the page can clear one by asking again.
        self._fatal: dict[str, RenderError] = {}
        # By endpoint, or by the message of a script's error.
        self._doubtful: dict[str, RenderError] = {}
        self._script_errors: dict[str, RenderError] = {}
        self._harmless: set[str] = set()
        self._working: set[str] = set()
        self.has_met_dead_link = False
        # A note for each part of the page that was not run.
        self._parts_left_out: dict[str, None] = {}
        self._has_unanswered_call = False

    def answered(self, url: str) -> None:
        self._working.add(endpoint(url))
        self._fatal.pop(url, None)

    def dead(self, url: str, status: int) -> None:
        """As with a next link, a site may end its list by saying that there is no such page."""
        self.has_met_dead_link = True
        self._has_unanswered_call |= _site(url) == self._site
        self._note(f"a rendered page met a dead link (HTTP {status}) at {endpoint(url)}")

    def failed(self, url: str, reason: str, status: int | None, *, is_final: bool, is_page: bool) -> None:
        what = f"the page's request for {url} failed: {reason}"
        error = RenderError(what if is_page else f"{what}; {SKIP_HINT}", is_final=is_final)
        if status in (401, 403) and _site(url) == self._site:
            # The row's session may have ended, and the engine signs in again when it sees such a status.
            error.kind, error.status = FailureKind.HTTP_STATUS, status
        if self._is_fatal(url, status) or is_page or endpoint(url) in self._working:
            self._fatal[url] = error
        elif _site(url) == self._site or endpoint(url) not in self._harmless:
            self._doubtful[endpoint(url)] = error

    def _is_fatal(self, url: str, status: int | None) -> bool:
        if status is not None and status >= 500:
            return True
        # Sites refuse visitors who have not logged in as a matter of course.
        return status not in (401, 403) and _site(url) == self._site

    def stream(self, url: str) -> None:
        self._note(f"a rendered page asked for a live connection to {endpoint(url)}, which is never opened")

    def foreign_frame(self, url: str) -> None:
        note = f"a frame of another site in a rendered page asked {_site(url)} for data or a script"
        self._parts_left_out[f"{note}, which was not fetched"] = None

    def service_worker(self, *, was_messaged: bool) -> None:
        self._has_unanswered_call |= was_messaged
        self._parts_left_out[
            f"a rendered page of {self._site} asked for a service worker, which was not run"
        ] = None

    def needs_parts_left_out(self, *, lacks_records: bool) -> bool:
        """Whether there is a sign that a service worker or another site's frame would have given records."""
        return bool(self._parts_left_out) and (lacks_records or self._has_unanswered_call)

    def note_parts_left_out(self) -> None:
        for note in self._parts_left_out:
            self._note(note)

    def script_failed(self, message: str) -> None:
        if message not in self._harmless:
            self._script_errors[message] = RenderError(f"a script of the page failed: {message}")

    def check(self) -> None:
        for error in self._fatal.values():
            raise error

    def records_came(self) -> None:
        for address in self._doubtful:
            self._note(f"a rendered page showed records though its request for {address} failed")
        self._harmless |= {*self._doubtful, *self._script_errors}
        self._doubtful.clear()
        self._script_errors.clear()
        self.has_met_dead_link = False

    @property
    def suspect(self) -> str:
        """What may lie behind a page that never became ready, to end a sentence with."""
        return next(
            (f" ({error})" for error in (*self._doubtful.values(), *self._script_errors.values())), ""
        )

    def check_end(self, *, says_empty: bool = False) -> None:
        """Raises if the lack of further records may be due to an error."""
        self.check()
        for error in self._doubtful.values():
            raise error
        if not (says_empty or self.has_met_dead_link):
            for error in self._script_errors.values():
                raise error


def endpoint(url: str) -> str:
    return url.partition("?")[0]


def _site(url: str) -> str:
    host = urlsplit(url).hostname or ""
    return _split_host(host).top_domain_under_public_suffix or host
