"""The headers, passwords and tokens in a request."""

from __future__ import annotations

from collections.abc import Mapping

from wndl_scrapy.heuristics.credentials import (
    is_access_code_name,
    is_jwt,
    is_password_name,
    is_token_name,
    is_user_name,
    looks_generated,
    split_scheme,
)
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.page_purpose import is_script_header
from wndl_scrapy.heuristics.pagination.words import CURSOR
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.web.form import PASSWORD_BOXES
from wndl_scrapy.web.page import Page

# A shorter password is a part of many values by chance.
SHORTEST_EMBEDDED_PASSWORD = 6
_SHORTEST_CODE = 4
# `key=name` and `session=2024` hold nobody's credential. A value with no digit must be twice as long.
_SHORTEST_PRIVATE_TOKEN = 8


def script_headers(arrival: Arrival) -> dict[str, str]:
    """The request's headers that a page's script set, and that a run must therefore send too."""
    if arrival.role is not RequestRole.DATA:
        return {name: value for name, value in arrival.headers.items() if name == "authorization"}
    headers = {name: value for name, value in arrival.headers.items() if is_script_header(name)}
    if arrival.page.is_json or arrival.within:
        # Some servers answer in HTML unless they are asked for JSON.
        accepted = arrival.headers.get("accept", "")
        headers["accept"] = accepted if "json" in accepted else "application/json"
    return headers


def passwords_in(arrival: Arrival, source: Page | None) -> dict[ParamSlot | str, str]:
    """The password that each slot or header is, or holds. `source` is the page whose script made the request."""
    box_names = _password_box_names(source)
    parameters = RequestParams(arrival.request).parameters
    places: list[tuple[ParamSlot | str, str]] = [*parameters.items(), *script_headers(arrival).items()]
    found: dict[ParamSlot | str, str] = {}
    for place, value in places:
        if value in ("", "true", "false"):
            continue
        name = place if isinstance(place, str) else place.name
        if is_password_name(name) or name in box_names or value in arrival.passwords:
            found[place] = value
        elif embedded := _embedded_password(value, arrival.passwords):
            found[place] = embedded
    if not found and arrival.request.method == "POST":
        return _access_codes(parameters)
    return found


def _password_box_names(page: Page | None) -> set[str | None]:
    if page is None or page.is_json:
        return set()
    boxes = page.document.select(PASSWORD_BOXES)
    return {box.attr("name") for box in boxes} | {box.attr("id") for box in boxes}


def _embedded_password(value: str, passwords: frozenset[str]) -> str | None:
    held = [each for each in passwords if len(each) >= SHORTEST_EMBEDDED_PASSWORD and each in value]
    return max(held, key=len, default=None)


def _access_codes(parameters: Mapping[ParamSlot, str]) -> dict[ParamSlot | str, str]:
    """A value such as a PIN is a password if it is sent with a user's name."""
    if not any(value and is_user_name(slot.name) for slot, value in parameters.items()):
        return {}
    return {
        slot: value
        for slot, value in parameters.items()
        if is_access_code_name(slot.name) and len(value) >= _SHORTEST_CODE
    }


def is_token(name: str, value: str) -> bool:
    """Whether a value may be good for one visit only."""
    if is_password_name(name):
        return False
    return (is_token_name(name) and len(value) >= _SHORTEST_CODE) or looks_generated(value)


def is_private_token(name: str, value: str, arrival: Arrival) -> bool:
    """Whether a token that no page gave may be the user's own, and so must stay out of the script."""
    if name == "authorization":
        return True
    shortest = _SHORTEST_PRIVATE_TOKEN if any(map(str.isdigit, value)) else 2 * _SHORTEST_PRIVATE_TOKEN
    is_long = len(value) >= shortest and " " not in value
    is_named = is_token_name(name) and not CURSOR.search(slug(name))
    if not (is_named and is_long) and not is_jwt(value):
        return False
    # A key that stands in one of the site's JavaScript files is public.
    return not any(value.encode(errors="replace") in script for script in arrival.scripts)


def tokens_of(arrival: Arrival, *, is_scripted: bool) -> list[str]:
    """The tokens that a run must find somewhere. A link or a form brings those in its own parameters."""
    named = [(name, split_scheme(value)[1]) for name, value in script_headers(arrival).items()]
    if is_scripted:
        named += [(slot.name, value) for slot, value in RequestParams(arrival.request).values.items()]
    return [value for name, value in named if is_token(name, value)]
