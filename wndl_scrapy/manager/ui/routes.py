"""The HTTP side. Each view is a page at its path, and JSON at the same path under /api."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from wndl_scrapy import limits
from wndl_scrapy.errors import WndlError
from wndl_scrapy.manager.service import Manager
from wndl_scrapy.manager.store.export import MEDIA_TYPES
from wndl_scrapy.manager.store.values import json_text
from wndl_scrapy.manager.ui.access import HEADERS, PageGuard
from wndl_scrapy.manager.ui.downloads import Downloads
from wndl_scrapy.manager.ui.edit_routes import EditRoutes
from wndl_scrapy.manager.ui.pages import render
from wndl_scrapy.manager.ui.queries import RefusalError, View
from wndl_scrapy.manager.ui.views import Views

# An uploaded script comes as base64.
_LARGEST_BODY = 2 * limits.SCRIPT_BYTES


def application(manager: Manager, token: str) -> web.Application:
    views = Views(manager)
    site = _Site(manager, views, PageGuard(token, manager.database))
    edits, files = EditRoutes(manager, views.rows), Downloads(manager.run_states, views)
    app = web.Application(middlewares=[site.guard], client_max_size=_LARGEST_BODY)
    app.on_response_prepare.append(_add_headers)
    shown: list[tuple[str, str, Callable[..., View]]] = [
        ("/agents", "agents", views.agents),
        ("/agents/{name}", "agent", views.agent),
        ("/agents/{name}/rows", "rows", views.agent_rows),
        ("/agents/{name}/records/{record}", "history", views.rows.history),
        ("/runs/{number}", "run", views.run),
        ("/collections", "collections", views.collections),
        ("/collections/{name}", "rows", views.rows.of_collection),
        ("/drafts/{draft}", "draft", edits.draft),
    ]
    for path, template, view in shown:
        app.router.add_get(path, partial(_page, template, view))
        app.router.add_get(f"/api{path}", partial(_data, view))
    app.add_routes(
        [
            web.get("/", partial(_page, "agents", views.agents)),
            web.get("/new", partial(_page, "new", lambda query: {})),
            web.get("/api/agents/{name}/map.svg", files.map),
            web.get(
                f"/api/{{kind:agents|collections}}/{{name}}/export.{{format:{'|'.join(MEDIA_TYPES)}}}",
                files.export,
            ),
            web.get("/api/runs/{number}/{kind:rows|log}", files.run_file),
            web.get("/api/runs/{number}/refused/{shard}/{name}", files.refused_page),
            web.get("/api/files/{path:[^/]+/.+}", files.downloaded_file),
            web.post("/api/agents/{name}/run", site.run),
            web.post("/api/agents/{name}/cancel", site.cancel),
            web.post("/api/agents/{name}/pause", site.pause),
            web.post("/api/agents/{name}/resume", site.resume),
            web.post("/api/agents/{name}/snapshot", site.accept_site),
            web.post("/api/agents/{name}/repair", site.repair),
            web.post("/api/agents/{name}/repair/{proposal}", site.repair),
            web.post("/api/drafts", edits.start_draft),
            web.post("/api/agents", edits.add),
            web.post("/api/agents/{name}/timer", edits.set_timer),
            web.post("/api/agents/{name}/key", edits.set_key),
            web.delete("/api/agents/{name}", edits.remove),
            web.post("/api/session", site.sign_in),
            web.delete("/api/session", site.sign_out),
            web.static("/static", Path(__file__).with_name("static")),
        ]
    )
    return app


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _html(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")


async def _page(template: str, view: Callable[..., View], request: web.Request) -> web.Response:
    def build() -> bytes:
        return render(template, view=view(request.query, **request.match_info), query=request.query)

    return _html(await asyncio.to_thread(build))


async def _data(view: Callable[..., View], request: web.Request) -> web.Response:
    return web.json_response(
        await asyncio.to_thread(view, request.query, **request.match_info), dumps=json_text
    )


class _Site:
    def __init__(self, manager: Manager, views: Views, access: PageGuard) -> None:
        self._manager, self._views, self._access = manager, views, access

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._check_access(request)
            return await handler(request)
        except RefusalError as error:
            status, message = error.status, str(error)
        except WndlError as error:
            status, message = 409, str(error)
        except web.HTTPRequestEntityTooLarge:
            status, message = 413, f"A script may have {limits.SCRIPT_BYTES // limits.MEGABYTE} MB at most"
        except web.HTTPClientError as error:
            status, message = error.status, error.reason
        if request.path.startswith("/api/"):
            return web.json_response({"error": message}, status=status)
        return _html(render("sign_in") if status == 401 else render("refusal", message=message), status)

    def _check_access(self, request: web.Request) -> None:
        if not (request.path.startswith("/static/") or self._access.may_read(request)):
            raise RefusalError(401, "This needs the token; send Authorization: Bearer TOKEN")
        if request.method not in ("GET", "HEAD") and not self._access.may_act(request):
            raise RefusalError(403, "Only the manager's own page, or a request with the token, may do this")

    async def sign_in(self, request: web.Request) -> web.Response:
        if not self._access.has_token(request):
            raise RefusalError(401, "Signing in needs the token")
        response = web.json_response({})
        self._access.sign_in(request, response)
        return response

    async def sign_out(self, request: web.Request) -> web.Response:
        response = web.json_response({})
        self._access.sign_out(request, response)
        return response

    def _agent(self, request: web.Request) -> sqlite3.Row:
        return self._views.rows.find(request.match_info["name"])

    def _check_may_run(self, agent: sqlite3.Row) -> None:
        if agent["name"] not in self._manager.run_states.agent_set.agents:
            raise RefusalError(409, agent["problem"] or f"{agent['name']} is not in the agents file")
        if self._manager.run_states.active_run(agent["id"]):
            raise RefusalError(409, f"{agent['name']} already has a run under way")

    async def run(self, request: web.Request) -> web.Response:
        self._check_may_run(agent := self._agent(request))
        return web.json_response({"run": self._manager.run_now(agent["name"])}, status=202)

    async def cancel(self, request: web.Request) -> web.Response:
        agent = self._agent(request)
        if not self._manager.cancel(agent["id"]):
            raise RefusalError(409, f"{agent['name']} has no run under way")
        return web.json_response({})

    async def pause(self, request: web.Request) -> web.Response:
        agent = self._agent(request)
        news = ", and its queued run is cancelled" if self._manager.pause(agent["id"]) else ""
        if self._manager.run_states.active_run(agent["id"]):
            news = ". The run that has begun goes on"
        return web.json_response({"message": f"{agent['name']} is paused{news}."})

    async def resume(self, request: web.Request) -> web.Response:
        name = self._agent(request)["name"]
        self._manager.resume(name)
        return web.json_response({"message": f"{name} is on its timer again."})

    async def accept_site(self, request: web.Request) -> web.Response:
        self._check_may_run(agent := self._agent(request))
        self._manager.run_states.accept_site(agent["name"])
        message = "It runs now. If the run is complete, its rows and pages are taken as right."
        return web.json_response(
            {"run": self._manager.run_now(agent["name"]), "message": message}, status=202
        )

    async def repair(self, request: web.Request) -> web.Response:
        name = self._agent(request)["name"]
        if proposal := request.match_info.get("proposal"):
            self._manager.repairs.accept(name, proposal)
        else:
            self._manager.repairs.ask(name)
        return web.json_response({}, status=202)
