"""The requests that add, change and remove agents, and the view of a draft."""

from __future__ import annotations

import asyncio
from base64 import b64decode
from typing import Any
from urllib.parse import quote, urlsplit

from aiohttp import web

from wndl_scrapy.errors import InputError
from wndl_scrapy.language.source import Source
from wndl_scrapy.manager.edit.drafts import AgentDraft, Drafts
from wndl_scrapy.manager.edit.editor import AgentEditor, NewAgent
from wndl_scrapy.manager.edit.scripts import with_columns, with_key
from wndl_scrapy.manager.service import Manager
from wndl_scrapy.manager.ui.queries import Query, RefusalError, View
from wndl_scrapy.manager.ui.row_views import RowViews, likely_key

_ROWS_SHOWN = 8
_KINDS: dict[type, str] = {str: "text", bool: "true or false", dict: "an object"}


class EditRoutes:
    """An answer has a `message` for the person, and may have a `location` to go on to."""

    def __init__(self, manager: Manager, rows: RowViews) -> None:
        self._editor, self._drafts, self._rows = AgentEditor(manager), Drafts(manager), rows

    async def start_draft(self, request: web.Request) -> web.Response:
        body = await _body(request)
        draft = self._drafts.start(_member(body, "url", str), with_details=_member(body, "details", bool))
        return web.json_response({"draft": draft, "location": f"/drafts/{draft}"}, status=202)

    def draft(self, query: Query, draft: str) -> View:
        stored = self._draft(draft)
        view = {"draft": draft, "url": stored.url, "done": stored.is_done, "problem": stored.problem}
        if (found := stored.found) is None:
            return view
        return view | {
            "name": (urlsplit(stored.url).hostname or "").removeprefix("www."),
            "script": found.text,
            "columns": found.columns,
            "rows": found.rows[:_ROWS_SHOWN],
            "key": found.key or likely_key([dict(row) for row in found.rows]),
            "report": found.report,
            "notes": found.notes,
        }

    async def add(self, request: web.Request) -> web.Response:
        body = await _body(request)
        name, inputs = _member(body, "name", str).strip(), _member(body, "inputs", dict)
        if not all(isinstance(value, str) for value in inputs.values()):
            raise RefusalError(400, "Each of the inputs must be text")
        script = await asyncio.to_thread(self._drafted_script if "draft" in body else _uploaded_script, body)
        await self._editor.add(NewAgent(name, script, _member(body, "timer", str), inputs))
        answer = {"message": f"{name} is saved, and its first run is on its way.", "location": _page_of(name)}
        return web.json_response(answer, status=201)

    async def set_timer(self, request: web.Request) -> web.Response:
        name = self._rows.find(request.match_info["name"])["name"]
        await self._editor.set_timer(name, _member(await _body(request), "timer", str))
        return web.json_response({"message": "The timer is saved in the agents file."})

    async def set_key(self, request: web.Request) -> web.Response:
        name = self._rows.find(request.match_info["name"])["name"]
        if not (column := _member(await _body(request), "column", str)):
            raise RefusalError(400, "This needs the column that is to be the Key")
        await self._editor.set_key(name, column)
        return web.json_response({"message": f"The script now has the Key {column}."})

    async def remove(self, request: web.Request) -> web.Response:
        agent = self._rows.find(request.match_info["name"])
        await self._editor.remove(agent["name"], agent["id"])
        return web.json_response(
            {"message": f"{agent['name']} is removed. Its rows and its script are kept."}
        )

    def _draft(self, draft: str) -> AgentDraft:
        if found := self._drafts.get(draft):
            return found
        raise RefusalError(404, "This draft is gone, as the manager has restarted; paste the address again")

    def _drafted_script(self, body: dict[str, Any]) -> bytes:
        if (found := self._draft(_member(body, "draft", str)).found) is None:
            raise InputError("This draft has no script")
        names = {column: column for column in found.columns} | _member(body, "columns", dict)
        if not all(isinstance(name, str | None) for name in names.values()):
            raise RefusalError(400, "Each of the columns must be a new name, or null to drop it")
        key = _member(body, "key", str) if "key" in body else found.key
        if key and names.get(key) is None:
            raise InputError(f"The Key {key} is not among the columns that are kept; choose another")
        source = with_columns(with_key(Source("the script", found.text), None, None), names)
        return with_key(source, None, key and names[key]).text.encode()


def _uploaded_script(body: dict[str, Any]) -> bytes:
    """The page sends base64, as a script may be in any encoding."""
    try:
        text: str = _member(body, "script", str)
        return text.encode() or b64decode(_member(body, "script_base64", str))
    except ValueError:
        raise RefusalError(400, "The script is neither text nor base64") from None


def _page_of(name: str) -> str:
    return f"/agents/{quote(name, safe='')}"


async def _body(request: web.Request) -> dict[str, Any]:
    try:
        body = await request.json()
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise RefusalError(400, "The request's body must be a JSON object")
    return body


def _member(body: dict[str, Any], name: str, kind: type) -> Any:
    """One that is left out is empty."""
    value = body.get(name)
    if value is not None and not isinstance(value, kind):
        raise RefusalError(400, f"{name} must be {_KINDS[kind]}")
    return kind() if value is None else value
