"""The verdict on one page: the table under "Refused pages" in docs/failures.md, from top to bottom.

What a page shows by itself has been refused before it gets here, in `refusals` and `read_page`: status 202, a missing
Expect, and a member that reports an error. These rules are those that compare it with other pages.
"""

from __future__ import annotations

from enum import Enum, auto

from wndl_scrapy.engine.fetch import Failed, RefusalSign
from wndl_scrapy.engine.verdicts import similarity, walls
from wndl_scrapy.engine.verdicts.comparison import ComparedPage
from wndl_scrapy.engine.verdicts.refusals import api_refusal, arrival, challenge, refusal, sign_in_page
from wndl_scrapy.extract.rule import LinkValue
from wndl_scrapy.heuristics.page_signs import Ending, mentions_a_limit, says_nothing_found
from wndl_scrapy.web.form import Form


class PageVerdict(Enum):
    """A refused page has a `Failed` instead."""

    GOOD = auto()
    EMPTY = auto()
    # Nothing speaks against the page, but no other page speaks for it yet.
    UNPROVEN = auto()


def verdict_on(page: ComparedPage) -> PageVerdict | Failed:
    if _is_cut_short(page):
        return refusal(page.fetch, RefusalSign.CUT_SHORT, "is cut short: it ends in the middle of its markup")
    if walls.is_view_of_a_guest(page) and not page.node.expects:
        return refusal(page.fetch, RefusalSign.NO_SESSION, "offers to sign in, so it is what a guest sees")
    if page.outcome.says_empty:
        return PageVerdict.GOOD if page.has_record else PageVerdict.EMPTY
    if wall := _wall(page):
        return wall
    return _with_a_record(page) if page.has_record else _without_a_record(page)


def _is_cut_short(page: ComparedPage) -> bool:
    """A page that leaves elements open is cut if the site's good pages do not."""
    profile = page.profile
    if profile.ending is Ending.BROKEN and not page.node.expects:
        return True
    whole = {(profile.is_fragment, Ending.CLOSED), (profile.is_fragment, Ending.LOOSE)}
    return profile.ending >= Ending.OPEN and not whole.isdisjoint(page.own_site.endings)


def _wall(page: ComparedPage) -> Failed | None:
    if _is_what_the_script_wants(page):
        return None
    if walls.asks_to_sign_in(page):
        return sign_in_page(page.fetch, page.url)
    return challenge(page.fetch, page.url) if walls.is_challenge(page) else None


def _is_what_the_script_wants(page: ComparedPage) -> bool:
    return page.is_expected or _selects_a_form(page)


def _selects_a_form(page: ComparedPage) -> bool:
    """A node that takes a form from the page, and no column, may well be after the sign-in page."""
    if not page.has_record or page.roles.columns:
        return False
    values = page.outcome.records[0].values
    return any(isinstance(value, LinkValue) and isinstance(value.target, Form) for value in values)


def _with_a_record(page: ComparedPage) -> PageVerdict | Failed:
    if not _is_what_the_script_wants(page) and (why := similarity.why_another_page(page)):
        what = arrival(page.fetch, page.url, f"another page, which {why}")
        return refusal(page.fetch, RefusalSign.OTHER_PAGE, what)
    return PageVerdict.GOOD if _is_proven(page) else PageVerdict.UNPROVEN


def _is_proven(page: ComparedPage) -> bool:
    """Whether no page that is still to come could show that this one is refused."""
    profile, site = page.profile, page.own_site
    if profile.ending >= Ending.OPEN and (profile.is_fragment, profile.ending) not in site.endings:
        return False
    if page.node.expects or _selects_a_form(page):
        return True
    layout = site.layout_of(profile)
    if layout is None or _has_what_no_good_page_has(page):
        return False
    # Two walls may differ by chance, and those with only a heading may all differ.
    enough = 3 if profile.is_bare else 2
    return layout.is_accepted or (layout.variety(profile) >= enough and not profile.is_a_bare_heading)


def _has_what_no_good_page_has(page: ComparedPage) -> bool:
    profile, site = page.profile, page.own_site
    return (
        profile.password_boxes > max(site.password_boxes, default=0)
        or profile.captchas > max(site.captchas, default=0)
        or (profile.is_for_a_guest and not site.has_guest_pages)
        or (profile.is_only_a_heading and page.is_sent_elsewhere)
    )


def _without_a_record(page: ComparedPage) -> PageVerdict | Failed:
    if page.outcome.records:
        # It has links to further pages, and so is one of the list's own.
        return PageVerdict.EMPTY
    if refused := _api_refusal(page):
        return refused
    if not page.node_evidence.has_good_page:
        return PageVerdict.UNPROVEN
    why = _why_not_empty(page)
    return refusal(page.fetch, RefusalSign.UNEXPLAINED, why) if why else PageVerdict.EMPTY


def _why_not_empty(page: ComparedPage) -> str | None:
    """Why a page with no record cannot be believed. The words follow "the page"."""
    if _is_first_page_without_its_empty(page):
        return "has no record, and does not match the rule's <Empty>"
    if page.node.expects:
        return None
    if page.is_sent_elsewhere:
        return f"was redirected to a page with no record ({page.url})"
    if page.profile.kind == "blank":
        return None if _is_blank_answer_to_a_counter(page) else "is blank"
    if similarity.is_built_like_good_pages(page):
        return None
    return f"has no record, and {similarity.how_it_differs(page)}"


def _is_first_page_without_its_empty(page: ComparedPage) -> bool:
    has_empty = any(rule.empty for rule in page.node.rule_set.rules)
    return has_empty and not (page.fetch.is_next_page or similarity.is_usual_json(page))


def _is_blank_answer_to_a_counter(page: ComparedPage) -> bool:
    return bool(page.fetch.hop.edge.counter) and (page.profile.is_no_content or page.site.has_fragments)


def _api_refusal(page: ComparedPage) -> Failed | None:
    """A code that no good answer has, a message where the list should be, or one about a limit on requests."""
    profile = page.profile
    said = [*profile.codes, *profile.messages]
    is_new = not (page.site.codes | page.site.messages).issuperset(said)
    is_about_a_limit = is_new and any(map(mentions_a_limit, said))
    if is_about_a_limit or (page.node_evidence.has_good_page and _says_what_no_good_answer_says(page)):
        return api_refusal(page.fetch, ", ".join(said))
    return None


def _says_what_no_good_answer_says(page: ComparedPage) -> bool:
    profile, site, lacks_its_list = page.profile, page.site, page.outcome.members is None
    if any(map(says_nothing_found, (*profile.codes, *profile.messages))):
        return False
    if profile.codes:
        # Where good answers have several codes, those are data.
        return not site.codes.issuperset(profile.codes) and (len(site.codes) <= 1 or lacks_its_list)
    return lacks_its_list and not site.messages.issuperset(profile.messages)
