import html
import json
import logging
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
        json.dumps(secret)[1:-1],
        html.escape(secret),
        html.escape(secret).replace("&#x27;", "&#39;"),
        html.escape(secret).encode("ascii", "xmlcharrefreplace").decode(),
    ):
        assert Redactor([secret]).text(f"<{spelling}>") == f"<{MASK}>"


def test_a_secret_stays_out_of_the_log_when_an_earlier_run_ends_first(caplog):
    end_first = Redactor(["first-secret"]).guard_logs()
    end_second = Redactor(["second-secret"]).guard_logs()
    logging.warning("%s and %s", "first-secret", "second-secret")
    end_first()
    logging.warning("%s and %s", "first-secret", "second-secret")
    end_second()
    logging.warning("%s and %s", "first-secret", "second-secret")
    assert caplog.messages == [
        f"{MASK} and {MASK}",
        f"first-secret and {MASK}",
        "first-secret and second-secret",
    ]
