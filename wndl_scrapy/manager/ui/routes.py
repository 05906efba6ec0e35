"""The HTTP side. Each view is a page at its path, and JSON at the same path under /api."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from wndl_scrapy.errors import WndlError
from wndl_scrapy.language.diagram import map_svg
from wndl_scrapy.manager.job.orders import LOG
from wndl_scrapy.manager.service import Manager
from wndl_scrapy.manager.store.export import MEDIA_TYPES, TIMES, export
from wndl_scrapy.manager.store.repository import json_text
from wndl_scrapy.manager.ui.access import HEADERS, Access
from wndl_scrapy.manager.ui.pages import render
from wndl_scrapy.manager.ui.views import RefusalError, View, Views


def application(manager: Manager, token: str) -> web.Application:
    site = _Site(manager, Access(token))
    views = site.views
    app = web.Application(middlewares=[site.guard])
    app.on_response_prepare.append(_add_headers)
    shown: list[tuple[str, str, Callable[..., View]]] = [
        ("/agents", "agents", views.agents),
        ("/agents/{name}", "agent", views.agent),
        ("/agents/{name}/rows", "rows", views.agent_rows),
        ("/runs/{number}", "run", views.run),
        ("/collections", "collections", views.collections),
        ("/collections/{name}", "rows", views.collection_rows),
    ]
    for path, template, view in shown:
        app.router.add_get(path, partial(_page, template, view))
        app.router.add_get(f"/api{path}", partial(_data, view))
    app.router.add_get("/", partial(_page, "agents", views.agents))
    app.router.add_get("/api/agents/{name}/map.svg", site.map)
    app.router.add_get(
        "/api/{kind:agents|collections}/{name}/export.{format:jsonl|json|csv|xml}", site.export
    )
    app.router.add_get("/api/runs/{number}/{kind:rows|log}", site.run_file)
    app.router.add_post("/api/agents/{name}/{action:run|pause|resume|cancel}", site.act)
    app.router.add_post("/api/agents/{name}/repair", site.repair)
    app.router.add_post("/api/agents/{name}/repair/{proposal}", site.repair)
    app.router.add_post("/api/session", site.sign_in)
    app.router.add_delete("/api/session", site.sign_out)
    app.router.add_static("/static", Path(__file__).with_name("static"))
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


async def _stream(
    request: web.Request, chunks: Iterator[bytes], headers: dict[str, str]
) -> web.StreamResponse:
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    with suppress(ConnectionError):
        while request.method == "GET" and (data := await asyncio.to_thread(b"".join, islice(chunks, 64))):
            await response.write(data)
    return response


class _Site:
    def __init__(self, manager: Manager, access: Access) -> None:
        self._manager, self._access = manager, access
        self.views = Views(manager)

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if not (request.path.startswith("/static/") or self._access.may_read(request)):
                raise RefusalError(401, "This needs the token; send Authorization: Bearer TOKEN")
            if request.method not in ("GET", "HEAD") and not self._access.may_act(request):
                raise RefusalError(
                    403, "Only the manager's own page, or a request with the token, may do this"
                )
            return await handler(request)
        except RefusalError as error:
            status, message = error.status, str(error)
        except WndlError as error:
            status, message = 409, str(error)
        except web.HTTPClientError as error:
            status, message = error.status, error.reason
        if request.path.startswith("/api/"):
            return web.json_response({"error": message}, status=status)
        return _html(render("sign_in") if status == 401 else render("refusal", message=message), status)

    async def sign_in(self, request: web.Request) -> web.Response:
        response = web.json_response({})
        self._access.sign_in(request, response)
        return response

    async def sign_out(self, request: web.Request) -> web.Response:
        response = web.json_response({})
        self._access.sign_out(response)
        return response

    async def act(self, request: web.Request) -> web.Response:
        name, action = request.match_info["name"], request.match_info["action"]
        agent, manager = self.views.find(name), self._manager
        if action == "run":
            if name not in manager.run_states.agent_set.agents:
                raise RefusalError(409, agent["problem"] or f"{name} is not in the agents file")
            if (run := manager.run_now(name)) is None:
                raise RefusalError(409, f"{name} already has a run under way")
            return web.json_response({"run": run}, status=202)
        if action != "cancel":
            manager.set_paused(agent["id"], action == "pause")
        elif not manager.cancel(agent["id"]):
            raise RefusalError(409, f"{name} has no run under way")
        return web.json_response({})

    async def repair(self, request: web.Request) -> web.Response:
        name = self.views.find(request.match_info["name"])["name"]
        if proposal := request.match_info.get("proposal"):
            self._manager.repairs.accept(name, proposal)
        else:
            self._manager.repairs.ask(name)
        return web.json_response({}, status=202)

    async def map(self, request: web.Request) -> web.Response:
        if (agent := self._manager.run_states.agent_set.agents.get(request.match_info["name"])) is None:
            raise RefusalError(404, "No agent of this name has a script that can be read")
        policy = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
        return web.Response(
            text=map_svg(agent.script.compiled.script), content_type="image/svg+xml", headers=policy
        )

    async def export(self, request: web.Request) -> web.StreamResponse:
        kind, name, file_format = (request.match_info[key] for key in ("kind", "name", "format"))
        scope, columns, _ = self.views.table(kind, name)
        extras = TIMES if kind == "agents" else ("_agent", *TIMES)
        found = self._manager.run_states.repository.every(scope, request.query.get("q", ""))
        headers = {
            "Content-Type": f"{MEDIA_TYPES[file_format]}; charset=utf-8",
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.{file_format}",
        }
        chunks = export((row.values(*extras) for row in found), [*columns, *extras], file_format)
        return await _stream(request, chunks, headers)

    async def run_file(self, request: web.Request) -> web.StreamResponse:
        run, kind = self.views.find_run(request.match_info["number"]), request.match_info["kind"]
        headers = {"Content-Type": "text/plain; charset=utf-8"}
        if kind != LOG:
            headers = {
                "Content-Type": MEDIA_TYPES["jsonl"],
                "Content-Disposition": f"attachment; filename=run-{run['id']}.jsonl",
            }
        return await _stream(request, self.views.run_lines(run, kind), headers)
