"""Repairing the fields that lead on: the link to the next page, and forms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wndl_scrapy.extract.quoting import xpath_string
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.pagination.links import NextPage, find_next_page
from wndl_scrapy.learn.selectors.page_index import element_of
from wndl_scrapy.learn.selectors.paths import inside
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.phrases import counted
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.evidence import FieldEvidence
from wndl_scrapy.upkeep.repair.locate_values import MatchedValue
from wndl_scrapy.upkeep.repair.model import Refusal, RepairedPart, WrittenSelector, comparable
from wndl_scrapy.upkeep.repair.page_view import PageRegion, any_whole
from wndl_scrapy.upkeep.repair.relearn_field import Relearned, to_the_element, with_choice
from wndl_scrapy.upkeep.snapshot.values import FormSignature, SavedLink, destination, form_of
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.dom import Element, Node
from wndl_scrapy.web.form import BUTTONS, Form
from wndl_scrapy.web.text import visible_text

_MOST_PATHS = 60
# Candidates come from the next links that are found on so many pages, and from the old links on so many.
_PAGES_WITH_A_FOUND_LINK = 3
_PAGES_WITH_THE_OLD_LINK = 2


def repair_next_link(evidence: FieldEvidence) -> Relearned | Refusal | None:
    """None if the field works, or if the list is one page long today."""
    linked = _still_linked(evidence)
    if _next_link_works(evidence, linked):
        return None
    next_pages = _found_next_pages(evidence)
    if not (linked or next_pages or any(match.text for match in evidence.matches)):
        return None
    for choice in dict.fromkeys([*evidence.renamed, *_next_link_selectors(evidence, linked, next_pages)]):
        if relearned := _proved_next_link(evidence, choice, linked, next_pages):
            return relearned
    return Refusal(evidence.name, "no selector gives the next page, and only that, on every page")


def _still_linked(evidence: FieldEvidence) -> list[MatchedValue]:
    """The pages that still have the address which the field gave."""
    return [match for match in evidence.filled if match.region.places(match.old_text or "")]


def _found_next_pages(evidence: FieldEvidence) -> dict[PageRegion, NextPage]:
    """The next link of each page that plainly has one."""
    found = {region: find_next_page(region.view.page) for region in evidence.regions}
    return {region: next_page for region, next_page in found.items() if next_page}


def _next_link_works(evidence: FieldEvidence, linked: Sequence[MatchedValue]) -> bool:
    field = evidence.field
    if not _leads_anywhere(evidence, field):
        return False
    return all(_leads_as_before(match, field) for match in linked if match.text) or not _goes_astray(
        evidence, field
    )


def _proved_next_link(
    evidence: FieldEvidence,
    choice: WrittenSelector,
    linked: Sequence[MatchedValue],
    next_pages: dict[PageRegion, NextPage],
) -> Relearned | None:
    field = with_choice(evidence.field, choice, in_record=False)
    if field is None or _goes_astray(evidence, field) or not _leads_anywhere(evidence, field):
        return None
    if linked:
        is_proved = all(_leads_as_before(match, field) for match in linked)
        proof = f"leads where it did on {counted(len(linked), 'page')}, and never back"
    else:
        is_proved = all(comparable(region.read(field)) == page.url for region, page in next_pages.items())
        proof = "leads to new addresses, whose pages have the records of the old ones"
    if not is_proved:
        return None
    return Relearned(RepairedPart(evidence.name, choice, proof, leads_elsewhere=not linked), field)


def _leads_anywhere(evidence: FieldEvidence, field: Field) -> bool:
    return any(comparable(region.read(field)) for region in evidence.regions)


def _leads_as_before(match: MatchedValue, field: Field) -> bool:
    return comparable(match.region.read(field)) == match.old_text


def _goes_astray(evidence: FieldEvidence, field: Field) -> bool:
    """Whether it passes over the old next link, or leads to a page of the snapshot that did not come next."""
    known: set[str | None] = set()
    for match in evidence.matches:
        known |= {match.old_text, match.record.old.view.page.url}
    for match in evidence.matches:
        address = comparable(match.region.read(field))
        if address == match.old_text:
            continue
        is_still_linked = match.old_text and any_whole(match.region.places(match.old_text))
        if is_still_linked or (isinstance(address, str) and address in known):
            return True
    return False


def _next_link_selectors(
    evidence: FieldEvidence, linked: Sequence[MatchedValue], next_pages: dict[PageRegion, NextPage]
) -> list[WrittenSelector]:
    """Each goes by what the link says or is called. On the last page, "previous" would take its position."""
    old_links = [match for match in evidence.filled if isinstance(match.old, SavedLink)]
    choices = [WrittenSelector.of(page.query.attributes) for page in next_pages.values()][
        :_PAGES_WITH_A_FOUND_LINK
    ]
    for match in linked[:_PAGES_WITH_THE_OLD_LINK] or old_links[:1]:
        links = _links_with_the_address(match)
        choices += _by_caption(links)
        # One page cannot show that a class belongs to the next link alone.
        if len(linked) > 1:
            choices += _by_names(links, match.region, evidence.name)
    if any(match.is_link_with_text for match in old_links):
        return list(map(to_the_element, choices))
    return choices


def _links_with_the_address(match: MatchedValue) -> list[Element]:
    occurrences = [place.occurrence for place in match.places if place.occurrence]
    links = [element_of(occurrence.node) for occurrence in occurrences if occurrence.attribute == "href"]
    # The link with the page's number leads there too, but only from this page.
    return [link for link in links if not (visible_text(link) or "").isdecimal()]


def _by_caption(links: Sequence[Element]) -> Iterator[WrittenSelector]:
    for link in links:
        if caption := str(link.xpath("normalize-space()")):
            yield WrittenSelector("XPath", f"//a[normalize-space() = {xpath_string(caption)}]/@href")


def _by_names(links: Sequence[Element], region: PageRegion, name: str) -> Iterator[WrittenSelector]:
    for link in links:
        for choice in _selectors_of(link, region, name):
            if "href" not in choice.source:
                yield WrittenSelector("CSS", f"{choice.source}::attr(href)")


def _selectors_of(element: Element, region: PageRegion, name: str) -> list[WrittenSelector]:
    """The CSS selectors that reach an element without counting, best first."""
    assert isinstance(region.context, Node)
    paths = sorted(
        inside(element, region.context, words_of(name)), key=lambda path: path.cost + (not path.is_named)
    )
    return [
        WrittenSelector("CSS", path.css)
        for path in paths[:_MOST_PATHS]
        if path.css and not path.is_positional
    ]


def repair_form(evidence: FieldEvidence, is_next_page: bool) -> Relearned | Refusal | None:
    """None if the field works."""
    had_a_form = [match for match in evidence.matches if form_of(match.old)]
    forms = {match: elements for match in had_a_form if (elements := _same_form(match))}
    # A form that leads to the next page is rightly missing if the list is one page long today.
    if (is_next_page or _leads_anywhere(evidence, evidence.field)) and _picks_all(evidence.field, forms):
        return None
    if forms:
        return _relearned_form(evidence, forms)
    if had_a_form:
        return Refusal(evidence.name, "no form has the action or the controls that it had")
    return Refusal(evidence.name, "its page was not found again")


def _relearned_form(evidence: FieldEvidence, forms: dict[MatchedValue, list[Element]]) -> Relearned | Refusal:
    first, elements = next(iter(forms.items()))
    formless = [match.region for match in evidence.unfilled if match not in forms]
    for choice in [*evidence.renamed, *_selectors_of(elements[0], first.region, evidence.name)]:
        field = with_choice(evidence.field, choice, first.region.is_record)
        if field and _picks_all(field, forms) and _picks_none(field, formless):
            has_moved = not all(_leads_as_before(match, field) for match in forms)
            proof = f"picks the form with the old {'controls' if has_moved else 'action and controls'}"
            return Relearned(RepairedPart(evidence.name, choice, proof, leads_elsewhere=has_moved), field)
    return Refusal(evidence.name, "no selector picks its form, and only that, on every page")


def _picks_all(field: Field, forms: dict[MatchedValue, list[Element]]) -> bool:
    for match, elements in forms.items():
        node, target_of = match.region.node(field), match.region.view.values.target
        if not isinstance(node, Element) or target_of(node) not in map(target_of, elements):
            return False
    return True


def _picks_none(field: Field, regions: Sequence[PageRegion]) -> bool:
    return not any(comparable(region.read(field)) for region in regions)


def _same_form(match: MatchedValue) -> list[Element]:
    """The forms, or buttons, that are most like the old one. Several count only if they send the same."""
    rated = []
    for element, form in _forms_in(match):
        if similarity := _similarity(match, form):
            rated.append((similarity, element, form))
    best = max((similarity for similarity, _, _ in rated), default=None)
    alike = {element: form.fingerprint for similarity, element, form in rated if similarity == best}
    return list(alike) if len(set(alike.values())) == 1 else []


def _forms_in(match: MatchedValue) -> Iterator[tuple[Element, Form]]:
    """Today's forms, or their buttons if the field picked a button."""
    old, context = form_of(match.old), match.region.context
    if old and isinstance(context, Node):
        for element in context.select(BUTTONS if old.button else "form"):
            form = match.region.view.values.target(element)
            if isinstance(form, Form):
                yield element, form


def _similarity(match: MatchedValue, form: Form) -> tuple[bool, float, int] | None:
    """How like the old form it is, by its action, its controls' names and their values. None if it is another."""
    old, new = form_of(match.old), destination(form)
    assert old and isinstance(new, FormSignature)
    if new.button != old.button:
        return None
    names, old_names = set(new.controls), set(old.controls)
    shared = len(names & old_names) / len(names | old_names) if names != old_names else 1.0
    has_old_action = new.action == old.action
    if (has_old_action and shared >= weights.SAME_FORM_SHARE) or _may_have_moved(old, new, form.method):
        return has_old_action, shared, _equal_controls(match, form)
    return None


def _may_have_moved(old: FormSignature, new: FormSignature, method: str) -> bool:
    """Submitting the wrong form can do harm, so one that posts must go where it went."""
    has_same_controls = bool(old.controls) and set(new.controls) == set(old.controls)
    return has_same_controls and method.upper() != "POST" and origin(new.action) == origin(old.action)


def _equal_controls(match: MatchedValue, form: Form) -> int:
    node = match.old_node
    old = match.record.old.view.values.target(node) if isinstance(node, Element) else None
    return len(set(form.controls) & set(old.controls)) if isinstance(old, Form) else 0
