"""When the world fails: one clear error, the old output kept, and no stray file."""

import gzip
import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
import threading

import numpy as np
import pytest

import sparsel
from sparsel.runtime.job import Job
from sparsel.streams.outputs import open_output
from support import COMMAND, random_entries, require, tiny_chunks, write_mtx

BANNER = "%%MatrixMarket matrix coordinate real general\n"
OLD = b"the previous output"
without_sanitizer = pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="the sanitizer needs terabytes of address space",
)


@pytest.fixture
def matrix(tmp_path):
    rows, values = random_entries(0, (10**6,), 20_000)
    return write_mtx(
        tmp_path / "in.mtx", (10**6, 20_000), np.array([rows[0], np.arange(20_000)]), values
    )


def limited(kind, amount):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def refused(cli, folder, target, *arguments, **options):
    """Run a command that must fail while replacing `target`, and return its message."""
    target.write_bytes(OLD)
    before = listing(folder)
    message = cli(*arguments, "-o", target, status=1, **options).stderr
    assert (target.read_bytes(), listing(folder), message.count("error:")) == (OLD, before, 1)
    return message


@pytest.mark.parametrize(
    "name", ["out.spl", "out.mtx", "out.tns.gz", "out.json", "out.npz", "out.bin", "out.h5"]
)
def test_a_file_size_limit(name, cli, matrix, tmp_path):
    message = refused(
        cli, tmp_path, tmp_path / name, "convert", matrix, **limited(resource.RLIMIT_FSIZE, 20_000)
    )
    assert name in message and "File too large" in message


def test_a_failing_spill_folder(cli, matrix, tmp_path):
    arguments = ("convert", matrix, "--memory", "64K", "--tmp-dir")
    message = refused(
        cli,
        tmp_path,
        tmp_path / "out.spl",
        *arguments,
        tmp_path,
        **limited(resource.RLIMIT_FSIZE, 20_000),
    )
    assert "spill" in message and "--tmp-dir" in message
    assert "nowhere" in refused(cli, tmp_path, tmp_path / "out.spl", *arguments, "nowhere")


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mounted = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", folder], capture_output=True
    )
    require(mounted.returncode == 0, "mounting a small disk needs root")
    yield folder
    subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("name", ["out.spl", "out.mtx", "out.mtx.zst", "out.npz"])
def test_a_full_disk(name, cli, matrix, small_disk, tmp_path):
    assert "no space left" in refused(cli, tmp_path, small_disk / name, "convert", matrix).lower()


def test_a_full_spill_disk(cli, matrix, small_disk, tmp_path):
    assert "No space left" in refused(
        cli,
        tmp_path,
        tmp_path / "out.spl",
        "convert",
        matrix,
        "--memory",
        "64K",
        "--tmp-dir",
        small_disk,
    )


def test_a_read_only_or_missing_folder(cli, matrix, small_disk):
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert "Read-only" in cli("convert", matrix, "-o", small_disk / "out.spl", status=1).stderr
    assert "No such file" in cli("convert", matrix, "-o", "nowhere/out.spl", status=1).stderr


