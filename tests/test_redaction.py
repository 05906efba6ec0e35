from urllib.parse import quote, quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.redaction import MASK, Redactor
from wndl_scrapy.web.address import resolve


@settings(derandomize=True, database=None)
@given(st.text("ab9 &=/%+'\"\\許功-_.~", min_size=1, max_size=10))
def test_a_secret_is_found_however_it_is_escaped(middle):
    secret = f"S{middle}Z"
    in_query = resolve(f"http://h/?{secret}").removeprefix("http://h/?")
    for spelling in (
        secret,
        quote(secret),
        quote(quote_plus(secret)),
        quote_plus(secret, encoding="big5"),
        repr(secret)[1:-1],
        in_query,
    ):
        assert Redactor([secret]).text(f"<{spelling}>") == f"<{MASK}>"
