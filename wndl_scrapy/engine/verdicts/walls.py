"""Whether a page asks to sign in or is a bot wall's challenge, where the node's good pages are not."""

from __future__ import annotations

from wndl_scrapy.engine.verdicts.comparison import ComparedPage
from wndl_scrapy.heuristics.page_signs import is_sign_in_address

# Pages with a password box are the usual ones if so many say different things for each page that has none.
_OUTNUMBERING = 4
_MOST_PARTS_OF_A_CHALLENGE = 8


def is_view_of_a_guest(page: ComparedPage) -> bool:
    return page.profile.is_for_a_guest and page.site.has_member_pages


def asks_to_sign_in(page: ComparedPage) -> bool:
    if not page.has_record:
        return _is_sign_in_page(page)
    has_moved_box = _has_password_box_elsewhere(page) and (page.has_signed_in or page.is_sent_elsewhere)
    if has_moved_box or _has_extra_password_box(page) or _was_sent_to_sign_in(page):
        return True
    return _is_sign_in_page_for_every_request(page)


def _is_sign_in_page_for_every_request(page: ComparedPage) -> bool:
    is_all_there_is = page.is_the_only_answer and (
        page.profile.is_only_a_heading or page.destination is not None
    )
    return (
        is_all_there_is and page.profile.has_own_password_box and not _has_only_the_boxes_of_its_source(page)
    )


def is_challenge(page: ComparedPage) -> bool:
    if not page.profile.captchas:
        return False
    return _is_challenge_despite_its_record(page) if page.has_record else _has_extra_captcha(page)


def _is_sign_in_page(page: ComparedPage) -> bool:
    """For a page with no record."""
    profile, usual = page.profile, page.site.password_boxes
    if page.is_sent_elsewhere and is_sign_in_address(page.url):
        return True
    if usual:
        return _has_password_box_elsewhere(page) or profile.password_boxes > max(usual)
    # With no good page to tell, the box may be on all of the site's pages.
    if _has_only_the_boxes_of_its_source(page):
        return False
    return profile.is_sign_in_page or (profile.has_own_password_box and page.destination is not None)


def _has_only_the_boxes_of_its_source(page: ComparedPage) -> bool:
    """Then they are part of the site's template, unless the script has signed in."""
    places, source = page.profile.password_places, page.source_site
    has_more = len(places) > max(source.password_boxes, default=0)
    return source.password_places.issuperset(places) and not (has_more or page.has_signed_in)


def _has_extra_password_box(page: ComparedPage) -> bool:
    boxes, site = page.profile.password_boxes, page.site
    fewest = min(site.password_boxes, default=boxes)
    # A list may have a record that is protected by a password.
    in_records = page.profile.lone_password_boxes if page.outcome.size > 1 else 0
    if boxes - in_records <= fewest:
        return False
    is_usual = site.answers_by_boxes[boxes] >= _OUTNUMBERING * site.answers_by_boxes[fewest]
    return page.has_signed_in or page.destination is not None or not is_usual


def _has_password_box_elsewhere(page: ComparedPage) -> bool:
    """A site with a box on every page may leave that one off its sign-in page, which has its own."""
    usual = page.site.password_places
    return bool(usual) and not usual.issuperset(page.profile.password_places)


def _was_sent_to_sign_in(page: ComparedPage) -> bool:
    """This holds even if no good page has come. A script may be after sign-in pages, which then differ."""
    if page.destination is None or not page.roles.columns:
        return False
    if not is_sign_in_address(page.url) or is_sign_in_address(page.fetch.request.url):
        return False
    return page.answers_several_requests or page.has_only_a_heading or _has_unwanted_password_box(page)


def _has_unwanted_password_box(page: ComparedPage) -> bool:
    boxes, site = page.profile.password_boxes, page.site
    has_only_direct_pages = bool(site.good_pages) and not site.destinations
    return bool(boxes) and (has_only_direct_pages or page.own_site.answers_by_boxes[boxes] <= 1)


def _has_extra_captcha(page: ComparedPage) -> bool:
    """A page that lacks an optional field may have a comment form, so there must be a second sign."""
    profile, usual = page.profile, page.site.captchas
    if profile.captchas <= max(usual, default=0):
        return False
    return profile.is_bare or (bool(usual) and (profile.has_lone_captcha or bool(page.roles.listed)))


def _is_challenge_despite_its_record(page: ComparedPage) -> bool:
    profile = page.profile
    if profile.password_boxes:
        return False
    if _has_nothing_but_a_captcha(page):
        return True
    if profile.has_lone_captcha and profile.is_only_a_heading and page.is_the_only_answer:
        return not any(page.source_site.captchas)
    if profile.captchas <= min(page.site.captchas, default=profile.captchas):
        return False
    is_in_place_of_content = profile.has_lone_captcha and page.has_only_a_heading
    return is_in_place_of_content or page.is_sent_elsewhere or page.answers_several_requests


def _has_nothing_but_a_captcha(page: ComparedPage) -> bool:
    profile, layout = page.profile, page.own_site.layout_of(page.profile)
    is_tiny = profile.is_bare and profile.body_parts <= _MOST_PARTS_OF_A_CHALLENGE and page.outcome.size == 1
    return is_tiny and not (layout and layout.variety(profile) > 1)
