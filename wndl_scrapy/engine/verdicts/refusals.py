"""How a refusal is put to the user, and the refusals that a page shows by itself."""

from __future__ import annotations

from dataclasses import replace

from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, RefusalSign
from wndl_scrapy.engine.verdicts.evidence import destination_of
from wndl_scrapy.engine.verdicts.profile import kind_of
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics import page_signs
from wndl_scrapy.phrases import shortened
from wndl_scrapy.web.json_text import dump_json
from wndl_scrapy.web.page import Page

_ACCEPTED = 202
_LONGEST_QUOTED_ERROR = 200
_WANT_EMPTY = (RefusalSign.UNEXPLAINED, RefusalSign.API_ERROR)


def refusal(fetch: Fetch, sign: RefusalSign, what: str, *, has_record: bool = False) -> Failed:
    """`what` follows the words "the page"."""
    node = fetch.hop.node
    if sign in _WANT_EMPTY and not has_record:
        remedy = f"if such a page only means that there is nothing, give the rule of node {node.name} an <Empty> for it"
    else:
        remedy = f"if the page is right, give node {node.name} an <Expect> that selects something on it"
    subject = f"page {fetch.page_number}" if fetch.is_next_page else "the page"
    return Failed(f"{subject} {what}", FailureKind.REFUSED, sign=sign, remedy=f"{remedy} ({node.place})")


def arrival(fetch: Fetch, url: str, thing: str) -> str:
    """That the page is such a thing, or was redirected to one."""
    if destination_of(fetch.request.url, url) is None:
        return f"is {thing}"
    return f"was redirected to {thing} ({url})"


def explain_failure(fetch: Fetch, page: Page, failed: Failed) -> Failed:
    """A page that lacks its Expect or cannot be read is often a wall or a sign-in page, and may pass."""
    try:
        kind = kind_of(page)
        _ = page.json if kind == "JSON" else page.document
    except PageError:
        # JSON or XML that does not parse has mostly been cut.
        return replace(failed, sign=RefusalSign.CUT_SHORT) if page.is_json or page.is_xml else failed
    lacks_expect = failed.kind is FailureKind.REFUSED
    if not lacks_expect and not (kind == "HTML" and _reads_json(fetch)):
        return failed
    found = _api_error(fetch, page) if kind == "JSON" else _wall_or_sign_in(fetch, page)
    if found:
        return replace(found, remedy=None)
    return replace(failed, sign=RefusalSign.LACKS_EXPECT)


def plain_refusal(fetch: Fetch, page: Page, outcome: Extracted, roles: NodeRoles) -> Failed | None:
    """A sign that needs no other page to compare with. The script's Empty and Expect outrank these."""
    if outcome.says_empty:
        return None
    has_record = bool(roles.content) and roles.has_record(outcome, fetch.is_next_page)
    lacks_records = page.is_json and roles.node.fields and not (has_record or outcome.members)
    if lacks_records and (error := _api_error(fetch, page)):
        return error
    if roles.node.expects:
        return None
    if page.status == _ACCEPTED:
        return refusal(
            fetch, RefusalSign.ONLY_ACCEPTED, "has status 202, which promises an answer and is none"
        )
    return _errors_among_records(fetch, page, outcome, roles) if page.is_json else None


def challenge(fetch: Fetch, url: str) -> Failed:
    return refusal(fetch, RefusalSign.CHALLENGE, arrival(fetch, url, "a bot wall's challenge"))


def sign_in_page(fetch: Fetch, url: str) -> Failed:
    return refusal(fetch, RefusalSign.NO_SESSION, arrival(fetch, url, "a sign-in page"))


def api_refusal(fetch: Fetch, quoted: str, *, has_record: bool = False) -> Failed:
    what = f"has an error {'among its' if has_record else 'in place of'} records: {quoted}"
    found = refusal(fetch, RefusalSign.API_ERROR, what, has_record=has_record)
    return replace(found, sign=RefusalSign.NO_SESSION) if page_signs.mentions_session(quoted) else found


def _reads_json(fetch: Fetch) -> bool:
    return any(rule.needs_json for rule in fetch.hop.node.rule_set.rules)


def _wall_or_sign_in(fetch: Fetch, page: Page) -> Failed | None:
    if page_signs.is_challenge(page):
        return challenge(fetch, page.url)
    was_redirected = page.url != fetch.request.url
    is_for_signing_in = page_signs.is_sign_in_address(page.url) or page_signs.password_boxes(page)
    if (was_redirected and is_for_signing_in) or page_signs.sign_of_refusal(page):
        return sign_in_page(fetch, page.url)
    return None


def _api_error(fetch: Fetch, page: Page, *, has_record: bool = False) -> Failed | None:
    """Many APIs answer 200 to a request that they refuse."""
    for key, value in page.json.items() if isinstance(page.json, dict) else ():
        if page_signs.reports_an_error(key, value):
            quoted = shortened(dump_json({key: value}), _LONGEST_QUOTED_ERROR)
            return api_refusal(fetch, quoted, has_record=has_record)
    return None


def _errors_among_records(fetch: Fetch, page: Page, outcome: Extracted, roles: NodeRoles) -> Failed | None:
    """GraphQL gives null for what it could not resolve, and says why beside the data."""
    if not (isinstance(page.json, dict) and page.json.get("errors") and "data" in page.json):
        return None
    selectors = [each.selector for rule in roles.node.rule_set.rules for each in rule.selected]
    if any(selector.source.startswith("errors") for selector in selectors):
        return None
    has_nulls = any(record.values[n] is None for record in outcome.records for n in roles.content)
    if has_nulls or (outcome.members or 0) > outcome.size:
        return _api_error(fetch, page, has_record=True)
    return None
