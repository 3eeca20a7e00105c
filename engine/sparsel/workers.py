"""The threads of one job.

concurrent.futures would do, but it loads logging, which is a tenth of the command's start-up.
"""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Answer = TypeVar("Answer")


class Call(Generic[Answer]):
    """A function that a worker will call, unless it is cancelled first."""

    def __init__(self, function: Callable[[], Answer]) -> None:
        self._function: Callable[[], Answer] | None = function
        self._outcome: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def cancel(self) -> None:
        self._function = None

    def perform(self) -> None:
        function, self._function = self._function, None
        try:
            self._outcome.put((function and function(), None))
        except BaseException as error:
            self._outcome.put((None, error))

    def result(self) -> Answer:
        """Wait for the answer, which can be taken once, or raise what the function did."""
        answer: Answer
        answer, error = self._outcome.get()
        try:
            if error:
                raise error
            return answer
        finally:
            del error  # It would be in a cycle with this frame, and keep the task's buffers alive.


class Workers:
    """Calls start in the order in which they are submitted."""

    def __init__(self, most_threads: int) -> None:
        self._most_threads = most_threads
        self._threads: list[threading.Thread] = []
        self._calls: SimpleQueue[Call[Any] | None] = SimpleQueue()
        self._closed = False

    def submit(self, function: Callable[[], Answer]) -> Call[Answer]:
        assert not self._closed, "the job has ended"
        if len(self._threads) < self._most_threads:
            self._threads.append(threading.Thread(target=self._work, name="sparsel", daemon=True))
            try:
                self._threads[-1].start()
            except RuntimeError as error:  # No room for its stack.
                raise MemoryError(error) from None
        call = Call(function)
        self._calls.put(call)
        return call

    def _work(self) -> None:
        while (call := self._calls.get()) and not self._closed:
            call.perform()
            del call

    def close(self) -> None:
        """Drop the calls that have not started, and wait for those that have."""
        self._closed = True
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads:
            if thread.is_alive():
                thread.join()
