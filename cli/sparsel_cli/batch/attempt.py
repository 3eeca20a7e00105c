"""Runs one of a batch's jobs, and says how it ended."""

import gc
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import sparsel
from sparsel.model.errors import SparselError
from sparsel.runtime.store import Store
from sparsel_cli import terminal
from sparsel_cli.failures import guarded, trouble_status
from sparsel_cli.journal import Journal, own_journal

_LONG_JOB_SECONDS = 0.2


class Finished(NamedTuple):
    status: int
    seconds: float
    journal: Journal
    printed: terminal.Capture | None = None  # If that was held back.


def attempt(
    action: Callable[[], int], command: str, limits: dict[str, Any], store: Store | None
) -> Finished:
    """With a store, what the job prints is held back in it."""
    start = time.monotonic()
    with (
        terminal.captured(store) if store else nullcontext() as capture,
        own_journal() as journal,
        sparsel.resources(**limits),
    ):
        status = guarded(action, trouble_status(command)).status
    seconds = time.monotonic() - start
    gc.collect(2 if seconds > _LONG_JOB_SECONDS else 0)  # A cycle may hold a job's large arrays.
    return Finished(status, seconds, journal, capture)


def failed(error: SparselError, command: str, store: Store | None) -> Finished:
    def fail() -> int:
        raise error

    return attempt(fail, command, {}, store)
