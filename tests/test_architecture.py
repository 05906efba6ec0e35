import ast

from tests.support.server import ROOT

PACKAGE = ROOT / "wndl_scrapy"
# Each may import those before it.
LAYERS = [
    "limits",
    "errors",
    "phrases",
    "diagnostics",
    "redaction",
    "storage",
    "web",
    "extract",
    "language",
    "heuristics",
    "plan",
    "engine",
    "learn",
    "upkeep",
    "crawl",
    "demo",
    "api",
    "record",
    "manager",
    "cli",
]
PURE = {"web", "extract", "language", "heuristics", "plan", "engine", "learn", "upkeep"}
INPUT_AND_OUTPUT = (
    "scrapy",
    "twisted",
    "socket",
    "asyncio",
    "http",
    "urllib.request",
    "subprocess",
    "requests",
    "aiohttp",
)


def imports(node):
    """What a module imports when it runs."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def test_imports_point_one_way_and_the_core_does_no_networking():
    wrong = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for name in imports(ast.parse(path.read_text("utf-8"))):
            points_up = name.startswith("wndl_scrapy.") and LAYERS.index(name.split(".")[1]) > LAYERS.index(
                layer
            )
            if points_up or (
                layer in PURE and f"{name}.".startswith(tuple(f"{io}." for io in INPUT_AND_OUTPUT))
            ):
                wrong.append((path.name, name))
    assert not wrong
