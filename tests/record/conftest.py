"""A visit in Chromium, saved as a HAR file, and the script that is made of it."""

import json
from contextlib import contextmanager
from email.message import Message

import pytest
from playwright.sync_api import sync_playwright

from tests.support.server import Done, Received
from tests.support.simulation import simulate
from tests.support.visits import run_script
from wndl_scrapy.record.capture.har import read_har
from wndl_scrapy.record.infer.generalise import script_of
from wndl_scrapy.web.page import Page


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


class Visit:
    def __init__(self, browser, site, folder):
        self.browser, self.site = browser, site
        self.har, self.script = folder / "visit.har", folder / "script.xml"

    @contextmanager
    def __call__(self, path="/", **options):
        with self.browser.new_context(record_har_path=self.har, **options) as context:
            self.page = context.new_page()
            self.page.set_default_timeout(120_000)
            self.page.goto(self.site.url + path)
            yield self
            self.page.wait_for_load_state("networkidle")
        self.draft = script_of(read_har(self.har))
        self.text = self.draft.text
        self.script.write_text(self.text, "utf-8")
        print(self.text)

    def go(self, selector):
        with self.page.expect_navigation():
            self.page.click(selector)
        self.page.wait_for_load_state()

    def press(self, selector, shows):
        self.page.click(selector)
        self.page.wait_for_selector(f"text={shows}")

    def run(self, *arguments, **environment):
        return run_script(self.script, *arguments, env=environment)

    def evaluate(self, **inputs):
        """As `run`, by the engine alone. It is far cheaper, and serves for a site with no cookie or redirect."""

        def answer(fetch):
            request, headers = fetch.request, Message()
            for header in fetch.private_headers:
                headers[header.name] = header.value
            target = request.url.removeprefix(self.site.url)
            response = self.site.respond(Received(request.method, target, headers, request.body))
            kind = response.headers.get("Content-Type", "text/html; charset=utf-8")
            return (
                Page(request.url, response.body.encode(), kind) if response.status == 200 else response.status
            )

        result = simulate(self.text, answer, **inputs)
        return Done(result.report.status, "\n".join(map(json.dumps, result.rows)), str(result.report))


@pytest.fixture
def visit(browser, site, tmp_path):
    return Visit(browser, site, tmp_path)
