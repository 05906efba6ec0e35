"""Which proxy each input row uses, and which proxies are resting. It does no I/O."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from wndl_scrapy.crawl.proxy_list import SETTING, ProxyEntry
from wndl_scrapy.diagnostics import choose_from
from wndl_scrapy.errors import InputError

FIRST_REST_SECONDS = 30
LONGEST_REST_SECONDS = 600


@dataclass(eq=False)
class PooledProxy:
    entry: ProxyEntry
    # How many answers have come through it.
    answers: int = 0
    rests_until: float = 0
    next_rest: float = FIRST_REST_SECONDS


class ProxyPool:
    def __init__(
        self,
        entries: Sequence[ProxyEntry],
        names: Iterable[str] = (),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`names` has the name that each input row asks for, if the script has such an input. Raises InputError."""
        self.proxies = [PooledProxy(entry) for entry in entries]
        self._clock = clock
        self._named = defaultdict[str, list[PooledProxy]](list)
        for proxy in self.proxies:
            if proxy.entry.name:
                self._named[proxy.entry.name].append(proxy)
        self._candidates = [self._by_name(name, number) for number, name in enumerate(names, 1)]
        self._chosen: dict[int, PooledProxy] = {}

    def _by_name(self, name: str, number: int) -> list[PooledProxy]:
        if group := self._named.get(name.strip().casefold()):
            return group
        how = f"add {name or 'NAME'}=http://HOST:PORT to it"
        if "@" in name or ":" in name:
            raise InputError(
                f"input row {number} gives a proxy's address; name it in {SETTING}, and give that name"
            )
        remedy = choose_from(name, list(self._named), how)
        raise InputError(f"input row {number} asks for the proxy `{name}`, which {SETTING} lacks; {remedy}")

    def candidates(self, row: int) -> list[PooledProxy]:
        return self._candidates[row] if self._candidates else self.proxies

    def proxy_for(self, row: int) -> PooledProxy:
        """A row keeps its proxy until that fails one of its own requests."""
        if row not in self._chosen:
            self._chosen[row] = self._choose(row)
        return self._chosen[row]

    def _choose(self, row: int) -> PooledProxy:
        candidates = self.candidates(row)
        # It depends on the row's number alone, so a resumed job's rows find their proxies again.
        rounds, place = divmod(row, len(candidates))
        if not self.is_resting(candidates[place]):
            return candidates[place]
        if awake := [proxy for proxy in candidates if not self.is_resting(proxy)]:
            return awake[rounds % len(awake)]
        return min(candidates, key=lambda proxy: proxy.rests_until)

    def is_resting(self, proxy: PooledProxy) -> bool:
        return self._clock() < proxy.rests_until

    def has_spare(self, row: int) -> bool:
        return not all(map(self.is_resting, self.candidates(row)))

    def answered(self, proxy: PooledProxy) -> None:
        proxy.answers += 1
        proxy.rests_until, proxy.next_rest = 0, FIRST_REST_SECONDS

    def failed(self, proxy: PooledProxy, row: int) -> None:
        """The proxy rests, and the row will choose again."""
        if self._chosen.get(row) is proxy:
            del self._chosen[row]
        if self.is_resting(proxy):
            # It goes to the back of the queue, for a row that has no proxy awake.
            proxy.rests_until = max(proxy.rests_until, self._clock() + proxy.next_rest / 2)
        else:
            proxy.rests_until = self._clock() + proxy.next_rest
            proxy.next_rest = min(2 * proxy.next_rest, LONGEST_REST_SECONDS)

    def release(self, row: int) -> None:
        self._chosen.pop(row, None)
