"""The verdict on one page, given what the node's other pages are like."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import TypeAlias

from wndl_scrapy.engine.fetch import Extracted, Failed, Fetch, RefusalSign
from wndl_scrapy.engine.verdicts.evidence import Layout, NodeEvidence, destination_of
from wndl_scrapy.engine.verdicts.look import PageLook
from wndl_scrapy.engine.verdicts.refusals import api_refusal, arrival, challenge, refusal, sign_in_page
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.extract.rule import LinkValue
from wndl_scrapy.heuristics.page_signs import Ending, is_sign_in_address, says_nothing_found
from wndl_scrapy.web.form import Form

# Pages with a password box are the usual ones if so many say different things for each page that has none.
_OUTNUMBERING = 4
_MOST_PARTS_OF_A_CHALLENGE = 8


class PageVerdict(Enum):
    GOOD = auto()
    EMPTY = auto()
    # Nothing speaks against the page, but no other page speaks for it yet.
    UNPROVEN = auto()


# The layouts of a node's pages in the script's snapshot, by the node's name.
SavedLayouts: TypeAlias = Callable[[str], Iterable[Layout]]


class PageCheck:
    """The table of docs/failures.md, for a page that has a look. A `Failed` is a refusal."""

    def __init__(
        self,
        fetch: Fetch,
        page: Extracted,
        look: PageLook,
        roles: NodeRoles,
        evidence: Mapping[str, NodeEvidence],
        saved_layouts: SavedLayouts,
    ) -> None:
        self._fetch, self._page, self._look, self._roles = fetch, page, look, roles
        self._all_evidence, self._saved_layouts = evidence, saved_layouts
        self._node, self._url = roles.node, page.page.url
        self._evidence = evidence[roles.node.name]
        self._destination = destination_of(fetch.request.url, self._url)
        # A wall may be on a site of its own, so the site that was asked counts if it has given anything.
        self._own_site, asked = self._evidence.site(self._url), self._evidence.site(fetch.request.url)
        self._site = asked if asked.layouts else self._own_site

    def verdict(self, has_signed_in: bool, is_for_signing_in: bool) -> PageVerdict | Failed:
        """If the script signs in from the node's pages, they rightly ask for a password."""
        is_vouched_for = bool(self._node.expects) or is_for_signing_in
        has_record = self._roles.has_record(self._page, self._fetch.is_next_page)
        if self._is_cut_short():
            return refusal(
                self._fetch, RefusalSign.CUT_SHORT, "is cut short: it ends in the middle of its markup"
            )
        if self._look.is_for_a_guest and self._site.has_member_pages and not self._node.expects:
            return refusal(
                self._fetch, RefusalSign.NO_SESSION, "offers to sign in, so it is what a guest sees"
            )
        if self._page.says_empty:
            return PageVerdict.GOOD if has_record else PageVerdict.EMPTY
        if not has_record:
            return self._without_a_record(is_vouched_for)
        if not is_vouched_for and (found := self._objection(has_signed_in)):
            return found
        return PageVerdict.GOOD if self._is_proven() else PageVerdict.UNPROVEN

    def _is_cut_short(self) -> bool:
        look = self._look
        if look.ending is Ending.BROKEN and not self._node.expects:
            return True
        whole = {(look.is_fragment, Ending.CLOSED), (look.is_fragment, Ending.LOOSE)}
        return look.ending >= Ending.OPEN and not whole.isdisjoint(self._own_site.endings)

    def _is_proven(self) -> bool:
        look, site = self._look, self._own_site
        if look.ending >= Ending.OPEN and (look.is_fragment, look.ending) not in site.endings:
            return False
        if self._node.expects or self._selects_a_form():
            return True
        if look.password_boxes > max(site.password_boxes, default=0) or look.captchas > max(
            site.captchas, default=0
        ):
            return False
        layout = site.layout_of(look) if site.has_guest_pages or not look.is_for_a_guest else None
        return layout is not None and (
            layout.is_accepted or layout.variety(look) > (2 if look.is_bare else 1)
        )

    def _objection(self, has_signed_in: bool) -> Failed | None:
        """What speaks against a page that gives a record."""
        if self._selects_a_form():
            return None
        has_moved_box = self._has_password_box_elsewhere() and (has_signed_in or self._is_diverted())
        if has_moved_box or self._has_extra_password_box(has_signed_in) or self._was_sent_to_sign_in():
            return sign_in_page(self._fetch, self._url)
        if self._has_telling_captcha():
            return challenge(self._fetch, self._url)
        if why := self._why_another_page():
            thing = f"another page, which is built unlike the rest and {why}"
            return refusal(self._fetch, RefusalSign.OTHER_PAGE, arrival(self._fetch, self._url, thing))
        return None

    def _selects_a_form(self) -> bool:
        """Then the script may well be after the sign-in page."""
        values = self._page.records[0].values
        return any(isinstance(value, LinkValue) and isinstance(value.target, Form) for value in values) and (
            not self._roles.columns
        )

    def _has_extra_password_box(self, has_signed_in: bool) -> bool:
        boxes, site = self._look.password_boxes, self._site
        fewest = min(site.password_boxes, default=boxes)
        # A list may have a record that is protected by a password.
        in_records = self._look.lone_password_boxes if self._page.size > 1 else 0
        if boxes - in_records <= fewest:
            return False
        is_usual = site.answers_by_boxes[boxes] >= _OUTNUMBERING * site.answers_by_boxes[fewest]
        return has_signed_in or self._destination is not None or not is_usual

    def _has_password_box_elsewhere(self) -> bool:
        """A site with a box on every page may leave that one off its sign-in page, which has its own."""
        usual = self._site.password_places
        return bool(usual) and not usual.issuperset(self._look.password_places)

    def _was_sent_to_sign_in(self) -> bool:
        """This holds even if no good page has come. A script may be after sign-in pages, which then differ."""
        if self._destination is None or not self._roles.columns:
            return False
        has_box, site = bool(self._look.password_boxes), self._own_site
        is_common_answer = site.answers_several_requests(self._look)
        if not self._is_sign_in_address():
            return has_box and is_common_answer and self._site.answers_by_boxes.total() == 1
        is_asked_for = site.answers_by_boxes[self._look.password_boxes] > 1 and not self._has_direct_pages()
        return is_common_answer or (has_box and not is_asked_for)

    def _is_sign_in_address(self) -> bool:
        return is_sign_in_address(self._url) and not is_sign_in_address(self._fetch.request.url)

    def _has_direct_pages(self) -> bool:
        return bool(self._site.good_pages) and not self._site.destinations

    def _has_telling_captcha(self) -> bool:
        """Some good pages have one beside a comment form, so there must be a second sign."""
        look = self._look
        if not look.captchas or look.password_boxes:
            return False
        layout = self._own_site.layout_of(look)
        is_all_that_it_has = (
            look.is_bare and look.body_parts <= _MOST_PARTS_OF_A_CHALLENGE and self._page.size == 1
        )
        if is_all_that_it_has and not (layout and layout.variety(look) > 1):
            return True
        is_extra = look.captchas > min(self._site.captchas, default=look.captchas)
        return is_extra and (self._is_diverted() or self._own_site.answers_several_requests(look))

    def _why_another_page(self) -> str | None:
        look, own = self._look, self._own_site.layout_of(self._look)
        if own is None or (look.is_fragment and self._roles.listed):
            return None
        is_common_answer = self._own_site.answers_several_requests(look)
        if own.variety(look) > 1 and not (look.is_bare and is_common_answer):
            return None
        if any(layout.dwarfs(look) for layout in self._rivals(self._own_site.layouts, own)):
            return "is far smaller"
        if self._own_site.answers_several_requests(look) and self._has_better_pages(own):
            return "is the answer to several requests"
        return None

    def _rivals(self, layouts: Iterable[Layout], own: Layout) -> list[Layout]:
        """Other layouts of the same type. A page that has nothing but their parts is only a slimmer one of them."""
        others = (layout for layout in layouts if layout is not own and layout.kind == self._look.kind)
        return [
            layout for layout in others if not layout.fits(self._look) and layout.unknown_parts(self._look)
        ]

    def _has_better_pages(self, own: Layout) -> bool:
        look = self._look
        rivals = self._rivals(self._site.layouts, own)
        if rivals or look.kind != "HTML" or not look.is_bare or look.is_fragment:
            return any(layout.is_varied or not layout.is_dwarfed_by(look) for layout in rivals)
        # A wall may be all that the node has had. The page that led here shows what the site is like.
        source = self._all_evidence.get(self._fetch.hop.edge.source or "")
        layouts = self._rivals(source.site(self._url).layouts, own) if source else []
        return any(layout.has_far_more_parts(look) for layout in layouts)

    def _without_a_record(self, is_vouched_for: bool) -> PageVerdict | Failed:
        if not is_vouched_for and (found := self._gate()):
            return found
        if self._page.records:
            # It has links to further pages, and so is one of the list's own.
            return PageVerdict.EMPTY
        if not self._evidence.has_good_page:
            return PageVerdict.UNPROVEN
        what = self._what_is_amiss()
        if what is None:
            return self._api_refusal() or PageVerdict.EMPTY
        return self._api_refusal() or refusal(self._fetch, RefusalSign.UNEXPLAINED, what)

    def _gate(self) -> Failed | None:
        """A sign-in form or a CAPTCHA that the node's good pages lack."""
        look, site = self._look, self._site
        if self._asks_to_sign_in():
            return sign_in_page(self._fetch, self._url)
        has_extra_captcha = look.captchas > max(site.captchas, default=0)
        if has_extra_captcha and (look.is_bare or (site.captchas and self._roles.listed)):
            return challenge(self._fetch, self._url)
        return None

    def _asks_to_sign_in(self) -> bool:
        look, usual = self._look, self._site.password_boxes
        if self._is_diverted() and is_sign_in_address(self._url):
            return True
        if not usual:
            # With no good page to tell, the box may be on all of the site's pages.
            return look.is_sign_in_page or (bool(look.password_boxes) and self._destination is not None)
        return self._has_password_box_elsewhere() or look.password_boxes > max(usual)

    def _what_is_amiss(self) -> str | None:
        look, fetch = self._look, self._fetch
        has_empty = any(rule.empty for rule in self._node.rule_set.rules)
        if has_empty and not (fetch.is_next_page or self._is_usual_json()):
            return "has no record, and does not match the rule's <Empty>"
        if self._node.expects:
            return None
        if self._is_diverted():
            return f"was redirected to a page with no record ({self._url})"
        if look.kind == "blank":
            return None if self._is_blank_end() else "is blank"
        return None if self._is_like_good_pages() else self._how_it_differs()

    def _is_blank_end(self) -> bool:
        return bool(self._fetch.hop.edge.counter) and (self._look.is_no_content or self._site.has_fragments)

    def _how_it_differs(self) -> str:
        kinds = {layout.kind for layout in self._evidence.accepted_layouts()}
        if self._look.kind in kinds:
            return "has no record, and is not built like the node's good pages"
        return f"has no record, and is {self._look.kind} where the node's good pages are {' or '.join(sorted(kinds))}"

    def _is_diverted(self) -> bool:
        """Whether it was redirected to a place unlike those that good pages were redirected to."""
        place, usual = self._destination, self._site.destinations
        if place is None or place in usual:
            return False
        folders = {each.rpartition("/")[0] for each in usual}
        depths = {each.count("/") for each in usual}
        is_among_them = place.rpartition("/")[0] in folders or place.count("/") in depths - {1}
        return not (is_among_them and place != "/" and (len(usual) > 1 or place.count("/") > 1))

    def _is_like_good_pages(self) -> bool:
        look = self._look
        layouts = list(self._evidence.accepted_layouts())
        if look.kind == "JSON":
            return self._is_usual_json() or not layouts
        if look.is_fragment and self._roles.listed and self._site.has_fragments:
            # It has no frame to be known by, so it must be an empty shell of the good ones.
            return bool(look.shape) and any(not layout.unknown_parts(look) for layout in layouts)
        return not layouts or self._fits(layouts) or self._fits(self._saved_layouts(self._node.name))

    def _fits(self, layouts: Iterable[Layout]) -> bool:
        return any(layout.fits(self._look) for layout in layouts)

    def _is_usual_json(self) -> bool:
        """Its list is there and empty, or it has mostly the members that good answers have."""
        look = self._look
        if look.kind != "JSON":
            return False
        layouts = (layout for layout in self._evidence.accepted_layouts() if layout.kind == "JSON")
        is_usual = any(2 * layout.unknown_parts(look) <= len(look.shape) for layout in layouts)
        return is_usual or self._page.members is not None

    def _api_refusal(self) -> Failed | None:
        """A code that no good answer has, or a message where the list should be."""
        look, site = self._look, self._site
        said = [*look.codes, *look.messages]
        if any(map(says_nothing_found, said)):
            return None
        has_new_code = not site.codes.issuperset(look.codes) and (
            len(site.codes) == 1 or self._page.members is None
        )
        has_new_message = (
            not (look.codes or site.messages.issuperset(look.messages)) and self._page.members is None
        )
        return api_refusal(self._fetch, ", ".join(said)) if has_new_code or has_new_message else None
