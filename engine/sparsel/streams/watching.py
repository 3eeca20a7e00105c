"""Noticing that a file changed while it was read, which outweighs whatever came of reading it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sparsel.model.errors import ResourceError
from sparsel.model.tuples import NamedTuple
from sparsel.runtime.job import Job


class InputChanged(ResourceError):
    pass


def changed(name: str) -> InputChanged:
    return InputChanged(
        "the file changed while it was being read",
        path=name,
        hint="wait until nothing is writing it, and try again",
    )


class Stamp(NamedTuple):
    identity: tuple[int, int]
    content: tuple[int, int]  # The size and time, on which all machines agree.
    touched: int  # Unlike that time, this one cannot be set back.

    @classmethod
    def of(cls, file: str | int) -> "Stamp | None":
        """Of a path or descriptor, if there is such a file."""
        try:
            now = os.stat(file)
        except OSError:
            return None
        return cls((now.st_dev, now.st_ino), (now.st_size, now.st_mtime_ns), now.st_ctime_ns)


class Watch:
    """The files of one input, as they were when they were first opened."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.stamps: dict[str | int, Stamp | None] = {}

    def add(self, file: str | int, descriptor: int | None = None) -> None:
        self.stamps.setdefault(file, Stamp.of(file if descriptor is None else descriptor))

    def check(self) -> None:
        for file, stamp in list(self.stamps.items()):
            if Stamp.of(file) != stamp:
                raise changed(self.name) from None

    @contextmanager
    def checked(self) -> Iterator[None]:
        """Check on leaving, with or without an error."""
        try:
            yield
        except Exception:
            self.check()
            raise
        self.check()


_watches: dict[Job, list[Watch]] = {}  # Of the jobs that are running.


def watch_during(job: Job, watch: Watch) -> None:
    """Check an input again when the job ends, and before any of its outputs is put in place."""
    if job not in _watches:
        job.enter(lambda: _end(job))
    _watches.setdefault(job, []).append(watch)


def _end(job: Job) -> None:
    error = sys.exception()
    try:
        if isinstance(error, Exception | None) and not isinstance(error, BrokenPipeError):
            check_inputs(job)
    finally:
        _watches.pop(job, None)


def check_inputs(job: Job) -> None:
    for watch in _watches.get(job, ()):
        watch.check()


def release_inputs(job: Job) -> None:
    """Check for the last time, since an output may now replace an input."""
    check_inputs(job)
    _watches.get(job, []).clear()


def reading_jobs() -> list[Job]:
    return list(_watches)
