"""Outputs are all old or all new, safe on the disk, and written on disks that can do little."""

import errno
import itertools
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import sparsel
from sparsel.runtime.job import Job
from sparsel.streams import outputs
from sparsel.streams.drafts import commit_together, make_folder
from sparsel_cli.parsing import parse

OLD, NEW = sparsel.from_dense(np.eye(2)), sparsel.from_dense(2 * np.eye(3))
NAMES = ["a.tns", "b.raw", "new/er/c.spl", "d.raw", "e.spl", "f.mtx.gz"]
SIZED = ["a.spl", "a.raw", "a.npy", "a.bin", "a.h5"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everything():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def old(in_a_folder):
    for name in ("a.tns", "b.raw", "e.spl", "f.mtx.gz"):
        OLD.write(name)
    return everything()


def write_all():
    with Job() as job:
        make_folder("new/er", job)
        for name in NAMES:
            NEW.write(name)


def assert_all_new():
    assert all((sparsel.read(name).to_dense() == 2 * np.eye(3)).all() for name in NAMES)
    assert not list(Path().rglob(".*"))


def before_call(monkeypatch, name, number, action):
    real, calls = getattr(os, name), itertools.count()

    def hooked(*arguments):
        if next(calls) == number:
            action()
        return real(*arguments)

    monkeypatch.setattr(os, name, hooked)


def failing(code):
    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    return fail


def test_outputs_of_many_jobs_wait_for_the_end(old):
    with commit_together():
        with commit_together():
            write_all()
        assert old.items() <= everything().items() and not Path("d.raw").exists()
    assert_all_new()


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_leaves_no_draft_or_folder(error, old):
    with pytest.raises(error), commit_together():
        write_all()
        raise error
    assert everything() == old


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("number", range(len(NAMES)))
def test_a_failed_rename_undoes_those_before(number, has_links, old, monkeypatch):
    before_call(monkeypatch, "replace", number, failing(errno.EIO))
    if not has_links:
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
    with pytest.raises(sparsel.ResourceError, match=f"{NAMES[number]}: cannot"), commit_together():
        write_all()
    assert everything() == old


@pytest.mark.parametrize("number", range(len(NAMES)))
def test_a_signal_waits_for_the_last_rename(number, old, monkeypatch):
    before_call(monkeypatch, "replace", number, lambda: signal.raise_signal(signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), commit_together():
            write_all()
    finally:
        signal.signal(signal.SIGINT, handler)
    assert_all_new()


def test_an_input_may_be_among_the_outputs(old):
    with commit_together():
        sparsel.scan("e.spl").slice([slice(0, 1)]).write("e.spl")
        sparsel.scan("e.spl").write("a.tns")
    assert (sparsel.read("e.spl").shape, sparsel.read("a.tns").shape) == ((1, 2), (2, 2))


_SIGNAL_IN_CLEANING = """
import os, signal
from sparsel.runtime import store
from sparsel_cli.main import run
remove = store.remove_tree
def interrupted(folder):
    signal.raise_signal(signal.SIGTERM)
    remove(folder)
store.remove_tree = interrupted
run()
"""


def test_a_signal_does_not_cut_cleaning_short():
    NEW.write("a.spl.gz")
    arguments = ["convert", "a.spl.gz", "-o", "b.tns", "--tmp-dir", "."]
    done = subprocess.run(
        [sys.executable, "-c", _SIGNAL_IN_CLEANING, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (143, False)
    assert sorted(os.listdir()) == ["a.spl.gz", "b.tns"]


@pytest.mark.parametrize("name", ["a.spl", "a.tns", "a.raw", "a.mtx.gz"])
@pytest.mark.parametrize("reason", [None, "replaces", "durable"])
def test_a_draft_is_synced_if_it_matters(name, reason, monkeypatch):
    synced = set()

    def sync(descriptor):
        found = os.fstat(descriptor)
        if not (os.path.exists(name) and os.path.samestat(found, os.stat(name))):
            synced.add((found.st_ino, found.st_size))

    if reason == "replaces":
        OLD.write(name)
    monkeypatch.setattr(os, "fsync", sync)
    with sparsel.resources(durable=True) if reason == "durable" else nullcontext():
        NEW.write(name)
    written = {(path.stat().st_ino, path.stat().st_size) for path in Path().rglob("*")}
    assert written <= synced if reason else not synced


def test_a_failed_sync_keeps_the_old_output(old, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    with pytest.raises(sparsel.ResourceError, match=r"e\.spl: cannot write"):
        NEW.write("e.spl")
    assert everything() == old


def like_glibc(descriptor, offset, length):
    os.pwrite(
        descriptor, os.pread(descriptor, 1, offset + length - 1) or b"\0", offset + length - 1
    )


@pytest.mark.parametrize("name", SIZED)
@pytest.mark.parametrize(
    ("function", "stand_in"),
    [
        ("posix_fallocate", like_glibc),
        ("posix_fallocate", failing(errno.EOPNOTSUPP)),
        ("statvfs", lambda _: SimpleNamespace(f_blocks=0, f_bavail=0, f_frsize=4096)),
    ],
)
def test_a_disk_that_cannot_allocate_or_has_no_size(name, function, stand_in, monkeypatch):
    monkeypatch.setattr(os, function, stand_in, raising=False)
    NEW.write(name)
    assert (sparsel.read(name).to_dense() == 2 * np.eye(3)).all()


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz"])
def test_workers_never_extend_a_file(name, monkeypatch):
    copy, fits = outputs._copy_block, []

    def checked(path, move, scratch):
        fits.append(move[1] + move[0].nbytes <= os.path.getsize(path))
        copy(path, move, scratch)

    monkeypatch.setattr(outputs, "_copy_block", checked)
    with Job() as job:
        job.cluster = SimpleNamespace(map=job.stream, check_shared=lambda *_: None)
        output = outputs.open_output(name, job)
        output.write("%%MatrixMarket matrix array real general\n3 1\n")
        output.write_each(lambda item, _: memoryview(b"%d\n" % item), [1, 2, 3], lambda _: 1)
        output.finish()
        output.commit()
    assert fits and all(fits) and sparsel.read(name).values.tolist() == [1, 2, 3]


def fail_the_second_rename(monkeypatch):
    renames, replace = [], os.replace

    def flaky(source, target):
        renames.append(target)
        if len(renames) == 2:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        replace(source, target)

    monkeypatch.setattr(os, "replace", flaky)


@pytest.mark.parametrize("command", ["split", "compact"])
def test_the_files_of_one_command_are_all_old_or_all_new(tmp_path, monkeypatch, command):
    def run(values):
        tensor = sparsel.from_dense(values)
        if command == "split":
            sparsel.split(tensor, 0, tmp_path / "{index}.spl", parts=3)
            return
        compacted = sparsel.compact(tensor)
        with compacted.writing_maps(tmp_path):
            compacted.plan.write(tmp_path / "a.spl")

    run([1, 2, 3])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    fail_the_second_rename(monkeypatch)
    with pytest.raises(sparsel.ResourceError, match="Input/output error"):
        run([0, 5, 6])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("options", [[], ["--skip-existing"]])
@pytest.mark.parametrize(
    "line", [["convert", "a.tns", "-o", "a.spl"], ["batch", "jobs"], ["batch", "jobs", "-j", "2"]]
)
def test_what_a_resumed_run_would_trust_is_synced(tmp_path, monkeypatch, line, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.tns").write_text("1 1 2\n")
    (tmp_path / "jobs").write_text("convert a.tns -o a.spl\n")
    synced = []
    monkeypatch.setattr(os, "fsync", synced.append)
    assert parse([*line, *options]).prepare().run() == 0
    assert len(synced) == len(options)
