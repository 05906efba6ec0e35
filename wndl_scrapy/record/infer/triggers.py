"""The link or form of a page that made a request, and selectors that will find it again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.learn.css import css_name, css_string, stable_id, xpath_name, xpath_string
from wndl_scrapy.learn.rule_text import is_writable
from wndl_scrapy.learn.selectors.paths import cheapest, inside
from wndl_scrapy.record.capture.request_params import form_pairs
from wndl_scrapy.record.infer import postbacks
from wndl_scrapy.record.infer.draft import DraftField, How, how_of
from wndl_scrapy.record.infer.listing import matches, selector_rule
from wndl_scrapy.record.infer.words import OFFSET, PAGE_NUMBER, TOKEN, looks_generated
from wndl_scrapy.web.address import resolve, without_fragment
from wndl_scrapy.web.dom import Element, Node
from wndl_scrapy.web.form import BUTTONS, Form, PageForms
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest, submit
from wndl_scrapy.web.text import visible_text

_PATHS_TRIED = 40


@dataclass(frozen=True)
class Filling:
    """How a form was filled in."""

    form: Form
    sent: tuple[tuple[str, str], ...]
    # The type of each control that the page has, by name.
    types: dict[str, str]
    # The button that was clicked. Without a name it leaves no trace, and is taken to be the first.
    button: Element | None
    is_default_button: bool
    # The link whose script submitted the form.
    trigger: Element | None = None

    @property
    def changes(self) -> dict[str, list[str]]:
        """The values that differ from the page's own."""
        own: dict[str, list[str]] = defaultdict(list)
        for control in self.form.controls:
            own[control.name] += control.values
        sent: dict[str, list[str]] = defaultdict(list)
        buttons = {c.name for c in self.form.controls if c.submits}
        of_buttons = {f"{name}.{axis}".lstrip(".") for name in buttons for axis in "xy"} | buttons
        for name, value in self.sent:
            if name not in of_buttons and self.types.get(name) != "file":
                sent[name].append(value.replace("\r\n", "\n"))
        return {
            n: v for n, v in sent.items() if v != own.get(n) or (self.types.get(n) == "password" and any(v))
        }

    @property
    def typed(self) -> dict[str, list[str]]:
        """The changes that a person made."""
        return {n: values for n, values in self.changes.items() if self.types.get(n, "hidden") != "hidden"}

    @property
    def spares_its_button(self) -> bool:
        """Whether a script submitted it, and so left out the button that the form would send."""
        first = next((control for control in self.form.controls if control.submits), None)
        return self.button is None and bool(first and first.name)

    @property
    def has_password(self) -> bool:
        return any(self.types[name] == "password" for name in self.typed)

    @property
    def unticked(self) -> list[str]:
        names = {name for name, _ in self.sent}
        boxes = (c for c in self.form.controls if self.types.get(c.name) == "checkbox" and c.values)
        return [box.name for box in boxes if box.name not in names]


@dataclass(frozen=True)
class Trigger:
    page: Page
    # A link, a frame or a form.
    element: Element
    filling: Filling | None = None

    @property
    def clicked(self) -> Element:
        return (self.filling and (self.filling.trigger or self.filling.button)) or self.element

    @property
    def words(self) -> str:
        return words_on(self.clicked) if self.clicked.tag != "form" else ""


def words_on(element: Element) -> str:
    captions = (element.attr(name) for name in ("value", "aria-label", "title", "alt"))
    return visible_text(element) or next(filter(None, captions), "")


def leads_to(request: HttpRequest, page: Page) -> list[Trigger]:
    """The page's links to the request's address, or else the form that is likeliest to have made it."""
    return [] if page.is_json or not page.body else _leads_to(request, page, id(page))


@lru_cache(maxsize=16384)
def _leads_to(request: HttpRequest, page: Page, identity: int) -> list[Trigger]:
    """`identity` keeps equal pages apart, as each has a tree of its own."""
    links = _links(page, identity).get(request.url, []) if request.method == "GET" else []
    if links:
        return [Trigger(page, link) for link in links]
    forms = _forms(page, identity)
    fits = [fit for element in page.document.select("form") for fit in _fits(request, element, forms, page)]
    return [max(fits, key=lambda fit: fit[0])[1]] if fits else []


@lru_cache(maxsize=256)
def _forms(page: Page, identity: int) -> PageForms:
    return PageForms(page)


@lru_cache(maxsize=256)
def _links(page: Page, identity: int) -> dict[str, list[Element]]:
    links = defaultdict(list)
    for link in page.document.select("a[href], area[href], iframe[src], frame[src]"):
        href = (link.attr("href") or link.attr("src") or "#").strip()
        if not href.startswith("#") and (url := resolve(href, page.base, page.charset)):
            links[without_fragment(url)].append(link)
    return links


