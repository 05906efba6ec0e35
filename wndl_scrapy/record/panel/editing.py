"""The panel's changes to a script's text. Its comments, and all that the recorder does not know, are kept."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote, unquote_plus

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.errors import InputError
from wndl_scrapy.language import edit
from wndl_scrapy.language.grammar import CONVERTING_ATTRIBUTES, SELECTING_ATTRIBUTES
from wndl_scrapy.language.markup import Tag, parse_markup
from wndl_scrapy.language.model import Script
from wndl_scrapy.language.read.program import SPIDER_ARGUMENTS
from wndl_scrapy.language.references import referenced_names, rename_field
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.write import Attributes, FieldSpec, element, rule_lines, xml_attribute
from wndl_scrapy.learn.naming import name_from, unused_name
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.record.infer.draft import DraftEdge, input_lines, reference, written
from wndl_scrapy.record.infer.listing import Listing

# A parameter of an address whose name and value hold no reference.
_CONSTANT_PARAMETER = re.compile(r"(?<=[?&])([^=&#$]+)=([^&#$]+)(?=[&#]|$)")
_DECLARING_TAGS = ("Field", "Input", "Set", "Counter", "SessionVar")


@dataclass(frozen=True)
class ScriptText:
    """Each change returns a new one. Reading its `script` checks it."""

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
        return edit.script_root(self.source)

    @cached_property
    def _referenced(self) -> set[str]:
        return referenced_names(self.source)

    @property
    def names(self) -> set[str]:
        """The names that a new field or input cannot have."""
        names = {tag.attributes["Name"] for tag in self._root.walk() if tag.name in _DECLARING_TAGS}
        for node in self.script.nodes.values():
            names.update(node.fields)
        return names.union(SPIDER_ARGUMENTS)

    # Rules and fields.

    def listing(self, node: str) -> Listing | None:
        """The node's main rule. None if it has none, or one that is not made of selectors."""
        rule = self.inlined(node)._rule(node)
        if rule is None or not rule.children:
            return None
        records = _list_of(rule)
        fields = tuple(map(_field_spec, (records or rule).all("Field")))
        return Listing(_selector(records) if records else None, fields, is_data=True)

    def inlined(self, node: str) -> ScriptText:
        """With the node's rule in the script. Its file stays as it is, because other scripts may use it."""
        rule = self._rule(node)
        if rule is None or rule.children or rule.text.strip():
            return self
        file = self.source.beside(rule.get("File") or "", rule.place, Diagnostics())
        root = file and parse_markup(file, Diagnostics())
        if file is None or not root:
            return self
        lines = file.text[root.place.start : root.place.end].splitlines()
        if within := rule.get("Within"):
            attribute = xml_attribute("Within", within)
            lines[0] = re.sub(r"<\w+", lambda tag: f"{tag[0]} {attribute}", lines[0], count=1)
        return self._replaced(rule, lines)

    def renamed(self, node: str, name: str, new: str) -> ScriptText:
        return ScriptText(rename_field(self.source, node, name, new))

    def without_column(self, node: str, name: str) -> ScriptText:
        """A field that the script still uses stays, but is no longer a column."""
        fields = self._fields(node, name)
        if len(fields) != 1:
            raise InputError(f"{name} is not the field of one rule of selectors, so change it in an editor.")
        if name in self._key_columns:
            return self._without_key().without_column(node, name)
        if name in self._referenced:
            return self._edited([edit.set_attribute(self.source, fields[0], "Type", "Edge")])
        in_schema = [attr for attr in self._node(node).all("Schema", "Attr") if attr.get("Name") == name]
        return self._without([*fields, *in_schema])

    def with_field(self, node: str, field: FieldSpec) -> ScriptText:
        """A field of the same name gets the new selector, and keeps its conversion."""
        if old := next(iter(self._fields(node, field.name)), None):
            conversion = [pair for pair in _selector(old) if pair[0] in CONVERTING_ATTRIBUTES]
            attributes = dict([*field.attributes, *conversion])
            return self._replaced(old, replace(field, attributes=tuple(attributes.items())).lines())
        rule = self._rule(node)
        if rule is None:
            return self._appended(self._node(node), rule_lines(None, [field]))
        return self._appended(_list_of(rule) or rule, field.lines())

    def with_page_field(self, node: str, field: FieldSpec) -> ScriptText:
        """With a field that is read once for the page."""
        rule = self._rule(node)
        if rule and rule.children:
            return self._appended(rule, field.lines())
        return self._appended(self._node(node), rule_lines(None, [field]))

    def with_records(self, node: str, selector: Attributes) -> ScriptText:
        """With another selector for the node's Records. Its fields and comments stay."""
        rule = self._rule(node)
        records = rule and _list_of(rule)
        assert records
        places = records.attribute_places
        old = [places[name] for name in places if name in SELECTING_ATTRIBUTES]
        written_selector = " ".join(xml_attribute(*pair) for pair in selector)
        edits = [edit.splice(self.source, old[0].start, old[0].end, written_selector)]
        return self._edited(edits + [edit.remove(self.source, place) for place in old[1:]])

    def with_rule(self, node: str, listing: Listing) -> ScriptText:
        """With another main rule. The old rule's page fields, and the fields that edges use, are kept."""
        rule = self._rule(node)
        if rule is None:
            return self._appended(self._node(node), rule_lines(listing.records, listing.fields))
        if any(tag.name == "Within" or _is_named_records(tag) for tag in rule.walk()):
            raise InputError("That rule has named Records or a Within, so give it another list in an editor.")
        still_used = self._fields_still_used(node, listing)
        if _list_of(rule):
            fields, outside = [*listing.fields, *still_used], list(map(_field_spec, rule.all("Field")))
        else:
            fields, outside = list(listing.fields), still_used
        empty = rule.first("Empty")
        lines = rule_lines(
            listing.records, fields, outside, _selector(empty) if empty else None, rule.get("Within")
        )
        changed = self._replaced(rule, [*edit.comments_in(self.source, rule), *lines])
        return changed._without_key() if self._key_columns - changed._column_names else changed

    @property
    def _key_columns(self) -> set[str | None]:
        return {key.get("Column") for key in self._root.all("Key")}

    @property
    def _column_names(self) -> set[str | None]:
        return {
            tag.get("Name") for tag in self._root.walk() if tag.name != "Node" and tag.get("Type") != "Edge"
        }

    def _without_key(self) -> ScriptText:
        """All of it goes, because the rest of a key would take different rows for one."""
        return self._without(self._root.all("Key"))

    def _fields_still_used(self, node: str, new_rule: Listing) -> list[FieldSpec]:
        old_rule = self.listing(node)
        needed = self._referenced - {field.name for field in new_rule.fields}
        return [field for field in old_rule.fields if field.name in needed] if old_rule else []

    # Nodes, edges and pagination.

    def with_edge(self, node: str, edge: DraftEdge) -> ScriptText:
        return self._appended(self._node(node), edge.lines())

    def with_node(self, lines: Sequence[str]) -> ScriptText:
        return self._appended(self._root.all("Map")[0], lines)

    def with_next(self, node: str, selector: Attributes | None) -> ScriptText:
        """With this link as the way to the node's next page. With None, the node has no next page and no Total."""
        text = self.without_loops(node)
        if selector is None:
            return text._without(text._node(node).all("Total"))
        name = unused_name("next", text.names)
        text = text.with_page_field(node, FieldSpec(name, selector, is_edge=True))
        return text.with_edge(node, DraftEdge(reference(name), node))

    def without_loops(self, node: str) -> ScriptText:
        """Without the node's edges to itself, and the fields that only they used."""
        text = self._without(_loops(self._node(node)))
        orphans = self._referenced - text._referenced
        fields = _tags(text._node(node), "Field")
        return text._without(
            tag for tag in fields if tag.get("Type") == "Edge" and tag.get("Name") in orphans
        )

    def with_render(self, node: str, options: Attributes) -> ScriptText:
        """With this `<Render>` in each edge to the node."""
        lines, edits = element("Render", options), []
        for edge in _tags(self._root, "Edge"):
            if edge.get("Dest") != node:
                continue
            if old := edge.first("Render"):
                edits.append(edit.replace_element(self.source, old, lines))
            else:
                edits.append(edit.append_children(self.source, edge, lines))
        return self._edited(edits)

    def bounded(self, most: int) -> ScriptText:
        """With at most this many next pages for each list, for a preview."""
        tags = [tag for tag in _tags(self._root, "Render") if tag.get("Click") or tag.flag("Scroll")]
        for node in self._root.all("Map", "Node"):
            tags += _loops(node)
        return self._edited(edit.set_attribute(self.source, tag, "Max", str(most)) for tag in tags)

    # Inputs.

    @property
    def constants(self) -> dict[str, str]:
        """The values that the script sends as they are, and that could be inputs, by parameter."""
        found = {}
        for edge in self.script.edges:
            if edge.source == edge.dest:
                continue
            for param in edge.query:
                if not param.value.names and param.value.texts[0]:
                    found[param.name] = param.value.texts[0]
            for name, value in _CONSTANT_PARAMETER.findall(edge.url.written):
                found[unquote_plus(name)] = unquote_plus(value)
        return found

    def with_input(self, param: str) -> ScriptText:
        """With one of its `constants` as an input."""
        value, name = self.constants[param], unused_name(name_from(param, "value"), self.names)

        def with_reference(pair: re.Match[str]) -> str:
            is_the_constant = (unquote_plus(pair[1]), unquote_plus(pair[2])) == (param, value)
            return f"{pair[1]}=${{{name}}}" if is_the_constant else pair[0]

        edits = []
        for tag in _tags(self._root, "QueryParam"):
            if tag.get("FormInput") == param and tag.get("Value") == written(value):
                edits.append(edit.set_attribute(self.source, tag, "Value", f"${name}"))
        for tag in _tags(self._root, "Edge"):
            edits += self._address_edits(tag, _CONSTANT_PARAMETER.sub(with_reference, tag.attributes["URL"]))
        return self._edited(edits).declaring(name, value)

    def declaring(self, name: str, default: str | None) -> ScriptText:
        return self._edited(
            [edit.insert_before(self.source, self._root.all("Map")[0], input_lines(name, default))]
        )

    def without_input(self, name: str) -> ScriptText:
        """With the input's default written in its place."""
        value = self.script.inputs[name].default or ""
        edits = [
            edit.remove(self.source, tag.place) for tag in self._root.all("Input") if tag.get("Name") == name
        ]
        edits += [
            edit.remove(self.source, key.place) for key in self._root.all("Key") if key.get("Column") == name
        ]
        for tag in _tags(self._root, "QueryParam"):
            if tag.get("Value") == f"${name}":
                edits.append(edit.set_attribute(self.source, tag, "Value", written(value)))
        for tag in _tags(self._root, "Edge"):
            edits += self._address_edits(
                tag, tag.attributes["URL"].replace(f"${{{name}}}", quote(value, safe=""))
            )
        text = self._edited(edits)
        if name in text._referenced:
            raise InputError(f"{name} is used in a body, a header or a test, so it stays an input.")
        return text

    def _address_edits(self, edge: Tag, url: str) -> list[edit.Edit]:
        return [] if url == edge.get("URL") else [edit.set_attribute(self.source, edge, "URL", url)]

    # Finding and changing tags.

    def _node(self, name: str) -> Tag:
        return next(node for node in self._root.all("Map", "Node") if node.get("Name") == name)

    def _rule(self, node: str) -> Tag | None:
        """The node's first rule that has Records, or else its first rule."""
        rules = self._node(node).all("ExtractRule")
        return next((rule for rule in rules if _list_of(rule)), next(iter(rules), None))

    def _fields(self, node: str, name: str) -> list[Tag]:
        """A member of named Records is no field of the node's."""
        rules = self._node(node).all("ExtractRule")
        holders = [*rules, *filter(None, map(_list_of, rules))]
        return [tag for holder in holders for tag in holder.all("Field") if tag.get("Name") == name]

    def _edited(self, edits: Iterable[edit.Edit]) -> ScriptText:
        return ScriptText(edit.apply_edits(self.source, edits))

    def _replaced(self, tag: Tag, lines: Sequence[str]) -> ScriptText:
        return self._edited([edit.replace_element(self.source, tag, lines)])

    def _appended(self, tag: Tag, lines: Sequence[str]) -> ScriptText:
        return self._edited([edit.append_children(self.source, tag, lines)])

    def _without(self, tags: Iterable[Tag]) -> ScriptText:
        return self._edited(edit.remove(self.source, tag.place) for tag in tags)


def _tags(root: Tag, name: str) -> list[Tag]:
    return [tag for tag in root.walk() if tag.name == name]


def _is_named_records(tag: Tag) -> bool:
    return tag.name == "Records" and tag.get("Name") is not None


def _list_of(rule: Tag) -> Tag | None:
    """The Records that give the rule's rows. Named ones are a column."""
    return next((tag for tag in rule.all("Records") if not _is_named_records(tag)), None)


def _loops(node: Tag) -> list[Tag]:
    return [edge for edge in node.all("Edge") if edge.get("Dest") == node.get("Name")]


def _selector(tag: Tag) -> Attributes:
    return tuple(pair for pair in tag.attributes.items() if pair[0] not in ("Name", "Type", "Optional"))


def _field_spec(tag: Tag) -> FieldSpec:
    return FieldSpec(
        tag.attributes["Name"], _selector(tag), tag.get("Type") == "Edge", bool(tag.flag("Optional"))
    )
