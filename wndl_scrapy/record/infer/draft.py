"""A script in the making, and its text."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from xml.sax import saxutils

from wndl_scrapy.language.read.program import SPIDER_ARGUMENTS
from wndl_scrapy.learn.rule_text import xml_attribute

# The attributes of an element, such as those that say how a value is selected.
How: TypeAlias = tuple[tuple[str, str], ...]

# Until a value is written these stand around a name, so that no text of a page can be taken for one.
_OPEN, _CLOSE = "\ufdd1", "\ufdd2"
_REFERENCE = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
_DOLLARS = re.compile(rf"^\$+|\$+(?=[{{{_OPEN}])")


def reference(name: str) -> str:
    return f"{_OPEN}{name}{_CLOSE}"


def has_reference(value: str) -> bool:
    return _OPEN in value


def escaped(value: str, escape: Callable[[str], str]) -> str:
    """With all but its references escaped."""
    parts = _REFERENCE.split(value)
    return "".join(reference(part) if n % 2 else escape(part) for n, part in enumerate(parts))


def written(value: str) -> str:
    """A value as a script has it."""
    if whole := _REFERENCE.fullmatch(value):
        return f"${whole[1]}"
    return _REFERENCE.sub(r"${\1}", _DOLLARS.sub(r"\g<0>\g<0>", value))


def how_of(query: Any) -> How:
    return ((query.language, query.source),)


def unused(stem: str, taken: Collection[str]) -> str:
    names = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def element(name: str, attributes: Iterable[tuple[str, str]] = (), children: Iterable[str] = ()) -> list[str]:
    """An element's lines."""
    opening = " ".join([name, *(xml_attribute(*attribute) for attribute in attributes)])
    inner = [f"  {line}" for line in children]
    return [f"<{opening}>", *inner, f"</{name}>"] if inner else [f"<{opening}/>"]


@dataclass(frozen=True, slots=True)
class DraftField:
    name: str
    how: How
    is_edge: bool = False

    @classmethod
    def of(cls, text: Any) -> DraftField:
        regex = (("Regex", text.regex),) if text.regex else ()
        return cls(text.name, (*how_of(text.query), *regex, *(("Many", "true"),) * text.is_many))

    @property
    def is_of_elements(self) -> bool:
        return self.how[0][0] in ("CSS", "XPath")

    def lines(self) -> list[str]:
        return element("Field", [("Name", self.name), *self.how, *[("Type", "Edge")] * self.is_edge])


def rule_lines(
    records: How | None,
    fields: Iterable[DraftField],
    outside: Iterable[DraftField] = (),
    empty: How | None = None,
    within: str | None = None,
) -> list[str]:
    lines = [line for each in fields for line in each.lines()]
    lines = element("Records", records, lines) if records else lines
    lines += (line for each in outside for line in each.lines())
    lines += element("Empty", empty) if empty else []
    return element("ExtractRule", [("Within", within)] if within else (), lines) if lines else []


@dataclass
class DraftEdge:
    """Its values may hold `reference`s."""

    url: str
    dest: str = ""
    is_post: bool = False
    params: list[tuple[str, str]] = field(default_factory=list)
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: str | None = None
    is_json: bool = True
    counter: How | None = None
    condition: str | None = None
    render: How | None = None
    is_fallback: bool = False

    def lines(self) -> list[str]:
        attributes = [
            ("URL", written(self.url.replace("$", "%24"))),
            ("Dest", self.dest),
            *[("Method", "Post")] * self.is_post,
            *[("Else", "true")] * self.is_fallback,
        ]
        return element(
            "Edge", attributes + [("If", self.condition or "")] * bool(self.condition), self._inner()
        )

    def _inner(self) -> Iterator[str]:
        params = [element("QueryParam", [("FormInput", n), ("Value", written(v))])[0] for n, v in self.params]
        yield from element("Query", (), params) if params else ()
        for name, value in self.headers:
            yield from element("Header", [("Name", name), ("Value", written(value))])
        if self.body is not None:
            text = saxutils.escape(written(self.body))
            yield f'<Body Type="{"JSON" if self.is_json else "Text"}">{text}</Body>'
        yield from element("Counter", self.counter) if self.counter else ()
        yield from element("Render", self.render) if self.render else ()


