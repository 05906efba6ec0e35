"""The demo agents, and the manual's."""

import re
import shutil

from tests.support.server import ROOT
from wndl_scrapy.manager.config import read_config

MANUAL = "".join(
    path.read_text("utf-8") for path in sorted((ROOT / "docs").glob("manager*.md"), reverse=True)
)
BLOCKS = re.findall(r"^```toml\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)


def test_the_demo_and_the_manuals_agents_run(own):
    shutil.copytree(ROOT / "scripts", own.folder / "scripts")
    demo = (ROOT / "scripts/agents.toml").read_text("utf-8")
    own.head = "\n".join([demo.replace('"orders"', '"demo-orders"'), *BLOCKS[:2]])
    own.start(SHOP_PASSWORD="open-sesame")
    for name in (agent["name"] for agent in own.get("/agents")["agents"]):
        own.ask(f"/api/agents/{name}/run", "POST")
        agent = own.until(name, lambda agent: agent["status"] != "new")
        assert (agent["status"], agent["cause"]) == ("ok", None)
        assert agent["rows"]
    done = own.rows("classics", "--search", "jane emma", "--format", "csv")
    assert done.out.splitlines() == ["Title,Author,Year,Price", "Emma,Jane Austen,1815,$9.99"]


def test_the_manuals_node_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("NODE_PASSWORD", "chosen")
    (tmp_path / "agents.toml").write_text("\n".join(BLOCKS))
    (node,) = read_config(tmp_path / "agents.toml").nodes
    assert (node.jobs, node.password) == (16, "chosen")
