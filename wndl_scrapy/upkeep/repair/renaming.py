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

from wndl_scrapy.extract.quoting import css_name
from wndl_scrapy.extract.selector import Selector, XPath
from wndl_scrapy.extract.sources import ColumnCell, JsonPath
from wndl_scrapy.learn.selectors.page_index import element_of, elements_up
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.model import WrittenSelector
from wndl_scrapy.upkeep.repair.page_view import PageView
from wndl_scrapy.web.dom import Element

_NAMING_ATTRIBUTES = ("class", "id", "itemprop", "rel", "data-testid", "data-test")
_NAME_IN_CSS = re.compile(r"(?:(?<=[.#])|(?<==)|(?<==['\"]))[A-Za-z_][\w-]*(?![\w\\-])")
# The string that an attribute is compared with.
_NAMES_IN_XPATH = re.compile(r"""@[\w-]+[^'"\]]*(?:' '\)?, )?(?:' '\), )?['"]([^'"]+)['"]""")
_XPATH_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")
_WORD_OF_A_STRING = re.compile(r"""[^\s'"]+""")
_MOST_PAGES = 12
# So many new names are tried for each old one, in at most so many combinations.
_NEW_NAMES_TRIED = 2
_MOST_COMBINATIONS = 8
# How many new elements may have been put around an old one.
_MOST_WRAPPERS = 2


class Renaming:
    def __init__(self, old: Iterable[PageView], new: Iterable[PageView]) -> None:
        self._old = [view for view in old if not view.page.is_json][:_MOST_PAGES]
        self._new = [view for view in new if not view.page.is_json][:_MOST_PAGES]

    @property
    def is_new_template(self) -> bool:
        """Whether most of the old names have gone."""
        count = len(self._old_names)
        return count >= weights.FEWEST_TEMPLATE_NAMES and len(self._gone) > weights.GONE_NAME_SHARE * count

    def of(self, selector: Selector) -> Iterator[WrittenSelector]:
        """The selector with today's names, likeliest first. Nothing if it has no name that has gone."""
        if isinstance(selector, JsonPath | ColumnCell):
            return
        source = selector.source
        if type(selector) is XPath:
            for new_names in self._translations(" ".join(_NAMES_IN_XPATH.findall(source)).split()):
                yield WrittenSelector("XPath", _renamed_xpath(source, new_names))
        else:
            for new_names in self._translations(_NAME_IN_CSS.findall(source)):
                yield WrittenSelector("CSS", _renamed_css(source, new_names))

    def _translations(self, names: Iterable[str]) -> Iterator[dict[str, str]]:
        """Each gives a new name for every one of `names` that has gone."""
        gone = sorted(self._gone.intersection(names))
        if not gone:
            return
        options = [dict(self._votes[name].most_common(_NEW_NAMES_TRIED)) for name in gone]
        for new_names in itertools.islice(itertools.product(*options), _MOST_COMBINATIONS):
            yield dict(zip(gone, new_names, strict=True))

    @cached_property
    def _old_names(self) -> set[str]:
        return _names_in(self._old)

    @cached_property
    def _gone(self) -> set[str]:
        return self._old_names - _names_in(self._new)

    @cached_property
    def _votes(self) -> dict[str, Counter[str]]:
        """For each old name, the new names in its place around the texts that old and new pages both show."""
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        new_elements = _by_text(self._new)
        for key, element in _by_text(self._old).items():
            if key not in new_elements:
                continue
            for old, new in _counterparts(element, new_elements[key]):
                for old_name, new_name in _name_pairs(old, new):
                    votes[old_name][new_name] += 1
        return votes


def _renamed_css(source: str, new_names: dict[str, str]) -> str:
    escaped = {old: css_name(new) for old, new in new_names.items()}
    return _NAME_IN_CSS.sub(lambda name: escaped.get(name[0], name[0]), source)


def _renamed_xpath(source: str, new_names: dict[str, str]) -> str:
    def renamed_string(string: re.Match[str]) -> str:
        return _WORD_OF_A_STRING.sub(lambda word: new_names.get(word[0], word[0]), string[0])

    return _XPATH_STRING.sub(renamed_string, source)


def _names(element: Element, attribute: str) -> list[str]:
    return (element.attr(attribute) or "").split()


def _names_in(views: Iterable[PageView]) -> set[str]:
    names: set[str] = set()
    for view in views:
        for attribute in _NAMING_ATTRIBUTES:
            for element in view.page.document.select(f"[{attribute}]"):
                names.update(_names(element, attribute))
    return names


def _name_pairs(old: Element, new: Element) -> Iterator[tuple[str, str]]:
    for attribute in _NAMING_ATTRIBUTES:
        old_names, new_names = _names(old, attribute), _names(new, attribute)
        if len(old_names) == len(new_names):
            yield from zip(old_names, new_names, strict=True)


def _by_text(views: Iterable[PageView]) -> dict[tuple[str, str, int], Element]:
    """Elements by their tag, their text and their number among a page's elements that have the same."""
    found: dict[tuple[str, str, int], Element] = {}
    for view in views:
        counts = Counter[tuple[str, str]]()
        for element, text in _texts_of(view):
            counts[element.tag, text] += 1
            found.setdefault((element.tag, text, counts[element.tag, text]), element)
    return found


def _texts_of(view: PageView) -> Iterator[tuple[Element, str]]:
    for node in view.index.texts:
        yield element_of(node), squash(node.data)
    # These may have no text, and are known by where they lead.
    for element in view.page.document.select("form[action], img[src], a[href]"):
        yield element, element.attr("action") or element.attr("src") or element.attr("href") or ""


def _counterparts(old: Element, new: Element) -> Iterator[tuple[Element, Element]]:
    """The two and their ancestors, passing over what today's page wraps around them."""
    new_ancestors = iter(elements_up(new))
    for old_ancestor in elements_up(old):
        nearest = itertools.islice(new_ancestors, _MOST_WRAPPERS + 1)
        counterpart = next((element for element in nearest if _shape(element) == _shape(old_ancestor)), None)
        if counterpart is None:
            return
        yield old_ancestor, counterpart


def _shape(element: Element) -> tuple[str, int, bool]:
    """Its tag, how many classes it has, and whether it has several child elements."""
    children = (child for child in element.children if isinstance(child, Element))
    has_several = len(list(itertools.islice(children, 2))) > 1
    return element.tag, len(_names(element, "class")), has_several
