"""A page as discovery sees it: its visible nodes in page order, each with the facts that later steps need."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from wndl_scrapy.heuristics.former_prices import former_mark, says_former
from wndl_scrapy.heuristics.labels import leading_label
from wndl_scrapy.heuristics.names import (
    TEST_ID_ATTRIBUTES,
    is_layout_class,
    is_stable,
    stable_classes,
    stable_prefix,
)
from wndl_scrapy.heuristics.page_regions import (
    is_boilerplate_name,
    is_boilerplate_tag,
    is_record_name,
)
from wndl_scrapy.heuristics.value_types import has_price
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.web.dom import Element, Text
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.style_sheets import has_hiding_class
from wndl_scrapy.web.text import BLOCKS, UNSEEN
from wndl_scrapy.web.visibility import is_hidden

# The tag of a part that is a text.
TEXT = "#text"
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
# A reader does not take the contents of these for data.
_OPAQUE = UNSEEN | {"head", "select", "datalist", "textarea", "svg", "noscript", "iframe", "noframes"}
_EMPHASIS = frozenset({"b", "strong", "i", "em", "mark", "u"})


@dataclass(eq=False, slots=True)
class Part:
    """An element, or a text that is not blank."""

    node: Element | Text
    tag: str
    parent: Part | None
    # It and its descendants are `outline.parts[start:end]`.
    start: int
    # A number that is equal for parts with the same tags from the root down.
    path: int
    end: int = 0
    # Its position among the parent's children.
    index: int = 0
    children: list[Part] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    # Empty for an element.
    text: str = ""
    is_link: bool = False
    in_link: bool = False
    # Bold type or the like within a text. It comes and goes with the words, so paths leave it out.
    is_emphasis: bool = False
    # A line ends at it or in it.
    is_block: bool = False
    # It holds text, or a picture that is a link.
    has_content: bool = False
    # The words up to a colon that a text begins with, if another text of the page does too.
    label: str = ""
    # Its whole text is such a label.
    is_label: bool = False
    first_link: Part | None = None
    first_text: Part | None = None

    @property
    def element(self) -> Element:
        assert isinstance(self.node, Element)
        return self.node

    @property
    def is_hidden(self) -> bool:
        if isinstance(self.node, Text):
            return False
        return is_hidden(self.node) or has_hiding_class(self.attr("class"))

    @property
    def test_id(self) -> str:
        """The name by which the site's own tests find the element, if that is the same for every record."""
        return next((name for name in map(self.attr, TEST_ID_ATTRIBUTES) if name and is_stable(name)), "")

    @property
    def names(self) -> tuple[str, ...]:
        """What the markup calls the element, leaving out how it looks."""
        if self.tag == TEXT:
            return ()
        prefixes = map(stable_prefix, self.attr("class").split())
        classes = (name for name in self.classes if not is_layout_class(name))
        return tuple(filter(None, (self.attr("itemprop"), self.test_id, *classes, *prefixes)))

    @property
    def is_former(self) -> bool:
        """Whether it is a price that is struck out, or that its markup calls old."""
        if not self.first_text or not has_price(self.node.text):
            return False
        hooks = [self.test_id, *(self.node.attrs if isinstance(self.node, Element) else ())]
        return former_mark(self.node) is not None or says_former(" ".join(hooks))

    def attr(self, name: str) -> str:
        return (self.node.attr(name) or "") if isinstance(self.node, Element) else ""

    def contains(self, other: Part) -> bool:
        """Whether the other part is this one or lies inside it."""
        return self.start <= other.start < self.end

    def lineage(self) -> Iterator[Part]:
        """Itself, then its ancestors."""
        part: Part | None = self
        while part:
            yield part
            part = part.parent


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def is_named_as_record(part: Part) -> bool:
    """Whether the page calls the part a result, a product or the like."""
    if part.tag == "article" or part.attr("itemtype"):
        return True
    return is_record_name(part.attr("class")) or is_record_name(part.attr("data-testid"))


