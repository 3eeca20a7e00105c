"""The bytes that a job holds whole."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial


class Ledger:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._total = 0
        # A refund may come from a finalizer, which must not wait for the lock.
        self._changes: deque[int] = deque()

    def charge(self, size: int) -> Callable[[], object]:
        """Returns the refund, to be called at most once."""
        self._changes.append(size)
        return partial(self._changes.append, -size)

    def total(self) -> int:
        with self._lock:
            while self._changes:
                self._total += self._changes.popleft()
            return self._total
