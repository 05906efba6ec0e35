"""Putting into a page's outcome what only the page can tell, since the page itself is not kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from wndl_scrapy.engine.fetch import Extracted, Failed, Fetch, RefusalSign
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.verdicts.dead_fields import FieldWatch
from wndl_scrapy.engine.verdicts.evidence import NodeEvidence, destination_of
from wndl_scrapy.engine.verdicts.profile import PageProfile, kind_of, outline_of, profile_of
from wndl_scrapy.engine.verdicts.refusals import challenge, plain_refusal, refusal
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.extract.rule import LinkValue, Value
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.extract.selector import TextMatch, root_of
from wndl_scrapy.extract.selector_rule import Field, FieldReader
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics import page_signs
from wndl_scrapy.heuristics.page_signs import is_sign_in_address
from wndl_scrapy.plan.sign_in_steps import SignInSteps
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import Link

# So many good pages of a site are described in full before an outline will do.
_FULL_PROFILES = 4
# Looking for a link to the second page takes longer than reading the page.
_MOST_SEARCHED_PAGES = 200


class PageFactReader:
    def __init__(
        self,
        roles: Mapping[str, NodeRoles],
        evidence: Mapping[str, NodeEvidence],
        sign_in: SignInSteps,
        fields: FieldWatch,
        report: Report,
    ) -> None:
        self._roles, self._evidence, self._sign_in = roles, evidence, sign_in
        self._fields, self._report = fields, report
        self._searched_pages = Counter[str]()
        self._sign_in_path: str | None = None

    def add_facts(self, fetch: Fetch, page: Page, outcome: Extracted) -> tuple[Extracted | Failed, Hashable]:
        """The outcome to judge, and the page's outline. Raises PageError."""
        roles = self._roles[fetch.hop.node.name]
        self._note_sign_in(fetch)
        refused = plain_refusal(fetch, page, outcome, roles) or self._refusal_without_a_rule(
            fetch, page, roles
        )
        if refused:
            return refused, None
        has_record = roles.has_record(outcome, fetch.is_next_page)
        facts = self._paging_facts(fetch, page, outcome, roles, has_record)
        if has_record and self._fields.is_watching(roles.node.name):
            facts["coverage"] = roles.node.rule_set.coverage(page, outcome.records, fetch.read_options)
        profile, outline = self._describe(fetch, page, outcome, has_record) if roles.content else (None, None)
        return (replace(outcome, profile=profile, **facts) if profile or facts else outcome), outline

    def _note_sign_in(self, fetch: Fetch) -> None:
        if fetch.hop in self._sign_in.senders and fetch.source and is_sign_in_address(fetch.source.url):
            self._sign_in_path = urlsplit(fetch.source.url).path.rstrip("/") or None

    def _describe(
        self, fetch: Fetch, page: Page, outcome: Extracted, has_record: bool
    ) -> tuple[PageProfile | None, Hashable]:
        if kind_of(page) != "HTML":
            return profile_of(page, outcome.records), None
        path = self._sign_in_path if fetch.hop in self._sign_in.before else None
        is_for_a_guest = path is not None and page_signs.menu_links_to(page, path)
        outline = (outline_of(page), is_for_a_guest) if has_record else None
        if self._is_plainly_usual(fetch, page, outline):
            return None, outline
        return replace(profile_of(page, outcome.records), is_for_a_guest=is_for_a_guest), outline

    def _is_plainly_usual(self, fetch: Fetch, page: Page, outline: Hashable) -> bool:
        site = self._evidence[fetch.hop.node.name].site(page.url)
        if site.good_pages < _FULL_PROFILES or outline not in site.outlines:
            return False
        destination = destination_of(fetch.request.url, page.url)
        if destination is None:
            return True
        return site.is_usual_destination(destination) and not is_sign_in_address(page.url)

    def _refusal_without_a_rule(self, fetch: Fetch, page: Page, roles: NodeRoles) -> Failed | None:
        """Such a node takes any page, but for a bare challenge, and a sign-in form that answers a sign-in."""
        if roles.content or roles.node.expects or kind_of(page) != "HTML":
            return None
        if page_signs.is_challenge(page):
            return challenge(fetch, page.url)
        if fetch.hop in self._sign_in.senders and self._is_the_sign_in_form_again(fetch, page):
            what = "shows the sign-in form again, so the sign-in has failed; check the name and the password"
            return refusal(fetch, RefusalSign.NO_SESSION, what)
        return None

    def _is_the_sign_in_form_again(self, fetch: Fetch, page: Page) -> bool:
        if fetch.source is None or not page_signs.password_boxes(page):
            return False
        paths = {url.partition("?")[0] for url in (fetch.source.url, fetch.request.url)}
        headings = self._evidence[fetch.hop.edge.source or ""].sign_in_headings
        if page.url.partition("?")[0] not in paths or profile_of(page, ()).heading not in headings:
            return False
        return is_sign_in_address(page.url) or page_signs.sign_of_refusal(page) is not None

    def _paging_facts(
        self, fetch: Fetch, page: Page, outcome: Extracted, roles: NodeRoles, has_record: bool
    ) -> dict[str, Any]:
        if not roles.has_next_pages or kind_of(page) == "blank":
            return {}
        if not has_record:
            onward = None if outcome.records else _onward(fetch, page, roles)
            return {"onward": onward, "sign_of_more": _flag_of_more(page)}
        if not fetch.is_next_page:
            return self._first_page_facts(page, outcome, roles)
        return {"sign_of_more": _flag_of_more(page)} if page.is_json and roles.only_paging else {}

    def _first_page_facts(self, page: Page, outcome: Extracted, roles: NodeRoles) -> dict[str, Any]:
        name = roles.node.name
        if self._report.nodes[name].has_turned_a_page:
            return {}
        has_link = any(_leads_on(outcome.records[0].values[n]) for n in roles.only_paging)
        if (has_link and not page.is_json) or self._searched_pages[name] >= _MOST_SEARCHED_PAGES:
            return {}
        self._searched_pages[name] += 1
        return {"sign_of_more": _sign_of_more(page, roles)}