@without_sanitizer
def test_failed_allocation(cli, tmp_path):
    (tmp_path / "in.mtx").write_text(BANNER + "20000 20000 1\n1 1 1\n")
    for budget in ([], ["--memory", "1T"]):  # Foreseen, and then really failing.
        message = refused(
            cli,
            tmp_path,
            tmp_path / "out.json",
            "convert",
            "in.mtx",
            "--encoding=dense",
            *budget,
            **limited(resource.RLIMIT_AS, 2**30),
        )
        assert "memory" in message


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
@pytest.mark.parametrize("damage", ["cut", "cut the end", "flip"])
def test_a_damaged_compressed_stream(suffix, damage, cli, matrix, tmp_path):
    packed = tmp_path / f"in.tns.{suffix}"
    sparsel.scan(matrix).write(packed, "tns-parti")  # No count in the header to give it away.
    data = bytearray(packed.read_bytes())
    data[len(data) // 2] ^= damage == "flip"
    packed.write_bytes(data[: {"cut": len(data) // 2, "cut the end": -3, "flip": None}[damage]])
    message = refused(cli, tmp_path, tmp_path / "out.spl", "convert", packed)
    assert packed.name in message and ("corrupt" if damage == "flip" else "truncated") in message


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_in_the_middle(number, status, matrix, tmp_path):
    target = tmp_path / "out.spl"
    target.write_bytes(OLD)
    arguments = [
        "convert",
        "-",
        "--from",
        "tns",
        "-o",
        target,
        "--memory",
        "64K",
        "--tmp-dir",
        tmp_path,
    ]
    with subprocess.Popen(
        [COMMAND, *arguments], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        # The pipe takes this much only once the program has parsed, and spilled, most of it.
        process.stdin.write(b"1 1 1\n" * 1_000_000)
        process.stdin.flush()
        assert any(path.is_dir() for path in tmp_path.iterdir())
        process.send_signal(number)
        assert (process.wait(30), b"Traceback" in process.stderr.read()) == (status, False)
    assert target.read_bytes() == OLD
    assert number == signal.SIGKILL or listing(tmp_path) == ["in.mtx", "out.spl"]


@pytest.mark.parametrize("name", ["a.spl", "a.mtx", "a.raw", "a.mtx.gz"])
def test_a_file_converts_onto_itself(name, cli, matrix, tmp_path):
    cli("convert", matrix, "-e", "csr", "-o", name)
    cli("convert", name, "--permute", "1,0", "-o", name)
    assert sparsel.diff(tmp_path / name, sparsel.scan(matrix).permute((1, 0))).same
    assert listing(tmp_path)[0] == name


@pytest.mark.parametrize("format_", ["spl", "mtx"])
def test_special_targets_are_written_through(format_, cli, matrix, tmp_path):
    cli("convert", matrix, "--to", format_, "-o", "plain", umask=0o027)
    assert stat.S_IMODE((tmp_path / "plain").stat().st_mode) == 0o640
    expected = (tmp_path / "plain").read_bytes()

    (tmp_path / "link").symlink_to("real")
    cli("convert", matrix, "--to", format_, "-o", "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_bytes() == expected

    os.mkfifo(tmp_path / "fifo")
    received = []
    reader = threading.Thread(
        target=lambda: received.append((tmp_path / "fifo").read_bytes()), daemon=True
    )
    reader.start()
    cli("convert", matrix, "--to", format_, "-o", "fifo")
    reader.join(30)
    assert (tmp_path / "fifo").is_fifo() and received == [expected]

    cli("convert", matrix, "--to", format_, "-o", os.devnull)
    assert stat.S_ISCHR(os.stat(os.devnull).st_mode)


def test_a_folder_of_other_files_is_not_replaced(cli, matrix, tmp_path):
    (tmp_path / "mine").mkdir()
    shutil.copy(matrix, tmp_path / "mine")
    assert "other files" in cli("convert", matrix, "--to", "raw", "-o", "mine", status=1).stderr
    assert listing(tmp_path) == ["in.mtx", "mine", "mine/in.mtx"]


def endless(prefix, filler):
    return gzip.compress(prefix.encode()) + gzip.compress(filler * 2**24) * 500


@without_sanitizer
@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        (
            "a.mtx",
            lambda: f"{BANNER}9 9 {10**12}\n1 1 1\n".encode(),
            "1,000,000,000,000 entries declared",
        ),
        (
            "a.mtx",
            lambda: b"%%MatrixMarket matrix array real general\n1000000 1000000\n1\n",
            "1,000,000,000,000 entries declared",
        ),
        ("a.mtx", lambda: f"{BANNER}{2**63 + 1} 9 0\n".encode(), "limit of 2^63"),
        ("a.tns", lambda: f"{2**63 + 1} 1 1\n".encode(), "limit of 2^63"),
        ("a.tns", lambda: b"1 " * 34, "limit of 32 dimensions"),
        (
            "a.tns",
            lambda: b"1 1 1\n" * 9 + b"1 1 " + b"0" * 2**22 + b"\n1 1 1\n",
            ":10: the line is longer",
        ),
        ("a.tns.gz", lambda: endless("", b"1"), "line is longer"),
        ("a.tns.gz", lambda: endless("1 1 1\n" * 9, b" "), ":10: the line is longer"),
        ("a.mtx.gz", lambda: endless(BANNER, b"%\n"), "header is longer"),
    ],
)
def test_limits_are_refused_in_little_memory(name, make, words, cli, tmp_path):
    (tmp_path / name).write_bytes(make())
    assert words in refused(
        cli,
        tmp_path,
        tmp_path / "out.spl",
        "convert",
        name,
        **limited(resource.RLIMIT_AS, 4 * 2**30),
    )


def test_an_exploding_level_is_refused_with_its_size(cli, tmp_path):
    (tmp_path / "a.tns").write_text("1000000 1000000 1000000 1.5\n")
    for target in ("out.spl", "out.tns"):
        assert "6.9 EiB" in refused(
            cli, tmp_path, tmp_path / target, "convert", "a.tns", "-e", "dense"
        )


@pytest.mark.parametrize("threads", [2, 7])
def test_a_failed_piece_of_text_keeps_no_other_waiting(threads, tmp_path):
    def render(item, scratch):
        if item == 20:
            raise sparsel.DataError("this piece failed")
        return memoryview(b"x")

    with pytest.raises(sparsel.DataError, match="this piece"), tiny_chunks(threads), Job() as job:
        open_output(str(tmp_path / "a.tns"), job).write_each(render, range(99), lambda _: 1)
    assert not list(tmp_path.iterdir())


_COLLECTOR = """
import gc
from sparsel.native.boundary import start_of
view = memoryview(bytearray(8))
cycle = [view, start_of(view)]
cycle.append(cycle)
del view, cycle
gc.collect()
"""


def test_a_pointer_can_be_collected_with_its_buffer():
    """They meet in a garbage cycle whenever the frames of a failed call do."""
    assert subprocess.run([sys.executable, "-c", _COLLECTOR]).returncode == 0
