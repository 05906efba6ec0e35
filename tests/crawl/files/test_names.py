import random
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import quote

import pytest

from wndl_scrapy.crawl.files.check import page_in_place_of_file
from wndl_scrapy.crawl.files.names import file_name

SITE = "http://a.test"
SIGN_IN = b"<html><form><input name=user><input type=password></form></html>"
ARTICLE = b"<html><h1>Results</h1>" + b"<p>Some <a href=/>words</a> of the text.</p>" * 40 + b"</html>"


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


@pytest.mark.parametrize(
    ("path", "body", "is_refused"),
    [
        ("/get?id=1", SIGN_IN, True),
        ("/get?id=1", ARTICLE + SIGN_IN, True),
        ("/a.pdf", ARTICLE, True),
        ("/a.xlsx", ARTICLE, True),
        ("/a.pdf", b"%PDF-1.4", False),
        ("/a.html", ARTICLE, False),
        ("/a.xls", ARTICLE, False),
        ("/a.svg", b"<svg></svg>", False),
    ],
)
def test_a_page_is_not_taken_for_the_file(path, body, is_refused):
    assert bool(page_in_place_of_file(SITE + path, SITE + path, "text/html", body)) == is_refused
