"""What a node's pages have been like so far. Its size does not grow with the run's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import TypeVar
from urllib.parse import urlsplit

from wndl_scrapy.engine.verdicts.profile import PageProfile
from wndl_scrapy.heuristics.page_signs import Ending

_MOST_SITES = 64
_MOST_LAYOUTS = 8
_MOST_SAMPLES = 8
_MOST_REMEMBERED = 256
# A page is like others if it holds this share of what they have in common, or is this much like one of them.
_SIMILARITY = 0.5
# So is one that has little but their parts, if it has enough parts to tell.
_SHARE_OF_KNOWN_PARTS = 0.8
_FEWEST_TELLING_PARTS = 8
# A page is far smaller than others if they have this many times its bytes or its parts.
_FAR = 3

_T = TypeVar("_T")


class Layout:
    """The pages with records, of one site, that are built alike."""

    def __init__(self, profile: PageProfile, request: int) -> None:
        self.kind = profile.kind
        self._shapes = [profile.shape]
        self._common = self._all = profile.shape
        self._size, self._parts = profile.size, len(profile.shape)
        # A few of the things that they say, each with a request that it answered. Those of bare pages go by shape,
        # as any two walls are much alike.
        self._gists: dict[frozenset[int] | None, dict[int, int]] = {}
        self._add_gist(profile, request)
        self.is_accepted = False

    def add(self, profile: PageProfile, request: int) -> None:
        self._add_gist(profile, request)
        self._size, self._parts = max(self._size, profile.size), max(self._parts, len(profile.shape))
        if len(self._shapes) < _MOST_SAMPLES and profile.shape not in self._shapes:
            self._shapes.append(profile.shape)
            self._common &= profile.shape
            self._all |= profile.shape

    def _add_gist(self, profile: PageProfile, request: int) -> None:
        """A wall may say something else each time, so one request counts once."""
        key = profile.shape if profile.is_bare else None
        if key in self._gists or len(self._gists) < _MOST_REMEMBERED:
            gists = self._gists.setdefault(key, {})
            if len(gists) < _MOST_SAMPLES and request not in gists.values():
                gists.setdefault(profile.gist, request)

    def variety(self, profile: PageProfile) -> int:
        """How many different things the pages like this one say. A wall says only one."""
        return len(self._gists.get(profile.shape if profile.is_bare else None, ()))

    @property
    def is_varied(self) -> bool:
        return any(len(gists) > 1 for gists in self._gists.values())

    @property
    def has_parts(self) -> bool:
        return bool(self._all)

    def fits(self, profile: PageProfile) -> bool:
        """Whether the page is built like these."""
        shape = profile.shape
        if profile.kind != self.kind:
            return False
        if self._common and len(shape & self._common) >= _SIMILARITY * len(self._common):
            return True
        if any(len(shape & own) >= _SIMILARITY * len(shape | own) for own in self._shapes):
            return True
        if profile.body_parts and shape <= self._all and not self.has_far_more_parts(profile):
            return True
        is_telling = profile.body_parts >= _FEWEST_TELLING_PARTS
        return is_telling and self.unknown_parts(profile) <= (1 - _SHARE_OF_KNOWN_PARTS) * profile.body_parts

    def includes(self, profile: PageProfile) -> bool:
        """Whether the similarity holds both ways. Any page has half of what a wall is built of."""
        return self.fits(profile) and self.unknown_parts(profile) <= _SIMILARITY * len(profile.shape)

    def unknown_parts(self, profile: PageProfile) -> int:
        return len(profile.shape - self._all)

    def is_far_larger_than(self, profile: PageProfile) -> bool:
        return _is_far_larger((self._size, self._parts), (profile.size, len(profile.shape)))

    def has_far_more_parts(self, profile: PageProfile) -> bool:
        return self._parts >= _FAR * max(1, len(profile.shape))

    def is_far_smaller_than(self, profile: PageProfile) -> bool:
        return _is_far_larger((profile.size, len(profile.shape)), (self._size, self._parts))


def _is_far_larger(one: tuple[int, int], other: tuple[int, int]) -> bool:
    """Each is bytes and parts. Bytes alone are not enough, as a wall may have a long script or legal text."""
    (size, parts), (other_size, other_parts) = one, other
    return parts >= _FAR * max(1, other_parts) or (size >= _FAR * other_size and parts >= other_parts)


class SiteEvidence:
    """One node's pages from one site."""

    def __init__(self) -> None:
        self.layouts: list[Layout] = []
        # The first request that gave each gist, and the gists that other requests have given too.
        self._requests: dict[int, int] = {}
        self._common_answers: set[int] = set()
        # How many requests were answered by a page with records and so many password boxes.
        self.answers_by_boxes = Counter[int]()
        # The rest is of good pages only.
        self.good_pages = 0
        self.outlines: set[Hashable] = set()
        self.password_boxes: set[int] = set()
        self.password_places: set[int] = set()
        self.has_member_pages = self.has_guest_pages = False
        self.captchas: set[int] = set()
        self.endings: set[tuple[bool, Ending]] = set()
        self.has_fragments = False
        self.codes: set[str] = set()
        self.messages: set[str] = set()
        # The paths that they were redirected to.
        self.destinations: set[str] = set()
        # The parts that all of those have that were not redirected. None until there is one.
        self.direct_parts: frozenset[int] | None = None

    def see(self, profile: PageProfile, request: int) -> None:
        """Takes note of a page with records, whatever its verdict will be."""
        if layout := self.layout_of(profile):
            layout.add(profile, request)
        else:
            del self.layouts[_MOST_LAYOUTS - 1 :]
            self.layouts.append(Layout(profile, request))
        first = self._requests.get(profile.gist)
        if first is None:
            self.answers_by_boxes[profile.password_boxes] += 1
            if len(self._requests) < _MOST_REMEMBERED:
                self._requests[profile.gist] = request
        elif first != request:
            self._common_answers.add(profile.gist)

    def accept(self, profile: PageProfile, destination: str | None) -> None:
        self.good_pages += 1
        if layout := self.layout_of(profile):
            layout.is_accepted = True
        self.has_fragments |= profile.is_fragment
        self.endings.add((profile.is_fragment, profile.ending))
        if profile.kind == "HTML" and not profile.is_fragment:
            self.password_boxes.add(profile.password_boxes)
            _remember(self.password_places, *profile.password_places)
            self.has_guest_pages |= profile.is_for_a_guest
            self.has_member_pages |= not profile.is_for_a_guest
            self.captchas.add(profile.captchas)
        _remember(self.codes, *profile.codes)
        _remember(self.messages, *profile.messages)
        if destination:
            _remember(self.destinations, destination)
        else:
            self.direct_parts = (
                profile.shape if self.direct_parts is None else self.direct_parts & profile.shape
            )

    def is_usual_destination(self, path: str) -> bool:
        """Whether good pages were redirected there, or to places beside it."""
        usual, depth = self.destinations, path.count("/")
        if path in usual or path == "/":
            return path in usual
        if depth > 1:
            return any(each.count("/") == depth for each in usual)
        # One page at the top of a site says nothing about the others there, such as /login.
        return len(usual) > 1 and any(each.count("/") == 1 for each in usual)

    def accept_outline(self, outline: Hashable) -> None:
        if len(self.outlines) < _MOST_REMEMBERED:
            self.outlines.add(outline)

    def layout_of(self, profile: PageProfile) -> Layout | None:
        return next((layout for layout in self.layouts if layout.includes(profile)), None)

    def answers_several_requests(self, profile: PageProfile) -> bool:
        return profile.gist in self._common_answers


