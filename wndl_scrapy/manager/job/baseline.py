"""A baseline: the part of the manager's snapshot that a job checks its pages against.

It travels in the job's argument, since a new egg for each snapshot would cost far more than the runs. An argument
is short, and Scrapyd logs it. So a baseline has no pages, and is encrypted with a key that only the egg has.
"""

from __future__ import annotations

import hashlib
from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cryptography.fernet import Fernet

from wndl_scrapy.manager.job.egg import unzipped, zipped
from wndl_scrapy.upkeep.snapshot.create import UnfitRunError
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot, files_of

# Its name among a new snapshot's files.
BASELINE = "baseline"
# Linux allows an argument 128 KB, and encrypting adds a third.
_MOST_BYTES = 72_000


def baseline_of(snapshot: Snapshot) -> bytes:
    """Raises UnfitRunError."""
    for page_tables in _ever_smaller(snapshot.page_tables):
        files = files_of(replace(snapshot, rows=(), page_tables=tuple(page_tables)))
        baseline = zipped(
            {name: data for name, data in files.items() if not name.startswith(("pages/", "."))}
        )
        if len(baseline) <= _MOST_BYTES:
            return baseline
    raise UnfitRunError("its records are too large to send to each job; take a snapshot beside the script")


def seal(baseline: bytes, order_file: bytes) -> str:
    return _cipher(order_file).encrypt(baseline).decode()


def unseal(sealed: str, order_file: bytes) -> dict[str, bytes]:
    return unzipped(_cipher(order_file).decrypt(sealed))


def _cipher(order_file: bytes) -> Fernet:
    return Fernet(urlsafe_b64encode(hashlib.blake2b(order_file, digest_size=32).digest()))


def _ever_smaller(pages: Sequence[PageTables]) -> Iterator[Sequence[PageTables]]:
    """All of them, then half as many for each node, and at last half as many records on each."""
    yield pages
    by_node = defaultdict[str, list[PageTables]](list)
    for page in pages:
        by_node[page.node].append(page)
    most = max(map(len, by_node.values()), default=0)
    while most > 1:
        most //= 2
        pages = [page for own in by_node.values() for page in own[:most]]
        yield pages
    most = max((len(table) for page in pages for table in page.tables), default=0)
    while most > 1:
        most //= 2
        yield [replace(page, tables=tuple(table[:most] for table in page.tables)) for page in pages]
