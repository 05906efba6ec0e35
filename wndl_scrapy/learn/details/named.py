"""The values that a detail page names by its markup or its structured data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wndl_scrapy.extract.quoting import css_name, css_string
from wndl_scrapy.heuristics.column_words import name_in_class, other_name_in_class
from wndl_scrapy.heuristics.names import CLEAR_DATA_WORDS, TEST_ID_ATTRIBUTES, slug, stable_id, stable_prefix
from wndl_scrapy.heuristics.value_types import is_amount
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.details.content import PageContent
from wndl_scrapy.learn.discover.outline import TEXT, Part
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.web.text import visible_text

_MOST_WORDS_IN_CAPTION = 3
_MORE_THAN_A_VALUE = "h1, table, dl, form, input, select, textarea"
# Without a clear name, only a short line is taken for a value.
_MOST_PARTS_IN_A_LINE = 8


class NamedValue(NamedTuple):
    field: FieldSpec
    value: str
    # Its name may as well be that of a part of the template, so other pages have to show that it varies.
    is_guess: bool


class _MarkupName(NamedTuple):
    name: str
    css: str
    is_clear: bool


def named_values(content: PageContent) -> Iterator[NamedValue]:
    """Each is named by its markup, as by `class="price"`, and the page has it only once."""
    for part in content.parts:
        names = sorted(_markup_names(part), key=lambda name: not name.is_clear)
        found = next((name for name in names if _is_one_value(part, name, content)), None)
        if found and not content.is_in_a_discussion(part):
            yield from _named_value(part, found, content)


def _markup_names(part: Part) -> Iterator[_MarkupName]:
    itemprop = part.attr("itemprop")
    if itemprop and part.element.attr("itemscope") is None:
        yield _MarkupName(itemprop, f"[itemprop={css_string(itemprop)}]", is_clear=True)
    for written, css in _hooks(part):
        if name := name_in_class(written) or other_name_in_class(written):
            ends_in_it = name_in_class(slug(written).rpartition("_")[2]) != ""
            yield _MarkupName(name, css, ends_in_it and name.rpartition("_")[2] in CLEAR_DATA_WORDS)
    if part.tag == "time":
        yield _MarkupName("date", "time", is_clear=False)


def _hooks(part: Part) -> Iterator[tuple[str, str]]:
    """Each name that the markup has for the element, with its CSS selector."""
    for attribute in TEST_ID_ATTRIBUTES:
        if part.test_id and part.attr(attribute) == part.test_id:
            yield part.test_id, f"[{attribute}={css_string(part.test_id)}]"
    for name in part.classes:
        yield name, f".{css_name(name)}"
    for prefix in filter(None, map(stable_prefix, part.attr("class").split())):
        yield prefix.rstrip("_-"), f"[class*={css_string(prefix)}]"
    if own_id := stable_id(part.element):
        yield own_id, f"#{css_name(own_id)}"


def _is_one_value(part: Part, name: _MarkupName, content: PageContent) -> bool:
    if not name.is_clear and not _is_a_line(part):
        return False
    if sum(bool(child.names and child.first_text) for child in part.children) > 1 and not is_amount(
        part.node.text
    ):
        # It groups several values, each with a name of its own.
        return name.name == "description" and content.page.document.select(name.css) == [part.element]
    element = part.element
    return content.page.document.select(name.css) == [element] and not element.select_one(_MORE_THAN_A_VALUE)


def _is_a_line(part: Part) -> bool:
    if part.end - part.start > _MOST_PARTS_IN_A_LINE or part.element.closest("button, form, h1"):
        return False
    return not any(child.is_block for child in part.children)


def _named_value(part: Part, found: _MarkupName, content: PageContent) -> Iterator[NamedValue]:
    css, is_many = found.css, False
    value = visible_text(part.element)
    if value and _is_caption(value, found.name):
        css = f"{css} + *"
    elif inner := _after_opening_words(part):
        css, is_many = f"{css} > {inner[0].tag}", len(inner) > 1 or found.name in ("tags", "tag")
    selected = content.page.document.select_one(css)
    if selected and (value := visible_text(selected)):
        attributes = (("CSS", css), ("Many", "true")) if is_many else (("CSS", css),)
        yield NamedValue(FieldSpec(name_from(found.name, "value"), attributes), value, not found.is_clear)


def _is_caption(text: str, name: str) -> bool:
    """Whether the text only announces what follows it, as "Product description" does."""
    return slug(text).endswith(slug(name)) and len(text.split()) <= _MOST_WORDS_IN_CAPTION


def _after_opening_words(part: Part) -> list[Part]:
    """The links or the time in a line such as `By <a>Ann</a>`, which are its value."""
    opening, *rest = [child for child in part.children if any(map(str.isalnum, child.node.text))] or [part]
    is_caption = opening.tag == TEXT and len(opening.text.split()) <= _MOST_WORDS_IN_CAPTION
    tags = {child.tag for child in rest}
    return (
        rest if is_caption and tags in ({"a"}, {"time"}) and not any(map(str.isdigit, opening.text)) else []
    )
