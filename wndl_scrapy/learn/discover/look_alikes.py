"""Telling a value from the siblings that are marked up as it is.

A selector that goes by position takes the next of them when a record lacks the value. These paths go by what the
value and its look-alikes hold, so they give null.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.extract.quoting import xpath_string
from wndl_scrapy.heuristics.value_names import first_word, units_in
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.field_paths import FieldPath, as_field_path, paths_down
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.discover.runs import Run
from wndl_scrapy.learn.selectors.paths import Path, cheapest, inside
from wndl_scrapy.learn.selectors.steps import tag_step

_LEVELS_INSPECTED = 3
_PARTS_INSPECTED = 12
_MOST_SIBLINGS = 12
_PATHS_TRIED = 12
_TAILS_TRIED = 3
_LONGEST_SHAPED_TEXT = 60
# A sign that fewer values have may be theirs by chance.
_FEWEST_VALUES = 3
_NUMBER_MARKS = "0123456789.,()+- "


class _Sign(NamedTuple):
    """A test of what an element holds."""

    # Elements come before words, since their selectors read better.
    order: int
    xpath: str
    css: str | None = None

    def negated(self) -> _Sign:
        return _Sign(self.order, f"not({self.xpath})", self.css and f":not({self.css})")


def guarded_paths(run: Run, anchor: Part, column: AlignedColumn, outline: Outline) -> Iterator[FieldPath]:
    """`run` is one record's value in the column."""
    target = run[0]
    for height, holder in enumerate(islice(target.lineage(), _LEVELS_INSPECTED)):
        if holder is anchor or not anchor.contains(holder):
            return
        if holder.tag in (TEXT, "td", "th") or not _look_alikes(holder):
            continue
        for signs in _guards(_holders_like(holder, height, column), outline):
            for path in _paths_with(signs, holder, anchor):
                for tail in paths_down(holder, target, _TAILS_TRIED):
                    yield as_field_path(_continued(path, tail), column)


def _look_alikes(part: Part) -> list[Part]:
    siblings = part.parent.children[:_MOST_SIBLINGS] if part.parent else []
    alike = (other for other in siblings if other.tag == part.tag and other.classes == part.classes)
    return [other for other in alike if other is not part and other.first_text]


def _holders_like(model: Part, height: int, column: AlignedColumn) -> list[Part]:
    """The element that stands as far above the value in each record."""
    above = (next(islice(run[0].lineage(), height, None), None) for run in column.present)
    return [part for part in above if part and part.tag == model.tag]


def _guards(holders: Sequence[Part], outline: Outline) -> Iterator[list[_Sign]]:
    """Each is some tests that the value passes. One that only describes the others cannot lose a value."""
    own = [_signs(holder, outline) for holder in holders]
    others = [_signs(other, outline) for holder in holders for other in _look_alikes(holder)]
    excluding, are_all_excluded = _excluding(others, set().union(*own), len(holders))
    is_simple = are_all_excluded and len(excluding) == 1
    if is_simple:
        yield excluding
    if len(holders) >= _FEWEST_VALUES:
        for sign in sorted(set.intersection(*own).difference(*others))[:2]:
            yield [sign]
    if excluding and not is_simple:
        yield excluding


def _excluding(others: list[set[_Sign]], own: set[_Sign], record_count: int) -> tuple[list[_Sign], bool]:
    """The negations of signs that the look-alikes have, and whether none of those is left."""
    chosen = []
    while foreign := sorted(set().union(*others) - own):
        commonest = max(foreign, key=lambda sign: sum(sign in signs for signs in others))
        if 2 * sum(commonest in signs for signs in others) <= record_count:
            break
        chosen.append(commonest.negated())
        others = [signs for signs in others if commonest not in signs]
    return chosen, not others


def _signs(part: Part, outline: Outline) -> set[_Sign]:
    signs = set()
    for inner in outline.parts[part.start + 1 : min(part.end, part.start + _PARTS_INSPECTED)]:
        if inner.tag not in (TEXT, "br") and not inner.is_emphasis:
            step = tag_step(inner.element)
            # A description may come to hold a link or a span, so these say less than any words.
            order = 3 if inner.tag in ("a", "span") else 0
            signs.add(_Sign(order, f".//{step.xpath}", f":has({step.css})"))
    text = outline.text_of(part)
    if word := first_word(text):
        signs.add(_Sign(1, f"starts-with(normalize-space(), {xpath_string(word)})"))
    if len(text) <= _LONGEST_SHAPED_TEXT:
        signs.update(_Sign(2, f"contains(., {xpath_string(unit)})") for unit in units_in(text))
    if not text.strip(_NUMBER_MARKS):
        signs.add(_Sign(2, f"not(translate(normalize-space(), '{_NUMBER_MARKS}', ''))"))
    return signs


def _paths_with(signs: Sequence[_Sign], holder: Part, anchor: Part) -> Iterator[Path]:
    # A path by way of a sibling is a position too.
    paths = inside(holder.node, anchor.node, frozenset())
    by_name = (path for path in paths if not path.is_positional and "sibling::" not in path.xpath)
    for path in cheapest(by_name, _PATHS_TRIED):
        yield reduce(_with_sign, signs, path)


def _with_sign(path: Path, sign: _Sign) -> Path:
    css = path.css + sign.css if path.css and sign.css else None
    return path._replace(css=css, xpath=f"{path.xpath}[{sign.xpath}]")


def _continued(path: Path, tail: Path) -> Path:
    if not tail.xpath:
        return path
    is_plain_css = path.css and tail.css and "::" not in tail.css and "+" not in tail.css
    return path.joined(tail)._replace(css=f"{path.css} {tail.css}" if is_plain_css else None)
