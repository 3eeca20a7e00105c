"""Runs a job's tasks on a Dask cluster. Dask schedules and retries; entries stay in files."""

import logging
import os
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import sparsel
from sparsel.buffers import Scratch
from sparsel.errors import ResourceError, missing_extra

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 10
_DEFAULT_WORK_BYTES = 2**28
_TASKS_PER_THREAD = 4  # Enough to even out the load, few enough to hide Dask's cost per task.
_LONGEST_TASK = 64  # Items; what a killed worker can lose.


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._threads: dict[str, int] = client.nthreads()

    def work_bytes(self, memory: int | None) -> int:
        """Working memory for one thread. `memory`, like Dask's own limit, is for a whole worker."""
        workers = self._client.scheduler_info()["workers"].values()
        limits = (
            (memory or worker["memory_limit"]) // (2 * worker["nthreads"]) for worker in workers
        )
        return min([_DEFAULT_WORK_BYTES, *filter(None, limits)])

    def check_version(self) -> None:
        for worker, version in self._ask_workers(_version).items():
            if version != sparsel.__version__:
                has = (
                    f"sparsel {version}"
                    if isinstance(version, str)
                    else "no sparsel that it can import"
                )
                raise ResourceError(
                    f"worker {worker} has {has}, but this is sparsel {sparsel.__version__}",
                    hint="install the same version on every worker",
                )

    def check_shared(self, path: str, mode: int = os.R_OK) -> None:
        """Refuse a file or folder unless every worker sees it as this process does."""
        look = partial(_look_at, os.path.abspath(path), mode)
        for worker, seen in self._ask_workers(look).items():
            if seen != look():
                raise ResourceError(
                    f"worker {worker} cannot "
                    f"{'write here' if mode == os.W_OK else 'see this file'}",
                    path=path if mode == os.R_OK else os.path.dirname(path),
                    hint="the inputs, --tmp-dir and the output must be on a file system that all "
                    "workers share",
                )

    def _ask_workers(self, question: Callable[[], Any]) -> dict[str, Any]:
        answers: dict[str, Any] = self._client.run(question, on_error="return")
        # A worker that is dying has no say: Dask moves its tasks elsewhere.
        return {
            worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)
        }

    def map(
        self,
        task: Callable[[Item, Scratch], Answer],
        items: Sequence[Item],
        longest: int = _LONGEST_TASK,
    ) -> Iterator[Answer]:
        from distributed import KilledWorker

        wanted = _TASKS_PER_THREAD * sum(self._threads.values())
        step = max(min(-(-len(items) // wanted), longest), 1)
        pending: deque[Any] = deque()
        try:
            for start in range(0, len(items), step):
                # Pickled here, so that Dask does not search the items for tasks of its own.
                payload = pickle.dumps((task, items[start : start + step]), pickle.HIGHEST_PROTOCOL)
                pending.append(self._client.submit(_perform, payload, pure=False))
                if len(pending) > 2 * wanted:
                    yield from pickle.loads(pending.popleft().result())
            while pending:
                yield from pickle.loads(pending.popleft().result())
        except KilledWorker:
            raise ResourceError(
                "a task killed every worker that tried it",
                hint="pass a --memory below the workers' limit",
            ) from None
        except CancelledError:
            raise ResourceError(f"lost the Dask scheduler at {self._address}") from None
        finally:
            pending.clear()  # Dask cancels what nobody holds.


def _perform(payload: bytes) -> bytes:
    task, items = pickle.loads(payload)
    scratch, answers = Scratch(), []
    for item in items:
        scratch.reset()
        answers.append(task(item, scratch))
    return pickle.dumps(answers, pickle.HIGHEST_PROTOCOL)


def _version() -> str:
    return sparsel.__version__


def _look_at(path: str, mode: int) -> tuple[bool, int]:
    return os.access(path, mode), os.path.getsize(path) if os.path.isfile(path) else 0


@contextmanager
def connect(address: str, workers: int) -> Iterator[Cluster]:
    """Connect to a scheduler. The address `local` starts one on loopback, with `workers`."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask[distributed]", "dask", "--scheduler") from None
    with ExitStack() as stack:
        target = _start_local(workers, stack) if address == "local" else address
        try:
            client = stack.enter_context(
                Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise ResourceError(
                f"cannot reach a Dask scheduler at {address}: {error}",
                hint="give the address that dask scheduler prints, "
                "or local to start a cluster here",
            ) from None
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ResourceError(
                f"the Dask scheduler at {address} has no workers",
                hint=f"start some with dask worker {address}",
            ) from None
        cluster = Cluster(client, address)
        cluster.check_version()
        yield cluster


def _start_local(workers: int, stack: ExitStack) -> Any:
    import dask.config
    from distributed import LocalCluster

    folder = stack.enter_context(
        tempfile.TemporaryDirectory(prefix="sparsel-dask-", ignore_cleanup_errors=True)
    )
    stack.enter_context(dask.config.set({"temporary-directory": folder}))
    return stack.enter_context(
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
    )


def run_each(
    address: str, function: Callable[[Item], Answer], items: Sequence[Item], workers: int
) -> Iterator[Answer]:
    """Call a function on each item, spread over a cluster, and yield the answers in order."""
    with connect(address, workers) as cluster:
        yield from cluster.map(partial(_call, function), items, longest=1)


def _call(function: Callable[[Item], Answer], item: Item, scratch: Scratch) -> Answer:
    return function(item)
