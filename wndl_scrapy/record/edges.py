"""The edge that makes a stop's request again: by its link or form, or from its parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from wndl_scrapy.learn.css import css_string
from wndl_scrapy.record.draft import Draft, Edge, Node, has_reference, reference
from wndl_scrapy.record.json_records import by_json, outside_lists
from wndl_scrapy.record.leads import Filling
from wndl_scrapy.record.listing import value_of
from wndl_scrapy.record.sent import Sent, Slot, last_key
from wndl_scrapy.record.sources import (
    in_address,
    is_token,
    own_headers,
    passwords_in,
    source_of,
    split_scheme,
)
from wndl_scrapy.record.stops import Stop
from wndl_scrapy.record.traffic import Arrival, Role
from wndl_scrapy.record.words import PASSWORD, SEARCH, USER, name_from, slug

_TEXT_BOXES = frozenset({"input", "text", "search", "textarea", "email"})
_BEARER_KEYS = ("access_token", "token", "jwt", "auth_token")


class EdgeWriter:
    """`way` is always the stops before the edge, the nearest first."""

    def __init__(self, draft: Draft, nodes: Mapping[Stop, Node], typed: Mapping[str, str]) -> None:
        """`typed` has what was typed into boxes outside any form that was sent: the box's name, by value."""
        self._draft, self._nodes, self._typed = draft, nodes, typed
        # The input that each value typed into a form became.
        self._inputs: dict[str, str] = {}

    def filled(
        self, filling: Filling, way: Sequence[Stop], given: Mapping[str, str]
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
                    value = self._token(name, value, way) or value
                elif len(values) == 1 and kind != "checkbox" and value:
                    value = self._input(name, value, is_text=kind in _TEXT_BOXES)
                params.append((name, value))
        return params + [(name, value) for name, value in given.items() if name not in changes]

    def spelled_out(self, arrival: Arrival, filling: Filling, way: Sequence[Stop]) -> Edge:
        """A form's request from its parts, as an edge to the form would send a box that the user unticked."""
        given = dict(self.filled(filling, way, {}))
        for name, value in filling.sent:
            how = (("CSS", f"input[name={css_string(name)}]::attr(value)"),)
            if (
                name not in given
                and filling.types.get(name) == "hidden"
                and value_of(how, way[0].page) == value
            ):
                given[name] = self._draft.lead(self._nodes[way[0]], name_from(name, "token"), how)
        slots = Sent(arrival.request).values
        settled = {
            s: given[s.name] for s in slots if s.part != "path" and has_reference(given.get(s.name, ""))
        }
        return self.scripted(arrival, way, settled)

    def scripted(self, arrival: Arrival, way: Sequence[Stop], given: Mapping[Slot, str]) -> Edge:
        """The edge for a request that no link or form makes. `given` settles some of its values."""
        sent, changes = Sent(arrival.request), dict(given)
        passwords = passwords_in(arrival, way[0].page if way else None)
        changes |= {slot: self._draft.secret("password", value) for slot, value in passwords.items()}
        for slot, value in sent.values.items():
            if value and slot not in changes and (new := self._value(slot, value, way, bool(passwords))):
                changes[slot] = new
        edge = sent.edge(changes)
        edge.headers = self.headers(arrival, way)
        return edge

    def _value(self, slot: Slot, value: str, way: Sequence[Stop], is_login: bool) -> str | None:
        is_named = slot.part != "path"
        if is_named and value in self._draft.secrets.values():
            return self._draft.secret("password", value)
        if is_token(slot.name, value) and (token := self._token(slot.name, value, way)):
            return token
        below = next((stop for stop in way if stop.each), None)
        if below and below.parent and value not in below.parent.sent.values.values():
            is_key = value == [*below.sent.values.values()][-1] or any(map(str.isdigit, value))
            if is_key and slot.word not in ("page", "limit") and (how := in_address(value, below.page)):
                return self._draft.lead(self._nodes[below], "key", how)
        is_search = (
            is_named and bool(SEARCH.fullmatch(slot.word)) and "{" not in value and "\ufffd" not in value
        )
        was_typed = (value in self._inputs or value in self._typed) and (is_named or value in self._inputs)
        if is_search or (was_typed and not value.isdecimal()) or (is_login and USER.search(slot.word)):
            name = self._input(slot.name, value, is_text=True, is_again=True)
            # The edge may stand below a column of that name, which would hide the input.
            self._draft.taken.add(self._inputs[value])
            return name
        return None

    def _input(self, name: str, value: str, *, is_text: bool, is_again: bool = False) -> str:
        if is_again and value in self._inputs:
            return reference(self._inputs[value])
        # ASP.NET and Rails put a control's containers before its name.
        own = name.rstrip("]").replace("[", "$").rpartition("$")[2] or name
        made = self._draft.input(name_from(own, "value"), value)
        if is_text or len(value) > 2:
            self._inputs[value] = made
        return reference(made)

    def _token(self, name: str, value: str, way: Sequence[Stop]) -> str | None:
        for stop in way if is_token(name, value) else ():
            if how := next(filter(None, (source_of(value, page) for page in stop.pages)), None):
                return self._draft.lead(self._nodes[stop], "token", how)
        if is_token(name, value):
            note = f"no page gave the value of {name}, so the script sends the recorded one, which may expire"
            self._draft.notes += [note] * (name != "authorization")
        return None

    def headers(self, arrival: Arrival, way: Sequence[Stop]) -> list[tuple[str, str]]:
        headers = []
        for name, header in own_headers(arrival).items():
            scheme, value = split_scheme(header)
            token = self._token(name, value, way)
            if token is None and (name == "authorization" or value in self._draft.secrets.values()):
                token = self._draft.secret("token", value)
                basic = " (user:password in Base64)" * (scheme.lower() == "basic ")
                self._draft.notes.append(
                    f"the secret input token is what follows {scheme}in the header {name}{basic}"
                )
            headers.append((name.title(), scheme + (token or value)))
        if arrival.role is Role.DATA and "authorization" not in arrival.headers:
            headers += self._bearer(way) if len(headers) < 2 and "cookie" not in arrival.headers else []
        return headers

    def _bearer(self, way: Sequence[Stop]) -> list[tuple[str, str]]:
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
    return bool(PASSWORD.search(slug(name))) and filling.types.get(name, "hidden") in (
        "hidden",
        "text",
        "input",
    )
