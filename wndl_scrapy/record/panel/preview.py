"""Running the script on a few pages, with the real executor."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from wndl_scrapy.api import Rows
from wndl_scrapy.engine.report import Report, RunError
from wndl_scrapy.errors import WndlError
from wndl_scrapy.record.infer.listing import Row
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.redaction import Redactor

_NEXT_PAGES = 1
_SMALL_RUN = {
    "CLOSESPIDER_PAGECOUNT": 16,
    "CONCURRENT_REQUESTS": 2,
    "RETRY_TIMES": 1,
    "CLOSESPIDER_TIMEOUT": 120,
}
_PAGE_LIMIT_REASON = "closespider_pagecount"


class Preview(NamedTuple):
    rows: list[Row]
    has_worked: bool
    # The run's summary.
    lines: list[str]


def try_script(text: ScriptText, secrets: Mapping[str, str], settings: Mapping[str, Any]) -> Preview:
    rows: list[Row] = []
    inputs = text.script.inputs
    given = {name: value for name, value in secrets.items() if name in inputs}
    session = next(iter(text.script.sessions), None)
    arguments = {"script": text.bounded(_NEXT_PAGES).source, "session": session, "_inputs": given}
    redactor = Redactor(value for name, value in given.items() if inputs[name].default is None)
    try:
        with Rows(arguments, {**_SMALL_RUN, **settings}) as run:
            for row in run:
                rows.append(row)
        assert run.report
        report = run.report
    except RunError as error:
        report = _without_page_limit(error.report)
    except WndlError as error:
        return Preview([], False, redactor.text(str(error)).splitlines())
    return Preview(rows, not report.status and bool(rows), redactor.text(str(report)).splitlines()[1:])


def _without_page_limit(report: Report) -> Report:
    """A preview is cut short on purpose, so that is not an error."""
    return replace(report, errors=[reason for reason in report.errors if _PAGE_LIMIT_REASON not in reason])
