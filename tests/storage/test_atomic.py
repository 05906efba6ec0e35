import os
import stat

import pytest

from wndl_scrapy.errors import InputError
from wndl_scrapy.storage.atomic import replacing, write_file


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "rows"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        file.flush()
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_keeps_its_permissions_unless_others_are_given(tmp_path):
    path = tmp_path / ("long" * 60)
    path.touch()
    path.chmod(0o640)
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_text(), mode_of(path)) == ("new", 0o640)
    with replacing(path, mode=0o600) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
    assert mode_of(path) == 0o600


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_file(tmp_path / "link", "茶")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text("utf-8") == "茶"


def test_a_bad_path_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent.rule\.xml: cannot write"):
        write_file(tmp_path / "absent/rule.xml", "")
