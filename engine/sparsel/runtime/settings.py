"""What a job may use, and who hears from it."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from sparsel.model.errors import SparselWarning, UsageError
from sparsel.model.limits import MAX_THREADS
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import parse_bytes
from sparsel.runtime.machine import core_count


class Progress(NamedTuple):
    """How far one stage of a job has come. `total` is None for a stream of unknown length."""

    stage: str
    done: int
    total: int | None
    unit: str  # bytes, entries or slices


class Tuning(NamedTuple):
    """Sizes that suit the caches. No result depends on them; tests shrink them to prove it."""

    text_bytes: int = 2**21
    chunk_entries: int = 2**17
    bucket_entries: int = 2**17
    fast_paths: bool = True
    vectors: bool = True
    avx512: bool = True


class Settings(NamedTuple):
    threads: int | None = None
    memory: int | None = None
    tmp_dir: str | None = None
    scheduler: str | None = None
    on_progress: Callable[[Progress], None] | None = None
    on_warning: Callable[[SparselWarning], None] | None = None
    tuning: Tuning = Tuning()
    durable: bool = False
    sharers: int = 1  # Processes like this one, among which the free memory is shared out.


_DEFAULTS = Settings()
_current = ContextVar("sparsel_settings", default=_DEFAULTS)


def current_settings() -> Settings:
    return _current.get()


class overridden:
    """Change some settings for a block. None leaves one as it is."""

    def __init__(self, **changes: Any) -> None:
        self._given = {name: value for name, value in changes.items() if value is not None}

    def __enter__(self) -> None:
        self._token = _current.set(current_settings()._replace(**self._given))

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        _current.reset(self._token)


def sharing_machine(processes: int) -> AbstractContextManager[None]:
    """Inside, jobs leave room for those of the other processes."""
    return overridden(
        threads=-(-(current_settings().threads or core_count()) // processes), sharers=processes
    )


@contextmanager
def resources(
    *,
    threads: int | None = None,
    memory: int | str | None = None,
    tmp_dir: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    on_warning: Callable[[SparselWarning], None] | None = None,
    durable: bool | None = None,
) -> Iterator[None]:
    """Set what the calls that this thread makes inside the `with` block may use.

    By default they use every core and most of the free memory, spill to the system's temporary
    folder, and warn through `warnings`. `scheduler` is a Dask scheduler's address, or `local`.
    An output that replaces a file is synced to disk first; with `durable`, a new one is too.
    """
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise UsageError(f"the number of threads must be from 1 to {MAX_THREADS}, not {threads}")
    with overridden(
        threads=threads,
        memory=None if memory is None else parse_bytes(memory),
        tmp_dir=None if tmp_dir is None else os.fspath(tmp_dir),
        scheduler=scheduler,
        on_progress=on_progress,
        on_warning=on_warning,
        durable=durable,
    ):
        yield
