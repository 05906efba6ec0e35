import pytest

from tests.support.shop import Desk, Keeper, Shop


@pytest.fixture
def desk(tmp_path, site):
    return Desk(tmp_path, site)


@pytest.fixture
def keeper(site):
    return Keeper(site, Shop())
