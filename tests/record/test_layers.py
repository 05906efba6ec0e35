import ast

from tests.support.server import ROOT

LAYERS = ["capture", "infer", "panel"]


def test_each_package_of_the_recorder_imports_only_those_before_it():
    found = set()
    for layer in LAYERS:
        for path in (ROOT / "wndl_scrapy" / "record" / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("wndl_scrapy.record."):
                    found.add((layer, node.module.split(".")[2]))
    between = {(layer, imported) for layer, imported in found if layer != imported}
    assert between == {("infer", "capture"), ("panel", "capture"), ("panel", "infer")}
