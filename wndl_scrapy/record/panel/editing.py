"""Changing a script's text in place, so that its comments and all that the recorder does not know are kept."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote, unquote_plus

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.errors import InputError, ScriptError
from wndl_scrapy.language.markup import Tag, parse_markup
from wndl_scrapy.language.model import Script
from wndl_scrapy.language.read.program import SPIDER_ARGUMENTS
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.validate import conform
from wndl_scrapy.learn.rule_text import xml_attribute
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.record.infer.draft import (
    DraftEdge,
    DraftField,
    How,
    element,
    reference,
    rule_lines,
    unused,
    written,
)
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.words import name_from

_QUERY_PAIR = re.compile(r"(?<=[?&])([^=&#$]+)=([^&#$]+)(?=[&#]|$)")


def _mention(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=\$){re.escape(name)}(?!\w)|(?<=\$\{{){re.escape(name)}(?=\}})")


def _descendants(tag: Tag) -> Iterator[Tag]:
    for child in tag.children:
        yield child
        yield from _descendants(child)


def _how(tag: Tag) -> How:
    return tuple(pair for pair in tag.attributes.items() if pair[0] not in ("Name", "Type"))


@dataclass(frozen=True)
class ScriptText:
    """Each change gives a new one, which `script` then checks."""

    source: Source

    @property
    def text(self) -> str:
        return self.source.text

    @cached_property
    def script(self) -> Script:
        """Raises ScriptError."""
        return compile_script(self.source).script

    @cached_property
    def _root(self) -> Tag:
        diagnostics = Diagnostics()
        root = parse_markup(self.source, diagnostics)
        if root is None or not conform(root, "WNDL", diagnostics):
            raise ScriptError(diagnostics.problems)
        return root

    @property
    def names(self) -> set[str]:
        """Those that a new field or input cannot have."""
        named = ("Field", "Input", "Set", "Counter", "SessionVar")
        own = {tag.attributes["Name"] for tag in _descendants(self._root) if tag.name in named}
        return (
            own | {name for node in self.script.nodes.values() for name in node.fields} | {*SPIDER_ARGUMENTS}
        )

    def listing(self, node: str) -> Listing | None:
        """The node's main rule. None if it has none, or one that is not made of selectors."""
        rule = self.inlined(node)._rule(node)
        if rule is None or not rule.children:
            return None
        records = rule.first("Records")
        fields = (
            DraftField(tag.attributes["Name"], _how(tag), tag.get("Type") == "Edge")
            for tag in (records or rule).all("Field")
        )
        return Listing(_how(records) if records else None, tuple(fields), is_data=True)

    def inlined(self, node: str) -> ScriptText:
        """With the node's rule in the script. Its file stays as it is, as other scripts may use it."""
        rule = self._rule(node)
        if rule is None or rule.children or rule.text.strip():
            return self
        file = self.source.beside(rule.get("File") or "", rule.place, Diagnostics())
        root = file and parse_markup(file, Diagnostics())
        if file is None or not root:
            return self
        inner = file.text[root.place.start : root.place.end].splitlines()
        if within := rule.get("Within"):
            inner[0] = re.sub(
                r"<\w+", lambda tag: f"{tag[0]} {xml_attribute('Within', within)}", inner[0], count=1
            )
        return self._replaced(rule, inner)

    def renamed(self, node: str, name: str, new: str) -> ScriptText:
        if (
            sum(name in other.fields for other in self.script.nodes.values()) + (name in self.script.inputs)
            > 1
        ):
            raise InputError(f"The script has another {name}, so rename this one in an editor.")
        done = self._set(self._field(node, name), "Name", new)
        for attr in done._in_schema(node, name):
            done = done._set(attr, "Name", new)
        return done._with_text(_mention(name).sub(new, done.text))

    def without_column(self, node: str, name: str) -> ScriptText:
        """A field that the script still uses stays, but is no column."""
        field = self._field(node, name)
        if _mention(name).search(self.text):
            return self._set(field, "Type", "Edge")
        done = self._replaced(field, [])
        for attr in done._in_schema(node, name):
            done = done._replaced(attr, [])
        return done

    def with_field(self, node: str, field: DraftField) -> ScriptText:
        """A field of the same name gets the new selector, and keeps its conversion."""
        if old := next((tag for tag in self._fields(node) if tag.get("Name") == field.name), None):
            kept = tuple(pair for pair in _how(old) if pair[0] in ("As", "Decimal", "Format", "TagFilter"))
            return self._replaced(old, replace(field, how=(*field.how, *kept)).lines())
        rule = self._rule(node)
        if rule is None:
            return self._added(self._node(node), rule_lines(None, [field]))
        return self._added(rule.first("Records") or rule, field.lines())

    def with_rule(self, node: str, listing: Listing) -> ScriptText:
        """The fields that the script's edges use are kept."""
        rule, old = self._rule(node), self.listing(node)
        new = {field.name for field in listing.fields}
        used = [
            f for f in (old.fields if old else ()) if f.name not in new and _mention(f.name).search(self.text)
        ]
        beside = rule.all("Field") if rule and rule.first("Records") else []
        outside = [DraftField(tag.attributes["Name"], _how(tag), tag.get("Type") == "Edge") for tag in beside]
        inside = used if old and old.records else []
        empty = rule and rule.first("Empty")
        lines = rule_lines(
            listing.records,
            [*listing.fields, *inside],
            outside + [field for field in used if field not in inside],
            _how(empty) if empty else None,
            rule.get("Within") if rule else None,
        )
        return self._replaced(rule, lines) if rule else self._added(self._node(node), lines)

    def with_lead(self, node: str, field: DraftField) -> ScriptText:
        """With a field that is read once for the page."""
        rule = self._rule(node)
        if rule and rule.children:
            return self._added(rule, field.lines())
        return self._added(self._node(node), rule_lines(None, [field]))

    def with_edge(self, node: str, edge: DraftEdge) -> ScriptText:
        return self._added(self._node(node), edge.lines())

    def with_node(self, lines: Sequence[str]) -> ScriptText:
        return self._added(self._root.all("Map")[0], lines)

    def with_next(self, node: str, how: How | None) -> ScriptText:
        """With this link as the way to the node's next page, or with no way."""
        done = self
        while loop := next((e for e in done._node(node).all("Edge") if e.get("Dest") == node), None):
            done = done._replaced(loop, [])
        while spare := next((f for f in done._fields(node) if self._is_spare(f, done)), None):
            done = done._replaced(spare, [])
        if how is None:
            total = done._node(node).first("Total")
            return done._replaced(total, []) if total else done
        name = unused("next", done.names)
        return done.with_lead(node, DraftField(name, how, is_edge=True)).with_edge(
            node, DraftEdge(reference(name), node)
        )

    def _is_spare(self, field: Tag, changed: ScriptText) -> bool:
        mention = _mention(field.attributes["Name"])
        return (
            field.get("Type") == "Edge"
            and bool(mention.search(self.text))
            and not mention.search(changed.text)
        )

    def with_render(self, node: str, how: How) -> ScriptText:
        """With this `<Render>` in each edge to the node."""
        done = self
        for number in range(len(self._edges_to(node))):
            edge = done._edges_to(node)[number]
            old, lines = edge.first("Render"), element("Render", how)
            done = done._replaced(old, lines) if old else done._added(edge, lines)
        return done

    def bounded(self, most: int) -> ScriptText:
        """With a bound on each list's next pages, for a trial."""

        def loops(text: ScriptText) -> list[Tag]:
            own = [
                e
                for n in text._root.all("Map", "Node")
                for e in n.all("Edge")
                if e.get("Dest") == n.get("Name")
            ]
            renders = [
                t
                for t in _descendants(text._root)
                if t.name == "Render" and (t.get("Click") or t.flag("Scroll"))
            ]
            return own + renders

        done = self
        for number in range(len(loops(self))):
            done = done._set(loops(done)[number], "Max", str(most))
        return done

    @property
    def constants(self) -> dict[str, str]:
        """The values that the script sends as they are, and that could be inputs, by parameter."""
        found: dict[str, str] = {}
        for edge in self.script.edges:
            if edge.source != edge.dest:
                found |= {
                    p.name: p.value.texts[0] for p in edge.query if not p.value.names and p.value.texts[0]
                }
                found |= {unquote_plus(n): unquote_plus(v) for n, v in _QUERY_PAIR.findall(edge.url.written)}
        return found

    def with_input(self, param: str) -> ScriptText:
        """With one of its `constants` as an input."""
        value, name = self.constants[param], unused(name_from(param, "value"), self.names)

        def filled(pair: re.Match[str]) -> str:
            is_it = (unquote_plus(pair[1]), unquote_plus(pair[2])) == (param, value)
            return f"{pair[1]}=${{{name}}}" if is_it else pair[0]

        done = self
        for tag in reversed(list(_descendants(self._root))):
            if tag.name == "QueryParam" and (tag.get("FormInput"), tag.get("Value")) == (
                param,
                written(value),
            ):
                done = done._set(tag, "Value", f"${name}")
            elif tag.name == "Edge" and (url := _QUERY_PAIR.sub(filled, tag.attributes["URL"])) != tag.get(
                "URL"
            ):
                done = done._set(tag, "URL", url)
        return done.declaring(name, value)

    def declaring(self, name: str, default: str | None) -> ScriptText:
        line = element("Input", [("Name", name), *([] if default is None else [("Default", default)])])[0]
        start = self._root.all("Map")[0].place.start
        return self._spliced(start, start, f"{line}\n{self._indent(start)}")

    def without_input(self, name: str) -> ScriptText:
        """With the input's default written in its place."""
        value, done = self.script.inputs[name].default or "", self
        for tag in reversed(list(_descendants(self._root))):
            if tag.name == "Input" and tag.get("Name") == name:
                done = done._replaced(tag, [])
            elif tag.name == "QueryParam" and tag.get("Value") == f"${name}":
                done = done._set(tag, "Value", written(value))
            elif tag.name == "Edge" and f"${{{name}}}" in (url := tag.attributes["URL"]):
                done = done._set(tag, "URL", url.replace(f"${{{name}}}", quote(value, safe="")))
        if _mention(name).search(done.text):
            raise InputError(f"{name} is used in a body, a header or a test, so it stays an input.")
        return done

    def _node(self, name: str) -> Tag:
        return next(node for node in self._root.all("Map", "Node") if node.get("Name") == name)

    def _edges_to(self, node: str) -> list[Tag]:
        return [tag for tag in _descendants(self._root) if tag.name == "Edge" and tag.get("Dest") == node]

    def _rule(self, node: str) -> Tag | None:
        rules = self._node(node).all("ExtractRule")
        return next((rule for rule in rules if rule.first("Records")), next(iter(rules), None))

    def _fields(self, node: str) -> list[Tag]:
        return [tag for tag in _descendants(self._node(node)) if tag.name == "Field"]

    def _field(self, node: str, name: str) -> Tag:
        found = [tag for tag in self._fields(node) if tag.get("Name") == name]
        if len(found) != 1:
            raise InputError(f"{name} is not the field of one rule of selectors, so change it in an editor.")
        return found[0]

    def _in_schema(self, node: str, name: str) -> Iterable[Tag]:
        return [attr for attr in self._node(node).all("Schema", "Attr") if attr.get("Name") == name]

    def _with_text(self, text: str) -> ScriptText:
        return ScriptText(replace(self.source, text=text))

    def _spliced(self, start: int, end: int, text: str) -> ScriptText:
        return self._with_text(self.text[:start] + text + self.text[end:])

    def _indent(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip())]

    def _replaced(self, tag: Tag, lines: Sequence[str]) -> ScriptText:
        start = tag.place.start if lines else len(self.text[: tag.place.start].rstrip())
        return self._spliced(start, tag.place.end, f"\n{self._indent(start)}".join(lines))

    def _added(self, tag: Tag, lines: Sequence[str]) -> ScriptText:
        """With the lines as the tag's last children."""
        start, end = tag.place.start, tag.place.end
        indent = self._indent(start)
        inner = "".join(f"\n{indent}  {line}" for line in lines) + f"\n{indent}"
        if self.text.endswith("/>", 0, end):
            spelled = re.split(r"[\s/]", self.text[start + 1 : end], maxsplit=1)[0]
            return self._spliced(end - 2, end, f">{inner}</{spelled}>")
        closing = self.text.rindex("</", start, end)
        return self._spliced(len(self.text[:closing].rstrip()), closing, inner)

    def _set(self, tag: Tag, attribute: str, value: str) -> ScriptText:
        if place := tag.attribute_places.get(attribute):
            return self._spliced(place.start, place.end, xml_attribute(attribute, value))
        end = max(
            (place.end for place in tag.attribute_places.values()),
            default=tag.place.start + len(tag.name) + 1,
        )
        return self._spliced(end, end, f" {xml_attribute(attribute, value)}")
