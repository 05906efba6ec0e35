"""Which unlabelled places are like a field's examples.

A few examples cannot tell a context that fits every record from one that fits only those few, or the menus too.
The rest of the page can, so the learner guesses where its values are: at the same place in the tree, after the
same kind of border and the same label.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.locate import TokenSpan
from wndl_scrapy.learn.softmealy.surroundings import Mark, Surroundings
from wndl_scrapy.learn.softmealy.token_table import EMPHASIS, Box, TokenTable, common_box

_CELLS = ("td", "th")
_MARKUP = (Mark.LINE, Mark.OWN, Mark.EMPHASIS, Mark.TAG)


class Alike(NamedTuple):
    """The tokens at which a field's values surely start, and those at which they may."""

    sure: list[int]
    maybe: list[int]


class _Step(NamedTuple):
    """What the examples share at one depth of the tree."""

    classes: frozenset[str]
    is_classless: bool
    rank: int | None


def record_boxes(sheet: TokenTable, records: Sequence[LabelledTokens]) -> list[Box] | None:
    """An element for each record, if the markup gives them one."""
    boxes = [common_box([sheet.boxes[r.start], sheet.boxes[r.stop - 1]]) for r in records]
    if len(boxes) > 2 and all(a.depth < b.depth for a, b in pairwise(boxes)):
        return None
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


def best_likeness(sheet: TokenTable, records: Sequence[LabelledTokens], names: Sequence[str]) -> Likeness:
    """The element around a lone record may be its own or the whole list's, whichever shows more records."""
    boxes = record_boxes(sheet, records)
    readings = [Likeness(sheet, records, names, boxes)]
    if boxes and len(records) == len({record.page for record in records}):
        readings.append(Likeness(sheet, records, names, None))
    return max(readings, key=lambda reading: reading.fewest)


