import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.errors import PageError
from wndl_scrapy.web.wrong_charset import charset_problem, check_charset

TEXTS = {
    "windows-1252": "Crème brûlée à 5 £, « déjà » — ação",
    "windows-1251": "Съешь же ещё этих мягких булок",
    "shift_jis": "東京都の天気は晴れのち曇りです",
    "euc-jp": "東京都の天気は晴れのち曇りです",
    "big5": "臺北市今天的天氣是多雲時晴",
    "gbk": "北京市今天的天气是多云转晴",
    "euc-kr": "서울의 오늘 날씨는 맑음입니다",
}


@pytest.mark.parametrize(("charset", "text"), TEXTS.items())
def test_a_wrong_charset_is_told_from_the_right_one(charset, text):
    body = f"<p>{text}</p>".encode(charset)
    assert charset_problem(body, charset) is None
    assert "Charset" in charset_problem(body, "utf-8")
    assert 'Charset="utf-8"' in charset_problem(f"<p>{text}</p>".encode(), charset)
    assert charset == "windows-1252" or charset_problem(body, "windows-1252")


@settings(derandomize=True, database=None)
@given(st.sampled_from(sorted(TEXTS)), st.booleans(), st.lists(st.integers(1, 40), max_size=5), st.booleans())
def test_texts_cut_to_a_length_in_bytes_raise_no_alarm(language, is_utf8, lengths, has_dots):
    charset = "utf-8" if is_utf8 else language
    text = TEXTS[language].encode(charset)
    teasers = b"".join(b"<p>" + text[:n] + b"..." * has_dots + b"</p>" for n in lengths)
    assert charset_problem(b"<h1>" + text + b"</h1>" + teasers, charset) is None


def test_one_byte_is_a_cut_character_unless_more_speaks_against_it():
    assert charset_problem(b"<p>caf\xc3</p><p>It\xe2\x80...</p>", "utf-8") is None
    assert charset_problem(b"<p>caf\xe9</p>", "utf-8") is None
    assert 'Charset="windows-1252"' in charset_problem(b"<meta charset=latin1><p>caf\xe9</p>", "utf-8")
    assert charset_problem(b"<p>M\xfcller</p>", "utf-8")


def test_a_page_fails_only_if_its_records_can_be_spoilt():
    body = b"<p>tea</p><footer>\xa9 2025</footer>"
    check_charset(body, "utf-8", [("tea",)])
    for records in [], [("tea",), ("\ufffd 2025",)]:
        with pytest.raises(PageError, match="Charset"):
            check_charset(body, "utf-8", records)
