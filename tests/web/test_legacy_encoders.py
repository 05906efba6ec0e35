"""Forms in legacy charsets send what a real browser sends."""

import random
from urllib.parse import unquote_to_bytes

import pytest
from playwright.sync_api import sync_playwright
from webencodings.labels import LABELS

from wndl_scrapy.web.charset import encode
from wndl_scrapy.web.legacy_encoders import MULTI_BYTE

CHARSETS = sorted(set(LABELS.values()) - {"utf-8", "utf-16le", "utf-16be", "replacement"})
SUBMIT = """([charset, text]) => {
    document.body.innerHTML = `<iframe name=f></iframe>
        <form method=post action=/sent target=f accept-charset=${charset}><input name=q></form>`;
    document.forms[0].q.value = text;
    document.forms[0].submit();
}"""


@pytest.fixture(scope="module")
def sent_by_browser(chromium):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.route("**/*", lambda route: route.fulfill(body="<body>", content_type="text/html"))
        page.goto("http://localhost/")

        def sent(text, charset):
            with page.expect_request("**/sent") as request:
                page.evaluate(SUBMIT, [charset, text])
            return unquote_to_bytes(request.value.post_data.removeprefix("q=").replace("+", " "))

        yield sent


@pytest.mark.parametrize("charset", CHARSETS)
def test_every_character_is_written_as_chromium_writes_it(charset, sent_by_browser):
    last = 0xFFFF if charset in MULTI_BYTE else 0x2600
    codes = [*range(0x80, last), *range(0xF780, 0xFB03), 0x1F600, 0x20087, 0x27267]
    characters = [chr(code) for code in codes if not 0xD800 <= code <= 0xDFFF]
    mixed = random.Random(1).choices("a\\~¥‾ｱﾞ東😀", k=200)
    text = " ".join([*characters, "".join(mixed)])
    assert encode(text, charset).split(b"&") == sent_by_browser(text, charset).split(b"&")
