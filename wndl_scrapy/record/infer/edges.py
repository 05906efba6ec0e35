"""The edge that makes a stop's request again: by its link or form, or from its parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from wndl_scrapy.heuristics.credentials import is_password_name
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.learn.css import css_string
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams, last_key
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.infer.credentials import (
    TELLING_LENGTH,
    is_private,
    is_token,
    own_headers,
    passwords_in,
    split_scheme,
)
from wndl_scrapy.record.infer.draft import (
    DraftEdge,
    DraftNode,
    How,
    ScriptDraft,
    has_reference,
    reference,
    written,
)
from wndl_scrapy.record.infer.json_records import by_json, outside_lists
from wndl_scrapy.record.infer.listing import value_of
from wndl_scrapy.record.infer.sources import in_address, own_source_of, source_of
from wndl_scrapy.record.infer.triggers import Filling
from wndl_scrapy.record.infer.visit_tree import VisitedPage
from wndl_scrapy.record.infer.words import SEARCH, USER, name_from

_TEXT_BOXES = frozenset({"input", "text", "search", "textarea", "email"})
_BEARER_KEYS = ("access_token", "token", "jwt", "auth_token")


class EdgeWriter:
    """`way` is always the stops before the edge, the nearest first."""

    def __init__(
        self, draft: ScriptDraft, nodes: Mapping[VisitedPage, DraftNode], typed: Mapping[str, str]
    ) -> None:
        """`typed` has what was typed into boxes outside any form that was sent: the box's name, by value."""
        self._draft, self._nodes, self._typed = draft, nodes, typed
        # The input that each value typed into a form became.
        self._inputs: dict[str, str] = {}
        # The same by the control's name too, for values that are too short to tell alone.
        self._controls: dict[tuple[str, str], str] = {}

    def filled(
        self, arrival: Arrival, filling: Filling, way: Sequence[VisitedPage], given: Mapping[str, str]
    ) -> list[tuple[str, str]]:
        """The parameters that a form needs beyond its own. `given` settles some."""
        draft, params, changes = self._draft, [], filling.changes
        for name, values in changes.items():
            if values[0] and (filling.types.get(name) == "password" or _is_hidden_password(name, filling)):
                draft.secret("password", values[0])
        for name, values in changes.items():
            kind = filling.types.get(name, "hidden")
            for value in values:
                if name in given or value in draft.secrets.values():
                    value = given.get(name) or draft.secret("password", value)
                elif kind == "hidden":
                    own = next((c.values for c in filling.form.controls if c.name == name), ())
                    if is_token(name, value) and any(own):
                        # The page was loaded twice, and will give a token of its own.
                        continue
                    value = self._token(name, value, arrival, way) or self._masked(value)
                elif len(values) == 1 and kind != "checkbox" and value:
                    value = self._input(name, value, is_text=kind in _TEXT_BOXES)
                params.append((name, value))
        return params + [(name, value) for name, value in given.items() if name not in changes]

    def spelled_out(self, arrival: Arrival, filling: Filling, way: Sequence[VisitedPage]) -> DraftEdge:
        """A form's request from its parts, as an edge to the form would send a box that the user unticked."""
        given = dict(self.filled(arrival, filling, way, {}))
        for name, value in filling.sent:
            how = (("CSS", f"input[name={css_string(name)}]::attr(value)"),)
            if (
                name not in given
                and filling.types.get(name) == "hidden"
                and value_of(how, way[0].page) == value
            ):
                given[name] = self._draft.lead(self._nodes[way[0]], name_from(name, "token"), how)
        slots = RequestParams(arrival.request).values
        settled = {
            s: given[s.name] for s in slots if s.part != "path" and has_reference(given.get(s.name, ""))
        }
        return self.scripted(arrival, way, settled)

    def scripted(
        self, arrival: Arrival, way: Sequence[VisitedPage], given: Mapping[ParamSlot, str]
    ) -> DraftEdge:
        """The edge for a request that no link or form makes. `given` settles some of its values."""
        sent, changes = RequestParams(arrival.request), dict(given)
        passwords = passwords_in(arrival, way[0].page if way else None)
        for password in passwords.values():
            self._draft.secret("password", password)
        for slot, value in sent.values.items():
            if slot in passwords:
                changes[slot] = self._masked(value, passwords[slot])
            elif value and slot not in changes:
                is_user = bool(passwords and USER.search(slot.word))
                new = self._known(slot, value, arrival, way) or self._asked(slot, value, is_user=is_user)
                changes |= {slot: new} if new else {}
        edge = sent.edge(changes)
        edge.headers += self.headers(arrival, way)
        return edge

    def _masked(self, value: str, password: str | None = None) -> str:
        """With a reference in place of the password, or of any secret that is too long to be there by chance."""
        long = [secret for secret in self._draft.secrets.values() if len(secret) >= TELLING_LENGTH]
        for secret in [password] if password else long:
            value = value.replace(secret, self._draft.secret("password", secret))
        return value

    def _known(self, slot: ParamSlot, value: str, arrival: Arrival, way: Sequence[VisitedPage]) -> str | None:
        """A reference to a value that was typed, or that a page gave, earlier on the way."""
        if slot.part != "path" and value in self._draft.secrets.values():
            return self._draft.secret("password", value)
        typed = self._controls.get((slot.word, value.casefold()))
        if typed := typed or (
            None if value.isdecimal() and len(value) < 4 else self._inputs.get(value.casefold())
        ):
            # The edge may stand below a column of that name, which would hide the input.
            self._draft.taken.add(typed)
            return reference(typed)
        if token := self._token(slot.name, value, arrival, way):
            return token
        below = next((stop for stop in way if stop.each), None)
        if below and below.parent and value not in below.parent.sent.values.values():
            is_key = value == [*below.sent.values.values()][-1] or any(map(str.isdigit, value))
            if is_key and slot.word not in ("page", "limit") and (how := in_address(value, below.page)):
                return self._lead(below, "key", how)
        for stop in reversed([s for s in way if s.varies and (s.each or not s.page.is_json)]):
            if how := own_source_of(slot, value, stop.page, stop.parent.page if stop.parent else None):
                return self._lead(stop, "key", how)
        return None

    def _asked(self, slot: ParamSlot, value: str, *, is_user: bool) -> str | None:
        """A reference to a new input, for a value that the user seems to have typed."""
        is_search = bool(SEARCH.fullmatch(slot.word)) and "{" not in value and "\ufffd" not in value
        was_typed = value in self._typed and not value.isdecimal()
        if slot.part == "path" or not (is_search or was_typed or is_user):
            return None
        made = self._input(slot.name, value, is_text=True)
        self._draft.taken.add(self._inputs[value.casefold()])
        return made

    def _lead(self, stop: VisitedPage, stem: str, how: How) -> str:
        """A field is read anew on each page of a list, so one that only the first page has is read before it."""
        node = self._nodes[stop]
        if any(value_of(how, turn.arrival.page) is None for turn in stop.turns):
            node.preface = node.preface or self._draft.new_node(f"before_{node.name}")
            node = node.preface
        return self._draft.lead(node, stem, how)

    def _input(self, name: str, value: str, *, is_text: bool) -> str:
        # ASP.NET and Rails put a control's containers before its name.
        own = name.rstrip("]").replace("[", "$").rpartition("$")[2] or name
        made = self._controls[slug(own), value.casefold()] = self._draft.input(name_from(own, "value"), value)
        if is_text or len(value) > 2:
            self._inputs[value.casefold()] = made
        return reference(made)

    def _token(self, name: str, value: str, arrival: Arrival, way: Sequence[VisitedPage]) -> str | None:
        """A reference to where a page gives a token, or else to a secret input if it may be the user's own."""
        if not is_token(name, value):
            return None
        for stop in way:
            if how := next(filter(None, (source_of(value, page) for page in stop.pages)), None):
                return self._lead(stop, "token", how)
        if not is_private(name, value, arrival):
            self._draft.notes.append(
                f"no page gave the value of {name}, so the script sends the recorded one, which may expire"
            )
            return None
        token = self._draft.secret("token", value)
        self._draft.notes.append(
            f"no page gave the value of {name}, so it is the secret input {written(token)[1:]}; "
            "copy it from the browser's Network tab, without any Basic or Bearer before it"
        )
        return token

    def headers(self, arrival: Arrival, way: Sequence[VisitedPage]) -> list[tuple[str, str]]:
        headers, passwords = [], passwords_in(arrival, None)
        for name, header in own_headers(arrival).items():
            scheme, value = split_scheme(header)
            token = None if name in passwords else self._token(name, value, arrival, way)
            headers.append((name.title(), scheme + (token or self._masked(value, passwords.get(name)))))
        if arrival.role is RequestRole.DATA and "authorization" not in arrival.headers:
            headers += self._bearer(way) if len(headers) < 2 and "cookie" not in arrival.headers else []
        return headers

    def _bearer(self, way: Sequence[VisitedPage]) -> list[tuple[str, str]]:
        """Browsers leave the Authorization header out of a HAR file, but a login that answers a token means one."""
        for stop in (stop for stop in way if stop.is_login and stop.page.is_json):
            for place, _ in outside_lists(stop.page.json):
                if slug(last_key(place)) in _BEARER_KEYS:
                    return [
                        (
                            "Authorization",
                            f"Bearer {self._draft.lead(self._nodes[stop], 'token', by_json(place))}",
                        )
                    ]
        return []


def _is_hidden_password(name: str, filling: Filling) -> bool:
    """Such as a hash that a script made of one, or one in a box that was switched to show it."""
    return bool(is_password_name(name)) and filling.types.get(name, "hidden") in (
        "hidden",
        "text",
        "input",
    )
