"""Which stops of a visit the script needs: its goal, the way there, and what lies below it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wndl_scrapy.record.infer.classify import has_facts, is_aside, is_deed, is_mostly, is_searched, site_of
from wndl_scrapy.record.infer.credentials import tokens_of
from wndl_scrapy.record.infer.details import details_of
from wndl_scrapy.record.infer.draft import DraftField, unused
from wndl_scrapy.record.infer.json_records import fields_of
from wndl_scrapy.record.infer.listing import Listing, listings
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.sources import own_source_of, source_of
from wndl_scrapy.record.infer.target_page import goal_of
from wndl_scrapy.record.infer.triggers import leads_to
from wndl_scrapy.record.infer.visit_tree import VisitedPage, rendered

_PAGES_COMPARED = 4


class Route:
    """`kept` are the stops that become nodes, each after its parent. `rules` has those that give columns."""

    def __init__(self, stops: Sequence[VisitedPage], wanted: Sequence[int] = ()) -> None:
        """`wanted` are the numbers of the stops that the user asked for, the latest last."""
        self._stops = stops
        self._wanted = [stop for number in wanted for stop in stops if stop.number == number]
        self.goal = self._wanted[-1] if self._wanted else goal_of(stops)
        # Stops that were one record's, and that the script cannot reach for the others.
        self.narrowed = [s.parent for s in self.goal.lineage() if s.parent and _ignores_its_record(s)]
        for stop in self.narrowed:
            stop.each = None
        self._shorten()
        self._add_prerequisites()
        way = [*self.goal.lineage()][::-1]
        top = next((stop.parent for stop in way if stop.each and stop.parent), self.goal)
        self.kept = way[: way.index(top)]
        self.rules: dict[VisitedPage, Listing] = {}
        self._keep(top, way)
        rule = self.rules[top]
        if len(self.rules) == 1 and not (top.chosen or rule.records or len(rule.fields) > 1):
            # A heading alone is nobody's goal.
            self.rules = {}

    def rivals(self) -> list[VisitedPage]:
        """The stops that are left out, though they have other records of the goal's list."""
        goal, rule = self.goal, self.rules.get(self.goal)
        return [
            stop
            for stop in self._stops
            if rule and rule.is_data and stop not in self.kept and not (stop.each or is_searched(stop))
            if stop.parent and stop.arrival.role is goal.arrival.role and rule.rows(stop.page)
            if [own.records for own in stop.listings[:1]] == [rule.records]
            if detect.is_new(rule, goal.page, stop.page)
        ]

    def _children(self, stop: VisitedPage) -> list[VisitedPage]:
        return [other for other in self._stops if other.parent is stop]

    def _shorten(self) -> None:
        """Leaves out the pages between two on the way, if the first has the link or form too."""
        stop = self.goal
        is_below_a_search = False
        while stop.parent:
            if is_below_a_search:
                stop.each = None
            if stop.lead and not stop.each:
                for skipped in list(stop.parent.lineage()):
                    earlier = skipped.parent
                    if (
                        earlier is None
                        or skipped.is_login
                        or (skipped.arrival.changes_state and not is_deed(skipped))
                    ):
                        break
                    if leads := leads_to(stop.arrival.request, earlier.page):
                        stop.parent, stop.lead = earlier, leads[0]
                filling = stop.lead.filling
                is_below_a_search = is_below_a_search or bool(filling and filling.typed)
                has_login = any(above.is_login for above in stop.lineage())
                is_needed = filling or has_login or any(above.each for above in stop.lineage())
                if not is_needed and site_of(stop.page) != site_of(stop.parent.page):
                    # The visit began on another site, such as a search engine.
                    stop.parent = stop.lead = None
                    return
            stop = stop.parent

    def _add_prerequisites(self) -> None:
        """Puts on the way the last login before the goal, and the requests that gave a token for it."""
        logins = [s for s in self._stops if s.is_login and s.number < self.goal.number]
        for login in [s for s in logins if site_of(s.page) == site_of(self.goal.page)][-1:] or logins[-1:]:
            self._put_on_the_way(login)
        for stop in list(self.goal.lineage()):
            for token in tokens_of(stop.arrival, stop.lead is None):
                if not any(source_of(token, above.page) for above in list(stop.lineage())[1:]):
                    givers = (
                        s for s in self._stops if s.number < stop.number and s.page.is_json and not s.each
                    )
                    if giver := next((s for s in givers if source_of(token, s.page)), None):
                        self._put_on_the_way(giver)

    def _put_on_the_way(self, needed: VisitedPage) -> None:
        way = [*self.goal.lineage()][::-1]
        if needed in way:
            return
        after = next(stop for stop in way if stop.number > needed.number)
        leads = leads_to(after.arrival.request, needed.page)
        page = after.parent
        if page and (after.each or (after.lead and after.lead.filling and not leads)):
            # It needs its page, so that is asked for again, as a stop with a number of its own.
            arrival = replace(page.arrival, number=-1 - page.number)
            after.parent = replace(page, arrival=arrival, parent=needed, lead=None, each=None)
        else:
            after.parent, after.lead = needed, next(iter(leads), None)

    def _keep(self, stop: VisitedPage, way: list[VisitedPage]) -> None:
        children = self._children(stop)
        onward = next((child for child in children if child in way), None)
        rule = onward.each.listing if onward and onward.each else self._rule(stop)
        self.kept.append(stop)
        self.rules[stop] = stop.chosen or (_widest(rule, stop) if rule.records else rule)
        below = [child for child in children if child is onward or self._belongs(child, stop, rule)]
        # Two lists below one record would pair each with each.
        lists = [child for child in below if self._rule(child).records]
        for child in below:
            is_asked_for = child is onward or child in self._wanted
            if (
                is_asked_for
                or child not in lists
                or (len(below) == len(lists) and child is (onward or lists[-1]))
            ):
                self._keep(child, way)
        if not self.rules[stop].fields and self.kept[-1] is stop and stop not in way:
            del self.rules[self.kept.pop()]

    def _belongs(self, child: VisitedPage, stop: VisitedPage, rule: Listing) -> bool:
        if child.each:
            return child.each.listing.records == rule.records and not _leads_back(child, stop, rule)
        if rule.records or not stop.each or not stop.parent or is_aside(child):
            return False
        if child.lead:
            # A tab of the record's own, not a link that every page has.
            is_own = not child.lead.filling and not leads_to(child.arrival.request, stop.parent.page)
            return is_own and (
                child in self._wanted or (_shares_a_key(child, stop) and bool(self._rule(child).fields))
            )
        is_wanted = not self._rule(child).records or len(rule.fields) < 2 or child in self._wanted
        return child.page.is_json and is_wanted and _shares_a_key(child, stop)

    def _rule(self, stop: VisitedPage) -> Listing:
        """The list that a page is about, or else its one record."""
        if settled := stop.chosen or stop.paged:
            return settled
        lists = [listing for listing in stop.listings if not listing.is_furniture]
        opened = [child.each.listing for child in self._children(stop) if child.each]
        is_below = any(above.each for above in stop.lineage())
        if not is_below and lists and (lists[0].is_data or opened or not has_facts(stop)):
            is_beside_facts = has_facts(stop) and not opened and not is_mostly(lists[0], stop.page)
            if not is_beside_facts:
                return opened[-1] if opened and not lists[0].is_data else lists[0]
        if is_below and lists:
            from_a_menu = stop.each is not None and not stop.each.listing.is_data
            is_list = from_a_menu or detect.next_page(stop.page) or is_mostly(lists[0], stop.page)
            if lists[0] in opened or (lists[0].is_data and is_list and not has_facts(stop)):
                return lists[0]
        return rendered(stop) or one_record(stop)


