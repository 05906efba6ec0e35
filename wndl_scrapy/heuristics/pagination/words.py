"""The words of pagination: what a pager's links say, what its elements are called, and its parameters."""

from __future__ import annotations

import re

from wndl_scrapy.heuristics.names import any_of, slug, split_words

# What a pager's controls say.

# In lower case, by the code that a page's `lang` attribute gives.
NEXT_BY_LANGUAGE = {
    "en": ("next", "next page", "older", "older posts"),
    "ar": ("التالي", "التالية", "الصفحة التالية"),
    "cs": ("další", "další strana"),
    "da": ("næste", "næste side"),
    "de": ("weiter", "vor", "vorwärts", "nächste", "nächsten", "nächster", "nächste seite"),
    "el": ("επόμενη", "επόμενο", "επόμενη σελίδα"),
    "es": ("siguiente", "siguientes", "página siguiente", "próxima", "próximas", "próximo", "próximos"),
    "fa": ("بعدی",),
    "fi": ("seuraava", "seuraava sivu"),
    "fr": ("suivant", "suivante", "suivants", "suivantes", "page suivante"),
    "he": ("הבא",),
    "hi": ("अगला",),
    "hu": ("következő", "következő oldal"),
    "id": ("berikutnya", "selanjutnya", "halaman berikutnya"),
    "it": ("avanti", "prossima", "successiva", "successive", "successivi", "successivo", "pagina successiva"),
    "ja": ("次", "次へ", "次のページ", "次のページへ", "次ページ", "次ページへ"),
    "ko": ("다음", "다음 페이지"),
    "nb": ("neste", "neste side"),
    "nl": ("volgende", "volgende pagina"),
    "pl": ("dalej", "następna", "następny", "następna strona"),
    "pt": ("seguinte", "próxima", "próximo", "proxima", "proximas", "proximo", "proximos", "próxima página"),
    "ro": ("următor", "următoarea", "înainte"),
    "ru": ("далее", "дальше", "вперед", "вперёд", "след", "следующая", "следующие", "следующая страница"),
    "sk": ("ďalšia", "ďalšia strana"),
    "sv": ("nästa", "nästa sida"),
    "th": ("ถัดไป", "หน้าถัดไป"),
    "tr": ("sonraki", "ileri", "sonraki sayfa"),
    "uk": ("далі", "наступна", "наступна сторінка"),
    "vi": ("tiếp", "tiếp theo", "trang sau"),
    "zh": ("下一页", "下一頁", "下页", "下頁", "后一页", "后页", "後一頁", "後頁"),
}
_NEXT = "|".join(phrase for phrases in NEXT_BY_LANGUAGE.values() for phrase in phrases)
# Japanese for "the next 20", once the number is taken out.
_NEXT_FEW = "次の ?件へ?"
# Only these may stand beside a word for "next", so "Next day delivery" is not taken for one.
_FILLER = (
    "go|to|the|page|pages|of|set|list|results?|matches|hits|items|records|documents|products|jobs|listings|"
    "posts|entries|articles|show|view|see|get|zur|seite|la|à|aller|ir|a|p[áa]gina|sida|side|sivu|strona|"
    "strana|oldal|sayfa|σελίδα|страница|сторінка|halaman|trang|الصفحة|페이지"
)
_SAYS_NEXT = re.compile(
    rf"(?:(?:{_FILLER}) )*(?:{_NEXT}|{_NEXT_FEW})(?: (?:{_FILLER}))*|(?:(?:load|show|see) )?more results"
)
MORE = "more"
_LOAD_MORE = re.compile(r"(?:load|show) more(?: \w+)?", re.IGNORECASE)
_ANY_MORE = re.compile(r"(?:load|show|see|view) more.*|more", re.IGNORECASE)
_PREVIOUS = frozenset({"prev", "previous", "previous_page", "newer"})
_LAST = frozenset({"last", "last_page"})
_NOT_LETTERS = re.compile(r"[\s\d!-/:-@\[-`{-~«»‹›·…\u2190-\u2bff＞〉]+")
# A link with a longer text is not part of a pager.
LONGEST_LABEL = 60

NEXT_ARROWS = frozenset({">", "›", "→", "❯", "▶", "►", "▸", "⟩", "〉", "＞", "->"})
# These mean "last" as often as "next".
DOUBLE_ARROWS = frozenset({">>", "»", "››", "≫"})
PAGE_LABEL = re.compile(r"(?:page )?[\W_]*([0-9]{1,6})[\W_]*", re.IGNORECASE)
SAYS_PAGE = re.compile(r"\bpages?\b", re.IGNORECASE)
FIRST_OF_SEVERAL = re.compile(r"\bpage 1 (?:of|/) (?:[2-9]|[1-9]\d)", re.IGNORECASE)
# The whole text of a pager.
PAGER_TEXT = re.compile(
    r"(?:\d{1,4}\b|\.\.+|[\s…|<>«»‹›\[\]]|next|prev(?:ious)?|first|last|page)++", re.IGNORECASE
)

# What a pager's elements are called, in their ids and classes.

