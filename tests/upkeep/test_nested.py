"""A Nest in whole runs: snapshots, drift, repair, traces, resuming, seen files and feeds."""

import csv
import json
from xml.etree import ElementTree

import pyarrow.parquet

from tests.support.shop import DETAIL, SCRIPT, Shop, Upkeep, products

NESTED = SCRIPT.replace('Dest="item"', 'Dest="item" Nest="facts"').replace(
    "<Map>", '<Key Column="name"/><Map>'
)
SHOP = Shop()


def nested_rows(shop):
    return [
        {name: row[name] for name in ("name", "price", "stock")}
        | {"facts": [{"code": row["code"], "maker": row["maker"]}]}
        for row in shop.rows
    ]


def test_a_field_inside_drifts_and_is_repaired(site):
    upkeep = Upkeep(site, SHOP, NESTED)
    assert upkeep.drift(SHOP.restocked()) == []
    changed = SHOP.but(detail=DETAIL.replace('"maker"', '"brand"'))
    assert "the field maker" in upkeep.drift(changed)[0]
    upkeep.repairs(changed, "maker", nested_rows(changed))


def test_a_sample_has_room_for_whole_lists_and_each_member_is_traced(workspace):
    workspace.take_snapshot(text=SCRIPT.replace('Dest="list"', 'Dest="list" Nest="goods"', 1))
    workspace("test", "shop.xml").says(0)
    (trace,) = workspace("trace", "shop.xml", "--snapshot", "--json").rows
    assert trace["row"] == {"goods": SHOP.rows}
    (cell,) = trace["cells"]
    assert [origin["value"] for origin in cell["origins"]] == [v for row in SHOP.rows for v in row.values()]
    route = [step["url"].removeprefix(workspace.site.url) for step in cell["origins"][-1]["requests"]]
    assert route == ["/list", "/list?page=2", "/list?page=3", "/item/14"]


def test_a_resumed_job_fetches_the_missing_part_and_a_seen_file_notices_a_change_inside(workspace, site):
    shop = Shop(products(0, 4))
    rows = [row | {"_change": "added"} for row in nested_rows(shop)]
    site.pages = shop.pages | {"/item/2": 403}
    workspace.write(NESTED)
    command = "run", "shop.xml", "seen=seen.db"
    workspace(*command, "-s", "JOBDIR=job").gives(rows[:2] + rows[3:], 3)
    site.pages = shop.pages
    site.log.clear()
    assert rows[2] in workspace(*command, "-s", "JOBDIR=job").rows
    assert [target for target in site.targets if "item" in target] == ["/item/2"]
    shop.stock[1]["maker"] = "Newcomers"
    site.pages = shop.pages
    workspace(*command).gives([nested_rows(shop)[1] | {"_change": "changed"}])


def test_each_feed_holds_the_list(workspace, site):
    shop = Shop(products(0, 1))
    site.pages = shop.pages
    workspace.write(NESTED)
    for kind in "csv", "xml", "parquet":
        workspace("run", "shop.xml", "-O", f"out.{kind}").says(0)
    (row,) = nested_rows(shop)
    assert pyarrow.parquet.read_table(workspace.folder / "out.parquet").to_pylist() == [row]
    (line,) = csv.DictReader((workspace.folder / "out.csv").read_text("utf-8-sig").splitlines())
    assert json.loads(line["facts"]) == row["facts"]
    (facts,) = ElementTree.parse(workspace.folder / "out.xml").find("*/facts")
    assert {member.tag: member.text for member in facts} == row["facts"][0]
