"""A local cluster, started from a user's script."""

import subprocess
import sys

import numpy as np
import scipy.io

from support import SAMPLES

SCRIPT = """
import sys, sparsel
print("started")
with sparsel.resources(scheduler="local", threads=2):
    sparsel.scan(sys.argv[1]).write("out.mtx")
print(__spec__)
"""


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py", SAMPLES / "matrix.mtx"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\nNone\n", "")
    written, read = (scipy.io.mmread(path) for path in (tmp_path / "out.mtx", command[-1]))
    np.testing.assert_array_equal(written.toarray(), read.toarray())
