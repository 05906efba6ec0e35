"""One limit for each host, shared by all the jobs that ask it, on whatever node.

A host has as many permits as its concurrency. A job holds some permits from start to end, and gets that part of the
host's rate: with one permit of two it makes one request at a time, and waits twice the delay. Where agents share
a host no job gets over half of its permits, so that a crawl of hours does not shut the others out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from wndl_scrapy.crawl.defaults import DEFAULTS

ANY_HOST = "*"
# Linux refuses an argument over 128 KB, and Scrapyd then loses the slot for good.
_LISTED_HOSTS = 400

_Job = TypeVar("_Job")


@dataclass(frozen=True)
class Limit:
    concurrency: int = DEFAULTS["CONCURRENT_REQUESTS_PER_DOMAIN"]
    delay: float = DEFAULTS["DOWNLOAD_DELAY"]


def limit_of(host: str, limits: Mapping[str, Limit]) -> Limit:
    return limits.get(host, limits[ANY_HOST])


def admit(
    waiting: Sequence[tuple[_Job, Sequence[str]]],
    held: Iterable[Mapping[str, int]],
    limits: Mapping[str, Limit],
    shared: Container[str],
) -> Iterator[tuple[_Job, dict[str, int]]]:
    """The jobs that may start beside those that hold permits, oldest first, each with its permits."""
    taken = Counter[str]()
    for permits in held:
        taken.update(permits)
    wanted = Counter(host for _, hosts in waiting for host in hosts)
    for job, hosts in waiting:
        permits, fits = {}, True
        for host in hosts:
            total = limit_of(host, limits).concurrency
            free = total - taken[host]
            most = total // 2 if host in shared else total
            permits[host] = max(1, min(free // wanted[host], most))
            fits = fits and free > 0
        if fits:
            yield job, permits
        # A job that must wait reserves its permits, or later ones could keep it from ever having them all.
        taken.update(permits)
        wanted.subtract(hosts)


def shares(
    permits: Mapping[str, int], limits: Mapping[str, Limit]
) -> tuple[tuple[int, float], dict[str, tuple[int, int, float]]]:
    """A JobArgument's `usual` and `shares`, for a job that holds these permits."""
    usual = limits[ANY_HOST]
    listed = {}
    for host, count in permits.items():
        limit = limit_of(host, limits)
        if limit != usual or count < limit.concurrency:
            listed[host] = (count, limit.concurrency, limit.delay)
    # A host with a limit of its own has it even in the run that first meets it.
    for host in limits.keys() - permits.keys() - {ANY_HOST}:
        listed[host] = (limits[host].concurrency, limits[host].concurrency, limits[host].delay)
    # The hosts that do not fit in the list lower the limit for all unlisted hosts.
    unlisted = list(listed.values())[_LISTED_HOSTS:]
    concurrency = min([usual.concurrency, *(own for own, _, _ in unlisted)])
    delay = max([usual.delay, *(delay * all_permits / own for own, all_permits, delay in unlisted)])
    return (concurrency, delay), dict(list(listed.items())[:_LISTED_HOSTS])


def one_permit_settings(hosts: Collection[str], limits: Mapping[str, Limit]) -> dict[str, float]:
    """For a crawl that holds one permit, and so goes at that share of the slowest host's rate."""
    own = [limit_of(host, limits) for host in hosts] or [limits[ANY_HOST]]
    delay = max(limit.delay * limit.concurrency for limit in own)
    return {"CONCURRENT_REQUESTS_PER_DOMAIN": 1, "DOWNLOAD_DELAY": delay}
