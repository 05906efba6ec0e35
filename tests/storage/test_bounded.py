"""A file is read whole, or refused with its name and the cause."""

import pytest

from wndl_scrapy.errors import InputError
from wndl_scrapy.limits import MEGABYTE
from wndl_scrapy.storage.bounded import read_bounded


def test_a_file_at_the_limit_is_read_and_a_larger_one_is_refused(tmp_path):
    path = tmp_path / "list.txt"
    path.write_bytes(b"x" * MEGABYTE)
    assert read_bounded(path, MEGABYTE, "the list", "split it") == b"x" * MEGABYTE
    path.write_bytes(b"x" * (MEGABYTE + 1))
    with pytest.raises(InputError, match=r"list\.txt: the list is larger than 1 MB; split it"):
        read_bounded(path, MEGABYTE, "the list", "split it")


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "Is a directory")])
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"cannot read the list: {cause}"):
        read_bounded(tmp_path / name, MEGABYTE, "the list", "split it")
