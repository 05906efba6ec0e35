"""Finding the link to a list's next page, and a selector that will find it on the other pages."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.heuristics.pagination.numbers import following_numbers
from wndl_scrapy.heuristics.pagination.words import says_previous
from wndl_scrapy.learn.css import (
    css_name,
    css_string,
    stable_classes,
    xpath_string,
)
from wndl_scrapy.learn.rule_text import FieldText, Query, is_writable, write_rule
from wndl_scrapy.learn.verify import rule_of
from wndl_scrapy.web.address import is_web, resolve, without_fragment
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_NEXT = (
    "next|older|weiter|vor|vorwärts|nächste[nr]?|suivante?s?|siguientes?|pr[óo]xim[oa]s?|seguinte|successiv[oaei]|"
    "avanti|prossima|volgende|nästa|næste|neste|seuraava|następna|następny|dalej|další|ďalšia|következő|"
    "următoarea|următor|înainte|sonraki|ileri|επόμενη|επόμενο|следующая|следующие|след|далее|дальше|впер[её]д|"
    "наступна|далі|berikutnya|selanjutnya|tiếp|tiếp theo|trang sau|ถัดไป|หน้าถัดไป|التالي|التالية|הבא|بعدی|"
    "अगला|下一?[页頁]|后一?页|後一?頁|次へ?|次のページへ?|次ページへ?|次の ?件へ?|다음"
)
# What may stand beside such a word. "Next day delivery" is no pager.
_FILLER = (
    "go|to|the|page|pages|of|set|list|results?|matches|hits|items|records|documents|products|jobs|listings|posts|"
    "entries|articles|show|view|see|get|zur|seite|la|à|aller|ir|a|p[áa]gina|sida|side|sivu|strona|strana|"
    "oldal|sayfa|σελίδα|страница|сторінка|halaman|trang|الصفحة|페이지"
)
_SAYS_NEXT = re.compile(rf"(?:(?:{_FILLER}) )*(?:{_NEXT})(?: (?:{_FILLER}))*")
_SAYS_MORE = re.compile(r"(?:(?:load|show|see) )?more results")
# These lead to the next page only if their address says so.
_MAY_SAY_MORE = re.compile(r"(?:load|show) more(?: \w+)?|more")
_PAGE_IN_ADDRESS = re.compile(
    r"[?&/_-](?:page|paged|pg|p|start|offset|after|cursor)(?:=\w|[/-]?\d)", re.IGNORECASE
)
_NOT_WORDS = re.compile(r"[\s\d!-/:-@\[-`{-~«»‹›·…\u2190-\u2bff＞〉]+")
_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PAGER_WORDS = frozenset(
    "a arrow btn button c comments go icon is item js link list nav next results s search".split()  # noqa: SIM905
)
_OTHER_STEPS = frozenset({"prev", "previous", "last", "first"})
_OTHER_WIDGETS = frozenset({"carousel", "slide", "slider", "slick", "swiper", "owl", "gallery", "calendar"})
_ONE_STEP = frozenset({">", "›", "→", "❯", "▶", "►", "▸", "⟩", "〉", "＞", "->"})
# These mean "last" as often as "next".
_ANY_STEP = frozenset({">>", "»", "››", "≫"})
_WORKING_LINKS = "a[href]:not([href^='#'], [href^='javascript:'], .disabled, .disabled *)"
_LINKS_TRIED = 12
_LONGEST_TEXT = 60


@dataclass(frozen=True, slots=True)
class NextPage:
    # Gives the address on this page and on later ones, and nothing on the last.
    query: Query
    url: str


def find_next_page(page: Page) -> NextPage | None:
    """None if the page is the last, or has no link that is surely to the next."""
    urls = {link: url for link in page.document.select("a[href], link[href]") if (url := _target(link, page))}
    texts = {link: visible_text(link) or "" for link in urls}
    numbered = list(islice(following_numbers(texts), _LINKS_TRIED))
    following = {urls[each.link]: each.is_last for each in numbered}
    rated = [
        (merit + (urls[link] in following), link)
        for link, text in texts.items()
        if (merit := _merit(link, text, following.get(urls[link])))
    ]
    # Of equal links the last on the page is tried first: a pager follows its list.
    best = heapq.nlargest(_LINKS_TRIED, reversed(rated), key=lambda pair: pair[0])
    trials = [(link, query) for _, link in best for query in _queries(link, texts[link])]
    for link, query in [*trials, *((each.link, each.query) for each in numbered)]:
        if is_writable(query.source) and _leads_to(query, page, urls[link]):
            return NextPage(query, urls[link])
    return None


def says_next(text: str) -> bool:
    words = _NOT_WORDS.sub(" ", text.lower()).strip() if len(text) <= _LONGEST_TEXT else ""
    return bool(_SAYS_NEXT.fullmatch(words) or _SAYS_MORE.fullmatch(words))


def _target(link: Element, page: Page) -> str | None:
    href = (link.attr("href") or "").strip()
    url = resolve(href, page.base, page.charset) if href[:1] not in ("", "#") else None
    # The links of a saved page are files until its address is known.
    if (
        url
        and (is_web(url) or url.startswith("file:"))
        and without_fragment(url) != without_fragment(page.url)
    ):
        return url
    return None


def _leads_to(query: Query, page: Page, url: str) -> bool:
    found = rule_of(write_rule([FieldText("next", query)])).read(page, ReadOptions())
    return bool(found) and found[0].values[0] == url


def _words(name: str) -> set[str]:
    return set(map(str.lower, _NAME_WORDS.findall(name)))


def _names(element: Element) -> list[str]:
    return [*(element.attr("id") or "").split(), *(element.attr("class") or "").split()]


def _is_named_next(name: str) -> bool:
    """`pagination__next` and `btn-next` are, and `next-to-title` and `prev-next` are not."""
    words = _words(name)
    if name.lower() in ("pnnext", "nextpage", "nextlink", "pagenext", "nextpostslink"):
        return True
    is_of_pager = words <= _PAGER_WORDS or any(word.startswith("pag") for word in words)
    return "next" in words and is_of_pager and not words & _OTHER_STEPS


def _picture_name(link: Element) -> str:
    picture = link.select_one("img[src]")
    return (picture.attr("src") or "").rpartition("/")[2] if picture else ""


def _captions(link: Element) -> Iterator[tuple[Element, str, str]]:
    """The attributes that stand for the link's text."""
    for element in (link, *link.select("img, svg, [aria-label]")[:2]):
        for name in ("aria-label", "title", "alt"):
            if value := element.attr(name):
                yield element, name, value


