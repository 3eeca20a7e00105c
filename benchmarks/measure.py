"""Timing whole processes and calls, with the contenders taking turns."""

import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

SPARSEL = Path(sysconfig.get_path("scripts")) / "sparsel"
FIXED_BYTES = 80e6  # The interpreter, libraries and buffers.

Command = Sequence[object]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float = 0


def run(command: Command) -> Cost:
    """Run a command. Its last word, if a path, is its output, and is removed first."""
    if isinstance(command[-1], Path):
        command[-1].unlink(missing_ok=True)
    # A child's peak starts from its parent's size, so a fresh, small process is the parent.
    answer = subprocess.check_output([sys.executable, __file__, *map(str, command)])
    return Cost(*map(float, answer.split()))


def attempt(command: Command, folder: Path) -> tuple[Cost, str]:
    """Run a command that may fail. Also returns its complaint, if it did."""
    words = [sys.executable, __file__, *map(str, command)]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    return Cost(*map(float, done.stdout.split())), done.stderr


def call(function: Callable[[], object]) -> Cost:
    start = time.perf_counter()
    result = function()
    seconds = time.perf_counter() - start
    del result  # Freeing it is not part of the job.
    return Cost(seconds)


def best(contenders: Sequence[Command | Callable[[], object]], runs: int) -> list[Cost]:
    rounds = [
        [call(each) if callable(each) else run(each) for each in contenders] for _ in range(runs)
    ]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def convert(source: Path, options: str, target: Path) -> Command:
    return [SPARSEL, "convert", source, *options.split(), "--quiet", "-o", target]


if __name__ == "__main__":
    started = time.perf_counter()
    child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    complaints = child.stderr.read().decode() if child.stderr else ""
    _, status, usage = os.wait4(child.pid, 0)
    print(
        time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    )
    sys.exit(complaints or "failed" if status else None)
