"""Taking passwords, cookies and tokens out of a run's traffic.

Each secret gets a placeholder of its own, the same wherever it appears. So a page's masked token still makes the
masked request that was stored, and a replay needs no secret.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

from wndl_scrapy.engine.fetch import Failed, Fetch
from wndl_scrapy.engine.rows import as_text, fill
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Value
from wndl_scrapy.heuristics.credentials import (
    SHORTEST_TOKEN,
    is_credential_name,
    is_secret_member_name,
    is_session_cookie,
    is_session_token_name,
    split_scheme,
    tokens_in,
)
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.redaction import MASK, Redactor
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, RecordedRun, Traffic
from wndl_scrapy.web.address import is_web, split_login
from wndl_scrapy.web.form import PASSWORD_BOXES
from wndl_scrapy.web.page import Page

PLACEHOLDER = re.compile(r"masked-\w+?-here")

_ALREADY_MASKED = re.compile(f"({PLACEHOLDER.pattern}|{re.escape(MASK)})")
_TOKEN_HOLDERS = "input[type=hidden i][name][value], meta[name][content]"
# Each finds a name and its value. In a page, a value that is short or has a space is no token.
_MEMBER_OF_A_PAGE = re.compile(r'"([^"\\]{1,40})"\s*:\s*"([^"\\\s]{8,})"')
_MEMBER_OF_A_BODY = re.compile(r'"([^"\\]+)"\s*:\s*"([^"\\]+)"')
_QUERY_PARAMETER = re.compile(r"[?&]([^=&]+)=([^&]+)")


class Masker:
    """Collects the secrets in the cookies, pages and requests that it is shown, and then masks a whole run."""

    def __init__(self, plan: Plan, secret_inputs: Iterable[str]) -> None:
        self._secret_inputs = set(secret_inputs)
        for variable in plan.inputs:
            if is_credential_name(variable.name) or variable.name.lower() == "token":
                self._secret_inputs.add(variable.name)
        for hop in hops(plan.steps):
            if hop.login:
                self._secret_inputs.update(hop.login.password.names)
        # An ordered set, since the placeholders are numbered.
        self._secrets: dict[str, None] = {}
        self._password_controls: set[str] = set()

    @property
    def secrets(self) -> list[str]:
        return list(self._secrets)

    def see_cookies(self, header: str) -> None:
        """`header` is `name=value; name=value`."""
        for cookie in header.split(";"):
            name, _, value = cookie.strip().partition("=")
            value = value.strip('"')
            if is_session_cookie(name, value):
                self._add(value, unquote(value))

    def see_page(self, page: Page) -> None:
        page = _unpacked(page)
        self._add(*tokens_in(page.url.encode() + b" " + page.body))
        with suppress(PageError):
            if page.is_json:
                members = _MEMBER_OF_A_PAGE.findall(page.body.decode(errors="replace"))
                self._add(*(value for name, value in members if is_secret_member_name(name)))
            else:
                self._see_controls(page)

    def see_request(self, fetch: Fetch) -> None:
        self._add(*(as_text(fetch.values.get(name)) for name in self._secret_inputs))
        self._see_edge(fetch)
        for header in fetch.private_headers:
            if header.name.lower() == "cookie":
                self.see_cookies(header.value)
            elif is_credential_name(header.name) or is_session_token_name(header.name):
                self._add(split_scheme(header.value)[1])
        sent = _MEMBER_OF_A_BODY.findall(fetch.request.body.decode(errors="replace"))
        sent += _QUERY_PARAMETER.findall(fetch.request.url)
        self._add(*(unquote(value) for name, value in sent if is_credential_name(name)))

    def masked(self, recording: RecordedRun) -> RecordedRun:
        traffic = recording.traffic
        placeholders = self._placeholders(traffic)
        replacer = _Replacer(placeholders)
        inputs, masked_inputs = [], set[str]()
        for row in traffic.inputs:
            masked_row = {name: replacer.text(value) for name, value in row.items()}
            masked_inputs.update(name for name in row if row[name] != masked_row[name])
            inputs.append(masked_row)
        requests = tuple(map(replacer.request, traffic.requests))
        return RecordedRun(
            replace(traffic, inputs=tuple(inputs), requests=requests, masked=frozenset(masked_inputs)),
            Redactor(placeholders).data(recording.report),
        )

    def masked_body(self, page: Page) -> bytes:
        """One page by itself, with no secret in it."""
        return _Replacer(dict.fromkeys(self._secrets, MASK)).body(_unpacked(page))

    def _see_controls(self, page: Page) -> None:
        for control in page.document.select(f"{PASSWORD_BOXES}[name]"):
            self._password_controls.add(control.attr("name") or "")
            self._add(control.attr("value"))
        for holder in page.document.select(_TOKEN_HOLDERS):
            value = holder.attr("value") or holder.attr("content") or ""
            if len(value) >= SHORTEST_TOKEN and is_session_token_name(holder.attr("name") or ""):
                self._add(value)

    def _see_edge(self, fetch: Fetch) -> None:
        """The passwords that the edge sends as parameters, or signs in with."""
        hop = fetch.hop
        arguments: dict[str, Value] = {
            name: fill(value, fetch.values) for name, value in hop.arguments.items()
        }
        for param in hop.edge.query:
            if param.name in self._password_controls or is_credential_name(param.name):
                self._add(as_text(fill(param.value, arguments)))
        if hop.login:
            self._add(as_text(fill(hop.login.password, fetch.values)))

    def _placeholders(self, traffic: Traffic) -> dict[str, str]:
        """The placeholder for each secret."""
        placeholders: dict[str, str] = {}
        for row in traffic.inputs:
            for name, value in row.items():
                if value and (name in self._secret_inputs or value in self._secrets):
                    placeholders.setdefault(value, f"masked-input{len(placeholders) + 1}-here")
                elif is_web(value) and (login := split_login(value)[1]):
                    self._add(login[1])
        for number, value in enumerate(self._secrets, 1):
            placeholders.setdefault(value, f"masked-{number}-here")
        return placeholders

    def _add(self, *values: str | None) -> None:
        self._secrets.update(dict.fromkeys(filter(None, values)))


class _Replacer:
    """Puts each secret's placeholder in its place."""

    def __init__(self, placeholders: dict[str, str]) -> None:
        self._secrets: list[tuple[str, Redactor, str]] = []
        for secret in sorted(placeholders, key=len, reverse=True):
            # No escaping changes a secret's longest word, which is much quicker to look for.
            longest_word = max(re.findall("[a-z0-9]*", secret.lower()), key=len)
            self._secrets.append((longest_word, Redactor([secret]), placeholders[secret]))

    def text(self, text: str) -> str:
        lowered = text.lower()
        for longest_word, redactor, placeholder in self._secrets:
            if longest_word in lowered:
                # What is masked already stays whole, though a secret may be one of its words.
                parts = _ALREADY_MASKED.split(text)
                parts[::2] = [redactor.text(part).replace(MASK, placeholder) for part in parts[::2]]
                text = "".join(parts)
        return text

    def request(self, recorded: RecordedRequest) -> RecordedRequest:
        sent, answer = recorded.sent, recorded.answer
        headers = tuple(map(self.text, sent.headers))
        sent = replace(sent, url=self.text(sent.url), body=self.text(sent.body), headers=headers)
        if isinstance(answer, Page):
            answer = _unpacked(answer)
            response_headers = {name: self.text(value) for name, value in answer.headers.items()}
            answer = replace(
                answer, url=self.text(answer.url), body=self.body(answer), headers=response_headers
            )
        elif isinstance(answer, Failed):
            answer = replace(answer, reason=self.text(answer.reason))
        return replace(recorded, sent=sent, answer=answer)

    def body(self, page: Page) -> bytes:
        if not self._secrets:
            return page.body
        codec = "utf-8"
        with suppress(PageError):
            if not page.is_json:
                # A copy is parsed, so that the page itself does not keep a tree.
                codec = replace(page).document.encoding or codec
        # With surrogateescape, bytes that are not text come back as they were.
        try:
            text = page.body.decode(codec, "surrogateescape")
        except (LookupError, UnicodeError):
            codec = "latin-1"
            text = page.body.decode(codec)
        masked = self.text(text)
        return page.body if masked == text else masked.encode(codec, "surrogateescape")


def _unpacked(page: Page) -> Page:
    """A packed file is kept unpacked, since only then can its secrets be masked."""
    with suppress(PageError):
        return page.unpacked()
    return page
