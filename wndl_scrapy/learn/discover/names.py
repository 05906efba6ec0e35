"""Names for columns. Each has its `given_names`, unless it is the record's title, its link or one of its prices."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.heuristics.former_prices import says_former
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.given_names import GivenName, NameSource, UnnamedColumn
from wndl_scrapy.learn.discover.outline import HEADINGS
from wndl_scrapy.learn.discover.prices import PriceRole, price_roles
from wndl_scrapy.learn.naming import unused_name

LINK_FIELD = "url"
NEXT_FIELD = "next"
TITLE_NAMES = ("title", "name", "headline")
_LEVELS_INSPECTED = 4
# A heading with one of these names, and no better rival, is the title.
_VAGUE_NAMES = ("description", "subtitle", "caption", "summary")


class _TitleSigns(NamedTuple):
    """The signs that a column is the records' title, the weightiest first."""

    is_distinct: bool
    is_called_so: bool
    is_heading: bool
    # h2 comes before h3.
    rank: int
    is_link_or_bold: bool
    has_no_other_name: bool


def with_roles(columns: Sequence[UnnamedColumn], given: Sequence[GivenName]) -> list[GivenName]:
    """A name for each column, which need not be distinct. In this module a column is referred to by its index."""
    names = {index: name for index, name in enumerate(given) if not columns[index].aligned.is_address}
    title = _title(columns, names)
    if title is not None:
        name, source = names[title]
        is_vague = source < NameSource.MARKUP or (source is NameSource.MARKUP and name in _VAGUE_NAMES)
        names[title] = GivenName("title" if is_vague else name, NameSource.LABEL)
    names |= _price_names(columns, names)
    names |= _link_names(columns, names, given, title)
    # The columns that are left hold the addresses of pictures.
    return [names.get(index, GivenName("image", NameSource.FORMAT)) for index in range(len(columns))]


def made_distinct(columns: Sequence[UnnamedColumn], names: Sequence[GivenName]) -> list[str]:
    """Numbers each name that is taken already. The surest name and then the fullest column have the first choice."""

    def claim(index: int) -> tuple[int, bool]:
        column = columns[index]
        return -names[index].source, 2 * len(column.given_values) <= len(column.values)

    distinct, taken = {}, {NEXT_FIELD}
    for index in sorted(range(len(names)), key=claim):
        distinct[index] = unused_name(names[index].name, taken)
        taken.add(distinct[index])
    return [distinct[index] for index in range(len(names))]


def _price_names(columns: Sequence[UnnamedColumn], names: Mapping[int, GivenName]) -> dict[int, GivenName]:
    """A label such as "Rent" or "Was" says more than a role does, and stays."""
    roles = price_roles([(column.aligned, column.values, column.label) for column in columns])
    found = {}
    for index, role in roles.items():
        name, source = names[index]
        if role is PriceRole.FORMER and not (source is NameSource.LABEL and says_former(name)):
            found[index] = GivenName("old_price", NameSource.MARKUP)
        elif role is PriceRole.CURRENT and (source < NameSource.MARKUP or "price" in name):
            found[index] = GivenName("price", NameSource.LABEL)
    return found


def _link_names(
    columns: Sequence[UnnamedColumn],
    text_names: Mapping[int, GivenName],
    given: Sequence[GivenName],
    title: int | None,
) -> dict[int, GivenName]:
    """Each is named after its text, as in `author_url`, except the record's own, which is `url`."""
    links = [index for index, column in enumerate(columns) if column.aligned.attribute == "href"]
    names = {}
    for index in links:
        text = _text_of_link(columns[index], columns)
        stem, source = given[index] if text is None else (text_names[text].name, NameSource.HINT)
        names[index] = GivenName("link" if stem in ("", "text") else f"{stem}_url", source)
    if links:
        names[max(links, key=lambda index: _own_link_signs(columns, index, title))] = GivenName(
            LINK_FIELD, NameSource.LABEL
        )
    return names


def _own_link_signs(columns: Sequence[UnnamedColumn], link: int, title: int | None) -> tuple[bool, int]:
    """Whether it is the title's link, and how many addresses it has."""
    has_the_title = title is not None and _are_nested(columns[title].aligned, columns[link].aligned)
    return has_the_title, len(set(columns[link].given_values))


def _text_of_link(link: UnnamedColumn, columns: Sequence[UnnamedColumn]) -> int | None:
    """The column of the text in the link, or of the heading around it."""
    for index, column in enumerate(columns):
        if not column.aligned.is_address and _are_nested(column.aligned, link.aligned):
            return index
    return None


def _are_nested(a: AlignedColumn, b: AlignedColumn) -> bool:
    """Whether one lies in the other, in the first record that has both."""
    for own, other in zip(a.runs, b.runs, strict=True):
        if own and other:
            return own[0].contains(other[0]) or other[0].contains(own[0])
    return False


def _title(columns: Sequence[UnnamedColumn], names: Mapping[int, GivenName]) -> int | None:
    """The column that names the record: one that is called so, else a heading, a link or bold text."""
    signs = {index: _title_signs(columns[index], name) for index, name in names.items()}
    eligible = [index for index in signs if _may_be_a_title(columns[index], names[index], signs[index])]
    return max(eligible, key=signs.__getitem__, default=None)


def _may_be_a_title(column: UnnamedColumn, name: GivenName, signs: _TitleSigns) -> bool:
    if signs.is_called_so:
        return True
    if column.aligned.is_list or not any(map(str.isalpha, "".join(column.given_values))):
        return False
    if name.source is NameSource.FORMAT and name.name in ("price", "date"):
        return False
    return signs.is_heading or signs.is_link_or_bold


def _title_signs(column: UnnamedColumn, name: GivenName) -> _TitleSigns:
    part = column.aligned.first_part
    around = [*islice(part.lineage(), _LEVELS_INSPECTED), *part.children[:1]]
    heading = next((each.tag for each in around if each.tag in HEADINGS), None)
    is_short = statistics.median(map(len, column.given_values)) <= weights.LONGEST_TITLE
    return _TitleSigns(
        is_distinct=is_short and len(set(column.values)) > weights.DISTINCT_TITLES_SHARE * len(column.values),
        is_called_so=name.name in TITLE_NAMES,
        is_heading=heading is not None,
        rank=-int(heading[1]) if heading else 0,
        is_link_or_bold=part.in_link or bool(part.first_link) or part.tag in ("b", "strong", "dt"),
        has_no_other_name=name.source < NameSource.FORMAT,
    )
