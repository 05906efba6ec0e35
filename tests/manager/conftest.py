import pytest

from tests.support.manager import Served
from tests.support.server import Site


@pytest.fixture
def own(tmp_path, site):
    """A manager that has not started, for a test that stops, kills or configures it."""
    served = Served(tmp_path, site)
    yield served
    served.stop()


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    """One for a module. Each test adds agents of its own, and events go to its site's /hook."""
    site = Site()
    site.pages["/hook"] = ""
    served = Served(tmp_path_factory.mktemp("manager"), site)
    served.head += f'[manager]\nwebhook = "{site.url}/hook"\nwebhook_views = ["rows", "changes", "current"]\n'
    try:
        yield served.start(SHOP_PASSWORD="open-sesame-9731")
    finally:
        served.stop()
        site.close()
