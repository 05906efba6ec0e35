"""Finding the link to a list's next page, and a selector that will find it on the other pages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from turbohtml import Element

from wndl_scrapy.extract.rule import Wants
from wndl_scrapy.learn.css import css_name, css_string, stable_classes, xpath_has_class, xpath_name, xpath_string
from wndl_scrapy.learn.rule_text import FieldText, Query, is_writable, write_rule
from wndl_scrapy.learn.verify import rule_of
from wndl_scrapy.web.address import is_web, resolve, without_fragment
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
    "go|to|the|page|pages|of|set|results?|matches|hits|items|records|documents|products|jobs|listings|posts|"
    "entries|articles|show|view|see|get|zur|seite|la|à|aller|ir|a|p[áa]gina|sida|side|sivu|strona|strana|"
    "oldal|sayfa|σελίδα|страница|сторінка|halaman|trang|الصفحة|페이지"
)
_SAYS_NEXT = re.compile(rf"(?:(?:{_FILLER}) )*(?:{_NEXT})(?: (?:{_FILLER}))*")
_SAYS_MORE = re.compile(r"(?:load|show) more(?: \w+)?|more results|more")
_NOT_WORDS = re.compile(r"[\s\d!-/:-@\[-`{-~«»‹›·…\u2190-\u2bff]+")
_NAMED_NEXT = re.compile(r"(?<![a-z])(?:next|nextpage|nextlink|pagenext|pnnext|morelink)(?![a-z])")
_NAMED_OTHER = re.compile(
    r"(?<![a-z])(?:prev|previous|last|first|carousel|slider?|slick|swiper|owl|gallery|month|calendar)(?![a-z])"
)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CURRENT = re.compile(r"active|current|selected", re.IGNORECASE)
_ONE_STEP = frozenset({">", "›", "→", "❯", "▶", "►", "▸", "⟩", "〉", "＞", "->"})
# These mean "last" as often as "next".
_ANY_STEP = frozenset({">>", "»", "››", "≫"})
_NUMBER = re.compile(r"(?:page )?[\W_]*([0-9]{1,6})[\W_]*", re.IGNORECASE)
_LINKS_TRIED = 12
_PAGER_DEPTH = 4
_PAGER_TEXT = 400
_DIGITS = "translate(., translate(., '0123456789', ''), '')"


@dataclass(frozen=True, slots=True)
class NextPage:
    # Gives the address on this page and on later ones, and nothing on the last.
    query: Query
    url: str


def find_next_page(page: Page) -> NextPage | None:
    links = {link: url for link in page.document.select("a[href], link[href]") if (url := _target(link, page))}
    texts = {link: visible_text(link) or "" for link in links}
    numbered = list(islice(_numbered(texts, links), _LINKS_TRIED))
    following = {links[link] for link, _ in numbered}
    rated = [
        (merit + (links[link] in following), link)
        for link, text in texts.items()
        if (merit := _merit(link, text, links[link] in following))
    ]
    # The sort is stable, so of equal links the last on the page is first: a pager follows its list.
    best = sorted(reversed(rated), key=lambda pair: -pair[0])[:_LINKS_TRIED]
    trials = [(link, query) for _, link in best for query in _queries(link, texts[link])]
    for link, query in [*trials, *numbered]:
        if is_writable(query.source) and _leads_to(query, page, links[link]):
            return NextPage(query, links[link])
    return None


def _target(link: Element, page: Page) -> str | None:
    href = (link.attr("href") or "").strip()
    url = resolve(href, page.base, page.charset) if href[:1] not in ("", "#") else None
    if not url or not (is_web(url) or url.startswith("file:")) or without_fragment(url) == without_fragment(page.url):
        return None
    return url


def _leads_to(query: Query, page: Page, url: str) -> bool:
    found = rule_of(write_rule([FieldText("next", query)])).read(page, Wants())
    return bool(found) and found[0].values[0] == url


def says_next(text: str) -> bool:
    return len(text) < 60 and bool(_SAYS_NEXT.fullmatch(_NOT_WORDS.sub(" ", text.lower()).strip()))


def _names(element: Element) -> str:
    return _CAMEL.sub(" ", f"{element.attr('id') or ''} {element.attr('class') or ''}").lower()


def _captions(link: Element) -> Iterator[tuple[Element, str, str]]:
    """The attributes that stand for the link's text."""
    for element in (link, *link.select("img, svg, [aria-label]")[:2]):
        for name in ("aria-label", "title", "alt"):
            if value := element.attr(name):
                yield element, name, value