class Likeness:
    def __init__(
        self,
        sheet: TokenTable,
        records: Sequence[LabelledTokens],
        names: Sequence[str],
        boxes: list[Box] | None,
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
        self._around = Surroundings(sheet, records)
        self._by_mark: dict[int, dict[str, list[int]]] = {}
        self.alike = {name: self._alike(name) for name in names}
        always = [name for name in names if all(name in record.spans for record in records)]
        # About how many records the pages have.
        self.fewest = min(len(self.alike[name].sure) for name in always or names)

    def _alike(self, name: str) -> Alike:
        spans = [record.spans[name] for record in self._records if name in record.spans]
        groups: dict[int, list[TokenSpan]] = defaultdict(list)
        for span in spans:
            groups[self._sheet.boxes[span.start].path].append(span)
        sure, maybe = {span.start for span in spans}, set[int]()
        boxes = [self._sheet.boxes[span.start] for span in spans]
        if len(spans) > 1 and all(a.depth < b.depth and a.tag == b.tag for a, b in pairwise(boxes)):
            sure.update(self._drifted(spans, boxes[0]))
        for path, group in groups.items():
            steps = self._steps([self._sheet.boxes[span.start] for span in group])
            found = self._tags_like(group) if group[0].attribute else self._texts_like(spans, path)
            faults: dict[Box, int] = {}
            for tier, indexes in enumerate(found):
                for n in indexes:
                    doubt = tier + self._faults(self._sheet.boxes[n], steps, faults)
                    if doubt and self._is_fellow_link(n, group):
                        doubt = self._faults(self._sheet.boxes[n].at_depth(self.record_depth), steps, faults)
                    if doubt < 2:
                        (maybe if doubt else sure).add(n)
            if all(self._around.border(span.start).mark == Mark.OWN for span in group):
                wrapped = self._wrapped.get(path, ())
                maybe |= {n for n, box in wrapped if not self._faults(box, steps, faults)}
        if self.boxes:
            sure -= self._companions(sorted(sure), spans)
        return self._without_strays(sorted(sure), sorted(maybe - sure))

    def _drifted(self, spans: list[TokenSpan], first: Box) -> Iterator[int]:
        """A tag that each record leaves open puts the next one deeper, so no two share a path."""
        for path, (index, *_) in self._by_path.items():
            box = self._sheet.boxes[index]
            if box.tag == first.tag and (box.depth > first.depth or index <= spans[0].start):
                yield from self._texts_like(spans, path).sure

    def _companions(self, likely: list[int], spans: list[TokenSpan]) -> set[int]:
        """Look-alikes that follow every example and differ from them all, such as a record's second row."""
        gaps = [
            {
                self._around.exact_border(n)
                for n in likely[bisect_left(likely, a.stop) : bisect_left(likely, b.start)]
            }
            for a, b in pairwise(spans)
        ]
        borders = set.union(*gaps) if len(gaps) > 1 and all(gaps) else set()
        if not borders or borders & {self._around.exact_border(span.start) for span in spans}:
            return set()
        return {n for n in likely if self._around.exact_border(n) in borders}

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
        inside, outside = set[int](), set[int]()
        for (first, second), start in zip(pairwise(self._records), starts[1:], strict=True):
            if first.page == second.page:
                for n in likely[bisect_left(likely, first.start + 1) : bisect_left(likely, start)]:
                    (inside if n < first.stop else outside).add(n)
        # What comes before the first record is the page's, and says nothing of the others.
        exact = {self._around.exact_border(start) for start in starts[len(starts) > 2 :]}
        if (inside or outside) and exact.isdisjoint(map(self._around.exact_border, outside)):
            return [n for n in likely if self._around.exact_border(n) in exact and n not in inside]
        return list(likely)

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

    def _tags_like(self, spans: list[TokenSpan]) -> Alike:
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

    def _texts_after(self, path: int, marks: set[str]) -> list[int]:
        if path not in self._by_mark:
            self._by_mark[path] = defaultdict(list)
            for n in self._by_path[path]:
                self._by_mark[path][self._around.border(n).mark].append(n)
        return [n for mark in marks for n in self._by_mark[path][mark]]

    def _texts_like(self, spans: list[TokenSpan], path: int) -> Alike:
        borders = {self._around.border(span.start) for span in spans}
        marks = {border.mark for border in borders}
        shapes = {self._around.shape(span.start) for span in spans}
        # Where a field or its neighbour may be missing, its place may hold something else.
        is_optional = len(spans) < len(self._records) or len(marks) > 1
        labels = {self._around.label(span.start) for span in spans}
        is_labelled = len(labels) == 1 and None not in labels
        if all(
            self._sheet.boxes[s.start].classes and self._around.border(s.start).mark in _MARKUP for s in spans
        ):
            # A class says more than a label, which may be "Price" here and "Now" there.
            is_labelled = False
        links = {self._around.link(span.start) for span in spans}
        is_bare = all(self._sheet.boxes[span.start].depth == self.record_depth for span in spans)
        link = links.pop() if len(links) == 1 and is_bare else None
        sure, maybe = list[int](), list[int]()
        for n in self._texts_after(path, marks):
            border = self._around.border(n)
            if is_labelled and self._around.label(n) not in labels:
                continue
            if link:
                is_sure = self._around.link(n) == link
            elif border.mark == Mark.OWN and self.boxes and n > spans[0].start:
                # Emphasis at the start of its own element is the value's, unless it marks a heading.
                is_sure = True
            else:
                is_vague = border.mark == Mark.SPACE or (
                    is_optional and not is_labelled and border.mark != Mark.OWN
                )
                is_sure = border in borders and (not is_vague or self._around.shape(n) in shapes)
            (sure if is_sure else maybe).append(n)

        return Alike(sure, maybe)

    def _is_fellow_link(self, index: int, spans: list[TokenSpan]) -> bool:
        """In a list of nothing but links, one paragraph may hold one of them and the next several."""
        box, link = self._sheet.boxes[index], self._around.link(index)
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
            and all(self._around.link(span.start) == link for span in spans)
            and all(
                e.classes == box.classes and e.parent and e.parent.children["a", e.classes] == 1
                for e in examples
            )
        )
