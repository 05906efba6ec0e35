"""The answers that are files: exports, a run's own files, what agents have downloaded, and maps."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from wndl_scrapy.language.diagram import map_svg
from wndl_scrapy.manager.job.egg import unzipped
from wndl_scrapy.manager.job.orders import LOG, REFUSED
from wndl_scrapy.manager.run_states import RunStates
from wndl_scrapy.manager.store.export import MEDIA_TYPES, TEXT_FORMATS
from wndl_scrapy.manager.ui.queries import RefusalError, whole_number
from wndl_scrapy.manager.ui.views import Views

_CHUNKS_AT_ONCE = 64
_DRAWING_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Downloads:
    def __init__(self, run_states: RunStates, views: Views) -> None:
        self._run_states, self._views = run_states, views

    async def map(self, request: web.Request) -> web.Response:
        if (agent := self._run_states.agent_set.agents.get(request.match_info["name"])) is None:
            raise RefusalError(404, "No agent of this name has a script that can be read")
        policy = {"Content-Security-Policy": _DRAWING_POLICY}
        return web.Response(
            text=map_svg(agent.script.compiled.script), content_type="image/svg+xml", headers=policy
        )

    async def export(self, request: web.Request) -> web.StreamResponse:
        kind, name, file_format = (request.match_info[key] for key in ("kind", "name", "format"))
        chunks = self._views.rows.exported(request.query, kind, name, file_format)
        media_type = MEDIA_TYPES[file_format] + ("; charset=utf-8" if file_format in TEXT_FORMATS else "")
        view = f"-{request.query['view']}" if request.query.get("view") else ""
        return await _stream(request, chunks, _attachment(f"{name}{view}.{file_format}", media_type))

    async def run_file(self, request: web.Request) -> web.StreamResponse:
        run, kind = self._views.find_run(request.match_info["number"]), request.match_info["kind"]
        headers = {"Content-Type": "text/plain; charset=utf-8"}
        if kind != LOG:
            headers = _attachment(f"run-{run['id']}.jsonl", MEDIA_TYPES["jsonl"])
        return await _stream(request, self._views.run_lines(run, kind), headers)

    async def refused_page(self, request: web.Request) -> web.Response:
        """It is another site's page, so it runs nothing, loads nothing, and is not of the manager's origin."""
        run, name = self._views.find_run(request.match_info["number"]), request.match_info["name"]
        shard = whole_number(request.match_info, "shard", 1)
        packed = self._run_states.archive.read(run["agent"], run["id"], shard, REFUSED)
        if not packed or (body := unzipped(packed).get(name)) is None:
            raise RefusalError(404, f"Run {run['id']} has kept no such page")
        headers = {"Content-Security-Policy": f"sandbox; {_DRAWING_POLICY}; frame-ancestors 'none'"}
        media_type = "text/html" if name.endswith(".html") else "text/plain"
        return web.Response(body=body, content_type=media_type, headers=headers)

    async def downloaded_file(self, request: web.Request) -> web.StreamResponse:
        with suppress(ValueError, OSError):
            if (path := self._run_states.archive.downloaded_file(request.match_info["path"])).is_file():
                return await _stream(
                    request, _chunks_of(path), _attachment(path.name, "application/octet-stream")
                )
        raise RefusalError(
            404, "The data folder has no such file; the agent may have a FILES_STORE of its own"
        )


def _attachment(name: str, media_type: str) -> dict[str, str]:
    return {
        "Content-Type": media_type,
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
    }


def _chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(1 << 16):
            yield chunk


async def _stream(
    request: web.Request, chunks: Iterator[bytes], headers: dict[str, str]
) -> web.StreamResponse:
    def take() -> bytes:
        return b"".join(islice(chunks, _CHUNKS_AT_ONCE))

    # An export that cannot be made fails here, while the answer can still be an error.
    data = await asyncio.to_thread(take)
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    with suppress(ConnectionError):
        while request.method == "GET" and data:
            await response.write(data)
            data = await asyncio.to_thread(take)
    return response
