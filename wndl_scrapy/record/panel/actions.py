"""What the user can do in the panel. Each action returns the next state, or raises InputError to say why not."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.errors import InputError
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.naming import unused_name, with_unique_names
from wndl_scrapy.record.infer.listing import Listing, unconverted
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.existing_script import with_new_nodes
from wndl_scrapy.record.panel.pick_field import learn_field
from wndl_scrapy.record.panel.pick_member import json_field
from wndl_scrapy.record.panel.pick_next import NextPageChoice, next_page_choice
from wndl_scrapy.record.panel.pointing import PickedValue, Pointer, picked_value, pointed_at, shown_values
from wndl_scrapy.record.panel.recording import RecordingState
from wndl_scrapy.web.page import Page


class PageColumn(NamedTuple):
    visited: VisitedPage
    rule: Listing
    field: FieldSpec


def take(state: RecordingState, number: int) -> RecordingState:
    """Collects one of the current page's candidates."""
    if number not in range(len(state.candidates)):
        raise InputError("The page has changed. Choose again.")
    visited, rule = state.candidates[number]
    page = state.arrival_at(visited).page
    edited = (each for each in state.edited if each.records and each.is_same_list(rule, page))
    rule = next(edited, None) or _with_known_names(state, rule, page)
    return replace(_collecting(state, visited, rule), focus=visited.number, picks={})


def _with_known_names(state: RecordingState, rule: Listing, page: Page) -> Listing:
    """A column that has the values of one which is collected now keeps that one's name."""
    old = state.rule_of(state.current) if state.current else None
    if old is None or state.current is None:
        return rule
    old_page = state.arrival_at(state.current).page
    names = {old.values_of(field, old_page): field.name for field in old.columns}
    names.pop((), None)
    fields = (
        replace(field, name=names.pop(rule.values_of(field, page), field.name)) for field in rule.fields
    )
    return replace(rule, fields=tuple(fields))


def _collecting(state: RecordingState, visited: VisitedPage, rule: Listing) -> RecordingState:
    text, old = _text(state), state.rule_of(visited)
    taken = text.names - {field.name for field in (old.fields if old else ())}
    if not state.opened and not visited.per_record:
        # It takes the place of what was collected, and those names will be free.
        taken = set(text.script.inputs)
    rule = replace(rule, fields=with_unique_names(rule.fields, taken), is_data=True, is_boilerplate=False)
    if not state.opened:
        return _chosen(state, visited, rule)
    _refuse_program(text)
    if visited in state.nodes:
        node, page = state.nodes[visited], state.arrival_at(visited).page
        return replace(state, opened=_with_list(text.inlined(node), node, old, rule, page))
    # Making a route rearranges the visit's tree, so it is given the tree of a copy.
    copy = replace(state)
    next(other for other in copy.visit if other.number == visited.number).chosen = rule
    return replace(
        state, opened=with_new_nodes(text, Route(copy.visit, [visited.number]), copy.nodes, state.typed)
    )


def _with_list(text: ScriptText, node: str, old: Listing | None, new: Listing, page: Page) -> ScriptText:
    """If the old rule has lost its records, its fields are kept for the new ones, and can then be corrected."""
    if old and old.records and new.records and old.is_json == new.is_json and not old.rows(page):
        return text.with_records(node, new.records)
    return text.with_rule(node, new)


def rename(state: RecordingState, name: str, new: str) -> RecordingState:
    visited, rule, field = column(state, name)
    if not new.isidentifier():
        raise InputError("A name is made of letters, digits and _, and begins with a letter.")
    if new in _text(state).names:
        raise InputError(f"The name {new} is taken. Choose another.")
    if state.opened:
        _refuse_program(state.opened)
        node = state.nodes[visited]
        renamed = replace(state, opened=state.opened.inlined(node).renamed(node, name, new))
    else:
        renamed = _chosen(state, visited, _swapped(rule, field, replace(field, name=new)))
    picks = state.picks.get((visited.number, name), ())
    return replace(renamed, picks={**state.picks, (visited.number, new): picks})


def drop(state: RecordingState, name: str) -> RecordingState:
    visited, rule, field = column(state, name)
    if state.opened:
        _refuse_program(state.opened)
        node = state.nodes[visited]
        return replace(state, opened=state.opened.inlined(node).without_column(node, name))
    if len(rule.columns) == 1 and not any(other.parent is visited for other in state.nodes):
        raise InputError("That is the page's last column. Add another first, or undo the step that led here.")
    # The field is kept out of sight, because it may yet be what leads to a record's page.
    return _chosen(state, visited, _swapped(rule, field, replace(field, is_edge=True)))


def pick_column(state: RecordingState, pointer: Pointer, shown: Page, name: str | None) -> RecordingState:
    """Adds a column for the value that the user points at. With a `name`, corrects that column instead."""
    visited = _current(state)
    rule = state.rule_of(visited) or Listing(None, ())
    old = column(state, name).field if name else None
    picks = state.picks.get((visited.number, name or ""), ())
    if rule.is_json:
        field = json_field(rule, visited.all_pages, next(shown_values(pointer, shown)))
        field = replace(old, attributes=field.attributes) if old else field
    else:
        picks = _with_pick(picks, _usable_pick(state, visited, rule, pointer, shown))
        field = learn_field(rule, picks, old, is_many=pointer.is_many)
    _refuse_twin(rule, field, old, state.arrival_at(visited).page)
    field = replace(field, name=name or unused_name(field.name, _text(state).names))
    rule = replace(rule, picked=rule.picked | {unconverted(field).attributes})
    changed = _with_field(state, visited, rule, old, field)
    return replace(changed, picks={**state.picks, (visited.number, field.name): picks})


