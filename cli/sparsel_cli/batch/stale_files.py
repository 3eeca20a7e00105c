"""The files that a batch's failed jobs were to write, which later jobs must not read."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePath

from sparsel import ResourceError
from sparsel_cli.batch.job_file import JobLine
from sparsel_cli.batch.order import real_paths
from sparsel_cli.journal import Journal


class StaleFiles:
    """Jobs may end out of order, as long as those whose paths overlap do not."""

    def __init__(self) -> None:
        self._failed: dict[PurePath, int] = {}  # The last line that failed to write each path.
        self._failed_series: dict[PurePath, int] = {}  # The same, for patterns with {index}.
        self._written: dict[PurePath, int] = {}

    def note(self, job: JobLine, has_failed: bool, journal: Journal) -> None:
        if has_failed:
            series = job.task.series
            spared = {*real_paths([*journal.kept, *(folder for folder, _ in series)])}
            self._failed |= dict.fromkeys({*real_paths(job.task.writes)} - spared, job.line)
            self._failed_series |= dict.fromkeys(real_paths(name for _, name in series), job.line)
        if self._failed or self._failed_series:
            self._written |= dict.fromkeys(real_paths(journal.written), job.line)

    def refusal(self, job: JobLine) -> ResourceError | None:
        """Why a job must not run, if it must not."""
        names = (*job.task.reads, *job.task.consults)
        for name in names if self._failed or self._failed_series else ():
            lines = [
                line
                for path in real_paths([name])
                for used, line in self._failures_at(path)
                if all(self._written.get(up, 0) < line for up in (used, *used.parents))
            ]
            if lines:
                return ResourceError(
                    f"not run, because line {max(lines)} failed and was to write this",
                    path=name,
                )
        return None

    def _failures_at(self, path: PurePath) -> Iterator[tuple[PurePath, int]]:
        """A folder overlaps everything inside it."""
        for up in (path, *path.parents):
            if up in self._failed:
                yield path, self._failed[up]
            for pattern, line in self._failed_series.items():
                if _is_in_series(str(up), str(pattern)):
                    yield path, line
        if os.path.isdir(path):
            for inner, line in (self._failed | self._failed_series).items():
                if path in inner.parents:
                    yield inner, line


def _is_in_series(path: str, pattern: str) -> bool:
    from sparsel.frontend import part_path

    digits = re.split("[^0-9]", path.removeprefix(pattern.partition("{index")[0]))[0]
    return any(part_path(pattern, int(digits[: at + 1])) == path for at in range(len(digits)))
