"""Answering the panel and the page. It knows no browser, and is used by one thread."""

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
from wndl_scrapy.record.panel.recording import Recording
from wndl_scrapy.record.panel.view import outlines, table_of, view_of
from wndl_scrapy.web.page import Page


class PanelController:
    def __init__(self, recording: Recording, keeper: Autosave) -> None:
        self.recording, self._keeper = recording, keeper
        self._shown = Page("about:blank", b"", "text/html")
        # What the next click in the page is for: "column" (with a `name`, to correct it) or "next".
        self._picking: Mapping[str, Any] | None = None
        self._message: tuple[str, bool] | None = None
        self._trial: dict[str, Any] | None = None
        # Where the browser should go back to.
        self.way_back: str | None = None

    def hear(self, exchange: HttpExchange) -> None:
        self.recording.heard(exchange)

    def warn(self, text: str) -> None:
        self._message = text, True

    def from_page(self, message: Mapping[str, Any]) -> None:
        """Nothing that the page's side says can save or run anything."""
        if "markup" in message:
            self._shown = Page(
                message["address"], message["markup"].encode(errors="replace"), "text/html; charset=utf-8"
            )
            self.recording.saw(self._shown)
        match message["kind"]:
            case "touched":
                self.recording.touched()
                self._message = None
            case "typed":
                self.recording.typed(message["box"], message["value"], is_password=message["isPassword"])
            case "cancelled":
                self._picking = None
            case "picked" if self._picking:
                self.from_panel({"do": "point", "path": message["path"]})

    def from_panel(self, order: Mapping[str, Any]) -> None:
        self._message = None
        try:
            self._obey(order)
        except WndlError as error:
            self.warn(str(error))

    def _obey(self, order: Mapping[str, Any]) -> None:
        recording, state = self.recording, self.recording.state
        match order:
            case {"do": "pick"}:
                self._picking = order
                return
            case {"do": "point"} if self._picking:
                pointer = Pointer(order.get("path"), order.get("text", ""))
                arrival = state.current and state.arrival_at(state.current)
                is_framed = pointer.path is None and arrival and arrival.role is RequestRole.FRAME
                shown = arrival.page if arrival and is_framed else self._shown
                if self._picking["what"] == "next":
                    recording.change(actions.mark_next(state, pointer, shown))
                else:
                    recording.change(actions.teach(state, pointer, shown, self._picking.get("name")))
            case {"do": "take", "number": int(number)}:
                recording.change(actions.take(state, number))
            case {"do": "rename", "name": str(name), "to": str(new)}:
                recording.change(actions.rename(state, name, new))
            case {"do": "drop", "name": str(name)}:
                recording.change(actions.drop(state, name))
            case {"do": "unpage"}:
                recording.change(actions.mark_next(state, None, self._shown))
            case {"do": "switch", "name": str(name), "isInput": bool(is_input)}:
                recording.change(actions.switch_input(state, name, is_input=is_input))
            case {"do": "focus", "stop": int(number)}:
                recording.state = replace(state, focus=number)
            case {"do": "undo"}:
                self.way_back = recording.undo()
            case {"do": "save"}:
                self._keeper.save(self._whole().text)
                self._message = f"Saved {self._keeper.script}", False
        self._picking = None

    def _whole(self) -> ScriptText:
        text = self.recording.state.text
        if text is None or not _has_columns(text):
            raise InputError("There is nothing to collect yet. Go to a page that has your records.")
        return text

    def begin_trial(self) -> tuple[ScriptText, Mapping[str, str]] | None:
        """The script and its secrets, unless there is none to try or a trial is under way."""
        if self._trial and self._trial["isRunning"]:
            return None
        try:
            text = self._whole()
        except InputError as error:
            self.warn(str(error))
            return None
        self._trial = {"isRunning": True, "script": text.text}
        return text, self.recording.state.secrets

    def end_trial(self, trial: Preview) -> None:
        table = table_of(list(trial.rows[0]) if trial.rows else [], trial.rows)
        outcome = {"isRunning": False, "hasWorked": trial.has_worked, "lines": trial.lines, "table": table}
        self._trial = (self._trial or {}) | outcome

    def settle(self) -> tuple[dict[str, Any], list[str]]:
        """Keeps the work, and gives what the panel shows and what the page outlines."""
        state, view, outlined = self.recording.state, {}, []
        try:
            self.recording.settle()
            view, outlined = view_of(state), outlines(state, self._shown)
            if state.text and _has_columns(state.text):
                self._keeper.keep(state.text.text)
        except WndlError as error:
            self.warn(str(error))
        return view | self.status() | {"isSaved": view.get("script", "") == self._keeper.saved}, outlined

    def status(self) -> dict[str, Any]:
        return {
            "file": self._keeper.script.name,
            "canUndo": self.recording.can_undo,
            "picking": self._picking,
            "message": self._message and {"text": self._message[0], "isError": self._message[1]},
            "trial": self._trial,
        }


def _has_columns(text: ScriptText) -> bool:
    return any(not field.is_edge for node in text.script.nodes.values() for field in node.fields.values())
