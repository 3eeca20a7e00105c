"""Runs one of a batch's jobs, and says how it ended."""

import gc
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypedDict

import sparsel
from sparsel import SparselError
from sparsel.frontend import NamedTuple, Store
from sparsel_cli import terminal
from sparsel_cli.failures import guarded, trouble_status
from sparsel_cli.journal import Journal, own_journal

_LONG_JOB_SECONDS = 0.2


class Limits(TypedDict, total=False):
    """The keywords of `sparsel.resources` that a batch sets for its jobs."""

    threads: int | None
    memory: int | str | None
    tmp_dir: str | None
    durable: bool
    on_progress: Callable[[sparsel.Progress], None]


class Finished(NamedTuple):
    status: int
    seconds: float
    journal: Journal
    printed: terminal.Capture | None = None  # If that was held back.


def attempt(
    action: Callable[[], int], command: str, limits: Limits, store: Store | None
) -> Finished:
    """With a store, what the job prints is held back in it."""
    start = time.monotonic()
    with (
        terminal.captured(store) if store else nullcontext() as capture,
        own_journal() as journal,
        sparsel.resources(**limits),
    ):
        status = guarded(action, trouble_status(command))
    seconds = time.monotonic() - start
    gc.collect(2 if seconds > _LONG_JOB_SECONDS else 0)  # A cycle may hold a job's large arrays.
    return Finished(status, seconds, journal, capture)


def failed(error: SparselError, command: str, store: Store | None) -> Finished:
    def fail() -> int:
        raise error

    return attempt(fail, command, {}, store)
