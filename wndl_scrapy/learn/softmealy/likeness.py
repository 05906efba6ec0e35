"""Which unlabelled places are like a field's examples.

A few examples cannot tell a context that fits every record from one that fits only those few, or the menus too.
The rest of the page can, so the learner guesses where its values are: at the same place in the tree, after the
same kind of border and the same label.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, TEXTS, WORDS, Kind, blank_size
from wndl_scrapy.learn.softmealy.align import Labelled
from wndl_scrapy.learn.softmealy.locate import Span
from wndl_scrapy.learn.softmealy.sheet import EMPHASIS, Box, Sheet, common_box

COLONS = (":", "：", "=")
# The start of an address, up to its first folder.
FOLDER = re.compile(r"(?:\w+://[^/]*)?[^?\d]*?[^/?\d:][/?]|\w+://|[#/]")
_CELLS = ("td", "th")
_SPACE = " "
_OWN = "<own>"


class Alike(NamedTuple):
    """The tokens at which a field's values surely start, and those at which they may."""

    sure: list[int]
    maybe: list[int]


class _Border(NamedTuple):
    """What lies between a text token and the text before it."""

    # A tag, a line break, a wide space or a punctuation mark; else just `_SPACE`.
    mark: str
    emphasis: frozenset[str] = frozenset()


class _Step(NamedTuple):
    """What the examples share at one depth of the tree."""

    classes: frozenset[str]
    is_classless: bool
    rank: int | None


def record_boxes(sheet: Sheet, records: Sequence[Labelled]) -> list[Box] | None:
    """An element for each record, if the markup gives them one."""
    boxes = [common_box([sheet.boxes[r.start], sheet.boxes[r.stop - 1]]) for r in records]
    depth = min(box.depth for box in boxes)
    boxes = [box.at_depth(depth) for box in boxes]
    if len(set(boxes)) < len(boxes):
        return None
    # While they are the same child of different parents, it is the parents that repeat.
    while len(boxes) > 1 and len({(box.tag, box.classes, box.rank) for box in boxes}) == 1:
        parents = [box.parent for box in boxes if box.parent and box.parent.depth > 2]
        if len(set(parents)) < len(boxes):
            break
        boxes = parents
    return boxes if all(box.opening is not None and box.depth > 2 for box in boxes) else None


def likenesses(sheet: Sheet, records: Sequence[Labelled], names: Sequence[str]) -> Likeness:
    """The element around a lone record may be its own or the whole list's, whichever shows more records."""
    boxes = record_boxes(sheet, records)
    readings = [Likeness(sheet, records, names, boxes)]
    if boxes and len(records) == len({record.page for record in records}):
        readings.append(Likeness(sheet, records, names, None))
    return max(readings, key=lambda reading: reading.fewest)


