"""What the names in addresses, links and requests tend to mean."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.names import any_of, slug

_LONGEST_NAME = 30


# Pages that every site has, and that nobody comes for.
ASIDE = any_of(
    "about about_us contact contact_us help faq privacy privacy_policy terms legal imprint impressum cookies "
    "cookie_policy sitemap settings preferences profile my_account home log_?in sign_?in register sign_?up "
    "log_?out sign_?out log_?off cart basket newsletter"
)
# What a script must not do for every record, or on every run.
DEED = any_of(
    "log_?out sign_?out log_?off delete remove cancel buy add_to cart basket checkout wishlist vote upvote "
    "subscribe unsubscribe newsletter favou?rite"
)
# On the button of a form that is posted.
WRITE = any_of("save create publish add comment reply pay register sign_?up")
SIGN_OUT = any_of("log_?out sign_?out log_?off")
# Requests that a page makes for its own ends.
NOISE = any_of(
    "analytics collect track tracker tracking telemetry beacon pixel metrics log ping ads? adserver banners? "
    "consent config configuration i18n locales? translations manifest flags suggest suggestions autocomplete "
    "typeahead recommend recommended recommendations related trending notifications menu nav navigation cart"
)
# These are a password only beside a user's name.
CODE = any_of("pin pincode code otp credentials? clave p")
TOKEN = any_of(
    "token csrf xsrf csrftoken csrfmiddlewaretoken nonce sid session sessionid jsessionid phpsessid jwt key "
    "apikey auth authorization signature ticket"
)
USER = any_of("user username userid login email account")
SEARCH = re.compile(
    r"q|s|k|kw|query|search|text|term|terms|keywords?|(?:search|query)_?(?:term|text|query|string)"
)
PAGE_NUMBER = re.compile(r"p|pg|pn|paged|seite|(?:current_?)?page(?:_?(?:no|nr|num|number|index))?")
OFFSET = re.compile(r"offset|skip|from|start(?:_?(?:index|at|row))?")
OFFSET_END = re.compile(r"to|(?:end|stop)(?:_?(?:index|at|row))?")
# Numbers that change with each request, and mean nothing to a list.
TALLY = re.compile(r"|draw|s_echo|t|ts|timestamp|r|rnd|rand|random|nocache|request_id")
# Numbers that choose a list, and not a place in one.
CHOICE = any_of("id cid cat category categories type group brand year month")
CURSOR = any_of("next cursor after continuation continue page_token scroll_id marker")
TOTAL = re.compile(
    r"total|count|num_found|nb_hits|records_filtered|"
    r"(?:total|num)_(?:count|results|items|records|hits|elements)"
)
PAGE_COUNT = re.compile(r"pages|(?:total|num|nb)_pages|page_count|last_page")
PAGE_SIZE = re.compile(r"limit|size|length|first|take|top|rows|count|(?:page_?size|(?:hits_)?per_?page)")
SUCCESS = re.compile(r"ok|success|status|result|(?:is_)?(?:authenticated|logged_in|signed_in)")
HAS_MORE = re.compile(r"more|has_(?:more|next)(?:_page)?")


def ending_of(address: str) -> str:
    """The words of a path's last part, without its extension."""
    return slug(urlsplit(address).path.rstrip("/").rpartition("/")[2].partition(".")[0])


def name_from(text: str, otherwise: str) -> str:
    """A name for a field, an input or a node."""
    name = slug(text)[:_LONGEST_NAME].rstrip("_")
    return name if name[:1].isalpha() else otherwise


def looks_generated(value: str) -> bool:
    """Whether a value looks like a token rather than like something that a person chose."""
    return any(
        len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", run)) > 2 or len(run) >= 32
        for run in re.findall(r"[A-Za-z0-9]{8,}", value)
    )
