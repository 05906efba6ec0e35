"""Whether a page is built like the node's other pages, or is plainly another page."""

from __future__ import annotations

from collections.abc import Iterable

from wndl_scrapy.engine.verdicts.comparison import ComparedPage
from wndl_scrapy.engine.verdicts.evidence import Layout
from wndl_scrapy.engine.verdicts.profile import PageProfile
from wndl_scrapy.heuristics import page_signs


def why_another_page(page: ComparedPage) -> str | None:
    """For a page that gives a record. The words follow "another page, which"."""
    profile, own = page.profile, page.own_site.layout_of(page.profile)
    if own is None or (profile.is_fragment and page.roles.listed):
        return None
    if _was_sent_to_a_notice(page):
        return "has only a heading"
    if _is_far_smaller(page, own):
        return "is built unlike the rest and is far smaller"
    if page.answers_several_requests and not _is_varied(page, own) and _has_better_pages(page, own):
        return "is built unlike the rest and is the answer to several requests"
    return None


def _was_sent_to_a_notice(page: ComparedPage) -> bool:
    """Such as the home page or a request for consent, in the site's own template. A page may also just have moved."""
    if not (page.is_sent_elsewhere and page.profile.is_only_a_heading):
        return False
    if _is_the_address_of_a_notice(page.url, page.fetch.request.url):
        return page.has_only_a_heading or page.is_the_only_answer
    return page.has_only_a_heading and (page.has_signed_in or page.answers_several_requests)


def _is_the_address_of_a_notice(url: str, asked_url: str) -> bool:
    is_home = page_signs.is_home_address(url) and not page_signs.is_home_address(asked_url)
    return is_home or page_signs.leads_back_to(url, asked_url)


def _is_varied(page: ComparedPage, own: Layout) -> bool:
    """Whether pages like it say different things, as those of a site's second template do."""
    return own.variety(page.profile) > 1 and not (page.profile.is_bare and page.answers_several_requests)


def _is_far_smaller(page: ComparedPage, own: Layout) -> bool:
    profile, others = page.profile, _other_layouts(page, page.own_site.layouts, own)
    if not _is_varied(page, own):
        return any(layout.is_far_larger_than(profile) for layout in others)
    # A wall's heading may vary too, with a place in a queue or the address that was asked for.
    return profile.is_a_bare_heading and any(
        each.is_varied and each.has_far_more_parts(profile) for each in others
    )


def _other_layouts(page: ComparedPage, layouts: Iterable[Layout], own: Layout) -> list[Layout]:
    """Those of the same type that it does not fit. A page with nothing but their parts is a slimmer one of them."""
    profile = page.profile
    others = (layout for layout in layouts if layout is not own and layout.kind == profile.kind)
    return [layout for layout in others if not layout.fits(profile) and layout.unknown_parts(profile)]


def _has_better_pages(page: ComparedPage, own: Layout) -> bool:
    profile = page.profile
    if others := _other_layouts(page, page.site.layouts, own):
        return any(layout.is_varied or not layout.is_far_smaller_than(profile) for layout in others)
    # A wall may be all that the node has had. Small pages that rightly agree, as on "in stock", are no wall.
    if not profile.is_a_bare_heading or profile.has_reference_number or own.variety(profile) > 1:
        return False
    return any(
        each.has_far_more_parts(profile) for each in _other_layouts(page, page.source_site.layouts, own)
    )


def is_built_like_good_pages(page: ComparedPage) -> bool:
    """For a page with no record. Those of the script's snapshot count too."""
    profile, layouts = page.profile, list(page.node_evidence.accepted_layouts())
    if not layouts:
        return True
    if profile.kind == "JSON":
        return is_usual_json(page)
    if profile.is_fragment and page.roles.listed and page.site.has_fragments:
        # It has no frame to be known by, so it must be an empty shell of the good ones.
        return bool(profile.shape) and any(not layout.unknown_parts(profile) for layout in layouts)
    return _fits(page, layouts) or _fits(page, page.saved_layouts(page.node.name))


def _fits(page: ComparedPage, layouts: Iterable[Layout]) -> bool:
    return any(layout.fits(page.profile) for layout in layouts)


def is_usual_json(page: ComparedPage) -> bool:
    """Its list is there and empty, or it has mostly the members that good answers have."""
    profile = page.profile
    if profile.kind != "JSON":
        return False
    layouts = [layout for layout in page.node_evidence.accepted_layouts() if layout.kind == "JSON"]
    if page.outcome.members is not None:
        # Records may be an object's members, but not where good answers are plain lists.
        return not profile.shape or not layouts or any(layout.has_parts for layout in layouts)
    return any(_has_usual_members(profile, layout) for layout in layouts)


def _has_usual_members(profile: PageProfile, layout: Layout) -> bool:
    if profile.is_no_object:
        return not layout.has_parts
    return 2 * layout.unknown_parts(profile) <= len(profile.shape)


def how_it_differs(page: ComparedPage) -> str:
    kinds = {layout.kind for layout in page.node_evidence.accepted_layouts()}
    if page.profile.kind in kinds:
        return "is not built like the node's good pages"
    return f"is {page.profile.kind} where the node's good pages are {' or '.join(sorted(kinds))}"
