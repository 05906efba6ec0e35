"""Finding a request's trigger: the link, frame or form of a page that made it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.heuristics.pagination.words import OFFSET, PAGE_NUMBER
from wndl_scrapy.record.capture import postbacks
from wndl_scrapy.record.capture.request_params import form_pairs
from wndl_scrapy.web.address import resolve, without_fragment
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.form import BUTTONS, Form, PageForms
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest, submit

# What each sign adds to the score of a form and a button as the source of a request.
_SAME_VALUE = 4
_SAME_ADDRESS = 4
_UNMATCHED_NAME = -2
_BUTTON_SENT = 1
_BUTTON_MISSING = -1


@dataclass(frozen=True)
class FormSubmission:
    """How a form was filled in and sent."""

    form: Form
    sent: tuple[tuple[str, str], ...]
    # The type of each control that the page has, by name.
    types: dict[str, str]
    # The button that was clicked. One without a name leaves no trace, and is taken to be the first.
    button: Element | None
    is_default_button: bool
    # The link whose script submitted the form.
    postback_link: Element | None = None

    def type_of(self, name: str) -> str:
        """A control that the page lacks was added by a script, so it counts as hidden."""
        return self.types.get(name, "hidden")

    @property
    def changes(self) -> dict[str, list[str]]:
        """The values that differ from the form's own, and any password."""
        defaults: dict[str, list[str]] = defaultdict(list)
        for control in self.form.controls:
            defaults[control.name] += control.values
        changed = {}
        for name, values in self._sent_values().items():
            if values != defaults.get(name) or (self.type_of(name) == "password" and any(values)):
                changed[name] = values
        return changed

    def _sent_values(self) -> dict[str, list[str]]:
        """What was sent for each control, except for buttons and files."""
        buttons = set()
        for control in self.form.controls:
            if control.submits:
                # An image button sends the position of the click.
                buttons |= {control.name, f"{control.name}.x".lstrip("."), f"{control.name}.y".lstrip(".")}
        values: dict[str, list[str]] = defaultdict(list)
        for name, value in self.sent:
            if name not in buttons and self.type_of(name) != "file":
                values[name].append(value.replace("\r\n", "\n"))
        return values

    @property
    def typed(self) -> dict[str, list[str]]:
        """The changes that a person made."""
        return {name: values for name, values in self.changes.items() if self.type_of(name) != "hidden"}

    @property
    def omits_its_button(self) -> bool:
        """Whether a script submitted the form, and so left out the button that a click would send."""
        first = next((control for control in self.form.controls if control.submits), None)
        return self.button is None and bool(first and first.name)

    @property
    def password_names(self) -> set[str]:
        return {name for name in self.typed if self.type_of(name) == "password"}

    @property
    def has_password(self) -> bool:
        return bool(self.password_names)

    @property
    def unticked(self) -> list[str]:
        """The checkboxes that the page had ticked, and the user cleared."""
        sent = dict(self.sent)
        ticked = [control.name for control in self.form.controls if control.values]
        return [name for name in ticked if self.type_of(name) == "checkbox" and name not in sent]


@dataclass(frozen=True)
class Trigger:
    page: Page
    # A link, a frame or a form.
    element: Element
    submission: FormSubmission | None = None

    @property
    def clicked(self) -> Element:
        if self.submission is None:
            return self.element
        return self.submission.postback_link or self.submission.button or self.element

    @property
    def text(self) -> str:
        """What the clicked link or button says."""
        return control_text(self.clicked) if self.clicked.tag != "form" else ""

    @property
    def has_typed_values(self) -> bool:
        return self.submission is not None and bool(self.submission.typed)


def triggers_of(request: HttpRequest, page: Page) -> list[Trigger]:
    """The page's links to the request's address, or else the form that is likeliest to have made it."""
    return [] if page.is_json or not page.body else _triggers_of(request, page, id(page))


def posted_form_actions(page: Page) -> list[str]:
    """The addresses to which the page's forms are posted."""
    if page.is_json:
        return []
    forms = _forms(page, id(page))
    requests = [submit(forms.read(element)) for element in page.document.select("form")]
    return [request.url for request in requests if request and request.method == "POST"]


def without_query(url: str) -> str:
    return url.partition("?")[0]


def has_same_endpoint(request: HttpRequest, other: HttpRequest) -> bool:
    return request.method == other.method and without_query(request.url) == without_query(other.url)