def _leads_on(value: Value) -> bool:
    target = value.target if isinstance(value, LinkValue) else value
    if isinstance(target, Link):
        return not target.href.strip().lower().startswith(("#", "javascript:"))
    return target is not None


def _paging_fields(page: Page, roles: NodeRoles) -> list[tuple[int, Field, Page]]:
    """The fields that lead to next pages and are read once for the page, each with the content that it reads."""
    rule_set, found = roles.node.rule_set, []
    for rule in rule_set.rules:
        for field in rule.selected:
            n = rule_set.names.index(field.declared.name)
            if n in roles.paging and (field.declared.is_repeated or not rule.is_list):
                found.append((n, field, rule.content_of(page)))
    return found


def _onward(fetch: Fetch, page: Page, roles: NodeRoles) -> Record | None:
    """A rule with no record gives no next link either, though the page may have one."""
    values: list[Value] = [None] * len(roles.node.rule_set.fields)
    for n, field, content in _paging_fields(page, roles):
        if values[n] is None:
            values[n] = FieldReader(field, content, PageValues(content), fetch.read_options).value(
                root_of(content)
            )
    if all(value is None for value in values):
        return None
    return Record(tuple(values), tuple(None if value is None else 0 for value in values))


def _flag_of_more(page: Page) -> str | None:
    from wndl_scrapy.heuristics.pagination.cursors import has_more_flag

    return "says that there is more" if page.is_json and has_more_flag(page) else None


def _sign_of_more(page: Page, roles: NodeRoles) -> str | None:
    # Only runs whose first page may be their last pay for this import.
    from wndl_scrapy.heuristics.pagination import more

    for _, field, content in _paging_fields(page, roles):
        match = field.selector.first(root_of(content), content)
        control = match.element if isinstance(match, TextMatch) else match
        if isinstance(control, Element) and more.is_live_script_control(control):
            return more.describe_script_control(control)
    return more.says_there_is_more(page)
