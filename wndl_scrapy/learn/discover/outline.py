"""A page as discovery sees it: its visible nodes in page order, each with what the later steps ask of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from wndl_scrapy.learn.css import stable_classes
from wndl_scrapy.web.dom import Element, Text
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import BLOCKS, UNSEEN

TEXT = "#text"
# What these hold is no part of the text that a reader takes for data.
_OPAQUE = UNSEEN | {"head", "select", "datalist", "textarea", "svg", "noscript", "iframe", "noframes"}
_EMPHASIS = frozenset({"b", "strong", "i", "em", "mark", "u"})
_FURNITURE_TAGS = frozenset({"nav", "aside", "footer", "header", "dialog"})
_FURNITURE_ROLES = frozenset(
    {"navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog", "tablist"}
)
_FURNITURE_NAME = re.compile(
    r"(?<![a-z])(?:[a-z]*(?:nav|navbar|navigation|menu|footer)|"
    r"sidebar|breadcrumbs?|pagination|pager|facets?|filters?|refinements?|dropdown|cookies?|consent|modal|"
    r"carousel|related|sponsored|ads?)(?![a-z])"
)
_RECORD_NAME = re.compile(r"result|product|listing|(?<![a-z])(?:post|story|job|hit)(?![a-z])", re.IGNORECASE)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LABEL = re.compile(r"\W{0,3}[^\W\d_][^:：\d]{0,30}[:：](?!//)")
_NOT_SHOWN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
# Past this length a text is prose, and no more a sign of data than a shorter one.
_LONGEST_VALUE = 200
# A picture counts as a text of this length.
_PICTURE = 20


@dataclass(eq=False, slots=True)
class Part:
    """An element, or a text that is not blank."""

    node: Element | Text
    tag: str
    parent: Part | None
    # It and its descendants are `outline.parts[start:end]`.
    start: int
    # Equal for parts with the same tags from the root down.
    path: int
    end: int = 0
    # Its place among the parent's children.
    index: int = 0
    children: list[Part] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    # Only of a text.
    text: str = ""
    is_link: bool = False
    in_link: bool = False
    # Bold type or the like within a text. It comes and goes with the words, so it is no part of a path.
    is_emphasis: bool = False
    # A line ends at it or in it.
    is_block: bool = False
    # It holds text, or a picture that is a link.
    has_content: bool = False
    # The words up to a colon that a text begins with, if another text of the page does too.
    label: str = ""
    # A label is all its text.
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
        return self.node.attr("hidden") is not None or bool(_NOT_SHOWN.search(self.attr("style")))

    def attr(self, name: str) -> str:
        return (self.node.attr(name) or "") if isinstance(self.node, Element) else ""

    def lineage(self) -> Iterator[Part]:
        """Itself, then its ancestors."""
        part: Part | None = self
        while part:
            yield part
            part = part.parent


def is_named_as_record(part: Part) -> bool:
    """Whether the page calls the part a result, a product or the like."""
    if part.tag == "article" or part.attr("itemtype"):
        return True
    return bool(_RECORD_NAME.search(part.attr("class")) or _RECORD_NAME.search(part.attr("data-testid")))


class Outline:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.parts: list[Part] = []
        self._numbers: dict[Hashable, int] = {}
        # For each part, a number for how it is dressed: its tag and class or attributes, or its kind of text.
        self.looks: list[int] = []
        if root := page.document.root:
            self._read(root)
        self.paths = [part.path for part in self.parts]
        self.text_counts = Counter(part.text for part in self.parts if part.text)
        self._mark_labels()
        weights = self._weights()
        self._weight_before = [0.0, *accumulate(weights)]
        linked = (weight * part.in_link for weight, part in zip(weights, self.parts, strict=True))
        self._linked_before = [0.0, *accumulate(linked)]
        self._mains = [p for p in self.parts if p.first_text and "main" in (p.tag, p.attr("role"))]
        self._is_furniture: dict[Part, bool] = {}

    def weight(self, start: int, end: int) -> float:
        """How much a stretch of parts says, in characters. Text that the page repeats says less."""
        return self._weight_before[end] - self._weight_before[start]

    def linked_weight(self, start: int, end: int) -> float:
        return self._linked_before[end] - self._linked_before[start]

    def has_text(self, start: int, end: int) -> bool:
        return any(self.parts[n].text for n in range(start, end))

    def text_of(self, part: Part) -> str:
        return part.text or " ".join(p.text for p in self.parts[part.start : part.end] if p.text)

    def in_furniture(self, part: Part) -> bool:
        """Whether the page marks the part as hidden, or as a menu, a footer or the like."""
        for above in part.lineage():
            if above.tag in ("main", "body") or above.attr("role") == "main":
                break
            if above not in self._is_furniture:
                self._is_furniture[above] = self._marks_furniture(above)
            if self._is_furniture[above]:
                return True
        return False

    def is_beside_main(self, part: Part) -> bool:
        """Whether the page says where its main content is, and the part is elsewhere."""
        return bool(self._mains) and not any(main.start <= part.start < main.end for main in self._mains)

    def _marks_furniture(self, part: Part) -> bool:
        if part.tag == TEXT:
            return False
        if part.tag in _FURNITURE_TAGS or part.attr("role") in _FURNITURE_ROLES:
            return True
        if part.is_hidden:
            return True
        # A wrapper of most of the page may be called `with-sidebar`.
        is_wrapper = self.weight(part.start, part.end) > 0.75 * self._weight_before[-1]
        names = _CAMEL.sub(" ", f"{part.attr('id')} {part.attr('class')}").lower()
        return not is_wrapper and bool(_FURNITURE_NAME.search(names))

    def _mark_labels(self) -> None:
        labels = {part: found[0] for part in self.parts if part.text and (found := _LABEL.match(part.text))}
        counts = Counter(labels.values())
        for text, label in labels.items():
            if counts[label] < 2 or (text.in_link and label != text.text):
                continue
            text.label = label
            self.looks[text.start] = self._number((text.path, label))
            for part in text.lineage() if label == text.text else ():
                if part.first_text is not text or self.has_text(text.end, part.end):
                    break
                part.is_label = True

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _read(self, root: Element) -> None:
        pending: list[tuple[Element | Text, Part | None]] = [(root, None)]
        while pending:
            node, parent = pending.pop()
            part = self._add(node, parent)
            if isinstance(node, Element) and part.tag not in _OPAQUE:
                pending += [
                    (child, part)
                    for child in reversed(node.children)
                    if isinstance(child, Element) or (isinstance(child, Text) and child.data.strip())
                ]
        for part in reversed(self.parts):
            part.end = part.children[-1].end if part.children else part.start + 1
            if part.is_link:
                part.first_link = part
            if parent := part.parent:
                parent.is_block |= part.is_block
                parent.has_content |= part.has_content
                parent.first_text = part.first_text or parent.first_text
                parent.first_link = part.first_link or parent.first_link

    def _add(self, node: Element | Text, parent: Part | None) -> Part:
        tag = node.tag if isinstance(node, Element) else TEXT
        is_emphasis = tag in _EMPHASIS and any(
            isinstance(beside, Text) and beside.data.strip()
            for beside in (node.previous_sibling, node.next_sibling)
        )
        path = parent.path if parent and is_emphasis else self._number((parent and parent.path, tag))
        part = Part(node, tag, parent, len(self.parts), path, is_emphasis=is_emphasis)
        if parent:
            part.index, part.in_link = len(parent.children), parent.in_link
            parent.children.append(part)
        look: Hashable
        if isinstance(node, Text):
            part.text = " ".join(node.data.split())
            part.has_content, part.first_text = True, part
            holder = parent and self.looks[parent.start]
            look = holder, any(map(str.isalpha, part.text))
        else:
            names = tuple(node.attrs)
            part.classes = tuple(stable_classes(node)) if "class" in names else ()
            part.is_link = tag == "a" and "href" in names
            part.in_link |= part.is_link
            part.is_block = tag in BLOCKS or self.page.is_xml
            part.has_content = tag == "img" and part.in_link
            look = part.classes[:1] or names
        self.parts.append(part)
        self.looks.append(self.looks[parent.start] if parent and is_emphasis else self._number((path, look)))
        return part

    def _weights(self) -> list[float]:
        pictures = {p: p.attr("alt") + p.attr("src") for p in self.parts if p.tag == "img"}
        picture_counts = Counter(pictures.values())
        weights = [
            min(len(part.text), _LONGEST_VALUE) / self.text_counts[part.text] ** 0.5 if part.text else 0.0
            for part in self.parts
        ]
        for part, source in pictures.items():
            weights[part.start] = _PICTURE / picture_counts[source]
        return weights
