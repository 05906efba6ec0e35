"""Taking passwords, cookies and tokens out of a run's traffic.

Each secret gets a stand-in of its own, the same wherever it appears. So a page's masked token still makes the
masked request that was stored, and a replay needs no secret.
"""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

from wndl_scrapy.engine.fetch import Failed, Fetch
from wndl_scrapy.engine.rows import as_text, fill
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Value
from wndl_scrapy.heuristics.credentials import is_credential_name
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.redaction import MASK, Redactor
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, RecordedRun
from wndl_scrapy.web.address import is_web, split_login
from wndl_scrapy.web.page import Page

STAND_IN = re.compile(r"masked-\w+?-here")

_OF_A_SESSION = re.compile(r"sess|sid|token|auth|csrf|xsrf|nonce|login|member|jwt|remember", re.IGNORECASE)
_TOKEN_HOLDERS = "input[type=hidden i][name][value], meta[name][content]"
_TOKEN_NAME = re.compile(r"csrf|xsrf|token|nonce|session", re.IGNORECASE)
# In data, `session_date` and `token_name` are ordinary members.
_TOKEN_MEMBER = re.compile(r"csrf|xsrf|(?:token|nonce|jwt|session(?:_?id|_?key)?)$", re.IGNORECASE)
# In a link, an attribute or a page's program.
_LOOSE_TOKEN = re.compile(
    rb"""(?:token|csrf|jwt|secret|sess(?:ion)?[_-]?id|api[_-]?key)["']? ?[:=] ?["']?([\w.~+%-]{16,})""",
    re.IGNORECASE,
)
_JSON_MEMBER = re.compile(r'"([^"\\]{1,40})"\s*:\s*"([^"\\\s]{8,})"')
# A shorter value, such as a cookie's `en` or `1`, is all over any page and opens no account.
_SHORTEST_TOKEN = 6
_RANDOM = re.compile(r"(?=.*\d)\S{12,}")
_SCHEME = re.compile(r"^(?:Bearer|Basic|Token) +", re.IGNORECASE)


class Masker:
    def __init__(self, plan: Plan, secret_inputs: Iterable[str]) -> None:
        names = [variable.name for variable in plan.inputs]
        self._inputs = {*secret_inputs, *(n for n in names if is_credential_name(n) or n.lower() == "token")}
        for hop in hops(plan.steps):
            self._inputs.update(hop.login.password.names if hop.login else ())
        self._values: dict[str, None] = {}
        self._password_controls: set[str] = set()

    @property
    def secrets(self) -> list[str]:
        return list(self._values)

    def see_cookies(self, header: str) -> None:
        """`header` is `name=value; name=value`."""
        for name, _, value in (pair.strip().partition("=") for pair in header.split(";")):
            value = value.strip('"')
            if _RANDOM.fullmatch(value) or (len(value) >= _SHORTEST_TOKEN and _OF_A_SESSION.search(name)):
                self._add(value, unquote(value))

    def see_page(self, page: Page) -> None:
        loose = (found.decode() for found in _LOOSE_TOKEN.findall(page.url.encode() + b" " + page.body))
        self._add(*filter(_RANDOM.fullmatch, loose))
        with suppress(PageError):
            if page.is_json:
                members = _JSON_MEMBER.findall(page.body.decode(errors="replace"))
                self._add(
                    *(v for name, v in members if is_credential_name(name) or _TOKEN_MEMBER.search(name))
                )
                return
            for control in page.document.select("input[type=password i][name]"):
                self._password_controls.add(control.attr("name") or "")
                self._add(control.attr("value"))
            for holder in page.document.select(_TOKEN_HOLDERS):
                value = holder.attr("value") or holder.attr("content") or ""
                if len(value) >= _SHORTEST_TOKEN and _TOKEN_NAME.search(holder.attr("name") or ""):
                    self._add(value)

    def see_request(self, fetch: Fetch) -> None:
        hop = fetch.hop
        arguments: dict[str, Value] = {
            name: fill(value, fetch.values) for name, value in hop.arguments.items()
        }
        self._add(*(as_text(fetch.values.get(name)) for name in self._inputs))
        for param in hop.edge.query:
            if param.name in self._password_controls or is_credential_name(param.name):
                self._add(as_text(fill(param.value, arguments)))
        if hop.login:
            self._add(as_text(fill(hop.login.password, fetch.values)))
        for header in fetch.private_headers:
            if header.name.lower() == "cookie":
                self.see_cookies(header.value)
            elif is_credential_name(header.name) or _TOKEN_NAME.search(header.name):
                self._add(_SCHEME.sub("", header.value))
        members = re.findall(r'"([^"\\]+)"\s*:\s*"([^"\\]+)"', fetch.request.body.decode(errors="replace"))
        members += re.findall(r"[?&]([^=&]+)=([^&]+)", fetch.request.url)
        self._add(*(unquote(value) for name, value in members if is_credential_name(name)))

    def masked(self, recording: RecordedRun) -> RecordedRun:
        traffic = recording.traffic
        stand_ins: dict[str, str] = {}
        for row in traffic.inputs:
            for name, value in row.items():
                if value and (name in self._inputs or value in self._values):
                    stand_ins.setdefault(value, f"masked-input{len(stand_ins) + 1}-here")
                elif is_web(value) and (login := split_login(value)[1]):
                    self._add(login[1])
        for number, value in enumerate(self._values, 1):
            stand_ins.setdefault(value, f"masked-{number}-here")
        mask = _Mask(stand_ins)
        inputs = tuple({name: mask.text(value) for name, value in row.items()} for row in traffic.inputs)
        changed = (
            name
            for old, new in zip(traffic.inputs, inputs, strict=True)
            for name in old
            if old[name] != new[name]
        )
        trips = tuple(map(mask.trip, traffic.trips))
        return RecordedRun(
            replace(traffic, inputs=inputs, trips=trips, masked=frozenset(changed)),
            Redactor(stand_ins).data(recording.report),
        )

    def _add(self, *values: str | None) -> None:
        self._values.update(dict.fromkeys(filter(None, values)))


