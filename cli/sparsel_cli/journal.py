"""What a command has done so far, for its JSON reports and for the batch that runs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class Journal:
    def __init__(self) -> None:
        self.written: list[str] = []
        self.kept: list[str] = []  # Outputs that --skip-existing left as they were.
        self.errors: list[str] = []
        self.warnings: list[dict[str, str | None]] = []
        self.findings: list[Any] = []  # For a view that sums up all inputs.
        self._reported = 0

    def add(self, other: "Journal") -> None:
        """Take over the record of a part of the work, which has made its own reports."""
        self.written += other.written
        self.kept += other.kept
        self.errors += other.errors
        self.warnings += other.warnings
        self.findings += other.findings
        self._reported = len(self.warnings)

    def take_findings(self) -> list[Any]:
        findings, self.findings = self.findings, []
        return findings

    def new_warnings(self) -> dict[str, Any]:
        """The `warnings` member of the next report, if there have been any since the last."""
        new, self._reported = self.warnings[self._reported :], len(self.warnings)
        return {"warnings": new} if new else {}


_process = Journal()
_current: ContextVar[Journal] = ContextVar("journal", default=_process)


def journal() -> Journal:
    return _current.get()


@contextmanager
def own_journal() -> Iterator[Journal]:
    token = _current.set(Journal())
    try:
        yield journal()
    finally:
        _current.reset(token)
