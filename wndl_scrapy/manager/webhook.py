"""Posting events to the webhook, in order and at least once. An event stays in the database until it is taken."""

from __future__ import annotations

import asyncio
import json
import logging
import sqlite3
from collections import Counter
from http import HTTPStatus

import aiohttp

from wndl_scrapy.manager.events import NEW_ROWS
from wndl_scrapy.manager.run_states import RunStates
from wndl_scrapy.manager.store.tables import CHANGES, CURRENT, Tables
from wndl_scrapy.manager.store.values import json_text
from wndl_scrapy.phrases import counted
from wndl_scrapy.web.json_text import load_json

logger = logging.getLogger("wndl.manager")

_POLL_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 300
# These refuse one event for what it is. Sending it again would hold up all the later ones for ever.
_FINAL = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
_NEWS = {"broke": "broke", "recovered": "has recovered", "suspect": "may have broken"}


class Webhook:
    def __init__(self, run_states: RunStates, session: aiohttp.ClientSession) -> None:
        self._run_states, self._session = run_states, session
        # It never holds the address, which is often a secret.
        self.problem: str | None = None

    async def deliver(self) -> None:
        database, pause = self._run_states.database, _POLL_SECONDS
        while True:
            url = self._run_states.agent_set.config.webhook
            event = database.one("SELECT * FROM events ORDER BY id LIMIT 1")
            if not url or not event:
                await asyncio.sleep(_POLL_SECONDS)
            elif await self._post(url, event):
                database.change("DELETE FROM events WHERE id = ?", event["id"])
                pause = _POLL_SECONDS
            else:
                await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE_SECONDS))

    async def _post(self, url: str, event: sqlite3.Row) -> bool:
        """Whether the event is done with."""
        try:
            async with self._session.post(
                url,
                data=json_text(self._body(event)).encode(),
                headers={"Content-Type": "application/json"},
                timeout=aiohttp.ClientTimeout(30),
                allow_redirects=False,
            ) as response:
                status = response.status
        except (aiohttp.ClientError, TimeoutError, UnicodeError) as error:
            self._note(f"The webhook does not answer ({type(error).__name__}); its events are kept")
            return False
        if status < HTTPStatus.MULTIPLE_CHOICES:
            self.problem = None
            return True
        fate = f"event {event['id']} is dropped" if status in _FINAL else "its events are kept"
        self._note(f"The webhook answered HTTP {status}; {fate}")
        return status in _FINAL

    def _note(self, problem: str) -> None:
        if problem != self.problem:
            logger.warning("%s", problem)
        self.problem = problem

    def _body(self, event: sqlite3.Row) -> dict[str, object]:
        body = {"id": event["id"], **json.loads(event["body"])}
        database, span = self._run_states.database, (event["first_row"], event["last_row"])
        tables = Tables(database, database.all("SELECT * FROM agents WHERE id = ?", event["agent"]))
        if body["event"] == NEW_ROWS:
            rows = body["rows"] = list(tables.ever_seen().where("words.rowid BETWEEN ? AND ?", *span).every())
            news = f"found {counted(len(rows), 'new row')}"
        elif body["event"] == CHANGES:
            table = tables.changes(run=body["run"]).where("changes.id BETWEEN ? AND ?", *span)
            rows = body["rows"] = list(table.every(table.marks))
            counts = Counter(row["_change"] for row in rows)
            news = "has changes: " + ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
        elif body["event"] == CURRENT:
            query = "SELECT data FROM json_each(?) CROSS JOIN rows ON rows.id = value ORDER BY json_each.key"
            body["rows"] = [load_json(data) for (data,) in database.all(query, json.dumps(body["rows"]))]
            news = f"has other rows now (part {body['part']} of {body['parts']})"
        else:
            news = _NEWS[body["event"]]
        # Chat services show this field, and read markup in it, so it holds nothing from a page.
        return body | {"text": f"{body['agent']} {news}"}