class NodeEvidence:
    def __init__(self) -> None:
        self._sites: dict[str, SiteEvidence] = {}
        self.has_good_page = False
        # The headings of its pages that have a password box.
        self.sign_in_headings: set[int] = set()

    def site(self, url: str) -> SiteEvidence:
        """Of very many sites, those that were used last are remembered."""
        name = site_name(url)
        site = self._sites[name] = self._sites.pop(name) if name in self._sites else SiteEvidence()
        if len(self._sites) > _MOST_SITES:
            del self._sites[next(iter(self._sites))]
        return site

    def accepted_layouts(self) -> Iterator[Layout]:
        return (layout for site in self._sites.values() for layout in site.layouts if layout.is_accepted)


def site_name(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].removeprefix("www.")


def destination_of(asked: str, final: str) -> str | None:
    """The path that a request ended at, if that is another place and not just another spelling."""
    if asked == final:
        return None
    here, there = urlsplit(asked), urlsplit(final)
    path = there.path.rstrip("/").lower()
    is_same_place = site_name(asked) == site_name(final) and path == here.path.rstrip("/").lower()
    keeps_parameters = _parameter_names(here.query) <= _parameter_names(there.query)
    return None if is_same_place and keeps_parameters else path or "/"


def _parameter_names(query: str) -> set[str]:
    return {pair.partition("=")[0] for pair in query.split("&") if pair.partition("=")[2]}


def _remember(known: set[_T], *values: _T) -> None:
    if len(known) < _MOST_REMEMBERED:
        known.update(values)
