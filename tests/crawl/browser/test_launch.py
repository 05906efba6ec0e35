"""Chromium's sandbox, with a stand-in for the program, as the outcome would depend on who runs the tests."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.async_api import Error, async_playwright

from wndl_scrapy.crawl.browser.launch import NO_SANDBOX, launch_chromium

# It notes whether the sandbox was asked for, and refuses that as a container does.
PROGRAM = """#!/bin/sh
case " $* " in *" --no-sandbox "*) echo off >> {log}; exec {chromium} "$@";; esac
echo on >> {log}; echo "{complaint}" >&2; exit 1
"""


@pytest.fixture
def launch(tmp_path, chromium):
    program, log = tmp_path / "chromium", tmp_path / "log"

    async def start(complaint, **options):
        program.write_text(PROGRAM.format(log=log, chromium=chromium, complaint=complaint))
        program.chmod(0o755)
        async with async_playwright() as playwright:
            try:
                browser = await launch_chromium(playwright.chromium, {"executable_path": program, **options})
            except Error:
                return [*log.read_text().split(), "failed"]
            await browser.close()
        return log.read_text().split()

    # Other tests' Playwright may have a loop running in this thread.
    with ThreadPoolExecutor(1) as thread:
        yield lambda complaint, **options: thread.submit(asyncio.run, start(complaint, **options)).result()


@pytest.mark.parametrize(
    ("user", "complaint", "options", "attempts"),
    [
        (1000, "No usable sandbox!", {}, ["on", "off"]),
        (1000, "No usable sandbox!", {"chromium_sandbox": True}, ["on", "failed"]),
        (1000, "out of memory", {}, ["on", "failed"]),
        (0, "", {}, ["off"]),
    ],
)
def test_the_sandbox_is_given_up_only_where_it_cannot_start(
    launch, monkeypatch, caplog, user, complaint, options, attempts
):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    assert launch(complaint, **options) == attempts
    assert (NO_SANDBOX in caplog.text) == ("off" in attempts)
