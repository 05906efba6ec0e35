import pytest

from wndl_scrapy.crawl.feeds.address import is_overwritten, shown


@pytest.mark.parametrize(
    ("address", "without_password"),
    [
        ("ftp://me:pw@host:21/a.csv", "ftp://me@host:21/a.csv"),
        ("s3://key:a/b+c@bucket/a.csv", "s3://key@bucket/a.csv"),
        ("postgresql://me:p@w@host/db", "postgresql://me@host/db"),
        ("postgresql://me:p&w=1@host/db", "postgresql://me@host/db"),
        ("postgresql://host/db?password=pw&user=me", "postgresql://host/db?password=&user=me"),
        ("postgresql://host:5432/db?user=me@site", None),
        ("file:///a:b@c.csv", None),
        ("a:b@c.csv", None),
    ],
)
def test_an_address_is_shown_without_its_password(address, without_password):
    assert shown(address) == (without_password or address)


@pytest.mark.parametrize(
    ("address", "options", "expected"),
    [
        ("new.csv", {}, False),
        ("new.csv", {"overwrite": True}, True),
        ("new-%(time)s.csv", {"overwrite": True}, False),
        ("s3://bucket/new.csv", {}, True),
        ("postgresql://host/db", {}, False),
    ],
)
def test_which_feeds_the_same_command_overwrites(address, options, expected):
    assert is_overwritten(address, options) is expected
