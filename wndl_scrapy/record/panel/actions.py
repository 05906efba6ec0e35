"""What the user can do in the panel. Each action returns the next state, or raises InputError to say why not."""

from __future__ import annotations

from dataclasses import replace

from wndl_scrapy.errors import InputError
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.language.write import Attributes, FieldSpec
from wndl_scrapy.record.capture.triggers import Trigger
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.infer.naming import unused_name, with_unique_names
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.selectors import css_for, selector_for, selectors_by_text
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.existing_script import with_new_nodes
from wndl_scrapy.record.panel.pick_field import (
    PickedValue,
    Pointer,
    counterpart,
    json_field,
    learn_field,
    picked_value,
    pointed_at,
)
from wndl_scrapy.record.panel.recording import NextPageChoice, RecordingState
from wndl_scrapy.web.address import is_web, resolve
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.form import BUTTONS, PageForms
from wndl_scrapy.web.page import Page


def take(state: RecordingState, number: int) -> RecordingState:
    """Collects one of the current page's candidates."""
    if number not in range(len(state.candidates)):
        raise InputError("The page has changed. Choose again.")
    visited, rule = state.candidates[number]
    return replace(_collecting(state, visited, rule), focus=visited.number, picks={})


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
        return replace(state, opened=text.inlined(state.nodes[visited]).with_rule(state.nodes[visited], rule))
    # Making a route rearranges the visit's tree, so it is given the tree of a copy.
    copy = replace(state)
    next(other for other in copy.visit if other.number == visited.number).chosen = rule
    return replace(
        state, opened=with_new_nodes(text, Route(copy.visit, [visited.number]), copy.nodes, state.typed)
    )


def rename(state: RecordingState, name: str, new: str) -> RecordingState:
    visited, rule, field = _column(state, name)
    new = "_".join(new.split())
    if not new.isidentifier():
        raise InputError("A name is made of letters, digits and _, and begins with a letter.")
    if new in _text(state).names:
        raise InputError(f"The name {new} is taken. Choose another.")
    if state.opened:
        _refuse_program(state.opened)
        node = state.nodes[visited]
        return replace(state, opened=state.opened.inlined(node).renamed(node, name, new))
    return _chosen(state, visited, _swapped(rule, field, replace(field, name=new)))


def drop(state: RecordingState, name: str) -> RecordingState:
    visited, rule, field = _column(state, name)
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
    old = _column(state, name)[2] if name else None
    picks = state.picks.get((visited.number, name or ""), ())
    if rule.is_json:
        field = json_field(rule, state.arrival_at(visited).page, pointed_at(pointer, shown)[1])
    else:
        picks = _with_pick(picks, _usable_pick(state, visited, rule, pointer, shown))
        field = learn_field(rule, picks, old)
    for column in rule.columns:
        if column.attributes == field.attributes and column != old:
            raise InputError(f"That is already the column {column.name}.")
    field = replace(field, name=name or unused_name(field.name, _text(state).names))
    changed = _with_field(state, visited, rule, old, field)
    return replace(changed, picks={**state.picks, (visited.number, field.name): picks})


def _usable_pick(
    state: RecordingState, visited: VisitedPage, rule: Listing, pointer: Pointer, shown: Page
) -> PickedValue:
    pick = picked_value(pointer, rule, shown, state.arrival_at(visited).page)
    if state.opened and pick.page is shown and not state.is_rendered(visited):
        raise InputError("Scripts put that value there, and this script does not render the page.")
    return pick


def _with_pick(picks: tuple[PickedValue, ...], new: PickedValue) -> tuple[PickedValue, ...]:
    """A second pick in one record replaces the first."""
    others = (pick for pick in picks if (pick.page, pick.record) != (new.page, new.record))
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
        elements, _ = pointed_at(pointer, shown)
        choice = _next_page_choice(state, visited, rule, _control_at(elements[0]), shown)
    if state.opened:
        _refuse_program(state.opened)
        node = state.nodes[visited]
        return replace(state, opened=choice.applied(state.opened.inlined(node), node))
    return replace(_chosen(state, visited, rule), next_pages={**state.next_pages, visited.number: choice})


def _control_at(pointed: Element) -> Element:
    return pointed.closest("a, button, input, [role=button]") or pointed.select_one("a, button") or pointed


def _next_page_choice(
    state: RecordingState, visited: VisitedPage, rule: Listing, control: Element, shown: Page
) -> NextPageChoice:
    page = state.arrival_at(visited).page
    if page.is_json:
        raise InputError(
            "These records come from a data request. Turn the page as usual, and the recorder follows."
        )
    if detect.is_page_number(control_text(control)):
        found = detect.next_page(page)
        if found is None:
            raise InputError(
                "A number leads to one page only. Click it as usual, and the recorder counts on."
            )
        return NextPageChoice(found.query.attributes)
    as_sent = None if state.is_rendered(visited) else counterpart(control, shown, page)
    if as_sent is not None and _leads_somewhere(as_sent, page):
        return NextPageChoice(_next_link_selector(as_sent, page))
    return NextPageChoice(render=_click_options(rule, css_for(control, shown)))


def _click_options(rule: Listing, button: str) -> Attributes:
    records = dict(rule.records or ()).get("CSS")
    if records and not rule.is_json:
        return ("WaitFor", records), ("Click", button)
    return (("Click", button),)


def _next_link_selector(link: Element, page: Page) -> Attributes:
    """Its text is preferred, because on later pages its position may be that of "previous"."""
    for selector in selectors_by_text(link):
        addresses = {found.attr("href") for found in matches(selector, page) if isinstance(found, Element)}
        if addresses == {link.attr("href")}:
            return selector
    return selector_for(Trigger(page, link), is_constant=False)


def _leads_somewhere(control: Element, page: Page) -> bool:
    href = (control.attr("href") or "#").strip()
    is_link = not href.startswith("#") and is_web(resolve(href, page.base) or "")
    return is_link or (control.matches(BUTTONS) and PageForms(page).clicked(control) is not None)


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


def _column(state: RecordingState, name: str) -> tuple[VisitedPage, Listing, FieldSpec]:
    visited = _current(state)
    rule = state.rule_of(visited)
    field = next((field for field in rule.columns if field.name == name), None) if rule else None
    if rule is None or field is None:
        raise InputError(f"{name} is not a field of this page's main rule, so change it in an editor.")
    return visited, rule, field


def _swapped(rule: Listing, old: FieldSpec, new: FieldSpec) -> Listing:
    kept = (field for field in rule.fields if field == old or field.name != new.name)
    return replace(rule, fields=tuple(new if field == old else field for field in kept))


def _chosen(state: RecordingState, visited: VisitedPage, rule: Listing) -> RecordingState:
    """The latest choice comes last, which makes its page the script's target."""
    others = {number: other for number, other in state.chosen.items() if number != visited.number}
    return replace(state, chosen={**others, visited.number: rule})


def _refuse_program(text: ScriptText) -> None:
    if text.script.sessions:
        raise InputError(
            "This script's Program chooses its columns and its way, so only columns can be corrected here."
        )
