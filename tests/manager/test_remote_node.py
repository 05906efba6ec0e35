"""The manager with a node on another machine, and a database as a feed."""

from contextlib import suppress
from urllib.parse import quote

import psycopg
import pytest

from tests.support.manager import PRODUCTS, Scrapyd, Served, shop_page, shop_script, table
from tests.support.postgresql import postgresql_server
from tests.support.scripts import each, field, node, rule, script, start, tag
from tests.support.server import Respond, Site, wait_until

WALL = "<!DOCTYPE html><title>Sign in</title><form><input name=user><input type=password name=pass></form>"


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    """Its one node is Scrapyd as it comes, with a folder of its own."""
    site, folder = Site(), tmp_path_factory.mktemp("deployed")
    served = Served(folder, site)
    served.node = Scrapyd(tmp_path_factory.mktemp("machine") / "node").start()
    served.head += table("[[node]]", url=served.node.url)
    try:
        yield served.start()
    finally:
        served.stop()
        served.node.kill()
        site.close()


def test_a_node_is_checked_against_the_managers_snapshot_and_sends_home_what_refused_it(manager):
    manager.site.pages["/shop"] = shop_page(PRODUCTS)
    manager.add("shop", shop_script("/shop"))
    manager.run("shop")
    manager.site.pages["/shop"] = shop_page(dict.fromkeys(PRODUCTS, "Ask us for a price"))
    assert manager.run("shop")["drifted"]
    # The snapshot was in the job's arguments, which Scrapyd logs.
    assert "Toaster" not in (manager.node.folder / "server.log").read_text()

    manager.site.pages["/shop"] = WALL
    (page,) = manager.run("shop")["refused_pages"]
    status, body, headers = manager.ask(page["path"])
    assert (status, body) == (200, WALL)
    assert headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")


def test_nested_columns_and_long_numbers_come_home_and_reach_a_database(manager):
    body = (
        '[{"id": 0.12345678901234567891, "reviews": [{"by": "Ida", "stars": 5}]}, {"id": 2, "reviews": []}]'
    )
    manager.site.pages["/api"] = Respond(body, headers={"Content-Type": "application/json"})
    reviews = tag(
        "Records", field("by", JSON="by"), field("stars", JSON="stars"), Name="reviews", JSON="reviews"
    )
    records = tag("Records", field("id", JSON="id"), reviews, JSON="@")
    with postgresql_server() as address:
        manager.add("nested", script(start("/api", "list"), node("list", rule(records))), feed=address)
        manager.run("nested")
        assert f"[{', '.join(manager.rows('nested', '--current').out.splitlines())}]" == body
        assert len(manager.get("/agents/nested/rows?q=ida")["rows"]) == 1

        def fed():
            with suppress(psycopg.errors.UndefinedTable), psycopg.connect(address) as connection:
                return connection.execute("SELECT reviews FROM nested").fetchall()

        assert wait_until(fed, pause=0.2) == [([{"by": "Ida", "stars": 5}],), ([],)]


def test_files_come_home(manager):
    files = {"a b.pdf": b"%PDF-1.4 one", "données.tar.gz": b"\x1f\x8b not for unpacking"}
    links = "".join(f'<li><a href="/get?n={n}">{n}</a></li>' for n in range(len(files)))
    manager.site.pages["/files"] = f"<!DOCTYPE html><ul>{links}</ul>"
    for n, (name, data) in enumerate(files.items()):
        disposition = f"attachment; filename*=UTF-8''{quote(name)}"
        headers = {"Content-Type": "application/octet-stream", "Content-Disposition": disposition}
        manager.site.pages[f"/get?n={n}"] = Respond(data, headers=headers)
    records = each("li", field("file", "a::attr(href)", As="File"))
    manager.add("files", script(start("/files", "list"), node("list", rule(records))))
    assert [manager.run("files")["state"] for _ in range(2)] == ["complete"] * 2
    assert manager.get("/agents/files")["has_snapshot"]
    paths = [row["file"] for row in manager.stored("files")]
    assert {path.split("/")[1]: (manager.data / "files" / path).read_bytes() for path in paths} == files
    assert manager.ask(f"/api/files/{min(paths, key=lambda path: path[33:])}")[1] == "%PDF-1.4 one"
    assert manager.ask("/api/files/x/%2E%2E/%2E%2E/manager.sqlite")[0] == 404
