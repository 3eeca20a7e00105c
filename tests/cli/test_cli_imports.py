"""The command uses only the public library and `sparsel.frontend`, whose names load lazily."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import sparsel
import sparsel_cli
from sparsel import frontend


def engine_names() -> set[str]:
    """Everything of the engine's that the command imports or reaches through `sparsel.`."""
    names = set()
    for path in Path(sparsel_cli.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.update(f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                names.add(f"{node.value.id}.{node.attr}")
    return {name.removeprefix("sparsel.") for name in names if name.startswith("sparsel.")}


def test_the_command_uses_public_names_and_all_of_the_front_ends():
    inner = engine_names() - {*sparsel.__all__, "__version__", "__file__", "__path__"}
    assert inner == {f"frontend.{name}" for name in frontend.__all__}


@pytest.mark.parametrize("module", [sparsel, frontend])
def test_every_listed_name_loads_and_no_other(module):
    assert all(getattr(module, name) is not None for name in module.__all__)
    assert not hasattr(module, "misspelt")


def test_importing_loads_no_part_of_the_pipeline():
    code = "import sys, sparsel.frontend; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in loaded if name.startswith("sparsel.")} == {
        "sparsel.former_modules",
        "sparsel.frontend",
        "sparsel.lazy",
    }
