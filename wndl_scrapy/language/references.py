"""Where a script refers to a name, and renaming a field together with those references."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.errors import InputError, ScriptError
from wndl_scrapy.language.edit import Edit, apply_edits, script_root, set_attribute, set_text
from wndl_scrapy.language.expression import Expression
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.model import Loop, NestedSteps, Node, Request, Script, Set, Step, Try, Where
from wndl_scrapy.language.read.script import read_script
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.template import Template

Formula: TypeAlias = Template | Expression


def referenced_names(source: Source) -> set[str]:
    """Each name that a `$name` or `${name}` in the script refers to. The script need not be free of errors."""
    names: set[str] = set()
    for formula in _all_formulas(_read(source)):
        names.update(formula.names)
    return names


def rename_field(source: Source, node: str, old: str, new: str) -> Source:
    """Renames a `<Field>` in a script without a Program, with its references, its `<Attr>` and its `<Key>`.

    Raises InputError if it is not plain which uses of the name mean this field.
    """
    script, root = _read(source), script_root(source)
    if script.sessions:
        raise InputError(f"The script has a Program, so rename {old} in an editor.")
    scope = _reachable(script, [node])
    if _has_another_meaning(script, node, old, scope):
        raise InputError(f"The script has another {old}, so rename this one in an editor.")
    node_tags = {tag.get("Name"): tag for tag in root.all("Map", "Node")}
    named = _field_tags(script.nodes[node], node_tags[node], old) + node_tags[node].all("Schema", "Attr")
    edits = [set_attribute(source, key, "Column", new) for key in root.all("Key") if key.get("Column") == old]
    for name in scope:
        named += node_tags[name].all("Edge", "EdgeInput", "EdgeParam")
        edits += _reference_edits(source, script.nodes[name], node_tags[name], old, new)
    edits += [set_attribute(source, tag, "Name", new) for tag in named if tag.get("Name") == old]
    return apply_edits(source, edits)


def _read(source: Source) -> Script:
    diagnostics = Diagnostics()
    script = read_script(source, diagnostics)
    if script is None:
        raise ScriptError(diagnostics.problems)
    return script


def _all_formulas(script: Script) -> Iterator[Formula]:
    for edge in script.entrance:
        yield from edge.formulas
    for node in script.nodes.values():
        yield from _node_formulas(node)
    for session in script.sessions.values():
        for episode in session.episodes:
            yield from episode.login or ()
            yield from _step_formulas(episode.steps)


def _node_formulas(node: Node) -> Iterator[Formula]:
    yield from _step_formulas(node.computations)
    for edge in node.edges:
        yield from edge.formulas


def _step_formulas(steps: Iterable[Step]) -> Iterator[Formula]:
    for step in steps:
        match step:
            case Set():
                yield step.value
            case Where():
                yield step.test
            case Loop() | NestedSteps():
                yield from _step_formulas(step.steps)
            case Try():
                for way in step.branches:
                    yield from _step_formulas(way)
            case Request():
                yield from step.formulas


def _reachable(script: Script, starts: Iterable[str], avoiding: str | None = None) -> set[str]:
    """The nodes that edges lead to from `starts`, those included."""
    reached: set[str] = set()
    pending = list(starts)
    while pending:
        name = pending.pop()
        if name in script.nodes and name not in reached and name != avoiding:
            reached.add(name)
            pending += (edge.dest for edge in script.nodes[name].edges)
    return reached


def _has_another_meaning(script: Script, node: str, name: str, scope: set[str]) -> bool:
    definitions = list(script.inputs)
    for other in script.nodes.values():
        definitions += _defined_names(other)
    if definitions.count(name) > 1:
        return True
    # On a way that does not pass the field's node, the name is an input that needs no declaration.
    other_ways = _reachable(script, (edge.dest for edge in script.entrance), avoiding=node)
    return any(_refers_to(script.nodes[other], name) for other in scope & other_ways)


def _defined_names(node: Node) -> list[str]:
    sets = [step.name for step in node.computations if isinstance(step, Set)]
    counters = [edge.counter.name for edge in node.edges if edge.counter]
    return [*node.fields, *sets, *counters]


def _refers_to(node: Node, name: str) -> bool:
    return any(name in formula.names for formula in _node_formulas(node))


def _field_tags(node: Node, node_tag: Tag, name: str) -> list[Tag]:
    """Raises InputError if a rule file or a SoftMealy rule declares the field, as those are not changed."""
    tags = [tag for tag in node_tag.walk() if tag.name == "Field" and tag.get("Name") == name]
    rules = [rule for rule in node.rule_set.rules if any(field.name == name for field in rule.fields)]
    if not tags or len(tags) != len(rules):
        raise InputError(f"{name} is not the field of one rule of selectors, so change it in an editor.")
    return tags


def _reference_edits(source: Source, node: Node, node_tag: Tag, old: str, new: str) -> Iterator[Edit]:
    """A formula has the place of its attribute, or that of the `<Body>` whose text it is."""
    formulas = {formula.place: formula for formula in _node_formulas(node) if old in formula.names}
    for tag in node_tag.walk():
        if body := formulas.get(tag.place):
            yield set_text(source, tag, tag.text.replace(body.written, body.with_name_replaced(old, new), 1))
        for attribute, place in tag.attribute_places.items():
            if formula := formulas.get(place):
                yield set_attribute(source, tag, attribute, formula.with_name_replaced(old, new))