NEXT_NAMES = frozenset({"pnnext", "nextpage", "nextlink", "pagenext", "nextpostslink"})
# These may stand beside "next" in a name, as in `btn-next`.
PAGER_NAME_WORDS = frozenset(
    "a arrow btn button c comments go icon is item js link list nav next results s search".split()  # noqa: SIM905
)
OTHER_DIRECTIONS = frozenset({"prev", "previous", "last", "first"})
PAGER_NAME = re.compile(r"pag(?:e[rs]|in|e-?n)", re.IGNORECASE)
CURRENT_PAGE_NAME = re.compile(r"(?<!in)active|current|selected", re.IGNORECASE)
# Widgets that have a "next" control of their own.
OTHER_WIDGETS = frozenset({"carousel", "slide", "slider", "slick", "swiper", "owl", "gallery", "calendar"})
# Widgets that have a row of numbers.
OTHER_NUMBERED_WIDGET = re.compile(r"calendar|carousel|slide|rating|per-?page|sizes?\b", re.IGNORECASE)
SLIDE_SHOW_CSS = "[class*=carousel i], [class*=slide i]"

# What parameters and JSON members are called. These patterns are for a name's `slug`.

PAGE_NUMBER = re.compile(r"p|pg|pn|paged|seite|(?:current_?)?page(?:_?(?:no|nr|num|number|index))?")
OFFSET = re.compile(r"offset|skip|from|start(?:_?(?:index|at|row))?")
OFFSET_END = re.compile(r"to|(?:end|stop)(?:_?(?:index|at|row))?")
PAGE_SIZE = re.compile(r"limit|size|length|first|take|top|rows|count|(?:page_?size|(?:hits_)?per_?page)")
PAGE_COUNT = re.compile(r"pages|(?:total|num|nb)_pages|page_count|last_page")
TOTAL = re.compile(
    r"total|count|num_found|nb_hits|records_filtered|"
    r"(?:total|num)_(?:count|results|items|records|hits|elements)"
)
HAS_MORE = re.compile(r"(?:has_?)?(?:more|next)(?:_?pages?|_?results)?")
# Use `search` with this one, and `fullmatch` with the others.
CURSOR = any_of("next cursor after continuation continue page_token scroll_id marker")
# A plain `cursor` may be that of the page itself. These names say that it leads on.
NEXT_CURSOR = re.compile(r"next_?(?:page_?)?(?:cursor|token|url|link|offset)?|continuation\w*|after")
# These name a position in a list only sometimes: `p` may be a product, and `from` a year.
AMBIGUOUS_PAGING_NAMES = frozenset({"p", "from", "start"})
# The query parameter that usually takes the value of a JSON member of this name.
PARAMETER_FOR_MEMBER = {
    "next_cursor": "cursor",
    "next_page_token": "pageToken",
    "next_page": "page",
    "next_offset": "offset",
}
# What a JSON answer says of itself on a list's first page. The parameter usually has the same name.
FIRST_POSITIONS = (("page", 1), ("offset", 0))
# A parameter of such a name is never a record's key, whatever its value.
NEVER_A_KEY = frozenset({"page", "limit"})
# The segment of a path that comes before a page's number, as in `/page/2`.
PAGE_SEGMENT = "page"
# For a whole address, as in `?page=2` or `/page/2`.
PAGE_IN_ADDRESS = re.compile(
    r"[?&/_-](?:page|paged|pg|p|start|offset|after|cursor)(?:=\w|[/-]?\d)", re.IGNORECASE
)


def letters_of(text: str) -> str:
    """A control's words in lower case, without numbers, arrows and punctuation."""
    return _NOT_LETTERS.sub(" ", text.lower()).strip()


def says_next(text: str) -> bool:
    """Whether a control's text means "next page", in any language that is listed here."""
    return len(text) <= LONGEST_LABEL and _SAYS_NEXT.fullmatch(letters_of(text)) is not None


def says_previous(text: str) -> bool:
    return slug(text) in _PREVIOUS


def says_last(text: str) -> bool:
    return slug(text) in _LAST


def says_load_more(text: str) -> bool:
    return _LOAD_MORE.fullmatch(text) is not None


def says_more(text: str) -> bool:
    """Also true of "More" and "View more offers", which mean more records only right after a list."""
    return _ANY_MORE.fullmatch(text) is not None


def mentions_page(address: str) -> bool:
    """Whether a script's link speaks of a page, as `__doPostBack('grid','Page$2')` does."""
    return "page" in address.lower()


def has_next_word(name: str) -> bool:
    """True of `links.next` and `nextUrl`, and not of `nextgen`."""
    return "next" in split_words(name)


def cursor_leads_on(name: str) -> bool:
    """Whether the `slug` of a cursor's name says that it is the next page's."""
    return "next" in name


def cursor_leads_back(name: str) -> bool:
    """Whether the `slug` of a cursor's name says that it is the previous page's, as `start_cursor` does."""
    return "prev" in name or "start" in name


def is_paging_name(name: str) -> bool:
    """Whether a parameter's `slug` says that it holds a position in a list."""
    return bool(PAGE_NUMBER.fullmatch(name) or OFFSET.fullmatch(name) or CURSOR.search(name))
