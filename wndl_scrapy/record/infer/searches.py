"""A search that was made several times is one node, whose input has the last words as its default."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from wndl_scrapy.heuristics.page_purpose import is_search_name
from wndl_scrapy.record.capture.triggers import has_same_endpoint, triggers_of
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.page_lists import continues_on
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.visited_page import VisitedPage


def terms_of(visited: VisitedPage) -> dict[str, str]:
    """What the page's own request searched for, by parameter."""
    if visited.is_login or visited.per_record:
        return {}
    if visited.submission:
        return {name: values[0] for name, values in visited.submission.typed.items()}
    if visited.trigger:
        return {}
    parameters = visited.sent.parameters.items()
    return {slot.name: value for slot, value in parameters if value and is_search_name(slot.name)}


def as_repeated_search(new: VisitedPage, latest_first: Iterable[VisitedPage]) -> VisitedPage:
    """If the new page repeats a search with other words, it is put where that search was made."""
    for old in latest_first if terms_of(new) else ():
        if old.is_login:
            break
        again = _made_like(old, new)
        if again and _replaces_terms(terms_of(old), terms_of(again)):
            again.first_search = old.first_search or old
            return again
    return new


def _made_like(old: VisitedPage, new: VisitedPage) -> VisitedPage | None:
    """The new page as if it had been reached in the old one's way, if it could have been."""
    arrival = new.arrival
    if old.arrival.role is not arrival.role or not has_same_endpoint(old.arrival.request, arrival.request):
        return None
    if old.trigger is None and new.is_data_request:
        return new if _parent_number(old) == _parent_number(new) else None
    if old.trigger is None:
        return VisitedPage(arrival, old.parent) if arrival.request.method == "GET" else None
    again = triggers_of(arrival.request, old.trigger.page)
    is_same_form = bool(again) and again[0].element == old.trigger.element
    return VisitedPage(arrival, old.parent, again[0]) if is_same_form else None


def _parent_number(visited: VisitedPage) -> int | None:
    return visited.parent.number if visited.parent else None


def _replaces_terms(old: dict[str, str], new: dict[str, str]) -> bool:
    return old.keys() <= new.keys() and any(new[name] != value for name, value in old.items())


def with_searches_merged(visit: Sequence[VisitedPage]) -> list[VisitedPage]:
    """Of each repeated search only one page stays, and it takes over the pages below the others."""
    replaced: dict[VisitedPage, VisitedPage] = {}
    for group in _groups(visit):
        model = _merged(group, [each for each in group if each.parent not in replaced] or group)
        replaced |= dict.fromkeys(set(group) - {model}, model)
    for visited in visit:
        if visited.parent in replaced:
            visited.parent = replaced[visited.parent]
    return list(dict.fromkeys(replaced.get(visited, visited) for visited in visit))


def _groups(visit: Sequence[VisitedPage]) -> list[list[VisitedPage]]:
    by_number = defaultdict(list)
    for visited in visit:
        by_number[visited.number].append(visited)
    return [group for group in by_number.values() if len(group) > 1]


def _merged(group: list[VisitedPage], eligible: list[VisitedPage]) -> VisitedPage:
    """One of the `eligible` searches, made to stand for the group."""
    rule = _shared_rule(group)
    found = [each for each in eligible if rule and rule.rows(each.page)] or eligible
    latest, model = found[-1], _model_among(found)
    model.paged = model.paged or rule
    model.later_terms = {value: terms_of(latest)[name] for name, value in terms_of(model).items()}
    model.other_searches = [arrival for each in group if each is not model for arrival in each.arrivals]
    return model


def _model_among(searches: Sequence[VisitedPage]) -> VisitedPage:
    """The latest of those that show the most of the way to the next page."""
    alike = [each for each in reversed(searches) if _differs_only_in_terms(each, searches[-1])]
    return max(alike, key=lambda each: (bool(each.steps), detect.next_page(each.page) is not None))


def _shared_rule(group: Sequence[VisitedPage]) -> Listing | None:
    """A search that found nothing may show another list, so the rule that reads the most records is taken."""
    rules = [rule for each in reversed(group) if (rule := each.paged or each.data_listing)]
    return max(rules, key=lambda rule: sum(len(rule.rows(each.page)) for each in group), default=None)


def _differs_only_in_terms(search: VisitedPage, latest: VisitedPage) -> bool:
    terms = terms_of(latest)
    changed = detect.changes(search.arrival.request, latest.arrival.request, search.page)
    is_by_form = latest.submission is not None
    return terms_of(search).keys() == terms.keys() and (
        is_by_form or all(slot.name in terms for slot in changed)
    )


def search_within(number: int, visit: Sequence[VisitedPage], since: int) -> VisitedPage | None:
    """The last search among the records of the list with this number, if it was made after exchange `since`."""
    whole = next((each for each in visit if each.number == number), None)
    if whole is None or whole.best_listing is None:
        return None
    later = (each for each in reversed(visit) if each is not whole and each.all_arrivals[-1].number >= since)
    return next((each for each in later if _searches_in(each, whole, whole.best_listing)), None)


def _searches_in(search: VisitedPage, whole: VisitedPage, rule: Listing) -> bool:
    is_from_it = whole in search.ancestors() or has_same_endpoint(
        whole.arrival.request, search.arrival.request
    )
    return is_from_it and bool(terms_of(search)) and continues_on(rule, whole.page, search.page)


def abandoned_terms(path: Sequence[VisitedPage]) -> set[str]:
    """The words of searches that only led to the form of a later search. As inputs, they would change nothing."""
    abandoned = set()
    for index, earlier in enumerate(path):
        for later in path[index + 1 :]:
            for name, value in terms_of(earlier).items():
                if _is_typed_anew(name, later) and value not in later.sent.values.values():
                    abandoned.add(value)
    return abandoned


def _is_typed_anew(name: str, later: VisitedPage) -> bool:
    names = terms_of(later)
    return name in names or (is_search_name(name) and any(map(is_search_name, names)))
