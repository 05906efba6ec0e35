"""Which unlabelled places are like a field's examples.

A few examples cannot tell a context that fits every record from one that fits only those few, or the menus too.
The rest of the page can, so the learner guesses where its values are: at the same place in the tree (`tree_place`),
after the same kind of border and the same label (`surroundings`).
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wndl_scrapy.learn.softmealy.align import LabelledTokens, spans_of
from wndl_scrapy.learn.softmealy.locate import TokenSpan
from wndl_scrapy.learn.softmealy.surroundings import Border, EnclosingLink, Mark, Surroundings
from wndl_scrapy.learn.softmealy.token_table import EMPHASIS, Box, TokenTable, common_box
from wndl_scrapy.learn.softmealy.tree_place import ELSEWHERE, TreePlace, record_boxes

_MARKUP = (Mark.LINE, Mark.OWN, Mark.EMPHASIS, Mark.TAG)
# Doubtful places outside a list are dropped only if they outnumber those inside it by this factor.
_OUTLIER_FACTOR = 3


class ValueStarts(NamedTuple):
    """The tokens at which a field's values surely start, and those at which they may."""

    sure: list[int]
    maybe: list[int]


class _TextProfile(NamedTuple):
    """How a field's example values begin, and what comes before them."""

    borders: set[Border]
    shapes: set[str]
    # The label and the kind of link that they all have, if those can be relied on.
    label: str | None
    link: EnclosingLink | None
    # Where a field or its neighbour may be missing, its place may hold something else.
    is_optional: bool
    first_start: int


def best_candidates(
    table: TokenTable, records: Sequence[LabelledTokens], names: Sequence[str]
) -> PageCandidates:
    """The element around a lone record may be its own or the whole list's, whichever shows more records."""
    boxes = record_boxes(table, records)
    options = [PageCandidates(table, records, names, boxes)]
    if boxes and len(records) == len({record.page for record in records}):
        options.append(PageCandidates(table, records, names, None))
    return max(options, key=lambda option: option.record_count)


