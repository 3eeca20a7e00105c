"""The layering that docs/architecture.md promises."""

import ast
from graphlib import TopologicalSorter

from support import ROOT


def imports():
    """Each module's imports, the lazy ones inside functions too."""
    paths = {
        ".".join(path.relative_to(ROOT / top).with_suffix("").parts).removesuffix(".__init__"): path
        for top in ("engine", "cli")
        for path in (ROOT / top).rglob("*.py")
        if path != ROOT / "engine/sparsel/__init__.py"  # Its names load on first use.
    }
    found = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found[name].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                found[name].update(
                    [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
                )
    return found


def test_there_is_no_import_cycle():
    order = list(TopologicalSorter(imports()).static_order())
    assert (
        order.index("sparsel.native.boundary")
        < order.index("sparsel.pipeline.sorting")
        < order.index("sparsel.api.tensor")
    )


def test_the_engine_knows_no_terminal_and_one_module_knows_c():
    graph = imports()
    engine = {
        imported.split(".")[0]
        for name in graph
        if name.startswith("sparsel.")
        for imported in graph[name]
    }
    assert not engine & {"typer", "rich", "sparsel_cli"}
    assert [name for name in graph if "sparsel._native" in graph[name]] == [
        "sparsel.native.boundary"
    ]
