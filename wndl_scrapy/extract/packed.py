"""A page's records, which take a kilobyte each as objects, compressed where there are very many."""

from __future__ import annotations

import itertools
import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

_T = TypeVar("_T")
_CHUNK = 1000


def packed(items: Iterable[_T]) -> Sequence[_T]:
    rest = iter(items)
    first = list(itertools.islice(rest, 2 * _CHUNK))
    return first if len(first) < 2 * _CHUNK else _Packed(itertools.chain(first, rest))


def chunks(items: Iterable[_T]) -> Iterator[list[_T]]:
    rest = iter(items)
    return iter(lambda: list(itertools.islice(rest, _CHUNK)), [])


class _Packed(Sequence[_T]):
    def __init__(self, items: Iterable[_T]) -> None:
        self._chunks: list[bytes] = []
        self._size = 0
        for chunk in chunks(items):
            self._chunks.append(zlib.compress(pickle.dumps(chunk), 1))
            self._size += len(chunk)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[_T]:
        for chunk in self._chunks:
            yield from pickle.loads(zlib.decompress(chunk))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        number, place = divmod(range(self._size)[index], _CHUNK)
        return pickle.loads(zlib.decompress(self._chunks[number]))[place]
