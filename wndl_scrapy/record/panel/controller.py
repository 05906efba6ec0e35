"""Answering the panel and the page. It has no browser of its own, and only one thread uses it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wndl_scrapy.errors import InputError, WndlError
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole
from wndl_scrapy.record.panel import actions
from wndl_scrapy.record.panel.autosave import Autosave, ChangedElsewhereError
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.existing_script import open_script
from wndl_scrapy.record.panel.pointing import Pointer, part_of
from wndl_scrapy.record.panel.recording import Recording, RecordingState
from wndl_scrapy.record.panel.trial import Trial, Verdict
from wndl_scrapy.record.panel.view import outlines, trial_view, view_of
from wndl_scrapy.web.page import Page

# The commands that a key may give while the site has the focus.
_SHORTCUTS = ("undo", "redo", "try", "save")


class PanelController:
    def __init__(self, recording: Recording, autosave: Autosave) -> None:
        self.recording, self._autosave = recording, autosave
        self._shown = Page("about:blank", b"", "text/html")
        # What the next click in the page is for: "column" (with a `name`, to correct it) or "next".
        self._picking: Mapping[str, Any] | None = None
        self._message: dict[str, Any] | None = None
        # The last rename. A click that ended it was aimed while the column still had its old name.
        self._renamed: dict[str, str] = {}
        self.trial: Trial | None = None
        # Where the browser should go after an Undo or a Redo.
        self.wanted_address: str | None = None

    def from_network(self, exchange: HttpExchange) -> None:
        self.recording.add_exchange(exchange)

    def warn(self, text: str) -> None:
        self._message = {"text": text, "isError": True}

    def _inform(self, text: str) -> None:
        self._message = {"text": text, "isError": False}

    def from_page(self, message: Mapping[str, Any]) -> None:
        """The site decides the markup in these messages. Only the user's own clicks and keys cause the others."""
        if "markup" in message:
            self._shown = Page(
                message["address"], message["markup"].encode(errors="replace"), "text/html; charset=utf-8"
            )
            self.recording.set_shown_page(self._shown)
        match message["kind"]:
            case "touched":
                self.recording.note_interaction()
                self._message = None
            case "typed":
                self.recording.note_typing(
                    message["box"], message["value"], is_password=message["isPassword"]
                )
            case "cancelled":
                self._picking = None
            case "picked" if self._picking:
                self.from_panel({"do": "point", "path": message["path"]})
            case "shortcut" if message["do"] in _SHORTCUTS:
                self.from_panel({"do": message["do"]})

    def from_panel(self, command: Mapping[str, Any]) -> None:
        self._message = None
        try:
            self._execute(self._with_current_name(command))
        except ChangedElsewhereError as error:
            self._message = {"text": str(error), "isError": True, "isConflict": True}
        except WndlError as error:
            self.warn(str(error))

    def _with_current_name(self, command: Mapping[str, Any]) -> Mapping[str, Any]:
        name, text = command.get("name"), self.recording.state.text
        is_outdated = name in self._renamed and text is not None and name not in text.names
        return {**command, "name": self._renamed[command["name"]]} if is_outdated else command

    def _execute(self, command: Mapping[str, Any]) -> None:
        match command:
            case {"do": "pick"}:
                self._picking = {**self._usual_pick(command.get("name")), **command}
                return
            case {"do": "point"} if self._picking:
                self.recording.change(self._after_picking(self._picking, command))
            case {"do": "focus", "page": int(number)}:
                self.recording.state = replace(self.recording.state, focus=number)
            case {"do": "undo" | "redo" as step}:
                self.wanted_address = self.recording.undo() if step == "undo" else self.recording.redo()
            case {"do": "save" | "overwrite" | "reload" as step}:
                self._use_file(step)
            case {"do": "try" | "stop" as step}:
                self._use_trial(starts=step == "try")
            case _:
                if changed := self._after_editing(command):
                    self.recording.change(changed)
        self._picking = None

    def _usual_pick(self, name: str | None) -> dict[str, Any]:
        """A column that is corrected stays the kind of value that it is, unless the user says otherwise."""
        if name is None:
            return {"part": "text", "isMany": False}
        field = actions.column(self.recording.state, name).field
        return {"part": part_of(field), "isMany": field.is_many}

    def _after_picking(self, picking: Mapping[str, Any], command: Mapping[str, Any]) -> RecordingState:
        pointer = Pointer(command.get("path"), command.get("text", ""), picking["part"], picking["isMany"])
        state, shown = self.recording.state, self._shown
        arrival = state.arrival_at(state.current) if state.current else None
        if pointer.path is None and arrival and arrival.role is RequestRole.FRAME:
            # The browser reports only the top page, so a typed text is looked for in the frame as it was sent.
            shown = arrival.page
        if picking["what"] == "next":
            return actions.mark_next(state, pointer, shown)
        return actions.pick_column(state, pointer, shown, picking.get("name"))

    def _after_editing(self, command: Mapping[str, Any]) -> RecordingState | None:
        """None for a command that changes nothing, such as Cancel."""
        state = self.recording.state
        match command:
            case {"do": "take", "number": int(number)}:
                return actions.take(state, number)
            case {"do": "rename", "name": str(name), "to": str(typed)}:
                new = "_".join(typed.split())
                renamed = actions.rename(state, name, new)
                self._renamed = {name: new}
                return renamed
            case {"do": "drop", "name": str(name)}:
                return actions.drop(state, name)
            case {"do": "unpage"}:
                return actions.mark_next(state, None, self._shown)
            case {"do": "only", "page": int(number), "isOnly": bool(is_only)}:
                return actions.open_only(state, number, is_only=is_only)
            case {"do": "switch", "name": str(name), "isInput": bool(is_input)}:
                return actions.switch_input(state, name, is_input=is_input)
        return None

    def _use_file(self, step: str) -> None:
        script = self._autosave.script
        if step == "reload":
            opened = open_script(script)
            self.recording.change(self.recording.state.opening(opened))
            self._autosave.start_from(opened.text)
            self._inform(f"Opened {script.name} as it is now.")
        elif step == "overwrite":
            other = self._autosave.save_anyway(self._usable_script().text)
            self._inform(f"Saved {script}. The other version is in {other.name}.")
        else:
            self._autosave.save(self._usable_script().text)
            self._inform(f"Saved {script}")

    def _use_trial(self, *, starts: bool) -> None:
        """The window runs each new trial. One that is under way is not begun again."""
        if starts and self.trial and self.trial.result.verdict is Verdict.RUNNING:
            return
        if self.trial:
            self.trial.cancel()
        self.trial = Trial(self._usable_script(), self.recording.state.secrets) if starts else None

    def _usable_script(self) -> ScriptText:
        text = self.recording.state.text
        if text is None or not _has_columns(text):
            raise InputError("There is nothing to collect yet. Go to a page that has your records.")
        return text

    def refresh(self) -> tuple[dict[str, Any], list[str]]:
        """Autosaves the script. Returns what the panel should show, and what the page should outline."""
        state, view, outlined = self.recording.state, {}, []
        try:
            self.recording.checkpoint()
            view, outlined = view_of(state), outlines(state, self._shown)
            if state.text and _has_columns(state.text):
                self._autosave.keep(state.text.text)
        except WndlError as error:
            self.warn(str(error))
        return view | self.status() | {"isSaved": view.get("script", "") == self._autosave.saved}, outlined

    def status(self) -> dict[str, Any]:
        return {
            "file": self._autosave.script.name,
            "canUndo": self.recording.can_undo,
            "canRedo": self.recording.can_redo,
            "picking": self._picking,
            "message": self._message,
            "trial": self.trial and trial_view(self.trial),
        }


def _has_columns(text: ScriptText) -> bool:
    return any(not field.is_edge for node in text.script.nodes.values() for field in node.fields.values())
