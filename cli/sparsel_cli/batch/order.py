"""Which of a batch's jobs may run side by side."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath

from sparsel_cli.naming import real_path_finder
from sparsel_cli.task import Task


@lru_cache(256)
def _with_parents(folder: str) -> tuple[str, ...]:
    return (folder, *map(str, PurePath(folder).parents))


class _Uses:
    """The last turn that used each path. A folder overlaps everything inside it."""

    def __init__(self) -> None:
        self._exactly: dict[str, int] = {}
        self._within: dict[str, int] = {}

    def add(self, path: str, turn: int) -> None:
        self._exactly[path] = max(self._exactly.get(path, -1), turn)
        for folder in (path, *_with_parents(os.path.dirname(path))):
            self._within[folder] = max(self._within.get(folder, -1), turn)

    def last(self, path: str) -> int:
        above = (self._exactly.get(up, -1) for up in _with_parents(os.path.dirname(path)))
        return max(self._within.get(path, -1), *above)


def _turns(tasks: Sequence[Task], in_order: bool) -> Iterator[int]:
    """For each task, the first turn after those of the tasks that it must wait for."""
    read, written, real_path, turn = _Uses(), _Uses(), real_path_finder(), 0
    for task in tasks:
        reads = [real_path(path) for path in (*task.reads, *task.consults) if path != "-"]
        writes = [real_path(path) for path in task.writes if path != "-"]
        earliest = 1 + max([-1, *map(written.last, reads + writes), *map(read.last, writes)])
        turn = max(turn, earliest) if in_order else earliest
        for uses, paths in ((read, reads), (written, writes)):
            for path in paths:
                uses.add(path, turn)
        yield turn


def waves(tasks: Sequence[Task], in_order: bool = False) -> list[list[int]]:
    """Group the tasks' indices. Run group by group, they give what they would one by one.

    With `in_order`, no task is in an earlier group than the one before it.
    """
    groups: list[list[int]] = []
    for index, turn in enumerate(_turns(tasks, in_order)):
        if turn == len(groups):
            groups.append([])
        groups[turn].append(index)
    return groups


def real_paths(paths: Iterable[str]) -> list[PurePath]:
    return [PurePath(os.path.realpath(path)) for path in paths if path != "-"]
