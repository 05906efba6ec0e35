"""The headers, passwords and tokens in a request."""

from __future__ import annotations

import re

from wndl_scrapy.heuristics.credentials import is_password_name
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.infer.words import CODE, CURSOR, TOKEN, USER, looks_generated
from wndl_scrapy.web.page import Page

_OWN_HEADER = re.compile(
    r"authorization|password|hx-request|[\w-]*(?:token|api-?key)|"
    r"x-(?!client-data|forwarded|.*(?:trace|request-id|b3-))[\w-]+"
)
_SCHEME = re.compile(r"(?:Basic|Bearer|Token|JWT) +", re.IGNORECASE)
# A shorter password is part of many a value by chance.
TELLING_LENGTH = 6


def own_headers(arrival: Arrival) -> dict[str, str]:
    """The headers that a page's script set."""
    if arrival.role is not RequestRole.DATA:
        return {name: value for name, value in arrival.headers.items() if name == "authorization"}
    found = {name: value for name, value in arrival.headers.items() if _OWN_HEADER.fullmatch(name)}
    accepted = arrival.headers.get("accept", "")
    is_json = arrival.page.is_json or arrival.within
    # Some servers answer in HTML unless they are asked for JSON.
    return found | ({"accept": accepted if "json" in accepted else "application/json"} if is_json else {})


def split_scheme(header: str) -> tuple[str, str]:
    scheme = _SCHEME.match(header)
    return (scheme[0], header[scheme.end() :]) if scheme else ("", header)


def passwords_in(arrival: Arrival, asker: Page | None) -> dict[ParamSlot | str, str]:
    """The password that a slot or a header is, or holds. `asker` is the page whose script made the request."""
    boxes = asker.document.select("input[type=password i]") if asker and not asker.is_json else []
    names = {box.attr(attribute) for box in boxes for attribute in ("name", "id")}
    slots = {
        slot: value for slot, value in RequestParams(arrival.request).values.items() if slot.part != "path"
    }
    has_user = arrival.request.method == "POST" and any(
        USER.search(slot.word) and value for slot, value in slots.items()
    )
    found: dict[ParamSlot | str, str] = {}
    places: list[tuple[ParamSlot | str, str]] = [*slots.items(), *own_headers(arrival).items()]
    for place, value in places:
        name = place if isinstance(place, str) else place.name
        if value in ("", "true", "false"):
            continue
        if is_password_name(name) or name in names or value in arrival.passwords:
            found[place] = value
        elif held := [
            typed for typed in arrival.passwords if len(typed) >= TELLING_LENGTH and typed in value
        ]:
            found[place] = max(held, key=len)
    if has_user and not found:
        return {slot: value for slot, value in slots.items() if CODE.fullmatch(slot.word) and len(value) > 3}
    return found


def is_token(name: str, value: str) -> bool:
    word = slug(name)
    return not is_password_name(word) and (
        bool(TOKEN.search(word) and len(value) > 3) or looks_generated(value)
    )


def is_private(name: str, value: str, arrival: Arrival) -> bool:
    """Whether a token that no page gave may be the user's own. `key=name` and `session=2024` are no tokens."""
    if name == "authorization":
        return True
    word = slug(name)
    is_long = len(value) >= (8 if any(map(str.isdigit, value)) else 16) and " " not in value
    is_named = bool(TOKEN.search(word)) and not CURSOR.search(word)
    is_credential = (is_named and is_long) or re.match(r"eyJ[\w-]+\.eyJ", value) is not None
    return is_credential and not any(value.encode(errors="replace") in script for script in arrival.scripts)


def tokens_of(arrival: Arrival, is_scripted: bool) -> list[str]:
    """The values in a request that may be good for one visit only."""
    named = [(name, split_scheme(value)[1]) for name, value in own_headers(arrival).items()]
    named += [
        (slot.name, value) for slot, value in RequestParams(arrival.request).values.items()
    ] * is_scripted
    return [value for name, value in named if is_token(name, value)]
