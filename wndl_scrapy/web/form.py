"""Reading a page's forms: which controls belong to each, and what each would send."""

from __future__ import annotations

import copy
import hashlib
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from wndl_scrapy.web import dom
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.charset import known_charset
from wndl_scrapy.web.dom import Element, TokenType
from wndl_scrapy.web.page import Page

BUTTONS = "input[type=submit i], input[type=image i], button:not([type=button i], [type=reset i])"
PASSWORD_BOXES = "input[type=password i]"
_NEVER_SENT = ":disabled, datalist *, [type=button i], [type=reset i]"
_ASCII_SPACE = re.compile(r"[\t\n\f\r ]+")
_DEFAULT_COLOUR = "#000000"
_OVERRIDES = ("action", "method", "enctype")


class ControlKind(Enum):
    VALUE = auto()
    FILE = auto()
    BUTTON = auto()
    IMAGE = auto()


@dataclass(frozen=True, slots=True)
class Control:
    name: str
    values: tuple[str, ...]
    kind: ControlKind = ControlKind.VALUE
    # A button's formaction, formmethod and formenctype, by the form attribute that each overrides.
    overrides: tuple[tuple[str, str], ...] = ()
    is_disabled: bool = False

    @property
    def submits(self) -> bool:
        return self.kind in (ControlKind.BUTTON, ControlKind.IMAGE)


@dataclass(frozen=True, slots=True)
class Form:
    """All that submitting a form needs, with no tie to its page's tree."""

    action: str
    method: str
    enctype: str
    controls: tuple[Control, ...]
    page_url: str
    base: str
    charset: str
    # Equal for forms that send the same to the same address.
    fingerprint: str = ""
    # The control that a rule picked, if not the whole form. With one that is no button, none is clicked.
    button: Control | None = None


class PageForms:
    """The forms of one page."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._forms: dict[Element, Form] = {}

    def read(self, element: Element) -> Form:
        if element not in self._forms:
            self._forms[element] = self._read(element)
        return self._forms[element]

    def clicked(self, button: Element) -> Form | None:
        """The form that a button submits, or None if it submits none."""
        owner = self._owners.get(button)
        control = _control(button, self._page.charset)
        return replace(self.read(owner), button=control) if owner and control else None

    def _read(self, element: Element) -> Form:
        page = self._page
        accepted = (element.attr("accept-charset") or "").replace(",", " ").split()
        charset = next(filter(None, map(known_charset, accepted)), page.charset)
        controls = _controls(self._members.get(element, []), charset)
        action, method, enctype = (element.attr(name) or "" for name in _OVERRIDES)
        address = resolve(action.strip() or page.url, page.base)
        fingerprint = hashlib.sha256(repr((address, method, controls)).encode()).hexdigest()
        return Form(action, method, enctype, tuple(controls), page.url, page.base, charset, fingerprint)

    @cached_property
    def _members(self) -> dict[Element, list[Element]]:
        members = defaultdict(list)
        for control, owner in self._owners.items():
            members[owner].append(control)
        return members

    @cached_property
    def _owners(self) -> dict[Element, Element]:
        """A control belongs to the form that was open when the parser met it, wherever the tree puts it."""
        document = self._page.document
        forms = sorted(document.select("form"), key=_position)
        starts = [_position(form) for form in forms]
        ends = _form_end_tags(self._page.text)
        by_id = {form.attr("id"): form for form in reversed(forms)}
        owners = {}
        for control in document.select("input, button, select, textarea"):
            position = _position(control)
            latest = bisect_right(starts, position) - 1
            if (form_id := control.attr("form")) is not None:
                owner = by_id.get(form_id)
            elif latest >= 0 and bisect_left(ends, starts[latest]) == bisect_left(ends, position):
                owner = forms[latest]
            else:
                owner = control.closest("form")
            if owner:
                owners[control] = owner
        return owners


def _form_end_tags(source: str) -> list[tuple[int, int]]:
    """The position of each `</form>`, which the tree does not keep."""
    tokens = dom.tokenize(source, capture_attributes=False)
    return [(t.line, t.col) for t in tokens if t.type is TokenType.END_TAG and t.tag == "form"]


def _position(element: Element) -> tuple[int, int]:
    return element.position or (0, 0)


def _controls(members: list[Element], charset: str) -> list[Control]:
    # Of several radio buttons that are marked as checked, the last is.
    chosen_radios = {m.attr("name"): m for m in members if m.matches("[type=radio i][checked]")}
    controls: list[Control] = []
    for member in members:
        control = _control(member, charset)
        if control is None:
            continue
        if member.matches("[type=radio i]") and chosen_radios.get(control.name) != member:
            control = replace(control, values=())
        controls.append(control)
        if dirname := member.attr("dirname"):
            controls.append(Control(dirname, ("ltr",)))
    return controls


def _control(element: Element, charset: str) -> Control | None:
    """None for a control that is never sent."""
    name = element.attr("name") or ""
    input_type = (element.attr("type") or "").lower() if element.tag == "input" else ""
    if element.matches(BUTTONS):
        return _button(element, name, input_type)
    if not name or element.matches(_NEVER_SENT):
        return None
    if input_type == "file":
        return Control(name, ("",), ControlKind.FILE)
    return Control(name, _default_values(element, name, input_type, charset))


def _button(element: Element, name: str, input_type: str) -> Control:
    overrides = []
    for attribute in _OVERRIDES:
        override = element.attr(f"form{attribute}")
        if override is not None:
            overrides.append((attribute, override))
    value = element.attr("value", "Submit" if input_type == "submit" else "") or ""
    kind = ControlKind.IMAGE if input_type == "image" else ControlKind.BUTTON
    return Control(name, (value,), kind, tuple(overrides), element.matches(":disabled"))


def _default_values(element: Element, name: str, input_type: str, charset: str) -> tuple[str, ...]:
    if input_type == "hidden" and name.lower() == "_charset_":
        return (charset if charset.startswith("windows") else charset.upper(),)
    # The library knows each control's default and clean-up, but only finds controls inside a form.
    alone = Element("form", children=[copy.deepcopy(element)])
    for option in alone.select("option:not([value])"):
        option.attrs["value"] = _ASCII_SPACE.sub(" ", option.text).strip(" ")
    values = tuple(value for _, value in alone.form_data())
    return (_DEFAULT_COLOUR,) if input_type == "color" and values == ("",) else values
