"""Trying a password once before other input rows send it too, so that a wrong one locks no account."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from wndl_scrapy.engine.fetch import Failed, FailureKind, Fetch, Outcome
from wndl_scrapy.engine.verdicts.sign_in import Suspicion, suspicion_of
from wndl_scrapy.engine.verdicts.tracked_fetch import TrackedFetch
from wndl_scrapy.extract.rule import LinkValue, plain
from wndl_scrapy.heuristics.credentials import is_token_name
from wndl_scrapy.plan.model import Hop, shown
from wndl_scrapy.web.form import Form

# Where each row has an account of its own there is nothing to share, so only the latest are remembered.
_MOST_REMEMBERED = 1000
_NOT_SENT = Failed(
    "not sent, as the site has rejected this sign-in for another input row", FailureKind.NOT_TRIED
)


class FirstSignIns:
    def __init__(self, senders: Collection[Hop]) -> None:
        self._senders = senders
        # For each account that is being tried, the sign-ins of other rows.
        self._waiting: dict[Hashable, list[TrackedFetch]] = {}
        # For each account that has been tried, the site's rejection, if any.
        self._tried: dict[Hashable, Failed | None] = {}

    def holds(self, tracked: TrackedFetch) -> bool:
        """Returns whether the request must wait for another row's sign-in."""
        account = self._account(tracked.fetch)
        if account is None or account in self._tried or tracked.attempts:
            return False
        if account in self._waiting:
            self._waiting[account].append(tracked)
            return True
        self._waiting[account] = []
        return False

    def rejection(self, fetch: Fetch) -> Failed | None:
        return self._tried.get(self._account(fetch))

    def note(self, fetch: Fetch, outcome: Outcome) -> None:
        is_rejected = isinstance(outcome, Failed) and suspicion_of(outcome) is Suspicion.PLAIN
        if is_rejected and (account := self._account(fetch)) is not None:
            self._tried[account] = _NOT_SENT

    def release(self, fetch: Fetch) -> list[TrackedFetch]:
        """For a request that has been answered: the sign-ins that have waited for it."""
        account = self._account(fetch)
        if account not in self._waiting:
            return []
        self._tried.setdefault(account, None)
        if len(self._tried) > _MOST_REMEMBERED:
            del self._tried[next(iter(self._tried))]
        return self._waiting.pop(account)

    def _account(self, fetch: Fetch) -> Hashable:
        """Equal for two sign-ins that differ only in a page's form or token. None for any other request."""
        hop = fetch.hop
        if hop not in self._senders:
            return None
        variables = (variable for template in hop.arguments.values() for variable in template.names)
        given = (fetch.values.get(variable) for variable in variables if not is_token_name(shown(variable)))
        texts = [repr(plain(value)) for value in given if not _is_a_form(value)]
        return hop, fetch.request.url.partition("?")[0], *texts


def _is_a_form(value: object) -> bool:
    return isinstance(value, LinkValue) and isinstance(value.target, Form)
