"""The last resort when a mapped input changes under a task that is in the middle of it.

Pages that were cut off raise SIGBUS, and indices that no longer agree may lead a kernel astray.
Neither can be resumed, so only a program that owns its process asks for this.
"""

import signal
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from sparsel.model.errors import SparselError

_leave: Callable[[SparselError], NoReturn] | None = None
_handler: Any = None  # Kept alive for the C library.
_first = threading.Lock()


def on_changed_mapping(leave: Callable[[SparselError], NoReturn]) -> None:
    """After such a fault, remove all drafts and spill files, and call `leave` with the error."""
    global _leave
    _leave = leave


def set_traps() -> None:
    """Call this before mapping an input. Other jobs need not load ctypes."""
    global _handler
    if _leave is None or _handler is not None:
        return
    import ctypes

    install = ctypes.CDLL(None).signal
    install.argtypes = (ctypes.c_int, ctypes.c_void_p)

    # Python's own handlers run later, in the main thread. A fault comes from the thread's own loop
    # over an array, so this one can run there and then, as any callback from that loop could.
    def trapped(number: int) -> None:
        with _first:
            try:
                _leave_if_changed()
            finally:
                install(number, None)  # It has another cause, so let it happen again and kill.

    _handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(trapped)
    for number in (signal.SIGBUS, signal.SIGSEGV):
        install(number, _handler)


def _leave_if_changed() -> None:
    from sparsel.streams.drafts import abandon_all
    from sparsel.streams.watching import check_inputs, reading_jobs

    assert _leave
    jobs = reading_jobs()
    try:
        for job in jobs:
            check_inputs(job)
    except SparselError as error:
        for job in jobs:
            job.store.close()
        abandon_all()
        _leave(error)
