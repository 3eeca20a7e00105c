"""A batch after a failure or a signal, and the output that it holds back."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.io

import sparsel
from support import COMMAND, SAMPLES

# Each job, and the line that keeps it from running. 0 is for a job that fails by itself.
JOBS = [
    ("convert missing.tns -o old.spl", 0),
    ("convert ./old.spl -o second.spl", 1),
    ("info second.spl", 2),
    ("diff m.mtx link.spl", 1),
    ("convert old.spl -o old.spl", 1),
    ("convert m.mtx -o old.spl --skip-existing", None),
    ("info old.spl", 5),
    ("convert m.mtx -o old.spl", None),
    ("info old.spl", None),
    ("diff m.mtx other.tns", 0),
    ("info other.tns", None),
    ("convert m.mtx missing.tns -o many/{stem}.spl", 0),
    ("info many/m.spl", None),
    ("info many/missing.spl", 12),
    ("split missing.tns --dim 0 --max-entries 4 -o p{index:02}.spl", 0),
    ("info p00.spl", 15),
    ("info m.mtx p0.spl", None),
    ("split m.mtx --dim 0 --parts 2 -o p{index:02}.spl", None),
    ("concat p00.spl p01.spl --dim 0", None),
    ("info p02.spl", 15),
    ("convert missing.tns -o folder.raw", 0),
    ("info folder.raw/", 21),
    ("info folder.raw/manifest.json", 21),
    ("compact missing.tns --maps .", 0),
    ("info m.mtx", None),
    ("info dimension_0.map --from tns", 24),
    ("convert missing.tns -o new/{stem}.spl", 0),
    ("convert absent.tns -o new/{stem}.spl", 0),
]


@pytest.fixture(autouse=True)
def matrix(tmp_path):
    shutil.copy(SAMPLES / "matrix.mtx", tmp_path / "m.mtx")
    return scipy.io.mmread(tmp_path / "m.mtx").toarray()


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("options", ["", "-j 3", "-j 1 --scheduler local"])
def test_no_job_reads_what_a_failed_one_was_to_write(cli, tmp_path, options):
    (tmp_path / "many").mkdir()
    old = "old.spl second.spl other.tns many/missing.spl p0.spl p00.spl p02.spl folder.raw"
    for name in old.split():
        sparsel.scan(SAMPLES / "banded.mtx").write(tmp_path / name)
    os.symlink("old.spl", tmp_path / "link.spl")
    before = (tmp_path / "second.spl").read_bytes()
    jobs = "\n".join(job for job, _ in JOBS)
    done = cli("batch", "-", "--json", *options.split(), input=jobs, status=1)
    for (job, cause), line in zip(JOBS, done.stdout.splitlines(), strict=True):
        report = json.loads(line)
        assert report["status"] == ("ok" if cause is None else "failed"), job
        assert (f"because line {cause} " in (report["error"] or "")) == bool(cause), job
    assert (tmp_path / "second.spl").read_bytes() == before
    assert "new" not in names(tmp_path)


def test_an_encoding_that_a_job_writes_is_refused(cli, tmp_path):
    (tmp_path / "e.mlir").write_text("csc")
    jobs = "convert m.mtx -e csr -o e.mlir\nshow m.mtx -e @e.mlir"
    assert "line 1 writes e.mlir" in cli("batch", "-", input=jobs, status=2).stderr


@pytest.mark.parametrize(
    ("options", "number"),
    [
        ("-j 4", signal.SIGTERM),
        ("-j 4", signal.SIGINT),
        ("-j 1 --scheduler local", signal.SIGINT),
    ],
)
def test_a_signal_stops_jobs_that_wait_on_pipes(tmp_path, options, number):
    jobs = ["convert silent -o new/{stem}.spl", "info unopened", "convert m.mtx --to tns -o unread"]
    for name in ("silent", "unopened", "unread"):
        os.mkfifo(tmp_path / name)
    (tmp_path / "jobs").write_text("\n".join(jobs + ["info -"] * ("scheduler" not in options)))
    before = names(tmp_path)
    with (
        subprocess.Popen(
            [COMMAND, "batch", "jobs", "--tmp-dir", ".", *options.split()],
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process,
        open(tmp_path / "silent", "wb", buffering=0) as feed,
    ):
        feed.write(b"1 1 1\n")
        # A terminal sends Ctrl-C to every process.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        try:
            assert process.wait(30) == 128 + number
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        assert process.stderr.read() == b""
    assert names(tmp_path) == before


def test_side_by_side_jobs_read_pipes(cli, tmp_path, matrix):
    text = (tmp_path / "m.mtx").read_text()
    reader, writer = os.pipe()
    os.write(writer, b"1 1 x\n")
    os.close(writer)
    (tmp_path / "jobs").write_text(
        f"convert - -e dense --to json -o -\nconvert /dev/fd/{reader} -o a.spl\ninfo a.spl"
    )
    done = cli("batch", "jobs", "-j", 2, input=text, pass_fds=[reader], status=1)
    os.close(reader)
    assert json.loads(done.stdout)["values"] == matrix.ravel().tolist()
    assert "'x' is not a number" in done.stderr and "because line 2 " in done.stderr


@pytest.fixture
def long_text(tmp_path):
    text = "".join(f"{at} 1 {at}\n" for at in range(1, 60_000))
    (tmp_path / "long.tns").write_text(text)
    (tmp_path / "spill").mkdir()
    return text


def test_held_back_output_waits_on_disk(tmp_path, long_text):
    os.mkfifo(tmp_path / "slow")
    (tmp_path / "jobs").write_text("convert slow -o -\nconvert long.tns -o -")
    command = [COMMAND, "batch", "jobs", "-q", "-j", "2", "--tmp-dir", "spill"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        with open(tmp_path / "slow", "w") as feed:
            for _ in range(3000):
                sizes = [path.stat().st_size for path in tmp_path.glob("spill/*/*")]
                if len(long_text.encode()) in sizes:
                    break
                time.sleep(0.02)
            feed.write("1 1 7\n")
        assert process.stdout.read().decode() == "1 1 7\n" + long_text
    assert len(long_text.encode()) in sizes
    assert not names(tmp_path / "spill")


def test_long_output_is_still_one_line_of_json(cli, tmp_path, long_text):
    jobs = "convert long.tns -o -\nconvert long.tns m.mtx --json"
    done = cli("batch", "-", "--json", "--tmp-dir", "spill", input=jobs)
    text, listings = (json.loads(line)["stdout"] for line in done.stdout.splitlines())
    assert text == long_text
    long, short = map(json.loads, listings.splitlines())
    np.testing.assert_array_equal(long["values"], np.arange(1, 60_000))
    assert short["path"] == "m.mtx"
    assert not names(tmp_path / "spill")


COUNTING_CLUSTERS = """
import distributed
from sparsel_cli.main import run
start = distributed.LocalCluster.__init__
def counted(*arguments, **keywords):
    print("cluster", flush=True)
    start(*arguments, **keywords)
distributed.LocalCluster.__init__ = counted
run()
"""


@pytest.mark.parametrize(
    ("for_batch", "for_lines"),
    [("-j 1 --scheduler local", ""), ("", "--threads 1 --scheduler local")],
)
def test_a_batch_starts_one_cluster(tmp_path, matrix, for_batch, for_lines):
    jobs = f"convert m.mtx -o a.spl {for_lines}\nconvert a.spl -o b.mtx {for_lines}"
    command = [sys.executable, "-c", COUNTING_CLUSTERS, "batch", "-", *for_batch.split()]
    printed = subprocess.check_output(command, input=jobs, text=True, cwd=tmp_path, timeout=120)
    assert printed == "cluster\n"
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "b.mtx").toarray(), matrix)
