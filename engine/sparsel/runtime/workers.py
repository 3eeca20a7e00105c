"""The threads of one job.

concurrent.futures would do, but it loads logging, which adds nearly a tenth to the processor
time of a tiny conversion.
"""

import resource
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from sparsel.runtime import machine

Answer = TypeVar("Answer")

_STACK_BYTES = 2**23  # Unless a limit on the stack says otherwise.
_ARENA_BYTES = 2**26  # The addresses that glibc's allocator sets aside for each thread.
_UNTOUCHED_BYTES = 2**25  # Scratch that is mapped ahead of its use.


def threads_that_fit(wanted: int) -> int:
    """Fewer, if the process may map too little. A thread maps far more than it ever touches."""
    if wanted == 1:
        return 1
    addresses, data, stack = map(
        _limit, (resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_STACK)
    )
    if not (addresses or data):
        return wanted
    each = (stack or _STACK_BYTES) + _UNTOUCHED_BYTES + (_ARENA_BYTES if addresses else 0)
    # That is half of what the limit leaves, and the budget comes out of the other half.
    return max(min(wanted, machine.available_memory() // each), 1)


def _limit(kind: int) -> int | None:
    limit = resource.getrlimit(kind)[0]
    return None if limit == resource.RLIM_INFINITY else limit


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
                self._threads.pop()
                if not self._threads:
                    raise MemoryError(error) from None
                self._most_threads = len(self._threads)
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
