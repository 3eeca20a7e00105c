"""The signals that stop a process, and where it must not be stopped."""

import signal
from collections.abc import Callable
from types import FrameType

STOPPING = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
CLEANUP_SECONDS = 3  # Cleaning up that takes longer is stuck.
# Cleaning up, and making a folder that is not yet known to whatever cleans up.
_UNBROKEN = (".__exit__", "Store.folder")


def catch(handler: Callable[[int, FrameType | None], None]) -> None:
    """SIGHUP stays ignored if nohup left it so."""
    for number in STOPPING:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def can_interrupt(frame: FrameType | None) -> bool:
    """Whether stopping here leaves nothing behind."""
    while frame and not frame.f_code.co_qualname.endswith(_UNBROKEN):
        frame = frame.f_back
    return frame is None
