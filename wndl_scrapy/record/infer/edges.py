"""Writing the values that an edge sends: as inputs, as secrets, as references to earlier pages, or as recorded."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from wndl_scrapy.extract.quoting import css_string
from wndl_scrapy.heuristics.credentials import (
    is_bearer_token_name,
    is_credential_name,
    is_password_name,
    is_user_name,
    split_scheme,
)
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.page_purpose import is_search_name
from wndl_scrapy.heuristics.pagination.words import NEVER_A_KEY
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.record.capture.json_paths import json_selector
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.capture.triggers import FormSubmission
from wndl_scrapy.record.infer.credentials import (
    SHORTEST_EMBEDDED_PASSWORD,
    is_private_token,
    is_token,
    passwords_in,
    script_headers,
)
from wndl_scrapy.record.infer.draft import (
    DraftEdge,
    DraftNode,
    ScriptDraft,
    has_reference,
    reference,
    written,
)
from wndl_scrapy.record.infer.json_records import page_members
from wndl_scrapy.record.infer.request_edge import request_edge
from wndl_scrapy.record.infer.sources import address_source_of, key_source_of, source_of
from wndl_scrapy.record.infer.visited_page import VisitedPage

_TEXT_BOXES = frozenset({"input", "text", "search", "textarea", "email"})
# Shorter values turn up in later requests by chance, so they are known again only under the same name.
_SHORTEST_TYPED_NUMBER = 4
_SHORTEST_CHOSEN_OPTION = 3


class EdgeWriter:
    """In each method, `path` has the pages before the edge, the nearest first.

    `given` has values that the caller has already settled, such as a counter or a record's key.
    """

    def __init__(
        self,
        draft: ScriptDraft,
        nodes: Mapping[VisitedPage, DraftNode],
        typed: Mapping[str, str],
        constants: Collection[str],
    ) -> None:
        """`typed` has the values that the user typed into any box, each with that box's name.

        The `constants` were typed too, but become no input.
        """
        self.draft = draft
        self._nodes, self._typed, self._constants = nodes, typed, constants
        # The input that each typed value became.
        self._input_by_value: dict[str, str] = {}
        self._input_by_name_and_value: dict[tuple[str, str], str] = {}

    def form_params(
        self,
        arrival: Arrival,
        submission: FormSubmission,
        path: Sequence[VisitedPage],
        given: Mapping[str, str],
    ) -> list[tuple[str, str]]:
        """The parameters that an edge to a form must send beyond the form's own."""
        changes = submission.changes
        # Passwords come first, so that they are known wherever else they stand.
        for name, values in changes.items():
            if values[0] and _is_password_control(name, submission):
                self.draft.secret("password", values[0])
        params = []
        for name, values in changes.items():
            for value in values:
                new = given.get(name) or self._control_value(name, value, submission, arrival, path)
                if new is not None:
                    params.append((name, new))
        return params + [(name, value) for name, value in given.items() if name not in changes]

    def _control_value(
        self, name: str, value: str, submission: FormSubmission, arrival: Arrival, path: Sequence[VisitedPage]
    ) -> str | None:
        """What to send for a control that was changed, or None to leave it as the page has it."""
        control_type = submission.type_of(name)
        if value in self.draft.secrets.values():
            return self.draft.secret("password", value)
        if control_type == "hidden":
            if is_token(name, value) and _has_own_value(name, submission):
                # The page was loaded twice, and will give a token of its own.
                return None
            return self._token(name, value, arrival, path) or self._masked(value)
        if control_type == "checkbox" or len(submission.changes[name]) > 1:
            return value
        is_text, is_login = control_type in _TEXT_BOXES, submission.has_password
        return self._new_input(name, value, is_text=is_text, is_login=is_login) or value

    def spelled_out_form(
        self, arrival: Arrival, submission: FormSubmission, path: Sequence[VisitedPage]
    ) -> DraftEdge:
        """A form's request from its parts. An edge to the form itself would send a box that the user unticked."""
        values = dict(self.form_params(arrival, submission, path, {}))
        for name, value in submission.sent:
            if name in values or submission.types.get(name) != "hidden":
                continue
            selector = (("CSS", f"input[name={css_string(name)}]::attr(value)"),)
            if value_of(selector, path[0].page) == value:
                values[name] = self.draft.page_reference(
                    self._nodes[path[0]], name_from(name, "token"), selector
                )
        slots = RequestParams(arrival.request).parameters
        given = {slot: values[slot.name] for slot in slots if has_reference(values.get(slot.name, ""))}
        return self.scripted_edge(arrival, path, given)

    def scripted_edge(
        self, arrival: Arrival, path: Sequence[VisitedPage], given: Mapping[ParamSlot, str]
    ) -> DraftEdge:
        """The edge for a request that no link or form makes."""
        sent, changes = RequestParams(arrival.request), dict(given)
        passwords = passwords_in(arrival, path[0].page if path else None)
        for password in passwords.values():
            self.draft.secret("password", password)
        for slot, value in sent.values.items():
            if slot in passwords:
                changes[slot] = self._masked(value, passwords[slot])
            elif value and slot not in changes:
                new = self._known_value(slot, value, arrival, path)
                new = new or self._input_if_typed(slot, value, is_login=bool(passwords))
                if new:
                    changes[slot] = new
        edge = request_edge(sent, changes)
        edge.headers += self.headers(arrival, path)
        return edge

    def headers(self, arrival: Arrival, path: Sequence[VisitedPage]) -> list[tuple[str, str]]:
        headers, passwords = [], passwords_in(arrival, None)
        for name, header in script_headers(arrival).items():
            scheme, value = split_scheme(header)
            token = None if name in passwords else self._token(name, value, arrival, path)
            headers.append((name.title(), scheme + (token or self._masked(value, passwords.get(name)))))
        # Browsers may leave the Authorization header out of a HAR file. A request that has only Accept needs one.
        lacks_credentials = len(headers) <= 1 and {"authorization", "cookie"}.isdisjoint(arrival.headers)
        if arrival.role is RequestRole.DATA and lacks_credentials and (token := self._login_token(path)):
            headers.append(("Authorization", f"Bearer {token}"))
        return headers

    def _login_token(self, path: Sequence[VisitedPage]) -> str | None:
        """A reference to the token that a login on the path answered with."""
        for visited in path:
            members = page_members(visited.page) if visited.is_login else []
            for member in members:
                if is_bearer_token_name(member.name):
                    return self.draft.page_reference(
                        self._nodes[visited], "token", json_selector(member.place)
                    )
        return None

    def _masked(self, value: str, password: str | None = None) -> str:
        """The value with a reference in place of the password, or of any secret too long to be there by chance."""
        if password:
            secrets = [password]
        else:
            secrets = [
                each for each in self.draft.secrets.values() if len(each) >= SHORTEST_EMBEDDED_PASSWORD
            ]
        for secret in secrets:
            value = value.replace(secret, self.draft.secret("password", secret))
        return value

    def _known_value(
        self, slot: ParamSlot, value: str, arrival: Arrival, path: Sequence[VisitedPage]
    ) -> str | None:
        """A reference to a value that was typed, or that a page gave, earlier on the path."""
        if not slot.is_in_path and value in self.draft.secrets.values():
            return self.draft.secret("password", value)
        return (
            self._earlier_input(slot, value)
            or self._token(slot.name, value, arrival, path)
            or self._key_in_address(slot, value, path)
            or self._key_in_page(slot, value, path)
        )

    def _earlier_input(self, slot: ParamSlot, value: str) -> str | None:
        name = self._input_by_name_and_value.get((slot.slug, value.casefold()))
        if name is None and not (value.isdecimal() and len(value) < _SHORTEST_TYPED_NUMBER):
            name = self._input_by_value.get(value.casefold())
        return self._input_reference(name) if name else None

    def _input_reference(self, name: str) -> str:
        # No field may take this name now: the edge could stand below it, and the field would hide the input.
        self.draft.taken.add(name)
        return reference(name)

    def _key_in_address(self, slot: ParamSlot, value: str, path: Sequence[VisitedPage]) -> str | None:
        """A reference to a record's key in the address of its detail page."""
        detail = next((visited for visited in path if visited.per_record), None)
        if detail is None or slot.slug in NEVER_A_KEY or not _may_be_key(value, detail):
            return None
        selector = address_source_of(value, detail.page)
        return self._page_reference(detail, "key", selector) if selector else None

    def _key_in_page(self, slot: ParamSlot, value: str, path: Sequence[VisitedPage]) -> str | None:
        """A reference to a value that differs from page to page, such as a category's number."""
        for visited in reversed(path):
            if not visited.varies or (visited.page.is_json and not visited.per_record):
                continue
            if selector := key_source_of(slot, value, visited.page, visited.parent_page):
                return self._page_reference(visited, "key", selector)
        return None

    def _input_if_typed(self, slot: ParamSlot, value: str, *, is_login: bool) -> str | None:
        """A reference to a new input, for a value that the user seems to have typed."""
        if slot.is_in_path:
            return None
        # A `query` with braces is GraphQL, and a value that could not be decoded cannot be a default.
        is_search = is_search_name(slot.name) and "{" not in value and "\ufffd" not in value
        was_typed = value in self._typed and not value.isdecimal()
        if is_search or was_typed or (is_login and is_user_name(slot.name)):
            return self._new_input(slot.name, value, is_text=True, is_login=is_login)
        return None

    def _new_input(self, parameter: str, value: str, *, is_text: bool, is_login: bool) -> str | None:
        """A reference to a new input, unless the value is to stay as it is."""
        if not value or value in self._constants:
            return None
        # ASP.NET and Rails put a control's containers before its name, as in `Main$Words` and `user[email]`.
        own_name = parameter.rstrip("]").replace("[", "$").rpartition("$")[2] or parameter
        name = self.draft.new_input(name_from(own_name, "value"), value)
        self._input_by_name_and_value[slug(own_name), value.casefold()] = name
        if is_text or len(value) >= _SHORTEST_CHOSEN_OPTION:
            self._input_by_value[value.casefold()] = name
        if is_text and not (is_login or is_user_name(own_name) or is_credential_name(own_name)):
            self.draft.search_terms.append(name)
        return self._input_reference(name)

    def _page_reference(self, visited: VisitedPage, stem: str, selector: Attributes) -> str:
        """A field is read anew on each page of a list. One that only the first page has is read in a node before."""
        node = self._nodes[visited]
        if any(value_of(selector, step.arrival.page) is None for step in visited.steps):
            node.before = node.before or self.draft.new_node(f"before_{node.name}")
            node = node.before
        return self.draft.page_reference(node, stem, selector)

    def _token(self, name: str, value: str, arrival: Arrival, path: Sequence[VisitedPage]) -> str | None:
        """A reference to where a page gives a token, or else to a secret input if it may be the user's own."""
        if not is_token(name, value):
            return None
        for visited in path:
            for page in visited.pages:
                if selector := source_of(value, page):
                    return self._page_reference(visited, "token", selector)
        if not is_private_token(name, value, arrival):
            self.draft.notes.append(
                f"no page gave the value of {name}, so the script sends the recorded one, which may expire"
            )
            return None
        token = self.draft.secret("token", value)
        self.draft.notes.append(
            f"no page gave the value of {name}, so it is the secret input {written(token).removeprefix('$')}; "
            "copy it from the browser's Network tab, without any Basic or Bearer before it"
        )
        return token


def _is_password_control(name: str, submission: FormSubmission) -> bool:
    """A password may also be in a box that was switched to show it, or be a hash that a script made."""
    control_type = submission.type_of(name)
    return control_type == "password" or (
        is_password_name(name) and control_type in ("hidden", "text", "input")
    )


def _has_own_value(name: str, submission: FormSubmission) -> bool:
    values = next((control.values for control in submission.form.controls if control.name == name), ())
    return any(values)


def _may_be_key(value: str, detail: VisitedPage) -> bool:
    """Whether the list's own request lacks the value, and it has a digit or ends the detail page's request."""
    if detail.parent is None or value in detail.parent.sent.values.values():
        return False
    return any(map(str.isdigit, value)) or [value] == list(detail.sent.values.values())[-1:]