def _fits(
    request: HttpRequest, element: Element, forms: PageForms, page: Page
) -> Iterator[tuple[int, Trigger]]:
    form = forms.read(element)
    sent = form_pairs(request, form.charset)
    names, own = {name for name, _ in sent}, {control.name for control in form.controls}
    extras = {name for name in names - own if name.rpartition(".")[2] not in ("x", "y")}
    if (names or request.body or request.method == "GET") and names <= extras:
        return
    if request.method == "GET" and any(
        PAGE_NUMBER.fullmatch(slug(n)) or OFFSET.fullmatch(slug(n)) for n in extras
    ):
        return
    controls = [c for c in page.document.select("input, select, textarea") if c.attr("name") in own]
    # The form's own controls come last, so that they win over namesakes elsewhere.
    controls.sort(key=lambda control: control.closest("form") == element)
    types = {c.attr("name") or "": (c.attr("type") or c.tag).lower() for c in controls}
    buttons = [
        (button, clicked)
        for button in page.document.select(BUTTONS)
        if (clicked := forms.clicked(button)) and replace(clicked, button=None) == form
        if button.closest("form") in (element, None) or button.attr("form")
    ]
    agreed = len(set(sent) & {(c.name, value) for c in form.controls for value in c.values})
    for button, clicked in [*buttons, (None, form)]:
        made = submit(clicked)
        if made and made.method == request.method and _endpoint(made.url) == _endpoint(request.url):
            control = clicked.button
            is_named = bool(control and control.name)
            is_sent = bool(
                control and ((control.name, control.values[0]) in sent or f"{control.name}.x" in names)
            )
            merit = 4 * agreed + 4 * (made.url == request.url) - 2 * len(names ^ own) + (is_sent or -is_named)
            is_default = button is None or button == buttons[0][0]
            filling = Filling(form, tuple(sent), types, button, is_default)
            hidden = {name: values for name, values in filling.changes.items() if name not in filling.typed}
            trigger = None if is_sent or not hidden else postbacks.trigger_of(hidden, page)
            yield merit, Trigger(page, element, replace(filling, trigger=trigger))


def actions_of(page: Page) -> list[str]:
    """Where the page's forms are posted."""
    forms = [] if page.is_json else map(_forms(page, id(page)).read, page.document.select("form"))
    return [made.url for form in forms if (made := submit(form)) and made.method == "POST"]


def _endpoint(url: str) -> str:
    return url.partition("?")[0]


def is_lasting(address: str) -> bool:
    """Whether an address will be the same on another visit."""
    path, _, query = address.partition("?")
    return not (looks_generated(address) or ";" in path or TOKEN.search(slug(query)))


def selector_for(lead: Trigger, *, is_constant: bool) -> How:
    """`is_constant` says that the page is always the same one, so that a link's address can name it."""
    is_plain_form = lead.filling is not None and lead.filling.is_default_button
    if lead.filling and lead.filling.spares_its_button:
        # An edge to a control that is no button clicks none.
        controls = lead.element.select(f":is(input, select)[name]:not({BUTTONS}, :disabled, [type=button i])")
        lead, is_plain_form = Trigger(lead.page, next(iter(controls), lead.element)), False
    element = lead.element if is_plain_form else lead.clicked
    ways = [*_by_name(element, is_constant), *by_words(element)]
    paths = cheapest(inside(element, lead.page.document, frozenset()), _PATHS_TRIED)
    ways += (how_of(path.query(in_record=False)) for path in paths if not looks_generated(path.xpath))
    ways.append((("XPath", element.xpath_path()),))
    return next(how for how in ways if is_writable(how[0][1]) and _finds(how, element, lead.page))


def css_for(button: Element, page: Page) -> str:
    """For `<Render Click>`, which takes no XPath."""
    ways = (how[0][1] for how in _by_name(button, is_constant=False) if _finds(how, button, page))
    words = words_on(button).rstrip("0123456789() ")
    labelled = (how[0][1] for how in by_words(button) if how[0][0] == "CSS")
    return next(ways, None) or next(labelled, None) or f"{css_name(button.tag)}:contains({css_string(words)})"


def _finds(how: How, element: Element, page: Page) -> bool:
    first = next(iter(matches(how, page)), None)
    is_twin = isinstance(first, Element) and element.tag == "a" and first.attr("href") == element.attr("href")
    return first == element or is_twin


def _by_name(element: Element, is_constant: bool) -> Iterator[How]:
    tag = css_name(element.tag)
    selectors = [f"{tag}#{css_name(name)}"] if (name := stable_id(element)) else []
    for attribute in "name", *(("action", "href", "src") if is_constant else ()):
        if (value := element.attr(attribute)) and is_lasting(value):
            selectors.append(f"{tag}[{attribute}={css_string(value)}]")
    if element.tag == "form":
        controls = element.select("input[name]:not([type=hidden i]), select[name], textarea[name]")
        selectors += (f"form:has([name={css_string(control.attr('name') or '')}])" for control in controls)
    yield from ((("CSS", selector),) for selector in selectors)


def by_words(element: Element) -> Iterator[How]:
    """Selectors by what a link or a button says, which stays true when its place and address change."""
    if element.tag == "form":
        return
    tag, text = xpath_name(element.tag), str(element.xpath("normalize-space()"))
    if stem := text.rstrip("0123456789() "):
        test = "normalize-space()={}" if stem == text else "starts-with(normalize-space(), {})"
        yield (("XPath", f"//{tag}[{test.format(xpath_string(stem))}]"),)
    for name in "value", "aria-label", "title", "alt":
        if (value := element.attr(name)) and not value.isdecimal():
            yield (("CSS", f"{css_name(element.tag)}[{name}={css_string(value)}]"),)


def selector_within(
    element: Element, record: Element, records: Sequence[Element], page: Page, attribute: str | None = None
) -> How | None:
    """One that finds the element in its record, and its like in the most records."""

    def merit(how: How) -> int:
        selector = selector_rule((("CSS", "*"),), (DraftField("it", how),)).selected[0].selector
        first = selector.first(record, page)
        if (first if isinstance(first, Node) else getattr(first, "element", None)) != element:
            return 0
        return sum(selector.first(each, page) is not None for each in records)

    paths = cheapest(inside(element, record, frozenset()), _PATHS_TRIED)
    ways = [
        how_of((path.to_attribute(attribute) if attribute else path).query(in_record=True)) for path in paths
    ]
    best = max(ways, key=merit)
    return best if merit(best) else None