@dataclass
class DraftNode:
    name: str
    records: How | None = None
    # Those in Records, or those of a page that is one record.
    fields: list[DraftField] = field(default_factory=list)
    # Those that are read once for the page, and only lead somewhere.
    outside: list[DraftField] = field(default_factory=list)
    within: str | None = None
    empty: How | None = None
    expect: How | None = None
    total: How | None = None
    # Values that are computed for its edges: each one's expression, by name.
    computed: dict[str, str] = field(default_factory=dict)
    edges: list[DraftEdge] = field(default_factory=list)
    # An earlier look at its first page, for values that its next pages need and do not repeat.
    preface: DraftNode | None = None

    def lines(self) -> list[str]:
        inner = rule_lines(self.records, self.fields, self.outside, self.empty, self.within)
        inner += element("Expect", self.expect) if self.expect else []
        inner += element("Total", self.total) if self.total else []
        for name, expression in self.computed.items():
            inner += element("Set", [("Name", name), ("Expr", expression), ("Type", "Edge")])
        inner += (line for edge in self.edges for line in edge.lines())
        return (self.preface.lines() if self.preface else []) + element("Node", [("Name", self.name)], inner)


@dataclass
class ScriptDraft:
    name: str
    entrance: DraftEdge = field(default_factory=lambda: DraftEdge(""))
    # By the number of the first arrival at each.
    nodes: dict[int, DraftNode] = field(default_factory=dict)
    # Each input's default. A secret has none.
    inputs: dict[str, str | None] = field(default_factory=dict)
    # What was typed for each secret. It is never written.
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    # What the user should know.
    notes: list[str] = field(default_factory=list)
    # The names that a new field cannot have.
    taken: set[str] = field(default_factory=set)
    node_names: set[str] = field(default_factory=set)
    is_stateful: bool = False

    def new_name(self, stem: str) -> str:
        self.taken.add(name := unused(stem, self.taken))
        return name

    def new_node(self, stem: str) -> DraftNode:
        self.node_names.add(name := unused(stem, self.node_names))
        return DraftNode(name)

    def lead(self, node: DraftNode, stem: str, how: How) -> str:
        """A reference to a field of the page that only leads somewhere."""
        found = next((each for each in node.outside if each.how == how), None)
        if found is None:
            node.outside.append(found := DraftField(self.new_name(stem), how, is_edge=True))
        return reference(found.name)

    def input(self, stem: str, default: str | None) -> str:
        name = unused(stem, {*self.inputs, *self.taken, *SPIDER_ARGUMENTS})
        self.inputs[name] = default
        return name

    def secret(self, stem: str, value: str) -> str:
        """A reference to the secret input that has this value."""
        name = next((name for name, known in self.secrets.items() if known == value), None)
        name = name or self.input(stem, None)
        self.secrets[name] = value
        self.taken.add(name)
        return reference(name)

    def input_lines(self, name: str) -> list[str]:
        default = self.inputs[name]
        return element("Input", [("Name", name), *([] if default is None else [("Default", default)])])

    @property
    def text(self) -> str:
        nodes = [line for node in self.nodes.values() for line in node.lines()]
        secrets_last = sorted(self.inputs, key=self.secrets.__contains__)
        inner = [line for name in secrets_last for line in self.input_lines(name)]
        inner += element(
            "Map",
            [("Stateful", "true")] * self.is_stateful,
            element("Entrance", (), self.entrance.lines()) + nodes,
        )
        return "\n".join(element("WNDL", [("Name", self.name)], inner)) + "\n"
