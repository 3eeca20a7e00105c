"""Runs a batch's jobs: one by one, in forked processes, on threads, or on a cluster."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from sparsel.frontend import (
    Store,
    available_memory,
    core_count,
    is_stream,
    leaving_no_empty_folders,
    new_shelf,
    parse_bytes,
)
from sparsel_cli.batch.attempt import Finished, Limits, attempt, failed
from sparsel_cli.batch.job_file import JobLine
from sparsel_cli.batch.order import waves
from sparsel_cli.batch.stale_files import StaleFiles
from sparsel_cli.naming import STEM
from sparsel_cli.options import Resources
from sparsel_cli.side_by_side import is_small_file, processes_for, side_by_side
from sparsel_cli.task import one_cluster

RunWave = Callable[[list[JobLine]], Iterable[Finished]]


def run_jobs(
    jobs: Sequence[JobLine],
    at_once: int | None,
    resources: Resources,
    holds_output: bool,
    durable: bool,
) -> Generator[Finished, None, None]:
    """Yield how each job ended, in the order of their lines."""
    if not jobs:
        return
    tasks = [job.task for job in jobs]
    outputs = [path for task in tasks for path in task.writes]
    limits = Limits(
        threads=resources.threads,
        memory=resources.memory,
        tmp_dir=resources.tmp_dir,
        durable=durable,
    )
    is_remote = resources.scheduler not in (None, "local") and os.access(".", os.W_OK)
    store = Store(0, resources.tmp_dir or ("." if is_remote else None))
    with closing(store), ExitStack() as stack:
        if not resources.scheduler and (at_once or 1) == 1:
            stack.enter_context(one_cluster(task.resources for task in tasks))
            holder = store if holds_output else None
            most = 1 if resources.memory else at_once or resources.threads
            if processes_for(len(jobs), most) > 1:
                stack.enter_context(leaving_no_empty_folders(outputs))
                order = waves(tasks, in_order=True)
            else:
                order = [[index] for index in range(len(jobs))]
            yield from _in_waves(jobs, order, partial(_here, limits, holder, most), holder)
            return
        # A job leaves a folder that it made if another is using it, and that one may fail too.
        stack.enter_context(leaving_no_empty_folders(outputs))
        at_once = at_once or core_count()
        run_wave = stack.enter_context(
            _on_cluster(resources.scheduler, at_once, limits, store)
            if resources.scheduler
            else _on_threads(at_once, resources, durable, store)
        )
        yield from _in_waves(jobs, waves(tasks), run_wave, store)


def _in_waves(
    jobs: Sequence[JobLine], order: Iterable[list[int]], run_wave: RunWave, store: Store | None
) -> Iterator[Finished]:
    stale, waiting, due = StaleFiles(), dict[int, Finished](), 0
    for wave in order:
        refusals = {index: stale.refusal(jobs[index]) for index in wave}
        answers = _ends(run_wave, [jobs[index] for index in wave if not refusals[index]])
        with closing(answers):
            for index, refusal in refusals.items():
                job = jobs[index]
                finished = failed(refusal, job.request.command, store) if refusal else next(answers)
                stale.note(job, finished.status != 0, finished.journal)
                waiting[index] = finished
                while due in waiting:
                    yield waiting.pop(due)
                    due += 1


def _ends(run_wave: RunWave, wave: list[JobLine]) -> Generator[Finished, None, None]:
    """Closing this stops any processes that the wave has forked."""
    yield from run_wave(wave)


def _here(
    limits: Limits, store: Store | None, most: int | None, wave: list[JobLine]
) -> Iterator[Finished]:
    def run(job: JobLine) -> Finished:
        return attempt(job.task.run, job.request.command, limits, store)

    if store and processes_for(len(wave), most) > 1:
        store.folder()  # Or each process would make one of its own.
    return side_by_side(run, wave, _is_small, most)


def _is_small(job: JobLine) -> bool:
    """Whether it turns a small file into files, in folders that need no earlier job to make."""
    task, makes_folder = job.task, STEM in (job.request.values.get("output") or "")
    return (
        not (task.resources.memory or task.resources.scheduler or task.series)
        and all(map(is_small_file, task.reads))
        and not any(map(is_stream, task.writes))
        and (makes_folder or all(os.path.isdir(os.path.dirname(at) or ".") for at in task.writes))
    )


@contextmanager
def _on_threads(
    at_once: int, resources: Resources, durable: bool, store: Store
) -> Iterator[RunWave]:
    from concurrent.futures import ThreadPoolExecutor

    from sparsel_cli.batch.crew import Crew

    memory = parse_bytes(resources.memory or available_memory() * 3 // 4)

    def run_wave(wave: list[JobLine]) -> Iterable[Finished]:
        sharing = max(min(at_once, len(wave)), 1)
        limits: Limits = {
            "threads": -(-(resources.threads or core_count()) // sharing),
            "memory": max(memory // sharing, 1),
            "tmp_dir": resources.tmp_dir,
            "durable": durable,
        }
        most = min(at_once, resources.threads or at_once)
        if (
            not resources.memory
            and processes_for(len(wave), most) > 1
            and all(map(_is_small, wave))
        ):
            return _here({"tmp_dir": resources.tmp_dir, "durable": durable}, store, most, wave)
        return pool.map(lambda job: crew.run(job.request, limits, store, job.task), wave)

    crew, pool = Crew(), ThreadPoolExecutor(at_once, "batch")
    try:
        yield run_wave
    finally:
        crew.stop()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _on_cluster(address: str, workers: int, limits: Limits, store: Store) -> Iterator[RunWave]:
    from sparsel.frontend import connect
    from sparsel_cli.batch.crew import run_on_worker, stop_on_worker

    if limits["tmp_dir"]:
        limits = {**limits, "tmp_dir": os.path.abspath(limits["tmp_dir"])}
    batch = new_shelf()
    run = partial(run_on_worker, batch, limits, store)
    with connect(address, workers) as cluster:
        try:
            yield lambda wave: cluster.run_each(run, [job.request.anchored() for job in wave])
        finally:
            cluster.tell_workers(partial(stop_on_worker, batch))