def _wrapper(link: Element) -> list[Element]:
    """The element that holds nothing but the link, such as a pager's `li`."""
    parent = link.parent
    is_wrapper = isinstance(parent, Element) and len(parent) < 6 and len(parent.select("a")) == 1
    return [parent] if isinstance(parent, Element) and is_wrapper else []


def _merit(link: Element, text: str, is_confirmed: bool) -> float:
    """0 for a link that is not the next page. `is_confirmed`: the next page's number leads there too."""
    if "next" in (link.attr("rel") or "").lower().split():
        return 4 if link.tag == "a" else 3.75
    if link.tag != "a" or len(text) > 60:
        return 0
    names = " ".join(map(_names, [link, *_wrapper(link)]))
    if _NAMED_OTHER.search(names.replace("prev-next", "").replace("prev next", "")) and not says_next(text):
        return 0
    if re.search("carousel|slide|calendar", names):
        return 0
    if says_next(text) or any(says_next(value) for _, _, value in _captions(link)):
        # "Next 10" beside a numbered pager may mean ten pages on.
        return 2.5 if any(map(str.isdigit, text)) else 3
    is_wordless = not _NOT_WORDS.sub("", text)
    if _NAMED_NEXT.search(names) and (is_confirmed or _SAYS_MORE.fullmatch(text.lower()) or (is_wordless and not _NUMBER.fullmatch(text))):
        return 2
    if any(re.search(r"(?<![a-z])next(?![a-z.]*/)", (image.attr("src") or "").lower()) for image in link.select("img")[:1]) and not text:
        return 1.5
    if text in _ONE_STEP | _ANY_STEP and is_confirmed:
        return 1
    if text.lower() != "more" and _SAYS_MORE.fullmatch(text.lower()) and re.search(r"(?:page|start|offset|p)[=/-]?\d", link.attr("href") or ""):
        return 0.5
    return 0


def _queries(link: Element, text: str) -> Iterator[Query]:
    """Each rests on what makes the link the next one, never on its place, which "previous" may take."""
    is_guarded = _has_dead_links(link)
    alive = ":not([href='#'], .disabled, .disabled *)" if is_guarded else ""
    alive_test = "[@href != '#'][not(ancestor-or-self::*[contains(@class, 'disabled')])]" if is_guarded else ""

    def by_css(selector: str) -> Query:
        return Query("CSS", f"{selector}{alive}::attr(href)")

    def by_test(test: str) -> Query:
        return Query("XPath", f"//a[{test}]{alive_test}/@href")

    if "next" in (link.attr("rel") or "").lower().split():
        yield by_css(f"{link.tag}[rel~=next]")
    for element in (link, *_wrapper(link)):
        below = "" if element == link else " > a"
        for name in stable_classes(element):
            if _NAMED_NEXT.search(words := _CAMEL.sub(" ", name).lower()) and "prev" not in words:
                yield by_css(f"{css_name(element.tag)}.{css_name(name)}{below}")
        if _NAMED_NEXT.search(_CAMEL.sub(" ", name := element.attr("id") or "").lower()):
            yield by_css(f"#{css_name(name)}{below}")
    for element, name, value in _captions(link):
        if says_next(value):
            words = re.split(r"\d", value)[0]
            test = f"[{name}{'=' if words == value else '^='}{css_string(words)}]"
            yield by_css(f"a{test}" if element == link else f"a:has({test})")
    if says_next(text) or not any(map(str.isdigit, text)):
        # XPath's normalize-space() leaves a no-break space as it is.
        written = str(link.xpath("normalize-space()"))
        before, *after = re.split(r"\d+", written)
        if after and before.strip():
            # "Next 10" becomes "Next 3" near the end.
            yield by_test(f"starts-with(normalize-space(), {xpath_string(before)}) and {_DIGITS}")
        elif written:
            yield by_test(f"normalize-space() = {xpath_string(written)}")
    for image in link.select("img[src*=next i]")[:1]:
        yield by_css(f"a:has(img[src$={css_string((image.attr('src') or '').rpartition('/')[2])}])")


