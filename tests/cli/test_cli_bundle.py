"""Bundled code is what the source says, or it is not used."""

import shutil
import subprocess
import sys

import pytest

from sparsel_cli import bundle

PROBE = """
import traceback
from sparsel_cli import bundle
bundle.install()
import sparsel.inner.part as part
try:
    part.fail()
except ValueError as error:
    print(type(part.__loader__).__name__, traceback.extract_tb(error.__traceback__)[-1].line)
"""
SOURCE = "def fail():\n    raise ValueError(1)\n"


@pytest.fixture
def package(tmp_path):
    """A stand-in for the engine, bundled in one folder and then moved, as an install is."""
    built = tmp_path / "built"
    for folder in ("sparsel", "sparsel/inner", "sparsel_cli"):
        (built / folder).mkdir(parents=True)
        (built / folder / "__init__.py").touch()
    (built / "sparsel/inner/part.py").write_text(SOURCE)
    shutil.copy(bundle.__file__, built / "sparsel_cli")
    bundle.write([str(built)], str(built / "sparsel"))
    return built.rename(tmp_path / "installed") / "sparsel"


def probe(package):
    command = [sys.executable, "-S", "-B", "-c", PROBE]
    done = subprocess.run(command, cwd=package.parent, capture_output=True, text=True)
    return (done.stdout or done.stderr).splitlines()[-1]


def test_bundled_code_runs_and_tracebacks_find_its_source(package):
    assert probe(package) == "_Loader raise ValueError(1)"


@pytest.mark.parametrize("edit", ["(2)", "(22)"])
def test_an_edited_source_wins(package, edit):
    (package / "inner/part.py").write_text(SOURCE.replace("(1)", edit))
    assert probe(package) == f"SourceFileLoader raise ValueError{edit}"


def test_a_removed_module_stays_removed(package):
    (package / "inner/part.py").unlink()
    assert probe(package).startswith("ModuleNotFoundError")


@pytest.mark.parametrize(
    "damage",
    [None, lambda data: b"", lambda data: data[:-1], lambda data: b"\0" + data[1:]],
    ids=["missing", "empty", "cut short", "of another Python"],
)
def test_an_unsuitable_bundle_changes_nothing(package, damage):
    file = package / "modules.bundle"
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert probe(package) == "SourceFileLoader raise ValueError(1)"


def test_the_installed_command_loads_from_its_bundle(beside_samples):
    code = """
import sys
from sparsel_cli import bundle, main
def count(status):
    loaders = [getattr(module, "__loader__", None) for module in sys.modules.values()]
    print(status, sum(isinstance(loader, bundle._Loader) for loader in loaders))
main._leave = count
main.run()
"""
    line = ["convert", "samples/matrix.mtx", "-e", "csr", "-o", "a.spl", "--quiet"]
    status, count = subprocess.check_output([sys.executable, "-c", code, *line]).split()
    assert int(status) == 0 and int(count) > 60  # Fewer than all, if some were edited since.
