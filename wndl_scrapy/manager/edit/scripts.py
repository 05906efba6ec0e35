"""The changes that the page makes to a script: its columns and its Key."""

from __future__ import annotations

from collections.abc import Mapping

from wndl_scrapy.errors import InputError
from wndl_scrapy.language import edit
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.write import element
from wndl_scrapy.learn.naming import unused_name
from wndl_scrapy.record.panel.editing import ScriptText


def with_columns(source: Source, names: Mapping[str, str | None]) -> Source:
    """`names` has the new name of each column, or None for one to drop. Raises InputError and ScriptError."""
    script = ScriptText(source)
    kept = [new for new in names.values() if new is not None]
    _check_names(kept, script.names - names.keys())
    # Each goes by a spare name first, as one column may take the name of another.
    spares = {}
    for old, new in names.items():
        if new != old:
            spares[old] = unused_name(f"{old}_link", script.names | set(kept))
            script = script.renamed(_node_of(script, old), old, spares[old])
    for old, spare in spares.items():
        node, new = _node_of(script, spare), names[old]
        script = script.without_column(node, spare) if new is None else script.renamed(node, spare, new)
    return script.source


def with_key(source: Source, session: str | None, column: str | None) -> Source:
    """With this Key in place of any other. Raises ScriptError."""
    root = edit.script_root(source)
    owner = next((tag for tag in root.all("Program", "Session") if tag.get("Name") == session), root)
    edits = [edit.remove(source, key.place) for key in owner.all("Key")]
    if column and (after := owner.first("Access") or owner.first("Map")):
        edits.append(edit.insert_before(source, after, element("Key", [("Column", column)])))
    return edit.apply_edits(source, edits)


def _check_names(kept: list[str], taken: set[str]) -> None:
    if not kept:
        raise InputError("Keep at least one column")
    for position, name in enumerate(kept):
        if not name.isidentifier() or name.startswith("_"):
            raise InputError(
                f"“{name}” cannot name a column; begin with a letter, and use letters, digits and _"
            )
        if name in kept[:position]:
            raise InputError(f"Two columns are named {name}; rename one")
        if name in taken:
            raise InputError(f"The script uses the name {name} for something else; choose another")


def _node_of(script: ScriptText, field: str) -> str:
    for node in script.script.nodes.values():
        if field in node.fields:
            return node.name
    raise InputError(f"The script has no column {field}")