def _leads_back(child: VisitedPage, stop: VisitedPage, rule: Listing) -> bool:
    """Whether a record's link, such as a tag, only shows the same kind of list again."""
    return (
        not child.page.is_json
        and rule.is_data
        and rule.continues_on(stop.page, child.page)
        and (
            listings(child.page)[:1] != ()
            and listings(child.page)[0].records == rule.records
            and not has_facts(child)
        )
    )


def one_record(stop: VisitedPage) -> Listing:
    """The fields that any of a stop's pages has."""
    if stop.page.is_json:
        return Listing(None, fields_of([page.json for page in stop.pages if isinstance(page.json, dict)]))
    above = next((s.page for s in list(stop.lineage())[1:] if not s.page.is_json), None)
    # What the page before says too is the site's, not the record's.
    common = {(d.field, d.value) for d in details_of(above)} if above and stop.each else set()
    found = (d for page in stop.pages[:_PAGES_COMPARED] for d in details_of(page))
    own = dict.fromkeys(d.field for d in found if (d.field, d.value) not in common or d.label)
    fields: dict[str, DraftField] = {}
    for field in own:
        name = unused(field.name, fields)
        if field.name != "heading" or name == "heading":
            fields[name] = DraftField(name, field.how)
    return Listing(None, tuple(fields.values()))


def _widest(rule: Listing, stop: VisitedPage) -> Listing:
    """The rule that gets the most from the list's pages, of those that each of them suggests."""
    pages = stop.pages[:_PAGES_COMPARED]
    if rule.is_json:
        fields = {
            f.how: f
            for page in pages
            for own in listings(page)
            if own.records == rule.records
            for f in own.fields
        }
        named: dict[str, DraftField] = {}
        for field in {**{f.how: f for f in rule.fields}, **fields}.values():
            name = unused(field.name, named)
            named[name] = DraftField(name, field.how)
        return Listing(rule.records, tuple(named.values()), is_data=rule.is_data)

    def rivals() -> Iterator[Listing]:
        yield rule
        for page in pages[1:]:
            for rival in listings(page)[:1]:
                if rival.elements(stop.page) == rule.elements(stop.page):
                    yield rival

    def gain(rival: Listing) -> tuple[int, int]:
        rows = [row for page in pages for row in rival.rows(page)]
        return len(rows), sum(value not in (None, []) for row in rows for value in row.values())

    return max(rivals(), key=gain)


def _ignores_its_record(stop: VisitedPage) -> bool:
    """Whether a request from a record's page would be the same for every record."""
    page = stop.parent
    if stop.lead or stop.each or page is None or not page.each or _shares_a_key(stop, page):
        return False
    before = page.parent.page if page.parent else None
    return not any(own_source_of(slot, value, page.page, before) for slot, value in stop.sent.values.items())


def _shares_a_key(child: VisitedPage, stop: VisitedPage) -> bool:
    """Whether a request names the record that its page is about."""
    common = set(stop.parent.sent.values.values()) if stop.parent else set()
    keys = [value for value in stop.sent.values.values() if value not in common][-1:]
    return any(key in child.sent.values.values() for key in keys)