def picture_key(picture: Part) -> str:
    """Equal for two `img` elements that show the same."""
    return picture.attr("alt") + picture.attr("src")


class Outline:
    """Several pages of one site may be read as one, so that their parts can be compared."""

    def __init__(self, page: Page, *others: Page) -> None:
        self.page = page
        self.pages = (page, *others)
        self.parts: list[Part] = []
        # For each part, a number for its path together with its markup: its first class, or else the names
        # of its attributes. For a text it stands for the parent's markup and the kind of text.
        self.signatures: list[int] = []
        self._numbers: dict[Hashable, int] = {}
        self.roots: list[Part] = []
        for root in filter(None, (each.document.root for each in self.pages)):
            self._read(root)
        self._sum_up_children()
        self.paths = [part.path for part in self.parts]
        self.text_counts = Counter(part.text for part in self.parts if part.text)
        self._mark_labels()
        own_weights = self._own_weights()
        # Running totals give the weight of any range in one subtraction.
        self._weight_before = [0.0, *accumulate(own_weights)]
        self._linked_before = [0.0, *accumulate(self._in_links(own_weights))]
        self._mains = [part for part in self.parts if part.first_text and _is_main(part)]
        self._is_boilerplate: dict[Part, bool] = {}

    def weight(self, start: int, end: int) -> float:
        """How much content a range of parts has, in characters. Text that the page repeats counts for less."""
        return self._weight_before[end] - self._weight_before[start]

    def linked_weight(self, start: int, end: int) -> float:
        """The part of that weight which lies in links."""
        return self._linked_before[end] - self._linked_before[start]

    def root_of(self, part: Part) -> Part:
        return self.roots[bisect_right(self.roots, part.start, key=lambda root: root.start) - 1]

    def has_text(self, start: int, end: int) -> bool:
        return any(self.parts[n].text for n in range(start, end))

    def text_of(self, part: Part) -> str:
        return part.text or " ".join(inner.text for inner in self.parts[part.start : part.end] if inner.text)

    def in_boilerplate(self, part: Part) -> bool:
        """Whether the page marks the part as hidden, or as a menu, a footer or the like."""
        for above in part.lineage():
            if above.tag == "body" or _is_main(above):
                break
            if above not in self._is_boilerplate:
                self._is_boilerplate[above] = self.is_marked_as_boilerplate(above)
            if self._is_boilerplate[above]:
                return True
        return False

    def is_beside_main(self, part: Part) -> bool:
        """Whether the page says where its main content is, and the part is elsewhere."""
        return bool(self._mains) and not any(main.contains(part) for main in self._mains)

    def is_marked_as_boilerplate(self, part: Part) -> bool:
        if part.tag == TEXT or (part.tag in ("header", "footer") and part.element.closest("article")):
            return False
        if is_boilerplate_tag(part.element) or part.is_hidden:
            return True
        if part.tag == "form" and part.element.select_one("th + th"):
            # It is named for its controls, as `filter` is, and holds the table that they work on.
            return False
        root = self.root_of(part)
        is_wrapper = self.weight(part.start, part.end) > weights.WRAPPER_SHARE * self.weight(
            root.start, root.end
        )
        return not is_wrapper and is_boilerplate_name(f"{part.attr('id')} {part.attr('class')}")

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _read(self, root: Element) -> None:
        """Uses a stack, since a page may be nested deeper than Python can recurse."""
        pending: list[tuple[Element | Text, Part | None]] = [(root, None)]
        while pending:
            node, parent = pending.pop()
            part = self._add(node, parent)
            if isinstance(node, Element) and part.tag not in _OPAQUE:
                for child in reversed(node.children):
                    if isinstance(child, Element) or (isinstance(child, Text) and child.data.strip()):
                        pending.append((child, part))

    def _add(self, node: Element | Text, parent: Part | None) -> Part:
        tag = node.tag if isinstance(node, Element) else TEXT
        is_emphasis = tag in _EMPHASIS and _is_beside_text(node)
        path = parent.path if parent and is_emphasis else self._number((parent and parent.path, tag))
        part = Part(node, tag, parent, len(self.parts), path, is_emphasis=is_emphasis)
        if parent:
            part.index = len(parent.children)
            part.in_link = parent.in_link
            parent.children.append(part)
        else:
            self.roots.append(part)
        markup = self._fill_text(part, node) if isinstance(node, Text) else self._fill_element(part, node)
        signature = self.signatures[parent.start] if parent and is_emphasis else self._number((path, markup))
        self.parts.append(part)
        self.signatures.append(signature)
        return part

    def _fill_text(self, part: Part, node: Text) -> Hashable:
        """Sets the part's facts, and gives the markup for its signature."""
        part.text = " ".join(node.data.split())
        part.has_content = True
        part.first_text = part
        return part.parent and self.signatures[part.parent.start], has_letters(part.text)

    def _fill_element(self, part: Part, node: Element) -> Hashable:
        """Sets the part's facts, and gives the markup for its signature."""
        names = tuple(node.attrs)
        part.classes = tuple(stable_classes(node)) if "class" in names else ()
        part.is_link = part.tag == "a" and "href" in names
        part.in_link |= part.is_link
        part.is_block = part.tag in BLOCKS or self.page.is_xml
        part.has_content = part.tag == "img" and part.in_link
        return part.classes[:1] or names

    def _sum_up_children(self) -> None:
        """Goes backwards, so that each part is finished before its parent."""
        for part in reversed(self.parts):
            part.end = part.children[-1].end if part.children else part.start + 1
            if part.is_link:
                part.first_link = part
            if parent := part.parent:
                parent.is_block |= part.is_block
                parent.has_content |= part.has_content
                parent.first_text = part.first_text or parent.first_text
                parent.first_link = part.first_link or parent.first_link

    def _mark_labels(self) -> None:
        labels = {part: _label_in(part.text) for part in self.parts if part.text}
        counts = Counter(labels.values())
        for text, label in labels.items():
            is_whole_text = label == text.text
            # In a link, words before a colon are more often the start of a title.
            if not label or counts[label] < 2 or (text.in_link and not is_whole_text):
                continue
            text.label = label
            self.signatures[text.start] = self._number((text.path, label))
            if is_whole_text:
                self._mark_holders_as_labels(text)

    def _mark_holders_as_labels(self, text: Part) -> None:
        """Marks the text, and each element around it that has no other text."""
        for part in text.lineage():
            if part.first_text is not text or self.has_text(text.end, part.end):
                break
            part.is_label = True

    def _in_links(self, own_weights: list[float]) -> list[float]:
        return [own if part.in_link else 0.0 for own, part in zip(own_weights, self.parts, strict=True)]

    def _own_weights(self) -> list[float]:
        picture_counts = Counter(picture_key(part) for part in self.parts if part.tag == "img")
        own = [0.0] * len(self.parts)
        for part in self.parts:
            if part.text:
                length = min(len(part.text), weights.LONGEST_VALUE)
                own[part.start] = length / self.text_counts[part.text] ** weights.REPETITION_EXPONENT
            elif part.tag == "img":
                own[part.start] = weights.PICTURE_WEIGHT / picture_counts[picture_key(part)]
        return own


def _label_in(text: str) -> str:
    """Words with a number in them, as in "Report 138: …", are more often a title's beginning than a label."""
    label = leading_label(text)
    return "" if any(map(str.isdigit, label)) else label


def _is_main(part: Part) -> bool:
    return "main" in (part.tag, part.attr("role"))


def _is_beside_text(node: Element | Text) -> bool:
    neighbours = (node.previous_sibling, node.next_sibling)
    return any(isinstance(neighbour, Text) and neighbour.data.strip() for neighbour in neighbours)
