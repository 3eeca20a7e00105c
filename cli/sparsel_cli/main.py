"""The process: starting quickly, stopping on a signal, and leaving quickly."""

import gc
import os
import signal
import sys
import time
from contextlib import suppress
from types import FrameType
from typing import NoReturn

from sparsel import SparselError
from sparsel_cli import bundle, signals

_RETRY_SECONDS = 0.01
_arrived: list[tuple[int, float]] = []  # Those that have arrived, and when.


def run() -> NoReturn:
    gc.disable()  # Imports make many objects and no garbage.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # We use no BLAS; its threads start slowly.
    try:
        signals.catch(_interrupt)
        bundle.install()
        status = _dispatch(sys.argv[1:])
    except BrokenPipeError:
        # The reader has all that it wants. But where 0 is a verdict, it has not been earned.
        status = 128 + signal.SIGPIPE if sys.argv[1:2] in (["batch"], ["check"], ["diff"]) else 0
    except BaseException:
        if not _arrived:  # An import that is interrupted may raise something else.
            raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    _leave(128 + _arrived[0][0] if _arrived else status)


def _interrupt(number: int, frame: FrameType | None) -> None:
    _arrived.append((number, time.monotonic()))
    if len(_arrived) == 1:
        _stop(number, frame)
    # An impatient second one must not cut the cleaning up short, unless that is stuck.
    if _arrived[-1][1] - _arrived[0][1] > signals.CLEANUP_SECONDS:
        os._exit(128 + number)


def _stop(number: int, frame: FrameType | None) -> None:
    """Interrupt the main thread: now, or as soon as that leaves nothing behind."""
    if signals.can_interrupt(frame):
        raise KeyboardInterrupt
    signal.signal(signal.SIGALRM, _stop)
    signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)


def _dispatch(arguments: list[str]) -> int:
    from sparsel_cli import terminal

    terminal.set_up()
    if arguments == ["--version"]:
        with suppress(SparselError):  # If it cannot be printed, the long way below says why.
            terminal.print_version()
            return 0

    from sparsel_cli.failures import guarded, trouble_status

    return guarded(lambda: _execute(arguments), trouble_status("".join(arguments[:1])))


def _execute(arguments: list[str]) -> int:
    from sparsel.frontend import on_changed_mapping
    from sparsel_cli.failures import abort
    from sparsel_cli.parsing import parse

    request = parse(arguments)
    if isinstance(request, int):
        return request
    task = request.prepare()
    on_changed_mapping(lambda error: abort(error, arguments[0]))
    gc.freeze()
    gc.set_threshold(20_000)  # Some imports are still to come.
    gc.enable()
    return task.run()


def _leave(status: int) -> NoReturn:
    """Skip the interpreter's teardown where we can: all output is flushed, all jobs cleaned up."""
    if "distributed" in sys.modules or "COVERAGE_PROCESS_START" in os.environ:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # A closed pipe would be flushed again.
        sys.exit(status)  # These two need their exit handlers.
    os._exit(status)