class PageCandidates:
    """Where each field's values may start. `boxes` are the example records' elements, if they have any."""

    def __init__(
        self,
        table: TokenTable,
        records: Sequence[LabelledTokens],
        names: Sequence[str],
        boxes: list[Box] | None,
    ) -> None:
        self._table, self._records, self.boxes = table, records, boxes
        self.record_depth = boxes[0].depth if boxes else _list_box(table, records).depth + 1
        self._around = Surroundings(table, records)
        self._by_path: dict[int, list[int]] = defaultdict(list)
        self._by_mark: dict[int, dict[str, list[int]]] = {}
        # Texts whose first word has an element of its own, as a search engine gives to a match.
        self._highlighted: dict[int, list[tuple[int, Box]]] = defaultdict(list)
        self._index_texts()
        self.starts = {name: self._starts_of(name) for name in names}
        always = [name for name in names if len(spans_of(name, records)) == len(records)]
        # About how many records the pages have.
        self.record_count = min(len(self.starts[name].sure) for name in always or names)

    def _index_texts(self) -> None:
        for n in self._table.texts:
            box = self._table.boxes[n]
            self._by_path[box.path].append(n)
            is_highlight = box.tag == "span" or box.tag in EMPHASIS
            if is_highlight and box.opening == n - 1 and box.parent and box.parent.opening == n - 2:
                self._highlighted[box.parent.path].append((n, box.parent))

    def _starts_of(self, name: str) -> ValueStarts:
        spans = spans_of(name, self._records)
        groups: dict[int, list[TokenSpan]] = defaultdict(list)
        for span in spans:
            groups[self._table.boxes[span.start].path].append(span)
        sure = {span.start for span in spans}.union(self._in_unclosed_tags(spans))
        maybe: set[int] = set()
        for path, group in groups.items():
            for n, doubt in self._doubts(path, group, spans):
                if doubt < ELSEWHERE:
                    (maybe if doubt else sure).add(n)
        if self.boxes:
            sure -= self._look_alikes(sorted(sure), spans)
        return self._without_outliers(sorted(sure), sorted(maybe - sure))

    def _doubts(self, path: int, group: list[TokenSpan], spans: list[TokenSpan]) -> Iterator[tuple[int, int]]:
        """Tokens on one path, each with how far it is from being like the `group` of examples on that path."""
        boxes = self._table.boxes
        place = TreePlace(
            [boxes[span.start] for span in group],
            self.record_depth,
            has_record_boxes=bool(self.boxes),
            is_lone=len(self._records) == 1,
        )
        found = self._tags_like(group) if group[0].attribute else self._texts_like(spans, path)
        for own_doubt, indexes in ((0, found.sure), (1, found.maybe)):
            for n in indexes:
                doubt = own_doubt + place.distance(boxes[n])
                if doubt and self._is_link_of_same_list(n, group):
                    doubt = place.distance(boxes[n].at_depth(self.record_depth))
                yield n, doubt
        yield from self._highlighted_like(path, group, place)

    def _highlighted_like(
        self, path: int, group: list[TokenSpan], place: TreePlace
    ) -> Iterator[tuple[int, int]]:
        if all(self._around.border(span.start).mark == Mark.OWN for span in group):
            for n, box in self._highlighted.get(path, ()):
                yield n, 1 + place.distance(box)

    def _in_unclosed_tags(self, spans: list[TokenSpan]) -> Iterator[int]:
        """A tag that each record leaves open puts the next one deeper, so that no two share a path."""
        boxes = [self._table.boxes[span.start] for span in spans]
        if len(boxes) == 1 or not all(a.depth < b.depth and a.tag == b.tag for a, b in pairwise(boxes)):
            return
        for path, indexes in self._by_path.items():
            box = self._table.boxes[indexes[0]]
            if box.tag == boxes[0].tag and (box.depth > boxes[0].depth or indexes[0] <= spans[0].start):
                yield from self._texts_like(spans, path).sure

    def _look_alikes(self, likely: list[int], spans: list[TokenSpan]) -> set[int]:
        """Places that follow every example and differ from them all, such as a record's second row."""
        exact_border = self._around.exact_border
        gaps = [set(map(exact_border, _between(likely, a.stop, b.start))) for a, b in pairwise(spans)]
        if len(gaps) < 2 or not all(gaps):
            return set()
        borders = set.union(*gaps)
        if any(exact_border(span.start) in borders for span in spans):
            return set()
        return {n for n in likely if exact_border(n) in borders}

    def _without_outliers(self, sure: list[int], maybe: list[int]) -> ValueStarts:
        """A few doubtful places before or after a list are its heading and its footer."""
        lists = set(map(self._list_around, sure)) if self.boxes else set()
        outliers: set[int] = set()
        for page in self._table.pages:
            own, doubtful = _between(sure, page.start, page.stop), _between(maybe, page.start, page.stop)
            if own:
                outliers.update(n for n in doubtful if self._is_outlier(n, own, lists))
        inside = [n for n in maybe if n not in outliers]
        are_few = _OUTLIER_FACTOR * len(inside) < len(outliers) <= len(sure)
        return ValueStarts(sure, inside if are_few else maybe)

    def _is_outlier(self, index: int, sure: Sequence[int], lists: set[Box]) -> bool:
        return index < sure[0] or (index > sure[-1] and self._list_around(index) not in lists)

    def _list_around(self, index: int) -> Box:
        return self._table.boxes[index].at_depth(self.record_depth - 1)

    def record_starts(self, starts: Sequence[int], likely: Sequence[int]) -> list[int]:
        """Of the likely starts of records, those that are not just later lines of the same records.

        `starts` are the example records' own.
        """
        inside, between = self._in_and_between_examples(starts, likely)
        # What comes before the first record is the page's, and says nothing of the others.
        telling = starts[1:] if len(starts) > 2 else starts
        borders = set(map(self._around.exact_border, telling))
        if (inside or between) and borders.isdisjoint(map(self._around.exact_border, between)):
            return [n for n in likely if self._around.exact_border(n) in borders and n not in inside]
        return list(likely)

    def _in_and_between_examples(
        self, starts: Sequence[int], likely: Sequence[int]
    ) -> tuple[set[int], set[int]]:
        inside, between = set[int](), set[int]()
        for (first, second), next_start in zip(pairwise(self._records), starts[1:], strict=True):
            if first.page == second.page:
                for n in _between(likely, first.start + 1, next_start):
                    (inside if n < first.stop else between).add(n)
        return inside, between

    def _tags_like(self, spans: list[TokenSpan]) -> ValueStarts:
        table, (start, _, attribute) = self._table, spans[0]
        path, tag = table.boxes[start].path, table.tokens[start].key
        sure = []
        for n, token in enumerate(table.tokens):
            if token.key == tag and table.boxes[n].path == path and token.attribute(attribute):
                sure.append(n)
        return ValueStarts(sure, [])

    def _texts_like(self, spans: list[TokenSpan], path: int) -> ValueStarts:
        profile = self._profile(spans)
        found = ValueStarts([], [])
        for mark in {border.mark for border in profile.borders}:
            for n in self._texts_after(mark, path):
                if profile.label is None or self._around.label(n) == profile.label:
                    (found.sure if self._is_sure(n, profile) else found.maybe).append(n)
        return found

    def _texts_after(self, mark: str, path: int) -> list[int]:
        if path not in self._by_mark:
            self._by_mark[path] = defaultdict(list)
            for n in self._by_path[path]:
                self._by_mark[path][self._around.border(n).mark].append(n)
        return self._by_mark[path][mark]

    def _profile(self, spans: list[TokenSpan]) -> _TextProfile:
        starts = [span.start for span in spans]
        borders = set(map(self._around.border, starts))
        shapes = set(map(self._around.shape, starts))
        is_optional = len(spans) < len(self._records) or len({border.mark for border in borders}) > 1
        label, link = self._shared_label(starts), self._shared_link(starts)
        return _TextProfile(borders, shapes, label, link, is_optional, starts[0])

    def _shared_label(self, starts: list[int]) -> str | None:
        if all(self._table.boxes[n].classes and self._around.border(n).mark in _MARKUP for n in starts):
            # A class says more than a label, which may be "Price" here and "Now" there.
            return None
        labels = set(map(self._around.label, starts))
        return labels.pop() if len(labels) == 1 else None

    def _shared_link(self, starts: list[int]) -> EnclosingLink | None:
        """The kind of link that the values are, if each link is a whole record."""
        if any(self._table.boxes[n].depth != self.record_depth for n in starts):
            return None
        links = set(map(self._around.link, starts))
        return links.pop() if len(links) == 1 else None

    def _is_sure(self, index: int, profile: _TextProfile) -> bool:
        if profile.link:
            return self._around.link(index) == profile.link
        border = self._around.border(index)
        if border.mark == Mark.OWN:
            # Emphasis at the start of its own element is the value's, unless it marks a heading.
            return border in profile.borders or (bool(self.boxes) and index > profile.first_start)
        if border not in profile.borders:
            return False
        is_vague = border.mark == Mark.SPACE or (profile.is_optional and profile.label is None)
        return not is_vague or self._around.shape(index) in profile.shapes

    def _is_link_of_same_list(self, index: int, spans: list[TokenSpan]) -> bool:
        """In a list of nothing but links, one paragraph may hold one of them and the next several."""
        box, link = self._table.boxes[index], self._around.link(index)
        if link is None or not link.has_folder:
            return False
        if len(self._records[0].spans) > 1 or box.depth != self.record_depth + 1:
            return False
        for span in spans:
            example = self._table.boxes[span.start]
            if (
                self._around.link(span.start) != link
                or example.classes != box.classes
                or not _is_only_link(example)
            ):
                return False
        return True


def _is_only_link(box: Box) -> bool:
    return box.parent is not None and box.parent.children["a", box.classes] == 1


def _list_box(table: TokenTable, records: Sequence[LabelledTokens]) -> Box:
    """The smallest box that holds the first page's examples."""
    boxes = []
    for record in records:
        if record.page == records[0].page:
            boxes += [table.boxes[record.start], table.boxes[record.stop - 1]]
    return common_box(boxes)


def _between(indexes: Sequence[int], start: int, stop: int) -> Sequence[int]:
    """Those of some sorted indexes from `start` up to, but not including, `stop`."""
    return indexes[bisect_left(indexes, start) : bisect_left(indexes, stop)]
