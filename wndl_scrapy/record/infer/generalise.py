"""From a visit to a script, with notes on what the script may lack."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import urlsplit

from wndl_scrapy.errors import InputError, LearnError
from wndl_scrapy.heuristics.page_purpose import says_sign_out
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.record.capture.har import HOW_TO_SAVE
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole, arrivals
from wndl_scrapy.record.capture.triggers import without_query
from wndl_scrapy.record.infer.classify import is_detour
from wndl_scrapy.record.infer.draft import ScriptDraft
from wndl_scrapy.record.infer.nodes import add_nodes
from wndl_scrapy.record.infer.proving import prove_nodes
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.visit_tree import visited_pages
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.redaction import Redactor
from wndl_scrapy.web.page import Page

# This status only makes a browser ask for a password and try again.
_UNAUTHORIZED = 401


def script_of(traffic: Sequence[HttpExchange]) -> ScriptDraft:
    """The script for a whole visit, with the best candidates as its choices. Raises InputError and LearnError."""
    visit = visited_pages(arrivals(traffic), {}, {})
    if not visit:
        raise InputError("no page of the visit was loaded; save a visit that reaches the records")
    route = Route(visit)
    draft = generalise(route)
    redactor = Redactor(draft.secrets.values())
    for visited in route.singled_out:
        if visited in route.kept:
            path = redactor.text(urlsplit(visited.page.url).path)
            draft.notes.append(f"the script opens only {path}, and not the others of its list")
    draft.notes += _missing_content_notes(visit, route, redactor)
    draft.notes += dict.fromkeys(_failed_page_notes(traffic, redactor))
    if not route.rules:
        raise LearnError(
            "no page of the visit has a list of records or labelled values; visit one that does, "
            "or if scripts draw it, use wndl record URL"
        )
    if not route.has_list:
        draft.notes.append(
            "no list was found on the way, so the script gives one row; to choose a list, use wndl record URL"
        )
    return draft


def generalise(route: Route, typed: Mapping[str, str] | None = None) -> ScriptDraft:
    """The script for a route. `typed` has the name of the box that each value was typed into."""
    draft = ScriptDraft(urlsplit(route.kept[0].page.url).hostname or "visit")
    for visited in route.kept:
        if visited.chosen:
            draft.taken.update(field.name for field in visited.chosen.columns)
    add_nodes(draft, route, {}, typed or {})
    prove_nodes(draft, route)
    draft.notes += _route_notes(route, draft)
    return draft


def _route_notes(route: Route, draft: ScriptDraft) -> Iterator[str]:
    for visited in route.narrowed:
        if visited in route.kept:
            yield (
                f"node {draft.nodes[visited.number].name} is only the page that you opened, "
                "as nothing in it says how its scripts ask for the records of the others"
            )
    if other := route.uncollected_list():
        yield f"{urlsplit(other.page.url).path} had other records of the same kind, which the script does not collect"
    if _offers_sign_out(route.target.page) and not any(visited.is_login for visited in route.kept):
        yield (
            "the visit was signed in, but holds no login, so the script sees the site as a signed-out visitor does; "
            "if that matters, sign out and record again"
        )


def _offers_sign_out(page: Page) -> bool:
    if page.is_json:
        return False
    return any(says_sign_out(control_text(control)) for control in page.document.select("a, button"))


def _missing_content_notes(visit: Sequence[VisitedPage], route: Route, redactor: Redactor) -> Iterator[str]:
    """Raises InputError if the script needs a page whose content the HAR file lacks."""
    for visited in visit:
        if visited.page.body or visited.arrival.role is not RequestRole.PAGE or is_detour(visited):
            continue
        problem = f"the content of {redactor.text(without_query(visited.page.url))} is missing"
        if _is_content_needed(visited, route):
            raise InputError(f"{problem}; {HOW_TO_SAVE}")
        yield f"{problem}, so none of its records or links are in the script"


def _is_content_needed(visited: VisitedPage, route: Route) -> bool:
    has_the_form = any(other.parent is visited and other.arrival.changes_state for other in route.kept)
    # Without its list, one record may pass for all that the user wanted.
    may_have_the_list = visited.number < route.target.number and not route.has_list
    is_lost_result = visited.submission is not None and visited not in route.kept
    return has_the_form or may_have_the_list or is_lost_result


def _failed_page_notes(traffic: Sequence[HttpExchange], redactor: Redactor) -> Iterator[str]:
    for exchange in traffic:
        url = exchange.page.url
        has_failed = exchange.status >= 400 and exchange.status != _UNAUTHORIZED
        if has_failed and exchange.role is RequestRole.PAGE and not url.endswith("/favicon.ico"):
            yield f"{redactor.text(without_query(url))} answered {exchange.status}, so it is not in the script"
