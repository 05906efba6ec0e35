"""Mending the fields that lead on: the link to the next page, and forms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.pagination.links import find_next_page
from wndl_scrapy.learn.css import xpath_string
from wndl_scrapy.learn.selectors.page_index import element_of
from wndl_scrapy.learn.selectors.paths import inside
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.repair.locate_values import Clue
from wndl_scrapy.upkeep.repair.model import Refusal, RepairedPart, WrittenSelector, sought
from wndl_scrapy.upkeep.repair.page_view import Frame
from wndl_scrapy.upkeep.repair.relearning import TO_THE_ADDRESS, Relearned, with_choice
from wndl_scrapy.upkeep.repair.validate import FieldEvidence
from wndl_scrapy.upkeep.snapshot.values import FormSignature, Way, destination
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.dom import Element, Node
from wndl_scrapy.web.form import BUTTONS, Form
from wndl_scrapy.web.text import visible_text

_PATHS = 60


def mend_next_link(case: FieldEvidence) -> Relearned | Refusal | None:
    """None if the field works, or if the list is one page long today."""
    linked = [clue for clue in case.clues if clue.old_text and clue.frame.places(clue.old_text)]
    frames = [*(clue.frame for clue in case.clues), *case.others]
    leads = {frame: sought(frame.read(case.field)) for frame in frames}
    if any(leads.values()) and all(leads[clue.frame] == clue.old_text for clue in linked if clue.text):
        return None
    if any(leads.values()) and not _goes_astray(case, case.field):
        return None
    found = {frame: page.url for frame in frames if (page := find_next_page(frame.view.page))}
    if not linked and not found and not any(clue.text for clue in case.clues):
        return None
    for choice in dict.fromkeys([*case.renamed, *_next_links(case, linked, list(found))]):
        field = with_choice(case.field, choice, False)
        if field is None or _goes_astray(case, field):
            continue
        leads = {frame: sought(frame.read(field)) for frame in frames}
        if any(leads[clue.frame] != clue.old_text for clue in linked) or not any(leads.values()):
            continue
        if linked:
            evidence = f"leads where it did on {counted(len(linked), 'page')}, and never back"
        elif all(leads[frame] == url for frame, url in found.items()):
            evidence = "leads to new addresses, whose pages have the records of the old ones"
        else:
            continue
        return Relearned(RepairedPart(case.name, choice, evidence, leads_elsewhere=not linked), field)
    return Refusal(case.name, "no selector gives the next page, and only that, on every page")


def _goes_astray(case: FieldEvidence, field: Field) -> bool:
    """Whether it leads to a page that the snapshot has, other than the one that came next."""
    known = {clue.old_text for clue in case.clues} | {clue.witness.then.view.page.url for clue in case.clues}
    for clue in case.clues:
        got = sought(clue.frame.read(field))
        is_still_linked = clue.old_text and any(p.is_whole for p in clue.frame.places(clue.old_text))
        if got != clue.old_text and (is_still_linked or (isinstance(got, str) and got in known)):
            return True
    return False


def _next_links(
    case: FieldEvidence, linked: Sequence[Clue], going_on: Sequence[Frame]
) -> Iterator[WrittenSelector]:
    """Each rests on what the link says or is called, never on its place, which "previous" takes in the end."""
    models = [clue for clue in case.clues if isinstance(clue.old, Way) and clue.old_text]
    is_element = any(isinstance(clue.old, Way) and clue.old.text != clue.old.to for clue in models)
    choices = []
    for frame in going_on[:3]:
        if page := find_next_page(frame.view.page):
            choices.append(WrittenSelector(page.query.language, page.query.source))
    for clue in linked[:2] or models[:1]:
        links = [
            element_of(p.sighting.node) for p in clue.places if p.sighting and p.sighting.attribute == "href"
        ]
        # The link with the page's number leads there too, but only from this page.
        links = [link for link in links if not (visible_text(link) or "").isdecimal()]
        for link in links:
            if words := str(link.xpath("normalize-space()")):
                choices.append(
                    WrittenSelector("XPath", f"//a[normalize-space() = {xpath_string(words)}]/@href")
                )
        for link in links if len(linked) > 1 else ():
            ways = _ways_to(link, clue.frame, case.name)
            choices += (
                WrittenSelector("CSS", f"{way.source}::attr(href)")
                for way in ways
                if "href" not in way.source
            )
    return (c._replace(source=TO_THE_ADDRESS.sub("", c.source)) if is_element else c for c in choices)


def _ways_to(element: Element, frame: Frame, name: str) -> Iterator[WrittenSelector]:
    assert isinstance(frame.context, Node)
    paths = sorted(
        inside(element, frame.context, words_of(name)), key=lambda path: path.cost + (not path.is_named)
    )
    return (
        WrittenSelector("CSS", path.css) for path in paths[:_PATHS] if path.css and not path.is_positional
    )


def mend_form(case: FieldEvidence, is_pager: bool) -> Relearned | Refusal | None:
    """None if the field works."""
    had = [
        clue for clue in case.clues if isinstance(clue.old, Way) and isinstance(clue.old.to, FormSignature)
    ]
    targets = {clue: _same_form(clue) for clue in had}
    found = {clue: elements[0] for clue, elements in targets.items() if elements}
    is_filled = any(
        sought(frame.read(case.field)) for frame in [*(c.frame for c in case.clues), *case.others]
    )
    if (is_filled or is_pager) and all(_picks(clue, case.field, targets[clue]) for clue in found):
        return None
    if not found:
        reason = (
            "no form has the action or the controls that it had" if had else "its page was not found again"
        )
        return Refusal(case.name, reason)
    model, element = next(iter(found.items()))
    in_record = model.frame is not model.frame.view.whole
    for choice in [*case.renamed, *_ways_to(element, model.frame, case.name)]:
        field = with_choice(case.field, choice, in_record)
        if field is None or not all(_picks(clue, field, targets[clue]) for clue in found):
            continue
        if not any(
            sought(clue.frame.read(field)) for clue in case.clues if clue not in found and not clue.old_text
        ):
            has_moved = any(sought(clue.frame.read(field)) != clue.old_text for clue in found)
            evidence = f"picks the form with the old {'controls' if has_moved else 'action and controls'}"
            return Relearned(RepairedPart(case.name, choice, evidence, has_moved), field)
    return Refusal(case.name, "no selector picks its form, and only that, on every page")


def _picks(clue: Clue, field: Field, elements: Sequence[Element]) -> bool:
    node, values = clue.frame.node(field), clue.frame.view.values
    return isinstance(node, Element) and values.target(node) in map(values.target, elements)


def _same_form(clue: Clue) -> list[Element]:
    """The forms, or buttons, that are most like the old one. Several count only if they send the same."""
    assert isinstance(clue.old, Way) and isinstance(clue.old.to, FormSignature)
    sketch, context, values = clue.old.to, clue.frame.context, clue.frame.view.values
    old = clue.witness.then.view.values.target(clue.old_node) if isinstance(clue.old_node, Element) else None
    rated: dict[Element, tuple[tuple[float, ...], Form]] = {}
    for element in context.select(BUTTONS if sketch.button else "form") if isinstance(context, Node) else ():
        form = values.target(element)
        new = destination(form)
        if not isinstance(form, Form) or not isinstance(new, FormSignature) or new.button != sketch.button:
            continue
        names, had = set(new.controls), set(sketch.controls)
        share = len(names & had) / (len(names | had) or 1) if names or had else 1.0
        # Submitting the wrong form can do harm, so one that posts must go where it went.
        may_move = (
            form.method.upper() != "POST" and names == had and origin(new.action) == origin(sketch.action)
        )
        if (new.action == sketch.action and share >= 0.5) or (may_move and had):
            same_values = len(set(form.controls) & set(old.controls)) if isinstance(old, Form) else 0
            rated[element] = (new.action == sketch.action, share, same_values), form
    best = max((rating for rating, _ in rated.values()), default=None)
    alike = {element: form for element, (rating, form) in rated.items() if rating == best}
    return list(alike) if len({form.fingerprint for form in alike.values()}) == 1 else []
