"""Fast paths for the XPaths that read a record of several siblings.

The library gathers every sibling before it takes one, which is quadratic over a long list.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from typing import Any

from wndl_scrapy.web import dom
from wndl_scrapy.web.dom import Element, Node

# One step to the nth sibling, then any plain path.
_ITSELF = r"self::[\w-]+(?:\[[^][]*])?"
_TO_A_SIBLING = re.compile(
    r"(following|preceding)-sibling::"
    rf"(\*|[a-z][a-z0-9]*|\*\[{_ITSELF}(?: or {_ITSELF})*])\[([1-9][0-9]{{0,2}})]"
    r"((?:\[(?:[^][]|\[[^][]*])*]|//?(?:text\(\)|\*|@?[\w-]+(?:::[\w-]+|::text\(\))?))*)"
)
# The text of the siblings up to the nth of a tag.
_UP_TO_A_SIBLING = re.compile(
    r"(?P<call>str:concat|string-join)\(set:leading\(following-sibling::node\(\), "
    r"following-sibling::(?P<tag>[a-z][a-z0-9]*)\[(?P<number>[1-9])]\)(?P<rest>(?:\[[^][]*])?(?:, ' ')?\))"
)


def fast_path(source: str, code: str) -> Callable[[Node], Any] | None:
    """A faster way to evaluate an XPath, if there is one. `code` is the XPath with its strings emptied."""
    if _TO_A_SIBLING.fullmatch(code) and (step := _TO_A_SIBLING.fullmatch(source)):
        return _SiblingStep(step[1] == "following", step[2], int(step[3]), step[4])
    if run := _UP_TO_A_SIBLING.fullmatch(source):
        end = _SiblingStep(True, run["tag"], int(run["number"]), "")
        joined = dom.XPath(f"{run['call']}($nodes{run['rest']}", smart_strings=True)
        return lambda context: joined(context, nodes=_before(end.sibling(context), context))
    return None


def _before(end: Element | None, context: Node) -> Any:
    return list(itertools.takewhile(lambda node: node != end, context.next_siblings))


class _SiblingStep:
    def __init__(self, is_forward: bool, test: str, number: int, rest: str) -> None:
        self._is_forward, self._number = is_forward, number
        self._test = dom.XPath(f"self::{test}")
        self._rest = dom.XPath(f"self::*{rest}", smart_strings=True)

    def __call__(self, context: Node) -> Any:
        sibling = self.sibling(context)
        return [] if sibling is None else self._rest(sibling)

    def sibling(self, context: Node) -> Element | None:
        nodes = context.next_siblings if self._is_forward else context.previous_siblings
        elements = (node for node in nodes if isinstance(node, Element) and self._test(node))
        return next(itertools.islice(elements, self._number - 1, None), None)
