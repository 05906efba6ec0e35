"""Fast paths for the XPaths that step to a record's neighbour, as `preceding-sibling::tr[@class='h'][1]` does.

The library gathers the whole axis before it takes one node, which is quadratic over a long list. So such a step is
taken here, and the library gets its result as a variable.
"""

from __future__ import annotations

import itertools
import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from wndl_scrapy.web import dom
from wndl_scrapy.web.dom import Element, Node

_Evaluate: TypeAlias = Callable[[Node], Any]

_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_NUMBER = re.compile(r"[1-9][0-9]{0,2}|last\(\)")
# These two match an XPath's outline, in which a predicate is [###], or [000] if it picks one node.
_ANY_STEP = r"(?:\.\.?|(?:[\w-]+::)?(?:[\w-]+|\*))(?:\[[#0]*])*"
_PATH_TO_A_NEIGHBOUR = re.compile(
    rf"(?:^|(?<=[(,|=]))\s*(?:(?P<start>{_ANY_STEP}(?://?{_ANY_STEP})*)/)?"
    r"(?P<axis>following|preceding)(?P<sibling>-sibling)?::(?P<test>(?:text\(\)|node\(\)|\*|[\w-]+)(?:\[#*])*)"
    r"\[(?P<number>0+)]"
)
# The text of the siblings up to the nth of a tag.
_UP_TO_A_SIBLING = re.compile(
    r"(?P<call>str:concat|string-join)\(set:leading\(following-sibling::node\(\), "
    r"following-sibling::(?P<tag>[a-z][a-z0-9]*)\[(?P<number>[1-9])]\)(?P<rest>(?:\[[^][]*])?(?:, ' ')?\))"
)
# How many siblings are tried before all of them are indexed.
_NEARBY = 16
_ANY_ELEMENT = Element("p")


def fast_path(source: str) -> _Evaluate | None:
    """A faster way to evaluate an XPath, if there is one."""
    if run := _UP_TO_A_SIBLING.fullmatch(source):
        end = _Step(True, True, run["tag"], int(run["number"]))
        joined = dom.XPath(f"{run['call']}($nodes{run['rest']}", smart_strings=True)
        return lambda context: joined(context, nodes=_before(end.taken_from(context), context))
    paths = list(_PATH_TO_A_NEIGHBOUR.finditer(_outline(source))) if "::" in source else []
    return _WithFastSteps(source, paths) if paths else None


def _before(end: Node | None, context: Node) -> Any:
    return list(itertools.takewhile(lambda node: node != end, context.next_siblings))


def _outline(source: str) -> str:
    """The XPath at its own length, with strings and predicates blanked out."""
    code = _STRING.sub(lambda string: "'" * len(string[0]), source)
    outline, depth, start = list(code), 0, 0
    for n, character in enumerate(code):
        depth += (character == "[") - (character == "]")
        if character == "[" and depth == 1:
            start = n + 1
        elif character == "]" and depth == 0:
            outline[start:n] = _predicate_mark(source[start:n]) * (n - start)
    return "".join(outline)


def _predicate_mark(predicate: str) -> str:
    """`0` if it picks one node, `#` if it tests each node by itself, and `?` if it may depend on the position."""
    if _NUMBER.fullmatch(predicate.strip()):
        return "0"
    if re.search(r"(?:position|last)\s*\(", predicate):
        return "?"
    try:
        # An XPath has the same type wherever it is evaluated.
        return "?" if isinstance(dom.XPath(predicate)(_ANY_ELEMENT), float) else "#"
    except (ValueError, TypeError, re.error):
        return "?"


class _WithFastSteps:
    def __init__(self, source: str, paths: list[re.Match[str]]) -> None:
        self._plain = dom.XPath(source, smart_strings=True)
        self._steps: dict[str, tuple[_Evaluate | None, _Step]] = {}
        rewritten = source
        for n, path in enumerate(reversed(paths)):
            start, test, number = (source[slice(*path.span(name))] for name in ("start", "test", "number"))
            count = None if "last" in number else int(number)
            step = _Step(path["axis"] == "following", bool(path["sibling"]), test, count)
            self._steps[f"step{n}"] = (fast_path(start) or dom.XPath(start)) if start else None, step
            rewritten = f"{rewritten[: path.start()]}$step{n}{rewritten[path.end() :]}"
        self._rest = dom.XPath(rewritten, smart_strings=True)

    def __call__(self, context: Node) -> Any:
        found: dict[str, Any] = {}
        for name, (start, step) in self._steps.items():
            origins = start(context) if start else [context]
            if len(origins) > 1 or not all(isinstance(origin, Element) for origin in origins):
                return self._plain(context)
            found[name] = [node for node in map(step.taken_from, origins) if node is not None]
        return self._rest(context, **found)


class _Index(NamedTuple):
    """The nodes of one parent or one page, in page order."""

    positions: dict[Node, int]
    matches: list[Node]


class _Step:
    """To the nth node of an axis that passes a test, or with no number to the last."""

    def __init__(self, is_forward: bool, is_to_sibling: bool, test: str, number: int | None) -> None:
        self._is_forward, self._is_to_sibling, self._number = is_forward, is_to_sibling, number
        self._test = dom.XPath(f"self::{test}")
        # Those of the latest page, by the parent or the root.
        self._indexes: dict[Node, _Index] = {}

    def taken_from(self, context: Node) -> Node | None:
        if self._is_to_sibling and self._number:
            siblings = context.next_siblings if self._is_forward else context.previous_siblings
            if (nearby := self._nth(filter(self._test, itertools.islice(siblings, _NEARBY)))) is not None:
                return nearby
        ancestors = list(context.ancestors)
        if not ancestors:
            return None
        index = self._index(ancestors[0] if self._is_to_sibling else ancestors[-1], ancestors[-1])
        return self._nth(node for node in self._on_axis(index, context) if node not in ancestors)

    def _nth(self, nodes: Iterable[Node]) -> Node | None:
        return next(itertools.islice(nodes, (self._number or 1) - 1, None), None)

    def _on_axis(self, index: _Index, context: Node) -> Iterator[Node]:
        """The matches on the axis, beginning at the end that the step counts from."""
        position = index.positions.__getitem__
        if self._is_forward:
            last = [context] if self._is_to_sibling else deque(context.descendants, 1) or [context]
            places = range(bisect_right(index.matches, position(last[0]), key=position), len(index.matches))
        else:
            places = range(bisect_left(index.matches, position(context), key=position))[::-1]
        return map(index.matches.__getitem__, places if self._number else places[::-1])

    def _index(self, holder: Node, root: Node) -> _Index:
        indexes = self._indexes
        if root not in indexes:
            indexes = self._indexes = {root: self._new_index(root)}
        if holder not in indexes:
            indexes[holder] = self._new_index(holder)
        return indexes[holder]

    def _new_index(self, holder: Node) -> _Index:
        nodes = list(holder.children if self._is_to_sibling else holder.descendants)
        return _Index({node: n for n, node in enumerate(nodes)}, list(filter(self._test, nodes)))
