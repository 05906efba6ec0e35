"""What today's pages call the snapshot's classes and ids.

Many redesigns, and every build of some sites, change names and little else. A selector with the new names
keeps all that its author knew, such as an alternative for a template that the snapshot does not show.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from wndl_scrapy.extract.selector import Selector, XPath
from wndl_scrapy.extract.sources import ColumnCell, JsonPath
from wndl_scrapy.learn.css import css_name
from wndl_scrapy.learn.selectors.page_index import element_of, elements_up
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.upkeep.repair.model import WrittenSelector
from wndl_scrapy.upkeep.repair.page_view import PageView
from wndl_scrapy.web.dom import Element

_NAMING = ("class", "id", "itemprop", "rel", "data-testid", "data-test")
_IN_CSS = re.compile(r"(?:(?<=[.#])|(?<==)|(?<==['\"]))[A-Za-z_][\w-]*(?![\w\\-])")
_IN_XPATH = re.compile(r"""@[\w-]+[^'"\]]*(?:' '\)?, )?(?:' '\), )?['"]([^'"]+)['"]""")
_PAGES = 12
_READINGS = 2
_COMBINATIONS = 8
_FEWEST_NAMES = 5


class Renaming:
    def __init__(self, then: Iterable[PageView], today: Iterable[PageView]) -> None:
        self._then, self._today = (
            [view for view in views if not view.page.is_json][:_PAGES] for views in (then, today)
        )

    @property
    def is_thorough(self) -> bool:
        """Whether most of the old names have gone, so that the template is another."""
        return len(self._old_names) >= _FEWEST_NAMES and 2 * len(self._gone) > len(self._old_names)

    def of(self, selector: Selector) -> Iterator[WrittenSelector]:
        """The selector with today's names, likeliest first. Nothing if it has no name that has gone."""
        if isinstance(selector, JsonPath | ColumnCell):
            return
        source = selector.source
        is_xpath = type(selector) is XPath
        quoted = (word for found in _IN_XPATH.finditer(source) for word in found[1].split())
        names = sorted(set(quoted if is_xpath else _IN_CSS.findall(source)) & self._gone)
        options = [[new for new, _ in self._votes[name].most_common(_READINGS)] for name in names]
        for news in itertools.islice(itertools.product(*options), _COMBINATIONS) if names else ():
            spelt = {old: new if is_xpath else css_name(new) for old, new in zip(names, news, strict=True)}
            yield WrittenSelector("XPath" if is_xpath else "CSS", _respelt(source, spelt, is_xpath))

    @cached_property
    def _old_names(self) -> set[str]:
        return _names_in(self._then)

    @cached_property
    def _gone(self) -> set[str]:
        return self._old_names - _names_in(self._today)

    @cached_property
    def _votes(self) -> dict[str, Counter[str]]:
        """Each text that both show tells how the elements around it are named."""
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        today = _by_text(self._today)
        for key, old in _by_text(self._then).items():
            for one, other in _counterparts(old, today[key]) if key in today else ():
                for attribute in _NAMING:
                    olds, news = ((element.attr(attribute) or "").split() for element in (one, other))
                    for name, new in zip(olds, news, strict=False) if len(olds) == len(news) else ():
                        votes[name][new] += 1
        return votes


def _respelt(source: str, spelt: dict[str, str], is_xpath: bool) -> str:
    def word(found: re.Match[str]) -> str:
        return spelt.get(found[0], found[0])

    if not is_xpath:
        return _IN_CSS.sub(word, source)
    return re.sub(r"""'[^']*'|"[^"]*\"""", lambda text: re.sub(r"""[^\s'"]+""", word, text[0]), source)


def _names_in(views: Iterable[PageView]) -> set[str]:
    elements = (element for view in views for element in view.page.document.select("*"))
    return {
        name
        for element in elements
        for attribute in _NAMING
        for name in (element.attr(attribute) or "").split()
    }


def _by_text(views: Iterable[PageView]) -> dict[tuple[str, str, int], Element]:
    """The first element with each text. One that has none, such as a form, is known by where it leads."""
    found: dict[tuple[str, str, int], Element] = {}
    for view in views:
        texts = [(element_of(node), squash(node.data)) for node in view.index.texts]
        holders = view.page.document.select("form[action], img[src], a[href]")
        texts += (
            (each, each.attr("action") or each.attr("src") or each.attr("href") or "") for each in holders
        )
        turns = Counter[tuple[str, str]]()
        for element, text in texts:
            turns[key := (element.tag, text)] += 1
            found.setdefault((*key, turns[key]), element)
    return found


def _counterparts(old: Element, new: Element) -> Iterator[tuple[Element, Element]]:
    """The two and their ancestors, passing over what today's page wraps around them."""
    olds, news = elements_up(old), iter(elements_up(new))
    for one in olds:
        other = next((each for each in itertools.islice(news, 3) if _shape(each) == _shape(one)), None)
        if other is None:
            return
        yield one, other


def _shape(element: Element) -> tuple[str, int, bool]:
    has_several = next(
        itertools.islice((c for c in element.children if isinstance(c, Element)), 1, None), None
    )
    return element.tag, len((element.attr("class") or "").split()), has_several is not None
