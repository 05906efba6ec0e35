"""The edge that makes a recorded request again, with other values in some of its slots."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote_plus

from wndl_scrapy.record.capture.json_paths import JsonPlace
from wndl_scrapy.record.capture.request_params import (
    TEXT_BODY,
    ParamSlot,
    RequestParams,
    form_slot,
    json_slot,
    nested_slots,
    query_slot,
)
from wndl_scrapy.record.infer.draft import DraftEdge, escaped

# This noncharacter stands around a value that goes into JSON without quotes, as a number does.
_UNQUOTED = "\ufdd3"


def request_edge(sent: RequestParams, changes: Mapping[ParamSlot, str]) -> DraftEdge:
    """The new values in `changes` may hold references."""
    changes = _as_whole_values(sent, changes)
    edge = DraftEdge(_address(sent, changes), params=_form_params(sent, changes))
    if sent.json is not None:
        text = json.dumps(_changed_json(sent.json, (), changes), ensure_ascii=False)
        edge.body = text.replace(f'"{_UNQUOTED}', "").replace(f'{_UNQUOTED}"', "")
    elif TEXT_BODY in sent.whole_values:
        edge.body = changes.get(TEXT_BODY, sent.whole_values[TEXT_BODY])
        edge.is_json = False
        edge.headers = [("Content-Type", sent.request.content_type or "text/plain")]
    else:
        edge.is_post = sent.request.method == "POST"
    return edge


def _as_whole_values(sent: RequestParams, changes: Mapping[ParamSlot, str]) -> dict[ParamSlot, str]:
    """Turns the changes inside a value into one change of that value."""
    whole = {slot: new for slot, new in changes.items() if slot.outer is None}
    for outer, value in sent.whole_values.items():
        # From the end, so that the earlier positions stay true.
        for inner, span in reversed(nested_slots(outer, value).items()):
            if inner in changes:
                value = value[: span.start] + changes[inner] + value[span.stop :]
                whole[outer] = value
    return whole


def _address(sent: RequestParams, changes: Mapping[ParamSlot, str]) -> str:
    path = sent.path[0]
    for index in range(1, len(sent.path)):
        path += changes.get(sent.path_slot(index), sent.path[index])
    query = "&".join(_query_pairs(sent, changes))
    return f"{sent.origin}{path}?{query}" if query else sent.origin + path


def _query_pairs(sent: RequestParams, changes: Mapping[ParamSlot, str]) -> list[str]:
    """A repeated parameter is changed where it first stands. One that the request lacked is added."""
    pending = {slot: escaped(value, quote_plus) for slot, value in changes.items() if slot.part == "query"}
    pairs = []
    for name, equals, value in sent.query:
        slot = query_slot(unquote_plus(name))
        pairs.append(f"{name}={pending.pop(slot)}" if slot in pending else name + equals + value)
    return pairs + [f"{quote(slot.name)}={value}" for slot, value in pending.items()]


def _form_params(sent: RequestParams, changes: Mapping[ParamSlot, str]) -> list[tuple[str, str]]:
    pending = dict(changes)
    return [(name, pending.pop(form_slot(name), value)) for name, value in sent.form]


def _changed_json(value: Any, place: JsonPlace, changes: Mapping[ParamSlot, str]) -> Any:
    if isinstance(value, dict):
        return {key: _changed_json(member, (*place, key), changes) for key, member in value.items()}
    if isinstance(value, list):
        return [_changed_json(member, (*place, index), changes) for index, member in enumerate(value)]
    new = changes.get(json_slot(place))
    if new is None:
        return value
    return new if isinstance(value, str) else f"{_UNQUOTED}{new}{_UNQUOTED}"
