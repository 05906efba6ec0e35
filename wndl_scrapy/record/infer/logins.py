"""A login that failed, and was tried again, is no step of the script."""

from __future__ import annotations

from dataclasses import replace

from wndl_scrapy.record.capture.traffic import Arrival
from wndl_scrapy.record.capture.triggers import FormSubmission, Trigger, has_same_endpoint
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.form import PASSWORD_BOXES


def retried_login(arrival: Arrival, parent: VisitedPage, trigger: Trigger) -> VisitedPage | None:
    """The new login, as if its values had been typed into the form of the failed one."""
    again = trigger.submission
    failed = next((each for each in parent.lineage() if each.is_login), None)
    if not (again and failed and failed.trigger and failed.submission) or not _repeats(
        again, arrival, failed
    ):
        return None
    retyped = dict(failed.submission.sent) | {name: values[0] for name, values in again.typed.items()}
    submission = replace(failed.submission, sent=tuple(retyped.items()))
    return VisitedPage(arrival, failed.parent, replace(failed.trigger, submission=submission))


def _repeats(again: FormSubmission, arrival: Arrival, earlier: VisitedPage) -> bool:
    """Whether it sends the same password to the same place, or to a page that asked for it again."""
    if earlier.submission is None or again.password_names != earlier.submission.password_names:
        return False
    boxes = {box.attr("name") for box in earlier.page.document.select(PASSWORD_BOXES)}
    return again.password_names <= boxes or has_same_endpoint(earlier.arrival.request, arrival.request)