class Likeness:
    def __init__(
        self, sheet: Sheet, records: Sequence[Labelled], names: Sequence[str], boxes: list[Box] | None
    ) -> None:
        self._sheet, self._records, self.boxes = sheet, records, boxes
        if boxes:
            self.record_depth = boxes[0].depth
        else:
            first_page = [record for record in records if record.page == records[0].page]
            ends = [sheet.boxes[n] for record in first_page for n in (record.start, record.stop - 1)]
            self.record_depth = common_box(ends).depth + 1
        self._by_path: dict[int, list[int]] = defaultdict(list)
        # Texts whose first word has an element of its own, as a search engine gives to a match.
        self._wrapped: dict[int, list[tuple[int, Box]]] = defaultdict(list)
        for n in sheet.texts:
            box = sheet.boxes[n]
            self._by_path[box.path].append(n)
            is_mark = box.tag == "span" or box.tag in EMPHASIS
            if is_mark and box.opening == n - 1 and box.parent and box.parent.opening == n - 2:
                self._wrapped[box.parent.path].append((n, box.parent))
        self._borders: dict[int, _Border] = {}
        self._last_tokens = {span.stop - 1 for record in records for span in record.spans.values()}
        self.alike = {name: self._alike(name) for name in names}
        always = [name for name in names if all(name in record.spans for record in records)]
        # About how many records the pages have.
        self.fewest = min(len(self.alike[name].sure) for name in always or names)

    def _alike(self, name: str) -> Alike:
        spans = [record.spans[name] for record in self._records if name in record.spans]
        groups: dict[int, list[Span]] = defaultdict(list)
        for span in spans:
            groups[self._sheet.boxes[span.start].path].append(span)
        sure, maybe = {span.start for span in spans}, set[int]()
        for path, group in groups.items():
            steps = self._steps([self._sheet.boxes[span.start] for span in group])
            found = (
                self._tags_like(group) if group[0].attribute else self._texts_like(spans, self._by_path[path])
            )
            faults: dict[Box, int] = {}
            for tier, indexes in enumerate(found):
                for n in indexes:
                    doubt = tier + self._faults(self._sheet.boxes[n], steps, faults)
                    if doubt and self._is_fellow_link(n, group):
                        doubt = self._faults(self._sheet.boxes[n].at_depth(self.record_depth), steps, faults)
                    if doubt < 2:
                        (maybe if doubt else sure).add(n)
            if all(self._border(span.start).mark == _OWN for span in group):
                wrapped = self._wrapped.get(path, ())
                maybe |= {n for n, box in wrapped if not self._faults(box, steps, faults)}
        if self.boxes:
            sure -= self._companions(sorted(sure), spans)
        return self._without_strays(sorted(sure), sorted(maybe - sure))

    def _companions(self, likely: list[int], spans: list[Span]) -> set[int]:
        """Look-alikes that follow every example and differ from them all, such as a record's second row."""
        gaps = [
            {
                self._exact_border(n)
                for n in likely[bisect_left(likely, a.stop) : bisect_left(likely, b.start)]
            }
            for a, b in pairwise(spans)
        ]
        borders = set.union(*gaps) if len(gaps) > 1 and all(gaps) else set()
        if not borders or borders & {self._exact_border(span.start) for span in spans}:
            return set()
        return {n for n in likely if self._exact_border(n) in borders}

    def _without_strays(self, sure: list[int], maybe: list[int]) -> Alike:
        """A few doubtful places before or after a list are its heading and its footer."""
        sheet = self._sheet
        lists = {sheet.boxes[n].at_depth(self.record_depth - 1) for n in sure} if self.boxes else set()
        strays = set()
        for page in sheet.pages:
            own = [n for n in sure if n in page]
            strays |= {
                n
                for n in maybe
                if n in page and own and not own[0] < n < own[-1]
                if n < own[0] or sheet.boxes[n].at_depth(self.record_depth - 1) not in lists
            }
        is_few = len(strays) <= len(sure) and len(strays) > 3 * (len(maybe) - len(strays))
        return Alike(sure, [n for n in maybe if n not in strays] if is_few else maybe)

    def record_starts(self, starts: Sequence[int], likely: Sequence[int]) -> list[int]:
        """Of the likely starts of records, those that are not just later lines of the same records."""
        between = [
            n
            for first, second in pairwise(self._records)
            if first.page == second.page
            for n in likely[bisect_left(likely, first.start + 1) : bisect_left(likely, second.start)]
            if n not in starts
        ]
        # What comes before the first record is the page's, and says nothing of the others.
        exact = {self._exact_border(start) for start in starts[len(starts) > 2 :]}
        outside = [n for n in between if not any(r.start <= n < r.stop for r in self._records)]
        if between and not any(self._exact_border(n) in exact for n in outside):
            return [n for n in likely if self._exact_border(n) in exact and n not in between]
        return list(likely)

    def _exact_border(self, index: int) -> tuple[object, ...]:
        tokens = self._sheet.tokens
        parts: list[object] = [self._border(index), tokens[index].kind is Kind.NUMBER]
        for n in range(index - 1, max(index - 8, -1), -1):
            if tokens[n].kind in TEXTS:
                break
            if tokens[n].kind in TAGS:
                parts.append(tokens[n][:2])
            elif self._sheet.boxes[n].is_preformatted:
                parts.append((tokens[n].kind, blank_size(tokens[n]) > 1))
        return tuple(parts)

    def _steps(self, boxes: list[Box]) -> dict[int, _Step]:
        steps = {}
        for level in zip(*(box.lineage() for box in boxes), strict=True):
            first = level[0]
            classes = frozenset.intersection(*(box.classes for box in level))
            is_classless = not any(box.classes for box in level)
            is_lone = len(self._records) == 1
            is_column = first.tag in _CELLS and (is_lone or first.depth != self.record_depth)
            is_placed = is_column or first.depth > self.record_depth
            rank = first.rank if is_placed and all(box.rank == first.rank for box in level) else None
            if is_lone and first.depth == self.record_depth and self.boxes:
                classes, is_classless = frozenset(), False
            elif is_lone:
                # No second example shows which classes are the record's own, but those with numbers often are.
                classes = frozenset(name for name in classes if not any(map(str.isdigit, name)))
            steps[first.depth] = _Step(classes, is_classless, rank)
        return steps

    def _faults(self, box: Box, steps: dict[int, _Step], known: dict[Box, int]) -> int:
        """How far a box on the examples' path is from being in their place: 1 is doubtful, 2 is elsewhere."""
        if box not in known:
            step = steps[box.depth]
            weight = 2 if box.depth > self.record_depth else 1
            faults = self._faults(box.parent, steps, known) if box.parent else 0
            if step.classes and not step.classes & box.classes:
                faults += weight
            elif step.rank is not None and step.rank != box.rank:
                is_layout = self.boxes and box.depth < self.record_depth
                faults += 2 if box.tag in _CELLS and not is_layout else 1
            elif (step.is_classless and box.classes) or (weight == 2 and not step.classes <= box.classes):
                faults += box.depth != self.record_depth
            known[box] = faults
        return known[box]

    def _tags_like(self, spans: list[Span]) -> Alike:
        sheet, (start, _, attribute) = self._sheet, spans[0]
        path, tag = sheet.boxes[start].path, sheet.tokens[start].key
        return Alike(
            [
                n
                for n, token in enumerate(sheet.tokens)
                if token.key == tag and sheet.boxes[n].path == path and token.attribute(attribute)
            ],
            [],
        )

    def _texts_like(self, spans: list[Span], candidates: list[int]) -> Alike:
        borders = {self._border(span.start) for span in spans}
        marks = {border.mark for border in borders}
        shapes = {self._shape(span.start) for span in spans}
        # Where a field or its neighbour may be missing, its place may hold something else.
        is_optional = len(spans) < len(self._records) or len(marks) > 1
        labels = {self._label(span.start) for span in spans}
        is_labelled = len(labels) == 1 and None not in labels
        if all(self._sheet.boxes[s.start].classes and self._border(s.start).mark[0] == "<" for s in spans):
            is_labelled = False
        links = {self._link(span.start) for span in spans}
        is_bare = all(self._sheet.boxes[span.start].depth == self.record_depth for span in spans)
        link = links.pop() if len(links) == 1 and is_bare else None
        sure, maybe = [], []
        for n in candidates:
            border = self._border(n)
            if border.mark not in marks or (is_labelled and self._label(n) not in labels):
                continue
            if link:
                is_sure = self._link(n) == link
            elif border.mark == _OWN and self.boxes and n > spans[0].start:
                # Emphasis at the start of its own element is the value's, unless it marks a heading.
                is_sure = True
            else:
                is_vague = border.mark == _SPACE or (is_optional and not is_labelled and border.mark != _OWN)
                is_sure = border in borders and (not is_vague or self._shape(n) in shapes)
            (sure if is_sure else maybe).append(n)

        return Alike(sure, maybe)

    def _shape(self, index: int) -> str:
        """How a value begins: with a word, a certain mark, or a number and the mark in it."""
        token, following = self._sheet.tokens[index : index + 2]
        if token.kind is Kind.NUMBER:
            return "0" + (following.key if following.kind is Kind.PUNCTUATION else "")
        return "word" if token.kind in WORDS else token.key

    def _link(self, index: int) -> tuple[str, frozenset[str]] | None:
        """The folder and the attributes of the link around a value. The links of one list share them."""
        box = self._sheet.boxes[index]
        if box.tag != "a" or box.opening is None:
            return None
        tag = self._sheet.tokens[box.opening]
        folder = FOLDER.match(tag.attribute("href") or "")
        return folder[0] if folder else "", frozenset(name for name, _ in tag.attributes)

    def _is_fellow_link(self, index: int, spans: list[Span]) -> bool:
        """In a list of nothing but links, one paragraph may hold one of them and the next several."""
        box, link = self._sheet.boxes[index], self._link(index)
        if (
            link is None
            or not link[0].strip("/#")
            or link[0].endswith("//")
            or len(self._records[0].spans) > 1
        ):
            return False
        examples = [self._sheet.boxes[span.start] for span in spans]
        return (
            box.depth == self.record_depth + 1
            and all(self._link(span.start) == link for span in spans)
            and all(
                e.classes == box.classes and e.parent and e.parent.children["a", e.classes] == 1
                for e in examples
            )
        )

    def _label(self, index: int) -> str | None:
        """The last word before a value, if the page sets it out as a label."""
        sheet = self._sheet
        place = bisect_left(sheet.texts, index)
        if place < 2:
            return None
        last, before = sheet.texts[place - 1], sheet.texts[place - 2]
        if last in self._last_tokens or any(
            sheet.tokens[n][:2] == (Kind.OPENING, "li") for n in range(last, index)
        ):
            return None
        if sheet.tokens[last].key in COLONS and sheet.tokens[before].kind in WORDS:
            return sheet.tokens[before].key
        own, other = sheet.boxes[index], sheet.boxes[last]
        is_heading = other.tag in ("th", "dt") and other.parent in own.lineage() and other is not own
        return sheet.tokens[last].key if is_heading else None

    def _border(self, index: int) -> _Border:
        if index not in self._borders:
            self._borders[index] = self._find_border(index)
        return self._borders[index]

    def _find_border(self, index: int) -> _Border:
        sheet = self._sheet
        emphasis: set[str] = set()
        mark = _SPACE
        for n in range(index - 1, -1, -1):
            token = sheet.tokens[n]
            if sheet.ends_line(n):
                return _Border("<line>", frozenset(emphasis))
            if token.kind in TEXTS:
                if mark == _SPACE and token.kind is Kind.PUNCTUATION:
                    mark = token.key
                break
            if token.kind in BLANKS:
                is_wide = token.kind is Kind.TABS or blank_size(token) > 1
                if is_wide and sheet.boxes[n].is_preformatted and mark == _SPACE:
                    mark = "wide"
            elif token.kind is Kind.OPENING and token.key in EMPHASIS and sheet.boxes[n].opening != n:
                emphasis.add(token.key)
                mark = "<emphasis>"
            elif (
                token.kind is Kind.OPENING
                and sheet.boxes[n] is sheet.boxes[index]
                and sheet.boxes[n].opening == n
            ):
                return _Border(_OWN, frozenset(emphasis))
            elif mark != "<emphasis>" and not token.key.startswith("<"):
                mark = "<tag>"
        return _Border(mark, frozenset(emphasis))
