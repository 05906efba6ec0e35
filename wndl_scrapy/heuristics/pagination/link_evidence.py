"""The signs that one link leads to the next page, and the selectors that rest on those signs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from itertools import islice

from wndl_scrapy.extract.quoting import css_name, css_string, xpath_string
from wndl_scrapy.heuristics.names import identifier_words, stable_classes
from wndl_scrapy.heuristics.pagination import words
from wndl_scrapy.heuristics.pagination.numbers import NextNumber
from wndl_scrapy.language.write import Query
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.text import visible_text

# The score of each sign, the surest first.
_REL_NEXT = 4.0
_REL_NEXT_IN_HEAD = 3.5
_SAYS_NEXT = 3.0
# Beside page numbers, "Next 10" may mean ten pages on.
_SAYS_NEXT_WITH_A_COUNT = 2.5
_NAMED_NEXT = 2.0
_PICTURE_NAMED_NEXT = 1.5
_ARROW = 1.0
_DOUBLE_ARROW = 0.75
_SAYS_MORE = 0.5

# An element with this many nodes in it is more than a link's wrapper.
_WRAPPER_NODES = 20
_ICONS_INSPECTED = 2
# A pager's "Page 1 of 4" stands at most this many levels above its arrows.
_STATEMENT_HEIGHT = 2
_PAGE_OF_PAGES = re.compile(r"(?<![\d/])(\d{1,6}) ?(?:of|/) ?\d{1,6}(?![\d/])", re.IGNORECASE)
_DEAD_LINKS = "a[href='#'], .disabled a[href], a.disabled[href]"
_ALIVE_CSS = ":not([href='#'], .disabled, .disabled *)"
_ALIVE_XPATH = "[@href != '#'][not(ancestor-or-self::*[contains(@class, 'disabled')])]"


def next_link_score(link: Element, text: str, number: NextNumber | None) -> float:
    """How sure it is that the link leads to the next page, or 0 if nothing says so.

    `number` is the pager's next number, if that has the same address as the link.
    """
    if link.tag != "a":
        return _REL_NEXT_IN_HEAD if _is_rel_next(link) else 0
    if len(text) > words.LONGEST_LABEL:
        return 0
    names = _names_of(link)
    name_words = _words_in(" ".join(names))
    if name_words & words.OTHER_WIDGETS:
        return 0
    if score := _stated_score(link, text) or _icon_score(link, text, names):
        return score
    return 0 if name_words & words.OTHER_DIRECTIONS else _vague_score(link, text, number)


def _stated_score(link: Element, text: str) -> float:
    if _is_rel_next(link):
        return _REL_NEXT
    if words.says_next(text) or any(words.says_next(caption) for _, _, caption in _captions(link)):
        return _SAYS_NEXT_WITH_A_COUNT if _has_digit(text) else _SAYS_NEXT
    return 0


def _icon_score(link: Element, text: str, names: list[str]) -> float:
    is_wordless = not words.letters_of(text) and not _has_digit(text)
    if is_wordless and any(map(_is_named_next, names)):
        return _NAMED_NEXT
    return _PICTURE_NAMED_NEXT if not text and _next_picture(link) else 0


def _vague_score(link: Element, text: str, number: NextNumber | None) -> float:
    """An arrow or "More" could lead anywhere, so the link's address has to agree."""
    arrow = text.strip("[]() ")
    if arrow in words.DOUBLE_ARROWS:
        return _DOUBLE_ARROW if _is_one_step_on(link, number) else 0
    has_page_address = words.PAGE_IN_ADDRESS.search(link.attr("href") or "") is not None
    if arrow in words.NEXT_ARROWS:
        return _ARROW if number or has_page_address or _follows_the_stated_page(link) else 0
    return _SAYS_MORE if has_page_address and _says_more(text) else 0


def _says_more(text: str) -> bool:
    return words.says_load_more(text) or text.lower() == words.MORE


def _is_one_step_on(link: Element, number: NextNumber | None) -> bool:
    return (number is not None and not number.is_last) or _follows_the_stated_page(link)


def _follows_the_stated_page(link: Element) -> bool:
    """Whether it stands beside a statement such as "Page 2 of 4", and its address has the number 3."""
    above = (each for each in islice(link.ancestors, _STATEMENT_HEIGHT) if isinstance(each, Element))
    for text in (visible_text(each) or "" for each in above):
        if len(text) <= words.LONGEST_LABEL and (stated := _PAGE_OF_PAGES.search(text)):
            numbers = re.findall("[0-9]+", link.attr("href") or "")
            return str(int(stated[1]) + 1) in numbers
    return False


