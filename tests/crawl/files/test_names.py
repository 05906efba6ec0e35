import random
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import quote

import pytest

from wndl_scrapy.crawl.files.names import file_name

SITE = "http://a.test"


@pytest.mark.parametrize(
    ("asked", "final", "headers", "expected"),
    [
        ("/a/Report%202024.pdf?v=2", None, {}, "Report 2024.pdf"),
        ("/get.php", None, {"content-disposition": 'attachment; filename="a.csv"'}, "a.csv"),
        ("/a.pdf", "/blob/91", {}, "a.pdf"),
        ("/get.php", "/b.pdf", {}, "b.pdf"),
        ("/", None, {"content-type": "image/png"}, "file.png"),
        ("/..%2F..%2Fx.pdf", None, {}, "x.pdf"),
        ("/a", None, {"content-disposition": "attachment; filename=.."}, "a"),
        ("/NUL.txt", None, {}, "_NUL.txt"),
        (f"/{'%E8%8C%B6' * 100}.pdf", None, {}, f"{'茶' * 65}.pdf"),
    ],
)
def test_a_file_has_the_sites_name(asked, final, headers, expected):
    assert file_name(SITE + asked, SITE + (final or asked), headers) == expected


def test_no_name_leads_out_of_its_folder():
    chance = random.Random(1)
    for _ in range(1000):
        text = quote(
            "".join(chance.choices(["..", "/", "\\", "C:", "\0", " ", ".", "a", "\u202e", "\n"], k=5)), ""
        )
        name = file_name(
            f"{SITE}/{text}", f"{SITE}/{text}", {"content-disposition": f"filename*=utf-8''{text}"}
        )
        assert PurePosixPath(name).parts == PureWindowsPath(name).parts == (name,)
        assert name.isprintable()
        assert name == name.strip(". ")
