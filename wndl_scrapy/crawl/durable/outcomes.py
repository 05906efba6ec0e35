"""An outcome as JSON data. This is a stored format: its shape changes only with the journal's version."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from wndl_scrapy.engine.fetch import Extracted, Gone
from wndl_scrapy.engine.rows import PageRef
from wndl_scrapy.engine.verdicts.profile import PageProfile
from wndl_scrapy.extract.packed import packed
from wndl_scrapy.extract.rule import Coverage, LinkValue, Value
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.web.form import Control, ControlKind, Form
from wndl_scrapy.web.request import Link


class _Shared:
    """Things that many records may share, such as a page's form or a long text, each written once."""

    def __init__(self, write: Callable[[Any], Any]) -> None:
        self._write = write
        self._numbers: dict[int, int] = {}
        # So that no other thing takes the id of one.
        self._held: list[object] = []
        self.written: list[Any] = []

    def number(self, thing: object) -> int:
        if (number := self._numbers.get(id(thing))) is None:
            number = self._numbers[id(thing)] = len(self.written)
            self._held.append(thing)
            self.written.append(self._write(thing))
        return number


def dump(outcome: Extracted | Gone) -> dict[str, Any]:
    if isinstance(outcome, Gone):
        return {"gone": outcome.status}
    controls = _Shared(lambda of_a_form: list(map(_dump_control, of_a_form)))
    values = _Shared(lambda value: _dump_value(value, controls))
    page = outcome.page

    def dump_record(record: Record) -> list[Any]:
        return [list(map(values.number, record.values)), record.findings]

    return {
        "page": [page.url, page.base, page.charset, page.depth],
        "identity": outcome.identity.hex(),
        "records": list(map(dump_record, outcome.records)),
        "onward": outcome.onward and dump_record(outcome.onward),
        "coverage": outcome.coverage,
        # The profile has this name in the format.
        "look": outcome.profile and outcome.profile.dump(),
        "values": values.written,
        "controls": controls.written,
        **{name: value for name in _FACTS if (value := getattr(outcome, name)) is not None},
    }


_FACTS = (
    "says_empty",
    "size",
    "total",
    "misreads",
    "has_guessed_charset",
    "missed_links",
    "strayed_links",
    "has_reached_max",
    "members",
    "sign_of_more",
    "was_retried",
)


def is_unjudged(data: dict[str, Any]) -> bool:
    """Whether version 1 stored it."""
    return "look" not in data


def load(data: dict[str, Any]) -> Extracted | Gone:
    if "gone" in data:
        return Gone(data["gone"])
    controls = [tuple(map(_load_control, of_a_form)) for of_a_form in data["controls"]]
    values = [_load_value(value, controls) for value in data["values"]]

    def load_record(stored: list[Any]) -> Record:
        return Record(tuple([values[n] for n in stored[0]]), tuple(stored[1]))

    facts = _load_facts(data)
    if not is_unjudged(data):
        facts["onward"] = data["onward"] and load_record(data["onward"])
        facts["coverage"] = tuple(Coverage(*each) for each in data["coverage"])
        facts["profile"] = data["look"] and PageProfile.load(data["look"])
    records = packed(map(load_record, data["records"]))
    return Extracted(
        PageRef(*data["page"]), bytes.fromhex(data["identity"]), records, is_judged=True, **facts
    )


def _load_facts(data: dict[str, Any]) -> dict[str, Any]:
    stored = {name: data[name] for name in _FACTS if name in data}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}


def _dump_value(value: Value, controls: _Shared) -> Any:
    if not isinstance(value, LinkValue):
        return {"object": value} if isinstance(value, dict) else value
    data: dict[str, Any] = {"text": value.text, "is_edge": value.is_edge}
    if isinstance(form := value.target, Form):
        button = form.button and _dump_control(form.button)
        where = [form.page_url, form.base, form.charset, form.fingerprint]
        data["form"] = [form.action, form.method, form.enctype, controls.number(form.controls), where, button]
    elif value.target:
        data["link"] = value.target
    return data


def _load_value(data: Any, controls: list[tuple[Control, ...]]) -> Any:
    if not isinstance(data, dict):
        return data
    if "object" in data:
        return data["object"]
    target: Link | Form | None = Link(*data["link"]) if "link" in data else None
    if "form" in data:
        action, method, enctype, number, (url, base, charset, fingerprint), button = data["form"]
        picked = button and _load_control(button)
        target = Form(action, method, enctype, controls[number], url, base, charset, fingerprint, picked)
    return LinkValue(data["text"], target, data["is_edge"])


def _dump_control(control: Control) -> list[Any]:
    return [control.name, control.values, control.kind.name, control.overrides, control.is_disabled]


def _load_control(data: list[Any]) -> Control:
    name, values, kind, overrides, is_disabled = data
    return Control(name, tuple(values), ControlKind[kind], tuple(map(tuple, overrides)), is_disabled)
