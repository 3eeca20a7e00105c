"""A type checker knows the keywords of every public call."""

import inspect
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import sparsel
from support import ROOT, require


def public_calls():
    for name in sparsel.__all__:
        found = getattr(sparsel, name)
        if callable(found):
            yield f"sparsel.{name}"
        if inspect.isclass(found):
            for method, _ in inspect.getmembers(found, inspect.isfunction):
                if not method.startswith("_"):
                    yield f"sparsel.{name}.{method}"


def test_mypy_rejects_a_misspelt_keyword(tmp_path):
    require(find_spec("mypy"), "mypy is not installed")
    calls = list(public_calls())
    (tmp_path / "use.py").write_text(
        "import sparsel\n" + "".join(f"{call}(dtpye='f32')\n" for call in calls)
    )
    # Without other packages' types, which take most of the time and do not matter here.
    options = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    printed = subprocess.run(
        [sys.executable, "-m", "mypy", *options, "use.py"],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(ROOT / "engine")},
        capture_output=True,
        text=True,
    ).stdout
    refusal = r'use\.py:(\d+): error: (?:Unexpected keyword argument|Extra key) "dtpye"'
    lines = re.findall(refusal, printed)
    assert [call for line, call in enumerate(calls, 2) if str(line) not in lines] == [], printed
