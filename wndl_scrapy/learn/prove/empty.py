"""What a site says when its list has no record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from wndl_scrapy.extract.quoting import css_name, xpath_name, xpath_string
from wndl_scrapy.heuristics.names import is_layout_class, stable_classes
from wndl_scrapy.heuristics.page_regions import is_boilerplate_tag, says_nothing_found
from wndl_scrapy.language.write import Attributes, is_writable
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.web.dom import Element, Text
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import UNSEEN

_LONGEST_MESSAGE = 200
_WORDS_COMPARED = 4
_MOST_MESSAGES = 20
_LEVELS_INSPECTED = 4


def empty_selector(empty_pages: Sequence[Page], good_pages: Sequence[Page]) -> Attributes | None:
    """A selector for the message that every empty page has, and no good one."""
    if not empty_pages or not good_pages or any(page.is_json for page in (*empty_pages, *good_pages)):
        return None
    selectors = chain.from_iterable(map(_selectors, _messages(empty_pages[0], good_pages)))
    return next((selector for selector in selectors if _tells_apart(selector, empty_pages, good_pages)), None)


def _tells_apart(selector: Attributes, empty_pages: Sequence[Page], good_pages: Sequence[Page]) -> bool:
    is_on_all_empty = all(value_of(selector, page) for page in empty_pages)
    return is_on_all_empty and not any(_matches(selector, page) for page in good_pages)


def _matches(selector: Attributes, page: Page) -> bool:
    """A good page may hold the element blank or hidden, and `Empty` would match that too."""
    ((language, source),) = selector
    return bool(page.document.select(source) if language == "CSS" else page.document.xpath(source))


def _messages(page: Page, good_pages: Sequence[Page]) -> list[Text]:
    """The texts that only the empty page has. Those that say "no results" or the like come first."""
    usual = {text.data.strip() for good in good_pages for text in _texts(good)}
    own = [text for text in _texts(page) if text.data.strip() not in usual and _may_be_a_message(text)]
    return sorted(own, key=lambda text: not says_nothing_found(text.data))[:_MOST_MESSAGES]


def _texts(page: Page) -> Iterator[Text]:
    return (node for node in page.document.descendants if isinstance(node, Text) and node.data.strip())


def _may_be_a_message(text: Text) -> bool:
    holders = [node for node in text.ancestors if isinstance(node, Element)]
    if any(holder.tag in UNSEEN or holder.tag in ("head", "a", "button") for holder in holders):
        return False
    is_aside = any(is_boilerplate_tag(holder) and holder.tag != "header" for holder in holders)
    return not is_aside and len(text.data.split()) > 1 and len(text.data.strip()) <= _LONGEST_MESSAGE


def _selectors(message: Text) -> Iterator[Attributes]:
    """A class that says what it is, and then the message's first words. Another class may be any error's too."""
    holders = [node for node in message.ancestors if isinstance(node, Element)][:_LEVELS_INSPECTED]
    for holder in holders:
        for name in stable_classes(holder):
            if says_nothing_found(name) and not is_layout_class(name):
                yield (("CSS", f".{css_name(name)}"),)
    if words := _first_words(message.data):
        test = f"text()[contains(normalize-space(), {xpath_string(words)})]"
        yield (("XPath", f"//{xpath_name(holders[0].tag)}[{test}]"),)


def _first_words(message: str) -> str:
    """Up to a quotation mark, a colon or a digit, where the words that were searched for may begin."""
    words: list[str] = []
    for word in message.split()[:_WORDS_COMPARED]:
        if not word.rstrip(".,:!").isalpha() and word != "0":
            break
        words.append(word)
        if word.endswith(":"):
            break
    text = " ".join(words)
    return text if len(words) > 1 and is_writable(text) else ""
