import os
import shutil

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.scripts import HOST  # noqa: E402
from tests.support.server import QUICK, ROOT, Site, finish, spawn  # noqa: E402

for _name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("WNDL_")]:
    del os.environ[_name]


def pytest_make_parametrize_id(val, argname):
    """Bytes make unreadable names, and compressed ones hold a time, on which parallel workers would disagree."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def site():
    server = Site()
    yield server
    server.close()


@pytest.fixture
def other_site():
    server = Site()
    yield server
    server.close()


class Crawl:
    """`scrapy crawl wndl` on a script's text, in which HOST stands for the site."""

    def __init__(self, folder, site):
        self.folder, self.site = folder, site

    def write(self, text, name="test.xml"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(HOST, self.site.url), "utf-8")
        return path

    def start(
        self, text, *arguments, feed="rows.jsonl", flag="-O", env=None, cwd=ROOT, spider="wndl", **settings
    ):
        words = ["crawl", spider, flag, self.folder / feed]
        for argument in *([f"script={self.write(text)}"] if text else []), *arguments:
            words += ["-a", argument]
        for name, value in (QUICK | settings).items():
            words += ["-s", f"{name}={value}"] if value is not None else []
        return spawn("scrapy", *words, cwd=cwd, env={"PYTHONPATH": str(self.folder), **(env or {})})

    def __call__(self, text, *arguments, feed="rows.jsonl", **options):
        return finish(self.start(text, *arguments, feed=feed, **options), self.folder / feed)


@pytest.fixture
def crawl(tmp_path, site):
    return Crawl(tmp_path, site)


@pytest.fixture(scope="session")
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "these tests need Chromium on PATH; `make test` installs it"
    return path