def link_queries(link: Element, text: str) -> Iterator[Query]:
    """Each rests on a sign of the link, and never on its position, which "previous" may take on another page."""
    alive_css, alive_xpath = (_ALIVE_CSS, _ALIVE_XPATH) if _has_dead_links(link) else ("", "")
    for selector in _marked_selectors(link):
        yield Query("CSS", f"{selector}{alive_css}::attr(href)")
    if test := _text_test(link, text):
        yield Query("XPath", f"//a[{test}]{alive_xpath}/@href")
    if picture := _next_picture(link):
        yield Query("CSS", f"a:has(img[src$={css_string(picture)}]){alive_css}::attr(href)")


def _marked_selectors(link: Element) -> Iterator[str]:
    """CSS for each attribute that marks the link as the next one."""
    if _is_rel_next(link):
        yield f"{link.tag}[rel~=next]"
    for element in _with_wrapper(link):
        to_link = "" if element == link else " > a"
        for name in filter(_is_named_next, stable_classes(element)):
            yield f"{css_name(element.tag)}.{css_name(name)}{to_link}"
        if _is_named_next(name := element.attr("id") or ""):
            yield f"#{css_name(name)}{to_link}"
    yield from _caption_selectors(link)


def _caption_selectors(link: Element) -> Iterator[str]:
    for element, attribute, caption in _captions(link):
        if words.says_next(caption):
            # A number in the caption changes from page to page.
            beginning = re.split(r"\d", caption)[0]
            operator = "=" if beginning == caption else "^="
            test = f"[{attribute}{operator}{css_string(beginning)}]"
            yield f"a{test}" if element == link else f"a:has({test})"


def _text_test(link: Element, text: str) -> str | None:
    """An XPath predicate for the link's text."""
    if _has_digit(text) and not words.says_next(text):
        return None
    # XPath's normalize-space() leaves a no-break space as it is.
    written = str(link.xpath("normalize-space()"))
    without_digits = re.sub("[0-9]", "", written)
    if without_digits != written:
        # "Next 10" becomes "Next 3" near the end.
        return f"translate(normalize-space(), '0123456789', '') = {xpath_string(without_digits)}"
    return f"normalize-space() = {xpath_string(written)}" if written else None


def _has_dead_links(link: Element) -> bool:
    """A pager that keeps a dead "previous" on its first page keeps a dead "next" on its last."""
    pager = _with_wrapper(link)[-1].parent
    return bool(pager and pager.select_one(_DEAD_LINKS))


def _is_rel_next(link: Element) -> bool:
    return "next" in (link.attr("rel") or "").lower().split()


def _is_named_next(name: str) -> bool:
    """`pagination__next` and `btn-next` are, and `next-to-title` and `prev-next` are not."""
    if name.lower() in words.NEXT_NAMES:
        return True
    found = _words_in(name)
    is_of_pager = found <= words.PAGER_NAME_WORDS or any(word.startswith("pag") for word in found)
    return "next" in found and is_of_pager and not found & words.OTHER_DIRECTIONS


def _words_in(name: str) -> Set[str]:
    return {word for word in identifier_words(name) if word.isalpha()}


def _names_of(link: Element) -> list[str]:
    """The ids and classes of the link and of its wrapper."""
    names = []
    for element in _with_wrapper(link):
        names += (element.attr("id") or "").split()
        names += (element.attr("class") or "").split()
    return names


def _with_wrapper(link: Element) -> list[Element]:
    """The link, and its parent if that holds little else, as a pager's `li` does."""
    parent = link.parent
    if not isinstance(parent, Element):
        return [link]
    inner = list(islice(parent.descendants, _WRAPPER_NODES))
    if len(inner) == _WRAPPER_NODES:
        return [link]
    link_count = sum(isinstance(node, Element) and node.tag == "a" for node in inner)
    return [link, parent] if link_count == 1 else [link]


def _next_picture(link: Element) -> str | None:
    """The file name of the link's picture, if it is one such as `next.gif`."""
    picture = link.select_one("img[src]")
    name = (picture.attr("src") or "").rpartition("/")[2] if picture else ""
    return name if "next" in _words_in(name) else None


def _captions(link: Element) -> Iterator[tuple[Element, str, str]]:
    """The attributes that stand for the link's text: the element, the attribute's name and its value."""
    for element in (link, *link.select("img, svg, [aria-label]")[:_ICONS_INSPECTED]):
        for name in ("aria-label", "title", "alt"):
            if value := element.attr(name):
                yield element, name, value


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
