"""Runs a batch's jobs away from the main thread, where no signal reaches, and stops them."""

import os
import pickle
import signal
import stat
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

from sparsel import ResourceError
from sparsel.frontend import Store, new_shelf
from sparsel_cli import signals
from sparsel_cli.batch import process as job_process
from sparsel_cli.batch.attempt import Finished, Limits, attempt, failed
from sparsel_cli.journal import Journal
from sparsel_cli.parsing import Request
from sparsel_cli.task import Task

_REPEAT_SECONDS = 0.05


class Crew:
    """A job on a thread stops when it next reports progress. Nothing can wake a thread that waits
    on a silent pipe, so a job that uses one gets a process, which a signal does wake."""

    def __init__(self) -> None:
        self._change = threading.Condition()
        self._is_stopping = False
        self._running = 0
        self._processes: set[subprocess.Popen[bytes]] = set()

    def run(
        self, request: Request, limits: Limits, store: Store, task: Task | None = None
    ) -> Finished:
        """`task` is the request's, if this process has prepared it."""
        with self._change:
            self._running += 1
        try:
            self._stop_if_asked()
            if _uses_pipe(request):
                return self._run_in_process(request, limits, store)
            limits = {**limits, "on_progress": self._stop_if_asked}
            return attempt(
                lambda: (task or request.prepare()).run(), request.command, limits, store
            )
        except KeyboardInterrupt:
            return Finished(128 + signal.SIGINT, 0, Journal())
        finally:
            with self._change:
                self._running -= 1
                self._change.notify_all()

    def stop(self) -> None:
        """Return once every job has cleaned up. No other will start."""
        with self._change:
            self._is_stopping = True
            while self._running:
                for process in self._processes:
                    process.terminate()  # Again, since one may land just before a wait begins.
                self._change.wait(_REPEAT_SECONDS)

    def _stop_if_asked(self, progress: object = None) -> None:
        if self._is_stopping:
            raise KeyboardInterrupt

    def _run_in_process(self, request: Request, limits: Limits, store: Store) -> Finished:
        try:
            note = os.path.join(store.folder(), new_shelf())
            with open(note, "wb") as file:
                pickle.dump((request, limits, store), file)
            status = self._call([sys.executable, "-P", "-m", job_process.__name__, note])
            if status == 128 + signal.SIGPIPE:
                raise BrokenPipeError
            if status:
                raise ResourceError(f"the job's process ended with status {status}")
            with open(note, "rb") as answer:
                finished: Finished = pickle.load(answer)
            return finished
        except BrokenPipeError:
            raise
        except ResourceError as error:
            return failed(error, request.command, store)
        except OSError as error:
            return failed(ResourceError(f"cannot start the job: {error}"), request.command, store)

    def _call(self, words: list[str]) -> int:
        with self._change:
            self._stop_if_asked()
            # The process inherits the mask, and lifts it once it is ready to clean up.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals.STOPPING)
            try:
                process = subprocess.Popen(words, close_fds=False)  # It may read /dev/fd/N.
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            self._processes.add(process)
        process.wait()
        with self._change:
            self._processes.remove(process)
        return process.returncode


@cache
def _crew_of(batch: str) -> Crew:
    """A worker may be serving several batches."""
    return Crew()


def run_on_worker(batch: str, limits: Limits, store: Store, request: Request) -> Finished:
    return _crew_of(batch).run(request, limits, store)


def stop_on_worker(batch: str) -> None:
    _crew_of(batch).stop()


def _uses_pipe(request: Request) -> bool:
    output = request.values.get("output") or "-"  # Standard output is held back in a file.
    return any(map(_is_pipe, request.inputs())) or (output != "-" and _is_pipe(output))


def _is_pipe(path: str) -> bool:
    with suppress(OSError, ValueError):
        found = os.stat(0 if path == "-" else path)
        is_null = os.path.samestat(found, os.stat(os.devnull))
        return not (stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode) or is_null)
    return False
