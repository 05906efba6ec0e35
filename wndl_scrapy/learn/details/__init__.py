"""The rule for a record's own page, found with no examples.

A page's `content` offers its heading, the values that are `labelled` or `named`, and its `body`. Comparing several
pages, and the list that led to them, tells a record's own values from the site's furniture.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.language.write import Attributes, FieldSpec, is_writable
from wndl_scrapy.learn.details.body import body_selector
from wndl_scrapy.learn.details.content import content_of
from wndl_scrapy.learn.details.labelled import Detail, edit_boxes, labelled_values
from wndl_scrapy.learn.details.named import named_values
from wndl_scrapy.learn.details.structured import structured_fields
from wndl_scrapy.learn.discover.names import TITLE_NAMES
from wndl_scrapy.learn.naming import with_unique_names
from wndl_scrapy.learn.prove.conversions import conversion_for
from wndl_scrapy.learn.prove.rule_spec import Row, RuleSpec, value_of
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.page import Page

__all__ = ["Detail", "detail_rule", "details_of", "without_repeats"]

BODY_FIELD = "body"
_MOST_FIELDS = 100
_MOST_PAGES = 12


class _Offer(NamedTuple):
    field: FieldSpec
    is_labelled: bool = False
    # It counts only if several pages show that it varies.
    is_guess: bool = False


@lru_cache(maxsize=256)
def details_of(page: Page) -> tuple[Detail, ...]:
    """What one page plainly says of its record. Nothing goes by position, so a missing value shifts no other."""
    content = content_of(page)
    found = _distinct(list(islice(labelled_values(content), _MOST_FIELDS)))
    named = (Detail(field, value) for field, value, is_guess in named_values(content) if not is_guess)
    for detail in islice(named, _MOST_FIELDS):
        if not any(_repeats(detail, other) for other in found):
            found.append(detail)
    found += islice(edit_boxes(content), _MOST_FIELDS)
    return tuple(detail for detail in _distinct(found) if _can_be_written(detail.field))


def detail_rule(pages: Sequence[Page], list_page: Page | None = None) -> RuleSpec:
    """The fields that the pages' records have of their own. `list_page` is another kind of page from the site."""
    pages = pages[:_MOST_PAGES]
    witness = list_page if list_page and not list_page.is_json else None
    kept: list[tuple[FieldSpec, list[Plain]]] = []
    for offer in _offers(pages, witness):
        values = [value_of(offer.field.attributes, page) for page in pages]
        if _is_own(offer, values, pages, witness) and not _is_covered(offer, values, kept):
            kept.append((offer.field, values))
    return RuleSpec(None, with_unique_names(field for field, _ in kept[:_MOST_FIELDS]))


def without_repeats(rule: RuleSpec, pages: Sequence[Page], listed: Sequence[Row]) -> RuleSpec:
    """Leaves out the fields that say what the list said. `listed` has the list's row for each of the pages."""
    columns = [[row[name] for row in listed] for name in listed[0]]
    titles = [[row[name] for row in listed] for name in listed[0] if name in TITLE_NAMES]
    fields = []
    for field in rule.fields:
        values = [value_of(field.attributes, page) for page in pages]
        conversion = conversion_for(field.name, values)
        converted = [value_of((*field.attributes, *conversion), page) for page in pages]
        is_repeat = any(_is_within(values, column) or _is_within(converted, column) for column in columns)
        if field.name == "heading":
            is_repeat |= any(_is_within(row_titles, values, is_part_enough=True) for row_titles in titles)
        # Where the pages that were seen have short texts, the list may still cut a longer one.
        if not is_repeat or field.name == BODY_FIELD:
            fields.append(field)
    return RuleSpec(None, tuple(fields))


def _distinct(details: list[Detail]) -> list[Detail]:
    """The first detail with each selector."""
    by_selector: dict[Attributes, Detail] = {}
    for detail in details:
        by_selector.setdefault(detail.field.attributes, detail)
    return list(by_selector.values())


def _repeats(detail: Detail, other: Detail) -> bool:
    return detail.value == other.value or detail.value.endswith(f": {other.value}")


