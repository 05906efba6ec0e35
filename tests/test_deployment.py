"""Away from the checkout: as a wheel, and as an egg on a real Scrapyd."""

import json
import shutil
import socket
import subprocess
import sys
import zipfile
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from tests.support.server import BIN, ROOT, run, wait_until


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "checkout"
    shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "*.egg-info")
    )
    return copy


def test_the_wheel_holds_only_the_package_and_runs_by_itself(checkout, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=checkout, check=True)
    with zipfile.ZipFile(next((checkout / "dist").iterdir())) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if "dist-info" not in name} == {"wndl_scrapy"}
        assert "wndl_scrapy/language/wndl.xsd" in wheel.namelist()
        wheel.extractall(tmp_path / "installed")
    program = "import wndl_scrapy as w; print(w.__file__, len(list(w.run('checkout/scripts/amazon.xml'))))"
    done = run("python", "-c", program, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "installed")})
    assert done.out.split() == [str(tmp_path / "installed/wndl_scrapy/__init__.py"), "43"]


@pytest.fixture
def scrapyd(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home = tmp_path / "scrapyd"
    home.mkdir()
    (home / "scrapyd.conf").write_text(
        f"[scrapyd]\nhttp_port = {port}\nitems_dir = items\npoll_interval = 0.1\n"
    )
    with subprocess.Popen([BIN / "scrapyd", "--pidfile=", "--logfile=server.log"], cwd=home) as server:

        def call(path, **form):
            with urlopen(f"http://127.0.0.1:{port}/{path}", urlencode(form).encode() or None) as response:
                return response.read().decode()

        def is_up():
            with suppress(OSError):
                return call("daemonstatus.json")

        try:
            wait_until(is_up)
            call.url = f"http://127.0.0.1:{port}/"
            yield call
        finally:
            server.terminate()


def test_scripts_rules_and_inputs_run_from_inside_the_egg(checkout, scrapyd):
    # Only the egg has these files, so nothing in the working copy can stand in for them.
    (checkout / "scripts/deployed").mkdir()
    for name in "amazon.xml", "rules":
        shutil.move(checkout / "scripts" / name, checkout / "scripts/deployed" / name)
    (checkout / "scripts/words.csv").write_text("keyword\nwells\nausten\n")
    config = checkout / "scrapy.cfg"
    config.write_text(config.read_text().replace("http://localhost:6800/", scrapyd.url))
    deployed = run("scrapyd-deploy", cwd=checkout)
    assert json.loads(deployed.out)["status"] == "ok", deployed.out
    shutil.rmtree(checkout)

    scrapyd("schedule.json", project="wndl", spider="wndl", script="deployed/amazon.xml", inputs="words.csv")
    (job,) = wait_until(lambda: json.loads(scrapyd("listjobs.json?project=wndl"))["finished"])
    assert "6 rows, complete" in scrapyd(job["log_url"].lstrip("/"))
    rows = map(json.loads, scrapyd(job["items_url"].lstrip("/")).splitlines())
    assert sorted(row["Author"] for row in rows) == ["H. G. Wells"] * 3 + ["Jane Austen"] * 3