def _refuse_twin(rule: Listing, field: FieldSpec, old: FieldSpec | None, page: Page) -> None:
    values = rule.values_of(field, page)
    for other in rule.columns:
        # Two values of one record may be equal by chance.
        has_same_values = len(set(values)) > 1 and rule.values_of(other, page) == values
        if other != old and (
            has_same_values or unconverted(other).attributes == unconverted(field).attributes
        ):
            raise InputError(f"That is already the column {other.name}.")


def _usable_pick(
    state: RecordingState, visited: VisitedPage, rule: Listing, pointer: Pointer, shown: Page
) -> PickedValue:
    pick = picked_value(pointer, rule, shown, state.arrival_at(visited).page)
    if state.opened and pick.page is shown and not state.is_rendered(visited):
        raise InputError("Scripts put that value there, and this script does not render the page.")
    return pick


def _with_pick(picks: tuple[PickedValue, ...], new: PickedValue) -> tuple[PickedValue, ...]:
    """A second pick in one record replaces the first, and an address replaces any texts."""
    others = (pick for pick in picks if (pick.page, pick.record) != (new.page, new.record))
    others = (pick for pick in others if pick.attribute == new.attribute)
    return *others, new


def _with_field(
    state: RecordingState, visited: VisitedPage, rule: Listing, old: FieldSpec | None, field: FieldSpec
) -> RecordingState:
    if state.opened and visited in state.nodes:
        if old is None:
            _refuse_program(state.opened)
        node = state.nodes[visited]
        return replace(state, opened=state.opened.inlined(node).with_field(node, field))
    if old:
        return _chosen(state, visited, _swapped(rule, old, field))
    kept = (
        other for other in rule.fields if other.attributes != field.attributes and other.name != field.name
    )
    rule = replace(rule, fields=(*kept, field))
    return _collecting(state, visited, rule) if state.opened else _chosen(state, visited, rule)


def mark_next(state: RecordingState, pointer: Pointer | None, shown: Page) -> RecordingState:
    """With no pointer, the list has no next page."""
    visited = _current(state)
    rule = state.rule_of(visited)
    if rule is None or not rule.records:
        raise InputError("Only a list has next pages. Take one of this page's lists first.")
    choice = NextPageChoice()
    if pointer:
        sent, pointed = state.arrival_at(visited).page, pointed_at(pointer, shown)[0]
        choice = next_page_choice(pointed, rule, shown, sent, is_rendered=state.is_rendered(visited))
    if state.opened:
        _refuse_program(state.opened)
        node = state.nodes[visited]
        return replace(state, opened=choice.applied(state.opened.inlined(node), node))
    return replace(_chosen(state, visited, rule), next_pages={**state.next_pages, visited.number: choice})


def open_only(state: RecordingState, number: int, *, is_only: bool) -> RecordingState:
    """Has the script open only the record that the user opened, or else every record."""
    visited = next((each for each in state.nodes if each.number == number), None)
    if visited is None or state.is_only(visited) is None:
        raise InputError("The script has changed. Choose again.")
    # What is collected below that record stays the script's target.
    below = [each for each in state.nodes if visited in each.lineage() and not each.is_lookup]
    rule = state.rule_of(below[-1])
    changed = _chosen(state, below[-1], rule) if rule else state
    return replace(changed, only={**state.only, number: is_only})


def switch_input(state: RecordingState, name: str, *, is_input: bool) -> RecordingState:
    text = _text(state)
    if name not in (text.constants if is_input else text.script.inputs):
        raise InputError("The script has changed. Choose again.")
    if not is_input and text.script.inputs[name].default is None:
        raise InputError("An input with no default, such as a password, is never written in the script.")
    if state.opened:
        return replace(state, opened=text.with_input(name) if is_input else text.without_input(name))
    return replace(state, switched=(*state.switched, (name, is_input)))


def _text(state: RecordingState) -> ScriptText:
    if state.text is None:
        raise InputError("Open a page first.")
    return state.text


def _current(state: RecordingState) -> VisitedPage:
    if state.current is None:
        raise InputError("Open a page first.")
    return state.current


def column(state: RecordingState, name: str) -> PageColumn:
    visited = _current(state)
    rule = state.rule_of(visited)
    field = next((field for field in rule.columns if field.name == name), None) if rule else None
    if rule is None or field is None:
        raise InputError(f"{name} is not a field of this page's main rule, so change it in an editor.")
    return PageColumn(visited, rule, field)


def _swapped(rule: Listing, old: FieldSpec, new: FieldSpec) -> Listing:
    kept = (field for field in rule.fields if field == old or field.name != new.name)
    return replace(rule, fields=tuple(new if field == old else field for field in kept))


def _chosen(state: RecordingState, visited: VisitedPage, rule: Listing) -> RecordingState:
    """The latest choice comes last, which makes its page the script's target."""
    others = {number: other for number, other in state.chosen.items() if number != visited.number}
    chosen = {**others, visited.number: rule}
    return replace(state, chosen=chosen, chosen_at=len(state.traffic), edited=(rule, *state.edited))


def _refuse_program(text: ScriptText) -> None:
    if text.script.sessions:
        raise InputError(
            "This script's Program chooses its columns and its way, so only columns can be corrected here."
        )
