"""Which pages of a visit the script needs: its target, the way there, and the detail pages below it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from wndl_scrapy.record.capture.triggers import triggers_of
from wndl_scrapy.record.infer.classify import (
    describes_one_thing,
    is_detour,
    is_same_site,
    is_search_result,
    is_unsafe_action,
)
from wndl_scrapy.record.infer.credentials import tokens_of
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.one_record_only import single_out
from wndl_scrapy.record.infer.page_lists import best_listing, continues_on
from wndl_scrapy.record.infer.page_rule import fitted_rule, rule_for, with_fuller_fields
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.searches import abandoned_terms
from wndl_scrapy.record.infer.sources import key_source_of, source_of
from wndl_scrapy.record.infer.target_page import target_of
from wndl_scrapy.record.infer.visited_page import VisitedPage


class Route:
    """The part of a visit that becomes a script. Making one rearranges the visit's tree."""

    def __init__(
        self, visit: Sequence[VisitedPage], wanted: Sequence[int] = (), only: Mapping[int, bool] | None = None
    ) -> None:
        """`wanted` has the numbers of the pages that the user asked for, the latest last.

        `only` says of a record's page whether the user wants that one alone, or every record's.
        """
        self._visit = visit
        # The pages of records that the script opens, though it does not open the other records.
        self.singled_out = single_out(visit, only or {})
        by_number = {visited.number: visited for visited in visit}
        self._wanted = [by_number[number] for number in wanted if number in by_number]
        self.target = self._wanted[-1] if self._wanted else target_of(visit)
        # The pages that were one record's, and that the script cannot reach for the other records.
        self.narrowed = _narrow_to_one_record(self.target)
        _shorten_path(self.target)
        self._add_login()
        self._add_token_requests()

        path = self._path()
        self.abandoned_terms = abandoned_terms(path)
        top = _topmost_list(path)
        # The pages that become nodes, each after its parent.
        self.kept = path[: path.index(top)]
        # The rules of those that give columns.
        self.rules: dict[VisitedPage, Listing] = {}
        self._keep(top, path)
        if len(self.rules) == 1 and _is_only_a_heading(top, self.rules[top]):
            self.rules = {}

    @property
    def has_list(self) -> bool:
        return any(rule.records for rule in self.rules.values())

    def uncollected_list(self) -> VisitedPage | None:
        """The first page that is left out, though it has other records of the target's kind."""
        rule = self.rules.get(self.target)
        if rule is None or not rule.is_data:
            return None
        for visited in self._visit:
            if visited not in self.kept and _has_other_records(visited, self.target, rule):
                return visited
        return None

    def _path(self) -> list[VisitedPage]:
        """The pages from the entrance to the target."""
        return list(self.target.lineage())[::-1]

    def _children(self, visited: VisitedPage) -> list[VisitedPage]:
        return [other for other in self._visit if other.parent is visited]

    def _rule(self, visited: VisitedPage) -> Listing:
        return rule_for(visited, self._children(visited))

    def _add_login(self) -> None:
        """Puts the last login before the target on the path. One on the target's own site is preferred."""
        logins = [each for each in self._visit if each.is_login and each.number <= self.target.number]
        on_site = [login for login in logins if is_same_site(login.page, self.target.page)]
        if logins:
            self._put_on_path((on_site or logins)[-1])

    def _add_token_requests(self) -> None:
        """Puts on the path the data requests that gave the tokens which it sends."""
        for visited in list(self.target.lineage()):
            for token in tokens_of(visited.arrival, is_scripted=visited.trigger is None):
                if any(source_of(token, ancestor.page) for ancestor in visited.ancestors()):
                    continue
                if source := self._request_that_gave(token, visited):
                    self._put_on_path(source)

    def _request_that_gave(self, token: str, user: VisitedPage) -> VisitedPage | None:
        for visited in self._visit:
            is_candidate = visited.number < user.number and visited.page.is_json and not visited.per_record
            if is_candidate and source_of(token, visited.page):
                return visited
        return None

    def _put_on_path(self, needed: VisitedPage) -> None:
        path = self._path()
        if needed in path:
            return
        following = next(visited for visited in path if visited.number > needed.number)
        triggers = triggers_of(following.arrival.request, needed.page)
        parent = following.parent
        if parent and (following.per_record or (following.submission and not triggers)):
            # It needs its parent's record or form, so the parent is fetched again, under a number of its own.
            again = replace(parent.arrival, number=-1 - parent.number)
            copy = replace(parent, arrival=again, first_search=None)
            following.parent = replace(copy, parent=needed, trigger=None, per_record=None)
        else:
            following.parent, following.trigger = needed, next(iter(triggers), None)

    def _keep(self, visited: VisitedPage, path: list[VisitedPage]) -> None:
        """Keeps a page that gives columns, and the pages below it that add to its rows."""
        on_path = next((child for child in self._children(visited) if child in path), None)
        rule = on_path.per_record.listing if on_path and on_path.per_record else self._rule(visited)
        self.kept.append(visited)
        self.rules[visited] = _final_rule(rule, visited)
        for child in self._children_to_keep(visited, rule, on_path):
            self._keep(child, path)
        is_last = self.kept[-1] is visited
        if is_last and not self.rules[visited].fields and visited not in path:
            del self.rules[self.kept.pop()]

    def _children_to_keep(
        self, visited: VisitedPage, rule: Listing, on_path: VisitedPage | None
    ) -> list[VisitedPage]:
        children = [
            child
            for child in self._children(visited)
            if child is on_path or self._adds_to(visited, rule, child)
        ]
        unwanted = self._unwanted_lists([child for child in children if not child.is_lookup], on_path)
        return [child for child in children if child not in unwanted]

    def _unwanted_lists(self, children: list[VisitedPage], on_path: VisitedPage | None) -> set[VisitedPage]:
        """Two lists below one record would pair each row with each.

        So a list is kept only if the user asked for it, or if it is the last of children that are all lists.
        """
        lists = [child for child in children if self._rule(child).records]
        unwanted = set(lists) - {on_path, *self._wanted}
        return unwanted - set(lists[-1:]) if lists == children and on_path is None else unwanted

    def _adds_to(self, visited: VisitedPage, rule: Listing, child: VisitedPage) -> bool:
        """Whether a child says more about the visited page's records."""
        if child.per_record:
            return child.per_record.listing.records == rule.records and not _leads_back(child, visited, rule)
        if rule.records or not visited.per_record or not visited.parent or is_detour(child):
            return False
        if child.trigger:
            return self._is_own_tab(child, visited, visited.parent)
        return self._is_own_data(child, visited, rule)

    def _is_own_tab(self, child: VisitedPage, detail: VisitedPage, list_page: VisitedPage) -> bool:
        """Whether a link leads to more about this record, and is not one that every page has."""
        if child.submission or triggers_of(child.arrival.request, list_page.page):
            return False
        return child in self._wanted or (_shares_a_key(child, detail) and bool(self._rule(child).fields))

    def _is_own_data(self, child: VisitedPage, detail: VisitedPage, rule: Listing) -> bool:
        """Whether a data request is about this record. A list is left out if the page has fields of its own."""
        if not child.page.is_json or not _shares_a_key(child, detail):
            return False
        return child in self._wanted or len(rule.fields) < 2 or not self._rule(child).records