def _wrapper(link: Element) -> list[Element]:
    """The element that holds little but the link, such as a pager's `li`."""
    parent = link.parent
    if not isinstance(parent, Element) or len(inner := list(islice(parent.descendants, 20))) == 20:
        return []
    return [parent] * (sum(isinstance(node, Element) and node.tag == "a" for node in inner) == 1)


def _merit(link: Element, text: str, is_last_number: bool | None) -> float:
    """0 for a link that is not to the next page.

    `is_last_number` is None unless a pager's next number leads to the same place.
    """
    is_rel_next = "next" in (link.attr("rel") or "").lower().split()
    if link.tag != "a" or len(text) > _LONGEST_TEXT:
        return 3.5 * is_rel_next * (link.tag != "a")
    names = [name for element in (link, *_wrapper(link)) for name in _names(element)]
    words = {word for name in names for word in _words(name)}
    if words & _OTHER_WIDGETS:
        return 0
    if is_rel_next:
        return 4
    if says_next(text) or any(says_next(value) for _, _, value in _captions(link)):
        # Beside page numbers, "Next 10" may mean ten pages on.
        return 2.5 if any(map(str.isdigit, text)) else 3
    is_wordless = not _NOT_WORDS.sub("", text) and not any(map(str.isdigit, text))
    if is_wordless and any(map(_is_named_next, names)):
        return 2
    if not text and "next" in _words(_picture_name(link)):
        return 1.5
    if words & _OTHER_STEPS:
        return 0
    arrow = text.strip("[]() ")
    if arrow in _ANY_STEP:
        return is_last_number is False
    has_page_address = bool(_PAGE_IN_ADDRESS.search(link.attr("href") or ""))
    if arrow in _ONE_STEP:
        return is_last_number is not None or has_page_address
    return 0.5 * (has_page_address and bool(_MAY_SAY_MORE.fullmatch(text.lower())))


def _queries(link: Element, text: str) -> Iterator[Query]:
    """Each rests on what makes the link the next one, never on its place, which "previous" may take."""
    is_guarded = _has_dead_links(link)
    alive = ":not([href='#'], .disabled, .disabled *)" if is_guarded else ""
    alive_test = (
        "[@href != '#'][not(ancestor-or-self::*[contains(@class, 'disabled')])]" if is_guarded else ""
    )

    def by_css(selector: str) -> Query:
        return Query("CSS", f"{selector}{alive}::attr(href)")

    def by_test(test: str) -> Query:
        return Query("XPath", f"//a[{test}]{alive_test}/@href")

    if "next" in (link.attr("rel") or "").lower().split():
        yield by_css(f"{link.tag}[rel~=next]")
    for element in (link, *_wrapper(link)):
        below = "" if element == link else " > a"
        for name in filter(_is_named_next, stable_classes(element)):
            yield by_css(f"{css_name(element.tag)}.{css_name(name)}{below}")
        if _is_named_next(name := element.attr("id") or ""):
            yield by_css(f"#{css_name(name)}{below}")
    for element, name, value in _captions(link):
        if says_next(value):
            words = re.split(r"\d", value)[0]
            test = f"[{name}{'=' if words == value else '^='}{css_string(words)}]"
            yield by_css(f"a{test}" if element == link else f"a:has({test})")
    if says_next(text) or not any(map(str.isdigit, text)):
        # XPath's normalize-space() leaves a no-break space as it is.
        written = str(link.xpath("normalize-space()"))
        if re.search("[0-9]", written):
            # "Next 10" becomes "Next 3" near the end.
            words = xpath_string(re.sub("[0-9]", "", written))
            yield by_test(f"translate(normalize-space(), '0123456789', '') = {words}")
        elif written:
            yield by_test(f"normalize-space() = {xpath_string(written)}")
    if "next" in _words(picture := _picture_name(link)):
        yield by_css(f"a:has(img[src$={css_string(picture)}])")


def _has_dead_links(link: Element) -> bool:
    """A pager that keeps a dead "previous" on its first page keeps a dead "next" on its last."""
    pager = link.parent.parent if link.parent and _wrapper(link) else link.parent
    return bool(pager and pager.select_one("a[href='#'], .disabled a[href], a.disabled[href]"))


def previous_link(page: Page) -> Element | None:
    """The first working link that has `rel=prev` or says "previous"."""
    for link in page.document.select(_WORKING_LINKS):
        is_marked = "prev" in (link.attr("rel") or "").split()
        if not is_marked and not says_previous(control_text(link)):
            continue
        if resolve(link.attr("href") or "", page.base, page.charset) != page.url:
            return link
    return None
