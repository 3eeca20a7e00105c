"""Runs a job's tasks on a Dask cluster. Dask schedules and retries; entries stay in files."""

import os
import pickle
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import sparsel
from sparsel.model.errors import ResourceError, missing_extra
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Scratch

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
                imports = isinstance(version, str)
                has = f"sparsel {version}" if imports else "no sparsel that it can import"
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

    def tell_workers(self, action: Callable[[], object]) -> None:
        """Call a function on every worker that can still be reached."""
        with suppress(OSError, RuntimeError, CancelledError):
            if self._client.status == "running":
                self._ask_workers(action)

    def run_each(
        self, function: Callable[[Item], Answer], items: Sequence[Item]
    ) -> Iterator[Answer]:
        """Call a function on each item, as a task of its own, and yield the answers in order."""
        return self.map(partial(_call, function), items, longest=1)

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


class _Kept(NamedTuple):
    exits: ExitStack
    clusters: dict[int, Cluster]  # By their number of workers.


_kept: ContextVar[_Kept | None] = ContextVar("sparsel_kept_clusters", default=None)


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
def keeping_local_cluster() -> Iterator[None]:
    """Let this thread's jobs share the local cluster that the first of them starts."""
    with ExitStack() as exits:
        token = _kept.set(_kept.get() or _Kept(exits, {}))
        exits.callback(_kept.reset, token)
        yield


@contextmanager
def connect(address: str, workers: int) -> Iterator[Cluster]:
    """Connect to a scheduler. The address `local` starts one on loopback, with `workers`."""
    if address == "local" and (kept := _kept.get()):
        if workers not in kept.clusters:
            kept.clusters[workers] = kept.exits.enter_context(_connect(address, workers))
        yield kept.clusters[workers]
    else:
        with _connect(address, workers) as cluster:
            yield cluster


@contextmanager
def _connect(address: str, workers: int) -> Iterator[Cluster]:
    try:
        from distributed import Client

        from sparsel.runtime.local_cluster import start_local
    except ImportError:
        raise missing_extra("dask[distributed]", "dask", "--scheduler") from None
    with ExitStack() as stack:
        target = start_local(workers, stack) if address == "local" else address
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
        if address == "local":
            cluster.tell_workers(_ignore_ctrl_c)
        yield cluster


def _ignore_ctrl_c() -> None:
    """It reaches every process on the terminal. Workers must live until their work is cleared."""
    signal.signal(signal.SIGINT, lambda *_: None)


def _call(function: Callable[[Item], Answer], item: Item, scratch: Scratch) -> Answer:
    return function(item)
