"""A script that is being put together, and its text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from wndl_scrapy.language.read.program import SPIDER_ARGUMENTS
from wndl_scrapy.language.write import (
    Attributes,
    FieldSpec,
    element,
    file_text,
    is_writable,
    rule_lines,
    text_element,
)
from wndl_scrapy.learn.naming import unused_name
from wndl_scrapy.learn.prove import Proof

# In a draft, a reference is a name between these two noncharacters. With `$`, a page's text could pass for one.
_OPEN, _CLOSE = "\ufdd1", "\ufdd2"
_REFERENCE = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
# The dollar signs that a script would read as the start of a reference.
_DOLLARS = re.compile(rf"^\$+|\$+(?=[{{{_OPEN}])")


def reference(name: str) -> str:
    return f"{_OPEN}{name}{_CLOSE}"


def has_reference(value: str) -> bool:
    return _OPEN in value


def escaped(value: str, escape: Callable[[str], str]) -> str:
    """The value with everything but its references escaped."""
    parts = _REFERENCE.split(value)
    return "".join(reference(part) if index % 2 else escape(part) for index, part in enumerate(parts))


def written(value: str) -> str:
    """A value as it stands in a script: references as `$name` or `${name}`, and literal dollar signs doubled."""
    if whole := _REFERENCE.fullmatch(value):
        return f"${whole[1]}"
    return _REFERENCE.sub(r"${\1}", _DOLLARS.sub(r"\g<0>\g<0>", value))


def can_be_written(selector: Attributes) -> bool:
    return all(is_writable(text) for _, text in selector)


def input_lines(name: str, default: str | None, *, is_column: bool = False) -> list[str]:
    return element("Input", [("Name", name), ("Default", default), ("Type", "InOut" if is_column else None)])


@dataclass
class DraftEdge:
    """An `<Edge>`. Its address, parameters, headers and body may hold `reference`s."""

    url: str
    dest: str = ""
    is_post: bool = False
    params: list[tuple[str, str]] = field(default_factory=list)
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: str | None = None
    is_json: bool = True
    counter: Attributes | None = None
    condition: str | None = None
    render: Attributes | None = None
    is_fallback: bool = False

    def lines(self) -> list[str]:
        attributes = [
            ("URL", written(self.url.replace("$", "%24"))),
            ("Dest", self.dest),
            ("Method", "Post" if self.is_post else None),
            ("Else", "true" if self.is_fallback else None),
            ("If", self.condition),
        ]
        return element("Edge", attributes, self._children())

    def _children(self) -> Iterator[str]:
        params = []
        for name, value in self.params:
            params += element("QueryParam", [("FormInput", name), ("Value", written(value))])
        if params:
            yield from element("Query", (), params)
        for name, value in self.headers:
            yield from element("Header", [("Name", name), ("Value", written(value))])
        if self.body is not None:
            yield from text_element(
                "Body", [("Type", "JSON" if self.is_json else "Text")], written(self.body)
            )
        if self.counter:
            yield from element("Counter", self.counter)
        if self.render:
            yield from element("Render", self.render)


@dataclass
class DraftNode:
    name: str
    records: Attributes | None = None
    # The fields inside Records, or those of a page that is one record.
    fields: list[FieldSpec] = field(default_factory=list)
    # The fields that are read once for the page, and that only edges use.
    outside: list[FieldSpec] = field(default_factory=list)
    # The names of the fields whose values its edges send.
    sent: set[str] = field(default_factory=set)
    is_rendered: bool = False
    within: str | None = None
    empty: Attributes | None = None
    expect: Attributes | None = None
    total: Attributes | None = None
    # The expression of each value that is computed for its edges, by name.
    computed: dict[str, str] = field(default_factory=dict)
    edges: list[DraftEdge] = field(default_factory=list)
    # A node that reads the first page beforehand, for values that the next pages need and do not repeat.
    before: DraftNode | None = None

    @property
    def has_loop(self) -> bool:
        return any(edge.dest == self.name for edge in self.edges)

    def lines(self) -> list[str]:
        children = rule_lines(self.records, self.fields, self.outside, self.empty, self.within)
        if self.expect:
            children += element("Expect", self.expect)
        if self.total:
            children += element("Total", self.total)
        for name, expression in self.computed.items():
            children += element("Set", [("Name", name), ("Expr", expression), ("Type", "Edge")])
        for edge in self.edges:
            children += edge.lines()
        before = self.before.lines() if self.before else []
        return before + element("Node", [("Name", self.name)], children)


@dataclass
class ScriptDraft:
    name: str
    entrance: DraftEdge = field(default_factory=lambda: DraftEdge(""))
    # By the number of the visited page that each stands for.
    nodes: dict[int, DraftNode] = field(default_factory=dict)
    # Each input's default. A secret has none.
    inputs: dict[str, str | None] = field(default_factory=dict)
    # The inputs that are columns too, because they say which search found a row.
    search_terms: list[str] = field(default_factory=list)
    # The column that tells records apart.
    key: str | None = None
    # What each node's rule gave on the pages of the visit, by the node's name.
    proofs: dict[str, Proof] = field(default_factory=dict)
    # What was typed for each secret. It is never written.
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    # What the user should know about the script.
    notes: list[str] = field(default_factory=list)
    # The names that a new field cannot have.
    taken: set[str] = field(default_factory=set)
    node_names: set[str] = field(default_factory=set)
    is_stateful: bool = False

    @property
    def ordinary_inputs(self) -> set[str]:
        """The inputs that are not secrets."""
        return self.inputs.keys() - self.secrets.keys()

    @property
    def edges(self) -> list[DraftEdge]:
        nodes = [*self.nodes.values(), *(node.before for node in self.nodes.values() if node.before)]
        return [self.entrance, *(edge for node in nodes for edge in node.edges)]

    def new_name(self, stem: str) -> str:
        name = unused_name(stem, self.taken)
        self.taken.add(name)
        return name

    def new_node(self, stem: str) -> DraftNode:
        name = unused_name(stem, self.node_names)
        self.node_names.add(name)
        return DraftNode(name)

    def page_field(self, node: DraftNode, stem: str, selector: Attributes) -> str:
        """The name of a field that is read once for the page, for an edge's use. It is added if it is new."""
        for known in node.outside:
            if known.attributes == selector:
                return known.name
        name = self.new_name(stem)
        node.outside.append(FieldSpec(name, selector, is_edge=True))
        return name

    def page_reference(self, node: DraftNode, stem: str, selector: Attributes) -> str:
        """A reference to such a `page_field`."""
        return reference(self.page_field(node, stem, selector))

    def new_input(self, stem: str, default: str | None) -> str:
        name = unused_name(stem, {*self.inputs, *self.taken, *SPIDER_ARGUMENTS})
        self.inputs[name] = default
        return name

    def secret(self, stem: str, value: str) -> str:
        """A reference to the secret input that has this value. It is added if it is new."""
        name = next((name for name, known in self.secrets.items() if known == value), None)
        name = name or self.new_input(stem, None)
        self.secrets[name] = value
        self.taken.add(name)
        return reference(name)

    def report(self) -> list[str]:
        """For each node with columns, the pages that its rule was tried on and each column's fill."""
        return [line for name, proof in self.proofs.items() for line in proof.report(name)]

    @property
    def text(self) -> str:
        children = []
        for name in sorted(self.inputs, key=lambda name: name in self.secrets):
            children += input_lines(name, self.inputs[name], is_column=name in self.search_terms)
        # Two searches may find one record, and each gives a row for it.
        for column in (*self.search_terms, self.key) if self.key else ():
            children += element("Key", [("Column", column)])
        in_map = element("Entrance", (), self.entrance.lines())
        for node in self.nodes.values():
            in_map += node.lines()
        children += element("Map", [("Stateful", "true" if self.is_stateful else None)], in_map)
        return file_text(element("WNDL", [("Name", self.name)], children))