def _topmost_list(path: Sequence[VisitedPage]) -> VisitedPage:
    """The first page of the path from which a record was opened, or else its last."""
    return next((each.parent for each in path if each.per_record and each.parent), path[-1])


def _is_only_a_heading(visited: VisitedPage, rule: Listing) -> bool:
    return not visited.chosen and not rule.records and len(rule.fields) <= 1


def _final_rule(rule: Listing, visited: VisitedPage) -> Listing:
    if visited.chosen:
        return with_fuller_fields(visited.chosen, visited)
    return fitted_rule(rule, visited) if rule.records and not visited.is_lookup else rule


def _has_other_records(visited: VisitedPage, target: VisitedPage, rule: Listing) -> bool:
    if visited.per_record or visited.parent is None or visited.arrival.role is not target.arrival.role:
        return False
    if is_search_result(visited) or is_search_result(target) or not rule.rows(visited.page):
        return False
    if not continues_on(rule, target.page, visited.page):
        return False
    own = visited.best_listing
    is_same_list = own is not None and own.records == rule.records
    return is_same_list and detect.has_new_records(rule, target.page, visited.page)


def _narrow_to_one_record(target: VisitedPage) -> list[VisitedPage]:
    """Where a request would be the same for every record, the script opens only the record that the user did."""
    narrowed = [each.parent for each in target.lineage() if each.parent and _ignores_its_record(each)]
    for visited in narrowed:
        visited.per_record = None
    return narrowed


def _ignores_its_record(visited: VisitedPage) -> bool:
    """Whether a script on a record's page made the request, and nothing in it can be read from that page."""
    detail = visited.parent
    if visited.trigger or visited.per_record or detail is None or not detail.per_record:
        return False
    if _shares_a_key(visited, detail):
        return False
    values = visited.sent.values.items()
    return not any(key_source_of(slot, value, detail.page, detail.parent_page) for slot, value in values)


def _shares_a_key(child: VisitedPage, detail: VisitedPage) -> bool:
    """Whether a request names the record that a detail page is about."""
    of_the_list = set(detail.parent.sent.values.values()) if detail.parent else set()
    own = [value for value in detail.sent.values.values() if value not in of_the_list]
    return bool(own) and own[-1] in child.sent.values.values()


def _shorten_path(target: VisitedPage) -> None:
    """Leaves out the pages on the way that a script does not need."""
    visited, leads_to_a_search = target, False
    while visited.parent:
        if leads_to_a_search:
            # The search is made once, and not from the page of every record.
            visited.per_record = None
        if visited.trigger and not visited.per_record:
            _attach_to_earliest_source(visited)
            leads_to_a_search = leads_to_a_search or visited.has_typed_values
            if _is_entered_from_another_site(visited):
                visited.parent = visited.trigger = None
                return
        visited = visited.parent


def _attach_to_earliest_source(visited: VisitedPage) -> None:
    """Skips the pages in between, if an earlier page has the same link or form."""
    for skipped in visited.ancestors():
        is_needed = skipped.is_login or (skipped.arrival.changes_state and not is_unsafe_action(skipped))
        if skipped.parent is None or is_needed:
            return
        if triggers := triggers_of(visited.arrival.request, skipped.parent.page):
            visited.parent, visited.trigger = skipped.parent, triggers[0]


def _is_entered_from_another_site(visited: VisitedPage) -> bool:
    """Whether the visit only began elsewhere, such as on a search engine."""
    if visited.submission or visited.is_below_a_record or any(each.is_login for each in visited.lineage()):
        return False
    return visited.parent is not None and not is_same_site(visited.page, visited.parent.page)


def _leads_back(child: VisitedPage, visited: VisitedPage, rule: Listing) -> bool:
    """Whether a record's link, such as a tag, only shows the same kind of list again."""
    if child.page.is_json or not rule.is_data or not continues_on(rule, visited.page, child.page):
        return False
    own = best_listing(child.page)
    return own is not None and own.records == rule.records and not describes_one_thing(child.page)
