import pytest

from tests.support.shop import Shop, Upkeep, Workspace


@pytest.fixture
def workspace(tmp_path, site):
    return Workspace(tmp_path, site)


@pytest.fixture
def upkeep(site):
    return Upkeep(site, Shop())
