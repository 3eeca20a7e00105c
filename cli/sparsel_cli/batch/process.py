"""The process of a batch's job that uses a pipe. A file holds its request, and then its answer."""

import os
import pickle
import signal
import sys
import time
from functools import partial
from types import FrameType

from sparsel.frontend import on_changed_mapping
from sparsel_cli import signals, terminal
from sparsel_cli.batch.attempt import attempt
from sparsel_cli.failures import abort

_signalled: list[float] = []  # When the first signal came, and each time that it was stuck.


def _interrupt(number: int, frame: FrameType | None) -> None:
    """The batch repeats its signal, so cleaning up can ignore it, unless that is stuck."""
    if not _signalled:
        _signalled.append(time.monotonic())
        sys.unraisablehook = lambda _: None  # A finaliser may swallow the interrupt.
    if not signals.can_interrupt(frame) or sys.exception():
        if time.monotonic() - _signalled[-1] < signals.CLEANUP_SECONDS:
            return
        _signalled.append(time.monotonic())
    raise KeyboardInterrupt


def _serve(note: str) -> None:
    terminal.set_up()
    with open(note, "rb") as file:
        request, limits, store = pickle.load(file)
    signals.catch(_interrupt)
    on_changed_mapping(partial(abort, command=request.command))
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, signals.STOPPING)
        finished = attempt(lambda: request.prepare().run(), request.command, limits, store)
        for number in signals.STOPPING:
            signal.signal(number, lambda *_: None)
        with open(note, "wb") as answer:
            pickle.dump(finished, answer)
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except BaseException:
        if not _signalled:  # An import that is interrupted may raise something else.
            raise
        os._exit(128 + signal.SIGINT)


if __name__ == "__main__":
    _serve(sys.argv[1])
