"""sparsel batch."""

import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
import scipy.io

import sparsel
from sparsel_cli.batch.order import waves
from sparsel_cli.parsing import parse
from support import COMMAND, SAMPLES

CHAIN = """\ufeff# Each line needs one above it.\r
convert m.mtx -e csr -o 'first file.spl'   # A comment.\r

sparsel split "first file.spl" --dim 0 --max-entries 4 -o parts/{index}.spl
concat parts/1.spl parts/0.spl --dim 0 -e @encoding -o a#b.spl
show missing.mtx
convert a#b.spl --permute 1,0 -o a#b.spl
convert a#b.spl --to json -o -
"""


@pytest.fixture(autouse=True)
def matrix(tmp_path):
    shutil.copy(SAMPLES / "matrix.mtx", tmp_path / "m.mtx")
    return scipy.io.mmread(tmp_path / "m.mtx").toarray()


@pytest.mark.parametrize("options", ["", "--jobs 3", "--jobs 1 --scheduler local"])
def test_lines_act_in_order_and_go_on_after_a_failure(cli, tmp_path, matrix, options):
    (tmp_path / "jobs").write_text(CHAIN)
    (tmp_path / "encoding").write_text("dense")
    done = cli("batch", "jobs", *options.split(), status=1)
    assert json.loads(done.stdout)["values"] == np.roll(matrix, 1, axis=0).T.ravel().tolist()
    reports = [
        line.split(": ")[:2] for line in done.stderr.splitlines() if line.startswith("jobs:")
    ]
    assert reports == [
        [f"jobs:{line}", "failed" if line == 6 else "ok"] for line in (2, 4, 5, 6, 7, 8)
    ]
    assert done.stderr.endswith("6 jobs: 5 ok, 1 failed, 0 skipped\n")


def test_every_usage_error_is_reported_before_anything_runs(cli, tmp_path):
    bad = [
        "convert m.mtx -e crs",
        "convrt m.mtx",
        "show 'm.mtx",
        "show m.mtx > out",
        "show --help",
        "batch jobs",
        "show -",
        "convert m.mtx -o out.unknown",
        "show m.mtx --memory lots",
        "convert m.mtx --permute 0,0",
    ]
    done = cli("batch", "-", input="\n".join(["convert m.mtx -o ok.spl", *bad]), status=2)
    assert all(f"error: <stdin>:{line}: " in done.stderr for line in range(2, len(bad) + 2))
    assert not (tmp_path / "ok.spl").exists()


def test_skip_existing_resumes(cli, tmp_path):
    (tmp_path / "done.spl").write_text("kept")
    jobs = "convert m.mtx -o done.spl\nconvert m.mtx -o new.spl\n"
    jobs += "slice new.spl 0 -o new.spl\ninfo new.spl"
    done = cli("batch", "-", "--skip-existing", "--json", input=jobs)
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert [report["status"] for report in reports] == ["skipped", "ok", "ok", "ok"]
    assert set(reports[0]) == {
        "line",
        "command",
        "status",
        "exit_status",
        "error",
        "seconds",
        "stdout",
    }
    assert reports[3]["stdout"].startswith("new.spl\n")
    assert (tmp_path / "done.spl").read_text() == "kept"
    assert sparsel.read(tmp_path / "new.spl").shape == (6,)


def test_side_by_side_output_is_that_of_one_by_one(cli):
    jobs = "".join(f"slice m.mtx :,:{at % 7} -e csr\nshow m.mtx --style mlir\n" for at in range(20))
    together, alone = (cli("batch", "-", "-q", "-j", count, input=jobs) for count in (4, 1))
    assert together.stdout == alone.stdout
    assert together.stdout.count("Sparse Tensor") == 20
    assert together.stderr == ""


@pytest.mark.parametrize(
    ("second", "waits"),
    [
        ("convert a.mtx -o other.spl", False),
        ("show out/b.spl", True),
        ("show link/b.spl", True),
        ("convert c.mtx -o ./out/b.spl", True),
        ("convert c.mtx -o a.mtx", True),
        ("compact c.mtx --maps out", True),
        ("split c.mtx --dim 0 --parts 2 -o out/{index}.spl", False),
        ("split c.mtx --dim 0 --max-entries 2 -o out/{index}.spl", True),
    ],
)
def test_a_job_waits_only_if_paths_overlap(tmp_path, monkeypatch, second, waits):
    monkeypatch.chdir(tmp_path)
    os.symlink("out", "link")
    tasks = [parse(line.split()).prepare() for line in ("convert a.mtx -o out/b.spl", second)]
    assert waves(tasks) == ([[0], [1]] if waits else [[0, 1]])


def test_ctrl_c_stops_jobs_on_threads(tmp_path):
    os.mkfifo(tmp_path / "endless.tns")
    (tmp_path / "jobs").write_text("convert endless.tns -o out.spl\n")
    process = subprocess.Popen(
        [COMMAND, "batch", "jobs", "-j", "2"], cwd=tmp_path, stderr=subprocess.PIPE
    )
    with open(tmp_path / "endless.tns", "wb", buffering=0) as feed:
        process.send_signal(signal.SIGINT)
        with pytest.raises(BrokenPipeError):
            for _ in range(200):
                feed.write(b"1 1 1\n" * 200_000)
    assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 130
    assert {path.name for path in tmp_path.iterdir()} == {"endless.tns", "jobs", "m.mtx"}
