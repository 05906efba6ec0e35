"""The paths from a record's anchor to one of its values. `field_selector` chooses among them."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from wndl_scrapy.extract.quoting import xpath_string
from wndl_scrapy.heuristics.labels import TERM_TAGS
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.outline import TEXT, Part
from wndl_scrapy.learn.discover.runs import Run
from wndl_scrapy.learn.selectors.paths import HERE, Path, cheapest, hops, inside
from wndl_scrapy.learn.selectors.steps import tag_step

# The columns have no names yet, so no class is preferred for resembling one.
_NO_HINTS: frozenset[str] = frozenset()
_NEXT_TEXT = Path(None, "/following-sibling::node()[1][self::text()]", weights.NEXT_TEXT_COST)
_STARTS_AT_A_HEADING = re.compile(r"h[1-6]\b")
_FOLDER_TEST = re.compile(r"""contains\(@href, ['"]/([^/'"]+)/""")
# Where a path has two halves, only so many of the cheapest are tried for a half.
_FIRST_HALVES = 8
_ENDS_IN_A_SIBLING = 32
_ENDS_AFTER_A_LABEL = 3
# A label may stand before a value, or before one of its nearest ancestors.
_LABELLED_LEVELS = 4


class FieldPath(NamedTuple):
    # None if CSS cannot say it.
    css: str | None
    xpath: str
    cost: float
    # If the XPath gives several nodes, the call that makes one text of them, with `{}` for the XPath.
    join: str = ""
    # Whether it counts siblings, or goes by the one before.
    is_positional: bool = False


def field_paths(run: Run, anchor: Part, column: AlignedColumn, checks_anchor: bool) -> Iterator[FieldPath]:
    """`run` is one record's value in the column. With `checks_anchor`, a path works only from the anchor's tag."""
    prefix = f"self::{_tag(anchor)}/" if checks_anchor else ""
    if len(run) == 1 or column.is_list:
        for to_node in _paths_to(run[0], anchor):
            path = as_field_path(to_node, column)
            yield path._replace(css=None, xpath=prefix + path.xpath) if checks_anchor else path
    if column.is_plain_text and _needs_a_range(column, run[0].tag):
        has_lines = any(map(_has_line_break, column.present))
        join = "string-join({}, ' ')" if has_lines else "str:concat({})"
        for xpath, cost in _ranges(run, anchor, prefix):
            yield FieldPath(None, xpath, cost, join)
            yield FieldPath(
                None,
                f"{xpath}[not(self::comment() or self::script)]",
                cost + weights.COMMENT_FILTER_COST,
                join,
            )


def as_field_path(to_node: Path, column: AlignedColumn) -> FieldPath:
    path = to_node.to_attribute(column.attribute) if column.attribute else to_node
    counts = path.is_positional or ("sibling::" in path.xpath and "normalize-space() =" not in path.xpath)
    return FieldPath(path.css, _relative(path), _cost(path), is_positional=counts)


def rests_on_a_value(xpath: str, record_text: str) -> bool:
    """Whether it asks for a folder that the record also shows as text, such as its owner's name."""
    return any(folder.casefold() in record_text.casefold() for folder in _FOLDER_TEST.findall(xpath))


def _needs_a_range(column: AlignedColumn, tag: str) -> bool:
    """Whether some record's value is not a single node with this tag."""
    return any(len(run) > 1 or run[0].tag != tag for run in column.present)


def _has_line_break(run: Run) -> bool:
    return any(part.tag == "br" for part in run)


def _paths_to(target: Part, anchor: Part) -> Iterator[Path]:
    yield from _by_structure(target, anchor)
    yield from _by_label(target, anchor)
    before = _element_beside(target, -1) if target.text else None
    if before and before.start >= anchor.start:
        # A line is better found from the break before it than by counting texts.
        for path in heapq.nsmallest(_FIRST_HALVES, _by_structure(before, anchor), key=_cost):
            yield path.joined(_NEXT_TEXT)


def _by_structure(target: Part, anchor: Part) -> Iterator[Path]:
    """Down from the anchor, or else across to the sibling that holds the target and down from there."""
    if anchor.contains(target):
        yield from inside(target.node, anchor.node, _NO_HINTS)
        return
    sibling = next(part for part in target.lineage() if part.parent is anchor.parent)
    to_sibling = hops(anchor.node, sibling.node, sibling.start > anchor.start, _NO_HINTS, is_guarded=True)
    if sibling.tag == TEXT:
        yield from to_sibling
        return
    for start, end in product(to_sibling, paths_down(sibling, target, _ENDS_IN_A_SIBLING)):
        yield start.joined(end)


def paths_down(holder: Part, target: Part, count: int) -> list[Path]:
    return [HERE] if target is holder else cheapest(inside(target.node, holder.node, _NO_HINTS), count)


def _by_label(target: Part, anchor: Part) -> Iterator[Path]:
    """Such as to the `dd` after `<dt>ISBN</dt>`, wherever in the record that stands."""
    for holder in islice(target.lineage(), _LABELLED_LEVELS):
        if holder is anchor or not anchor.contains(holder):
            return
        if label := _label_before(holder):
            yield from map(
                _after_label(label, holder).joined, paths_down(holder, target, _ENDS_AFTER_A_LABEL)
            )


def _label_before(part: Part) -> Part | None:
    if not part.parent or part.index == 0:
        return None
    before = part.parent.children[part.index - 1]
    return before if before.first_text and (before.is_label or before.tag in TERM_TAGS) else None


def _after_label(label: Part, value: Part) -> Path:
    label_test = "text()" if label.tag == TEXT else _tag(label)
    words = xpath_string(str(label.node.xpath("normalize-space()")))
    step = "node()[1]" if value.tag == TEXT else f"*[1][self::{_tag(value)}]"
    xpath = f"//{label_test}[normalize-space() = {words}]/following-sibling::{step}"
    return Path(None, xpath, weights.AFTER_LABEL_COST, is_named=True)


def _ranges(run: Run, anchor: Part, prefix: str) -> Iterator[tuple[str, float]]:
    """XPaths, with their costs, for the nodes from the element before a run up to the one after it."""
    before, after = _element_beside(run[0], -1), _element_beside(run[-1], 1)
    start, axis = (before, "following-sibling::") if before else (run[0].parent, "")
    for origin, cost in _origins(start, anchor, prefix):
        nodes = f"{origin}{axis}node()"
        cost += weights.NODE_RANGE_COST
        for end in _range_ends(after):
            if end:
                yield f"set:leading({nodes}, {origin}{axis}{end}[1])", cost
            else:
                yield nodes, cost + weights.OPEN_RANGE_COST if after else cost
    if before and before.tag == "br":
        # A break has no text, so the line under a title can start at the title.
        for origin, cost in _origins(_element_beside(before, -1), anchor, prefix):
            yield (
                f"set:leading({origin}{axis}node(), {origin}{axis}br[2])",
                cost + weights.LINE_UNDER_TITLE_COST,
            )


def _range_ends(after: Part | None) -> list[str | None]:
    """The tags at which a range may stop, the likeliest first. None is for the end of its parent."""
    following = filter(None, (after, after and _element_beside(after, 1)))
    return list(dict.fromkeys([*map(_tag, following), None, "br"]))


def _origins(start: Part | None, anchor: Part, prefix: str) -> Iterator[tuple[str, float]]:
    """XPaths, with their costs, that select only `start` and are ready for a further step."""
    if start is None or start.start < anchor.start:
        return
    for path in cheapest(_paths_to(start, anchor), _FIRST_HALVES):
        if not path.xpath:
            yield prefix, _cost(path)
            continue
        xpath = _relative(path)
        matches = anchor.node.xpath(xpath)
        is_single = isinstance(matches, list) and len(matches) == 1
        yield f"{prefix}{xpath}/" if is_single else f"({prefix}{xpath})[1]/", _cost(path)


def _cost(path: Path) -> float:
    css, cost = path.css or "", path.cost
    if not path.is_named and not _STARTS_AT_A_HEADING.match(css):
        cost += weights.UNNAMED_COST
    return cost + weights.CHILD_STEP_COST * css.count(">")


def _relative(path: Path) -> str:
    return path.xpath_query(in_record=True).source


def _tag(part: Part) -> str:
    return tag_step(part.element).xpath


def _element_beside(part: Part, step: int) -> Part | None:
    """The sibling before or after it that a reader would see, if that is an element."""
    siblings = part.parent.children if part.parent else []
    for index in range(part.index + step, len(siblings) if step > 0 else -1, step):
        sibling = siblings[index]
        if sibling.has_content or sibling.is_block or sibling.tag == "img":
            return None if sibling.text else sibling
    return None
