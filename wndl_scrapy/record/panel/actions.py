"""What the user can do in the panel. Each choice gives the next state, or raises InputError to say why not."""

from __future__ import annotations

from dataclasses import replace

from wndl_scrapy.errors import InputError
from wndl_scrapy.record.infer.draft import DraftField, how_of, unused
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.triggers import Trigger, by_words, css_for, selector_for, words_on
from wndl_scrapy.record.infer.visit_tree import VisitedPage
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.existing_script import grafted
from wndl_scrapy.record.panel.pick_field import (
    Pointer,
    counterpart,
    json_field,
    learned,
    lesson_of,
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
    stop, rule = state.candidates[number]
    return replace(_collecting(state, stop, rule), focus=stop.number, lessons={})


def _collecting(state: RecordingState, stop: VisitedPage, rule: Listing) -> RecordingState:
    text, old = _text(state), state.rule_of(stop)
    taken = text.names - {field.name for field in (old.fields if old else ())}
    if not state.opened and not stop.each:
        # It takes the place of what was collected, and those names will be free.
        taken = set(text.script.inputs)
    fields = []
    for field in rule.fields:
        fields.append(replace(field, name=unused(field.name, taken)))
        taken.add(fields[-1].name)
    rule = replace(rule, fields=tuple(fields), is_data=True, is_furniture=False)
    if not state.opened:
        return _chosen(state, stop, rule)
    _refuse_program(text)
    if stop in state.nodes:
        return replace(state, opened=text.inlined(state.nodes[stop]).with_rule(state.nodes[stop], rule))
    # Making a route rearranges the stops, so it gets those of a copy.
    copy = replace(state)
    next(other for other in copy.stops if other.number == stop.number).chosen = rule
    return replace(state, opened=grafted(text, Route(copy.stops, [stop.number]), copy.nodes, state.typed))


def rename(state: RecordingState, name: str, new: str) -> RecordingState:
    stop, rule, field = _column(state, name)
    new = "_".join(new.split())
    if not new.isidentifier():
        raise InputError("A name is made of letters, digits and _, and begins with a letter.")
    if new in _text(state).names:
        raise InputError(f"The name {new} is taken. Choose another.")
    if state.opened:
        _refuse_program(state.opened)
        return replace(
            state, opened=state.opened.inlined(state.nodes[stop]).renamed(state.nodes[stop], name, new)
        )
    return _chosen(state, stop, _swapped(rule, field, replace(field, name=new)))


def drop(state: RecordingState, name: str) -> RecordingState:
    stop, rule, field = _column(state, name)
    if state.opened:
        _refuse_program(state.opened)
        return replace(
            state, opened=state.opened.inlined(state.nodes[stop]).without_column(state.nodes[stop], name)
        )
    if len(rule.columns) == 1 and not any(other.parent is stop for other in state.nodes):
        raise InputError("That is the page's last column. Add another first, or undo the step that led here.")
    # It may yet be what leads to a record's page.
    return _chosen(state, stop, _swapped(rule, field, replace(field, is_edge=True)))


def teach(state: RecordingState, pointer: Pointer, shown: Page, name: str | None) -> RecordingState:
    """Adds a column for the value, or with a `name` corrects that column."""
    stop = _current(state)
    rule = state.rule_of(stop) or Listing(None, ())
    old = _column(state, name)[2] if name else None
    page, lessons = state.arrival_at(stop).page, state.lessons.get((stop.number, name or ""), ())
    if rule.is_json:
        field = json_field(rule, page, pointed_at(pointer, shown)[1])
    else:
        lesson = lesson_of(pointer, rule, shown, page)
        if state.opened and lesson.page is shown and not _is_rendered(state, stop):
            raise InputError("Scripts put that value there, and this script does not render the page.")
        lessons = (*(x for x in lessons if (x.page, x.record) != (lesson.page, lesson.record)), lesson)
        field = learned(rule, lessons, old)
    if twin := next((f for f in rule.columns if f.how == field.how and f != old), None):
        raise InputError(f"That is already the column {twin.name}.")
    field = replace(field, name=name or unused(field.name, _text(state).names))
    taught = _with_field(state, stop, rule, old, field)
    return replace(taught, lessons={**state.lessons, (stop.number, field.name): lessons})


def _with_field(
    state: RecordingState, stop: VisitedPage, rule: Listing, old: DraftField | None, field: DraftField
) -> RecordingState:
    if state.opened and stop in state.nodes:
        if old is None:
            _refuse_program(state.opened)
        return replace(
            state, opened=state.opened.inlined(state.nodes[stop]).with_field(state.nodes[stop], field)
        )
    if old:
        return _chosen(state, stop, _swapped(rule, old, field))
    kept = (other for other in rule.fields if other.how != field.how and other.name != field.name)
    rule = replace(rule, fields=(*kept, field))
    return _collecting(state, stop, rule) if state.opened else _chosen(state, stop, rule)


def mark_next(state: RecordingState, pointer: Pointer | None, shown: Page) -> RecordingState:
    """With no pointer, the list has no next page."""
    stop = _current(state)
    rule = state.rule_of(stop)
    if rule is None or not rule.records:
        raise InputError("Only a list has next pages. Take one of this page's lists first.")
    onward = (
        _onward(state, stop, rule, pointed_at(pointer, shown)[0][0], shown) if pointer else NextPageChoice()
    )
    if state.opened:
        _refuse_program(state.opened)
        return replace(
            state, opened=onward.applied(state.opened.inlined(state.nodes[stop]), state.nodes[stop])
        )
    return replace(_chosen(state, stop, rule), onward={**state.onward, stop.number: onward})


def _onward(
    state: RecordingState, stop: VisitedPage, rule: Listing, pointed: Element, shown: Page
) -> NextPageChoice:
    page = state.arrival_at(stop).page
    if page.is_json:
        raise InputError(
            "These records come from a data request. Turn the page as usual, and the recorder follows."
        )
    control = pointed.closest("a, button, input, [role=button]") or pointed.select_one("a, button") or pointed
    words = words_on(control)
    if words.strip("[]() ").isdecimal():
        found = detect.next_page(page)
        if found is None:
            raise InputError(
                "A number leads to one page only. Click it as usual, and the recorder counts on."
            )
        return NextPageChoice(how_of(found.query))
    own = None if _is_rendered(state, stop) else counterpart(control, shown, page)
    if own is None or not _leads_somewhere(own, page):
        waits = [("WaitFor", text) for kind, text in rule.records or () if kind == "CSS" and not rule.is_json]
        return NextPageChoice(render=(*waits, ("Click", css_for(control, shown))))
    # Its words hold on later pages, where its place may be that of "previous".
    worded = (
        how
        for how in by_words(own)
        if {e.attr("href") for e in matches(how, page) if isinstance(e, Element)} == {own.attr("href")}
    )
    return NextPageChoice(next(worded, None) or selector_for(Trigger(page, own), is_constant=False))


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


def _column(state: RecordingState, name: str) -> tuple[VisitedPage, Listing, DraftField]:
    stop = _current(state)
    rule = state.rule_of(stop)
    field = next((field for field in rule.columns if field.name == name), None) if rule else None
    if rule is None or field is None:
        raise InputError(f"{name} is not a field of this page's main rule, so change it in an editor.")
    return stop, rule, field


def _swapped(rule: Listing, old: DraftField, new: DraftField) -> Listing:
    kept = (field for field in rule.fields if field == old or field.name != new.name)
    return replace(rule, fields=tuple(new if field == old else field for field in kept))


def _chosen(state: RecordingState, stop: VisitedPage, rule: Listing) -> RecordingState:
    """The latest choice comes last."""
    others = {number: other for number, other in state.chosen.items() if number != stop.number}
    return replace(state, chosen={**others, stop.number: rule})


def _is_rendered(state: RecordingState, stop: VisitedPage) -> bool:
    return any(edge.render and edge.dest == state.nodes.get(stop) for edge in _text(state).script.edges)


def _refuse_program(text: ScriptText) -> None:
    if text.script.sessions:
        raise InputError(
            "This script's Program chooses its columns and its way, so only columns can be corrected here."
        )
