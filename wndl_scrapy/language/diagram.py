"""A script's map as a picture: a tree for a terminal, and an SVG."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import chain

from wndl_scrapy.extract.rule import Declared
from wndl_scrapy.language.model import Edge, Node, Script
from wndl_scrapy.phrases import shortened

# In pixels.
_CHARACTER_WIDTH = 7.9
_LINE_HEIGHT = 18
_PADDING = 12
_GAP = 40
_LEVEL_GAP = 64
_MARGIN = 20
_LOOP_WIDTH = 44

_LONGEST_LABEL = 44
_LISTED_FIELDS = 14
_STYLE = """text{font:13px ui-monospace,Menlo,Consolas,monospace;fill:#1d2b33}.name{font-weight:700}
.link{fill:#6b7c85;font-style:italic}.label{fill:#17607d;paint-order:stroke;stroke:#fff;stroke-width:5}
.node{fill:#eef5f8;stroke:#24424f}.edge{fill:none;stroke:#24424f;stroke-width:1.3;marker-end:url(#tip)}"""


def _label(edge: Edge) -> str:
    label = f"{edge.id}: {edge.url.written}" if edge.id else edge.url.written
    return f"nest {edge.nest}: {label}" if edge.nest else label


def _field_list(fields: Iterable[Declared]) -> str:
    return ", ".join(
        f"{field.name} [{_field_list(field.members)}]" if field.members else field.name for field in fields
    )


def map_tree(script: Script) -> list[str]:
    drawn: set[str] = set()

    def branch(edges: Sequence[Edge], indent: str) -> Iterator[str]:
        for edge in edges:
            corner, below = ("└", " ") if edge is edges[-1] else ("├", "│")
            line = f"{indent}{corner}─ {_label(edge)} ─▶ {edge.dest}"
            if edge.dest in drawn:
                yield f"{line} ({'next pages' if edge.source == edge.dest else 'above'})"
                continue
            drawn.add(edge.dest)
            node = script.nodes[edge.dest]
            yield f"{line} [{_field_list(node.fields.values())}]" if node.fields else line
            yield from branch(node.edges, f"{indent}{below}   ")

    return list(branch(script.entrance, "  "))


@dataclass
class _Box:
    lines: list[tuple[str, str]]
    x: float = 0
    y: float = 0

    @property
    def width(self) -> float:
        return max(_width(text) for text, _ in self.lines) + 2 * _PADDING

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE_HEIGHT + _PADDING


class _Layout:
    """Where each box stands. Nodes stand in rows by their distance from the entrance, whose name is None."""

    def __init__(self, script: Script) -> None:
        self.boxes: dict[str | None, _Box] = {None: _Box([("entrance", "name")])}
        self.boxes |= {name: _box(node) for name, node in script.nodes.items()}
        self.labels = _arrow_labels(script)
        self._levels = _levels(script)
        # Each row's boxes, with the width that each needs.
        self._rows: dict[int, list[tuple[_Box, float]]] = defaultdict(list)
        for name, box in self.boxes.items():
            self._rows[self._levels[name]].append((box, self._room(name)))
        self.width = max(map(_row_width, self._rows.values()))
        y = float(_MARGIN)
        for level, row in sorted(self._rows.items()):
            x = (self.width - _row_width(row)) / 2
            for box, room in row:
                box.x, box.y = x + (room - box.width) / 2, y
                x += room
            y += self._level_height(level) + _LEVEL_GAP
        self.height = y - _LEVEL_GAP + _MARGIN

    def is_one_row_down(self, source: str | None, dest: str) -> bool:
        return self._levels[dest] == self._levels[source] + 1

    def row_height(self, name: str | None) -> float:
        return self._level_height(self._levels[name])

    def _level_height(self, level: int) -> float:
        return max(box.height for box, _ in self._rows[level])

    def _room(self, name: str | None) -> float:
        """The width of a box with the label of its own loop beside it, or that of a label above it."""
        room = self.boxes[name].width
        if name and (name, name) in self.labels:
            room += 2 * (_width(self.labels[name, name]) + _LOOP_WIDTH)
        for (source, dest), label in self.labels.items():
            if dest == name and self.is_one_row_down(source, dest):
                room = max(room, _width(label))
        return room + _GAP


def _row_width(row: list[tuple[_Box, float]]) -> float:
    return sum(room for _, room in row)


def _arrow_labels(script: Script) -> dict[tuple[str | None, str], str]:
    """Edges with the same ends share an arrow."""
    labels: dict[tuple[str | None, str], list[str]] = defaultdict(list)
    for edge in script.edges:
        labels[edge.source, edge.dest].append(_label(edge))
    return {ends: _short(", ".join(texts)) for ends, texts in labels.items()}


def _arrows(layout: _Layout) -> tuple[list[str], list[str], float]:
    """The arrows' paths, their labels, and the picture's width with them."""
    paths, texts = [], []
    arrivals, side = Counter[str](), layout.width
    for (source, dest), label in layout.labels.items():
        a, b = layout.boxes[source], layout.boxes[dest]
        if source == dest:
            x, middle = a.x + a.width, a.y + a.height / 2
            paths.append(f"M{x},{middle - 9} c{_LOOP_WIDTH},-16 {_LOOP_WIDTH},34 0,18")
            texts.append(_text(x + 40, middle + 4, label, "label"))
        elif layout.is_one_row_down(source, dest):
            x1, y1, x2 = a.x + a.width / 2, a.y + a.height, b.x + b.width / 2
            paths.append(f"M{x1},{y1} C{x1},{y1 + 24} {x2},{b.y - _LEVEL_GAP + 8} {x2},{b.y - 30} V{b.y}")
            texts.append(_text(x2 - _width(label) / 2, b.y - 16 - 15 * arrivals[dest], label, "label"))
            arrivals[dest] += 1
        else:
            # Around the right of all the boxes, through the gaps between the rows.
            out = a.y + layout.row_height(source) + 12
            paths.append(
                f"M{a.x + a.width - 12},{a.y + a.height} V{out} H{side} V{b.y - 11} H{b.x + b.width - 12} V{b.y}"
            )
            texts.append(_text(side + 6, (out + b.y) / 2, label, "label"))
            side += _width(label) + 20
    return paths, texts, side


def map_svg(script: Script) -> str:
    """Fields that are no columns are grey."""
    layout = _Layout(script)
    paths, texts, width = _arrows(layout)
    size = f'viewBox="0 0 {width:.0f} {layout.height:.0f}" width="{width:.0f}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">',
        f"<title>Map of {escape(script.name)}</title><style>{_STYLE}</style>",
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto">',
        '<path d="M0,0 8,4 0,8" fill="#24424f"/></marker><rect width="100%" height="100%" fill="#fff"/>',
        *(f'<path class="edge" d="{path}"/>' for path in paths),
        *chain.from_iterable(map(_draw, layout.boxes.values())),
        *texts,
        "</svg>\n",
    ]
    return "\n".join(parts)


def _levels(script: Script) -> dict[str | None, int]:
    levels: dict[str | None, int] = {None: 0}
    pending = list(script.entrance)
    for edge in pending:
        if edge.dest not in levels:
            levels[edge.dest] = levels[edge.source] + 1
            pending += script.nodes[edge.dest].edges
    unreached = max(levels.values()) + 2
    return {**dict.fromkeys(script.nodes, unreached), **levels}


def _box(node: Node) -> _Box:
    fields = [(_short(field.name), "link" if field.is_edge else "field") for field in node.fields.values()]
    if len(fields) > _LISTED_FIELDS:
        fields[_LISTED_FIELDS - 1 :] = [(f"and {len(fields) - _LISTED_FIELDS + 1} more", "link")]
    return _Box([(_short(node.name), "name"), *fields])


def _draw(box: _Box) -> Iterator[str]:
    yield f'<rect class="node" x="{box.x:.1f}" y="{box.y}" width="{box.width:.1f}" height="{box.height}" rx="6"/>'
    for n, (text, style) in enumerate(box.lines, 1):
        yield _text(box.x + _PADDING, box.y + n * _LINE_HEIGHT + 1, text, style)


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text class="{style}" x="{x:.1f}" y="{y:.1f}">{escape(text)}</text>'


def _short(text: str) -> str:
    return shortened(text, _LONGEST_LABEL)


def _width(text: str) -> float:
    return _CHARACTER_WIDTH * sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
