"""Runs a batch's jobs: one by one, on threads, or on a cluster."""

import gc
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import sparsel
from sparsel import machine
from sparsel.units import parse_bytes
from sparsel_cli import terminal
from sparsel_cli.failures import guarded, trouble_status
from sparsel_cli.job_file import JobLine
from sparsel_cli.job_order import waves
from sparsel_cli.options import Resources
from sparsel_cli.parsing import Request

_LONG_JOB_SECONDS = 0.2


class Finished(NamedTuple):
    status: int
    error: str | None
    seconds: float
    out: bytes = b""  # What it printed, if that was held back.
    err: bytes = b""


Answers = Generator[Finished, None, None]


def run_jobs(
    jobs: Sequence[JobLine], at_once: int | None, resources: Resources, holds_output: bool
) -> Answers:
    """Yield how each job ended, in the order of their lines."""
    limits = resources._replace(scheduler=None)._asdict()
    if resources.scheduler:
        return _on_cluster(jobs, resources.scheduler, at_once or machine.core_count(), limits)
    if at_once and at_once > 1:
        return _on_threads(jobs, at_once, resources)
    return (_attempt(job.task.run, job.request.command, limits, holds_output) for job in jobs)


def _attempt(
    action: Callable[[], int], command: str, limits: dict[str, Any], holds_output: bool = True
) -> Finished:
    start = time.monotonic()
    with (
        terminal.captured() if holds_output else nullcontext() as capture,
        sparsel.resources(**limits),
    ):
        outcome = guarded(action, trouble_status(command))
    seconds = time.monotonic() - start
    gc.collect(2 if seconds > _LONG_JOB_SECONDS else 0)  # A cycle may hold a job's large arrays.
    return Finished(*outcome, seconds, *(held.getvalue() for held in capture or ()))


def _in_waves(
    jobs: Sequence[JobLine], run_wave: Callable[[list[JobLine]], Iterable[Finished]]
) -> Answers:
    waiting: dict[int, Finished] = {}
    due = 0
    for wave in waves([job.task for job in jobs]):
        for index, finished in zip(wave, run_wave([jobs[at] for at in wave]), strict=True):
            waiting[index] = finished
            while due in waiting:
                yield waiting.pop(due)
                due += 1


def _on_threads(jobs: Sequence[JobLine], at_once: int, resources: Resources) -> Answers:
    from concurrent.futures import ThreadPoolExecutor

    stopping = threading.Event()

    def stop_if_asked(progress: object) -> None:
        if stopping.is_set():  # A signal interrupts only the main thread.
            raise KeyboardInterrupt

    memory = parse_bytes(resources.memory or machine.available_memory() * 3 // 4)

    def run_wave(wave: list[JobLine]) -> Iterable[Finished]:
        sharing = min(at_once, len(wave))
        limits = {
            "threads": -(-(resources.threads or machine.core_count()) // sharing),
            "memory": max(memory // sharing, 1),
            "tmp_dir": resources.tmp_dir,
            "on_progress": stop_if_asked,
        }
        return pool.map(lambda job: _attempt(job.task.run, job.request.command, limits), wave)

    pool = ThreadPoolExecutor(at_once, "batch")
    try:
        yield from _in_waves(jobs, run_wave)
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
        # The pool does not know a thread that it was starting when the signal came.
        for thread in threading.enumerate():
            if thread.name.startswith("batch") and thread.is_alive():
                thread.join()


def _on_cluster(
    jobs: Sequence[JobLine], address: str, workers: int, limits: dict[str, Any]
) -> Answers:
    from sparsel.cluster import run_each

    if limits["tmp_dir"]:
        limits = {**limits, "tmp_dir": os.path.abspath(limits["tmp_dir"])}

    def run_wave(wave: list[JobLine]) -> Iterable[Finished]:
        requests = [job.request.anchored() for job in wave]
        return run_each(address, partial(_on_worker, limits), requests, workers)

    return _in_waves(jobs, run_wave)


def _on_worker(limits: dict[str, Any], request: Request) -> Finished:
    return _attempt(lambda: request.prepare().run(), request.command, limits)
