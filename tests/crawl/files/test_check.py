import pytest

from tests.support.scripts import HOST, framed
from wndl_scrapy.crawl.files.check import kind_of_file, page_in_place_of_file
from wndl_scrapy.engine.fetch import RefusalSign
from wndl_scrapy.engine.file_kinds import FileKind

BOX = "<form><input name=user><input type=password></form>"
ARTICLE = "<ul>" + "<li>A term of the contract.</li>" * 40 + "</ul>"
HTML = {"content-type": "text/html"}
JSON = {"content-type": "application/json"}


def attachment(name):
    return HTML | {"content-disposition": f'attachment; filename="{name}"'}


@pytest.mark.parametrize(
    ("asked", "final", "headers", "body", "sign"),
    [
        ("/a.pdf", None, {}, f"<html>{BOX}", RefusalSign.NO_SESSION),
        ("/a.html", None, HTML, f"<html>{BOX}", RefusalSign.NO_SESSION),
        ("/get?id=1", None, HTML, framed(ARTICLE + BOX), RefusalSign.NO_SESSION),
        ("/get?id=1", "/login", HTML, framed("Go on with your company account"), RefusalSign.NO_SESSION),
        ("/get?id=1", None, HTML, '<html><div class="g-recaptcha"></div>', RefusalSign.CHALLENGE),
        ("/get?id=1", "/", HTML, framed(ARTICLE), RefusalSign.OTHER_PAGE),
        ("/a.pdf", None, HTML, framed("Try later"), RefusalSign.OTHER_PAGE),
        ("/a.xlsx", None, HTML, framed(ARTICLE), RefusalSign.OTHER_PAGE),
        ("/get", None, attachment("a.pdf"), framed("Try later"), RefusalSign.OTHER_PAGE),
        ("/a.jpg", None, JSON, '{"error": "expired"}', RefusalSign.API_ERROR),
        ("/a.zip", None, {}, "", RefusalSign.UNEXPLAINED),
        # The rest are the file.
        ("/terms.html", None, HTML, framed(ARTICLE, head=BOX), None),
        ("/terms", None, HTML, framed(ARTICLE), None),
        ("/get?id=1", None, attachment("form.html"), f"<html>{BOX}", None),
        ("/export.xls", None, HTML, "<html><table></table>", None),
        ("/a.svg", None, HTML, "<svg></svg>", None),
        ("/a.pdf", None, HTML, "%PDF-1.4", None),
        ("/a.pdf", "/blob/1", JSON, "%PDF-1.4", None),
        ("/a.json", None, JSON, '{"error": 0}', None),
        ("/a.csv", None, {}, "", None),
    ],
)
def test_a_file_is_told_from_what_comes_in_its_place(asked, final, headers, body, sign):
    failed = page_in_place_of_file(HOST + asked, HOST + (final or asked), headers, body.encode())
    assert (failed and failed.sign) == sign


@pytest.mark.parametrize(
    ("asked", "headers", "body", "kind"),
    [
        ("/get.php?id=1", HTML, "<h1>Sorry</h1>", FileKind.BARE_PAGE),
        ("/a.svg", HTML, "<html>Sorry", FileKind.BARE_PAGE),
        ("/terms.html", HTML, "<html>", FileKind.ANNOUNCED_PAGE),
        ("/get", attachment("export.xls"), "<html>", FileKind.ANNOUNCED_PAGE),
        ("/get", HTML, "%PDF-1.4", FileKind.DATA),
        ("/a.svg", HTML, "<svg></svg>", FileKind.DATA),
    ],
)
def test_the_kind_of_a_file(asked, headers, body, kind):
    assert kind_of_file(HOST + asked, headers, body.encode()) is kind
