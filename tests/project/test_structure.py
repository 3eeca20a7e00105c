"""The layering that docs/architecture.md promises."""

import ast
from functools import cache
from graphlib import TopologicalSorter

from sparsel.encodings import level_formats
from support import ROOT

ENGINE = ROOT / "engine/sparsel"
PACKAGES = [
    *("model", "native", "encodings", "runtime", "streams", "entries"),
    *("pipeline", "steps", "formats", "api", "analysis"),
]


def nodes():
    for top in ("engine", "cli"):
        for path in (ROOT / top).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                yield path, node


@cache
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
                assert not node.level, f"{name} has a relative import"
                found[name].update(
                    [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
                )
    return {name: imported - {name} for name, imported in found.items()}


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


def test_each_package_imports_only_from_those_before_it():
    assert {path.parent.name for path in ENGINE.glob("*/*.py")} == set(PACKAGES)
    upward = []
    for name, imported in imports().items():
        top, package, *_ = [*name.split("."), None]
        if top == "sparsel" and package in PACKAGES:
            allowed = {*PACKAGES[: PACKAGES.index(package) + 1], "_native", "__version__"}
            upward += [
                (name, each)
                for each in imported
                if each.startswith("sparsel.") and each.split(".")[1] not in allowed
            ]
    assert upward == []


def test_only_encodings_compares_the_name_of_a_level_format():
    assert [
        f"{path}:{node.lineno}"
        for path, node in nodes()
        if isinstance(node, ast.Compare | ast.MatchValue)
        and not path.is_relative_to(ENGINE / "encodings")
        # Binsparse has a level of its own called dense.
        and not (path.stem == "binsparse_levels" and ast.unparse(node).startswith("kind "))
        # And batch is also a command.
        and not (path.stem in ("main", "job_file") and "'batch'" in ast.unparse(node))
        and any(
            isinstance(part, ast.Constant) and part.value in level_formats.FORMATS
            for part in ast.walk(node)
        )
    ] == []


def test_no_options_are_untyped():
    assert [
        f"{path}:{node.lineno}"
        for path, node in nodes()
        if isinstance(node, ast.FunctionDef)
        and node.args.kwarg
        and (node.args.kwarg.arg == "options" or path.parent.name in ("api", "analysis"))
        and not ast.unparse(node.args.kwarg.annotation).startswith("Unpack[")
    ] == []
