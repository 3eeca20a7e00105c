"""A command line that has passed its checks and is ready to run."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import sparsel
from sparsel.errors import UsageError
from sparsel_cli import failures
from sparsel_cli.options import Resources
from sparsel_cli.progress import progress_bar


class Task(NamedTuple):
    """`reads` and `writes` are paths, or `-`. They tell `batch` which jobs are independent."""

    action: Callable[[], int | None]  # Returns the exit status, if that is not 0.
    resources: Resources
    reads: Sequence[str]
    writes: Sequence[str] = ()
    quiet: bool = False
    is_resumable: bool = True  # Whether the work is done once all of `writes` exist.

    @property
    def is_done(self) -> bool:
        return self.is_resumable and bool(self.writes) and all(map(exists, self.writes))

    def check(self) -> None:
        if list(self.reads).count("-") > 1:
            raise UsageError("standard input can be read only once, but - is given more than once")
        self.resources.check()

    def run(self) -> int:
        data_on_screen = "-" in self.writes and sys.stdout.isatty()
        with (
            progress_bar(not self.quiet and not data_on_screen) as on_progress,
            sparsel.resources(
                **self.resources._asdict(), on_progress=on_progress, on_warning=failures.warn
            ),
        ):
            return self.action() or 0


def exists(output: str) -> bool:
    """Whether an output has been written. A pipe or a device never has."""
    return output != "-" and (os.path.isfile(output) or os.path.isdir(output))
