"""Answering the panel and the page. It has no browser of its own, and only one thread uses it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wndl_scrapy.errors import InputError, WndlError
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole
from wndl_scrapy.record.panel import actions
from wndl_scrapy.record.panel.autosave import Autosave
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.pick_field import Pointer
from wndl_scrapy.record.panel.preview import Preview
from wndl_scrapy.record.panel.recording import Recording, RecordingState
from wndl_scrapy.record.panel.view import outlines, table_of, view_of
from wndl_scrapy.web.page import Page


class PanelController:
    def __init__(self, recording: Recording, autosave: Autosave) -> None:
        self.recording, self._autosave = recording, autosave
        self._shown = Page("about:blank", b"", "text/html")
        # What the next click in the page is for: "column" (with a `name`, to correct it) or "next".
        self._picking: Mapping[str, Any] | None = None
        self._message: tuple[str, bool] | None = None
        self._preview: dict[str, Any] | None = None
        # Where the browser should go back to.
        self.back_address: str | None = None

    def from_network(self, exchange: HttpExchange) -> None:
        self.recording.add_exchange(exchange)

    def warn(self, text: str) -> None:
        self._message = text, True

    def from_page(self, message: Mapping[str, Any]) -> None:
        """The site could influence these messages, so none of them can save or run anything."""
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

    def from_panel(self, command: Mapping[str, Any]) -> None:
        self._message = None
        try:
            self._execute(command)
        except WndlError as error:
            self.warn(str(error))

    def _execute(self, command: Mapping[str, Any]) -> None:
        state = self.recording.state
        match command:
            case {"do": "pick"}:
                self._picking = command
                return
            case {"do": "point"} if self._picking:
                pointer = Pointer(command.get("path"), command.get("text", ""))
                self.recording.change(self._after_picking(self._picking, pointer))
            case {"do": "focus", "page": int(number)}:
                self.recording.state = replace(state, focus=number)
            case {"do": "undo"}:
                self.back_address = self.recording.undo()
            case {"do": "save"}:
                self._autosave.save(self._usable_script().text)
                self._message = f"Saved {self._autosave.script}", False
            case _:
                if changed := self._after_editing(command):
                    self.recording.change(changed)
        self._picking = None

    def _after_picking(self, picking: Mapping[str, Any], pointer: Pointer) -> RecordingState:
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
            case {"do": "rename", "name": str(name), "to": str(new)}:
                return actions.rename(state, name, new)
            case {"do": "drop", "name": str(name)}:
                return actions.drop(state, name)
            case {"do": "unpage"}:
                return actions.mark_next(state, None, self._shown)
            case {"do": "switch", "name": str(name), "isInput": bool(is_input)}:
                return actions.switch_input(state, name, is_input=is_input)
        return None

    def _usable_script(self) -> ScriptText:
        text = self.recording.state.text
        if text is None or not _has_columns(text):
            raise InputError("There is nothing to collect yet. Go to a page that has your records.")
        return text

    def begin_preview(self) -> tuple[ScriptText, Mapping[str, str]] | None:
        """The script and its secrets, unless there is none to try or a preview is under way."""
        if self._preview and self._preview["isRunning"]:
            return None
        try:
            text = self._usable_script()
        except InputError as error:
            self.warn(str(error))
            return None
        self._preview = {"isRunning": True, "script": text.text}
        return text, self.recording.state.secrets

    def end_preview(self, preview: Preview) -> None:
        table = table_of(list(preview.rows[0]) if preview.rows else [], preview.rows)
        outcome = {
            "isRunning": False,
            "hasWorked": preview.has_worked,
            "lines": preview.lines,
            "table": table,
        }
        self._preview = (self._preview or {}) | outcome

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
            "picking": self._picking,
            "message": self._message and {"text": self._message[0], "isError": self._message[1]},
            "trial": self._preview,
        }


def _has_columns(text: ScriptText) -> bool:
    return any(not field.is_edge for node in text.script.nodes.values() for field in node.fields.values())
