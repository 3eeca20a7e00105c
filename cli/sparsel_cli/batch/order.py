"""Which of a batch's jobs may run side by side."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from sparsel_cli.task import Task


class _Uses:
    """The last wave that used each path. A folder overlaps everything inside it."""

    def __init__(self) -> None:
        self._exactly: dict[PurePath, int] = {}
        self._within: dict[PurePath, int] = {}

    def add(self, path: PurePath, wave: int) -> None:
        self._exactly[path] = max(self._exactly.get(path, -1), wave)
        for folder in (path, *path.parents):
            self._within[folder] = max(self._within.get(folder, -1), wave)

    def last(self, path: PurePath) -> int:
        return max(
            [self._within.get(path, -1), *(self._exactly.get(up, -1) for up in path.parents)]
        )


def waves(tasks: Sequence[Task]) -> list[list[int]]:
    """Group the tasks' indices. Run group by group, they give what they would one by one."""
    read, written, groups = _Uses(), _Uses(), list[list[int]]()
    for index, task in enumerate(tasks):
        reads, writes = real_paths(task.reads), real_paths(task.writes)
        wave = 1 + max([-1, *map(written.last, reads + writes), *map(read.last, writes)])
        for uses, paths in ((read, reads), (written, writes)):
            for path in paths:
                uses.add(path, wave)
        if wave == len(groups):
            groups.append([])
        groups[wave].append(index)
    return groups


def real_paths(paths: Iterable[str]) -> list[PurePath]:
    return [PurePath(os.path.realpath(path)) for path in paths if path != "-"]