class _Mask:
    def __init__(self, stand_ins: dict[str, str]) -> None:
        self._secrets = [
            # A secret's longest word is spelt alike everywhere, and is much quicker to look for.
            (
                max(re.findall("[a-z0-9]*", secret.lower()), key=len),
                Redactor(_spellings(secret)),
                stand_ins[secret],
            )
            for secret in sorted(stand_ins, key=len, reverse=True)
        ]

    def text(self, text: str) -> str:
        folded = text.lower()
        for word, redactor, stand_in in self._secrets:
            if word in folded:
                # What is masked already stays whole, though a secret may be one of its words.
                parts = re.split(f"({STAND_IN.pattern}|{re.escape(MASK)})", text)
                parts[::2] = [redactor.text(part).replace(MASK, stand_in) for part in parts[::2]]
                text = "".join(parts)
        return text

    def trip(self, trip: RecordedRequest) -> RecordedRequest:
        sent, answer = trip.sent, trip.answer
        headers = tuple(map(self.text, sent.headers))
        sent = replace(sent, url=self.text(sent.url), body=self.text(sent.body), headers=headers)
        if isinstance(answer, Page):
            kept = {name: self.text(value) for name, value in answer.headers.items()}
            answer = replace(answer, url=self.text(answer.url), body=self._body(answer), headers=kept)
        elif isinstance(answer, Failed):
            answer = Failed(self.text(answer.reason))
        return replace(trip, sent=sent, answer=answer)

    def _body(self, page: Page) -> bytes:
        if not self._secrets:
            return page.body
        codec = "utf-8"
        with suppress(PageError):
            codec = codec if page.is_json else replace(page).document.encoding or codec
        # With surrogateescape, bytes that are not text come back as they were.
        try:
            text = page.body.decode(codec, "surrogateescape")
        except (LookupError, UnicodeError):
            text = page.body.decode(codec := "latin-1")
        masked = self.text(text)
        return page.body if masked == text else masked.encode(codec, "surrogateescape")


def _spellings(secret: str) -> Iterator[str]:
    """As markup and JSON write it. The Redactor knows how addresses do."""
    escaped = html.escape(secret)
    yield from (secret, escaped, html.escape(secret, quote=False), json.dumps(secret)[1:-1])
    yield from (escaped.replace("&#x27;", apostrophe) for apostrophe in ("&#39;", "&#039;", "&apos;", "'"))
    yield escaped.encode("ascii", "xmlcharrefreplace").decode()