def _can_be_written(field: FieldSpec) -> bool:
    return all(is_writable(text) for _, text in field.attributes)


def _offers(pages: Sequence[Page], list_page: Page | None) -> Iterator[_Offer]:
    """The surest first, and each selector once."""
    offers = [_Offer(field, bool(label)) for page in pages for field, _, label in details_of(page)]
    contents = list(map(content_of, pages))
    if body := body_selector(contents, _furniture(pages, list_page)):
        offers.append(_Offer(FieldSpec(BODY_FIELD, body)))
    for content in contents if len(pages) > 1 else ():
        guesses = (value.field for value in named_values(content) if value.is_guess)
        offers += (_Offer(field, is_guess=True) for field in islice(guesses, _MOST_FIELDS))
    offers += (_Offer(field, is_guess=len(pages) > 1) for field in structured_fields(pages[0]))
    # Pages may suggest different selectors for the heading, and a list of links may have only one on some.
    by_key: dict[object, _Offer] = {}
    for offer in offers:
        key = offer.field.name if offer.field.name == "heading" else offer.field.attributes[:2]
        by_key.setdefault(key, offer)
    many = {offer.field.attributes[:1] for offer in offers if offer.field.is_many}
    return (
        offer
        for offer in by_key.values()
        if _can_be_written(offer.field) and offer.field.attributes not in many
    )


def _furniture(pages: Sequence[Page], list_page: Page | None) -> set[str]:
    """The texts that most of the pages have. With only one page, those that the list has outside its records."""
    if len(pages) > 1:
        counts = Counter(text for page in pages for text in content_of(page).outline.text_counts)
        return {text for text, count in counts.items() if count > max(1, len(pages) / 2)}
    outline = list_page and content_of(list_page).outline
    return (
        {part.text for part in outline.parts if part.text and outline.in_boilerplate(part)}
        if outline
        else set()
    )


def _is_own(offer: _Offer, values: Sequence[Plain], pages: Sequence[Page], list_page: Page | None) -> bool:
    given = [repr(value) for value in values if not is_blank(value)]
    if not given:
        return False
    if offer.is_labelled:
        return len(set(given)) > 1 or not _is_on_the_list_too(offer, given, pages, list_page, least_pages=2)
    if offer.field.name not in (BODY_FIELD, "heading") and _is_ambiguous(offer.field, pages):
        return False
    if len(set(given)) > 1:
        return not offer.is_guess or 2 * len(given) > len(pages)
    return not offer.is_guess and not _is_on_the_list_too(offer, given, pages, list_page, least_pages=1)


def _is_on_the_list_too(
    offer: _Offer, given: Sequence[str], pages: Sequence[Page], list_page: Page | None, *, least_pages: int
) -> bool:
    """Whether the one value that the pages have is the site's. The first record of a list has its own there too."""
    if list_page is None or len(pages) < least_pages or offer.field.name == BODY_FIELD:
        return False
    return repr(value_of(offer.field.attributes, list_page)) == given[0] and not _is_ambiguous(
        offer.field, [list_page]
    )


def _is_ambiguous(field: FieldSpec, pages: Sequence[Page]) -> bool:
    """Whether a page has several elements for a field that takes one."""
    language, source = field.attributes[0]
    if language != "CSS" or field.is_many or "::" in source:
        return False
    return any(len(page.document.select(source)) > 1 for page in pages)


def _is_covered(
    offer: _Offer, values: Sequence[Plain], kept: Sequence[tuple[FieldSpec, list[Plain]]]
) -> bool:
    """Whether an earlier field says the same. Two labels may rightly have one value."""
    if offer.is_labelled:
        return False
    return any(
        _is_within(values, other, is_part_enough=offer.is_guess and field.name == BODY_FIELD)
        for field, other in kept
    )


def _is_within(values: Sequence[Plain], others: Sequence[Plain], *, is_part_enough: bool = False) -> bool:
    """Whether each of the values is the other record's value in the same place, or with `is_part_enough` in it."""
    pairs = [
        (squash(str(own)), squash(str(other)))
        for own, other in zip(values, others, strict=True)
        if not is_blank(own)
    ]
    return all(own in other if is_part_enough else own == other for own, other in pairs)
