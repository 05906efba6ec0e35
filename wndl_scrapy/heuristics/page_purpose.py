"""What a page, a button or a request is for, as far as its name tells.

Each function takes text as a site wrote it, in any letter case. The words are English.
"""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.names import any_of, slug, split_words

_SIGN_OUT_WORDS = "log_?out sign_?out log_?off"
_SIGN_OUT = any_of(_SIGN_OUT_WORDS)
_STANDARD_PAGE = any_of(
    "about about_us contact contact_us help faq privacy privacy_policy terms legal imprint impressum cookies "
    "cookie_policy sitemap settings preferences profile my_account home log_?in sign_?in register sign_?up "
    f"cart basket newsletter {_SIGN_OUT_WORDS}"
)
_UNSAFE_ACTION = any_of(
    "delete remove cancel buy add_to cart basket checkout wishlist vote upvote "
    f"subscribe unsubscribe newsletter favou?rite {_SIGN_OUT_WORDS}"
)
_WRITE = any_of("save create publish add comment reply pay register sign_?up")
_BACKGROUND = any_of(
    "analytics collect track tracker tracking telemetry beacon pixel metrics log ping ads? adserver banners? "
    "consent config configuration i18n locales? translations manifest flags suggest suggestions autocomplete "
    "typeahead recommend recommended recommendations related trending notifications menu nav navigation cart"
)

_SEARCH = re.compile(
    r"q|s|k|kw|query|search|text|term|terms|keywords?|(?:search|query)_?(?:term|text|query|string)"
)
# The first alternative is empty, for jQuery's parameter `_`.
_CACHE_BUSTER = re.compile(r"|draw|s_echo|t|ts|timestamp|r|rnd|rand|random|nocache|request_id")
_FILTER = any_of("id cid cat category categories type group brand year month")
_VIEW_OPTION = any_of("sort order orderby sortby view lang locale currency limit size per_page")
_API_OPTIONS = frozenset({"limit", "size", "per_page", "v", "version"})
_KEY = re.compile(r"(?:^|_)(?:id|uid|uuid|pk|sku|slug|key|code|number|no|handle|isbn|ref)$")
_SCRIPT_HEADER = re.compile(
    r"authorization|password|hx-request|range|range-unit|prefer|[\w-]*(?:token|api-?key)|"
    r"x-(?!client-data|forwarded|.*(?:trace|request-id|b3-))[\w-]+"
)
_TOTAL_HEADER = re.compile(r"(?!.*limit)(?:\w+-)*total(?:-(?:count|results|items|records))?")

_SUCCESS = re.compile(r"ok|success|status|result|(?:is_)?(?:authenticated|logged_in|signed_in)")
_SUCCESS_VALUES = ("ok", "OK", "success")
_AUXILIARY_LISTS = frozenset(
    {"facets", "filters", "aggregations", "links", "errors", "breadcrumbs", "columns"}
)
# A JSON object with one of these members describes a thing of its own, and is more than a wrapper.
RECORD_MEMBERS = frozenset({"id", "uuid", "name", "title", "subject", "sku"})


def page_name(address: str) -> str:
    """The `slug` of a path's last part, without its extension: `about_us` for `/en/About-Us.html`."""
    last_part = urlsplit(address).path.rstrip("/").rpartition("/")[2]
    return slug(last_part.partition(".")[0])


def is_standard_page(name: str) -> bool:
    """Whether a `page_name` or a link's text is that of a page which every site has, such as Help."""
    return _STANDARD_PAGE.fullmatch(slug(name)) is not None


def mentions_unsafe_action(text: str) -> bool:
    """Whether a path or a caption names what a script must not do on every run, such as buying or deleting."""
    return _UNSAFE_ACTION.search(slug(text)) is not None


def begins_with_unsafe_action(text: str) -> bool:
    return _UNSAFE_ACTION.match(slug(text)) is not None


def is_write_button(caption: str) -> bool:
    """Whether a form's button says that it saves, buys or deletes something."""
    if any(is_search_name(word) for word in split_words(caption)):
        return False
    return _WRITE.search(slug(caption)) is not None or mentions_unsafe_action(caption)


def says_sign_out(text: str) -> bool:
    return _SIGN_OUT.search(slug(text)) is not None


def is_background_request(address: str) -> bool:
    """Whether a page makes this request for its own ends, such as tracking, and not for its records."""
    return _BACKGROUND.search(slug(address)) is not None


def is_search_name(parameter: str) -> bool:
    return _SEARCH.fullmatch(slug(parameter)) is not None


def is_cache_buster_name(parameter: str) -> bool:
    """Whether the parameter holds a number that changes with each request, and means nothing to a list."""
    return _CACHE_BUSTER.fullmatch(slug(parameter)) is not None


def is_filter_name(parameter: str) -> bool:
    """Whether a number in this parameter chooses a list, and not a position in one."""
    return _FILTER.search(slug(parameter)) is not None


def mentions_view_option(address: str) -> bool:
    """Whether an address sets how a list is shown, such as its order or its language."""
    return _VIEW_OPTION.search(slug(address)) is not None


def is_api_option_name(parameter: str) -> bool:
    """Whether the parameter sets the size or the version of an answer, and so never names a record."""
    return slug(parameter) in _API_OPTIONS


def is_key_name(name: str) -> bool:
    """Whether a field of this name identifies its record."""
    return _KEY.search(slug(name)) is not None


def is_script_header(name: str) -> bool:
    """Whether a request header was set by a page's script, and not by the browser, a proxy or a tracer."""
    return _SCRIPT_HEADER.fullmatch(name.lower()) is not None


def is_total_header(name: str) -> bool:
    """Whether a response header, such as X-Total-Count, gives the length of the whole list."""
    return _TOTAL_HEADER.fullmatch(name.lower()) is not None


def reports_success(name: str, value: object) -> bool:
    """Whether a member of a JSON answer says that the request worked."""
    return _SUCCESS.fullmatch(slug(name)) is not None and (value is True or value in _SUCCESS_VALUES)


def is_interface_text_name(name: str) -> bool:
    """Whether a JSON member of this name holds the captions of a page's controls."""
    return slug(name) in ("i18n", "l10n")


def is_auxiliary_list_name(name: str) -> bool:
    """Whether a JSON list of this name accompanies the records, as facets and recommendations do."""
    return slug(name) in _AUXILIARY_LISTS or is_background_request(name)