def _has_dead_links(link: Element) -> bool:
    """A pager that keeps a dead "previous" on its first page keeps a dead "next" on its last."""
    pager = link.parent.parent if link.parent and _wrapper(link) else link.parent
    return bool(pager and pager.select_one("a[href='#'], .disabled a[href], a.disabled[href]"))


def _number(text: str) -> int | None:
    found = _NUMBER.fullmatch(text)
    return int(found[1]) if found else None


def _numbered(texts: dict[Element, str], links: dict[Element, str]) -> Iterator[tuple[Element, Query]]:
    """Each link whose number is one more than that of its pager's current page."""
    pagers: dict[Element, None] = {}
    sizes: dict[Element, int] = {}
    for link, text in reversed(texts.items()):
        if _number(text):
            for above in islice(link.ancestors, _PAGER_DEPTH):
                if not isinstance(above, Element):
                    break
                if above not in sizes:
                    sizes[above] = len(visible_text(above) or "")
                if sizes[above] > _PAGER_TEXT:
                    break
                pagers.setdefault(above)
    for pager in pagers:
        yield from _in_pager(pager, texts)


def _in_pager(pager: Element, texts: dict[Element, str]) -> Iterator[tuple[Element, Query]]:
    numbers = {link: n for link in pager.select("a[href]") if (n := _number(texts.get(link, "")))}
    order = list(numbers.values())
    names = " ".join(_names(e) + (e.attr("aria-label") or "").lower() for e in (pager, *islice(pager.ancestors, 2)) if isinstance(e, Element))
    is_named = bool(re.search("pag(?:e|in)", names) or re.search(r"\bpages?\b", pager.text, re.IGNORECASE))
    if order != sorted(set(order)) or _NAMED_OTHER.search(names) or (len(order) < 2 and not is_named):
        return
    for marker in _markers(pager):
        current = _number(str(pager.xpath(f"normalize-space(.//{marker})")).replace("\xa0", " "))
        link = next((link for link, n in numbers.items() if current and n == current + 1), None)
        # A pager shows page 1 or a link to it, or is far on and says what it is.
        if link and current and (current == 1 or current - 1 in order):
            yield from ((link, query) for query in _by_arithmetic(link, pager, marker))
            return


def _markers(pager: Element) -> Iterator[str]:
    """XPath steps that may select the current page's number."""
    yield "*[@aria-current]"
    for element in pager.select("[class]"):
        for name in (element.attr("class") or "").split():
            if _CURRENT.search(name) and "inactive" not in name.lower():
                yield f"*[{xpath_has_class(name)}]"
    yield "text()[not(ancestor::a[@href])][translate(., '[]()|\xa0', '') > 0]"


def _by_arithmetic(link: Element, pager: Element, marker: str) -> Iterator[Query]:
    tags = [above.tag for above in link.ancestors if isinstance(above, Element)]
    distance = list(link.ancestors).index(pager)
    way_up = f"ancestor::{xpath_name(pager.tag)}[{tags[: distance + 1].count(pager.tag)}]"
    scopes = [f"//{xpath_name(pager.tag)}[{xpath_has_class(name)}]" for name in stable_classes(pager)[:1]]
    for scope in [*scopes, ""]:
        current = f"{way_up}//{marker}"
        yield Query("XPath", f"{scope}//a[. > 1][. = {current} + 1]/@href")
        digits = f"translate({current}, translate({current}, '0123456789', ''), '')"
        yield Query("XPath", f"{scope}//a[{_DIGITS} > 1][{_DIGITS} = {digits} + 1]/@href")
