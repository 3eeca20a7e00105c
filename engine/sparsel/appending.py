"""Appends to a file from many threads, in order, with each copying its own bytes."""

import threading
from collections.abc import Callable
from typing import TypeVar

from sparsel.buffers import Scratch
from sparsel.fileio import write_at

Item = TypeVar("Item")


class Appender:
    """A task waits only until the one before it knows its length. Tasks must start in order."""

    def __init__(self, path: str, end: int) -> None:
        self.end = end
        self._path = path
        self._turn: int | None = 0  # None once the file is given up.
        self._changed = threading.Condition()

    def append(
        self,
        render: Callable[[Item, Scratch], memoryview],
        numbered: tuple[int, Item],
        scratch: Scratch,
    ) -> None:
        turn, item = numbered
        data = render(item, scratch)
        with self._changed:
            self._changed.wait_for(lambda: self._turn in (turn, None))
            if self._turn is None:
                return
            offset, self.end, self._turn = self.end, self.end + len(data), turn + 1
            self._changed.notify_all()
        write_at(self._path, offset, data)

    def close(self) -> None:
        """Release any task whose turn will never come, since one before it has failed."""
        with self._changed:
            self._turn = None
            self._changed.notify_all()
