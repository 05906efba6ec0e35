"""The rule for a record's own page, found with no examples.

A page's `content` offers its heading, the values that are `labelled` or `named`, what it is `filed_under`, and its
`body`. Comparing several pages, and the list that led to them, tells a record's own values from the site's furniture.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.language.write import Attributes, FieldSpec, is_writable
from wndl_scrapy.learn.details.body import body_selector
from wndl_scrapy.learn.details.content import content_of
from wndl_scrapy.learn.details.filed_under import filed_under
from wndl_scrapy.learn.details.labelled import HEADING_FIELD, Detail, edit_boxes, labelled_values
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
_USUAL_MOST_FIELDS = 30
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
    for offer in _each_once(_offers(pages, witness)):
        values = _values(offer.field.attributes, pages)
        if _is_own(offer, values, pages, witness) and not _is_covered(offer, values, kept):
            kept.append((offer.field, values))
    return RuleSpec(None, with_unique_names(_without_the_rarest(kept)[:_MOST_FIELDS]))


def _without_the_rarest(kept: Sequence[tuple[FieldSpec, list[Plain]]]) -> list[FieldSpec]:
    """Where each kind of goods has labels of its own, those of a single page would crowd out the rest."""
    is_crowded = len(kept) > _USUAL_MOST_FIELDS and len(kept[0][1]) > 2
    least = 2 if is_crowded else 1
    return [field for field, values in kept if sum(not is_blank(value) for value in values) >= least]


def without_repeats(rule: RuleSpec, pages: Sequence[Page], listed: Sequence[Row]) -> RuleSpec:
    """Leaves out the fields that say what the list said. `listed` has the list's row for each of the pages."""
    columns = {name: [row[name] for row in listed] for name in listed[0]}
    # Where the pages that were seen have short texts, the list may still cut a longer one.
    kept = (
        field for field in rule.fields if field.name == BODY_FIELD or not _is_listed(field, pages, columns)
    )
    return RuleSpec(None, tuple(kept))


def _is_listed(field: FieldSpec, pages: Sequence[Page], columns: Mapping[str, Sequence[Plain]]) -> bool:
    values = _values(field.attributes, pages)
    titles = [columns[name] for name in TITLE_NAMES if name in columns and field.name == HEADING_FIELD]
    if any(_is_within(title, values, is_part_enough=True) for title in titles):
        return True
    converted = _values((*field.attributes, *conversion_for(field.name, values)), pages)
    return any(_is_within(values, column) or _is_within(converted, column) for column in columns.values())


def _values(selector: Attributes, pages: Sequence[Page]) -> list[Plain]:
    return [value_of(selector, page) for page in pages]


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
    """The surest first."""
    for page in pages:
        yield from (_Offer(field, bool(label)) for field, _, label in details_of(page))
    contents = list(map(content_of, pages))
    for content in contents:
        yield from map(_Offer, filed_under(content))
    if body := body_selector(contents, _furniture(pages, list_page)):
        yield _Offer(FieldSpec(BODY_FIELD, body))
    can_compare = len(pages) > 1
    for content in contents if can_compare else ():
        guesses = (_Offer(value.field, is_guess=True) for value in named_values(content) if value.is_guess)
        yield from islice(guesses, _MOST_FIELDS)
    for field in structured_fields(pages[0]):
        yield _Offer(field, is_guess=can_compare)


def _each_once(offers: Iterable[_Offer]) -> list[_Offer]:
    """Pages may suggest different selectors for the heading, and a list of links may have only one on some."""
    by_key: dict[object, _Offer] = {}
    for offer in offers:
        field = offer.field
        key = field.name if field.name == HEADING_FIELD else field.attributes[: 1 if field.is_many else None]
        if _can_be_written(field) and (key not in by_key or field.is_many):
            by_key[key] = offer
    return list(by_key.values())


def _furniture(pages: Sequence[Page], list_page: Page | None) -> set[str]:
    """The texts that most of the pages have. With only one page, those that the list has outside its records."""
    if len(pages) == 1:
        return _texts_outside_records(list_page) if list_page else set()
    counts = Counter(text for page in pages for text in content_of(page).outline.text_counts)
    return {text for text, count in counts.items() if count > max(1, len(pages) / 2)}


def _texts_outside_records(list_page: Page) -> set[str]:
    """What stands in a menu or the like, or in markup that the page has only once."""
    outline = content_of(list_page).outline
    counts = Counter(outline.signatures)
    texts = (part for part in outline.parts if part.text)
    return {
        part.text
        for part in texts
        if counts[outline.signatures[part.start]] == 1 or outline.in_boilerplate(part)
    }


def _is_own(offer: _Offer, values: Sequence[Plain], pages: Sequence[Page], list_page: Page | None) -> bool:
    field, given = offer.field, [value for value in values if not is_blank(value)]
    has_one_place = (
        offer.is_labelled or field.name in (BODY_FIELD, HEADING_FIELD) or not _is_ambiguous(field, pages)
    )
    if not given or not has_one_place:
        return False
    varies = len(set(map(repr, given))) > 1
    if offer.is_guess:
        return varies and 2 * len(given) > len(pages)
    return varies or not _is_the_sites(offer, given, list_page)


def _is_the_sites(offer: _Offer, given: Sequence[Plain], list_page: Page | None) -> bool:
    """Whether the list has the one value too. A list's first record has its own labels and body there."""
    may_be_a_records = offer.field.name == BODY_FIELD or (offer.is_labelled and len(given) == 1)
    if list_page is None or may_be_a_records or _is_ambiguous(offer.field, [list_page]):
        return False
    return value_of(offer.field.attributes, list_page) == given[0]


def _is_ambiguous(field: FieldSpec, pages: Sequence[Page]) -> bool:
    """Whether a page has several elements for a field that takes one."""
    language, source = field.attributes[0]
    if language != "CSS" or field.is_many or "::" in source:
        return False
    return any(len(page.document.select(source)) > 1 for page in pages)


def _is_covered(
    offer: _Offer, values: Sequence[Plain], kept: Sequence[tuple[FieldSpec, list[Plain]]]
) -> bool:
    """Whether an earlier field says the same. Two different labels may rightly have one value."""
    for field, other in kept:
        may_repeat = not offer.is_labelled or field.name == offer.field.name
        if may_repeat and _is_within(
            values, other, is_part_enough=offer.is_guess and field.name == BODY_FIELD
        ):
            return True
    return False


def _is_within(values: Sequence[Plain], others: Sequence[Plain], *, is_part_enough: bool = False) -> bool:
    """Whether each of the values is the other record's value in the same place, or with `is_part_enough` in it."""
    pairs = [
        (_bare(own), _bare(other)) for own, other in zip(values, others, strict=True) if not is_blank(own)
    ]
    return all(own in other if is_part_enough else own == other for own, other in pairs)


def _bare(value: Plain) -> str:
    """A list says the same as a text that has its members, with or without commas."""
    members = value if isinstance(value, list) else [value]
    return squash("".join(map(str, members))).replace(",", "")
