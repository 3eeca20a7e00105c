"""The one step of a task that must come in order, such as finding its place in a file."""

import threading
from collections.abc import Callable
from typing import TypeVar

Answer = TypeVar("Answer")


class Turns:
    """Tasks are numbered from 0, and must start in that order. Close it when they have ended."""

    def __init__(self) -> None:
        self._due: int | None = 0
        self._changed = threading.Condition()

    def take(self, turn: int, step: Callable[[], Answer]) -> Answer | None:
        """Run `step` once the turns before have been taken. Returns None if it is too late."""
        with self._changed:
            self._changed.wait_for(lambda: self._due in (turn, None))
            if self._due is None:
                return None
            self._due += 1
            self._changed.notify_all()  # They wake when the step is over.
            return step()

    def close(self) -> None:
        """Release the tasks whose turn will never come, because an earlier one has failed."""
        with self._changed:
            self._due = None
            self._changed.notify_all()
