import gzip
import random
import zlib
from io import BytesIO

import brotli
import pytest

from wndl_scrapy.crawl.content_encoding import BrokenBodyError, decode, zstd
from wndl_scrapy.crawl.convert import FetchFailedError

PACKERS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
]


def unpacked(data, encoding, limit=0):
    return b"".join(decode(BytesIO(data), encoding, limit))


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_a_whole_stream_is_read_and_any_part_of_it_is_refused(encoding, pack):
    chance = random.Random(1)
    for size in 0, 10, 5000, 300_000:
        data = chance.randbytes(size) + b"<li>" * size
        packed = pack(data)
        assert unpacked(packed, encoding) == data
        for end in {1, len(packed) - 1, *(chance.randrange(len(packed)) for _ in range(8))} - {
            0,
            len(packed),
        }:
            with pytest.raises(BrokenBodyError):
                unpacked(packed[:end], encoding)


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_the_unpacked_size_has_a_limit(encoding, pack):
    with pytest.raises(FetchFailedError, match="more than the limit of 100,000 bytes"):
        unpacked(pack(bytes(5_000_000)), encoding, 100_000)


@pytest.mark.parametrize(
    "body", [gzip.compress(b"ab") + b"<!-- 2 ms -->", gzip.compress(b"a") + gzip.compress(b"b"), b"ab"]
)
def test_gzip_as_servers_really_send_it(body):
    assert unpacked(body, "gzip") == b"ab"
