"""The example pages as one row of tokens, with what the tree knows about each token.

A rule never sees the tree. The learner does, to tell which unlabelled parts of a page are like the examples.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wndl_scrapy.extract.softmealy.model import TokenPattern
from wndl_scrapy.extract.softmealy.separators import Separators, listed, spread_back
from wndl_scrapy.extract.softmealy.tokens import TEXTS, PageTokens, Token, TokenKind, is_plain_text
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

# Tags that may come and go around any word, as when a search engine marks the query.
EMPHASIS = frozenset({"b", "strong", "i", "em", "u", "mark", "font", "big", "small", "nobr"})
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
)
_PREFORMATTED = frozenset({"pre", "xmp", "listing", "plaintext", "textarea"})
_TABLE = frozenset({"table", "tbody", "thead", "tfoot", "tr", "td", "th"})


@dataclass(eq=False, slots=True)
class Box:
    """An element. Those of plain emphasis are left out of the tree."""

    tag: str
    parent: Box | None = None
    classes: frozenset[str] = frozenset()
    depth: int = 0
    # Equal for boxes with the same tags from the root.
    path: int = 0
    # How many earlier siblings have the same tag and classes.
    rank: int = 0
    # Whether white space in it is layout, and not just the indentation of the source.
    is_preformatted: bool = False
    # The indexes of its own tags, where the page writes them.
    opening: int | None = None
    closing: int | None = None
    children: Counter[tuple[str, frozenset[str]]] = field(default_factory=Counter)

    def lineage(self) -> Iterator[Box]:
        """Itself, then its ancestors."""
        box: Box | None = self
        while box is not None:
            yield box
            box = box.parent

    def at_depth(self, depth: int) -> Box:
        return next(box for box in self.lineage() if box.depth <= depth)


def common_box(boxes: Sequence[Box]) -> Box:
    """The smallest box that holds all these, which are on one page."""
    depth = min(box.depth for box in boxes)
    level = {box.at_depth(depth) for box in boxes}
    while len(level) > 1:
        level = {box.parent or box for box in level}
    return level.pop()


class TokenTable:
    def __init__(self, pages: Sequence[Page]) -> None:
        self.tokens: list[Token] = []
        # For each token, the box that it is in, opens or closes.
        self.boxes: list[Box] = []
        self.pages: list[range] = []
        self._paths: dict[tuple[int, str], int] = {}
        for page in pages:
            source = PageTokens(page)
            self.pages.append(range(len(self.tokens), len(self.tokens) + len(source.tokens)))
            self._add(page, source)
        self.separators = separators = Separators(self.tokens)
        self.texts = [n for n, token in enumerate(self.tokens) if token.kind in TEXTS]
        self.page_ends = separators.matching(TokenPattern(TokenKind.END))
        lines = listed(separators.matching(TokenPattern(TokenKind.LINES)))
        breaks = separators.of(n for n in lines if self.boxes[n].is_preformatted)
        self.line_ends = breaks | separators.matching(TokenPattern(TokenKind.BLOCK))
        self._line_ends = listed(self.line_ends)
        self.ends_line = frozenset(self._line_ends).__contains__
        self._leading = self._leading_tokens()

    def line_of(self, index: int) -> int:
        return bisect_right(self._line_ends, index)

    def line_head(self, index: int) -> int:
        """The first text on a token's line, or the token itself if it comes before any."""
        line = self.line_of(index)
        following = bisect_right(self.texts, self._line_ends[line - 1] if line else -1)
        return min(index, self.texts[following]) if following < len(self.texts) else index

    def lead_in(self, starts: int) -> int:
        """Every separator at which a value that starts at one of these could begin, for the same text."""
        return spread_back(starts, self._leading)

    def _leading_tokens(self) -> int:
        """The tokens that add nothing to the front of a value, and do not separate it from another."""
        tokens, separators = self.tokens, self.separators
        tabs = listed(separators.matching(TokenPattern(TokenKind.TABS)))
        closings = listed(separators.matching(TokenPattern(TokenKind.CLOSING)))
        openings = separators.matching(TokenPattern(TokenKind.OPENING))
        columns = separators.of(n for n in tabs if self.boxes[n].is_preformatted)
        # Such as <i class="star"></i>.
        icons = separators.of(n for n in closings if tokens[n - 1][:2] == (TokenKind.OPENING, tokens[n].key))
        return (openings | separators.blanks | icons) & ~(self.line_ends | columns)

    def _add(self, page: Page, source: PageTokens) -> None:
        current = root = Box("", is_preformatted=not _has_markup(page, source))
        known: dict[Element, Box] = {}
        for n, token in enumerate(source.tokens):
            box, index = current, len(self.boxes)
            if token.kind is TokenKind.OPENING and (element := source.element(n)) is not None:
                box = self._box(element, known, root)
                current = _opened(box, token.key, index)
            elif token.kind is TokenKind.CLOSING and (closed := _closed_by(token.key, current)):
                box, current = closed, closed.parent or root
                closed.closing = index
            self.boxes.append(box)
        self.tokens += source.tokens

    def _box(self, element: Element, known: dict[Element, Box], root: Box) -> Box:
        new = []
        node = element
        while node not in known:
            new.append(node)
            if not isinstance(node.parent, Element):
                break
            node = node.parent
        box = known.get(node, root)
        for node in reversed(new):
            tag, classes = node.tag.lower(), frozenset((node.attr("class") or "").split())
            if classes or tag not in EMPHASIS:
                path = self._paths.setdefault((box.path, tag), len(self._paths) + 1)
                rank = box.children[tag, classes]
                box.children[tag, classes] += 1
                is_preformatted = box.is_preformatted or tag in _PREFORMATTED
                box = Box(tag, box, classes, box.depth + 1, path, rank, is_preformatted)
            known[node] = box
        return box


def _has_markup(page: Page, source: PageTokens) -> bool:
    if is_plain_text(page):
        return False
    return any(token.kind is TokenKind.CLOSING or token.is_block for token in source.tokens)


def _opened(box: Box, tag: str, index: int) -> Box:
    """Notes a box's opening tag, and returns the box that the next token is in."""
    if box.tag != tag or box.opening is not None:
        return box
    box.opening = index
    return (box.parent or box) if tag in _VOID else box


def _closed_by(tag: str, current: Box) -> Box | None:
    if tag in EMPHASIS:
        return current if current.tag == tag else None
    for box in current.lineage():
        if box.tag == tag:
            return box
        if box.tag in _TABLE and tag not in _TABLE:
            break
    return None