@lru_cache(maxsize=16384)
def _triggers_of(request: HttpRequest, page: Page, identity: int) -> list[Trigger]:
    """`identity` keeps equal pages apart in the caches, because each has a tree of its own."""
    if request.method == "GET" and (links := _links(page, identity).get(request.url)):
        return [Trigger(page, link) for link in links]
    scored: list[tuple[int, Trigger]] = []
    for element in page.document.select("form"):
        scored += _scored_submissions(request, element, _forms(page, identity), page)
    return [max(scored, key=lambda pair: pair[0])[1]] if scored else []


@lru_cache(maxsize=256)
def _forms(page: Page, identity: int) -> PageForms:
    return PageForms(page)


@lru_cache(maxsize=256)
def _links(page: Page, identity: int) -> dict[str, list[Element]]:
    """The page's links and frames, by address."""
    links = defaultdict(list)
    for link in page.document.select("a[href], area[href], iframe[src], frame[src]"):
        href = (link.attr("href") or link.attr("src") or "#").strip()
        if not href.startswith("#") and (url := resolve(href, page.base, page.charset)):
            links[without_fragment(url)].append(link)
    return links


def _scored_submissions(
    request: HttpRequest, element: Element, forms: PageForms, page: Page
) -> Iterator[tuple[int, Trigger]]:
    """Each way in which one form could have made the request: by one of its buttons, or by none."""
    form = forms.read(element)
    sent = tuple(form_pairs(request, form.charset))
    if not _could_send(form, request, set(dict(sent))):
        return
    types = _control_types(form, element, page)
    buttons = _buttons_of(form, element, forms, page)
    for button, clicked_form in [*buttons, (None, form)]:
        expected = submit(clicked_form)
        if expected is None or not has_same_endpoint(expected, request):
            continue
        is_default = button is None or button == buttons[0][0]
        submission = FormSubmission(form, sent, types, button, is_default)
        button_score = _button_score(clicked_form, sent)
        if button_score != _BUTTON_SENT:
            submission = _with_postback_link(submission, page)
        address_score = _SAME_ADDRESS if expected.url == request.url else 0
        yield _values_score(form, sent) + address_score + button_score, Trigger(page, element, submission)


def _could_send(form: Form, request: HttpRequest, names: set[str]) -> bool:
    """Whether the form has any of the names that were sent. Scripts may have added the others."""
    unknown = names - {control.name for control in form.controls}
    extras = {name for name in unknown if name.rpartition(".")[2] not in ("x", "y")}
    if request.method != "GET":
        is_empty_post = not names and not request.body
        return is_empty_post or names != extras
    # A search with a page number added comes from a pager, not from the search form.
    is_later_page = any(PAGE_NUMBER.fullmatch(slug(name)) or OFFSET.fullmatch(slug(name)) for name in extras)
    return names != extras and not is_later_page


def _control_types(form: Form, element: Element, page: Page) -> dict[str, str]:
    names = {control.name for control in form.controls}
    controls = [
        each for each in page.document.select("input, select, textarea") if each.attr("name") in names
    ]
    # The form's own controls come last, so that they win over those of the same name elsewhere.
    controls.sort(key=lambda control: control.closest("form") == element)
    return {control.attr("name") or "": (control.attr("type") or control.tag).lower() for control in controls}


def _buttons_of(form: Form, element: Element, forms: PageForms, page: Page) -> list[tuple[Element, Form]]:
    """Each of a form's buttons, with the form as a click on it would send it."""
    found = []
    for button in page.document.select(BUTTONS):
        clicked_form = forms.clicked(button)
        if clicked_form is None or replace(clicked_form, button=None) != form:
            continue
        if button.closest("form") in (element, None) or button.attr("form"):
            found.append((button, clicked_form))
    return found


def _values_score(form: Form, sent: tuple[tuple[str, str], ...]) -> int:
    defaults = set()
    for control in form.controls:
        defaults |= {(control.name, value) for value in control.values}
    unmatched = set(dict(sent)) ^ {control.name for control in form.controls}
    return _SAME_VALUE * len(defaults.intersection(sent)) + _UNMATCHED_NAME * len(unmatched)


def _button_score(clicked_form: Form, sent: tuple[tuple[str, str], ...]) -> int:
    button = clicked_form.button
    if button is None:
        return 0
    if (button.name, button.values[0]) in sent or f"{button.name}.x" in dict(sent):
        return _BUTTON_SENT
    return _BUTTON_MISSING if button.name else 0


def _with_postback_link(submission: FormSubmission, page: Page) -> FormSubmission:
    typed = submission.typed
    set_by_script = {name: values for name, values in submission.changes.items() if name not in typed}
    if not set_by_script:
        return submission
    return replace(submission, postback_link=postbacks.link_that_sent(set_by_script, page))
