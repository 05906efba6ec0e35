"""XPaths for a pager that has not been seen, because the list that a script was made from had one page."""

from __future__ import annotations

import unicodedata

from wndl_scrapy.heuristics.pagination.words import NEXT_BY_LANGUAGE
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

# The link whose number is one more than the current page's, which stands before it.
USUAL_NUMBER_XPATH = (
    "//a[. > 1][. - 1 = preceding::text()[normalize-space()][1]"
    "[not(ancestor::a) or ancestor::*[@aria-current or contains(@class, 'active')]]]"
)
# Left out when a link's text is compared.
_DECORATION = "›»→>＞.\xa0 "


def usual_next_xpath(page: Page) -> str:
    """Selects the links that say "next", in any language that is written in the page's alphabets."""
    labels = dict.fromkeys(phrase.replace(" ", "") for phrase in _next_phrases(page))
    # XPath 1.0 has no lower-case() and no sets, so translate() and contains() do their work.
    lower = "".join(letter for letter in sorted(set("".join(labels))) if letter.upper() != letter)
    text = f"translate(normalize-space(), '{lower.upper()}{_DECORATION}', '{lower}')"
    is_listed = f"contains('|{'|'.join(labels)}|', concat('|', {text}, '|'))"
    return f"//a[@rel='next' or starts-with(@aria-label, 'Next') or (. | @aria-label)[{is_listed}]]"


def _next_phrases(page: Page) -> list[str]:
    """A page's `lang` is often a template's default, so it is not asked."""
    alphabets = {"LATIN", *map(_alphabet, set(visible_text(page.document) or ""))}
    phrases: list[str] = []
    for own in NEXT_BY_LANGUAGE.values():
        phrases += [phrase for phrase in own if _alphabet(phrase[0]) in alphabets]
    return phrases


def _alphabet(letter: str) -> str:
    """Such as LATIN, CYRILLIC or CJK."""
    return unicodedata.name(letter, "").partition(" ")[0]
