"""The rules of docs/architecture.md that a tool can check."""

import ast
import importlib
import re
from collections import Counter

import pytest

from tests.support.server import ROOT

PACKAGE = ROOT / "wndl_scrapy"
MODULES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text("utf-8"))
    for path in sorted(PACKAGE.rglob("*.py"))
    if path != PACKAGE / "__init__.py"
}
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
    "demo",
    "crawl",
    "api",
    "record",
    "manager",
    "cli",
]
WITHOUT_NETWORK = LAYERS[: LAYERS.index("upkeep") + 1]
NETWORK_AND_PROCESSES = (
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
DOTTED_PATH = re.compile(r"wndl_scrapy(?:\.\w+)+")
# The names that the manual of 0.1.0 shows, which users' projects and programs may hold.
RELEASED_NAMES = [
    "Addon",
    "FetchError",
    "WndlSpider",
    "check",
    "run",
    "crawl.commands.crawl:Command",
    "crawl.downloader:CountingDownloader",
    "crawl.fingerprint:Fingerprinter",
    "learn:Example",
    "learn:learn_rule",
    "learn.discover:discover",
    "learn.discover:find_next_page",
    "manager.job.launcher:ForkingLauncher",
    "web.page:Page",
]


def layer_of(path):
    return path.parts[0].removesuffix(".py")


def imports(node):
    """What a module imports when it runs."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def dotted_paths(tree):
    """Scrapy's settings name classes in strings, and those are dependencies too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from DOTTED_PATH.findall(node.value) if DOTTED_PATH.fullmatch(node.value) else ()


def is_within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def test_dependencies_point_one_way():
    upward = []
    for path, tree in MODULES.items():
        higher = [f"wndl_scrapy.{layer}" for layer in LAYERS[LAYERS.index(layer_of(path)) + 1 :]]
        upward += [
            (str(path), name) for name in (*imports(tree), *dotted_paths(tree)) if is_within(name, higher)
        ]
    # The manager runs `wndl repair` as a user would, in a process of its own.
    assert upward == [("manager/command_main.py", "wndl_scrapy.cli")]


def test_the_core_does_no_networking():
    core = {path: tree for path, tree in MODULES.items() if layer_of(path) in WITHOUT_NETWORK}
    assert [
        (str(path), name)
        for path, tree in core.items()
        for name in imports(tree)
        if is_within(name, NETWORK_AND_PROCESSES)
    ] == []


def test_one_module_imports_the_html_parser():
    importers = {
        path.as_posix()
        for path, tree in MODULES.items()
        if any(is_within(name, ["turbohtml"]) for name in imports(tree))
    }
    assert importers == {"web/dom.py"}


def test_public_class_names_are_unique():
    names = Counter(
        node.name
        for tree in MODULES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    # Scrapy's convention names the class of each command so.
    del names["Command"]
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", RELEASED_NAMES)
def test_released_names_still_import(name):
    module, _, attribute = name.rpartition(":")
    assert callable(getattr(importlib.import_module(f"wndl_scrapy.{module}".rstrip(".")), attribute))
