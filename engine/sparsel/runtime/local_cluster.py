"""Starts a Dask cluster on this machine."""

import logging
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

import dask.config
from distributed import LocalCluster, Nanny

from sparsel.model.errors import ResourceError

_lock = threading.Lock()
_hidden_specs: list[ModuleSpec | None] = []  # One for each worker that is starting.


@contextmanager
def _script_hidden() -> Iterator[None]:
    """multiprocessing runs the caller's script again in each new process, unless its module is
    named `__main__`. Workers need nothing from it, and it may have no main guard."""
    main = sys.modules["__main__"]
    with _lock:
        _hidden_specs.append(getattr(main, "__spec__", None))
        main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        with _lock:
            main.__spec__ = _hidden_specs.pop()


class _Nanny(Nanny):
    async def instantiate(self) -> Any:
        """Start a worker, or one to replace it."""
        with _script_hidden():
            return await super().instantiate()


def start_local(workers: int, stack: ExitStack) -> Any:
    folder = stack.enter_context(
        tempfile.TemporaryDirectory(prefix="sparsel-dask-", ignore_cleanup_errors=True)
    )
    stack.enter_context(dask.config.set({"temporary-directory": folder}))
    try:
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            worker_class=_Nanny,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
    except RuntimeError as error:
        raise ResourceError(
            f"cannot start a local cluster: {error.__cause__ or error}",
            hint="leave the scheduler out, to use threads",
        ) from None
    return stack.enter_context(cluster)
